/* The column and table formats: aligned columns, bare or in boxes. Only the first rows are held
 * back to set the widths, so that a long table can stream. A later cell that is wider pushes the
 * rest of its row to the right, rather than lose digits or part of a name. Texts are shortened only
 * for a terminal, or when the style gives a width. */
#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"
#include "tools/base/numbers.h"
#include "tools/base/shorten.h"
#include "tools/base/terminal.h"
#include "tools/base/text.h"
#include "tools/table/table.h"

enum {
    SIZING_ROWS = 100,
    /* More rows are held back for a terminal, because names are shortened better when more of them
     * are known. */
    TERMINAL_SIZING_ROWS = 2000,
    MOST_PADDED_WIDTH = 100,
    WIDTH_BEFORE_NAMES = 32, /* of other texts, where a terminal is too narrow for the line */
};

struct layout {
    size_t widths[GT_MAX_COLUMNS];
    size_t gaps[GT_MAX_COLUMNS]; /* more blanks before a column; see gt_terminal_name_room */
    struct gt_shortener shorteners[GT_MAX_COLUMNS];
    struct gt_builder *held; /* the cells held back: the header's, then each row's */
    size_t held_rows, held_capacity;
    bool widths_are_final;
};

static size_t width_of(const struct gt_builder *cell) {
    return gt_text_characters(gt_builder_text(cell), cell->size);
}

static bool is_boxed(const struct gt_table *table) {
    return table->style.format == &gt_format_table;
}

static bool is_hidden(const struct gt_table *table, size_t column) {
    return table->style.widths_plus_1[column] == 1;
}

static bool is_text(const struct gt_table *table, size_t column) {
    return table->columns[column].kind == GT_COLUMN_TEXT;
}

static void write_cells(struct gt_table *table, const struct gt_builder *cells, bool is_header) {
    struct layout *layout = table->state;
    /* The spaces that are due. They are written only when more text follows, so that no line ends
     * in spaces. */
    size_t blanks = 1;
    gt_builder_clear(&table->line);
    gt_builder_put(&table->line, is_boxed(table) ? "|" : "");
    for (size_t i = 0; i < table->column_count; i++) {
        if (is_hidden(table, i)) {
            continue;
        }
        const char *text = gt_builder_text(&cells[i]);
        size_t size = cells[i].size;
        if (layout->shorteners[i].width && !is_header) {
            text = gt_shortener_fit(&layout->shorteners[i], text);
            size = strlen(text);
        }
        size_t width = gt_text_characters(text, size);
        size_t spare = layout->widths[i] > width ? layout->widths[i] - width : 0;
        size_t before = is_header ? spare / 2 : is_text(table, i) ? 0 : spare;
        blanks += layout->gaps[i] + before;
        if (width) {
            gt_builder_repeat(&table->line, ' ', blanks);
            gt_builder_add(&table->line, text, size);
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
        if (!is_hidden(table, i)) {
            gt_builder_put(&table->line, is_boxed(table) ? "+--" : table->line.size ? "  " : " ");
            gt_builder_repeat(&table->line, ' ', layout->gaps[i]);
            gt_builder_repeat(&table->line, '-', layout->widths[i]);
        }
    }
    fprintf(table->file, "%s%s\n", gt_builder_text(&table->line), is_boxed(table) ? "+" : "");
}

/* Returns the length of a line if every text column without a fixed width is cut to `limit`. */
static size_t line_length(const struct gt_table *table, size_t limit) {
    const struct layout *layout = table->state;
    size_t length = 1;
    for (size_t i = 0; i < table->column_count; i++) {
        size_t fixed_plus_1 = table->style.widths_plus_1[i];
        size_t width = fixed_plus_1        ? fixed_plus_1 - 1
                       : is_text(table, i) ? gt_min(layout->widths[i], limit)
                                           : layout->widths[i];
        length += width ? width + 2 + is_boxed(table) : 0;
    }
    return is_boxed(table) || length == 1 ? length : length - 2;
}

/* Returns whether the column ends the line with names that are to be fitted to a terminal. */
static bool is_fitted_name(const struct gt_table *table, size_t column) {
    const struct gt_style *style = &table->style;
    return column && column + 1 == table->column_count && is_text(table, column) &&
           style->line_width && !style->most_width && !style->widths_plus_1[column] &&
           !is_boxed(table);
}

/* Returns the greatest width that a text column may have, or 0 for no limit. One limit serves all
 * columns, so the widest are shortened first. */
static size_t text_limit(const struct gt_table *table) {
    const struct gt_style *style = &table->style;
    if (style->most_width || !style->line_width) {
        return style->most_width == SIZE_MAX ? 0 : style->most_width;
    }
    size_t limit = GT_LEAST_NAME_WIDTH;
    /* If the line must wrap anyway, it may fill the terminal's row that it wraps onto. A name at
     * its end gets all of that room. */
    size_t rows = (line_length(table, limit) + style->line_width - 1) / style->line_width;
    if (rows > 1 && is_fitted_name(table, table->column_count - 1)) {
        return WIDTH_BEFORE_NAMES;
    }
    size_t room = rows * style->line_width;
    while (limit < room && line_length(table, limit + 1) <= room) {
        limit++;
    }
    if (line_length(table, limit) < line_length(table, SIZE_MAX)) {
        return limit;
    }
    /* Every text so far fits. Let a later, longer text use the room that is left in the line. */
    const struct layout *layout = table->state;
    size_t widest = GT_LEAST_NAME_WIDTH;
    for (size_t i = 0; i < table->column_count; i++) {
        widest = is_text(table, i) && layout->widths[i] > widest ? layout->widths[i] : widest;
    }
    return widest + room - line_length(table, limit);
}

static void choose_widths(struct gt_table *table) {
    struct layout *layout = table->state;
    size_t limit = text_limit(table);
    size_t start = 1;
    for (size_t i = 0; i < table->column_count; i++) {
        size_t fixed_plus_1 = table->style.widths_plus_1[i];
        if (is_fitted_name(table, i)) {
            struct gt_name_room room =
                gt_terminal_name_room(table->style.line_width, start, 0, layout->widths[i]);
            layout->gaps[i] = room.gap;
            limit = room.width;
        }
        size_t padded = limit ? limit : table->style.most_width ? SIZE_MAX : MOST_PADDED_WIDTH;
        if (fixed_plus_1) {
            layout->widths[i] = fixed_plus_1 - 1;
        } else if (is_text(table, i)) {
            layout->widths[i] = gt_min(layout->widths[i], padded);
        }
        start += is_hidden(table, i) ? 0 : layout->widths[i] + 2;
        layout->shorteners[i].width = !is_text(table, i) ? 0
                                      : fixed_plus_1     ? fixed_plus_1 - 1
                                                         : limit;
        for (size_t row = 1; row < layout->held_rows; row++) {
            gt_shortener_expect(&layout->shorteners[i],
                                gt_builder_text(&layout->held[row * table->column_count + i]));
        }
    }
}

static void write_held_rows(struct gt_table *table) {
    struct layout *layout = table->state;
    choose_widths(table);
    if (table->title) {
        fprintf(table->file, "\n ** %s:\n\n", table->title);
    }
    if (is_boxed(table)) {
        write_dashes(table);
    }
    for (size_t row = 0; row < layout->held_rows; row++) {
        struct gt_builder *cells = &layout->held[row * table->column_count];
        if (row || !table->style.without_header) {
            write_cells(table, cells, row == 0);
        }
        if (!row && !table->style.without_header) {
            write_dashes(table);
        }
        for (size_t i = 0; i < table->column_count; i++) {
            gt_builder_free(&cells[i]);
        }
    }
    free(layout->held);
    layout->widths_are_final = true;
}

static size_t sizing_rows(const struct gt_style *style) {
    if (style->sizing_rows) {
        return style->sizing_rows;
    }
    return style->line_width ? TERMINAL_SIZING_ROWS : SIZING_ROWS;
}

static void take_row(struct gt_table *table) {
    struct layout *layout = table->state;
    if (layout->widths_are_final) {
        write_cells(table, table->cells, false);
        return;
    }
    size_t first = layout->held_rows * table->column_count;
    layout->held = gt_reserve(layout->held, &layout->held_capacity, first + table->column_count,
                              sizeof *layout->held);
    for (size_t i = 0; i < table->column_count; i++) {
        size_t width = width_of(&table->cells[i]);
        layout->widths[i] = width > layout->widths[i] ? width : layout->widths[i];
        gt_builder_put(&layout->held[first + i], gt_builder_text(&table->cells[i]));
    }
    if (++layout->held_rows > sizing_rows(&table->style)) {
        write_held_rows(table);
    }
}

static void take_header(struct gt_table *table) {
    table->state = gt_alloc(sizeof(struct layout));
    take_row(table);
}

static void end(struct gt_table *table) {
    struct layout *layout = table->state;
    if (!layout->widths_are_final) {
        write_held_rows(table);
    }
    if (is_boxed(table) && table->row_count) {
        write_dashes(table);
    }
    for (size_t i = 0; i < table->column_count; i++) {
        gt_shortener_free(&layout->shorteners[i]);
    }
    free(layout);
}

const struct gt_format gt_format_column = {
    .name = "column",
    .extension = "txt",
    .separator = "",
    .is_for_people = true,
    .header = take_header,
    .row = take_row,
    .end = end,
};

const struct gt_format gt_format_table = {
    .name = "table",
    .extension = "txt",
    .separator = "",
    .is_for_people = true,
    .header = take_header,
    .row = take_row,
    .end = end,
};
