/* Prints measured launches in the layout of ncu's details page or raw page, as text or CSV. */
#ifndef GT_TOOLS_METRICS_PAGE_H
#define GT_TOOLS_METRICS_PAGE_H

#include <stdio.h>

#include "tools/metrics/view.h"

/* The caller sets the fields from `file` to `name_base`, and zeroes the rest. */
struct gt_page {
    FILE *file;
    bool is_raw, is_csv, is_scaled;
    enum gt_name_base name_base;

    const struct gt_member *member; /* the process of the last launch printed, or NULL */
    struct gt_names columns;
    char **units; /* the unit of each of `columns`, by its index */
    size_t unit_capacity;
};

/* Returns whether every launch must be passed to gt_page_survey before the first is printed. Raw
 * CSV has a column for each metric, so its heading needs the metrics of all launches. */
static inline bool gt_page_needs_survey(const struct gt_page *page) {
    return page->is_raw && page->is_csv;
}

void gt_page_survey(struct gt_page *page, const struct gt_shown_list *list);
void gt_page_print(struct gt_page *page, const struct gt_member *member, uint64_t id,
                   const struct gt_op *launch, const struct gt_shown_list *list);
void gt_page_free(struct gt_page *page);

#endif
