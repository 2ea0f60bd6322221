# Each tests/fuzz/TARGET.c is linked twice: with replay.c for the tests, and with libFuzzer.
FUZZ_ALL := $(filter-out replay,$(basename $(notdir $(wildcard tests/fuzz/*.c))))
FUZZ_TARGETS ?= $(FUZZ_ALL)
FUZZ_SECONDS ?= 300
FUZZ_REPLAYS := $(FUZZ_ALL:%=$(BUILD)/tests/fuzz/%)

.PHONY: fuzz fuzz-programs

fuzz:
	$(Q)MAKE='$(MAKE)' BUILD='$(BUILD)' CFLAGS='$(SANITIZED_CFLAGS) -fsanitize=fuzzer-no-link' \
		tests/fuzz/run '$(FUZZ_SECONDS)' $(FUZZ_TARGETS)

test-programs: $(FUZZ_REPLAYS)
fuzz-programs: $(FUZZ_REPLAYS) $(FUZZ_REPLAYS:=-fuzzer)

$(FUZZ_REPLAYS): %: %.o $(BUILD)/tests/fuzz/replay.o $(ARCHIVE)
	$(call say,LINK,$@)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(ALL_LDLIBS) -o $@

$(FUZZ_REPLAYS:=-fuzzer): %-fuzzer: %.o $(ARCHIVE)
	$(call say,LINK,$@)
	$(Q)$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ $(ALL_LDLIBS) -o $@

-include $(FUZZ_REPLAYS:=.d) $(BUILD)/tests/fuzz/replay.d
