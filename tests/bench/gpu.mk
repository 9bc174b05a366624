# Cost and accuracy on a real GPU. ONLY=NAME[,NAME...] picks workloads. Like test-gpu, it can run
# from a copy of `make gpu-build` with PREBUILT=1.
.PHONY: bench-gpu
bench-gpu: gpu-files
	@GTRACE_TEST_BUILD='$(abspath $(BUILD))' PYTHONPATH=tests/support:tests/gpu $(PYTHON) tests/bench/gpu.py \
	    $(if $(ONLY),--only '$(ONLY)')
