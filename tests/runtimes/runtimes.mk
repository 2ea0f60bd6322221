# VERSIONS is `all`, or names such as python-3.12. By default, the oldest and newest of each runtime.
.PHONY: test-runtimes

test-runtimes:
	$(Q)MAKE='$(MAKE)' BUILD='$(BUILD)' VERSIONS='$(VERSIONS)' tests/runtimes/run $(TESTS)
