# The programs in tests/e2e/nccl/, which reach the fake NCCL in the ways that real programs do.
NCCL_TESTS := $(BUILD)/tests/nccl
nccl_test_object = $(call objects,tests/e2e/nccl/$(1).c)
TEST_PROGRAMS += $(addprefix $(NCCL_TESTS)/,list_collectives probe plugin.so interposer.so leaving)

$(NCCL_TESTS)/list_collectives: $(call nccl_test_object,list_collectives) $(FORMAT_OBJECTS) \
    $(TOOL_OBJECTS) $(LINK_SETTINGS)
	$(LINK) $(TOOL_LIBRARIES)

$(NCCL_TESTS)/probe: $(call nccl_test_object,probe) $(LINK_SETTINGS)
	$(LINK) -ldl

$(NCCL_TESTS)/plugin.so: $(call nccl_test_object,plugin) $(NCCL_TESTS)/libnccl.so.2 $(LINK_SETTINGS)
	$(LINK) -shared -Wl,-z,lazy,-rpath,'$$ORIGIN' -ldl

$(NCCL_TESTS)/interposer.so: $(call nccl_test_object,interposer) $(LINK_SETTINGS)
	$(LINK) -shared -ldl

$(NCCL_TESTS)/leaving: tests/e2e/nccl/leaving.cc tests/e2e/programs/scenario.h \
    $(NCCL_TESTS)/libnccl.so.2 $(SIM_LIBRARY) $(CXX_SETTINGS)
	$(call step,CXX,$<)$(CXX) -Wall -Wextra $(WERROR) $(GT_CPPFLAGS) $(CFLAGS) $(GT_LDFLAGS) -o $@ $< \
	    $(NCCL_TESTS)/libnccl.so.2 $(SIM_LIBRARY) -rdynamic -Wl,-rpath,'$$ORIGIN'
