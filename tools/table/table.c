#include "tools/table/table.h"

#include <math.h>
#include <string.h>

#include "tools/base/text.h"

static void clear_cells(struct gt_table *table) {
    for (size_t i = table->label_count; i < table->column_count; i++) {
        gt_builder_clear(&table->cells[i]);
    }
    table->filled = table->label_count;
}

static bool is_moment(const struct gt_column *column) {
    return strstr(column->title, "Start") || strcmp(column->title, "End") == 0;
}

static const struct gt_unit *unit_of(const struct gt_style *style, const struct gt_column *column) {
    static const struct gt_unit plain = {NULL, 1, 1};
    static const struct gt_unit nanoseconds = {"ns", 1, 1};
    static const struct gt_unit bytes = {"B", 1, 1};
    static const struct gt_unit megabytes = {"MB", 1e6, 3};
    const struct gt_unit *unit = NULL;
    switch (column->kind) {
    case GT_COLUMN_TIME:
        unit = is_moment(column) ? style->moment_unit : style->duration_unit;
        unit = unit ? unit : style->time_unit;
        return unit && !style->unconverted ? unit : &nanoseconds;
    case GT_COLUMN_MEMORY:
    case GT_COLUMN_THROUGHPUT:
        unit = column->kind == GT_COLUMN_MEMORY ? style->memory_unit : style->throughput_unit;
        return style->unconverted ? &bytes : unit ? unit : &megabytes;
    default:
        return &plain;
    }
}

static void add_heading(const struct gt_table *table, size_t index, struct gt_builder *cell) {
    const struct gt_column *column = &table->columns[index];
    const char *percent = table->style.without_units ? strstr(column->title, " (%)") : NULL;
    gt_builder_add(cell, column->title,
                   percent ? (size_t)(percent - column->title) : strlen(column->title));
    if (table->units[index]->name && !table->style.without_units) {
        gt_builder_printf(cell, " (%s%s)", table->units[index]->name,
                          column->kind == GT_COLUMN_THROUGHPUT ? "/s" : "");
    }
}

/* Passes the headings to the format, in table->cells. The cells may already hold the first row, so
 * they are saved and restored. */
static void write_header(struct gt_table *table) {
    struct gt_builder waiting[GT_MAX_COLUMNS];
    memcpy(waiting, table->cells, sizeof waiting);
    memset(table->cells, 0, sizeof waiting);
    for (size_t i = 0; i < table->column_count; i++) {
        add_heading(table, i, &table->cells[i]);
    }
    if (table->follows_another) {
        fputs(table->style.format->separator, table->file);
    }
    table->style.format->header(table);
    for (size_t i = 0; i < table->column_count; i++) {
        gt_builder_free(&table->cells[i]);
    }
    memcpy(table->cells, waiting, sizeof waiting);
}

static void add_columns(struct gt_table *table, const struct gt_column *columns) {
    for (; table->column_count < GT_MAX_COLUMNS && columns->title; columns++) {
        table->units[table->column_count] = unit_of(&table->style, columns);
        table->columns[table->column_count++] = *columns;
    }
}

void gt_table_begin(struct gt_table *table, const struct gt_column *columns) {
    static const struct gt_column labels[] = {
        {"Rank", GT_COLUMN_TEXT}, {"Host", GT_COLUMN_TEXT}, {"GPU", GT_COLUMN_TEXT}, {0}};
    bool is_new = !table->column_count;
    if (is_new && table->part) {
        add_columns(table, labels);
        table->label_count = table->column_count;
    }
    if (is_new) {
        add_columns(table, columns);
    }
    if (is_new && !table->hidden_if_empty) {
        write_header(table);
    }
    if (table->part) {
        const char *texts[] = {table->part->rank, table->part->host, table->part->gpus};
        for (table->filled = 0; table->filled < sizeof texts / sizeof *texts; table->filled++) {
            gt_builder_clear(&table->cells[table->filled]);
            gt_text_add_safe(&table->cells[table->filled], texts[table->filled]);
        }
    }
}

static void end_row(struct gt_table *table) {
    if (table->hidden_if_empty && !table->row_count) {
        write_header(table);
    }
    table->style.format->row(table);
    table->row_count++;
    clear_cells(table);
}

static inline void next_cell(struct gt_table *table) {
    if (++table->filled == table->column_count) {
        end_row(table);
    }
}

void gt_table_text(struct gt_table *table, const char *text) {
    gt_text_add_safe(&table->cells[table->filled], text);
    next_cell(table);
}

const char *gt_table_sign(struct gt_table *table, enum gt_certainty certainty) {
    if (!(table->explained_signs & 1U << certainty)) {
        table->explained_signs |= 1U << certainty;
        gt_table_advise(table, gt_certainty_note(certainty));
    }
    return gt_certainty_sign(certainty);
}

void gt_table_qualify(struct gt_table *table, enum gt_certainty certainty) {
    if (certainty != GT_CERTAIN && table->style.format->is_for_people) {
        gt_builder_put(&table->cells[table->filled], gt_table_sign(table, certainty));
    }
}

/* Appends value / 10^places, with `places` digits after the point. */
static inline void add_digits(struct gt_builder *cell, uint64_t value, int places) {
    size_t digits = 1;
    for (uint64_t power = 10; digits < 20 && value >= power; power *= 10) {
        digits++;
    }
    size_t size = !places ? digits : digits > (size_t)places ? digits + 1 : (size_t)places + 2;
    char *first = gt_builder_extend(cell, size);
    char *out = first + size;
    for (int i = 0; i < places; i++, value /= 10) {
        *--out = (char)('0' + value % 10);
    }
    if (places) {
        *--out = '.';
    }
    for (; out > first; value /= 10) {
        *--out = (char)('0' + value % 10);
    }
}

/* Appends the same text as "%.*f". printf is slow, so it is used only for values that are negative,
 * very large, or so near a tie that scaling could round them wrongly. */
static void add_decimal(struct gt_builder *cell, double value, int places) {
    double scaled = value;
    for (int i = 0; i < places; i++) {
        scaled *= 10;
    }
    if (scaled >= 0 && scaled < 0x1p40) {
        int64_t whole = (int64_t)scaled;
        double rest = scaled - (double)whole;
        if (fabs(rest - 0.5) > 0x1p-10) {
            add_digits(cell, (uint64_t)whole + (rest > 0.5), places);
            return;
        }
    }
    gt_builder_printf(cell, "%.*f", places, value);
}

void gt_table_real(struct gt_table *table, double value) {
    const struct gt_unit *unit = table->units[table->filled];
    struct gt_builder *cell = &table->cells[table->filled];
    if (!isfinite(value)) {
        gt_table_skip(table, 1);
        return;
    }
    /* To match nsys, first round to a tenth, with ties rounded up, if the value is a time or needs
     * no conversion. Other values are rounded only once, as printf rounds. */
    if (unit->size == 1 || table->columns[table->filled].kind == GT_COLUMN_TIME) {
        value = round(value * 10) / 10;
    }
    add_decimal(cell, value * (1 / unit->size), unit->places);
    next_cell(table);
}

void gt_table_integer(struct gt_table *table, uint64_t value) {
    if (table->units[table->filled]->size != 1) {
        gt_table_real(table, (double)value);
        return;
    }
    add_digits(&table->cells[table->filled], value, 0);
    next_cell(table);
}

void gt_table_printf(struct gt_table *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    gt_builder_vprintf(&table->cells[table->filled], format, arguments);
    va_end(arguments);
    const char *text = gt_builder_text(&table->cells[table->filled]);
    if (table->columns[table->filled].kind != GT_COLUMN_TEXT &&
        (strstr(text, "nan") || strstr(text, "inf"))) {
        gt_builder_clear(&table->cells[table->filled]);
    }
    next_cell(table);
}

void gt_table_skip(struct gt_table *table, size_t cells) {
    for (; cells; cells--) {
        gt_builder_clear(&table->cells[table->filled]); /* drops any sign */
        next_cell(table);
    }
}

void gt_table_advise(struct gt_table *table, const char *advice) {
    if (advice && table->advice) {
        gt_names_add(table->advice, advice);
    }
}

void gt_table_end(struct gt_table *table) {
    if (!table->part || table->part->is_last) {
        gt_table_close(table);
    }
}

void gt_table_close(struct gt_table *table) {
    if (table->column_count && table->style.format->end &&
        (table->row_count || !table->hidden_if_empty)) {
        table->style.format->end(table);
    }
    for (size_t i = 0; i < table->column_count; i++) {
        gt_builder_free(&table->cells[i]);
    }
    gt_builder_free(&table->line);
    table->column_count = 0;
}
