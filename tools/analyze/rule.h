/* A rule watches one process, and then says what it found. To add one, write its file and give each
 * of its faults a row in finding.c. */
#ifndef GT_TOOLS_ANALYZE_RULE_H
#define GT_TOOLS_ANALYZE_RULE_H

#include "tools/analyze/bound.h"
#include "tools/analyze/finding.h"
#include "tools/analyze/usage.h"
#include "tools/analyze/warmup.h"
#include "tools/base/duration.h"
#include "tools/model/measurement.h"
#include "tools/query/notes.h"

enum {
    /* Less often than this is no loop. */
    GT_LOOP_ROUNDS = 4,
    /* Below this, a copy takes about as long as one of a single byte. */
    GT_SMALL_COPY_BYTES = 64 << 10,
};

/* What the rules know of the process. */
struct gt_subject {
    struct gt_sites *sites;
    struct gt_findings *findings;
    struct gt_bounds *bounds;
    struct gt_notes *notes;
    enum gt_vendor vendor;
    uint64_t launches; /* so far: calls while the trace is read, and then kernels */

    /* Once it has been read: */
    const struct gt_trace *trace;
    struct gt_milestone warm;
    uint64_t all_launches;
    uint64_t kernel_ns;           /* so far */
    uint64_t working_ns;          /* from its first operation to its last, less start-up */
    uint64_t gpus_working_ns;     /* the same for each GPU, added up */
    uint64_t launch_gap_ns;       /* the mean, once it has been found to be launch-bound */
    struct gt_idmap kernel_sites; /* where each kernel was last seen to be launched */
};

/* Any but `finish` may be NULL. The three before it come from the playback, which for a Python
 * process begins after its start-up. */
struct gt_rule {
    size_t state_bytes; /* zeroed */
    void (*call)(void *state, struct gt_subject *subject, const struct gt_call *call);
    void (*op)(void *state, struct gt_subject *subject, const struct gt_op *op);
    void (*measurement)(void *state, struct gt_subject *subject,
                        const struct gt_measurement *measurement);
    void (*memory)(void *state, struct gt_subject *subject, const struct gt_memory_use *use);
    void (*call_starts)(void *state, struct gt_subject *subject, const struct gt_event *call);
    void (*op_starts)(void *state, struct gt_subject *subject, const struct gt_event *op,
                      struct gt_gap *gap);
    void (*ends)(void *state, struct gt_subject *subject, const struct gt_event *event,
                 const struct gt_overlap *overlap);
    /* It also frees what the state holds. */
    void (*finish)(void *state, struct gt_subject *subject);
};

/* Adds the finding with that evidence, unless it is of time and gains too little to matter. Returns
 * whether it matters. */
bool gt_report_finding(struct gt_subject *subject, struct gt_finding finding, uint64_t variant,
                       const char *format, ...) __attribute__((format(printf, 4, 5)));

/* The operation's own if it has a stack or is in a range, or else that of its kernel's newest
 * launch that had a stack. */
const struct gt_site *gt_site_of_op(const struct gt_subject *subject, const struct gt_event *op);

/* Adds up a gain, and keeps one instance of it. That is the third, which is past any warm-up. */
struct gt_gain {
    uint64_t count, ns;
    struct gt_example example;
};

static inline void gt_gain_add(struct gt_gain *gain, const struct gt_event *event, uint64_t ns) {
    gain->ns += ns;
    if (++gain->count <= 3) {
        gain->example = (struct gt_example){.call_id = event->call_id,
                                            .start_ns = event->call_start_ns,
                                            .end_ns = gt_most(event->end_ns, event->call_end_ns)};
    }
}

/* Counts the stretches between kernels in which something happened. All zeros is none. */
struct gt_rounds {
    uint64_t count, launches;
};

/* Returns whether this begins one. */
static inline bool gt_rounds_add(struct gt_rounds *rounds, const struct gt_subject *subject) {
    bool begins = !rounds->count || rounds->launches != subject->launches;
    rounds->count += begins;
    rounds->launches = subject->launches;
    return begins;
}

/* "12 B", "4.1 KB" or "33.6 MB". */
struct gt_short_text gt_size_of(uint64_t bytes);

#endif
