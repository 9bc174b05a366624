/* What `analyze` opens with for one process: its steps, and how the time that is judged was spent.
 * That time is the base of every percentage. It is the steady steps if the process is judged by its
 * steps, and otherwise the working time. */
#ifndef GT_TOOLS_ANALYZE_OVERVIEW_H
#define GT_TOOLS_ANALYZE_OVERVIEW_H

#include <stdio.h>

#include "tools/analyze/causes.h"
#include "tools/base/json.h"
#include "tools/base/span_union.h"
#include "tools/query/usage.h"

/* How one GPU spent the time that is judged. */
struct gt_gpu_period {
    struct gt_usage usage; /* start-up is not a part of that time */
    uint64_t first_ns, last_ns;
    struct gt_span_union kernels, with_collectives, all;
};

/* A zeroed overview is empty. */
struct gt_overview {
    const struct gt_member *member;
    struct gt_base base;
    /* The caller sets these: the length of the run or of the period, and whether that lacks the
     * program's start. */
    uint64_t run_ns;
    bool is_of_period, is_mid_run;
    bool is_estimate;      /* see gt_usage; the caller sets it */
    struct gt_steps steps; /* a copy without the list */
    char *words;           /* its `beginning` or `why_none` */
    char *differences[GT_SLOWEST_STEPS];
    struct gt_gpu_period *gpus;
    size_t gpu_count, gpu_capacity;
};

/* Keeps what it needs of the steps. If `is_base` is set, they become the base. */
void gt_overview_begin(struct gt_overview *overview, const struct gt_trace *trace,
                       const struct gt_steps *steps, bool is_base);

/* Call this for each operation that is judged, in time order. */
void gt_overview_add_op(struct gt_overview *overview, const struct gt_activity *op,
                        const struct gt_gap *gap);

/* Completes the base, and returns the sum of each GPU's own part of it. `closed_ns` is the time
 * between recording windows. */
uint64_t gt_overview_end(struct gt_overview *overview, uint64_t closed_ns);

void gt_overview_free(struct gt_overview *overview);

/* The functions below are in print_overview.c. */

void gt_overviews_print(const struct gt_overview *overviews, size_t count, FILE *file);

/* Adds an item of the list "processes". */
void gt_overview_add_json(const struct gt_overview *overview, struct gt_json *json);

/* Adds an item of the list "gpus". */
void gt_usage_add_json(const struct gt_usage *usage, struct gt_json *json);

#endif
