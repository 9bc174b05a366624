CRAFTER := $(BUILD)/tests/crafter
TEST_PROGRAMS += $(CRAFTER)

$(CRAFTER): $(call objects,tests/support/crafter.c) $(FORMAT_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(GT_LDFLAGS) -o $@ $^ $(FORMAT_LIBRARIES)
