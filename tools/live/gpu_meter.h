/* Keeps a gt_live_gpu: divides the GPU's time as it passes, and sums its work. Everything must come
 * in the order of its start. Time that has been counted is never counted anew, so what comes late
 * adds only to the sums. */
#ifndef GT_TOOLS_LIVE_GPU_METER_H
#define GT_TOOLS_LIVE_GPU_METER_H

#include "tools/live/rows.h"

enum {
    GT_BUSY_USES = GT_USE_COPIES + 1,
    GT_KEPT_HOST_GAPS = 256,
};

struct gt_gpu_meter {
    struct gt_live_gpu shown; /* first, so that it can be used as its meter */
    const struct gt_calendar *calendar;
    struct gt_rows kernels, lines;
    size_t stream_capacity;
    struct gt_history history;

    uint64_t counted_ns;                  /* the time before this has been divided */
    uint64_t busy_until_ns[GT_BUSY_USES]; /* the latest end of each kind of work */
    uint64_t gap_ns[GT_USE_COUNT];        /* what has been counted of the present gap */
    bool has_gap, has_had_work;
    bool has_unseen_work; /* work without a span may have run in the present gap */
    bool has_levels;
    uint64_t level_s; /* the levels of the seconds before this are in the history */
    struct gt_host_gap {
        uint64_t start_ns, end_ns;
    } host_gaps[GT_KEPT_HOST_GAPS]; /* a ring of the latest long periods of GT_USE_HOST */
    uint64_t host_gap_count;
};

/* The caller fills in what `shown` says of the device. */
struct gt_gpu_meter *gt_gpu_meter_new(const struct gt_calendar *calendar);
void gt_gpu_meter_free(struct gt_gpu_meter *meter);

/* Adds a span in which the GPU was busy. `gap` explains the time before it, or is NULL. */
void gt_gpu_meter_add_span(struct gt_gpu_meter *meter, enum gt_use use, uint64_t start_ns,
                           uint64_t end_ns, const struct gt_gap *gap);

/* Counts the time up to `until_ns`. Where no work ran, it counts as `use`, or not at all if that is
 * GT_USE_COUNT. */
void gt_gpu_meter_pass_time(struct gt_gpu_meter *meter, uint64_t until_ns, enum gt_use use);

/* `copy_bytes` went in `direction`. */
void gt_gpu_meter_add_work(struct gt_gpu_meter *meter, enum gt_work_class work_class,
                           enum gt_direction direction, uint64_t copy_bytes,
                           const struct gt_entry *entry);
void gt_gpu_meter_add_collective(struct gt_gpu_meter *meter, uint64_t bytes,
                                 const struct gt_entry *entry);

/* Notes that the levels in `shown.total` held until `time_ns`. Call it before and after a change.
 */
void gt_gpu_meter_note_levels(struct gt_gpu_meter *meter, uint64_t time_ns);

/* Returns how much of a recent period was GT_USE_HOST, in gaps of a millisecond or more. */
uint64_t gt_gpu_meter_host_ns(const struct gt_gpu_meter *meter, uint64_t start_ns, uint64_t end_ns);

#endif
