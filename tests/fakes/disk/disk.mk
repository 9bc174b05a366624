# Never sanitized: a sanitizer maps memory before instrumented code can run.
TEST_PROGRAMS += $(BUILD)/tests/bad_disk.so
$(BUILD)/tests/bad_disk.so: tests/fakes/disk/bad_disk.c
	@mkdir -p $(@D)
	$(CC) -shared $(GT_CPPFLAGS) $(CPPFLAGS) $(GT_CFLAGS) -fno-sanitize=all $(LDFLAGS) -o $@ $<
