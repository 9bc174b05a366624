/* Aligned columns, bare or in boxes. The first rows set the widths, so that a long table can
 * stream; a later cell that is wider pushes its row out rather than lose digits or a name. */
#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/base/text.h"
#include "tools/report/table.h"

enum {
    HELD_ROWS = 100,
    MAX_WIDTH = 100,
};

struct layout {
    size_t widths[GT_MAX_COLUMNS];
    struct gt_builder held[1 + HELD_ROWS][GT_MAX_COLUMNS]; /* the header, then rows */
    size_t held_count;
    bool settled;
};

static size_t width_of(const struct gt_builder *cell) {
    return gt_text_characters(gt_builder_text(cell), cell->size);
}

static void add_clipped(struct gt_builder *line, const struct gt_builder *cell, size_t width) {
    if (width <= MAX_WIDTH) {
        gt_builder_add(line, cell->data, cell->size);
        return;
    }
    bool ascii = width == cell->size;
    gt_builder_add(line, cell->data,
                   ascii ? MAX_WIDTH - 1 : gt_text_prefix_bytes(cell->data, MAX_WIDTH - 1));
    gt_builder_put(line, "…");
}

static bool is_boxed(const struct gt_table *table) {
    return table->style.format == &gt_format_table;
}

static void write_cells(struct gt_table *table, const struct gt_builder *cells, bool centred) {
    const struct layout *layout = table->state;
    size_t blanks = 1; /* owed to the next text, so that no line ends in blanks */
    gt_builder_clear(&table->line);
    gt_builder_put(&table->line, is_boxed(table) ? "|" : "");
    for (size_t i = 0; i < table->column_count; i++) {
        size_t width = width_of(&cells[i]);
        size_t spare = layout->widths[i] > width ? layout->widths[i] - width : 0;
        size_t before = centred ? spare / 2 : table->columns[i].kind == GT_COLUMN_TEXT ? 0 : spare;
        blanks += before;
        if (width) {
            gt_builder_repeat(&table->line, ' ', blanks);
            add_clipped(&table->line, &cells[i], width);
            blanks = 0;
        }
        blanks += spare - before + 1;
        if (is_boxed(table)) {
            gt_builder_repeat(&table->line, ' ', blanks);
            gt_builder_put(&table->line, "|");
            blanks = 0;
        }
        blanks++;
    }
    gt_builder_put(&table->line, "\n");
    fputs(gt_builder_text(&table->line), table->file);
}

static void write_dashes(struct gt_table *table) {
    const struct layout *layout = table->state;
    gt_builder_clear(&table->line);
    for (size_t i = 0; i < table->column_count; i++) {
        gt_builder_put(&table->line, is_boxed(table) ? "+--" : i ? "  " : " ");
        gt_builder_repeat(&table->line, '-', layout->widths[i]);
    }
    fprintf(table->file, "%s%s\n", gt_builder_text(&table->line), is_boxed(table) ? "+" : "");
}

static void settle(struct gt_table *table) {
    struct layout *layout = table->state;
    fprintf(table->file, "\n ** %s:\n\n", table->title);
    if (is_boxed(table)) {
        write_dashes(table);
    }
    for (size_t row = 0; row < layout->held_count; row++) {
        if (row || !table->style.without_header) {
            write_cells(table, layout->held[row], row == 0);
        }
        if (!row && !table->style.without_header) {
            write_dashes(table);
        }
        for (size_t i = 0; i < table->column_count; i++) {
            gt_builder_free(&layout->held[row][i]);
        }
    }
    layout->settled = true;
}

static void take_row(struct gt_table *table) {
    struct layout *layout = table->state;
    if (layout->settled) {
        write_cells(table, table->cells, false);
        return;
    }
    for (size_t i = 0; i < table->column_count; i++) {
        size_t width = width_of(&table->cells[i]);
        width = width < MAX_WIDTH ? width : MAX_WIDTH;
        layout->widths[i] = width > layout->widths[i] ? width : layout->widths[i];
        gt_builder_put(&layout->held[layout->held_count][i], gt_builder_text(&table->cells[i]));
    }
    if (++layout->held_count > HELD_ROWS) {
        settle(table);
    }
}

static void take_header(struct gt_table *table) {
    table->state = gt_alloc(sizeof(struct layout));
    take_row(table);
}

static void end(struct gt_table *table) {
    struct layout *layout = table->state;
    if (!layout->settled) {
        settle(table);
    }
    if (is_boxed(table) && table->row_count) {
        write_dashes(table);
    }
    free(layout);
}

const struct gt_format gt_format_column = {
    .name = "column",
    .extension = "txt",
    .separator = "",
    .header = take_header,
    .row = take_row,
    .end = end,
};

const struct gt_format gt_format_table = {
    .name = "table",
    .extension = "txt",
    .separator = "",
    .header = take_header,
    .row = take_row,
    .end = end,
};
