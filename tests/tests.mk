# Each tests/unit/NAME.c is one cmocka program, linked against the product's objects.
UNIT_SOURCES := $(wildcard tests/unit/*.c)
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)

$(UNIT_TESTS): %: %.o $(ARCHIVE)
	$(call say,LINK,$@)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(ALL_LDLIBS) -lcmocka -o $@

-include $(UNIT_TESTS:=.d)
