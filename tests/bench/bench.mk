.PHONY: bench bench-report

# PARTS picks among switches, throughput, latency, memory and accuracy.
bench: all $(BUILD)/tests/bench/switcher
	$(Q)tests/setup/packages install test bench
	$(Q)/usr/bin/python3 -B -u tests/bench/cost.py $(BUILD) $(PARTS)

$(BUILD)/tests/bench/switcher: tests/bench/switcher.c
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) $(SUBJECT_CFLAGS) $< -o $@

bench-report: all $(BUILD)/tests/bench/synthesize
	$(Q)/usr/bin/python3 -B tests/bench/report.py $(BUILD)

$(BUILD)/tests/bench/synthesize: %: %.o $(ARCHIVE)
	$(call say,LINK,$@)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(ALL_LDLIBS) -o $@

-include $(BUILD)/tests/bench/synthesize.d
