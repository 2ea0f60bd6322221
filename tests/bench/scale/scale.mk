.PHONY: bench-scale

SCALE = $(BUILD)/tests/bench/scale

# LOAD multiplies the rates, to show what happens past the limit.
bench-scale: $(SCALE)/scale $(SCALE)/worker
	$(Q)$^ $(or $(DURATION),20) $(or $(LOAD),1)

$(SCALE)/scale: $(SCALE)/scale.o $(SCALE)/tape.o $(ARCHIVE)
	$(call say,LINK,$@)
	$(Q)$(CC) $(ALL_CFLAGS) -Wl,--wrap=decode_record,--wrap=rings_take,--wrap=sampler_init $(LDFLAGS) $^ $(ALL_LDLIBS) -o $@

$(SCALE)/worker: tests/bench/scale/worker.c
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) -O2 -g $< -o $@

-include $(SCALE)/scale.d $(SCALE)/tape.d
