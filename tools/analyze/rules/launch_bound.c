/* The launch-bound rule. It finds runs of kernels that each end before the host has launched the
 * next. A loop may launch from many lines, so all such kernels make one finding, at the site that
 * loses most time. */
#include <stdlib.h>

#include "tools/analyze/rule.h"

static const struct gt_rule rule;

const struct gt_finding_kind gt_launch_bound = {
    .id = "launch-bound",
    .rule = &rule,
    .cost = GT_COSTS_GPU_TIME,
    .saves = GT_SAVES_IDLE,
    .remedy = "Fuse the kernels, give each more work, or capture them in a graph.",
    .in_python =
        "Work on larger arrays in each call, fuse the kernels, or capture them in a graph.",
    .in_jax = "Put the whole step in one function under jax.jit, and its loops in jax.lax.scan.",
    .in_cupy = "Work on whole arrays instead of looping over their parts, join operations with "
               "cupy.fuse, or capture them in a graph.",
    .in_pytorch = "Use larger batches, torch.compile or torch.cuda.graph.",
};

enum {
    SHORTEST_RUN = 4,
    /* In Python, a gap up to this long does not interrupt a run of kernels. Such a gap is the
     * framework's own overhead, which the launch-bound remedy also removes. */
    LONGEST_BREAK_NS = 500 * 1000,
    /* A framework may need longer than that for each operator, as JAX does outside jax.jit. Its
     * gaps then recur at many positions of the loop, while the program's own work leaves only a
     * few. */
    LONGEST_DISPATCH_NS = 2000 * 1000,
    MANY_POSITIONS = 8,
    /* In a launch-bound Python program, gaps of up to this many times the mean are the framework's
     * own overhead too. */
    BOOKKEEPING_LAUNCHES = 20,
    GRAPH_GAP_NS = 300, /* roughly the gap that remains between two kernels in a graph */
};

struct source {
    const struct gt_site *site;
    struct gt_gain gaps;
    /* The gaps before the site's own kernels, which give the example. The others are before copies,
     * which a framework may make on another thread. */
    struct gt_gain launches;
};

/* Some operations that waited for their launches. */
struct starved {
    struct gt_idmap sources;
    uint64_t count, kernel_ns, gap_ns;
};

struct state {
    struct starved in_runs, dispatched; /* after short gaps, and after Python's longer ones */
    struct gt_idmap positions;          /* by gt_op_pair: how many of the longer gaps it had */
    uint64_t recurring_positions;
    /* The length of the current run of kernels. A long gap, a synchronisation or a copy to or from
     * the host halves it. */
    uint64_t run;
    bool was_starved; /* the latest operation was part of a run, and waited for its launch */
};

static struct source *source_at(struct starved *starved, const struct gt_site *site) {
    struct source *source = gt_item_for(&starved->sources, site->index, sizeof *source);
    source->site = site;
    return source;
}

static void add_starved(struct starved *starved, const struct gt_subject *subject,
                        const struct gt_activity *op, const struct gt_gap *gap) {
    const struct gt_site *site = gt_site_of_op(subject, op);
    struct source *source = source_at(starved, site->after ? site->after : site);
    gt_gain_add(&source->gaps, op, gap->unclaimed_ns - GRAPH_GAP_NS);
    if (op->kind == GT_ACTIVITY_KERNEL && !site->after) {
        gt_gain_add(&source->launches, op, gap->unclaimed_ns - GRAPH_GAP_NS);
    }
    starved->count++;
    starved->kernel_ns += gt_activity_ns(op);
    starved->gap_ns += gap->unclaimed_ns;
}

static bool may_be_dispatch(const struct gt_subject *subject, const struct gt_activity *op,
                            const struct gt_gap *gap) {
    bool is_scalar = op->direction == GT_COPY_HOST_TO_DEVICE && op->bytes < GT_SMALL_COPY_BYTES;
    bool is_graph = op->kind == GT_ACTIVITY_KERNEL && !op->kernel;
    return subject->framework && gap->pair && gap->unclaimed_ns >= GT_LONG_GAP_NS / 2 &&
           gap->ns < LONGEST_DISPATCH_NS && !is_graph && (!op->host_kind || is_scalar);
}

static void add_call(void *state, struct gt_subject *subject, const struct gt_activity *call) {
    (void)subject;
    if (call->kind == GT_ACTIVITY_SYNC_CALL) {
        ((struct state *)state)->run /= 2;
    }
}

static void add_op(void *state, struct gt_subject *subject, const struct gt_activity *op,
                   struct gt_gap *gap) {
    struct state *self = state;
    bool allows_break = self->was_starved && subject->sites->is_python;
    bool is_long = gap->ns >= (allows_break ? LONGEST_BREAK_NS : GT_LONG_GAP_NS);
    if (is_long || op->host_kind) {
        self->run /= 2;
    } else if (op->kind == GT_ACTIVITY_KERNEL) {
        self->run++;
    }
    self->was_starved =
        self->run >= SHORTEST_RUN && gap->unclaimed_ns > GRAPH_GAP_NS && gap->ns < GT_LONG_GAP_NS;
    if (!is_long && self->run >= SHORTEST_RUN && gap->unclaimed_ns > GRAPH_GAP_NS &&
        op->kind == GT_ACTIVITY_KERNEL && op->kernel) {
        add_starved(&self->in_runs, subject, op, gap);
        gap->unclaimed_ns = 0;
    } else if (may_be_dispatch(subject, op, gap)) {
        uint64_t *count = gt_item_for(&self->positions, (uintptr_t)gap->pair, sizeof *count);
        self->recurring_positions += ++*count == gt_max(GT_LOOP_ROUNDS, subject->base.steps / 2);
        add_starved(&self->dispatched, subject, op, gap);
    }
}

static void add_gain(struct gt_gain *gain, const struct gt_gain *more) {
    gain->example = gain->count ? gain->example : more->example;
    gain->count += more->count;
    gain->ns += more->ns;
}

static void add_all(struct starved *all, const struct starved *more) {
    size_t position = 0;
    for (const struct source *source; (source = gt_next_item(&more->sources, &position));) {
        struct source *sum = source_at(all, source->site);
        add_gain(&sum->gaps, &source->gaps);
        add_gain(&sum->launches, &source->launches);
    }
    all->count += more->count;
    all->kernel_ns += more->kernel_ns;
    all->gap_ns += more->gap_ns;
}

static bool report(struct gt_subject *subject, const struct starved *all) {
    struct gt_finding finding = {.kind = &gt_launch_bound, .count = all->count};
    size_t position = 0;
    for (const struct source *source; (source = gt_next_item(&all->sources, &position));) {
        gt_finding_add_site(&finding, source->site, source->gaps.ns);
        if (finding.main_sites[0].site == source->site) {
            finding.site = source->site;
            finding.example = (source->launches.count ? source->launches : source->gaps).example;
        }
    }
    finding.gain_ns = finding.sites_ns;
    finding.example.origin = NULL; /* the finding is about the launches of all operators */
    return gt_report_finding(
        subject, finding, 0,
        "The GPU waits %s for the next launch, for %s each, and the kernels average %s.",
        gt_times_of(subject, all->count).text, gt_duration_of(all->gap_ns / all->count).text,
        gt_duration_of(all->kernel_ns / all->count).text);
}

static void finish(void *state, struct gt_subject *subject) {
    struct state *self = state;
    struct starved *all = &self->in_runs;
    bool dispatches_slowly = self->recurring_positions >= MANY_POSITIONS;
    if (dispatches_slowly) {
        add_all(all, &self->dispatched);
    }
    if (all->count && report(subject, all) && subject->framework) {
        subject->launch_gap_ns = gt_max(BOOKKEEPING_LAUNCHES * (all->gap_ns / all->count),
                                        dispatches_slowly ? LONGEST_DISPATCH_NS : 0);
    }
    gt_idmap_clear(&all->sources, free);
    gt_idmap_clear(&self->dispatched.sources, free);
    gt_idmap_clear(&self->positions, free);
}

static const struct gt_rule rule = {.state_bytes = sizeof(struct state),
                                    .call_starts = add_call,
                                    .op_starts = add_op,
                                    .finish = finish};
