/* What nvprof's layouts share: its units and number formats, and names that fit a terminal. */
#ifndef GT_TOOLS_REPORT_NVPROF_NVPROF_H
#define GT_TOOLS_REPORT_NVPROF_NVPROF_H

#include "tools/base/duration.h"
#include "tools/base/shorten.h"
#include "tools/table/table.h"

static inline bool gt_nvprof_is_csv(const struct gt_table *table) {
    return table->style.format == &gt_format_csv;
}

/* What -u takes: s, ms, us, ns, col or auto. */
bool gt_nvprof_unit_parse(const char *text, struct gt_style *style, struct gt_error *error);

/* Whether a row of units follows the headings. Otherwise each value has its own unit. */
bool gt_nvprof_has_units(const struct gt_table *table);

/* A column's unit: the chosen one, or the largest in which `most` is at least 1. NULL if the table
 * has no row of units. Sizes go by powers of 1024. */
const struct gt_unit *gt_nvprof_time_unit(const struct gt_table *table, double most_ns);
const struct gt_unit *gt_nvprof_size_unit(const struct gt_table *table, double most_bytes);

/* For the text layout, in eight characters. A NULL unit picks one, and prints it. */
struct gt_short_text gt_nvprof_time(double ns, const struct gt_unit *unit);
struct gt_short_text gt_nvprof_size(double bytes, const struct gt_unit *unit, const char *suffix);

/* The names that end a table's lines. */
struct gt_nvprof_names {
    struct gt_shortener shortener;
    struct gt_builder safe, field;
    bool quoted;
};

/* `taken` is the width of the rest of a line. */
struct gt_nvprof_names gt_nvprof_names_of(const struct gt_table *table, size_t taken);
void gt_nvprof_names_expect(struct gt_nvprof_names *names, const char *name);

/* Safe, and quoted or shortened as the table needs. It is valid until the next call. */
const char *gt_nvprof_name(struct gt_nvprof_names *names, const char *name);

void gt_nvprof_names_free(struct gt_nvprof_names *names);

/* Begins a table, with its title or nvprof's own. CSV has a title only if it is one of several. */
void gt_nvprof_begin(const struct gt_table *table);

#endif
