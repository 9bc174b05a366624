/* Prints tables in the layouts of nsys, nvprof and rocprofv3. A report names its columns and gives
 * values in nanoseconds and bytes. table.c converts units, formats numbers and escapes control
 * characters in text; a gt_format then lays out the cells. */
#ifndef GT_TOOLS_TABLE_TABLE_H
#define GT_TOOLS_TABLE_TABLE_H

#include <stdint.h>
#include <stdio.h>

#include "formats/trace/record.h"
#include "tools/base/builder.h"
#include "tools/base/certainty.h"
#include "tools/base/error.h"
#include "tools/base/names.h"

enum {
    GT_MAX_COLUMNS = 40
};

enum gt_column_kind {
    GT_COLUMN_TEXT,
    GT_COLUMN_NUMBER,
    GT_COLUMN_TIME,
    GT_COLUMN_MEMORY,
    GT_COLUMN_THROUGHPUT, /* bytes per second */
};

/* One column of a table. An array of columns ends with a NULL title. */
struct gt_column {
    const char *title; /* without the unit */
    enum gt_column_kind kind;
};

struct gt_unit {
    const char *name;
    double size;
    int places; /* digits after the decimal point */
};

/* How a table is printed: its format, units and widths. */
struct gt_style {
    const struct gt_format *format;
    const struct gt_unit *memory_unit;
    const struct gt_unit *time_unit; /* NULL for nanoseconds */
    /* If not NULL, these override `time_unit`, for points in time and for durations
     * respectively. */
    const struct gt_unit *moment_unit, *duration_unit;
    /* The unit of memory in a throughput column; NULL for MB. */
    const struct gt_unit *throughput_unit;
    bool without_header, without_units;
    bool unconverted;     /* print nanoseconds and bytes, ignoring the units above */
    bool units_by_column; /* nvprof's -u col: choose one unit for each column */
    struct gt_text document_title, style_sheet; /* for the hdoc format; may be empty */

    /* The fields below apply only to the column and table formats. */
    size_t sizing_rows; /* how many rows set the widths; 0 for the default */
    /* The most characters in a text cell; 0 if the user gave no limit, or SIZE_MAX if the user
     * turned the limit off. */
    size_t most_width;
    /* Each column's fixed width plus 1, or 0 to fit its cells. A width of 0 hides the column. */
    size_t widths_plus_1[GT_MAX_COLUMNS];
    size_t line_width; /* the terminal's width, or 0 for no terminal */
};

/* Identifies the process whose rows come next, in a table that has rows from several processes. */
struct gt_part {
    /* The cells of the columns Rank, Host and GPU, which come before the report's own columns. */
    const char *rank, *host, *gpus;
    const char *description;
    size_t index; /* numbers the processes from 0 */
    bool is_last;
};

struct gt_table {
    FILE *file;
    struct gt_style style;
    const char *title;    /* NULL for no heading, except in the HTML formats */
    bool follows_another; /* another table comes before this one in the file */
    bool hidden_if_empty;
    struct gt_names *advice; /* collects hints on how to get better data; may be NULL */
    /* The process whose rows are being added, or NULL if the table is not divided by process.
     * gt_table_begin and gt_table_end are called once for each process. */
    const struct gt_part *part;
    bool quotes_text; /* in CSV, quote every heading and text, as rocprofv3 does */

    struct gt_column columns[GT_MAX_COLUMNS];
    size_t column_count, label_count;
    const struct gt_unit *units[GT_MAX_COLUMNS];
    uint64_t row_count;

    struct gt_builder cells[GT_MAX_COLUMNS]; /* the row being filled, as safe text */
    size_t filled;
    unsigned explained_signs; /* a bit for each gt_certainty that is in `advice` */
    struct gt_builder line;   /* scratch space for the format */
    void *state;              /* owned by the format */
};

/* An output format. `header` and `row` find the headings or the row's values in table->cells. `end`
 * may be NULL. */
struct gt_format {
    const char *name, *extension;
    const char *separator; /* written before a table that follows another */
    bool is_for_people;    /* no program parses it, so figures may have a sign of their certainty */
    void (*header)(struct gt_table *table);
    void (*row)(struct gt_table *table);
    void (*end)(struct gt_table *table);
};

extern const struct gt_format gt_format_column, gt_format_table, gt_format_csv, gt_format_tsv,
    gt_format_json, gt_format_hdoc, gt_format_htable;

/* Returns whether the format takes the argument nohdr. */
bool gt_format_may_lack_header(const struct gt_format *format);

/* Parses a time unit. Any unambiguous prefix of one of nsys's words, such as usec or microseconds,
 * is accepted. */
bool gt_time_unit_parse(const char *text, const struct gt_unit **unit, struct gt_error *error);

/* Parses the value of `-f`: FORMAT[:ARGUMENT]... `text` must outlive `style`. */
bool gt_style_parse(const char *text, struct gt_style *style, struct gt_error *error);

/* Starts the table, or its next part. Before the first call, set the table's fields from `file` to
 * `quotes_text`, and zero the rest. */
void gt_table_begin(struct gt_table *table, const struct gt_column *columns);

/* Fills the next cell with `text`, escaping its control characters. Filling a row's last cell, by
 * any function, ends the row. */
void gt_table_text(struct gt_table *table, const char *text);

/* Says how certain the figure is that the next cell will be filled with. A format for people shows
 * that with a sign before the figure. Other formats keep their plain numbers. */
void gt_table_qualify(struct gt_table *table, enum gt_certainty certainty);

/* Returns the sign of a certainty, and adds its explanation to table->advice. This is for reports
 * that write their own layout. */
const char *gt_table_sign(struct gt_table *table, enum gt_certainty certainty);

/* Fills the next cell with a whole number, converted to the column's unit. */
void gt_table_integer(struct gt_table *table, uint64_t value);

/* Fills the next cell with a number, converted to the column's unit and rounded to that unit's
 * decimal places. The cell stays empty if the number is infinite or NaN. */
void gt_table_real(struct gt_table *table, double value);

/* Fills the next cell with formatted text, for a report that has number formats of its own. Control
 * characters are not escaped, so never pass it a name from a trace. */
void gt_table_printf(struct gt_table *table, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void gt_table_skip(struct gt_table *table, size_t cells);

/* Adds a hint to table->advice. Does nothing if `advice` or table->advice is NULL. */
void gt_table_advise(struct gt_table *table, const char *advice);

/* Ends the rows of the current process (table->part). Closes the table if that process was the
 * last, or if the table has no parts. */
void gt_table_end(struct gt_table *table);

/* Closes the table even if its last part has not come. Does nothing if it is not open. */
void gt_table_close(struct gt_table *table);

#endif
