# `make test-dist` tries the tarball and the .deb, also in a root that has nothing but glibc 2.28.
# Their libunwind and libdw are newer than the system's, so the tests of stacks run on them too.
DIST_TESTED := $(BUILD)/dist/tested

.PHONY: test-dist
test-dist: DIST_TARGETS = sim $(addprefix $(abspath $(BUILD))/dist/build/,examples/driverAdd \
    tests/programs/named_kernels)
test-dist: dist
	@$(NEEDS) install builds
	@$(MAKE) $(SUBMAKE_FLAGS) simulated-programs $(BUILD)/tests/loader/sanitized
	@mkdir -p $(DIST_TESTED)
	@ln -sf ../build/libgtrace.so ../build/gtrace ../../sim ../../sim-11.8 ../../tests $(DIST_TESTED)
	@GTRACE_TEST_BUILD='$(abspath $(DIST_TESTED))' PYTHONPATH=tests/e2e $(PYTHON) tests/support/run.py \
	    $(if $(ONLY),--only '$(ONLY)') tests/platform/test_packages.py \
	    $(patsubst %,tests/e2e/test_%.py,ways_in neighbours naming stacks)
