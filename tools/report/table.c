#include "tools/report/table.h"

#include <math.h>

#include "tools/base/text.h"

static void clear_cells(struct gt_table *table) {
    for (size_t i = 0; i < table->column_count; i++) {
        gt_builder_clear(&table->cells[i]);
    }
    table->filled = 0;
}

static const struct gt_unit *unit_of(const struct gt_table *table, enum gt_column_kind kind) {
    static const struct gt_unit units[] = {
        [GT_COLUMN_TEXT] = {NULL, 1, 1},
        [GT_COLUMN_NUMBER] = {NULL, 1, 1},
        [GT_COLUMN_TIME] = {"ns", 1, 1},
        [GT_COLUMN_THROUGHPUT] = {"MB/s", 1e6, 3},
    };
    return kind == GT_COLUMN_MEMORY ? table->style.memory_unit : &units[kind];
}

static void add_heading(const struct gt_table *table, const struct gt_column *column,
                        struct gt_builder *cell) {
    const char *unit = unit_of(table, column->kind)->name;
    gt_builder_put(cell, column->title);
    if (unit) {
        gt_builder_printf(cell, " (%s)", unit);
    }
}

void gt_table_begin(struct gt_table *table, const struct gt_column *columns) {
    size_t count = 0;
    for (; count < GT_MAX_COLUMNS && columns[count].title; count++) {
        add_heading(table, &columns[count], &table->cells[count]);
    }
    table->columns = columns;
    table->column_count = count;
    table->style.format->header(table);
    clear_cells(table);
}

static void next_cell(struct gt_table *table) {
    if (++table->filled == table->column_count) {
        table->style.format->row(table);
        table->row_count++;
        clear_cells(table);
    }
}

void gt_table_text(struct gt_table *table, const char *text) {
    gt_text_add_safe(&table->cells[table->filled], text);
    next_cell(table);
}

void gt_table_real(struct gt_table *table, double value) {
    const struct gt_unit *unit = unit_of(table, table->columns[table->filled].kind);
    struct gt_builder *cell = &table->cells[table->filled];
    if (value == 0) { /* most cells of a long trace, and printf is slow */
        gt_builder_put(cell, "0.");
        gt_builder_repeat(cell, '0', (size_t)unit->places);
    } else if (unit->size == 1) { /* nsys rounds these ties up, and leaves the others to printf */
        gt_builder_printf(cell, "%.1f", round(value * 10) / 10);
    } else {
        gt_builder_printf(cell, "%.*f", unit->places, value / unit->size);
    }
    next_cell(table);
}

void gt_table_integer(struct gt_table *table, uint64_t value) {
    if (unit_of(table, table->columns[table->filled].kind)->size != 1) {
        gt_table_real(table, (double)value);
        return;
    }
    char digits[20];
    size_t first = sizeof digits;
    do {
        digits[--first] = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    gt_builder_add(&table->cells[table->filled], digits + first, sizeof digits - first);
    next_cell(table);
}

void gt_table_printf(struct gt_table *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    gt_builder_vprintf(&table->cells[table->filled], format, arguments);
    va_end(arguments);
    next_cell(table);
}

void gt_table_skip(struct gt_table *table, size_t cells) {
    for (; cells; cells--) {
        next_cell(table);
    }
}

void gt_table_end(struct gt_table *table) {
    if (table->style.format->end) {
        table->style.format->end(table);
    }
    for (size_t i = 0; i < table->column_count; i++) {
        gt_builder_free(&table->cells[i]);
    }
    gt_builder_free(&table->line);
}
