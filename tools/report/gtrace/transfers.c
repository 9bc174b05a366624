/*
 * The transfers report: copies grouped by direction, kind of host memory and size, with their
 * bandwidth, the time that they blocked the host, the share that overlapped kernels, and the time
 * that the host spent staging pageable memory. The totals come first, and then the same rows for
 * each site.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/struct_map.h"
#include "tools/model/coverage.h"
#include "tools/query/time_order.h"
#include "tools/report/report.h"

static const struct gt_column columns[] = {
    {"Direction", GT_COLUMN_TEXT},
    {"Memory", GT_COLUMN_TEXT},
    {"Size", GT_COLUMN_TEXT},
    {"Count", GT_COLUMN_NUMBER},
    {"Bytes", GT_COLUMN_MEMORY},
    {"GPU Time", GT_COLUMN_TIME},
    {"Bandwidth", GT_COLUMN_THROUGHPUT},
    {"Host Blocked", GT_COLUMN_TIME},
    {"Hidden (%)", GT_COLUMN_NUMBER},
    {"Site", GT_COLUMN_TEXT},
    {"Host Staging", GT_COLUMN_TIME},
    {0},
};

static const struct {
    uint64_t below_bytes;
    const char *name;
} sizes[] = {{4 << 10, "< 4 KiB"},
             {64 << 10, "4-64 KiB"},
             {1 << 20, "64 KiB-1 MiB"},
             {16 << 20, "1-16 MiB"},
             {UINT64_MAX, ">= 16 MiB"}};

struct key {
    const struct gt_site *site; /* NULL in a row that totals all sites */
    uint64_t direction, host_kind, size;
};

struct row {
    struct key key;
    uint64_t count, bytes;
    uint64_t timed_bytes, gpu_ns; /* of the copies that have a time, measured or inferred */
    uint64_t spanned_ns, hidden_ns, blocked_ns;
    uint64_t staged_bytes, staging_ns, staging_delay_ns; /* of the copies whose staging is known */
    struct gt_coverage coverage;
};

struct transfers {
    struct gt_spill *spill;
    struct gt_sites sites;
    struct gt_time_order *time_order;
    struct gt_struct_map rows;
    uint64_t last_call; /* the last operation's call id, so a call's time counts only once */
};

static void *create(struct gt_naming naming, struct gt_spill *spill) {
    (void)naming;
    struct transfers *self = gt_alloc(sizeof *self);
    self->spill = spill;
    self->rows = (struct gt_struct_map)GT_STRUCT_MAP(struct row);
    return self;
}

static void destroy(void *state) {
    struct transfers *self = state;
    gt_time_order_free(self->time_order);
    gt_sites_free(&self->sites);
    gt_struct_map_free(&self->rows);
    free(self);
}

static void begin_trace(void *state, const struct gt_member *member) {
    struct transfers *self = state;
    gt_sites_begin_trace(&self->sites, member);
    self->time_order = gt_time_order_new(self->spill, &self->sites);
    self->last_call = 0;
}

static struct row *row_of(struct transfers *self, const struct gt_site *site, unsigned direction,
                          unsigned host_kind, uint64_t bytes) {
    struct key key = {site, direction, host_kind, 0};
    while (key.size + 1 < sizeof sizes / sizeof *sizes && bytes >= sizes[key.size].below_bytes) {
        key.size++;
    }
    return gt_struct_map_find_or_add(&self->rows, &key);
}

static void add_call(void *state, const struct gt_call *call) {
    if (call->function->kind == GT_CALL_SYNC) {
        gt_time_order_add_call(((struct transfers *)state)->time_order, call);
    }
}

static void add_op(void *state, const struct gt_op *op) {
    struct transfers *self = state;
    gt_time_order_add_op(self->time_order, op, false);
    if (op->kind != GT_OP_COPY || !gt_op_runs(op)) {
        return;
    }
    struct row *row = row_of(self, gt_sites_find(&self->sites, op->call.place, NULL), op->direction,
                             gt_op_host_kind(op), op->bytes);
    row->count += gt_op_runs(op);
    row->bytes += op->bytes * gt_op_runs(op);
    gt_coverage_add(&row->coverage, op);
    if (gt_op_has_time(op)) {
        row->timed_bytes += op->bytes * gt_op_runs(op);
        row->gpu_ns += gt_op_ns(op);
    }
    if (gt_op_has_span(op) && (op->staging_ns || op->staging_delay_ns)) {
        row->staged_bytes += op->bytes;
        row->staging_ns += op->staging_ns;
        row->staging_delay_ns += op->staging_delay_ns;
    }
    if (op->call_may_have_waited && op->call.id != self->last_call) {
        row->blocked_ns += op->call.end_ns - op->call.start_ns;
    }
    self->last_call = op->call.id;
}

static void end_copy(void *state, const struct gt_activity *activity,
                     const struct gt_overlap *overlap) {
    if (activity->kind != GT_ACTIVITY_COPY) {
        return;
    }
    struct row *row =
        row_of(state, activity->site, activity->direction, activity->host_kind, activity->bytes);
    uint64_t after_call_ns =
        activity->end_ns > activity->call_end_ns ? activity->end_ns - activity->call_end_ns : 0;
    row->spanned_ns += gt_activity_ns(activity);
    row->hidden_ns += overlap->kernel_ns;
    row->blocked_ns += overlap->sync_ns < after_call_ns ? overlap->sync_ns : after_call_ns;
}

static void end_trace(void *state, const struct gt_trace *trace) {
    struct transfers *self = state;
    (void)trace;
    gt_time_order_visit(self->time_order,
                        &(struct gt_time_order_visitor){.end = end_copy, .user = self});
    gt_time_order_free(self->time_order);
    self->time_order = NULL;
}

static void add_totals(struct transfers *self) {
    for (size_t i = 0, count = self->rows.count; i < count; i++) {
        const struct row *row = self->rows.items[i];
        struct key key = row->key;
        key.site = NULL;
        struct row *total = gt_struct_map_find_or_add(&self->rows, &key);
        total->count += row->count;
        total->bytes += row->bytes;
        total->timed_bytes += row->timed_bytes;
        total->gpu_ns += row->gpu_ns;
        total->spanned_ns += row->spanned_ns;
        total->hidden_ns += row->hidden_ns;
        total->blocked_ns += row->blocked_ns;
        total->staged_bytes += row->staged_bytes;
        total->staging_ns += row->staging_ns;
        total->staging_delay_ns += row->staging_delay_ns;
        gt_coverage_merge(&total->coverage, &row->coverage);
    }
}

static int by_time(const void *left, const void *right) {
    const struct row *a = *(struct row *const *)left;
    const struct row *b = *(struct row *const *)right;
    if (!a->key.site != !b->key.site) {
        return a->key.site ? 1 : -1;
    }
    if (a->gpu_ns != b->gpu_ns) {
        return a->gpu_ns > b->gpu_ns ? -1 : 1;
    }
    if (a->bytes != b->bytes) {
        return a->bytes > b->bytes ? -1 : 1;
    }
    int order = a->key.site ? strcmp(a->key.site->text, b->key.site->text) : 0;
    return order ? order
                 : memcmp(&a->key.direction, &b->key.direction, 3 * sizeof a->key.direction);
}

static unsigned memory_kind_of(const struct key *key) {
    if (key->host_kind) {
        return (unsigned)key->host_kind;
    }
    bool is_on_device = key->direction != GT_COPY_HOST_TO_HOST && key->direction != GT_COPY_UNKNOWN;
    return is_on_device ? GT_MEMORY_DEVICE : GT_MEMORY_UNKNOWN;
}

/* Copies whose times are inferred are taken to have been staged at the rate of the others. */
static double for_all_timed(const struct row *row, uint64_t staged_ns) {
    return row->coverage.inferred && row->staged_bytes
               ? (double)staged_ns * (double)row->timed_bytes / (double)row->staged_bytes
               : (double)staged_ns;
}

static void print_row(const struct row *row, struct gt_table *table) {
    gt_table_text(table, gt_direction_name(row->key.direction));
    gt_table_text(table, gt_memory_name(memory_kind_of(&row->key)));
    gt_table_text(table, sizes[row->key.size].name);
    gt_table_integer(table, row->count);
    gt_table_integer(table, row->bytes);
    enum gt_certainty certainty = gt_coverage_of_mean(&row->coverage, row->count, row->gpu_ns);
    if (row->gpu_ns) {
        gt_table_qualify(table, gt_coverage_of_total(&row->coverage, row->count, row->gpu_ns));
        gt_table_integer(table, row->gpu_ns);
        gt_table_qualify(table, certainty);
        gt_table_real(table, 1e9 * (double)row->timed_bytes /
                                 ((double)row->gpu_ns + for_all_timed(row, row->staging_delay_ns)));
    } else {
        gt_table_skip(table, 2);
    }
    /* The wait in a later synchronization is known only for copies that have a time. */
    gt_table_qualify(table, row->coverage.missing    ? GT_AT_LEAST
                            : row->coverage.inferred ? GT_ESTIMATE
                                                     : GT_CERTAIN);
    gt_table_integer(table, row->blocked_ns);
    /*
     * Overlap is known only for copies on the timeline, so it is shown only if those make up at
     * least half of the time.
     */
    if (row->spanned_ns && row->spanned_ns >= row->gpu_ns / 2) {
        gt_table_qualify(table, certainty);
        gt_table_real(table, 100 * (double)row->hidden_ns / (double)row->spanned_ns);
    } else {
        gt_table_skip(table, 1);
    }
    gt_table_text(table, row->key.site ? row->key.site->text : "all");
    if (row->staged_bytes) {
        gt_table_qualify(table, gt_coverage_of_total(&row->coverage, row->count, row->gpu_ns));
        gt_table_integer(table, (uint64_t)fmin(for_all_timed(row, row->staging_ns),
                                               (double)gt_min(row->blocked_ns, INT64_MAX)));
    } else {
        gt_table_skip(table, 1);
    }
}

static void print(void *state, struct gt_table *table) {
    struct transfers *self = state;
    add_totals(self);
    gt_struct_map_sort(&self->rows, by_time);
    gt_table_begin(table, columns);
    for (size_t i = 0; i < self->rows.count; i++) {
        const struct row *row = self->rows.items[i];
        print_row(row, table);
        gt_table_advise(table, row->key.site ? row->key.site->advice : NULL);
    }
    gt_table_end(table);
}

const struct gt_report gt_transfers = {
    .name = "transfers",
    .title = "Transfers",
    .row =
        "direction, kind of memory and size of copy; and then for each of those at each call site",
    .wants_places = true,
    .infers_spans = true,
    .create = create,
    .begin_trace = begin_trace,
    .call = add_call,
    .op = add_op,
    .end_trace = end_trace,
    .print = print,
    .destroy = destroy,
};
