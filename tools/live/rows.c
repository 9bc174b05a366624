#include "tools/live/rows.h"

#include <stdlib.h>

#include "tools/base/alloc.h"

enum {
    IDLE_S = 60
};

struct row {
    struct gt_live_row shown; /* first, so that it can be used as its row */
    const struct gt_calendar *calendar;
    struct gt_history history;
    size_t index;
    uint64_t used_s;
};

static struct row *new_row(const struct gt_rows *rows, struct gt_live_row shown, size_t index) {
    static uint64_t serial;
    struct row *row = gt_alloc(sizeof *row);
    *row = (struct row){.shown = shown, .calendar = rows->calendar, .index = index};
    row->shown.serial = ++serial;
    return row;
}

static void free_row(struct gt_live_row *shown) {
    free(((struct row *)shown)->history.cells);
    free(shown);
}

void gt_rows_begin(struct gt_rows *rows, struct gt_live_table *table,
                   const struct gt_calendar *calendar) {
    *rows = (struct gt_rows){.table = table, .calendar = calendar};
    table->other = &new_row(rows, (struct gt_live_row){.name = "(other)"}, 0)->shown;
}

/* Drops the row that has been idle for longest, if that is long enough. */
static bool make_room(struct gt_rows *rows, uint64_t now_s) {
    struct gt_live_table *table = rows->table;
    if (rows->swept_s == now_s) {
        return false;
    }
    struct gt_live_row **idlest = table->rows;
    for (struct gt_live_row **at = table->rows; at < table->rows + table->count; at++) {
        idlest = ((struct row *)*at)->used_s < ((struct row *)*idlest)->used_s ? at : idlest;
    }
    const struct row *row = (struct row *)*idlest;
    if (row->used_s + IDLE_S >= now_s) {
        rows->swept_s = now_s;
        return false;
    }
    rows->by_index[row->index] = NULL;
    free_row(*idlest);
    *idlest = table->rows[--table->count];
    return true;
}

static struct row *add_row(struct gt_rows *rows, struct gt_live_row shown, size_t index,
                           uint64_t now_s) {
    struct gt_live_table *table = rows->table;
    if (table->count == GT_MOST_LIVE_ROWS && !make_room(rows, now_s)) {
        return (struct row *)table->other;
    }
    struct row *row = new_row(rows, shown, index);
    rows->by_index =
        gt_reserve(rows->by_index, &rows->index_capacity, index + 1, sizeof(struct row *));
    table->rows = gt_reserve(table->rows, &rows->row_capacity, table->count + 1,
                             sizeof(struct gt_live_row *));
    table->rows[table->count++] = &row->shown;
    return rows->by_index[index] = row;
}

static struct row *row_at(const struct gt_rows *rows, size_t index) {
    return index < rows->index_capacity ? rows->by_index[index] : NULL;
}

static void add(struct gt_rows *rows, struct row *row, const struct gt_entry *entry) {
    row->used_s = gt_max(row->used_s, entry->spread.last_s);
    row->shown.lacks_times |= !entry->amount.ns;
    if (entry->is_in_totals) {
        gt_amount_add(&row->shown.total, entry->amount);
        gt_amount_add(&rows->table->total, entry->amount);
        row->shown.estimated_ns =
            gt_saturating_add(row->shown.estimated_ns, entry->is_estimate ? entry->amount.ns : 0);
    }
    for (struct gt_spread at = entry->spread; at.second <= at.last_s; at.second++) {
        struct gt_amount *cell =
            gt_history_cell(&row->history, rows->calendar, sizeof *cell, at.second);
        if (cell) {
            gt_amount_add(cell, gt_amount_part(&at, entry->amount));
        }
    }
}

void gt_rows_add_named(struct gt_rows *rows, const struct gt_name *name,
                       enum gt_work_class work_class, const struct gt_entry *entry) {
    struct row *row = row_at(rows, name->index);
    if (!row) {
        row = add_row(rows, (struct gt_live_row){.name = name->text, .work_class = work_class},
                      name->index, entry->spread.last_s);
    }
    add(rows, row, entry);
}

void gt_rows_add_site(struct gt_rows *rows, const struct gt_site *site,
                      const struct gt_entry *entry) {
    struct row *row = row_at(rows, site->index);
    if (!row) {
        row = add_row(rows, (struct gt_live_row){.name = site->text, .site = site}, site->index,
                      entry->spread.last_s);
    }
    add(rows, row, entry);
}

struct gt_amount gt_live_row_recent(const struct gt_live_row *shown, unsigned ago_s,
                                    unsigned seconds) {
    const struct row *row = (const struct row *)shown;
    struct gt_amount sum = {0};
    for (uint64_t i = 0; i < gt_min(seconds, row->calendar->history_s); i++) {
        const struct gt_amount *cell =
            gt_history_shown(&row->history, row->calendar, sizeof *cell, ago_s + i);
        if (cell) {
            gt_amount_add(&sum, *cell);
        }
    }
    return sum;
}

void gt_rows_free(struct gt_rows *rows) {
    for (size_t i = 0; i < rows->table->count; i++) {
        free_row(rows->table->rows[i]);
    }
    free_row(rows->table->other);
    free(rows->table->rows);
    free(rows->by_index);
}
