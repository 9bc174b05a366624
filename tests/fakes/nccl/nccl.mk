# A fake NCCL on the simulated driver, a second copy of it, and the same sources as RCCL on the fake
# HIP 7.
FAKE_NCCL := $(BUILD)/tests/nccl
nccl_objects = $(call objects,$(patsubst %,tests/fakes/nccl/%.c,$(1)))
FAKE_NCCL_SHARED := $(call nccl_objects,board communicators groups kernels)
TEST_PROGRAMS += $(addprefix $(FAKE_NCCL)/,ranks ranks-static libnccl-copy.so.2 librccl.so.1)

$(call nccl_objects,collectives-rccl): tests/fakes/nccl/collectives.c $(COMPILE_SETTINGS)
	$(COMPILE) -DFAKE_RCCL

$(FAKE_NCCL)/libnccl.so.2 $(FAKE_NCCL)/libnccl-copy.so.2: $(FAKE_NCCL_SHARED) \
    $(call nccl_objects,collectives on_cuda) $(SIM_LIBRARY) $(LINK_SETTINGS)
	$(LINK) -shared -Wl,-soname,$(@F)

$(FAKE_NCCL)/librccl.so.1: $(FAKE_NCCL_SHARED) $(call nccl_objects,collectives-rccl on_hip) \
    $(HIP7_LIBRARY) $(LINK_SETTINGS)
	$(LINK) -shared -Wl,-soname,$(@F),-rpath,'$$ORIGIN/../hip7'

$(FAKE_NCCL)/ranks: $(call nccl_objects,ranks) $(FAKE_NCCL)/libnccl.so.2 $(SIM_LIBRARY) \
    $(LINK_SETTINGS)
	$(LINK) -Wl,-rpath,'$$ORIGIN'

$(FAKE_NCCL)/ranks-static: $(call nccl_objects,ranks collectives on_cuda) $(FAKE_NCCL_SHARED) \
    $(SIM_LIBRARY) $(LINK_SETTINGS)
	$(LINK) -rdynamic
