# The simulated driver, as the newest driver and as the oldest that gtrace supports. The two differ
# only in their default version and in what they export.
SIM_OBJECTS := $(call objects,$(filter-out tests/fakes/cuda/config.c,$(wildcard tests/fakes/cuda/*.c)))
SIM_LIBRARY := $(BUILD)/sim/libcuda.so.1
SIM_OLD_LIBRARY := $(BUILD)/sim-11.8/libcuda.so.1

.PHONY: sim
sim: $(SIM_LIBRARY) $(SIM_OLD_LIBRARY)

$(BUILD)/obj/tests/sim/config-%.o: tests/fakes/cuda/config.c tests/fakes/cuda/internal.h
	@mkdir -p $(@D)
	$(CC) $(GT_CPPFLAGS) $(CPPFLAGS) -DSIM_DEFAULT_VERSION=$* $(GT_CFLAGS) -c $< -o $@

$(BUILD)/obj/tests/sim/exports-%.map: tests/fakes/cuda/entry_points.def
	@mkdir -p $(@D)
	awk -F '[(), ]+' 'BEGIN { print "{ global:" } /^ENTRY/ && $$3 <= $* { print $$4 ";" } \
	    END { print "local: *; };" }' $< > $@

# -Bsymbolic keeps a preload's functions out of cuGetProcAddress's answers. The library stays loaded
# because its threads do.
$(SIM_LIBRARY): $(addprefix $(BUILD)/obj/tests/sim/,config-13000.o exports-13000.map)
$(SIM_OLD_LIBRARY): $(addprefix $(BUILD)/obj/tests/sim/,config-11080.o exports-11080.map)
$(SIM_LIBRARY) $(SIM_OLD_LIBRARY): $(SIM_OBJECTS)
	@mkdir -p $(@D)
	$(CC) -shared $(GT_LDFLAGS) -o $@ $(filter %.o,$^) -Wl,--version-script=$(filter %.map,$^) \
	    -Wl,-soname,libcuda.so.1,-Bsymbolic,-z,nodelete
	ln -sf libcuda.so.1 $(@D)/libcuda.so

# An RPATH, which unlike a RUNPATH comes before a real driver in LD_LIBRARY_PATH.
SIM_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/sim_*test.c))
UNIT_TESTS += $(SIM_TESTS)
$(SIM_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(SIM_LIBRARY) | $(SIM_OLD_LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(GT_LDFLAGS) -o $@ $^ -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../../sim' -lcmocka -ldl
