# `make fuzz` runs libFuzzer on the reader, the model and the analysis, and then on inspect's
# parsers; fuzz-reader and fuzz-inspect run one of the two. Each corpus grows from run to run, and an
# input that fails is left beside it: `$(FUZZ_BUILD)/NAME_fuzz FILE` repeats that.
FUZZ_CC ?= clang
FUZZ_SECONDS ?= 600
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_FLAGS = -max_total_time=$(FUZZ_SECONDS) -timeout=20 -malloc_limit_mb=1024 \
    -print_final_stats=1 -artifact_prefix=$(FUZZ_BUILD)/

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

# Nearly every input gets a message about its damage, so stderr is closed.
fuzz-inspect: fuzz-build
	@PYTHONPATH=tests/support $(PYTHON) tests/fuzz/inspect_seed.py $(FUZZ_BUILD)/inspect-corpus
	$(FUZZ_BUILD)/inspect_fuzz $(FUZZ_FLAGS) -max_len=8192 -close_fd_mask=2 \
	    $(FUZZ_BUILD)/inspect-corpus

# For the second make, whose BUILD is the first one's FUZZ_BUILD.
$(BUILD)/reader_fuzz $(BUILD)/inspect_fuzz: $(BUILD)/%: $(FORMAT_OBJECTS) $(TOOL_OBJECTS) \
    $(BUILD)/obj/tests/fuzz/%.o
	$(CC) $(GT_LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(TOOL_LIBRARIES)
