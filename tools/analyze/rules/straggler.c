/* The straggler rule. The ranks are compared before any rule runs (tools/query/stragglers.h). This
 * reports the result with the straggler's trace, and keeps other rules from counting its delay
 * again. */
#include "tools/analyze/rule.h"

static const struct gt_rule rule;

const struct gt_finding_kind gt_straggler = {
    .id = "straggler",
    .rule = &rule,
    .cost = GT_COSTS_PROCESS_TIME,
    .remedy = "Shorten that host work, do it ahead of the step in another thread or process, or "
              "share it among the ranks.",
};

static const char *remedy_for(const struct gt_lateness *lateness) {
    switch (lateness->cause) {
    case GT_LATE_BY_HOST:
        return "Check that this rank has processor cores of its own, and that nothing else keeps "
               "its host busy.";
    case GT_LATE_BY_KERNEL:
    case GT_LATE_BY_GPU:
        return lateness->changes
                   ? "Give the ranks equal work in each step, as by grouping inputs of one size."
                   : "Give the ranks equal work. If they have it, check whether this GPU is "
                     "throttled, shared or of a slower model.";
    default:
        return NULL;
    }
}

static void add_op(void *state, struct gt_subject *subject, const struct gt_activity *op,
                   struct gt_gap *gap) {
    (void)state;
    gap->unclaimed_ns = gt_saturating_sub(
        gap->unclaimed_ns,
        gt_stragglers_pause_ns(subject->stragglers, subject->trace->member, GT_PAUSE_DELAYS,
                               op->start_ns - gap->ns, op->start_ns));
}

static void finish(void *state, struct gt_subject *subject) {
    const struct gt_stragglers *stragglers = subject->stragglers;
    const struct gt_lateness *lateness = &stragglers->lateness;
    const struct gt_log_entry *example = &lateness->example;
    (void)state;
    if (stragglers->is_in_doubt && subject->trace->member->index == 0) {
        gt_unjudged_add(subject->unjudged,
                        (struct gt_omission){.cause = "ranks-not-compared",
                                             .kinds = gt_omission_bit(&gt_straggler)},
                        NULL, "%s",
                        stragglers->verdict ? stragglers->verdict
                                            : "The ranks have too few steps to compare.");
    }
    if (!lateness->gain_ns || lateness->least.member != subject->trace->member) {
        return;
    }
    bool is_pause = lateness->cause <= GT_LATE_BY_HOST;
    double share = lateness->gain_ns / lateness->step_ns;
    struct gt_finding finding = {
        .kind = &gt_straggler,
        .site = stragglers->site,
        .count = lateness->late_steps,
        .gain_ns = (uint64_t)(share * (double)subject->base.ns),
        .example = {.call_id = example->call_id,
                    .start_ns = is_pause ? example->pause_start_ns : example->call_start_ns,
                    .end_ns = example->end_ns},
        .own_remedy = remedy_for(lateness)};
    if (lateness->cause == GT_LATE_BY_PAUSE && example->site->is_in_code) {
        const struct gt_site *last = lateness->last_site;
        finding.after = last && last->is_in_code ? last : NULL;
        finding.before = example->site;
        finding.range = example->range;
    }
    gt_report_finding(subject, finding, 0, "%s", stragglers->verdict);
}

static const struct gt_rule rule = {.op_starts = add_op, .finish = finish};
