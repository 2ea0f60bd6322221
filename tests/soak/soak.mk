# PERIODS is how many periods of 100 ms to record.
.PHONY: soak

soak: all $(BUILD)/tests/soak/plugin.so
	$(Q)/usr/bin/python3 -B tests/soak/soak.py --build '$(BUILD)' \
		$(if $(PERIODS),--periods '$(PERIODS)')

$(BUILD)/tests/soak/plugin.so: tests/soak/plugin.c
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) $(SUBJECT_CFLAGS) -shared -fPIC $< -o $@
