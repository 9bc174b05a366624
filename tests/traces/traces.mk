.PHONY: stored-tables
stored-tables: $(BUILD)/gtrace
	GTRACE_TEST_BUILD='$(abspath $(BUILD))' PYTHONPATH=tests/support $(PYTHON) tests/e2e/test_stored_traces.py
	GTRACE_TEST_BUILD='$(abspath $(BUILD))' PYTHONPATH=tests/support $(PYTHON) tests/e2e/test_interface.py
