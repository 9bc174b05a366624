# Programs that write made-up traces for the tests and benchmarks of the tool.
CRAFTER := $(BUILD)/tests/crafter
PAGE_TRACE := $(BUILD)/tests/page/page_trace
TEST_PROGRAMS += $(CRAFTER) $(PAGE_TRACE)

$(CRAFTER): $(call objects,tests/support/crafter.c)
$(PAGE_TRACE): $(call objects,tests/support/page_trace.c)
$(CRAFTER) $(PAGE_TRACE): $(FORMAT_OBJECTS) $(LINK_SETTINGS)
	$(LINK) $(FORMAT_LIBRARIES)
