#include "tools/analyze/awaited.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/numbers.h"
#include "tools/model/load/read_trace.h"
#include "tools/query/namer.h"

enum {
    CLOCK_ERROR_NS = 100 * 1000, /* by which work may seem to end after the wait for it */
    MOST_NAMES = 1 << 14,
};

/* The period's runs of one kernel or kind of copy. */
struct runs {
    struct gt_change awaited; /* the timed ones in the waits; `extra_ns` is their sum */
    const char *name;
    double untimed;               /* in the waits */
    double other_count, other_ns; /* outside them, with estimates */
};

struct search {
    struct gt_long_waits waits;
    struct gt_period period;
    struct gt_sites *sites;
    struct gt_namer namer;
    struct gt_idmap runs;
};

static int by_end(const void *left, const void *right) {
    int64_t a = ((const struct gt_period *)left)->end_ns;
    int64_t b = ((const struct gt_period *)right)->end_ns;
    return (a > b) - (a < b);
}

/* A wait is for the work that was queued before it, and that ended in it. */
static bool is_awaited(const struct gt_long_waits *waits, const struct gt_op *op, uint64_t end_ns) {
    size_t low = 0;
    for (size_t high = waits->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (waits->items[middle].end_ns + CLOCK_ERROR_NS < (int64_t)end_ns) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < waits->count && (int64_t)op->call.start_ns <= waits->items[low].start_ns &&
           (int64_t)end_ns > waits->items[low].start_ns;
}

static void add_op(void *user, const struct gt_op *op) {
    struct search *search = user;
    bool is_timed = gt_op_has_span(op);
    uint64_t start_ns = gt_op_held_from_ns(op);
    uint64_t end_ns = gt_op_held_until_ns(op);
    if (op->quality == GT_IN_GRAPH || op->is_within_launch ||
        (int64_t)end_ns < search->period.start_ns || (int64_t)start_ns >= search->period.end_ns) {
        return;
    }
    const char *name = gt_namer_op(&search->namer, op)->text;
    if (search->runs.count >= MOST_NAMES && !gt_idmap_get(&search->runs, (uintptr_t)name)) {
        return;
    }
    struct runs *runs = gt_item_for(&search->runs, (uintptr_t)name, sizeof *runs);
    struct gt_change *awaited = &runs->awaited;
    runs->name = name;
    if (!is_awaited(&search->waits, op, end_ns)) {
        runs->other_count++;
        runs->other_ns += (double)(is_timed ? end_ns - start_ns : op->inferred_ns);
    } else if (!is_timed) {
        runs->untimed++;
    } else {
        const struct gt_place *place = op->call.place;
        const struct gt_site *site = gt_sites_find(search->sites, place, op->kernel);
        awaited->kind =
            op->kind == GT_OP_KERNEL || op->kind == GT_OP_GRAPH ? GT_CHANGE_KERNEL : GT_CHANGE_COPY;
        awaited->site = site->is_in_code ? site : awaited->site;
        awaited->range = place->ranges ? gt_sites_find_range(search->sites, place->ranges) : NULL;
        awaited->start_ns = awaited->count ? gt_min(awaited->start_ns, start_ns) : start_ns;
        awaited->end_ns = gt_max(awaited->end_ns, end_ns);
        awaited->extra_ns += end_ns - start_ns;
        awaited->count++;
    }
}

static void add_if_longer(struct gt_changes *work, const struct runs *runs, double scale) {
    struct gt_change change = runs->awaited;
    if (!change.count) {
        return;
    }
    double timed_part = (double)change.count / ((double)change.count + runs->untimed);
    double usual_ns = runs->other_ns / fmax(runs->other_count, 1);
    double expected_ns = runs->other_ns * scale * timed_part;
    change.mean_ns = change.extra_ns / change.count;
    change.is_sample = runs->untimed > (double)change.count;
    if (usual_ns >= 1 && (double)change.mean_ns > 1.5 * usual_ns) {
        change.usual_ns = (uint64_t)usual_ns;
        expected_ns = usual_ns * (double)change.count;
    } else {
        change.usual_count = (uint64_t)round(runs->other_count * scale);
        change.count += change.is_sample ? (uint64_t)runs->untimed : 0;
    }
    if ((double)change.extra_ns > 1.5 * expected_ns) {
        change.extra_ns -= (uint64_t)expected_ns;
        change.name = gt_copy_text(runs->name, strlen(runs->name));
        work->items = gt_reserve(work->items, &work->capacity, work->count + 1, sizeof change);
        work->items[work->count++] = change;
    }
}

bool gt_awaited_find(struct gt_changes *work, uint64_t *timed_ns, struct gt_long_waits waits,
                     struct gt_member *member, struct gt_period period, struct gt_sites *sites,
                     struct gt_error *error) {
    struct search search = {waits, period, sites, .namer.naming = {GT_NAMING_BASE, .nvprof = true}};
    const struct gt_visitor visitor = {
        .op = add_op, .user = &search, .wants_places = true, .infers_spans = true};
    qsort(waits.items, waits.count, sizeof *waits.items, by_end);
    gt_sites_begin_trace(sites, member);
    struct gt_trace *trace = gt_trace_read(member, &visitor, error);
    bool ok = trace != NULL;
    size_t at = 0;
    *timed_ns = 0;
    for (const struct runs *runs; (runs = gt_next_item(&search.runs, &at));) {
        *timed_ns += runs->awaited.extra_ns;
        add_if_longer(work, runs, waits.others > 0 ? (double)waits.count / waits.others : 0);
    }
    gt_idmap_clear(&search.runs, free);
    gt_namer_free(&search.namer);
    gt_trace_free(trace);
    return ok;
}
