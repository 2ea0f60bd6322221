.PHONY: test-kernels soak-kernel guest-programs guest-programs-arm64

test-kernels:
	$(Q)MAKE='$(MAKE)' BUILD='$(BUILD)' tests/kernels/run $(TESTS)

CYCLES ?= 100

soak-kernel:
	$(Q)MAKE='$(MAKE)' BUILD='$(BUILD)' tests/kernels/soak '$(CYCLES)'

guest-programs: all $(WORKLOADS)

# Made by a second make, which tests/kernels/run gives a cross compiler and a BUILD of its own.
guest-programs-arm64: guest-programs $(BUILD)/tests/unit/stacks_unwind
