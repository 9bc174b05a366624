# `make test` runs the cmocka programs in UNIT_TESTS, then the test_*.py of tests/e2e and tests/lint,
# which need TEST_PROGRAMS. Other .mk files append to both. ONLY=WORD[,WORD...] picks tests by name.
# It does all that again in a build of each of SANITIZERS; `make test SANITIZERS=` leaves those out.
PYTHON ?= python3
SANITIZERS ?= asan tsan
SANITIZE_asan := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZE_tsan := -fsanitize=thread
RUN_TESTS = GTRACE_TEST_BUILD='$(abspath $(BUILD))' $(PYTHON) tests/support/run.py \
    $(if $(ONLY),--only '$(ONLY)')

# The simulated driver's tests link with other things, and have their rule beside the simulator.
PRODUCT_UNIT_TESTS := $(patsubst %.c,$(BUILD)/%, \
    $(filter-out tests/unit/sim_%,$(wildcard tests/unit/*_test.c)))
UNIT_TESTS += $(PRODUCT_UNIT_TESTS)
TEST_PROGRAMS += $(BUILD)/examples/driverAdd

$(PRODUCT_UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(FORMAT_OBJECTS) $(TOOL_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(GT_LDFLAGS) -o $@ $^ $(TOOL_LIBRARIES) -lcmocka

.PHONY: test test-build lint lint-format lint-tidy lint-shell lint-python

test-build: $(BUILD)/libgtrace.so $(BUILD)/gtrace sim $(UNIT_TESTS) $(TEST_PROGRAMS)

# A second make does the building, so that it sees what was just installed. It uses every core
# unless the first make was given -j.
SUBMAKE_FLAGS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

test-build-%:
	$(if $(SANITIZE_$*),,$(error SANITIZERS takes asan and tsan, not $*))
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/$* SANITIZE='$(SANITIZE_$*)' test-build

test:
	@$(NEEDS) install test
	@$(MAKE) $(SUBMAKE_FLAGS) test-build $(addprefix test-build-,$(SANITIZERS))
	@$(RUN_TESTS) $(addprefix --again-in ,$(SANITIZERS)) \
	    $(sort $(UNIT_TESTS)) $(sort $(wildcard tests/e2e/test_*.py tests/lint/test_*.py))

sources = $(sort $(shell find formats preload tools packaging tests examples -name '$(1)'))
TIDY_TARGETS := $(addprefix lint-tidy/,$(call sources,*.c))
# CUPTI's headers come only with a whole toolkit.
ifeq ($(CUPTI_INCLUDE),)
TIDY_TARGETS := $(filter-out lint-tidy/tests/gpu/reference.c,$(TIDY_TARGETS))
endif

lint:
	@$(NEEDS) install lint
	@$(MAKE) $(SUBMAKE_FLAGS) --keep-going --output-sync lint-format lint-shell lint-python \
	    lint-js lint-includes lint-linkage lint-tidy

lint-format:
	@echo clang-format
	@clang-format --dry-run --Werror $(foreach end,c h cc cpp cu cuh hip,$(call sources,*.$(end)))

# clang-tidy counts on stderr the warnings that it hid, so its output is shown only on failure.
.PHONY: $(TIDY_TARGETS)
lint-tidy: $(TIDY_TARGETS)
$(TIDY_TARGETS): lint-tidy/%:
	@echo clang-tidy $*
	@output=$$(clang-tidy --quiet $* -- -std=c11 $(GT_CPPFLAGS) $(CPPFLAGS) 2>&1) || \
	    { printf '%s\n' "$$output"; exit 1; }

lint-shell:
	shellcheck .ci/run packaging/completion/gtrace $(call sources,*.sh)

# Test cases may go without annotations; the code that they share may not.
PYTHON_TESTS = $(call sources,test_*.py)
MYPY = MYPYPATH=tests/support mypy --cache-dir $(BUILD)/mypy --ignore-missing-imports --no-site-packages
lint-python:
	flake8 $(call sources,*.py)
	$(MYPY) --disallow-untyped-defs $(filter-out $(PYTHON_TESTS),$(call sources,*.py))
	$(if $(PYTHON_TESTS),$(MYPY) $(PYTHON_TESTS))
