/*
 * What nvprof's summary and trace tables share: its units, its number formats, and the shortening
 * of names to fit a terminal.
 */
#ifndef GT_TOOLS_REPORT_NVPROF_NVPROF_H
#define GT_TOOLS_REPORT_NVPROF_NVPROF_H

#include "tools/base/duration.h"
#include "tools/base/shorten.h"
#include "tools/table/table.h"

static inline bool gt_nvprof_is_csv(const struct gt_table *table) {
    return table->style.format == &gt_format_csv;
}

/* Parses the argument of -u: s, ms, us, ns, col or auto. */
bool gt_nvprof_unit_parse(const char *text, struct gt_style *style, struct gt_error *error);

/*
 * Tells whether a row of units follows the headings. If not, each value is printed with its own
 * unit.
 */
bool gt_nvprof_has_units(const struct gt_table *table);

/*
 * Returns the unit for a column of times: the one that the user asked for, or else the largest in
 * which the column's greatest value, `most_ns`, is at least 1. Returns NULL if the table has no row
 * of units.
 */
const struct gt_unit *gt_nvprof_time_unit(const struct gt_table *table, double most_ns);
/*
 * Returns the unit for a column of sizes: the largest power of 1024 in which `most_bytes` is at
 * least 1. Returns NULL if the table has no row of units.
 */
const struct gt_unit *gt_nvprof_size_unit(const struct gt_table *table, double most_bytes);

/*
 * Formats a time for the text layout, in about eight characters. If `unit` is NULL, it chooses a
 * unit and appends the unit's name.
 */
struct gt_short_text gt_nvprof_time(double ns, const struct gt_unit *unit);
/*
 * Like gt_nvprof_time, for a size. If `unit` is NULL, `suffix` (such as "/s") follows the unit's
 * name.
 */
struct gt_short_text gt_nvprof_size(double bytes, const struct gt_unit *unit, const char *suffix);

/*
 * Formats the names in a table's last column. Set `table`, and zero the rest. Pass every name to
 * gt_nvprof_names_expect, and then call gt_nvprof_names_place, before printing any. Different names
 * then stay distinct when they are shortened.
 */
struct gt_nvprof_names {
    const struct gt_table *table;
    int gap; /* the blanks to print before the column; see gt_terminal_name_room */
    struct gt_names expected;
    struct gt_shortener shortener;
    struct gt_builder safe, field;
};

void gt_nvprof_names_expect(struct gt_nvprof_names *names, const char *name);

/* Fits the names to the terminal. `before` and `after` are the widths of the rest of a line. */
void gt_nvprof_names_place(struct gt_nvprof_names *names, size_t before, size_t after);

/*
 * Returns `name` made safe to print, and quoted for CSV or shortened for a terminal. The result is
 * valid until the next call.
 */
const char *gt_nvprof_name(struct gt_nvprof_names *names, const char *name);

void gt_nvprof_names_free(struct gt_nvprof_names *names);

/*
 * Prints the "Profiling result" line that starts a table. CSV gets one only with --per-rank, where
 * it says whose table follows.
 */
void gt_nvprof_begin(const struct gt_table *table);

#endif
