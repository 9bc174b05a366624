/* Finds the steps of one process: the iterations of its main loop. docs/steps.md has the method.
 *
 * Within a recording window, steps follow each other without gaps, in two ways:
 * - On the host. A call belongs to the step in which it started, and an operation belongs to the
 *   step of its call, however much later the GPU ran it.
 * - In time. A step ends when both the host and the GPU have finished it, and the next one starts
 *   there. So the steps' times add up to what a timer around the loop would show.
 * What comes before the first step is start-up. Times are those of the trace (trace.h).
 *
 * Either call gt_steps_read, or feed a gt_step_finder from a pass that you make anyway. */
#ifndef GT_TOOLS_QUERY_STEPS_H
#define GT_TOOLS_QUERY_STEPS_H

#include "tools/base/period.h"
#include "tools/query/loop_step.h"
#include "tools/query/step_cuts.h"

enum {
    GT_SLOWEST_STEPS = 5
};

/* The steps of a process. They stay valid after the trace is freed. */
struct gt_steps {
    /* If `count` is 0, the rest is zero, and `why_none` says why: "no launches repeat regularly".
     * Otherwise `why_none` is NULL, and at least one step is steady. */
    uint64_t count;
    const char *why_none;

    /* Where a step begins: "range step", or the name of its first kernel or kind of operation. */
    const char *beginning;
    const struct gt_site *site; /* of its first operation; NULL if that is not in the user's code */

    uint64_t start_ns, end_ns; /* of the first step and of the last */
    uint64_t warm_up_count, steady_count;
    /* The `start_ns` and `host_start_ns` of the first steady step. */
    uint64_t steady_start_ns, steady_host_start_ns;

    /* The rest describe the steady steps. */
    struct gt_step_figures sums;
    struct gt_loop_step typical;             /* the one with the median time */
    uint64_t min_ns, p10_ns, p90_ns, max_ns; /* the spread of their times */
    enum gt_certainty certainty;
    struct gt_loop_step slowest[GT_SLOWEST_STEPS]; /* the slowest comes first */
    size_t slowest_count;

    struct gt_step_list *list; /* private */
};

/* After gt_step_finder_finish has found steps,
 * `loop` and `cuts` say how they are known. */
struct gt_step_finder {
    const char *range;
    struct gt_sites *sites;
    struct gt_step_events events;
    bool has_closed, has_window;
    struct gt_period period;
    bool ends_within;
    struct gt_step_finder *of_period; /* gets only what is in the period; NULL unless narrowed */
    bool is_of_period;
    struct gt_loop loop;
    struct gt_step_cuts cuts;
};

/* `range` is the value of --step-range: the name of the range that begins each step, or NULL to
 * find the steps from the launches. `sites` may be NULL, and then so is every site. Otherwise, call
 * gt_sites_begin_trace as usual. Both must outlive the finder, and `sites` also the steps. */
struct gt_step_finder *gt_step_finder_new(const char *range, struct gt_sites *sites);

/* Makes the finder return only the steps that overlap `period`, or with `ends_within` only those
 * that also end in it. They keep their numbers in the whole trace. If the trace's loop has no
 * steady step there, the finder looks for a loop in the period alone. Call it before adding
 * anything. */
void gt_step_finder_narrow(struct gt_step_finder *finder, struct gt_period period,
                           bool ends_within);

/* Pass on everything that the matching callbacks of a gt_visitor get, unfiltered. The visitor must
 * set `wants_places` and `infers_spans`. */
void gt_step_finder_add_call(struct gt_step_finder *finder, const struct gt_call *call);
void gt_step_finder_add_op(struct gt_step_finder *finder, const struct gt_op *op);
void gt_step_finder_add_range(struct gt_step_finder *finder, const struct gt_range *range);
void gt_step_finder_add_window(struct gt_step_finder *finder, bool opened, uint64_t time_ns);

/* Returns the steps, never NULL. Call it once, before the trace is freed. */
struct gt_steps *gt_step_finder_finish(struct gt_step_finder *finder, const struct gt_trace *trace);
void gt_step_finder_free(struct gt_step_finder *finder);

/* Finds the steps in a pass of its own over the member's trace, for a caller that needs them before
 * its own pass. It calls gt_sites_begin_trace. Returns NULL on failure. */
struct gt_steps *gt_steps_read(struct gt_member *member, const char *range, struct gt_sites *sites,
                               struct gt_error *error);

/* Whether the program went on, or would have, after what the trace has. */
bool gt_steps_lack_end(const struct gt_trace *trace);

/* Does the same with a finder that is new, and frees it. */
struct gt_steps *gt_step_finder_read(struct gt_step_finder *finder, struct gt_member *member,
                                     struct gt_error *error);

/* Whether the program's start was dropped from the trace, or is not in this saved part of it. */
bool gt_steps_lack_start(const struct gt_trace *trace);

/* Fails if the user named a `range`, and yet no process of the job has steps. */
bool gt_steps_check_range(const char *range, bool has_steps, struct gt_error *error);

/* Many steps overflow to a temporary file. This fails if that file has failed so far. */
bool gt_steps_check(const struct gt_steps *steps, struct gt_error *error);
void gt_steps_free(struct gt_steps *steps);

/* Each of the next two returns a step that is valid until the next call of either, or NULL
 * if there is no such step. They take constant time for a step near the last one returned. */
const struct gt_loop_step *gt_steps_get(const struct gt_steps *steps, uint64_t index);
/* The step of a call that started at `call_start_ns`, and of the operations that it queued. */
const struct gt_loop_step *gt_steps_of_call(const struct gt_steps *steps, uint64_t call_start_ns);

/* Returns "warm-up", "steady" or "partial". */
const char *gt_step_phase_name(enum gt_step_phase phase);

/* Appends how a step differs from the typical one, such as "61.2 ms more idle; 40 extra operations
 * from train.py:88 (save)". Appends nothing if it is much the same. */
void gt_steps_add_difference(struct gt_builder *out, const struct gt_steps *steps,
                             const struct gt_loop_step *step);

#endif
