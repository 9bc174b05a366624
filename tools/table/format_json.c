/* The json format: an array with one object for each row, whose keys are the column headings. An
 * empty cell is null. */
#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/base/json.h"
#include "tools/table/table.h"

struct json_table {
    struct gt_json json;
    char *headings[GT_MAX_COLUMNS];
};

static void begin(struct gt_table *table) {
    struct json_table *state = table->state = gt_alloc(sizeof *state);
    for (size_t i = 0; i < table->column_count; i++) {
        state->headings[i] = gt_copy_text(gt_builder_text(&table->cells[i]), table->cells[i].size);
    }
    state->json.spaced = true;
    gt_json_begin_array(&state->json, NULL);
}

static void flush(struct gt_json *json, FILE *file) {
    fwrite(json->text.data, 1, json->text.size, file);
    gt_builder_clear(&json->text);
}

static void write_row(struct gt_table *table) {
    struct json_table *state = table->state;
    struct gt_json *json = &state->json;
    gt_json_break(json, "\n  ");
    gt_json_begin_object(json, NULL);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct gt_builder *cell = &table->cells[i];
        gt_json_break(json, "\n    ");
        if (!cell->size) {
            gt_json_null(json, state->headings[i]);
        } else if (table->columns[i].kind == GT_COLUMN_TEXT) {
            gt_json_string(json, state->headings[i], cell->data);
        } else {
            gt_builder_add(gt_json_raw(json, state->headings[i]), cell->data, cell->size);
        }
    }
    gt_json_break(json, "\n  ");
    gt_json_end(json);
    flush(json, table->file);
}

static void end(struct gt_table *table) {
    struct json_table *state = table->state;
    gt_json_break(&state->json, table->row_count ? "\n" : "");
    gt_json_end(&state->json);
    flush(&state->json, table->file);
    fputc('\n', table->file);
    for (size_t i = 0; i < table->column_count; i++) {
        free(state->headings[i]);
    }
    gt_json_free(&state->json);
    free(state);
}

const struct gt_format gt_format_json = {
    .name = "json",
    .extension = "json",
    .separator = "\n",
    .header = begin,
    .row = write_row,
    .end = end,
};
