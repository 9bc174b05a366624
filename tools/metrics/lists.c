#include "tools/metrics/lists.h"

#include "formats/counters/sections.h"
#include "tools/base/builder.h"
#include "tools/metrics/dashed.h"

void gt_list_sets(unsigned enabled, FILE *file) {
    struct gt_dashed table = {.headings = {"Identifier", "Enabled", "Sections"}};
    for (const struct gt_set *set = gt_sets; set->name; set++) {
        struct gt_builder ids = {0};
        for (unsigned i = 0; i < GT_SECTION_COUNT; i++) {
            if (set->sections >> i & 1) {
                gt_builder_printf(&ids, "%s%s", ids.size ? ", " : "", gt_sections[i].id);
            }
        }
        gt_dashed_add(&table, set->name);
        gt_dashed_add(&table, set->sections == enabled ? "yes" : "no");
        gt_dashed_add(&table, gt_builder_text(&ids));
        gt_builder_free(&ids);
    }
    gt_dashed_flush(&table, file);
}

void gt_list_sections(unsigned enabled, FILE *file) {
    struct gt_dashed table = {.headings = {"Identifier", "Display Name", "Enabled"}};
    for (unsigned i = 0; i < GT_SECTION_COUNT; i++) {
        gt_dashed_add(&table, gt_sections[i].id);
        gt_dashed_add(&table, gt_sections[i].title);
        gt_dashed_add(&table, enabled >> i & 1 ? "yes" : "no");
    }
    gt_dashed_flush(&table, file);
}

static void print_name(void *file, const char *name) {
    fprintf(file, "%s\n", name);
}

void gt_list_metrics(unsigned sections, FILE *file) {
    for (unsigned i = 0; i < GT_SECTION_COUNT; i++) {
        if (sections >> i & 1) {
            gt_section_visit(i, NULL, print_name, file);
        }
    }
}
