/* The interface of a rule, and helpers for writing one. A rule observes the activities of one
 * process and then reports its findings. To add a rule, write a file in rules/ and give each of its
 * finding kinds a row in finding.c. */
#ifndef GT_TOOLS_ANALYZE_RULE_H
#define GT_TOOLS_ANALYZE_RULE_H

#include "tools/analyze/bound.h"
#include "tools/analyze/causes.h"
#include "tools/analyze/unjudged.h"
#include "tools/base/duration.h"
#include "tools/collectives/log.h"
#include "tools/model/measurement.h"
#include "tools/query/notes.h"
#include "tools/query/stragglers.h"
#include "tools/query/usage.h"
#include "tools/query/waits.h"
#include "tools/query/warmup.h"

enum {
    /* Something must happen at least this many times to count as being in a loop. */
    GT_LOOP_ROUNDS = 4,
};

/* The process under analysis, as the rules see it. */
struct gt_subject {
    struct gt_sites *sites;
    struct gt_findings *findings;
    struct gt_unjudged *unjudged;
    struct gt_stragglers *stragglers;
    struct gt_collective_log *collectives; /* of this trace and the earlier ones */
    struct gt_bounds *bounds;
    struct gt_notes *notes;
    struct gt_spill *spill;
    const struct gt_filter *filter;
    enum gt_vendor vendor;
    /* The number of launches so far. While the trace is read, this counts launch calls. In the
     * second, time-ordered pass (see gt_rule) it starts again from 0 and counts kernels. */
    uint64_t launches;

    /* The fields below are set after the trace has been read. */
    const struct gt_trace *trace;
    enum gt_framework framework;
    struct gt_base base;
    const struct gt_steps *steps; /* NULL unless the base is the steady steps */
    /* The end of start-up. */
    struct gt_milestone warm;
    uint64_t all_launches;
    uint64_t kernel_ns;           /* kernel time so far in the time-ordered pass */
    uint64_t gpus_ns;             /* the sum of each GPU's own part of base.ns */
    uint64_t launch_gap_ns;       /* launch-bound has taken the gaps up to this long, or 0 */
    struct gt_idmap kernel_sites; /* by kernel: the site of its latest launch that had a stack */
    /* In the time-ordered pass: the threads that have launched kernels, and the latest launch. Its
     * `site` is NULL until there is one. */
    struct gt_idmap launchers;
    struct gt_activity latest_launch;

    struct gt_causes causes; /* the findings about time, which are judged together at the end */
};

/* A rule's callbacks. Any but `finish` may be NULL. `call`, `op`, `measurement`, `memory`, `range`
 * and `tensors` run while the trace is read. `memory` also gets what was allocated before the
 * filter's period, and `range` every range. The others run afterwards, in a second pass over the
 * activities in time order; that pass covers only the part of the run that is judged
 * (judged_part.h). */
struct gt_rule {
    size_t state_bytes; /* the size of `state`, which starts zeroed for each trace */
    void (*call)(void *state, struct gt_subject *subject, const struct gt_call *call);
    void (*op)(void *state, struct gt_subject *subject, const struct gt_op *op);
    void (*measurement)(void *state, struct gt_subject *subject,
                        const struct gt_measurement *measurement);
    void (*memory)(void *state, struct gt_subject *subject, const struct gt_memory_use *use);
    void (*range)(void *state, struct gt_subject *subject, const struct gt_range *range);
    void (*tensors)(void *state, struct gt_subject *subject, const struct gt_tensors *tensors);
    void (*call_starts)(void *state, struct gt_subject *subject, const struct gt_activity *call);
    void (*op_starts)(void *state, struct gt_subject *subject, const struct gt_activity *op,
                      struct gt_gap *gap);
    /* Runs in place of `op_starts` for a kernel in a sampled launch of a graph. */
    void (*node_starts)(void *state, struct gt_subject *subject, const struct gt_activity *kernel);
    void (*ends)(void *state, struct gt_subject *subject, const struct gt_activity *activity,
                 const struct gt_overlap *overlap);
    /* Reports the findings, and frees whatever the state points to. */
    void (*finish)(void *state, struct gt_subject *subject);
};

/* Reports a finding, with `format` giving its evidence. Returns whether its gain matters by itself.
 * One that does not may still be a part of a finding that is spread over many sites (causes.h).
 * The finding is of the subject, unless its `member` is set.
 * Findings with different values of `variant` are never merged. */
bool gt_report_finding(struct gt_subject *subject, struct gt_finding finding, uint64_t variant,
                       const char *format, ...) __attribute__((format(printf, 4, 5)));

/* Returns the best site for an operation. That is its own site, except for a kernel launched
 * without a stack, which borrows the site of that kernel's latest launch with a stack, if there is
 * one. */
const struct gt_site *gt_site_of_op(const struct gt_subject *subject, const struct gt_activity *op);

/* Returns the line that the host was at when it queued an operation. For a backward pass, that is
 * the call of backward(), and for a graph's node it is the graph's launch. */
const struct gt_site *gt_host_site_of(const struct gt_subject *subject,
                                      const struct gt_activity *op);

/* Whether a call or copy comes from a thread that a Python framework keeps for such work, as JAX
 * does for its copies and gloo for its collectives. Such a thread has no Python frames, and
 * launches no kernels. */
bool gt_is_from_framework(const struct gt_subject *subject, const struct gt_activity *activity);

/* The time that a fix would save, summed over all occurrences of a problem, and one occurrence as
 * an example. The example is the third occurrence, since the first two may be warm-up, or the last
 * if there are fewer than three. */
struct gt_gain {
    uint64_t count, ns;
    struct gt_example example;
};

static inline void gt_gain_add(struct gt_gain *gain, const struct gt_activity *activity,
                               uint64_t ns) {
    gain->ns += ns;
    if (++gain->count <= 3) {
        gain->example =
            (struct gt_example){.call_id = activity->call_id,
                                .start_ns = activity->call_start_ns,
                                .end_ns = gt_max(activity->end_ns, activity->call_end_ns),
                                .origin = activity->place->origin};
    }
}

/* Counts the rounds of a loop in which something happened. Occurrences with no launch between them
 * belong to the same round. A zeroed value has counted none. */
struct gt_rounds {
    uint64_t count, launches;
};

/* Counts an occurrence, and returns whether it begins a new round. */
static inline bool gt_rounds_add(struct gt_rounds *rounds, const struct gt_subject *subject) {
    bool begins = !rounds->count || rounds->launches != subject->launches;
    rounds->count += begins;
    rounds->launches = subject->launches;
    return begins;
}

struct gt_times_text {
    char text[64];
};

/* Says how often something happened: "3 times a step", "5 times in 40 steps" or "5 times".
 */
struct gt_times_text gt_times_of(const struct gt_subject *subject, uint64_t count);

/* Whether the process is known to have exited with status 0. */
static inline bool gt_has_succeeded(const struct gt_trace *trace) {
    const struct gt_file_state *file = &trace->file;
    return file->has_status && file->status.ending == GT_ENDING_EXIT && !file->status.code;
}

/* Formats a size, as "12 B", "4.1 KB" or "33.6 MB". */
struct gt_short_text gt_size_of(uint64_t bytes);

#endif
