/* The csv and tsv formats: fields separated by commas or by tabs. */
#include <string.h>

#include "tools/base/text.h"
#include "tools/table/table.h"

static void write_cells(struct gt_table *table, bool all_text) {
    struct gt_builder *line = &table->line;
    bool tabs = table->style.format == &gt_format_tsv;
    const char separator = tabs ? '\t' : ',';
    gt_builder_clear(line);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct gt_builder *cell = &table->cells[i];
        bool is_text = all_text || table->columns[i].kind == GT_COLUMN_TEXT;
        if (is_text && tabs) {
            gt_text_add_tsv(line, gt_builder_text(cell));
        } else if (is_text) {
            gt_text_add_csv(line, gt_builder_text(cell), table->quotes_text);
        } else if (cell->size) {
            memcpy(gt_builder_extend(line, cell->size), cell->data, cell->size);
        }
        *gt_builder_extend(line, 1) = (char)(i + 1 == table->column_count ? '\n' : separator);
    }
    fwrite(line->data, 1, line->size, table->file);
}

static void write_header(struct gt_table *table) {
    if (!table->style.without_header) {
        write_cells(table, true);
    }
}

static void write_row(struct gt_table *table) {
    write_cells(table, false);
}

const struct gt_format gt_format_csv = {
    .name = "csv",
    .extension = "csv",
    .separator = "\n",
    .header = write_header,
    .row = write_row,
};

const struct gt_format gt_format_tsv = {
    .name = "tsv",
    .extension = "tsv",
    .separator = "\n",
    .header = write_header,
    .row = write_row,
};
