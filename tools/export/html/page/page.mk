# Builds page.html, which html.c embeds and writes at the start of every HTML export.
PAGE := tools/export/html/page

# The directory is a prerequisite so that removing a file counts as a change.
$(BUILD)/page/page.html: $(PAGE) $(wildcard $(PAGE)/*)
	@mkdir -p $(@D)
	$(PAGE)/bundle.sh >$@

$(call objects,tools/export/html/html.c): $(BUILD)/page/page.html
$(call objects,tools/export/html/html.c): GT_CFLAGS += -Wa,-I$(BUILD)/page
