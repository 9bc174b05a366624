# The benchmarks. docs/benchmarks.md has their results.

## bench: Time `gtrace stats` beside `nsys stats`, with no GPU
## bench-page: Time the HTML export in a browser
## bench-launch: Count the instructions that the library adds to a launch; AGAINST=LIBRARY compares
## bench-control: Time `gtrace control`, from its start until a job has changed
## bench-follow: Time the following of 64 running ranks, on the simulated driver
## bench-gpu: Measure the cost and accuracy of tracing on a GPU; takes ONLY, PREBUILT and AGAINST
## KEEP=: A folder in which bench-gpu keeps its traces and references
## BENCH_FLAGS=: Options for bench, bench-page and bench-follow (try --help)
## NSYS=: The nsys for bench and test-peers (found, or fetched from conda-forge)
MAKE_TRACE := $(BUILD)/tests/bench/make_trace
TEST_PROGRAMS += $(MAKE_TRACE)

$(MAKE_TRACE): $(call objects,tests/bench/make_trace.c) $(FORMAT_OBJECTS) $(LINK_SETTINGS)
	$(LINK) $(FORMAT_LIBRARIES)

FOLLOW := $(BUILD)/tests/bench/follow
TEST_PROGRAMS += $(FOLLOW)

$(FOLLOW): $(call objects,tests/bench/follow.c) $(TOOL_OBJECTS) $(FORMAT_OBJECTS) $(LINK_SETTINGS)
	$(LINK) $(TOOL_LIBRARIES)

LAUNCH_LOOP := $(BUILD)/tests/bench/launch_loop
$(LAUNCH_LOOP): $(call objects,tests/bench/launch_loop.c) $(BUILD)/sim/libcuda.so.1 $(LINK_SETTINGS)
	$(LINK)

$(BUILD)/tests/bench/workloads: $(wildcard tests/bench/*.cuh) tests/gpu/driver_function.cuh

.PHONY: bench bench-page bench-launch bench-control bench-follow bench-gpu
bench:
	@$(NEEDS) install bench
	@$(MAKE) $(SUBMAKE_FLAGS) $(BUILD)/gtrace $(MAKE_TRACE)
	@NSYS='$(NSYS)' CONDA='$(CONDA)' $(PYTHON) tests/bench/offline.py --build '$(BUILD)' \
	    $(BENCH_FLAGS)

bench-page:
	@$(NEEDS) install bench-page
	@$(MAKE) $(SUBMAKE_FLAGS) $(BUILD)/gtrace $(MAKE_TRACE) $(PAGE_TRACE)
	@PYTHONPATH=tests/support $(PYTHON) tests/bench/page.py --build '$(BUILD)' $(BENCH_FLAGS)

bench-launch:
	@$(NEEDS) install bench-launch
	@$(MAKE) $(SUBMAKE_FLAGS) $(BUILD)/libgtrace.so $(BUILD)/tests/virtual_clock.so $(LAUNCH_LOOP)
	@$(PYTHON) tests/bench/launch.py --build '$(BUILD)' $(if $(AGAINST),--against '$(AGAINST)')

bench-control:
	@$(MAKE) $(SUBMAKE_FLAGS) all $(BUILD)/tests/programs/controlled
	@GTRACE_TEST_BUILD='$(abspath $(BUILD))' PYTHONPATH=tests/support $(PYTHON) tests/bench/control.py

bench-follow:
	@$(MAKE) $(SUBMAKE_FLAGS) $(BUILD)/libgtrace.so $(FOLLOW) $(BUILD)/tests/programs/followed
	@GTRACE_TEST_BUILD='$(abspath $(BUILD))' PYTHONPATH=tests/support:tests/e2e $(PYTHON) \
	    tests/bench/follow.py $(BENCH_FLAGS)

bench-gpu: gpu-files
	@GTRACE_TEST_BUILD='$(abspath $(BUILD))' PYTHONPATH=tests/support:tests/gpu $(PYTHON) tests/bench/gpu.py \
	    $(if $(ONLY),--only '$(ONLY)') $(if $(KEEP),--keep '$(KEEP)') \
	    $(if $(AGAINST),--against '$(AGAINST)')
