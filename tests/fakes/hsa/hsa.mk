# The stand-in for AMD's HSA runtime, and the HIP test programs that run on it.
HSA_LIBRARY := $(BUILD)/sim/libhsa-runtime64.so.1
HAVE_HSA := $(shell $(CC) $(CPPFLAGS) -E -include hsa/hsa_ext_amd.h -x c /dev/null \
    >/dev/null 2>&1 && echo yes)

.PHONY: sim
sim: $(if $(HAVE_HSA),$(HSA_LIBRARY))

# -Bsymbolic keeps its calls to itself away from a preload. It stays loaded because its threads do.
$(HSA_LIBRARY): $(call objects,$(wildcard tests/fakes/hsa/*.c)) tests/fakes/hsa/exports.map
	@mkdir -p $(@D)
	$(CC) -shared $(GT_LDFLAGS) -o $@ $(filter %.o,$^) -Wl,--version-script=tests/fakes/hsa/exports.map \
	    -Wl,-soname,libhsa-runtime64.so.1,-Bsymbolic,-z,nodelete

# Each tests/e2e/programs/NAME.hip becomes NAME-hip and NAME-hip-per-thread.
HIP_TEST_NAMES := $(foreach name,$(basename $(notdir $(wildcard tests/e2e/programs/*.hip))), \
    $(name)-hip $(name)-hip-per-thread)
HIP_TEST_OBJECTS := $(HIP_TEST_NAMES:%=$(HIP_OBJECT_DIR)/tests/programs/%.o)
HIP_TEST_HEADERS := $(HIP_HEADERS) $(wildcard tests/e2e/programs/*hip*.h)
HIP_TEST_PROGRAMS := $(HIP_TEST_NAMES:%=$(BUILD)/tests/programs/%)
TEST_PROGRAMS += $(if $(HIPCC),$(HIP_TEST_PROGRAMS))

$(HIP_OBJECT_DIR)/tests/programs/%-hip.o: tests/e2e/programs/%.hip $(HIP_TEST_HEADERS)
	@mkdir -p $(@D)
	$(HIP_COMPILE) --offload-arch=gfx906 -c -o $@ $<

$(HIP_OBJECT_DIR)/tests/programs/%-hip-per-thread.o: tests/e2e/programs/%.hip $(HIP_TEST_HEADERS)
	@mkdir -p $(@D)
	$(HIP_COMPILE) --offload-arch=gfx906 -fgpu-default-stream=per-thread -c -o $@ $<

HSA_SELFTEST := $(BUILD)/tests/hsa/selftest
$(HIP_OBJECT_DIR)/tests/hsa/selftest.o: tests/fakes/hsa/selftest.hip $(HIP_HEADERS)
	@mkdir -p $(@D)
	$(HIP_COMPILE) --offload-arch=gfx906 -c -o $@ $<

HIP_COMPAT := $(BUILD)/obj/tests/hsa/libhip-compat.a
HIP_COMPAT_OBJECTS := $(call objects,$(wildcard tests/fakes/hsa/compat/*.c))
$(HIP_COMPAT_OBJECTS): GT_CFLAGS += -fno-sanitize=all
$(HIP_COMPAT): $(HIP_COMPAT_OBJECTS)
	@mkdir -p $(@D)
	$(AR) rcs $@ $^

$(HIP_TEST_PROGRAMS) $(HSA_SELFTEST): $(BUILD)/%: $(HIP_OBJECT_DIR)/%.o $(HIP_COMPAT)
	@mkdir -p $(@D)
	$(HIP_LINK) -o $@ $< -pthread -ldl -lamdhip64 -L$(dir $(HIP_COMPAT)) -lhip-compat

# hipcc is slow and is never given a sanitizer, so the sanitizer builds borrow this build's objects.
test-build-asan test-build-tsan: export HIP_OBJECT_DIR := $(HIP_OBJECT_DIR)
test-build-asan test-build-tsan: $(if $(HIPCC),$(HIP_EXAMPLE_OBJECTS) $(HIP_TEST_OBJECTS))

# The same objects, linked with conda-forge's HIP 6.
HIP6_PACKAGE := hip-runtime-amd=6.3.3
HIP6_ENV := $(abspath $(BUILD))/hip6/env
HIP6_FETCHED := $(BUILD)/hip6/fetched
HIP6_PROGRAMS := $(patsubst $(BUILD)/%,$(BUILD)/hip6/%,$(HIP_EXAMPLES) $(HIP_TEST_PROGRAMS))
HIP6_SELFTEST := $(BUILD)/hip6/tests/hsa/selftest

$(HIP6_FETCHED):
	$(if $(CONDA),,$(error HIP 6 comes from conda-forge: install micromamba, mamba or conda))
	@echo 'Fetching $(HIP6_PACKAGE) from conda-forge into $(HIP6_ENV) (about 440 MB).'
	@mkdir -p $(@D)
	rm -rf '$(HIP6_ENV)'
	CONDA='$(CONDA)' packaging/setup/conda-create.sh '$(HIP6_ENV)' $(HIP6_PACKAGE)
	@touch $@

# That libamdhip64 has an RPATH, which would find the real HSA runtime beside it before
# LD_LIBRARY_PATH is tried. So the program asks for the library first, and has only a RUNPATH.
$(HIP6_PROGRAMS) $(HIP6_SELFTEST): $(BUILD)/hip6/%: $(HIP_OBJECT_DIR)/%.o $(HIP6_FETCHED) \
    | $(HSA_LIBRARY)
	@mkdir -p $(@D)
	$(CC) -o $@ $< -Wl,--no-as-needed $(HSA_LIBRARY) -L'$(HIP6_ENV)/lib' -lamdhip64 -lstdc++ \
	    -lgcc_s -lm -pthread -ldl \
	    -Wl,--allow-shlib-undefined,--enable-new-dtags,-rpath,'$(HIP6_ENV)/lib'

.PHONY: hip6-build test-hip6 test-hsa
hip6-build: $(HIP6_PROGRAMS)

# A second make does the building, so that it sees what was just installed.
test-hip6:
	@$(NEEDS) install test
	@$(MAKE) $(SUBMAKE_FLAGS) test-build hip6-build
	@GTRACE_TEST_HIP=6 $(RUN_TESTS) tests/e2e/test_hip*.py

# For whoever changes the stand-in: its own checks, on both runtimes.
RUN_ON_HSA = GTSIM_DEVICES=2 LD_LIBRARY_PATH='$(abspath $(BUILD))/sim' timeout 120 \
    env LD_PRELOAD='$(abspath $(BUILD))/tests/virtual_clock.so'
test-hsa: $(HSA_LIBRARY) $(BUILD)/tests/virtual_clock.so $(HSA_SELFTEST) $(HIP6_SELFTEST)
	$(RUN_ON_HSA) $(HSA_SELFTEST)
	$(RUN_ON_HSA) $(HIP6_SELFTEST)
