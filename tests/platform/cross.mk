# The library and the tool in builds other than the usual one. Each lies in a folder of $(BUILD).
.PHONY: test-aarch64 aarch64-build test-builds

# Cross-built, and run under qemu-user. Return addresses are signed, as they are on Ubuntu for Grace.
AARCH64 := aarch64-linux-gnu
AARCH64_BUILD := $(BUILD)/aarch64
AARCH64_SYSROOT := $(abspath $(AARCH64_BUILD))/sysroot
AARCH64_FLAGS := -mbranch-protection=standard -B$(AARCH64_SYSROOT)/usr/lib/$(AARCH64) \
    -isystem $(AARCH64_SYSROOT)/usr/include -isystem $(AARCH64_SYSROOT)/usr/include/$(AARCH64)
AARCH64_TESTS := $(patsubst %,tests/e2e/test_%.py,ways_in neighbours naming stacks kinds \
    stored_traces) tests/platform/test_aarch64.py

$(AARCH64_SYSROOT):
	@tests/platform/fetch-sysroot.sh $@

$(BUILD)/tests/cross/guarded: $(call objects,tests/platform/guarded.c)
	@mkdir -p $(@D)
	$(CC) $(GT_LDFLAGS) -o $@ $^ -ldl

aarch64-build: $(BUILD)/libgtrace.so $(BUILD)/gtrace simulated-programs $(BUILD)/tests/cross/guarded

test-aarch64:
	@$(NEEDS) install aarch64
	@$(MAKE) --no-print-directory $(AARCH64_SYSROOT)
	@$(MAKE) $(SUBMAKE_FLAGS) BUILD=$(AARCH64_BUILD) CC='$(AARCH64)-gcc $(AARCH64_FLAGS)' \
	    CXX='$(AARCH64)-g++ $(AARCH64_FLAGS)' STRIP=$(AARCH64)-strip aarch64-build
	@GTRACE_TEST_SYSROOT='$(AARCH64_SYSROOT)' GTRACE_TEST_BUILD='$(abspath $(AARCH64_BUILD))' \
	    PYTHONPATH=tests/e2e $(PYTHON) tests/support/run.py $(if $(ONLY),--only '$(ONLY)') $(AARCH64_TESTS)

# Each of VARIANTS is COMPILER/CUDA. Its library and tool are tested with the usual build's simulator
# and programs, which are CUDA 13's.
VARIANTS ?= gcc/12.0 gcc/12.9 clang/12.0 clang/12.9 clang/13.0
VARIANT_TESTS := $(patsubst %,tests/e2e/test_%.py,ways_in naming kinds graphs) \
    tests/platform/test_variant.py

$(BUILD)/cuda-%/include/cuda.h:
	@packaging/setup/fetch-cuda-headers.sh $(@D) $*

variant-build/%:
	@$(MAKE) --no-print-directory --silent $(BUILD)/cuda-$(*F)/include/cuda.h
	@echo 'Building with $(*D) and the headers of CUDA $(*F)'
	@$(MAKE) --no-print-directory --silent BUILD=$(BUILD)/variants/$* CC=$(*D) \
	    CUDA_INCLUDE=$(BUILD)/cuda-$(*F)/include \
	    $(addprefix $(BUILD)/variants/$*/,libgtrace.so gtrace)
	@ln -sf $(addprefix ../../../,sim sim-11.8 tests) $(BUILD)/variants/$*

# One after another, since two variants may fetch the same headers.
test-builds:
	@$(NEEDS) install builds
	@$(MAKE) $(SUBMAKE_FLAGS) $(BUILD)/libgtrace.so $(BUILD)/gtrace simulated-programs
	@for variant in $(VARIANTS); do $(MAKE) $(SUBMAKE_FLAGS) variant-build/$$variant || exit; done
	@$(RUN_TESTS) $(VARIANTS:%=--again-in variants/%) $(VARIANT_TESTS)
