# Each tests/e2e/programs/NAME.c is a program linked with the simulated driver.
E2E_PROGRAMS := $(patsubst tests/e2e/programs/%.c,$(BUILD)/tests/programs/%, \
    $(wildcard tests/e2e/programs/*.c))
TEST_PROGRAMS += $(E2E_PROGRAMS)

$(E2E_PROGRAMS): $(BUILD)/tests/programs/%: $(BUILD)/obj/tests/e2e/programs/%.o $(SIM_LIBRARY) \
    $(LINK_SETTINGS)
	$(LINK) -ldl

$(BUILD)/tests/programs/shapes: $(call objects,tests/gpu/answers.c)
