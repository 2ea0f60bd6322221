# PERIODS is how many periods of 100 ms to record.
.PHONY: soak

soak: all $(BUILD)/tests/soak/plugin.so $(BUILD)/tests/soak/gauge.so
	$(Q)/usr/bin/python3 -B tests/soak/soak.py --build '$(BUILD)' \
		$(if $(PERIODS),--periods '$(PERIODS)')

$(BUILD)/tests/soak/%.so: tests/soak/%.c
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) $(SUBJECT_CFLAGS) -shared -fPIC $< -o $@
