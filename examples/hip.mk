# The HIP examples, and the commands for any other .hip program. NAME.hip becomes NAME-hip.

## HIPFLAGS=, HIP_ARCH=: hipcc's flags for the examples, and the GPUs to compile for
ifndef HIPCC
HIPCC := $(firstword $(shell command -v hipcc) $(wildcard /opt/rocm/bin/hipcc))
endif
HIP_ARCH ?= gfx906 gfx908
HIPFLAGS ?= -O2 -g

# hipcc is slow and is never given a sanitizer. So a sanitizer build sets HIP_OBJECT_DIR to the plain
# build's, and leaves it to the plain build to keep those objects in step with the settings.
ifndef HIP_OBJECT_DIR
HIP_OBJECT_DIR := $(BUILD)/obj/hip
HIP_SETTINGS := $(call settings,HIPCC HIPFLAGS HIP_ARCH WERROR)
endif

HIP_DRIVER = $(or $(HIPCC),$(error $@ needs hipcc: install it, or set HIPCC))
HIP_COMPILE = $(call step,HIPCC,$<)$(HIP_DRIVER) -I. -std=c++17 -fPIC -Wall -Wextra $(WERROR) \
    $(HIPFLAGS) -c -o $@ $<
# Without --offload-arch, hipcc looks for a GPU even when it only links.
HIP_LINK = $(call step,LD,$@)$(HIP_DRIVER) --offload-arch=$(firstword $(HIP_ARCH)) -o $@ $<

HIP_HEADERS := examples/check_hip.h
HIP_EXAMPLES := $(patsubst %.hip,$(BUILD)/%-hip,$(wildcard examples/*.hip))
HIP_EXAMPLE_OBJECTS := $(HIP_EXAMPLES:$(BUILD)/%=$(HIP_OBJECT_DIR)/%.o)

$(HIP_EXAMPLE_OBJECTS): $(HIP_OBJECT_DIR)/%-hip.o: %.hip $(HIP_HEADERS) $(HIP_SETTINGS)
	$(HIP_COMPILE) $(addprefix --offload-arch=,$(HIP_ARCH))

$(HIP_EXAMPLES): $(BUILD)/%: $(HIP_OBJECT_DIR)/%.o
	$(HIP_LINK)

examples: $(if $(HIPCC),$(HIP_EXAMPLES))
