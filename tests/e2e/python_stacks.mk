# The programs in tests/e2e/python/, and the suite that runs test_python_stacks.py on each Python.

## test-pythons: Run the tests of Python stacks on every supported CPython, fetched from conda-forge
## bench-python: Measure the time and the bytes that a Python stack adds to a launch, with no GPU
PYTHON_HELPERS := $(addprefix $(BUILD)/tests/python/,extension.so embedder impostor)
TEST_PROGRAMS += $(PYTHON_HELPERS)

$(BUILD)/tests/python/extension.so: $(call objects,tests/e2e/python/extension.c) $(SIM_LIBRARY) \
    $(LINK_SETTINGS)
	$(LINK) -shared

$(BUILD)/tests/python/embedder $(BUILD)/tests/python/impostor: $(BUILD)/tests/python/%: \
    $(call objects,tests/e2e/python/%.c) $(SIM_LIBRARY) $(LINK_SETTINGS)
	$(LINK) -rdynamic -ldl

# A t marks a free-threaded build; conda-forge has none of 3.15. PyPy is there to be refused.
PYTHON_VERSIONS := 3.9 3.10 3.11 3.12 3.13 3.13t 3.14 3.14t 3.15 pypy
PYTHONS := $(abspath $(BUILD))/pythons
PYTHONS_FETCHED := $(PYTHON_VERSIONS:%=$(BUILD)/pythons/%.fetched)
python_build = $(if $(filter 3.9 3.10 3.11 3.12,$(1)),*_cpython,*_cp$(subst .,,$(1)))
python_packages = $(if $(filter pypy,$(1)),pypy3.9,'python=$(1:t=).*=$(call python_build,$(1))' \
    $(if $(filter 3.9 3.11 3.12 3.14,$(1)),greenlet))

$(BUILD)/pythons/%.fetched:
	@echo 'Fetching Python $* from conda-forge into $(PYTHONS)/$*.'
	@mkdir -p $(@D)
	@rm -rf '$(PYTHONS)/$*'
	@CONDA='$(CONDA)' flock $(@D) packaging/setup/conda-create.sh '$(PYTHONS)/$*' \
	    $(call python_packages,$*)
	@touch $@

.PHONY: test-pythons suite-pythons bench-python
test-pythons:
	@PYTHON='$(PYTHON)' $(NEEDS) install test
	+$(call run_suites,pythons)

suite-pythons: $(BUILD)/libgtrace.so $(BUILD)/gtrace $(PYTHON_HELPERS) $(PYTHONS_FETCHED) \
    $(BUILD)/tests/torch/model_a.so
	@GTRACE_TEST_PYTHONS='$(PYTHON_VERSIONS)' $(call pytest,$(BUILD),tests/e2e/test_python_stacks.py)

bench-python: $(BUILD)/libgtrace.so $(PYTHON_HELPERS) $(VIRTUAL_CLOCK) $(PYTHONS_FETCHED)
	@$(PYTHON) tests/bench/python_cost.py --build '$(BUILD)' $(filter-out pypy,$(PYTHON_VERSIONS))
