include tests/bench/scale/scale.mk

.PHONY: bench bench-programs bench-report

bench-programs: all $(addprefix $(BUILD)/tests/bench/,switcher floor shutter.so meter.so)

# PARTS picks among those that tests/bench/cost.py lists.
bench: bench-programs
	$(Q)tests/setup/packages install test bench
	$(Q)/usr/bin/python3 -B -u tests/bench/cost.py --build '$(BUILD)' \
		$(if $(ROUNDS),--rounds '$(ROUNDS)') $(PARTS)

$(BUILD)/tests/bench/switcher $(BUILD)/tests/bench/floor: $(BUILD)/%: %.c
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) $(SUBJECT_CFLAGS) $< -Wl,--as-needed -lbpf -o $@

$(BUILD)/tests/bench/%.so: tests/bench/%.c bpf/control.h
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) $(SUBJECT_CFLAGS) -I. -shared -fPIC $< -lm -o $@

bench-report: all $(BUILD)/tests/bench/synthesize
	$(Q)/usr/bin/python3 -B tests/bench/report.py $(BUILD)

# The tests of --push fold its recordings.
test-programs: $(BUILD)/tests/bench/synthesize

$(BUILD)/tests/bench/synthesize: %: %.o $(ARCHIVE)
	$(call say,LINK,$@)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(ALL_LDLIBS) -o $@

-include $(BUILD)/tests/bench/synthesize.d
