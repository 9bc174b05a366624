/* The collective-mismatch rule, which reports ranks that gave one collective different arguments.
 * The analysis logs each trace's collectives, and this compares them after the last. */
#include "tools/analyze/rule.h"
#include "tools/collectives/mismatch.h"

enum {
    MOST_GROUPS = 3,
};

static const struct gt_rule rule;

const struct gt_finding_kind gt_collective_mismatch = {
    .id = "collective-mismatch",
    .rule = &rule,
    .cost = GT_COSTS_NO_TIME,
    .is_fatal = true,
    .remedy = "Make all ranks call the same collectives in the same order, with the same count, "
              "type, operator and root. Look for a call under a condition that differs between "
              "ranks, or a size that depends on the data.",
};

static void report(struct gt_subject *subject, const struct gt_mismatch *mismatch) {
    const struct gt_collective_share *odd = mismatch->odd;
    struct gt_rank_groups groups = {0};
    struct gt_builder evidence = {0};
    gt_mismatch_group(mismatch, &groups);
    gt_rank_groups_sort(&groups);
    gt_mismatch_add_heading(&evidence, mismatch);
    /* Of many groups, the usual one and the last of the odd ones are named. */
    for (size_t i = 0, count = groups.texts.count; i < count; i++) {
        if (!i || i + MOST_GROUPS > count) {
            gt_builder_put(&evidence, i ? "; " : ": ");
            gt_add_ranks(&evidence, groups.items[i].ends, groups.items[i].count);
            gt_builder_printf(&evidence, " called %s", groups.items[i].text->text);
        }
    }
    gt_report_finding(
        subject,
        (struct gt_finding){.kind = &gt_collective_mismatch,
                            .site = odd->site,
                            .count = mismatch->total,
                            .member = odd->end->member,
                            .example = {.call_id = odd->queued_by,
                                        .start_ns = odd->call_start_ns,
                                        .end_ns = gt_max(odd->end_ns, odd->queued_ns)}},
        0, "%s. The job may hang or get wrong results.", gt_builder_text(&evidence));
    gt_builder_free(&evidence);
    gt_rank_groups_free(&groups);
}

static void finish(void *state, struct gt_subject *subject) {
    const struct gt_member *member = subject->trace->member;
    struct gt_mismatches mismatches = {0};
    struct gt_idmap sites = {0};
    (void)state;
    if (member->index + 1 < member->job->count) {
        return;
    }
    for (struct gt_match match; gt_collective_log_next(subject->collectives, &match);) {
        gt_mismatches_add(&mismatches, &match);
    }
    gt_mismatches_sort(&mismatches);
    /* One line may go wrong in many communicators. */
    for (size_t i = 0; i < mismatches.count; i++) {
        if (!gt_idmap_get(&sites, mismatches.items[i].odd->site->index)) {
            gt_put(&sites, mismatches.items[i].odd->site->index, subject);
            report(subject, &mismatches.items[i]);
        }
    }
    gt_idmap_clear(&sites, NULL);
    gt_mismatches_free(&mismatches);
}

static const struct gt_rule rule = {.finish = finish};
