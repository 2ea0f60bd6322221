.PHONY: bench bench-runtimes bench-report

# PARTS picks among switches, throughput, latency, memory and accuracy. Without it, the
# runtimes are measured too.
bench: all $(BUILD)/tests/bench/switcher
	$(Q)tests/setup/packages install test bench
	$(Q)/usr/bin/python3 -B -u tests/bench/cost.py $(BUILD) $(PARTS)
	$(if $(PARTS),,$(Q)$(BENCH_RUNTIMES))

# RUNTIMES picks among python, java, node and go.
BENCH_RUNTIMES = /usr/bin/python3 -B -u tests/bench/runtimes.py --build '$(BUILD)' \
	$(if $(ROUNDS),--rounds '$(ROUNDS)') $(RUNTIMES)

bench-runtimes: all
	$(Q)tests/setup/packages install test
	$(Q)$(BENCH_RUNTIMES)

$(BUILD)/tests/bench/switcher: tests/bench/switcher.c
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) $(SUBJECT_CFLAGS) $< -o $@

bench-report: all $(BUILD)/tests/bench/synthesize
	$(Q)/usr/bin/python3 -B tests/bench/report.py $(BUILD)

# The tests of --push fold its recordings.
test-programs: $(BUILD)/tests/bench/synthesize

$(BUILD)/tests/bench/synthesize: %: %.o $(ARCHIVE)
	$(call say,LINK,$@)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(ALL_LDLIBS) -o $@

-include $(BUILD)/tests/bench/synthesize.d
