# A preloaded library that makes a disk seem full, slow or remote. It is never sanitized, because a
# sanitizer calls its mmap before instrumented code can run.
TEST_PROGRAMS += $(BUILD)/tests/bad_disk.so
$(call objects,tests/fakes/disk/bad_disk.c): GT_CFLAGS += -fno-sanitize=all
$(BUILD)/tests/bad_disk.so: $(call objects,tests/fakes/disk/bad_disk.c) $(LINK_SETTINGS)
	$(LINK) -shared -fno-sanitize=all
