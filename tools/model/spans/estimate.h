/* Estimates the span of one piece of GPU work from the readings around it. The functions are pure.
 * docs/accuracy.md describes the method. */
#ifndef GT_TOOLS_MODEL_SPANS_ESTIMATE_H
#define GT_TOOLS_MODEL_SPANS_ESTIMATE_H

#include "formats/trace/record.h"

/* A context's calibrated timing constants, for one kind of mark. Most are overheads. An overhead is
 * the delay from a known time, such as a mark, to the estimated start of the work that follows. */
struct gt_constants {
    bool measured; /* false if these are defaults, because calibration failed */
    /* The shortest possible duration; a span is shorter only if it must be, to end by its
     * deadline. */
    int64_t floor_ns;
    int64_t busy_ns;         /* overhead from the previous mark, on a busy stream */
    int64_t unmarked_ns;     /* the gap between two operations with no mark between them */
    int64_t idle_ns;         /* overhead from the call's return, on an idle stream */
    int64_t event_idle_ns;   /* delay from recording a mark on an idle stream to the mark's time */
    int64_t gated_ns;        /* overhead from a start mark behind a gate, or an opener */
    int64_t node_ns;         /* overhead from a node's start mark, in a graph */
    int64_t beside_ns;       /* the same, if that mark is beside the node's path */
    int64_t blocking_ns;     /* overhead from the start mark, for a launch that blocks */
    int64_t anchor_width_ns; /* the usual width of an anchor; 0 if unknown */
    int64_t lag_ns; /* delay from the work's real end to its end mark on the host's clock */
};

/* Derives the constants from a CALIBRATION record. If the calibration failed or is implausible,
 * returns defaults: an H200's constants for CUDA, and no correction for HIP. */
struct gt_constants gt_constants_of(const struct gt_rec_calibration *calibration,
                                    enum gt_vendor vendor);

/* Derives the constants for stamps. `events` are those from gt_constants_of. */
struct gt_constants gt_stamp_constants_of(const struct gt_rec_calibration *calibration,
                                          const struct gt_constants *events);

/* Returns the time at which a mark of another kind would have been read in this mark's place, if
 * the work after it were to start at the same time. */
static inline int64_t gt_mark_as_other_kind(int64_t mark_ns, const struct gt_constants *own,
                                            const struct gt_constants *other) {
    return mark_ns + (own->busy_ns - own->lag_ns) - (other->busy_ns - other->lag_ns);
}

/* The readings around one piece of work, or one chain. Times are on the host's clock, and 0 where
 * there is no such reading. The marks are all converted to the end mark's kind. */
struct gt_readings {
    uint64_t flags; /* enum gt_work_flag */
    bool is_copy;
    bool blurred; /* the marks' times may be far off; see gt_clock_is_blurred */
    int64_t call_start_ns, call_end_ns; /* for a chain, the start and end of its first call */
    int64_t stall_ns; /* how long recording the end mark took, if that was unusually long */
    /* The end of a chain's last call; equal to `call_end_ns` for other work. */
    int64_t last_call_end_ns;
    int64_t previous_mark_ns, start_mark_ns;
    int64_t end_mark_ns;     /* unused if the work ended in the call */
    int64_t previous_end_ns; /* the end of the previous span on the stream */
    int64_t deadline_ns;     /* when the first call that waited for the work returned */
    /* These two matter only if the span `is_guess`. */
    int64_t typical_ns;  /* what similar work took when its readings were sound, or 0 */
    bool has_run_before; /* so the call did not have to load the kernel */
};

struct gt_span {
    int64_t start_ns, end_ns;
    int64_t correction_ns; /* the overhead constant that was subtracted from the reading */
    /* True if the readings were disturbed: the end mark was recorded late, all anchors were
     * delayed, another thread used the stream meanwhile, or the span had to be shortened noticeably
     * to fit. */
    bool doubtful;
    /* The work was over before its end mark was recorded, so the readings only bound its span. */
    bool is_guess;
    /* The readings were sound, but cannot show the span, so it follows from a model. */
    bool is_modelled;
};

struct gt_span gt_estimate_span(const struct gt_readings *readings,
                                const struct gt_constants *constants);

/* Estimates the span of a graph node from its two marks. `launch` has the readings of the graph
 * launch. */
struct gt_span gt_estimate_node(const struct gt_readings *launch, int64_t start_mark_ns,
                                int64_t end_mark_ns, bool starts_beside,
                                const struct gt_constants *constants);

#endif
