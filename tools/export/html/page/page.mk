# Bundles the viewer's HTML, CSS and JavaScript into one file, which html.c embeds in the tool.
PAGE := tools/export/html/page

# The directory is a prerequisite so that removing a file from it counts as a change.
$(BUILD)/page/page.html: $(PAGE) $(wildcard $(PAGE)/*)
	$(call step,GEN,$@)$(PAGE)/bundle.sh >$@

$(call objects,tools/export/html/html.c): $(BUILD)/page/page.html
$(call objects,tools/export/html/html.c): GT_CFLAGS += -Wa,-I$(BUILD)/page
