# Tests that need a real GPU. To run them on another machine, `make gpu-build` here, copy the
# repository with the files in GPU_FILES, and `make test-gpu PREBUILT=1` there.

## test-gpu: Run the tests that need an NVIDIA GPU
## bench-accuracy: Run the GPU tests that measure times, and check each against its tolerance
## gpu-build: Build all that test-gpu and bench-gpu need, to be copied to another machine
## PREBUILT=1: Make test-gpu and bench-gpu use such a copy, and build nothing
## INSTALLED=PATH: Make test-gpu and bench-gpu test that gtrace program, such as a wheel's
GPU_PROGRAMS := $(patsubst %.cu,$(BUILD)/%,$(wildcard examples/*.cu tests/gpu/*.cu))
GPU_FILES := $(BUILD)/libgtrace.so $(BUILD)/gtrace $(BUILD)/examples/driverAdd \
    $(BUILD)/tests/gpu/libreference.so $(BUILD)/tests/bench/workloads \
    $(GPU_PROGRAMS) $(GPU_PROGRAMS:=-shared) $(GPU_PROGRAMS:=-per-thread)

$(BUILD)/obj/tests/gpu/reference.o lint-tidy/tests/gpu/reference.c: \
    GT_CPPFLAGS += $(call system_includes,$(CUPTI_INCLUDE))
$(BUILD)/tests/gpu/libreference.so: $(call objects,tests/gpu/reference.c tests/gpu/answers.c) \
    $(LINK_SETTINGS)
	$(LINK) -shared -ldl \
	    $(or $(CUPTI_LIBRARY),$(error $@ needs CUPTI from the CUDA 13 toolkit: set CUDA_HOME))

$(filter $(BUILD)/tests/gpu/calls% $(BUILD)/tests/gpu/hazards%,$(GPU_FILES)): \
    tests/gpu/driver_function.cuh

# wgmma needs Hopper's own instruction set.
$(filter $(BUILD)/tests/gpu/roofline%,$(GPU_FILES)): \
    private CUDA_ARCH := $(subst _90$(COMMA)code=sm_90 ,_90a$(COMMA)code=sm_90a ,$(CUDA_ARCH) )

.PHONY: gpu-build gpu-files test-gpu bench-accuracy suite-gpu
# test_server.py skips its check of the alert rules without promtool, which is large unless packed.
PROMTOOL := $(wildcard build/prometheus/promtool)
$(BUILD)/tests/gpu/promtool.xz: $(PROMTOOL)
	$(call step,XZ,$<)xz -1 --stdout $< >$@
gpu-build: $(GPU_FILES) $(if $(PROMTOOL),$(BUILD)/tests/gpu/promtool.xz)

# A copied build has arbitrary file times, so make cannot tell whether it is up to date. A complete
# build is used as it is if PREBUILT is set, or if this machine lacks the means to rebuild it.
MISSING_GPU_FILES = $(filter-out $(wildcard $(GPU_FILES)),$(GPU_FILES))
gpu-files:
	@if [ -z '$(MISSING_GPU_FILES)' ] && \
	    { [ -n '$(PREBUILT)' ] || ! $(NEEDS) check build 2>/dev/null; }; then \
	    echo 'Testing the build in $(BUILD) as it is, without checking that it is up to date.'; \
	elif [ -n '$(PREBUILT)' ]; then \
	    echo 'Missing: $(MISSING_GPU_FILES)' >&2; exit 1; \
	else \
	    $(MAKE) $(SUBMAKE_FLAGS) gpu-build; \
	fi

GPU_TESTS := tests/gpu
test-gpu bench-accuracy bench-gpu: export GTRACE_TEST_INSTALLED := $(INSTALLED)
bench-accuracy: export GTRACE_TEST_TIMES := 1
ifdef GTRACE_TEST_TIMES
GPU_TESTS := $(shell grep -l CHECK_TIMES tests/gpu/test_*.py)
endif
test-gpu bench-accuracy: gpu-files
	$(if $(PREBUILT),,@PYTHON='$(PYTHON)' $(NEEDS) install gpu)
	+$(call run_suites,gpu)

# The tests share one GPU, so they run one at a time. They print the figures that they measure.
suite-gpu: IN_PARALLEL :=
suite-gpu:
	@$(call pytest,$(BUILD),--verbosity=1 --capture=no $(GPU_TESTS))
