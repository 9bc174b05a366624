# Tests of the library and the tool as built for another processor, by another compiler, or with
# other CUDA headers. Each such build is a folder inside $(BUILD).

## test-aarch64: Cross-build for Arm, and test that build under qemu
## test-builds: Test builds by gcc and clang with the headers of several CUDA versions
## VARIANTS='COMPILER/CUDA...': The builds for test-builds, such as clang/12.6
.PHONY: test-aarch64 suite-aarch64 aarch64-build test-builds

# -mbranch-protection signs return addresses, as Ubuntu's compiler for NVIDIA Grace does by default.
AARCH64 := aarch64-linux-gnu
AARCH64_BUILD := $(BUILD)/aarch64
AARCH64_SYSROOT := $(abspath $(AARCH64_BUILD))/sysroot
AARCH64_FLAGS := -mbranch-protection=standard -B$(AARCH64_SYSROOT)/usr/lib/$(AARCH64) \
    -isystem $(AARCH64_SYSROOT)/usr/include -isystem $(AARCH64_SYSROOT)/usr/include/$(AARCH64)
AARCH64_TESTS := $(patsubst %,tests/e2e/test_%.py,ways_in neighbours naming stacks kinds \
    stored_traces plugins new_functions) tests/platform/test_aarch64.py \
    tests/e2e/test_nccl_hooks.py::WaysIn::test_a_call_that_is_left_without_returning

$(AARCH64_SYSROOT): tests/platform/fetch-sysroot.sh
	@tests/platform/fetch-sysroot.sh $@
	@touch $@

$(BUILD)/tests/platform/guarded: $(call objects,tests/platform/guarded.c) $(LINK_SETTINGS)
	$(LINK) -ldl

aarch64-build: $(BUILD)/libgtrace.so $(BUILD)/gtrace simulated-programs \
    $(BUILD)/tests/platform/guarded $(addprefix $(BUILD)/tests/nccl/,leaving list_collectives)

test-aarch64:
	@PYTHON='$(PYTHON)' $(NEEDS) install aarch64
	+$(call run_suites,aarch64)

suite-aarch64: $(AARCH64_SYSROOT)
	@$(MAKE) --no-print-directory BUILD=$(AARCH64_BUILD) CC='$(AARCH64)-gcc $(AARCH64_FLAGS)' \
	    CXX='$(AARCH64)-g++ $(AARCH64_FLAGS)' STRIP=$(AARCH64)-strip aarch64-build
	@GTRACE_TEST_SYSROOT='$(AARCH64_SYSROOT)' $(call pytest,$(AARCH64_BUILD),$(AARCH64_TESTS))

# A variant builds only the library and the tool. It is tested with links to the usual build's
# simulator and test programs, which need CUDA 13's headers.
VARIANTS ?= gcc/12.0 gcc/12.9 clang/12.0 clang/12.9 clang/13.0
VARIANT_SUITES := $(subst /,-cuda-,$(VARIANTS))
VARIANT_TESTS := $(patsubst %,tests/e2e/test_%.py,ways_in naming kinds graphs) \
    tests/platform/test_variant.py

$(BUILD)/cuda-%/include/cuda.h:
	@packaging/setup/fetch-cuda-headers.sh $(@D) $*

test-builds:
	@PYTHON='$(PYTHON)' $(NEEDS) install builds
	+$(call run_suites,$(VARIANT_SUITES))

# The suite of the variant clang/12.6 is clang-cuda-12.6.
variant_compiler = $(word 1,$(subst -cuda-, ,$*))
variant_headers = $(BUILD)/cuda-$(word 2,$(subst -cuda-, ,$*))/include
$(VARIANT_SUITES:%=suite-%): suite-%: $(BUILD)/libgtrace.so simulated-programs FORCE
	@$(MAKE) --no-print-directory --silent $(variant_headers)/cuda.h
	@$(MAKE) --no-print-directory --silent BUILD=$(BUILD)/variants/$* CC=$(variant_compiler) \
	    CUDA_INCLUDE=$(variant_headers) $(addprefix $(BUILD)/variants/$*/,libgtrace.so gtrace)
	@ln -sf $(addprefix ../../,sim sim-11.8 tests) $(BUILD)/variants/$*
	@$(call pytest,$(BUILD)/variants/$*,$(VARIANT_TESTS))
