# Everything is built under $(BUILD). packaging/, examples/ and each part of tests/ have .mk files.
VERSION := 0.1.0
# Not from the environment, where conda's compilers put their own.
BUILD := build
NEEDS := packaging/setup/needs.sh

# sudo drops the variables and the PATH that led to the headers, so it takes the last build's.
ifdef SUDO_USER
ifeq ($(MAKECMDGOALS),install)
-include $(BUILD)/found
endif
endif

# Set CUDA_HOME for a toolkit in an unusual place, or CUDA_INCLUDE for its headers alone.
ifndef CUDA_INCLUDE
CUDA_INCLUDE := $(shell CUDA_HOME='$(CUDA_HOME)' packaging/setup/cuda-include.sh)
endif
ifndef NVCC
NVCC := $(firstword $(if $(CUDA_HOME),$(wildcard $(CUDA_HOME)/bin/nvcc)) \
    $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
endif
CONDA ?= $(firstword $(foreach client,micromamba mamba conda,$(shell command -v $(client))))

ROCM_PATH ?= /opt/rocm
ifndef HIP_INCLUDE
# A compiler with a system of its own, as conda's is, does not look in /usr.
HIP_IN_USR := $(shell $(CC) -E -include hip/hip_version.h -x c /dev/null >/dev/null 2>&1 && echo /usr)
HIP_INCLUDE := $(patsubst %/hip/hip_runtime_api.h,%,$(firstword $(wildcard \
    $(addsuffix /include/hip/hip_runtime_api.h,$(ROCM_PATH) $(CONDA_PREFIX) $(HIP_IN_USR)))))
endif

# A back end is built if its headers are there. BACKENDS=cuda or BACKENDS=hip leaves the other out.
BACKENDS ?= $(strip $(if $(CUDA_INCLUDE),cuda) $(if $(HIP_INCLUDE),hip))
LEFT_OUT := $(filter-out $(BACKENDS),cuda hip)
ifneq ($(filter-out cuda hip,$(BACKENDS)),)
$(error BACKENDS takes cuda and hip, not $(filter-out cuda hip,$(BACKENDS)))
endif

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Werror
# Naming /usr/include would put it ahead of the compiler's own headers.
VENDOR_CPPFLAGS = $(addprefix -isystem ,$(filter-out /usr/include,$(CUDA_INCLUDE) $(HIP_INCLUDE)))
BACKEND_CPPFLAGS = -DGT_BACKENDS='"$(BACKENDS)"' $(BACKENDS:%=-DGT_WITH_%)
GT_CPPFLAGS = -I. -D_GNU_SOURCE -DGT_VERSION='"$(VERSION)"' $(BACKEND_CPPFLAGS) $(VENDOR_CPPFLAGS)
GT_CFLAGS = -std=c11 $(WARNINGS) -fPIC -pthread $(SANITIZE) $(CFLAGS)
GT_LDFLAGS = -pthread $(SANITIZE) $(LDFLAGS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
c_files = $(sort $(shell find $(1) -name '*.c'))
FORMAT_OBJECTS := $(call objects,$(call c_files,formats))
FORMAT_LIBRARIES := -l:libzstd.a -liberty -ldl
PRELOAD_OBJECTS := $(call objects,$(filter-out $(foreach name,$(LEFT_OUT),preload/$(name)/%),$(call c_files,preload)))
TOOL_OBJECTS := $(call objects,$(filter-out tools/main.c,$(call c_files,tools)))

.PHONY: all clean deps check-deps
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/libgtrace.so $(BUILD)/gtrace
	$(if $(LEFT_OUT),@echo 'Built without the $(LEFT_OUT) back end.' \
	    $(if $(and $(CUDA_INCLUDE),$(HIP_INCLUDE)),,'`make deps` installs missing headers.'))
	@echo 'To use LD_PRELOAD=libgtrace.so and gtrace from this build:'
	@echo '  export LD_LIBRARY_PATH="$(abspath $(BUILD))$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH}" PATH="$(abspath $(BUILD)):$$PATH"'

deps:
	@$(NEEDS) install build

check-deps:
	@BACKENDS='$(BACKENDS)' CUDA_INCLUDE='$(CUDA_INCLUDE)' $(NEEDS) check build

# Changes only when the list does, and then rebuilds what reads it.
$(BUILD)/backends: check-deps
	@mkdir -p $(@D)
	@echo '$(BACKENDS)' | cmp -s - $@ || echo '$(BACKENDS)' >$@
	@printf '%s := %s\n' $(foreach name,CUDA_INCLUDE HIP_INCLUDE NVCC BACKENDS,$(name) '$($(name))') \
	    >$(@D)/found
$(call objects,preload/backends.c tools/main.c tools/launcher/backends.c): $(BUILD)/backends

$(BUILD)/obj/%.o: %.c | check-deps
	@mkdir -p $(@D)
	$(CC) $(GT_CPPFLAGS) $(CPPFLAGS) $(GT_CFLAGS) -MMD -MP -c $< -o $@

# With nvcc, the calibration kernel is also compiled ahead for every GPU that it knows. Without it
# the driver compiles the PTX, which costs a tenth of a second whenever its cache is cold. An nvcc
# that cannot do it leaves the file empty.
SPIN_OBJECT := $(call objects,preload/cuda/spin.c)
$(SPIN_OBJECT): preload/cuda/spin.ptx
ifneq ($(NVCC),)
$(SPIN_OBJECT): $(BUILD)/spin.fatbin
$(SPIN_OBJECT): GT_CPPFLAGS += -DGT_SPIN_BINARY='"$(BUILD)/spin.fatbin"'
$(BUILD)/spin.fatbin: preload/cuda/spin.ptx
	@mkdir -p $(@D)
	$(NVCC) -fatbin -Wno-deprecated-gpu-targets -o $@ $< \
	    $(foreach code,$(filter-out sm_3%,$(shell $(NVCC) --list-gpu-code)), \
	    -gencode arch=$(code:sm_%=compute_%),code=$(code)) || \
	    { echo 'Going on without nvcc: the driver will compile the calibration kernel.'; : >$@; }
endif

# zstd, the demangler and the compiler's unwinder are linked in and hidden, so that the traced
# program's own copies never meet ours.
$(FORMAT_OBJECTS) $(PRELOAD_OBJECTS): GT_CFLAGS += -fvisibility=hidden -fno-plt
# A sanitizer calls dlsym while it is starting, before instrumented code can run.
$(call objects,preload/hook/dlsym.c preload/base/loader.c): GT_CFLAGS += -fno-sanitize=all
# A launch passes through a dozen small files. Inlining across them takes a third off its cost.
LTO ?= $(if $(SANITIZE)$(findstring clang,$(shell $(CC) --version 2>/dev/null)),,-flto=auto)
$(filter-out %/dlsym.o %/loader.o %/spin.o,$(PRELOAD_OBJECTS)): GT_CFLAGS += $(LTO)
PREFETCH_FOR_WRITING := $(if $(filter x86_64%,$(shell $(CC) -dumpmachine 2>/dev/null)),-mprfchw)
$(FORMAT_OBJECTS) $(PRELOAD_OBJECTS): GT_CFLAGS += $(PREFETCH_FOR_WRITING)
$(BUILD)/libgtrace.so: $(PRELOAD_OBJECTS) $(filter-out $(BUILD)/obj/formats/read/%,$(FORMAT_OBJECTS)) \
    preload/exports.map
	$(CC) -shared $(GT_LDFLAGS) $(CFLAGS) $(LTO) -o $@ $(filter %.o,$^) -static-libgcc \
	    -Wl,-soname,libgtrace.so,--version-script,preload/exports.map \
	    -Wl,--exclude-libs,ALL,-Bsymbolic,-z,now,-z,nodelete $(FORMAT_LIBRARIES)

# Each is linked in where it has an archive, so that the tool can be copied to a machine that lacks
# it. LINK_AS=so takes the shared ones. msgpack-c has had two names.
LINK_AS ?= a so
LIBRARY_DIRS := $(patsubst -L%,%,$(filter -L%,$(LDFLAGS))) \
    $(subst :, ,$(shell $(CC) -print-search-dirs 2>/dev/null | sed -n 's/^libraries: =*//p'))
library = -l:$(notdir $(firstword $(wildcard \
    $(foreach end,$(LINK_AS),$(foreach name,$(1),$(LIBRARY_DIRS:%=%/lib$(name).$(end)))))))
TOOL_LIBRARIES = $(foreach name,elf z zstd lz4 sqlite3,$(call library,$(name))) \
    $(call library,msgpack-c msgpackc) -liberty -lm -ldl
$(BUILD)/gtrace: $(call objects,tools/main.c) $(TOOL_OBJECTS) $(FORMAT_OBJECTS)
	$(CC) $(GT_LDFLAGS) -o $@ $^ $(TOOL_LIBRARIES)

clean:
	rm -rf $(BUILD)

# tests.mk comes last, because the others add to its UNIT_TESTS and TEST_PROGRAMS.
include $(filter-out tests/tests.mk,$(wildcard examples/*.mk tests/*.mk tests/*/*.mk tests/*/*/*.mk))
include tools/export/html/page/page.mk packaging/packaging.mk
include tests/tests.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
