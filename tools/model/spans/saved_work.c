#include "tools/model/spans/saved_work.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"
#include "tools/base/numbers.h"
#include "tools/model/times.h"

enum {
    /* The first rows hold a profile's totals, and the rest its groups of nodes. */
    TOTAL_ROWS = 4
};

_Static_assert(GT_MEASURED == 0 && GT_GROUPED == 1 && GT_ESTIMATED == 2 && GT_UNTIMED == 3 &&
                   GT_UNFINISHED == 4 && GT_INFERRED == 5,
               "SPAN records hold these values");

static uint64_t clamp(uint64_t ns) {
    return gt_min(ns, GT_MAX_TIME_NS);
}

struct gt_saved_work *gt_saved_work_new(const struct gt_rec_span *record) {
    struct gt_saved_work *saved = gt_alloc(sizeof *saved);
    saved->quality = record->quality <= GT_INFERRED ? record->quality : GT_UNTIMED;
    saved->is_over = record->is_over;
    saved->has_run_before = record->has_run_before;
    if (record->duration_plus_1) {
        saved->start_ns = clamp(record->start_ns);
        saved->end_ns = clamp(saved->start_ns + clamp(record->duration_plus_1 - 1));
    }
    saved->inferred_ns = clamp(record->inferred_ns);
    saved->staging_ns = clamp(record->staging_ns);
    saved->staging_delay_ns = clamp(record->staging_delay_ns);
    return saved;
}

void gt_saved_work_add_times(struct gt_saved_work *saved, const struct gt_rec_node_times *record) {
    struct gt_node_times *times = record->is_after ? &saved->after : &saved->before;
    times->rows = gt_reserve(times->rows, &times->capacity, times->count + 1, sizeof *record);
    times->rows[times->count++] = *record;
}

void gt_saved_work_free(struct gt_saved_work *saved) {
    free(saved->before.rows);
    free(saved->after.rows);
    free(saved);
}

void gt_saved_work_apply(const struct gt_saved_work *saved, struct gt_op *op,
                         struct gt_span *span) {
    bool is_estimated = saved->quality == GT_ESTIMATED;
    /* Only in a damaged part does work start before its call. */
    span->start_ns = (int64_t)gt_max(saved->start_ns, op->call.start_ns);
    span->end_ns = (int64_t)gt_max(saved->end_ns, (uint64_t)span->start_ns);
    span->is_modelled = is_estimated && op->kind == GT_OP_COPY && !span->doubtful;
    span->doubtful = is_estimated && !span->is_modelled;
    op->staging_ns = saved->staging_ns;
    op->staging_delay_ns = saved->staging_delay_ns;
}

static double *cell(struct gt_node_profile *profile, size_t row) {
    double *totals[TOTAL_ROWS] = {&profile->total_ns, &profile->least_ns, &profile->most_ns,
                                  &profile->gaps_ns};
    return row < TOTAL_ROWS ? totals[row] : profile->ns ? &profile->ns[row - TOTAL_ROWS] : NULL;
}

static uint64_t bits_of(const double *value) {
    uint64_t bits = 0;
    if (value) {
        memcpy(&bits, value, sizeof bits);
    }
    return bits;
}

/* Only `most_ns` may be infinite, and no time is negative. */
static double value_of(uint64_t bits, bool may_be_infinite) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return may_be_infinite && value == INFINITY ? value : fmin(fmax(value, 0), GT_MAX_TIME_NS);
}

static struct gt_likeness likeness_of(const struct gt_plan *plan, size_t row) {
    return gt_likeness_of(plan->groups[row - TOTAL_ROWS].op, 1, NULL, &(uint64_t){0});
}

struct gt_node_times gt_node_times_of(const struct gt_graph_samples *source) {
    struct gt_node_samples samples = *source->samples;
    gt_plan_find_groups(source->plan);
    size_t count = TOTAL_ROWS + source->plan->group_count;
    struct gt_node_times times = {gt_alloc(count * sizeof *times.rows), count, count};
    for (size_t i = 0; i < count; i++) {
        struct gt_rec_node_times *row = &times.rows[i];
        row->samples = samples.count;
        row->older = bits_of(cell(&samples.older, i));
        row->newer = bits_of(cell(&samples.newer, i));
        if (i >= TOTAL_ROWS && samples.count) {
            row->variation = bits_of(&samples.variation_ns[i - TOTAL_ROWS]);
        } else if (i >= TOTAL_ROWS) {
            struct gt_likeness likeness = likeness_of(source->plan, i);
            row->newer = bits_of(&(double){(double)gt_typical_ns(source->typical, &likeness)});
        }
    }
    return times;
}

static void restore_similar(const struct gt_node_times *times, const struct gt_plan *plan,
                            struct gt_typical *typical) {
    for (size_t i = TOTAL_ROWS; i < times->count; i++) {
        struct gt_likeness likeness = likeness_of(plan, i);
        uint64_t ns = (uint64_t)value_of(times->rows[i].newer, false);
        if (ns && gt_typical_ns(typical, &likeness) != ns) {
            gt_typical_add(typical, &likeness, ns, false);
        }
    }
}

void gt_node_times_restore(const struct gt_node_times *times, struct gt_plan *plan,
                           struct gt_node_samples *samples, struct gt_typical *typical) {
    gt_plan_find_groups(plan);
    if (times->count != TOTAL_ROWS + plan->group_count) {
        return;
    }
    if (!times->rows->samples) {
        restore_similar(times, plan, typical);
        return;
    }
    size_t bytes = plan->group_count * sizeof(double);
    gt_node_samples_free(samples);
    *samples = (struct gt_node_samples){.count = clamp(times->rows->samples),
                                        .older.ns = gt_alloc(bytes),
                                        .newer.ns = gt_alloc(bytes),
                                        .variation_ns = gt_alloc(bytes)};
    for (size_t i = 0; i < times->count; i++) {
        bool is_most = cell(&samples->older, i) == &samples->older.most_ns;
        *cell(&samples->older, i) = value_of(times->rows[i].older, is_most);
        *cell(&samples->newer, i) = value_of(times->rows[i].newer, is_most);
        if (i >= TOTAL_ROWS) {
            samples->variation_ns[i - TOTAL_ROWS] = value_of(times->rows[i].variation, false);
        }
    }
}
