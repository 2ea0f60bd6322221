# Turns folded stacks into a page or an SVG, for the tests that `npm test` runs.
BROWSER_FIXTURE := $(BUILD)/tests/browser/fixture

$(BROWSER_FIXTURE): %: %.o $(ARCHIVE)
	$(call say,LINK,$@)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(ALL_LDLIBS) -o $@

-include $(BROWSER_FIXTURE).d
