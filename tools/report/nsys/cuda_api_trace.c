/* nsys's cuda_api_trace: one row for each API call, in order of start time. */
#include "tools/report/listing.h"

static const struct gt_column columns[] = {
    {"Start", GT_COLUMN_TIME},       {"Duration", GT_COLUMN_TIME},
    {"Name", GT_COLUMN_TEXT},        {"Result", GT_COLUMN_NUMBER},
    {"CorrID", GT_COLUMN_NUMBER},    {"Pid", GT_COLUMN_NUMBER},
    {"Tid", GT_COLUMN_NUMBER},       {"T-Pri", GT_COLUMN_NUMBER},
    {"Thread Name", GT_COLUMN_TEXT}, {0},
};

struct row {
    struct gt_moment moment;
    uint64_t duration_ns, result;
    const struct gt_function *function;
    const struct gt_thread *thread;
};

static void *create(struct gt_naming naming, struct gt_spill *spill) {
    return gt_listing_create(naming, spill, sizeof(struct row));
}

static void add_call(void *listing, const struct gt_call *call) {
    struct row *row = gt_listing_add_call(listing, call);
    row->duration_ns = call->end_ns - call->start_ns;
    row->result = call->result ? call->result->code : 0;
    row->function = call->function;
    row->thread = call->thread;
}

static void print_row(const void *item, struct gt_table *table) {
    const struct row *row = item;
    gt_table_integer(table, row->moment.start_ns);
    gt_table_integer(table, row->duration_ns);
    gt_table_text(table, row->function->name);
    gt_table_integer(table, row->result);
    gt_table_integer(table, row->moment.call_id);
    gt_table_integer(table, row->thread->pid);
    gt_table_integer(table, row->thread->tid);
    gt_table_skip(table, 1); /* T-Pri: thread priorities are not recorded */
    gt_table_text(table, row->thread->name);
}

static void print(void *listing, struct gt_table *table) {
    gt_listing_print(listing, table, columns, print_row);
}

const struct gt_report gt_cuda_api_trace = {
    .name = "cuda_api_trace",
    .old_name = "cudaapitrace",
    .title = "CUDA API Trace",
    .row = "API call that returned",
    .create = create,
    .call = add_call,
    .end_trace = gt_listing_end_trace,
    .print = print,
    .destroy = gt_listing_destroy,
};
