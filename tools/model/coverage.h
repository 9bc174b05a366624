/* Says how far a figure that sums up operations can be trusted. Every report that adds up GPU time
 * counts its operations in a gt_coverage, and passes the resulting certainty to the table, which
 * shows it. The functions here alone decide which qualities of operation make an estimate. */
#ifndef GT_TOOLS_MODEL_COVERAGE_H
#define GT_TOOLS_MODEL_COVERAGE_H

#include "tools/base/certainty.h"
#include "tools/base/numbers.h"
#include "tools/model/trace.h"

/* A zeroed gt_coverage has counted nothing. */
struct gt_coverage {
    uint64_t inferred; /* runs of operations that have a duration but no span */
    uint64_t missing;  /* runs of operations that have no duration */
    /* Operations whose span is an estimate, and the sum of those spans. */
    uint64_t doubtful, doubtful_ns;
};

/* The certainty of one operation's own span. */
static inline enum gt_certainty gt_op_certainty(const struct gt_op *op) {
    return op->quality == GT_ESTIMATED || op->is_at_floor ? GT_ESTIMATE : GT_CERTAIN;
}

static inline void gt_coverage_add(struct gt_coverage *coverage, const struct gt_op *op) {
    if (gt_op_is_inferred(op)) {
        coverage->inferred = gt_saturating_add(coverage->inferred, gt_op_runs(op));
    } else if (!gt_op_has_span(op)) {
        coverage->missing = gt_saturating_add(coverage->missing, gt_op_runs(op));
    } else if (op->quality == GT_ESTIMATED) {
        coverage->doubtful++;
        coverage->doubtful_ns = gt_saturating_add(coverage->doubtful_ns, gt_op_ns(op));
    }
}

static inline void gt_coverage_merge(struct gt_coverage *into, const struct gt_coverage *from) {
    into->inferred += from->inferred;
    into->missing = gt_saturating_add(into->missing, from->missing);
    into->doubtful += from->doubtful;
    into->doubtful_ns = gt_saturating_add(into->doubtful_ns, from->doubtful_ns);
}

/* The certainty of a statistic of the spans alone, such as their median. `count` and `total_ns` are
 * those of all the operations. Any long run has a few doubtful spans, so these matter only once
 * they make up a twentieth of the spans or of the time. */
static inline enum gt_certainty gt_coverage_of_spans(const struct gt_coverage *coverage,
                                                     uint64_t count, uint64_t total_ns) {
    enum {
        NOTABLE_PART = 20
    };
    uint64_t spans =
        gt_saturating_sub(count, gt_saturating_add(coverage->inferred, coverage->missing));
    return !spans || coverage->doubtful > spans / NOTABLE_PART ||
                   coverage->doubtful_ns > total_ns / NOTABLE_PART
               ? GT_ESTIMATE
               : GT_CERTAIN;
}

/* The certainty of a mean or a rate, which is taken to hold for the operations without a span. */
static inline enum gt_certainty gt_coverage_of_mean(const struct gt_coverage *coverage,
                                                    uint64_t count, uint64_t total_ns) {
    return coverage->inferred || coverage->missing
               ? GT_ESTIMATE
               : gt_coverage_of_spans(coverage, count, total_ns);
}

static inline enum gt_certainty gt_coverage_of_total(const struct gt_coverage *coverage,
                                                     uint64_t count, uint64_t total_ns) {
    return coverage->missing ? GT_AT_LEAST : gt_coverage_of_mean(coverage, count, total_ns);
}

#endif
