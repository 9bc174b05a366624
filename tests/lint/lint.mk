# `make lint` and its parts, each of which can be made alone.

## lint: Check formatting, warnings, static analysis, includes and the library's exports
.PHONY: lint lint-format lint-shell lint-python lint-js lint-includes lint-linkage lint-warnings \
    lint-tidy

sources = $(sort $(shell find formats preload tools packaging tests examples -name '$(1)'))

lint:
	@$(NEEDS) install lint
	@$(MAKE) $(SUBMAKE_FLAGS) --keep-going --output-sync lint-format lint-shell lint-python \
	    lint-js lint-includes lint-warnings lint-tidy

lint-format:
	$(call step,FORMAT,C and C++)clang-format --dry-run --Werror \
	    $(foreach end,c h cc cpp cu cuh hip,$(call sources,*.$(end)))

lint-shell:
	$(call step,SHELLCHECK,scripts)shellcheck .ci/run packaging/completion/gtrace $(call sources,*.sh)

# Test cases need no type annotations, but all other Python does.
PYTHON_TESTS = $(call sources,test_*.py)
MYPY = MYPYPATH=tests/support mypy --cache-dir $(BUILD)/mypy --ignore-missing-imports --no-site-packages
lint-python:
	$(call step,FLAKE8,Python)flake8 $(call sources,*.py)
	$(call step,MYPY,shared code)$(MYPY) --disallow-untyped-defs \
	    $(filter-out $(PYTHON_TESTS),$(call sources,*.py))
	$(call step,MYPY,test cases)$(MYPY) $(PYTHON_TESTS)

# eslint and tsc are installed into the build.
SCRIPT_LINTERS := eslint@9.39.1 @eslint/js@9.39.1 typescript@5.9.3 @types/node@22.19.1
NODE_MODULES := $(BUILD)/lint/node_modules
SCRIPTS = $(foreach end,js cjs mjs,$(call sources,*.$(end)))

$(BUILD)/lint/installed: $(call settings,SCRIPT_LINTERS)
	$(call step,NPM,$(SCRIPT_LINTERS))npm install --loglevel error --no-save --no-package-lock \
	    --no-audit --no-fund --ignore-scripts --prefix $(@D) $(SCRIPT_LINTERS)
	@touch $@

lint-js: $(BUILD)/lint/installed
	$(call step,ESLINT,JavaScript)NODE_PATH=$(NODE_MODULES) $(NODE_MODULES)/.bin/eslint \
	    --max-warnings 0 -c tests/lint/eslint.config.cjs $(SCRIPTS)
	$(call step,TSC,JavaScript)$(NODE_MODULES)/.bin/tsc --allowJs --checkJs --strict --noEmit \
	    --skipLibCheck --target es2022 --lib es2022,dom,dom.iterable --module preserve \
	    --typeRoots $(NODE_MODULES)/@types --baseUrl $(NODE_MODULES) $(SCRIPTS)

lint-includes:
	$(call step,CHECK,the direction of includes)$(PYTHON) tests/lint/includes.py .

lint-linkage: $(BUILD)/libgtrace.so
	$(call step,CHECK,the exports and imports of $<)$(PYTHON) tests/lint/linkage.py $<

# Builds the product and the test programs with warnings as errors. Unless the usual build already
# has -Werror, this is a build of its own, so that lint and test do not make each other rebuild.
lint-warnings:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)$(if $(WERROR),,/werror) WERROR=-Werror \
	    test-build lint-linkage

TIDY_TARGETS := $(addprefix lint-tidy/,$(call sources,*.c))
# reference.c needs CUPTI's headers, which come only with a whole toolkit.
ifeq ($(CUPTI_INCLUDE),)
TIDY_TARGETS := $(filter-out lint-tidy/tests/gpu/reference.c,$(TIDY_TARGETS))
endif

# Even with --quiet, clang-tidy prints how many warnings it hid, so its output is shown only if it fails.
.PHONY: $(TIDY_TARGETS)
lint-tidy: $(TIDY_TARGETS)
$(TIDY_TARGETS): lint-tidy/%:
	$(if $(VERBOSE),,@echo TIDY $*)
	$(if $(VERBOSE),,@)output=$$(clang-tidy --quiet $* -- -std=c11 $(GT_CPPFLAGS) $(VERSION_CPPFLAGS) \
	    $(BACKEND_CPPFLAGS) $(CPPFLAGS) 2>&1) || { printf '%s\n' "$$output"; exit 1; }
