/* The low-occupancy, small-grid and local-memory rules. They judge the program's own kernels by
 * their launch shapes and resources. Only the time in which no other kernel ran on the GPU counts,
 * because concurrent kernels use the capacity that one kernel leaves free. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "formats/util/hash.h"
#include "tools/analyze/rule.h"
#include "tools/model/launch_figures.h"

static const struct gt_rule rule;

const struct gt_finding_kind gt_low_occupancy = {
    .id = "low-occupancy",
    .rule = &rule,
    .cost = GT_COSTS_GPU_TIME,
    .saves = GT_SAVES_KERNELS,
    .remedy = "Use blocks of 128 to 256 threads, and less of what limits them: smaller tiles in "
              "shared memory, or fewer registers with __launch_bounds__.",
};

const struct gt_finding_kind gt_small_grid = {
    .id = "small-grid",
    .rule = &rule,
    .cost = GT_COSTS_GPU_TIME,
    .saves = GT_SAVES_KERNELS,
    .remedy = "Spread the work over several blocks for each multiprocessor, or run independent "
              "launches on streams of their own.",
};

const struct gt_finding_kind gt_local_memory = {
    .id = "local-memory",
    .rule = &rule,
    .cost = GT_COSTS_GPU_TIME,
    .saves = GT_SAVES_KERNELS,
    .remedy = "Index a thread's arrays only with constants, by unrolling their loops, or move them "
              "to shared memory; if registers spill, allow more or keep fewer values alive.",
};

enum {
    /* Even a kernel that fills the GPU takes about this long, so this much of each launch's time is
     * left out of the estimated gain. */
    FLOOR_NS = 10 * 1000,
    /* A kernel with less local memory per thread than this is not reported. printf and the maths
     * library give a kernel a small stack frame, which it seldom touches. */
    LEAST_LOCAL_BYTES = 128,
    /* The memory bandwidth to assume if the trace does not give the GPU's. */
    USUAL_BYTES_PER_NS = 1000,
    NOTABLE_PART = 20, /* of the working time */
};

/* Occupancy thresholds, as fractions of the threads that a multiprocessor can hold. Only an
 * occupancy below low_share is reported, because tiled kernels run at low_share by design. Raising
 * the occupancy above enough_share is assumed to gain nothing. */
static const double low_share = 0.25;
static const double enough_share = 0.5;

/* The launches of one kernel from one site that have the same kind of finding. */
struct source {
    const struct gt_finding_kind *kind;
    const struct gt_site *site;
    struct gt_gain gain;
    uint64_t ns, worst_gain_ns;
    /* The parts of `gain` and `ns` that come from the sampled launches of graphs. */
    uint64_t sampled_count, sampled_gain_ns, sampled_ns;
    struct gt_op worst;
};

struct gpu {
    uint64_t busy_until_ns;
    /* The latest kernel, which is judged when the next one starts. newest.kernel is NULL if there
     * is nothing to judge. */
    struct gt_activity newest;
    uint64_t alone_from_ns;
};

/* A kernel's runs in graphs whose launches are sampled. */
struct node_runs {
    uint64_t all, all_ns;       /* in the whole run, sampled or not */
    uint64_t judged, judged_ns; /* the samples in the part of the run that is judged */
};

struct state {
    /* Each GPU is in `gpus` for the kernels outside graphs, which take a graph launch to be one
     * kernel, and in `node_gpus` for those in the sampled launches. */
    struct gt_idmap gpus, node_gpus, sources;
    struct gt_idmap node_runs; /* by kernel */
    uint64_t graph_launches, judged_graph_launches;
};

/* Returns the fraction of a kernel's time that is lost because its grid leaves at least half of the
 * multiprocessors without a block. Returns 0 otherwise, or if a figure is unknown (NAN). */
static double small_grid_cost(const struct gt_launch_figures *figures) {
    double used = figures->values[GT_FIGURE_GRID_SIZE] / figures->values[GT_FIGURE_SMS];
    return used <= 0.5 ? 1 - used : 0;
}

/* Returns the fraction of a kernel's time that is lost to low occupancy, or 0 if a figure is
 * unknown (NAN). Occupancy is counted in threads rather than warps, so that a block smaller than a
 * warp lowers it. Nothing is lost if the whole grid already fits on the GPU at once. */
static double low_occupancy_cost(const struct gt_launch_figures *figures,
                                 const struct gt_rec_device *gpu) {
    const double *values = figures->values;
    double active_threads = values[GT_FIGURE_ACTIVE_WARPS] * (double)gpu->warp_threads;
    double share = values[GT_FIGURE_OCCUPANCY] / 100 * values[GT_FIGURE_ACTIVE_BLOCKS] *
                   values[GT_FIGURE_BLOCK_SIZE] / active_threads;
    return share < low_share && values[GT_FIGURE_WAVES] > 1
               ? 1 - fmax(share / enough_share, 1 / values[GT_FIGURE_WAVES])
               : 0;
}

/* Returns the fraction of a kernel's time that is spent on local memory, or 0 if a figure is
 * unknown (NAN). It assumes that each byte is written once and read once. Caches may hide that
 * cost, so the result is capped at one half. */
static double local_memory_cost(const struct gt_launch_figures *figures,
                                const struct gt_rec_device *gpu, uint64_t ns) {
    double bytes_per_ns =
        2 * (double)gpu->memory_clock_khz / 1e6 * (double)gpu->memory_bus_bits / 8;
    double bytes = 2 * figures->values[GT_FIGURE_LOCAL] * figures->values[GT_FIGURE_THREADS];
    return figures->values[GT_FIGURE_LOCAL] >= LEAST_LOCAL_BYTES && bytes > 0
               ? fmin(0.5,
                      bytes / (bytes_per_ns > 0 ? bytes_per_ns : USUAL_BYTES_PER_NS) / (double)ns)
               : 0;
}

static void charge(struct state *self, const struct gt_activity *activity,
                   const struct gt_op *launch, const struct gt_finding_kind *kind, double gain_ns) {
    if (gain_ns < 1) {
        return;
    }
    uint64_t key = gt_hash_mix(gt_hash_mix((uintptr_t)kind, activity->site->index),
                               (uintptr_t)activity->kernel);
    struct source *source = gt_item_for(&self->sources, key, sizeof *source);
    source->kind = kind;
    source->site = activity->site;
    source->ns += gt_activity_ns(activity);
    gt_gain_add(&source->gain, activity, (uint64_t)gain_ns);
    if (activity->is_within_launch) {
        source->sampled_count++;
        source->sampled_gain_ns += (uint64_t)gain_ns;
        source->sampled_ns += gt_activity_ns(activity);
    }
    if ((uint64_t)gain_ns > source->worst_gain_ns) {
        source->worst_gain_ns = (uint64_t)gain_ns;
        source->worst = *launch;
    }
}

static void judge(struct state *self, const struct gpu *gpu, uint64_t next_start_ns) {
    const struct gt_activity *activity = &gpu->newest;
    uint64_t alone_ns =
        gt_saturating_sub(gt_min(activity->end_ns, next_start_ns), gpu->alone_from_ns);
    if (!activity->kernel || alone_ns <= FLOOR_NS) {
        return;
    }
    const struct gt_op launch = {.kernel = activity->kernel,
                                 .stream = activity->stream,
                                 .grid = {activity->blocks, 1, 1},
                                 .block = {activity->block_threads, 1, 1},
                                 .dynamic_shared_bytes = activity->dynamic_shared_bytes};
    const struct gt_launch_figures figures = gt_launch_figures_of(&launch);
    const struct gt_rec_device *device = activity->stream->context->device->properties;
    double ns = (double)(alone_ns - FLOOR_NS);
    charge(self, activity, &launch, &gt_small_grid, ns * small_grid_cost(&figures));
    charge(self, activity, &launch, &gt_low_occupancy, ns * low_occupancy_cost(&figures, device));
    charge(self, activity, &launch, &gt_local_memory,
           ns * local_memory_cost(&figures, device, gt_activity_ns(activity)));
}

static void add_kernel(struct state *self, struct gt_subject *subject, struct gt_idmap *gpus,
                       const struct gt_activity *op) {
    struct gpu *gpu = gt_item_for(gpus, op->stream->context->device->number, sizeof *gpu);
    judge(self, gpu, op->start_ns);
    gpu->newest.kernel = NULL;
    if (op->is_within_launch == (gpus == &self->node_gpus) && op->kind == GT_ACTIVITY_KERNEL &&
        gt_activity_ns(op) > FLOOR_NS) {
        gpu->newest = *op;
        gpu->newest.site = gt_site_of_op(subject, op);
        gpu->alone_from_ns = gt_max(op->start_ns, gpu->busy_until_ns);
    }
    gpu->busy_until_ns = gt_max(gpu->busy_until_ns, op->end_ns);
}

static void add_op(void *state, struct gt_subject *subject, const struct gt_activity *op,
                   struct gt_gap *gap) {
    struct state *self = state;
    (void)gap;
    if (op->kind != GT_ACTIVITY_KERNEL && op->kind != GT_ACTIVITY_COLLECTIVE) {
        return;
    }
    self->judged_graph_launches += !op->kernel;
    add_kernel(self, subject, &self->gpus, op);
    if (op->kernel && self->node_runs.count) {
        add_kernel(self, subject, &self->node_gpus, op);
    }
}

static void add_node(void *state, struct gt_subject *subject, const struct gt_activity *kernel) {
    struct state *self = state;
    struct node_runs *runs = gt_item_for(&self->node_runs, (uintptr_t)kernel->kernel, sizeof *runs);
    runs->judged++;
    runs->judged_ns += gt_activity_ns(kernel);
    add_kernel(self, subject, &self->node_gpus, kernel);
}

static void count_node(void *state, struct gt_subject *subject, const struct gt_op *op) {
    struct state *self = state;
    (void)subject;
    self->graph_launches += op->kind == GT_OP_GRAPH;
    if (!op->is_within_launch || !op->kernel) {
        return;
    }
    struct node_runs *runs = gt_item_for(&self->node_runs, (uintptr_t)op->kernel, sizeof *runs);
    runs->all += gt_op_runs(op);
    runs->all_ns += gt_op_ns(op);
}

/* What was found in the sampled launches of graphs holds for their other launches too, as far as
 * those are in the part of the run that is judged. */
static void add_unsampled(const struct state *self, struct source *source) {
    const struct node_runs *runs = gt_idmap_get(&self->node_runs, (uintptr_t)source->worst.kernel);
    if (source->sampled_count) {
        double part = fmin(1, (double)self->judged_graph_launches / (double)self->graph_launches);
        double ratio = fmax(0, part * (double)runs->all_ns / (double)runs->judged_ns - 1);
        source->gain.count +=
            (uint64_t)round((double)source->sampled_count *
                            fmax(0, part * (double)runs->all / (double)runs->judged - 1));
        source->gain.ns += (uint64_t)(ratio * (double)source->sampled_gain_ns);
        source->ns += (uint64_t)(ratio * (double)source->sampled_ns);
    }
}

static void describe_occupancy(struct gt_builder *text, const struct gt_op *launch,
                               const struct gt_launch_figures *figures) {
    char limiters[GT_OCCUPANCY_TEXT_BYTES];
    char threshold[GT_OCCUPANCY_TEXT_BYTES];
    const double *values = figures->values;
    gt_builder_printf(text,
                      "A multiprocessor holds %.0f of its %.0f-thread blocks, an occupancy of "
                      "%.1f%%, limited by %s",
                      values[GT_FIGURE_ACTIVE_BLOCKS], values[GT_FIGURE_BLOCK_SIZE],
                      values[GT_FIGURE_OCCUPANCY],
                      gt_sm_limiters_text(&figures->occupancy, limiters));
    uint64_t warp_threads = launch->stream->context->device->properties->warp_threads;
    if (launch->block[0] < warp_threads) {
        gt_builder_printf(text,
                          "; such a block leaves %" PRIu64 " of a warp's %" PRIu64 " threads idle",
                          warp_threads - launch->block[0], warp_threads);
    }
    if (*gt_launch_threshold_text(launch, threshold)) {
        gt_builder_printf(text, "; %s", threshold);
    }
}

static void report(struct gt_subject *subject, const struct source *source) {
    const struct gt_op *launch = &source->worst;
    const struct gt_launch_figures figures = gt_launch_figures_of(launch);
    const double *values = figures.values;
    struct gt_builder name = {0};
    struct gt_builder cause = {0};
    gt_add_function_name(&name, launch->kernel->name);
    if (source->kind == &gt_low_occupancy) {
        describe_occupancy(&cause, launch, &figures);
    } else if (source->kind == &gt_small_grid) {
        gt_builder_printf(&cause, "Its grid has work for %.0f of the GPU's %.0f multiprocessors",
                          values[GT_FIGURE_GRID_SIZE], values[GT_FIGURE_SMS]);
    } else {
        gt_builder_printf(
            &cause, "Each of its %.0f threads keeps %s in local memory, beside %.0f registers",
            values[GT_FIGURE_THREADS], gt_size_of(launch->kernel->local_bytes).text,
            values[GT_FIGURE_REGISTERS]);
    }
    const struct gt_text mangled = gt_text_of(launch->kernel->name);
    gt_report_finding(subject,
                      (struct gt_finding){.kind = source->kind,
                                          .site = source->site,
                                          .count = source->gain.count,
                                          .gain_ns = source->gain.ns,
                                          .example = source->gain.example},
                      gt_hash_bytes(GT_HASH_START, mangled.data, mangled.size),
                      "%s takes %s in %" PRIu64 " launch%s. %s.", gt_builder_text(&name),
                      gt_duration_of(source->ns).text, source->gain.count,
                      source->gain.count == 1 ? "" : "es", gt_builder_text(&cause));
    gt_builder_free(&name);
    gt_builder_free(&cause);
}

/* Only the program's own kernels are reported: libraries tune theirs, and a caller cannot change
 * them. A kernel counts as the program's only if its stack leads straight to the program's code. */
static bool is_own(const struct source *source) {
    return source->site->is_in_code && source->site->is_direct &&
           !gt_is_library_kernel(source->worst.kernel->name);
}

static void judge_last(struct state *self, struct gt_idmap *gpus) {
    size_t position = 0;
    for (const struct gpu *gpu; (gpu = gt_next_item(gpus, &position));) {
        judge(self, gpu, UINT64_MAX);
    }
    gt_idmap_clear(gpus, free);
}

/* `lacks_stack` says that a kernel would have a finding, if it were known to be the program's. */
static void add_omissions(struct gt_subject *subject, bool lacks_stack) {
    const struct gt_trace *trace = subject->trace;
    uint64_t kinds = gt_omission_bit(&gt_low_occupancy) | gt_omission_bit(&gt_small_grid) |
                     gt_omission_bit(&gt_local_memory);
    /* The kernels of a Python program's graphs are its framework's, so estimates do for them. */
    bool has_enough = trace->sampled_nodes || subject->sites->is_python;
    uint64_t unchecked =
        trace->ops_by_quality[GT_IN_GRAPH] - (has_enough ? trace->estimated_nodes : 0);
    if (lacks_stack) {
        gt_unjudged_add(
            subject->unjudged,
            (struct gt_omission){.cause = "no-stacks", .kinds = kinds, .is_partial = true},
            trace->member,
            "Without the stack of a launch, the program's own kernels cannot be told "
            "from a library's. Record with stacks.");
    }
    if (unchecked && subject->base.ns) {
        gt_unjudged_add(
            subject->unjudged,
            (struct gt_omission){.cause = "graph-nodes", .kinds = kinds, .is_partial = true},
            trace->member,
            "%" PRIu64 " operations ran inside graphs whose nodes were not timed, so "
            "only whole launches of those graphs have measured times.",
            unchecked);
    }
}

static void finish(void *state, struct gt_subject *subject) {
    struct state *self = state;
    size_t position = 0;
    bool lacks_stack = false;
    judge_last(self, &self->gpus);
    judge_last(self, &self->node_gpus);
    for (struct source *source; (source = gt_next_item(&self->sources, &position));) {
        if (is_own(source)) {
            add_unsampled(self, source);
            report(subject, source);
        }
        lacks_stack |= source->site->lacks_stack && !subject->sites->is_python &&
                       !gt_is_library_kernel(source->worst.kernel->name) &&
                       source->gain.ns > subject->base.ns / NOTABLE_PART;
    }
    add_omissions(subject, lacks_stack);
    gt_idmap_clear(&self->node_runs, free);
    gt_idmap_clear(&self->sources, free);
}

static const struct gt_rule rule = {.state_bytes = sizeof(struct state),
                                    .op = count_node,
                                    .op_starts = add_op,
                                    .node_starts = add_node,
                                    .finish = finish};
