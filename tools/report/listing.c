#include "tools/report/listing.h"

#include <stdlib.h>

#include "tools/base/alloc.h"

static struct gt_moment *moment_at(const struct gt_listing *listing, size_t index) {
    return (struct gt_moment *)(listing->rows + index * listing->row_bytes);
}

struct gt_listing *gt_listing_create(struct gt_naming naming, size_t row_bytes) {
    struct gt_listing *listing = gt_alloc(sizeof *listing);
    listing->namer.naming = naming;
    listing->row_bytes = row_bytes;
    return listing;
}

void *gt_listing_add(struct gt_listing *listing, uint64_t start_ns, uint64_t call_id) {
    listing->rows =
        gt_reserve(listing->rows, &listing->capacity, listing->count + 1, listing->row_bytes);
    struct gt_moment *moment = moment_at(listing, listing->count++);
    moment->start_ns = start_ns;
    moment->call_id = call_id;
    return moment;
}

void gt_listing_end_trace(void *listing, const struct gt_trace *trace) {
    struct gt_listing *self = listing;
    /* A trace cut before its first frame has no origin. */
    if (trace->origin_unix_ns &&
        (!self->has_origin || trace->origin_unix_ns < self->origin_unix_ns)) {
        self->has_origin = true;
        self->origin_unix_ns = trace->origin_unix_ns;
    }
    for (; self->ended < self->count; self->ended++) {
        moment_at(self, self->ended)->trace = trace;
    }
    gt_namer_end_trace(&self->namer);
}

static uint64_t since(uint64_t origin_ns, uint64_t ns) {
    return ns > origin_ns ? ns - origin_ns : 0;
}

static int by_start(const void *left, const void *right) {
    const struct gt_moment *a = left;
    const struct gt_moment *b = right;
    if (a->start_ns != b->start_ns) {
        return a->start_ns < b->start_ns ? -1 : 1;
    }
    return (a->call_id > b->call_id) - (a->call_id < b->call_id);
}

void gt_listing_sort(struct gt_listing *listing) {
    bool sorted = true;
    /* Monotonic clocks differ between hosts and boots, so the wall clock lines traces up. */
    for (size_t i = 0; i < listing->count; i++) {
        struct gt_moment *moment = moment_at(listing, i);
        moment->start_ns = since(moment->trace->origin_ns, moment->start_ns) +
                           since(listing->origin_unix_ns, moment->trace->origin_unix_ns);
        sorted = sorted && (i == 0 || by_start(moment_at(listing, i - 1), moment) <= 0);
    }
    if (!sorted) {
        qsort(listing->rows, listing->count, listing->row_bytes, by_start);
    }
}

void gt_listing_destroy(void *listing) {
    struct gt_listing *self = listing;
    gt_namer_free(&self->namer);
    free(self->rows);
    free(self);
}
