# `test` and `demo` install packages first. Their scripts then build in a make of their own, because
# this one has already looked for the compiler and the libraries.
.PHONY: test test-sanitized demo test-programs

test:
	$(Q)MAKE='$(MAKE)' BUILD='$(BUILD)' tests/run $(TESTS)

test-sanitized:
	$(Q)MAKE='$(MAKE)' BUILD='$(BUILD)' tests/run --sanitized '$(SANITIZED_CFLAGS)' $(TESTS)

demo:
	$(Q)MAKE='$(MAKE)' BUILD='$(BUILD)' tests/demo/run

SANITIZED_CFLAGS = -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined \
	-fno-sanitize-recover=all $(filter -Werror,$(CFLAGS))

include tests/setup/setup.mk
-include tests/browser/browser.mk

# Each tests/unit/NAME.c is one cmocka program, linked against the product's objects.
UNIT_SOURCES := $(wildcard tests/unit/*.c)
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)

$(UNIT_TESTS): %: %.o $(ARCHIVE)
	$(call say,LINK,$@)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(ALL_LDLIBS) -lcmocka -o $@

# Profiled programs are built as distributions build theirs, and never with the product's
# sanitizers. Tail calls are off so that each function in the source is a frame on the stack.
SUBJECT_CFLAGS = -std=gnu11 -D_GNU_SOURCE -O2 -g -pthread -fomit-frame-pointer \
	-fno-optimize-sibling-calls $(WARNINGS) $(filter -Werror,$(CFLAGS))

# Each tests/workloads/FAMILY.c is one program that holds a family of scenarios.
WORKLOAD_SOURCES := $(filter-out %/workload.c,$(wildcard tests/workloads/*.c))
WORKLOADS := $(WORKLOAD_SOURCES:%.c=$(BUILD)/%)
DEMO := $(BUILD)/tests/demo/ledger

$(WORKLOADS): tests/workloads/workload.c tests/workloads/workload.h

$(WORKLOADS) $(DEMO): $(BUILD)/%: %.c
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) $(SUBJECT_CFLAGS) $(filter %.c,$^) -o $@

test-programs: all $(UNIT_TESTS) $(WORKLOADS) $(DEMO) $(BUILD)/tests/browser/fixture

# `make -j2 tidy` checks one file a job.
TIDY_CHECKS := $(addprefix tidy/,$(SOURCES) $(wildcard tests/*/*.c))
.PHONY: tidy $(TIDY_CHECKS)

tidy: $(TIDY_CHECKS)

$(TIDY_CHECKS): tidy/%: % | $(SKELETON)
	$(call say,TIDY,$<)
	$(Q)clang-tidy --quiet $< -- $(ALL_CPPFLAGS) -std=gnu11 -fno-caret-diagnostics

include $(filter-out tests/setup/% tests/browser/%,$(wildcard tests/*/*.mk))
-include $(UNIT_TESTS:=.d)
