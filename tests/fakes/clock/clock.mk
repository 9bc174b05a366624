# The virtual clock. It is never sanitized, so that TSan does not take its switches between threads
# for synchronisation.
VIRTUAL_CLOCK_OBJECTS := $(call objects,$(wildcard tests/fakes/clock/*.c))
$(VIRTUAL_CLOCK_OBJECTS): GT_CFLAGS += -fno-sanitize=all

VIRTUAL_CLOCK := $(BUILD)/tests/virtual_clock.so
TEST_PROGRAMS += $(VIRTUAL_CLOCK)
$(VIRTUAL_CLOCK): $(VIRTUAL_CLOCK_OBJECTS) $(LINK_SETTINGS)
	$(LINK) -shared -fno-sanitize=all -ldl

$(BUILD)/tests/unit/sim_clock_test: $(VIRTUAL_CLOCK_OBJECTS)
