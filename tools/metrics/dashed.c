#include "tools/metrics/dashed.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/text.h"

enum {
    /* The last column is at most this wide. A longer text is printed whole, and extends past the
     * lines of dashes. */
    MAX_LAST_COLUMN_WIDTH = 70
};

struct layout {
    size_t columns, widths[GT_DASHED_COLUMNS];
};

void gt_dashed_add(struct gt_dashed *table, const char *text) {
    struct gt_builder safe = {0};
    gt_text_add_safe(&safe, text);
    table->cells = (char **)gt_reserve((void *)table->cells, &table->capacity, table->count + 1,
                                       sizeof(char *));
    table->cells[table->count++] = gt_builder_take(&safe);
}

static size_t width_of(const char *safe) {
    return gt_text_characters(safe, strlen(safe));
}

static struct layout layout_of(const struct gt_dashed *table) {
    struct layout layout = {.columns = 1, .widths = {width_of(table->headings[0])}};
    for (; layout.columns < GT_DASHED_COLUMNS && table->headings[layout.columns];
         layout.columns++) {
        layout.widths[layout.columns] = width_of(table->headings[layout.columns]);
    }
    for (size_t i = 0; i < table->count; i++) {
        size_t width = width_of(table->cells[i]);
        size_t *widest = &layout.widths[i % layout.columns];
        *widest = width > *widest ? width : *widest;
    }
    size_t *last = &layout.widths[layout.columns - 1];
    *last = *last > MAX_LAST_COLUMN_WIDTH ? MAX_LAST_COLUMN_WIDTH : *last;
    return layout;
}

/* Prints one row, or a line of dashes if `cells` is NULL. */
static void print_line(const struct gt_dashed *table, const struct layout *layout,
                       const char *const *cells, FILE *file) {
    struct gt_builder line = {0};
    gt_builder_repeat(&line, ' ', (size_t)table->indent);
    for (size_t i = 0; i < layout->columns; i++) {
        const char *text = cells ? cells[i] : "";
        size_t room = layout->widths[i] > width_of(text) ? layout->widths[i] - width_of(text) : 0;
        bool is_padded_first = !cells || table->right_aligned >> i & 1;
        bool is_last = i + 1 == layout->columns;
        gt_builder_repeat(&line, cells ? ' ' : '-', is_padded_first ? room : 0);
        gt_builder_put(&line, text);
        gt_builder_repeat(&line, ' ', is_last ? 0 : 1 + (is_padded_first ? 0 : room));
    }
    fprintf(file, "%s\n", gt_builder_text(&line));
    gt_builder_free(&line);
}

void gt_dashed_flush(struct gt_dashed *table, FILE *file) {
    const struct layout layout = layout_of(table);
    if (table->count) {
        print_line(table, &layout, NULL, file);
        print_line(table, &layout, table->headings, file);
        print_line(table, &layout, NULL, file);
        for (size_t i = 0; i + layout.columns <= table->count; i += layout.columns) {
            print_line(table, &layout, (const char *const *)&table->cells[i], file);
        }
        print_line(table, &layout, NULL, file);
    }
    while (table->count) {
        free(table->cells[--table->count]);
    }
    free((void *)table->cells);
    table->cells = NULL;
    table->capacity = 0;
}
