# Has the real nsys read gtrace's SQLite exports, with no GPU.

## test-peers: Compare `gtrace stats` with the real `nsys stats`
## TRACES=DIRECTORY: More traces for test-peers, besides the stored ones
.PHONY: test-peers suite-peers
test-peers:
	@PYTHON='$(PYTHON)' $(NEEDS) install peers
	+$(call run_suites,peers)

suite-peers: $(BUILD)/gtrace $(BUILD)/tests/crafter
	@NSYS='$(NSYS)' CONDA='$(CONDA)' TRACES='$(TRACES)' $(call pytest,$(BUILD),tests/peers)
