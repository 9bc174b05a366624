/* Reads both runs into rows. A process's steps are found in a pass of their own, since only then is
 * it known which of its calls are in steady steps. */
#include "tools/analyze/diff/diff.h"

#include <stdlib.h>

#include "tools/analyze/diff/step_match.h"
#include "tools/model/load/read_trace.h"

enum {
    IS_STEADY = 1,
    IS_IN_PERIOD = 2,
};

/* The state of reading one side. */
struct reading {
    struct gt_diff *diff;
    enum gt_side side;
    struct gt_filter *filter;
    int64_t earlier_ns;
    struct gt_noise whole, steady;
    /* The rest is of the current process. */
    struct gt_steps *steps; /* NULL if steps are not wanted */
    struct gt_process_work work;
};

struct gt_diff *gt_diff_new(struct gt_diff_options options) {
    struct gt_diff *diff = gt_alloc(sizeof *diff);
    diff->options = options;
    diff->steps[GT_AFTER].keeps_holdups = options.is_of_incident;
    diff->spill.memory_bytes = GT_SPILL_MEMORY_BYTES;
    diff->totals[GT_DIFF_MEMORY].key.category = GT_DIFF_MEMORY;
    diff->rows = (struct gt_struct_map)GT_STRUCT_MAP(struct gt_diff_row);
    return diff;
}

void gt_diff_free(struct gt_diff *diff) {
    for (int side = GT_BEFORE; side <= GT_AFTER; side++) {
        for (size_t i = 0; i < diff->rows.count; i++) {
            struct gt_diff_row *row = diff->rows.items[i];
            gt_group_free(&row->sums[side].group);
        }
        gt_run_extent_free(&diff->extents[side]);
        gt_run_steps_free(&diff->steps[side]);
    }
    gt_struct_map_free(&diff->rows);
    gt_namer_free(&diff->namer);
    gt_spill_free(&diff->spill);
    free(diff->step_problem);
    free(diff);
}

static struct gt_diff_row *row_of(struct gt_diff *diff, const struct gt_name *name,
                                  enum gt_diff_category category) {
    const uint64_t key[] = {(uintptr_t)name, category};
    return gt_struct_map_find_or_add(&diff->rows, key);
}

static struct gt_diff_row *row_of_call(struct gt_diff *diff, const struct gt_call *call) {
    return row_of(diff, gt_namer_call(&diff->namer, call), GT_DIFF_CALL);
}

/* Returns the steady step of a call, or NULL. */
static const struct gt_loop_step *steady_step_of(const struct reading *reading,
                                                 const struct gt_call *call) {
    const struct gt_loop_step *step = reading->steps && reading->steps->count
                                          ? gt_steps_of_call(reading->steps, call->start_ns)
                                          : NULL;
    return step && step->phase == GT_STEP_STEADY ? step : NULL;
}

/* Keeps one operation from standing for launches of a graph both in steady steps and outside, or
 * both in the period and outside. */
static int8_t classify_launch(void *user, const struct gt_op *launch) {
    const struct reading *reading = user;
    return (int8_t)((steady_step_of(reading, &launch->call) ? IS_STEADY : 0) |
                    (gt_filter_place_op(reading->filter, launch) ? 0 : IS_IN_PERIOD));
}

/* A baseline of steps is only its steady steps, since it may reach back to start-up. */
static bool has_all(const struct reading *reading) {
    return !reading->earlier_ns || reading->diff->options.basis == GT_BY_RUN;
}

/* A step at an end of the period counts whole. */
static void add_call(void *user, const struct gt_call *call) {
    struct reading *reading = user;
    const struct gt_loop_step *step = steady_step_of(reading, call);
    if (reading->filter->pattern ||
        !(step || (has_all(reading) && gt_filter_keeps_call(reading->filter, call)))) {
        return;
    }
    struct gt_diff_row *row = row_of_call(reading->diff, call);
    gt_noise_add_call(&reading->whole, &row->sums[reading->side], call);
    if (step) {
        gt_noise_add_call(&reading->steady, &row->steady.sum, call);
        gt_steady_sum_place(&row->steady, step->index, call->end_ns - call->start_ns);
    }
}

static void add_steady_op(struct reading *reading, struct gt_diff_row *row,
                          const struct gt_op *op) {
    const struct gt_loop_step *step = steady_step_of(reading, &op->call);
    if (step) {
        gt_noise_add_op(&reading->steady, &row->steady.sum, op);
    }
    /* A graph's node may stand for many steps, so it says nothing of how they differ. */
    if (step && !op->is_within_launch) {
        gt_steady_sum_place(&row->steady, step->index, gt_op_ns(op));
    }
}

static void add_op(void *user, const struct gt_op *op) {
    struct reading *reading = user;
    struct gt_diff *diff = reading->diff;
    bool is_kept = (has_all(reading) && gt_filter_keeps_op(reading->filter, op)) ||
                   steady_step_of(reading, &op->call);
    if (!is_kept || !gt_op_runs(op) || op->is_itemized ||
        !gt_filter_keeps_work(reading->filter, op)) {
        return;
    }
    struct gt_diff_row *row =
        row_of(diff, gt_namer_op(&diff->namer, op),
               op->kernel || op->kind == GT_OP_GRAPH ? GT_DIFF_KERNEL : GT_DIFF_MEMORY);
    row->is_graph |= op->kind == GT_OP_GRAPH;
    reading->work.ops += (double)gt_op_runs(op);
    reading->work.ns += (double)gt_op_ns(op);
    gt_noise_add_op(&reading->whole, &row->sums[reading->side], op);
    add_steady_op(reading, row, op);
    if (op->is_replayed && !reading->filter->pattern) {
        struct gt_group *calls = &row_of_call(diff, &op->call)->sums[reading->side].group;
        calls->count++;
        calls->coverage.missing++;
    }
}

/* `trace` is NULL if it could not be read. */
static void end_steps(struct reading *reading, const struct gt_trace *trace) {
    struct gt_diff *diff = reading->diff;
    bool counts = trace && gt_run_steps_add(&diff->steps[reading->side], reading->steps, trace,
                                            reading->work, &diff->spill);
    gt_noise_close(&reading->steady);
    for (size_t i = 0; i < diff->rows.count; i++) {
        gt_diff_row_end_process(diff->rows.items[i], reading->side,
                                counts ? reading->steps->steady_count : 0);
    }
}

static struct gt_steps *read_steps(const struct reading *reading, struct gt_member *member,
                                   struct gt_error *error) {
    struct gt_step_finder *finder = gt_step_finder_new(reading->diff->options.step_range, NULL);
    if (reading->filter->has_period) {
        gt_step_finder_narrow(finder, reading->filter->kept, reading->earlier_ns != 0);
    }
    return gt_step_finder_read(finder, member, error);
}

/* A period lacks nothing because its process runs on, or because what came before it is gone. */
static void add_extent(const struct reading *reading, const struct gt_trace *trace) {
    struct gt_trace seen = *trace;
    if (gt_filter_has_start(reading->filter) ||
        (reading->earlier_ns && reading->steps && reading->steps->count)) {
        seen.file.first_frame = seen.file.losses = 0;
    }
    if (gt_time_filter_is_set(&reading->filter->time) && seen.file.running) {
        seen.file.running = false;
        seen.file.status.ending = GT_ENDING_EXIT;
    }
    gt_run_extent_add_trace(&reading->diff->extents[reading->side], &seen);
}

static bool read_process(struct reading *reading, struct gt_member *member, struct gt_notes *notes,
                         struct gt_error *error) {
    struct gt_diff *diff = reading->diff;
    struct gt_filter *filter = reading->filter;
    const struct gt_visitor visitor = {
        .call = add_call,
        .op = add_op,
        .user = reading,
        .classify = diff->options.wants_steps || filter->has_period ? classify_launch : NULL};
    reading->work = (struct gt_process_work){0};
    if (!gt_filter_begin_trace(filter, member, error)) {
        return false;
    }
    if (reading->earlier_ns && !filter->lacks_range) {
        filter->kept =
            (struct gt_period){filter->kept.start_ns - reading->earlier_ns, filter->kept.start_ns};
    }
    if (diff->options.wants_steps && !(reading->steps = read_steps(reading, member, error))) {
        return false;
    }
    struct gt_trace *trace = gt_trace_read(member, &visitor, error);
    bool ok = trace != NULL;
    gt_filter_end_trace(filter, trace);
    if (ok && notes) {
        gt_notes_add(notes, trace);
        gt_notes_add_filter(notes, filter);
    }
    if (ok) {
        add_extent(reading, trace);
        diff->has_unsampled |= trace->inferred_by_cause[GT_UNTIMED_UNSAMPLED] > 0;
        diff->mixes_graph_timing |= trace->whole_graphs_by_cause[GT_NODES_UNTIMED] > 0;
    }
    if (reading->steps) {
        end_steps(reading, trace);
        ok = ok && gt_steps_check(reading->steps, error);
        gt_steps_free(reading->steps);
    }
    gt_namer_end_trace(&diff->namer);
    gt_trace_free(trace);
    return ok;
}

/* Gives the period the noise that the time before it would have over as many steps. */
static void take_earlier_noise(struct gt_diff_row *row, const double steps[2]) {
    for (int basis = GT_BY_RUN; basis <= GT_BY_STEP; basis++) {
        const struct gt_amount *before = &row->amounts[basis][GT_BEFORE];
        struct gt_amount *after = &row->amounts[basis][GT_AFTER];
        bool scales = basis == GT_BY_STEP && steps[GT_AFTER] > 0;
        after->variance = before->variance * (scales ? steps[GT_BEFORE] / steps[GT_AFTER] : 1);
        after->ns_spread = before->ns_spread;
        after->count_spread = before->count_spread;
    }
}

static void compare(const struct gt_diff *diff, struct gt_diff_row *row, const double steps[2]) {
    if (diff->options.is_of_incident) {
        take_earlier_noise(row, steps);
    }
    gt_diff_row_compare(row, diff->basis, steps);
}

static void finish(struct gt_diff *diff) {
    for (size_t i = 0; i < diff->rows.count; i++) {
        struct gt_diff_row *row = diff->rows.items[i];
        gt_diff_row_end_side(row, GT_BEFORE, diff->steps[GT_BEFORE].processes);
        gt_diff_row_end_side(row, GT_AFTER, diff->steps[GT_AFTER].processes);
        if (row->key.category != GT_DIFF_CALL) {
            gt_diff_row_add(&diff->totals[row->key.category], row);
        }
    }
    gt_run_extent_compare(diff->extents);
    diff->step_problem = diff->options.wants_steps ? gt_step_mismatch(diff) : NULL;
    diff->has_steps = diff->options.wants_steps && !diff->step_problem;
    diff->basis = diff->has_steps ? diff->options.basis : GT_BY_RUN;
    double steps[2] = {0};
    for (int side = GT_BEFORE; diff->has_steps && side <= GT_AFTER; side++) {
        steps[side] = gt_diff_step_count(diff, side, true);
    }
    for (size_t i = 0; i < diff->rows.count; i++) {
        compare(diff, diff->rows.items[i], steps);
    }
    compare(diff, &diff->totals[GT_DIFF_KERNEL], steps);
    compare(diff, &diff->totals[GT_DIFF_MEMORY], steps);
    for (int i = 0; diff->options.is_of_incident && diff->has_steps && i < GT_STEP_MEASURES; i++) {
        diff->steps[GT_AFTER].means[i].variance =
            diff->steps[GT_BEFORE].means[i].variance * steps[GT_BEFORE] / steps[GT_AFTER];
    }
}

bool gt_diff_read(struct gt_diff *diff, enum gt_side side, const struct gt_diff_input *input,
                  struct gt_notes *notes, struct gt_error *error) {
    struct reading reading = {.diff = diff,
                              .side = side,
                              .filter = input->filter,
                              .earlier_ns = input->earlier_ns,
                              .whole.spill = &diff->spill};
    bool ok = true;
    gt_run_extent_add_job(&diff->extents[side], input->job);
    for (size_t i = 0; ok && i < input->job->count; i++) {
        ok = read_process(&reading, &input->job->members[i], notes, error);
    }
    gt_noise_close(&reading.whole);
    if (side == GT_AFTER) {
        finish(diff);
    }
    return ok && gt_filter_check(input->filter, error) && gt_spill_check(&diff->spill, error);
}

const char *gt_diff_step_problem(const struct gt_diff *diff) {
    return diff->step_problem;
}
