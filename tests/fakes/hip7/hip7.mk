# A fake of HIP 7's runtime, which no distribution that we test on packages.
HIP7_LIBRARY := $(BUILD)/tests/hip7/libamdhip64.so.7
HIP7_COPY := $(BUILD)/tests/hip7/libamdhip64-bundled.so.7
HIP7_PLUGIN := $(BUILD)/tests/hip7/plugin.so
TEST_PROGRAMS += $(HIP7_LIBRARY) $(HIP7_PLUGIN)

# -Bsymbolic makes its resolvers give its own addresses, as AMD's do.
$(HIP7_LIBRARY) $(HIP7_COPY): $(call objects,tests/fakes/hip7/fake.c)
	@mkdir -p $(@D)
	$(CC) -shared $(GT_LDFLAGS) -o $@ $^ -Wl,-soname,$(@F),-Bsymbolic -ldl

$(HIP7_PLUGIN): $(call objects,tests/fakes/hip7/plugin.c) $(HIP7_COPY)
	$(CC) -shared $(GT_LDFLAGS) -o $@ $^ -Wl,-rpath,'$$ORIGIN'
