# PROGRAMS picks some of the real programs, and DURATION is the seconds that each one runs.
.PHONY: stack-coverage

stack-coverage: all
	$(Q)/usr/bin/python3 -B tests/real/coverage.py --build '$(BUILD)' \
		$(if $(DURATION),--seconds '$(DURATION)') $(PROGRAMS)
