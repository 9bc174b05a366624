/* From the readings around one piece of GPU work to its span. docs/accuracy.md has the method. */
#ifndef GT_TOOLS_MODEL_SPANS_ESTIMATE_H
#define GT_TOOLS_MODEL_SPANS_ESTIMATE_H

#include "formats/trace/record.h"

/* What an event adds to the time of the work before it. */
struct gt_constants {
    bool measured;
    int64_t floor_ns;      /* what the least work takes; no span is shorter if there is room */
    int64_t busy_ns;       /* counted from the previous event, when the stream is busy */
    int64_t idle_ns;       /* counted from the call's return, when it is idle */
    int64_t event_idle_ns; /* from recording an event on an idle stream to its time */
    int64_t gated_ns;      /* counted from the event before it, behind a gate */
    int64_t node_ns;       /* the same inside a graph */
    int64_t
        blocking_ns; /* from the event before a launch that blocks, when its return is the end */
    int64_t anchor_width_ns; /* 0 if it is not known */
    int64_t lag_ns;          /* from the end of the work to its event's time on the host's clock */
};

/* A calibration that failed gives the defaults: an H200's for CUDA, and no correction for HIP. */
struct gt_constants gt_constants_of(const struct gt_rec_calibration *calibration,
                                    enum gt_vendor vendor);

/* All on the host's clock; 0 where there is none. */
struct gt_readings {
    uint64_t flags; /* gt_work_flag */
    bool is_copy;
    bool blurred; /* the marks' times may be far off the host's clock */
    int64_t call_start_ns, call_end_ns, stall_ns;
    int64_t last_call_end_ns; /* later than `call_end_ns` only for a chain of launches */
    int64_t previous_mark_ns, start_mark_ns;
    int64_t end_mark_ns;     /* unused if the work ended in the call */
    int64_t previous_end_ns; /* of the span before it on the stream */
    int64_t deadline_ns;     /* the return of the first call that waited for it */
};

struct gt_span {
    int64_t start_ns, end_ns;
    int64_t correction_ns; /* the constant that was taken off the reading */
    bool doubtful;
};

struct gt_span gt_estimate_span(const struct gt_readings *readings,
                                const struct gt_constants *constants);

/* For a node between two marks, in the graph launch that has these readings. */
struct gt_span gt_estimate_node(const struct gt_readings *launch, int64_t start_mark_ns,
                                int64_t end_mark_ns, const struct gt_constants *constants);

#endif
