# Runs libFuzzer. fuzz-reader covers the reader, the model, the monitor, the analysis and the reports
# of sites, and fuzz-inspect covers the parsers of `gtrace inspect`. Each corpus grows from run to run.
# An input that fails is left in $(FUZZ_BUILD), and `$(FUZZ_BUILD)/NAME_fuzz FILE` repeats the failure.

## fuzz, fuzz-reader, fuzz-inspect: Fuzz the reading of traces, of binaries, or both
## FUZZ_SECONDS=: How long each fuzzer runs (600)
FUZZ_CC ?= clang
FUZZ_SECONDS ?= 600
FUZZ_BUILD := $(BUILD)/fuzz
# Nearly every damaged input gets a message, so -close_fd_mask closes stderr.
FUZZ_FLAGS = -max_total_time=$(FUZZ_SECONDS) -timeout=20 -malloc_limit_mb=1024 \
    -print_final_stats=1 -close_fd_mask=2 -artifact_prefix=$(FUZZ_BUILD)/

.PHONY: fuzz fuzz-build fuzz-reader fuzz-inspect
fuzz: fuzz-reader fuzz-inspect

fuzz-build:
	@FUZZ_CC='$(FUZZ_CC)' $(NEEDS) install fuzz
	@$(MAKE) $(SUBMAKE_FLAGS) BUILD=$(FUZZ_BUILD) CC='$(FUZZ_CC)' \
	    SANITIZE='$(SANITIZE_asan) -fsanitize=fuzzer-no-link' \
	    $(FUZZ_BUILD)/reader_fuzz $(FUZZ_BUILD)/inspect_fuzz

fuzz-reader: fuzz-build
	@$(PYTHON) tests/fuzz/seed.py $(FUZZ_BUILD)/corpus
	$(FUZZ_BUILD)/reader_fuzz $(FUZZ_FLAGS) -max_len=4096 $(FUZZ_BUILD)/corpus

fuzz-inspect: fuzz-build
	@PYTHONPATH=tests/support $(PYTHON) tests/fuzz/inspect_seed.py $(FUZZ_BUILD)/inspect-corpus
	$(FUZZ_BUILD)/inspect_fuzz $(FUZZ_FLAGS) -max_len=8192 $(FUZZ_BUILD)/inspect-corpus

# This rule is for the make that fuzz-build starts, in which BUILD is the fuzzers' directory.
$(BUILD)/reader_fuzz $(BUILD)/inspect_fuzz: $(BUILD)/%: $(FORMAT_OBJECTS) $(TOOL_OBJECTS) \
    $(BUILD)/obj/tests/fuzz/%.o $(LINK_SETTINGS)
	$(LINK) -fsanitize=fuzzer $(TOOL_LIBRARIES)
