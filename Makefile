# Everything is built under $(BUILD). Each part of tests/ and examples/ has its own .mk file.
VERSION := 0.1.0
BUILD ?= build
CUDA_HOME ?= /usr/local/cuda
CUDA_INCLUDE ?= $(CUDA_HOME)/include

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Werror
GT_CPPFLAGS = -I. -D_GNU_SOURCE -DGT_VERSION='"$(VERSION)"' -isystem $(CUDA_INCLUDE)
GT_CFLAGS = -std=c11 $(WARNINGS) -fPIC -pthread $(SANITIZE) $(CFLAGS)
GT_LDFLAGS = -pthread $(SANITIZE) $(LDFLAGS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
FORMAT_OBJECTS := $(call objects,$(wildcard formats/*.c))
PRELOAD_OBJECTS := $(call objects,$(wildcard preload/*/*.c))
TOOL_OBJECTS := $(call objects,$(wildcard tools/*/*.c))

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/libgtrace.so $(BUILD)/gtrace
	@echo 'To use LD_PRELOAD=libgtrace.so and gtrace from this build:'
	@echo '  export LD_LIBRARY_PATH="$(abspath $(BUILD))$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH}" PATH="$(abspath $(BUILD)):$$PATH"'

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(GT_CPPFLAGS) $(CPPFLAGS) $(GT_CFLAGS) -MMD -MP -c $< -o $@

# zstd and the compiler's unwinder are linked in and hidden, so that the traced program's own
# copies never meet ours.
$(FORMAT_OBJECTS) $(PRELOAD_OBJECTS): GT_CFLAGS += -fvisibility=hidden
$(BUILD)/libgtrace.so: $(PRELOAD_OBJECTS) $(FORMAT_OBJECTS)
	$(CC) -shared $(GT_LDFLAGS) -o $@ $^ -Wl,-soname,libgtrace.so -static-libgcc \
	    -Wl,--exclude-libs,ALL,-Bsymbolic,-z,now,-z,nodelete,--gc-sections -l:libzstd.a -ldl

$(BUILD)/gtrace: $(call objects,tools/main.c) $(TOOL_OBJECTS) $(FORMAT_OBJECTS)
	$(CC) $(GT_LDFLAGS) -o $@ $^ -l:libzstd.a -liberty -lm

clean:
	rm -rf $(BUILD)

include $(wildcard examples/*.mk tests/*.mk tests/*/*.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
