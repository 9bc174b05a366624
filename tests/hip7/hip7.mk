# A fake of HIP 7's runtime, which no distribution that we test on packages.
HIP7_LIBRARY := $(BUILD)/tests/hip7/libamdhip64.so.7
TEST_PROGRAMS += $(HIP7_LIBRARY)

# -Bsymbolic makes its resolvers give its own addresses, as AMD's do.
$(HIP7_LIBRARY): $(call objects,tests/hip7/fake.c)
	@mkdir -p $(@D)
	$(CC) -shared $(GT_LDFLAGS) -o $@ $^ -Wl,-soname,libamdhip64.so.7,-Bsymbolic -ldl
