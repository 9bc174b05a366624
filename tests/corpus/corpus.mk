# The corpus: real jobs with known faults, whose stored traces test `gtrace analyze`.

## corpus: Record the corpus of real jobs on a GPU, into BUILD/corpus; takes ONLY
.PHONY: corpus
corpus: $(BUILD)/libgtrace.so $(BUILD)/gtrace $(BUILD)/tests/corpus/jobs
	@$(PYTHON) tests/corpus/record_corpus.py --build '$(BUILD)' --gtrace '$(BUILD)/gtrace' \
	    $(if $(ONLY),--only '$(ONLY)') '$(BUILD)/corpus'
	@objcopy --only-keep-debug --compress-debug-sections $(BUILD)/tests/corpus/jobs \
	    $(BUILD)/corpus/jobs.debug
