# CUPTI comes only with a whole toolkit. Without it, the tests of `gtrace metrics` are skipped.
CUPTI_INCLUDE := $(patsubst %/cupti.h,%,$(firstword $(wildcard $(addsuffix /cupti.h, \
    $(CUDA_INCLUDE) $(CUDA_INCLUDE)/../extras/CUPTI/include $(dir $(NVCC))../extras/CUPTI/include))))
CUPTI_LIBRARY := $(firstword $(wildcard $(CUPTI_INCLUDE)/../lib*/libcupti.so.13 \
    $(CUPTI_INCLUDE)/../lib/*/libcupti.so.13))

ifneq ($(and $(CUPTI_LIBRARY),$(wildcard $(CUPTI_INCLUDE)/cupti_range_profiler.h)),)
TEST_PROGRAMS += $(BUILD)/tests/cupti/fake.so
endif

$(BUILD)/tests/cupti/fake.so: tests/fakes/cupti/fake.cc \
    $(if $(SANITIZE),$(call objects,tests/fakes/cupti/deepbind.c))
	@mkdir -p $(@D)
	$(CXX) -shared -fPIC -Wall -Wextra -Werror $(GT_CPPFLAGS) $(CFLAGS) $(GT_LDFLAGS) -o $@ $^ \
	    $(addprefix -isystem ,$(filter-out /usr/include,$(CUPTI_INCLUDE))) $(CUPTI_LIBRARY) \
	    -Wl,-rpath,$(abspath $(dir $(CUPTI_LIBRARY)))
