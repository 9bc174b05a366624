# Each NAME_test.c in or below tests/unit is a cmocka program. Its place decides what it links with:
#   sim_*_test.c          the simulated driver
#   preload/NAME_test.c   the library's modules
#   any other             the tool's modules
UNIT_SOURCES := $(sort $(shell find tests/unit -name '*_test.c'))
unit_tests = $(patsubst %.c,$(BUILD)/%,$(filter $(1),$(UNIT_SOURCES)))
UNIT_TESTS := $(call unit_tests,%)
SIM_UNIT_TESTS := $(call unit_tests,tests/unit/sim_%)
PRELOAD_UNIT_TESTS := $(call unit_tests,tests/unit/preload/%)
TOOL_UNIT_TESTS := $(filter-out $(SIM_UNIT_TESTS) $(PRELOAD_UNIT_TESTS),$(UNIT_TESTS))
TEST_PROGRAMS += $(UNIT_TESTS)

# cmocka_cases.c lets pytest list a program's cases and run them one at a time.
UNIT_INPUTS := $(call objects,tests/support/cmocka_cases.c) $(LINK_SETTINGS)
UNIT_LIBRARIES := -Wl,--wrap=_cmocka_run_group_tests -lcmocka

$(TOOL_UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(UNIT_INPUTS) $(FORMAT_OBJECTS) $(TOOL_OBJECTS)
	$(LINK) $(TOOL_LIBRARIES) $(UNIT_LIBRARIES)

# These have an RPATH, which the loader searches before LD_LIBRARY_PATH, where a real driver may be.
$(SIM_UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(UNIT_INPUTS) $(SIM_LIBRARY) | $(SIM_OLD_LIBRARY)
	$(LINK) -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../../sim' -ldl $(UNIT_LIBRARIES)

# The linker takes from this archive only the modules that a test needs. To replace a module, such as
# the clock, a test defines every function of it that is called. The archive leaves out the modules
# that have a constructor, which would start the tracer or take over dlsym, exec and _exit.
MODULE_ARCHIVE := $(BUILD)/obj/tests/unit/modules.a
$(MODULE_ARCHIVE): $(filter-out $(call objects_that_mention,__attribute__..constructor), \
    $(LIBRARY_OBJECTS) $(FORMAT_OBJECTS))
	$(call step,AR,$@)rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)

$(PRELOAD_UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(UNIT_INPUTS) $(MODULE_ARCHIVE)
	$(LINK) $(LTO) $(FORMAT_LIBRARIES) -lm $(UNIT_LIBRARIES)
