#include "tools/report/listing.h"

#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/base/numbers.h"

enum {
    RUN_BYTES = 8 << 20
};

struct gt_listing *gt_listing_create(struct gt_naming naming, struct gt_spill *spill,
                                     size_t row_bytes) {
    struct gt_listing *listing = gt_alloc(sizeof *listing);
    listing->namer.naming = naming;
    listing->sorter = gt_sorter_new(spill, row_bytes, RUN_BYTES / row_bytes);
    return listing;
}

void *gt_listing_add(struct gt_listing *listing, uint64_t start_ns, uint64_t call_id) {
    struct gt_moment *moment = gt_sorter_add(listing->sorter);
    *moment = (struct gt_moment){.start_ns = start_ns,
                                 .call_id = call_id,
                                 .trace = (uint32_t)listing->trace_count,
                                 .arrival = listing->arrivals++};
    return moment;
}

void *gt_listing_add_call(struct gt_listing *listing, const struct gt_call *call) {
    return gt_listing_add(listing, call->start_ns, call->id);
}

void *gt_listing_add_op(struct gt_listing *listing, const struct gt_op *op) {
    if (gt_op_vendor(op) == GT_VENDOR_HIP) {
        listing->has_hip_ops = true;
    } else {
        listing->has_cuda_ops = true;
    }
    return gt_listing_add(listing, op->start_ns, op->call.id);
}

void gt_listing_end_trace(void *listing, const struct gt_trace *trace) {
    struct gt_listing *self = listing;
    self->traces = gt_reserve(self->traces, &self->trace_capacity, self->trace_count + 1,
                              sizeof(struct gt_trace *));
    self->traces[self->trace_count++] = trace;
    gt_namer_end_trace(&self->namer);
}

static void convert_to_job_time(void *row, void *user) {
    const struct gt_listing *listing = user;
    struct gt_moment *moment = row;
    moment->start_ns = gt_member_time(listing->traces[moment->trace]->member, moment->start_ns);
}

static int by_start(const void *left, const void *right) {
    const struct gt_moment *a = left;
    const struct gt_moment *b = right;
    if (a->start_ns != b->start_ns) {
        return gt_compare(a->start_ns, b->start_ns);
    }
    return a->call_id != b->call_id ? gt_compare(a->call_id, b->call_id)
           : a->trace != b->trace   ? gt_compare(a->trace, b->trace)
                                    : gt_compare(a->arrival, b->arrival);
}

static int by_call(const void *left, const void *right) {
    const struct gt_moment *a = left;
    const struct gt_moment *b = right;
    if (a->trace != b->trace) {
        return gt_compare(a->trace, b->trace);
    }
    return a->call_id != b->call_id ? gt_compare(a->call_id, b->call_id) : by_start(a, b);
}

bool gt_listing_sort_by_start(struct gt_listing *listing) {
    return gt_sorter_sort(listing->sorter, by_start, convert_to_job_time, listing);
}

bool gt_listing_sort_by_call(struct gt_listing *listing) {
    return gt_sorter_sort(listing->sorter, by_call, NULL, NULL);
}

const void *gt_listing_next(struct gt_listing *listing, const struct gt_table *table) {
    return ferror(table->file) ? NULL : gt_sorter_next(listing->sorter);
}

void gt_listing_print(struct gt_listing *listing, struct gt_table *table,
                      const struct gt_column *columns,
                      void (*print_row)(const void *row, struct gt_table *table)) {
    if (!gt_listing_sort_by_start(listing)) {
        return;
    }
    gt_table_begin(table, columns);
    for (const void *row; (row = gt_listing_next(listing, table));) {
        print_row(row, table);
    }
    gt_table_end(table);
}

void gt_listing_destroy(void *listing) {
    struct gt_listing *self = listing;
    gt_namer_free(&self->namer);
    gt_sorter_free(self->sorter);
    free(self->traces);
    free(self);
}
