.PHONY: bench-report

bench-report: all $(BUILD)/tests/bench/synthesize
	$(Q)/usr/bin/python3 -B tests/bench/report.py $(BUILD)

$(BUILD)/tests/bench/synthesize: %: %.o $(ARCHIVE)
	$(call say,LINK,$@)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(ALL_LDLIBS) -o $@

-include $(BUILD)/tests/bench/synthesize.d
