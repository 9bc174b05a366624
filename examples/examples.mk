# The CUDA examples, the rules for any other .cu program, and the demo.

## demo: Trace an example and print its tables, on a simulator if there is no GPU
## examples: Build the examples that this machine has compilers for
## NVCCFLAGS=, CUDA_ARCH=: nvcc's flags for the examples, and the GPUs to compile for

# By default, machine code for Hopper, and PTX that the driver compiles for any GPU from Turing on.
CUDA_ARCH ?= -gencode arch=compute_90,code=sm_90 -gencode arch=compute_75,code=compute_75
NVCCFLAGS ?= -O2 -g
NVCC_BUILD = $(call step,NVCC,$@)$(or $(NVCC), \
    $(error $@ needs nvcc: install the CUDA toolkit, or set CUDA_HOME)) -I. $(CUDA_ARCH) \
    -Xcompiler -Wall,-Wextra $(if $(WERROR),-Werror all-warnings -Xcompiler -Werror) \
    -Xcompiler '-fdebug-prefix-map=$(CURDIR)=.' $(NVCCFLAGS) -o $@ $<
NVCC_SETTINGS := $(call settings,NVCC NVCCFLAGS CUDA_ARCH WERROR)

CUDA_EXAMPLES := $(patsubst %.cu,$(BUILD)/%,$(wildcard examples/*.cu))

# NAME.cu can be built in three ways, each of which reaches the driver differently. None is
# stripped, because gtrace finds the runtime's function names in the symbol table.
$(BUILD)/%: %.cu examples/check.cuh $(NVCC_SETTINGS)
	$(NVCC_BUILD)

$(BUILD)/%-shared: %.cu examples/check.cuh $(NVCC_SETTINGS)
	$(NVCC_BUILD) -cudart shared

$(BUILD)/%-per-thread: %.cu examples/check.cuh $(NVCC_SETTINGS)
	$(NVCC_BUILD) -default-stream per-thread

# The linker needs only the driver's symbol names, which the toolkit's stub and the simulator both
# have. The loader picks the real or the simulated driver at run time.
DRIVER_STUB := $(firstword $(wildcard $(CUDA_INCLUDE)/../lib*/stubs/libcuda.so) \
    $(BUILD)/sim/libcuda.so.1)
$(BUILD)/examples/driverAdd: $(call objects,examples/driverAdd.c) $(DRIVER_STUB) $(LINK_SETTINGS)
	$(LINK)

.PHONY: examples demo
examples: $(BUILD)/examples/driverAdd $(if $(NVCC),$(CUDA_EXAMPLES))
	$(if $(NVCC),,@echo 'nvcc was not found, so driverAdd is the only example built.')

demo:
	@$(NEEDS) install demo
	@echo 'Building gtrace and an example in $(BUILD)/.'
	@$(MAKE) $(SUBMAKE_FLAGS) $(if $(VERBOSE),,--silent) $(BUILD)/libgtrace.so $(BUILD)/gtrace \
	    $(SIM_LIBRARY) $(BUILD)/examples/driverAdd
	@MAKE='$(MAKE)' NVCC='$(NVCC)' examples/demo.sh $(BUILD)
