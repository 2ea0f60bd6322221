# Each tests/fuzz/TARGET.c is linked twice: with replay.c for the tests, and with libFuzzer.
FUZZ_ALL := $(filter-out replay,$(basename $(notdir $(wildcard tests/fuzz/*.c))))
FUZZ_TARGETS ?= $(FUZZ_ALL)
FUZZ_SECONDS ?= 300
FUZZ_REPLAYS := $(FUZZ_ALL:%=$(BUILD)/tests/fuzz/%)

.PHONY: fuzz fuzz-programs

fuzz:
	$(Q)MAKE='$(MAKE)' BUILD='$(BUILD)' CFLAGS='$(SANITIZED_CFLAGS) -fsanitize=fuzzer-no-link' \
		tests/fuzz/run '$(FUZZ_SECONDS)' $(FUZZ_TARGETS)

# Small libraries that seed the readers' targets. elf_file.h has their names and their code's address.
FUZZ_SAMPLES := $(patsubst %,$(BUILD)/tests/fuzz/sample-%.so,plain old packed)
SAMPLE_FLAGS_plain := -gdwarf-5
SAMPLE_FLAGS_old := -gdwarf-4 -gdwarf-aranges -ffunction-sections -fno-asynchronous-unwind-tables \
	-fno-unwind-tables -Wl,--hash-style=sysv
SAMPLE_FLAGS_packed := $(SAMPLE_FLAGS_old) -gz=zlib

$(FUZZ_SAMPLES): $(BUILD)/tests/fuzz/sample-%.so: tests/programs/names/inlined.c
	$(call say,CC,$@)
	@mkdir -p $(@D)
	$(Q)$(CLANG) -O2 -fPIC -shared -nostdlib $(SAMPLE_FLAGS_$*) \
		-Wl,--build-id,-z,noseparate-code,-z,norelro,-z,max-page-size=4096,-Ttext=0x1000 $< -o $@

test-programs: $(FUZZ_REPLAYS) $(FUZZ_SAMPLES)
fuzz-programs: $(FUZZ_REPLAYS) $(FUZZ_SAMPLES) $(FUZZ_REPLAYS:=-fuzzer)

$(FUZZ_REPLAYS): %: %.o $(BUILD)/tests/fuzz/replay.o $(ARCHIVE)
	$(call say,LINK,$@)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(ALL_LDLIBS) -o $@

$(FUZZ_REPLAYS:=-fuzzer): %-fuzzer: %.o $(ARCHIVE)
	$(call say,LINK,$@)
	$(Q)$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ $(ALL_LDLIBS) -o $@

-include $(FUZZ_REPLAYS:=.d) $(BUILD)/tests/fuzz/replay.d
