# Builds the library and the tool under $(BUILD). `make help` lists the targets and variables; it
# prints the comments that begin with ##, here and in the .mk files that are included at the end.

## all: Build libgtrace.so and gtrace (the default)
## deps: Install the packages and headers that the build needs
## clean: Remove the build
## help: Print this list
## V=1: Show each command in full
## BUILD=DIRECTORY: Where to build (build)
## CC=, CFLAGS=, CPPFLAGS=, LDFLAGS=: The compiler and its flags (cc, -O2 -g)
## LTO=: Turn link-time optimisation off
## WERROR=-Werror: Make warnings errors, as .ci/run does
## BACKENDS=cuda|hip: Build one back end only (each whose headers are found)
## CUDA_HOME=, CUDA_INCLUDE=: A CUDA toolkit in an unusual place, or its headers alone
## ROCM_PATH=, HIP_INCLUDE=: The same for ROCm

VERSION := 0.1.0
# Assigned with := so that it is not taken from the environment, where conda's compilers set BUILD.
BUILD := build
NEEDS := packaging/setup/needs.sh

.PHONY: all clean deps help
.DELETE_ON_ERROR:
.SECONDARY:
.DEFAULT_GOAL := all

include packaging/commands.mk packaging/settings.mk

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
# Ask the compiler whether it sees /usr/include: one with its own sysroot, like conda's, does not.
HIP_IN_USR := $(shell $(CC) -E -include hip/hip_version.h -x c /dev/null >/dev/null 2>&1 && echo /usr)
HIP_INCLUDE := $(patsubst %/hip/hip_runtime_api.h,%,$(firstword $(wildcard \
    $(addsuffix /include/hip/hip_runtime_api.h,$(ROCM_PATH) $(CONDA_PREFIX) $(HIP_IN_USR)))))
endif

BACKENDS ?= $(strip $(if $(CUDA_INCLUDE),cuda) $(if $(HIP_INCLUDE),hip))
LEFT_OUT := $(filter-out $(BACKENDS),cuda hip)
ifneq ($(filter-out cuda hip,$(BACKENDS)),)
$(error BACKENDS takes cuda and hip, not $(filter-out cuda hip,$(BACKENDS)))
endif

# The name in CC can stay the same while the compiler changes, so its version is a setting too.
CC_VERSION := $(shell $(CC) --version 2>/dev/null | head -n 1)
CFLAGS ?= -O2 -g
# A newer compiler may have new warnings, and those must not stop a user's build. GT_STRICT is set by
# .ci/run alone, unlike CI, which a user's own pipeline sets too.
WERROR ?= $(if $(GT_STRICT),-Werror)
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2
# /usr/include is left out, because -isystem would put it ahead of the compiler's own headers.
system_includes = $(addprefix -isystem ,$(filter-out /usr/include,$(1)))
GT_CPPFLAGS = -I. -D_GNU_SOURCE $(call system_includes,$(CUDA_INCLUDE) $(HIP_INCLUDE))
GT_CFLAGS = -std=c11 $(WARNINGS) $(WERROR) -fPIC -pthread $(SANITIZE) $(CFLAGS)
GT_LDFLAGS = -pthread $(SANITIZE) $(LDFLAGS)

# A rule that uses COMPILE or LINK lists the matching settings among its prerequisites.
COMPILE = $(call step,CC,$<)$(CC) $(GT_CPPFLAGS) $(CPPFLAGS) $(GT_CFLAGS) -MMD -MP -c $< -o $@
COMPILE_SETTINGS := $(call settings,CC CC_VERSION CFLAGS CPPFLAGS WARNINGS WERROR SANITIZE \
    CUDA_INCLUDE HIP_INCLUDE)
LINK = $(call step,LD,$@)$(CC) $(GT_LDFLAGS) -o $@ $(LINK_INPUTS)
LINK_INPUTS = $(filter-out $(BUILD)/settings/% %.map,$^)
LINK_SETTINGS := $(call settings,LDFLAGS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
c_files = $(sort $(shell find -H $(1) -name '*.c'))
FORMAT_SOURCES := $(call c_files,formats)
PRELOAD_SOURCES := $(filter-out $(foreach name,$(LEFT_OUT),preload/$(name)/%),$(call c_files,preload))
TOOL_SOURCES := $(call c_files,tools)
# The library only writes traces, so it has no use for formats/read.
LIBRARY_SOURCES := $(PRELOAD_SOURCES) $(filter-out formats/read/%,$(FORMAT_SOURCES))

# These lists end with the setting that holds the names of the sources, so that a program is linked
# again when a source is removed. TOOL_OBJECTS has no main(), so that tests can link with it.
FORMAT_OBJECTS := $(call objects,$(FORMAT_SOURCES)) $(call settings,FORMAT_SOURCES)
LIBRARY_OBJECTS := $(call objects,$(LIBRARY_SOURCES)) $(call settings,LIBRARY_SOURCES)
TOOL_OBJECTS := $(call objects,$(filter-out tools/main.c,$(TOOL_SOURCES))) \
    $(call settings,TOOL_SOURCES)
FORMAT_LIBRARIES := -l:libzstd.a -liberty -ldl

all: $(BUILD)/libgtrace.so $(BUILD)/gtrace
	$(if $(LEFT_OUT),@echo 'Built without the $(LEFT_OUT) back end.' \
	    $(if $(and $(CUDA_INCLUDE),$(HIP_INCLUDE)),,'`make deps` installs missing headers.'))
	@echo 'To use LD_PRELOAD=libgtrace.so and gtrace from this build:'
	@echo '  export LD_LIBRARY_PATH="$(abspath $(BUILD))$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH}" PATH="$(abspath $(BUILD)):$$PATH"'

deps:
	@$(NEEDS) install build

# Names any missing package before the first file is compiled.
$(BUILD)/deps-checked: $(NEEDS) $(COMPILE_SETTINGS) $(LINK_SETTINGS) $(call settings,BACKENDS)
	@BACKENDS='$(BACKENDS)' CUDA_INCLUDE='$(CUDA_INCLUDE)' $(NEEDS) check build
	@touch $@

$(BUILD)/obj/%.o: %.c $(COMPILE_SETTINGS) | $(BUILD)/deps-checked
	$(COMPILE)

# The version and the list of back ends go only to the sources that name their macros, so that a
# change to either rebuilds only those.
objects_that_mention = $(call objects,$(shell grep -lE '$(1)' $(FORMAT_SOURCES) $(PRELOAD_SOURCES) \
    $(TOOL_SOURCES)))
VERSION_CPPFLAGS = -DGT_VERSION='"$(VERSION)"'
VERSION_OBJECTS := $(call objects_that_mention,GT_VERSION)
$(VERSION_OBJECTS): $(call settings,VERSION)
$(VERSION_OBJECTS): GT_CPPFLAGS += $(VERSION_CPPFLAGS)
BACKEND_CPPFLAGS = -DGT_BACKENDS='"$(BACKENDS)"' $(BACKENDS:%=-DGT_WITH_%)
BACKEND_OBJECTS := $(call objects_that_mention,GT_BACKENDS|GT_WITH_)
$(BACKEND_OBJECTS): $(call settings,BACKENDS)
$(BACKEND_OBJECTS): GT_CPPFLAGS += $(BACKEND_CPPFLAGS)

# The library embeds gtrace's own kernels as PTX, in one version for sm_90 and later and one for
# earlier GPUs. The driver takes a tenth of a second to compile that whenever its cache is cold, so
# if there is an nvcc, the library also embeds machine code for every GPU that nvcc knows. Without
# a working nvcc, those files are left empty.
KERNELS_PTX := $(shell find -H preload -name own_kernels.ptx)
KERNELS_OBJECT := $(call objects,$(KERNELS_PTX:s.ptx=_images.c))
KERNEL_IMAGES := $(foreach gpu,sm_50 sm_90,$(BUILD)/kernels/$(gpu).ptx $(BUILD)/kernels/$(gpu).fatbin)
$(KERNELS_OBJECT): $(KERNEL_IMAGES)
$(KERNELS_OBJECT) lint-tidy/$(KERNELS_PTX:s.ptx=_images.c): \
    GT_CPPFLAGS += -DGT_KERNEL_IMAGES='"$(BUILD)/kernels"'
$(BUILD)/kernels/sm_50.ptx: $(KERNELS_PTX)
	$(call step,PTX,$@)cp $< $@
$(BUILD)/kernels/sm_90.ptx: $(KERNELS_PTX)
	$(call step,PTX,$@)sed 's/^\.version .*/.version 7.8/; s/^\.target .*/.target sm_90/; s|^//sm_90||' $< >$@
COMMA := ,
gpus_for_sm_50 = $(filter $(foreach major,5 6 7 8,sm_$(major)%),$(1))
gpus_for_sm_90 = $(filter-out $(foreach major,3 5 6 7 8,sm_$(major)%),$(1))
$(BUILD)/kernels/%.fatbin: $(BUILD)/kernels/%.ptx $(call settings,NVCC)
	$(call step,NVCC,$<)$(if $(NVCC),$(NVCC) -fatbin -Wno-deprecated-gpu-targets -o $@ $< \
	    $(foreach code,$(call gpus_for_$*,$(shell $(NVCC) --list-gpu-code)), \
	    -gencode arch=$(code:sm_%=compute_%)$(COMMA)code=$(code)) || \
	    { echo "Going on without nvcc: the driver will compile gtrace's kernels."; : >$@; },: >$@)

# -mprfchw lets the compiler prefetch a cache line for writing.
LIBRARY_CFLAGS := -fvisibility=hidden -fno-plt \
    $(if $(filter x86_64%,$(shell $(CC) -dumpmachine 2>/dev/null)),-mprfchw)
$(call objects,$(FORMAT_SOURCES) $(PRELOAD_SOURCES)): $(call settings,LIBRARY_CFLAGS)
$(call objects,$(FORMAT_SOURCES) $(PRELOAD_SOURCES)): GT_CFLAGS += $(LIBRARY_CFLAGS)

# A sanitizer calls dlsym while it is starting, before instrumented code can run.
DLSYM_OBJECTS := $(call objects,preload/hook/dlsym.c preload/base/loader.c)
$(DLSYM_OBJECTS): GT_CFLAGS += -fno-sanitize=all

# A launch passes through a dozen small files. LTO lets the compiler inline across them.
LTO ?= $(if $(SANITIZE)$(findstring clang,$(CC_VERSION)),,-flto=auto)
LTO_OBJECTS := $(filter-out $(DLSYM_OBJECTS) $(KERNELS_OBJECT),$(call objects,$(PRELOAD_SOURCES)))
$(LTO_OBJECTS): $(call settings,LTO)
$(LTO_OBJECTS): GT_CFLAGS += $(LTO)

# zstd, the demangler and the compiler's unwinder are linked in statically and hidden, so that they
# cannot clash with the traced program's own copies. Plain -Bsymbolic would make the library's own
# dlsym(RTLD_DEFAULT) find its hooks ahead of another interposer's.
$(BUILD)/libgtrace.so: $(LIBRARY_OBJECTS) preload/exports.map $(LINK_SETTINGS)
	$(LINK) -shared $(CFLAGS) $(LTO) -static-libgcc \
	    -Wl,-soname,libgtrace.so,--version-script,preload/exports.map \
	    -Wl,--exclude-libs,ALL,-Bsymbolic-functions,-z,now,-z,nodelete $(FORMAT_LIBRARIES)

# The tool links each library statically if there is an archive of it, so that the tool can be copied
# to a machine without that library. LINK_AS=so links the shared libraries instead. msgpack's library
# is libmsgpack-c or libmsgpackc, depending on its version. conda's libncursesw needs libtinfow, and
# others need libtinfo.
LINK_AS ?= a so
LIBRARY_DIRS := $(patsubst -L%,%,$(filter -L%,$(LDFLAGS))) \
    $(subst :, ,$(shell $(CC) -print-search-dirs 2>/dev/null | sed -n 's/^libraries: =*//p'))
library = -l:$(notdir $(firstword $(wildcard \
    $(foreach end,$(LINK_AS),$(foreach name,$(1),$(LIBRARY_DIRS:%=%/lib$(name).$(end)))))))
TOOL_LIBRARIES = $(foreach name,elf z zstd lz4 sqlite3 ncursesw,$(call library,$(name))) \
    $(call library,tinfow tinfo) $(call library,msgpack-c msgpackc) -liberty -lm -ldl
$(BUILD)/gtrace: $(call objects,tools/main.c) $(TOOL_OBJECTS) $(FORMAT_OBJECTS) $(LINK_SETTINGS) \
    $(call settings,LINK_AS)
	$(LINK) $(TOOL_LIBRARIES)

clean:
	rm -rf $(BUILD)

help:
	@awk -f packaging/help.awk $(filter Makefile %.mk,$(MAKEFILE_LIST))

include tools/export/html/page/page.mk packaging/packaging.mk
# The product builds without these two folders.
include $(wildcard examples/*.mk tests/tests.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

# This comes last, when every setting has its final value.
$(changed_settings): FORCE
