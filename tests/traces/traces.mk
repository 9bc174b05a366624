## stored-tables: Rewrite the expected tables in tests/traces, and add to the released interface
.PHONY: stored-tables
stored-tables: export GTRACE_TEST_BUILD := $(abspath $(BUILD))
stored-tables: export PYTHONPATH := tests/support
stored-tables: $(BUILD)/gtrace
	$(PYTHON) tests/e2e/test_stored_traces.py
	$(PYTHON) tests/e2e/test_interface.py
