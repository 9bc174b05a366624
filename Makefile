# Everything is built under $(BUILD). Each part of tests/ and examples/ has its own .mk file.
VERSION := 0.1.0
BUILD ?= build
NEEDS := tests/setup/needs.sh

# Set CUDA_HOME for a toolkit in an unusual place, or CUDA_INCLUDE for its headers alone.
ifndef CUDA_INCLUDE
CUDA_INCLUDE := $(shell CUDA_HOME='$(CUDA_HOME)' tests/setup/cuda-include.sh)
endif
ifndef NVCC
NVCC := $(firstword $(if $(CUDA_HOME),$(wildcard $(CUDA_HOME)/bin/nvcc)) \
    $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
endif

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Werror
# Naming /usr/include would put it ahead of the compiler's own headers.
CUDA_CPPFLAGS = $(addprefix -isystem ,$(filter-out /usr/include,$(CUDA_INCLUDE)))
GT_CPPFLAGS = -I. -D_GNU_SOURCE -DGT_WITH_CUDA -DGT_VERSION='"$(VERSION)"' $(CUDA_CPPFLAGS)
GT_CFLAGS = -std=c11 $(WARNINGS) -fPIC -pthread $(SANITIZE) $(CFLAGS)
GT_LDFLAGS = -pthread $(SANITIZE) $(LDFLAGS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
FORMAT_OBJECTS := $(call objects,$(wildcard formats/*.c))
PRELOAD_OBJECTS := $(call objects,$(wildcard preload/*.c preload/*/*.c))
TOOL_OBJECTS := $(call objects,$(wildcard tools/*/*.c))

.PHONY: all clean deps check-deps
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/libgtrace.so $(BUILD)/gtrace
	@echo 'To use LD_PRELOAD=libgtrace.so and gtrace from this build:'
	@echo '  export LD_LIBRARY_PATH="$(abspath $(BUILD))$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH}" PATH="$(abspath $(BUILD)):$$PATH"'

deps:
	@$(NEEDS) install build

check-deps:
	@$(NEEDS) check build

$(BUILD)/obj/%.o: %.c | check-deps
	@mkdir -p $(@D)
	$(CC) $(GT_CPPFLAGS) $(CPPFLAGS) $(GT_CFLAGS) -MMD -MP -c $< -o $@

# zstd and the compiler's unwinder are linked in and hidden, so that the traced program's own
# copies never meet ours.
$(FORMAT_OBJECTS) $(PRELOAD_OBJECTS): GT_CFLAGS += -fvisibility=hidden
# A sanitizer calls dlsym while it is starting, before instrumented code can run.
$(call objects,preload/hook/dlsym.c preload/core/loader.c): GT_CFLAGS += -fno-sanitize=all
$(BUILD)/libgtrace.so: $(PRELOAD_OBJECTS) $(FORMAT_OBJECTS) preload/exports.map
	$(CC) -shared $(GT_LDFLAGS) -o $@ $(filter %.o,$^) -static-libgcc \
	    -Wl,-soname,libgtrace.so,--version-script,preload/exports.map \
	    -Wl,--exclude-libs,ALL,-Bsymbolic,-z,now,-z,nodelete -l:libzstd.a -ldl

$(BUILD)/gtrace: $(call objects,tools/main.c) $(TOOL_OBJECTS) $(FORMAT_OBJECTS)
	$(CC) $(GT_LDFLAGS) -o $@ $^ -l:libzstd.a -liberty -lm

clean:
	rm -rf $(BUILD)

# tests.mk comes last, because the others add to its UNIT_TESTS and TEST_PROGRAMS.
include $(filter-out tests/tests.mk,$(wildcard examples/*.mk tests/*.mk tests/*/*.mk))
include tests/tests.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
