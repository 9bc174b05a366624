# The virtual clock. It is never sanitized, so that TSan does not take its switches between threads
# for synchronisation.
VIRTUAL_CLOCK_OBJECTS := $(call objects,$(wildcard tests/fakes/clock/*.c))
$(VIRTUAL_CLOCK_OBJECTS): GT_CFLAGS += -fno-sanitize=all

TEST_PROGRAMS += $(BUILD)/tests/virtual_clock.so
$(BUILD)/tests/virtual_clock.so: $(VIRTUAL_CLOCK_OBJECTS)
	@mkdir -p $(@D)
	$(CC) -shared -pthread $(LDFLAGS) -o $@ $^ -ldl

$(BUILD)/tests/unit/sim_clock_test: $(VIRTUAL_CLOCK_OBJECTS)
