# Makes the traces for the tests and the benchmark of the html export.
PAGE_TRACE := $(BUILD)/tests/page/page_trace
TEST_PROGRAMS += $(PAGE_TRACE)

$(PAGE_TRACE): $(call objects,tests/support/page_trace.c) $(FORMAT_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(GT_LDFLAGS) -o $@ $^ $(FORMAT_LIBRARIES)

# BENCH_FLAGS goes to page.py (try --help).
.PHONY: bench-page
bench-page:
	@$(NEEDS) install bench-page
	@$(MAKE) $(SUBMAKE_FLAGS) $(BUILD)/gtrace $(MAKE_TRACE) $(PAGE_TRACE)
	@PYTHONPATH=tests/support $(PYTHON) tests/bench/page.py --build '$(BUILD)' $(BENCH_FLAGS)
