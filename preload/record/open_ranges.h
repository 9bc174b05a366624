/* Tracks the threads that make annotations, and their NVTX and ROCTx ranges that are still open.
 * Ranges are tracked even while nothing is recorded. When a trace or a recording window begins, the
 * open ranges are "restated": their beginnings are recorded then. */
#ifndef GT_PRELOAD_RECORD_OPEN_RANGES_H
#define GT_PRELOAD_RECORD_OPEN_RANGES_H

#include "preload/record/domain.h"
#include "preload/record/thread.h"

struct gt_annotation {
    struct gt_domain *domain;
    struct gt_rec_annotation record; /* its `thread` and `domain` ids are not filled in yet */
};

/* A range that has been pushed or started, and not yet popped or ended. */
struct gt_open_range {
    struct gt_annotation annotation;
    char *text; /* owns the bytes of the annotation's text */
    size_t text_room;
    /* False if the range must not be restated: there was no memory to copy it, or it is already in
     * the trace of the parent process. */
    bool known;
    bool is_trigger; /* this range began a capture range, and will end it */
};

/* The state of one thread that makes annotations. It is freed when the thread ends. */
struct gt_thread_ranges {
    /* Guards `stacks`. The thread holds this spinlock from reading an annotation's time until it
     * has recorded the annotation. Other threads take it only through gt_open_ranges_hold. */
    struct gt_spinlock spinlock;
    struct gt_identity identity;
    struct gt_range_stack *stacks; /* a list, with one stack of pushed ranges for each domain */
    struct gt_thread_ranges *older, *newer; /* guarded by gt_recording_lock */
};

/* Returns the calling thread's state, or NULL when out of memory. The thread's first call creates
 * the state, and takes gt_recording_lock to do so. */
struct gt_thread_ranges *gt_open_ranges_own(void);

/* Pushes a range on the thread's stack for its domain, and sets `push->record.range` to the depth,
 * counted from 0. Returns the range, which is valid until the thread's next push, or NULL if the
 * range is not tracked. Needs the thread's spinlock. */
struct gt_open_range *gt_open_ranges_push(struct gt_thread_ranges *thread,
                                          struct gt_annotation *push);

/* Pops the thread's innermost range in the domain, and sets `pop->record.range` to its depth.
 * Returns the range, which is valid until the thread's next push, or NULL if there is none or it
 * was not tracked. Needs the thread's spinlock. */
struct gt_open_range *gt_open_ranges_pop(struct gt_thread_ranges *thread,
                                         struct gt_annotation *pop);

/* The `range` of a pop that has no matching push, or of a push that ran out of memory. */
#define GT_NO_DEPTH UINT64_MAX

/* The functions below need gt_recording_lock, except gt_open_ranges_reset_after_fork. */

/* Tracks a started range, which any thread may end. Returns NULL if there are too many, or when out
 * of memory. */
struct gt_open_range *gt_open_ranges_start(const struct gt_thread_ranges *thread,
                                           const struct gt_annotation *start);

/* Stops tracking a started range, and copies its domain into `end`. Returns whether that range
 * began the capture range. */
bool gt_open_ranges_end(struct gt_annotation *end);

/* Takes the spinlocks of all annotating threads, so that no annotation is made until
 * gt_open_ranges_release. */
void gt_open_ranges_hold(void);
void gt_open_ranges_release(void);

typedef void gt_annotation_writer(const struct gt_annotation *annotation,
                                  const struct gt_identity *thread);

/* Calls `write` for each open range, oldest first. A range that began before `earliest_ns` is given
 * that time instead. The caller must also have called gt_open_ranges_hold. */
void gt_open_ranges_restate(uint64_t earliest_ns, gt_annotation_writer *write);

/* Returns the identity of the thread with this tid, or NULL if it has ended or has made no
 * annotation. */
struct gt_identity *gt_open_ranges_find(uint64_t tid);

/* Call it in the child of a fork. Only the forking thread's pushed ranges are kept. If
 * `parent_recorded_them` is true, those ranges still count toward the depth, but are left out of
 * the child's trace. Async-signal-safe. */
void gt_open_ranges_reset_after_fork(bool parent_recorded_them);

#endif
