/* The threads that annotate, and the ranges that are open. They are followed even while nothing is
 * recorded, so that a trace or a window can begin with them. */
#ifndef GT_PRELOAD_RECORD_OPEN_RANGES_H
#define GT_PRELOAD_RECORD_OPEN_RANGES_H

#include "preload/record/domain.h"
#include "preload/record/thread.h"

struct gt_annotation {
    struct gt_domain *domain;
    struct gt_rec_annotation record; /* without the ids of its thread and domain */
};

/* A push or start whose end is yet to come. */
struct gt_open_range {
    struct gt_annotation annotation;
    char *text; /* holds the record's */
    size_t text_room;
    bool known;      /* false where there was no room for it */
    bool is_trigger; /* it began the capture range */
};

struct gt_thread_ranges {
    /* For `stacks`. Its thread holds it from taking an annotation's time to recording it. */
    struct gt_spinlock latch;
    struct gt_identity identity;
    struct gt_range_stack *stacks;
    struct gt_thread_ranges *older, *newer;
};

/* The calling thread's, which this may make. NULL when out of memory. */
struct gt_thread_ranges *gt_open_ranges_own(void);

/* With its latch. These set the record's `range` to the depth, and return the range, or NULL if it
 * could not be kept. It is valid until the thread's next push. */
struct gt_open_range *gt_open_ranges_push(struct gt_thread_ranges *self,
                                          struct gt_annotation *push);
struct gt_open_range *gt_open_ranges_pop(struct gt_thread_ranges *self, struct gt_annotation *pop);

/* The `range` of a pop with nothing to end, or of a push for which there is no memory. */
#define GT_NO_DEPTH UINT64_MAX

/* All that follows needs the journal's lock. */

/* Returns NULL if it cannot be kept. */
struct gt_open_range *gt_open_ranges_start(const struct gt_thread_ranges *self,
                                           const struct gt_annotation *start);

/* Gives the end its start's domain. Returns whether that range began the capture range. */
bool gt_open_ranges_end(struct gt_annotation *end);

/* Between these two no thread annotates. */
void gt_open_ranges_hold(void);
void gt_open_ranges_release(void);

/* Meanwhile: puts each open range in the journal, oldest first, as begun no earlier than this. */
typedef void gt_annotation_writer(const struct gt_annotation *annotation,
                                  const struct gt_identity *thread);
void gt_open_ranges_restate(uint64_t earliest_ns, gt_annotation_writer *write);

/* The identity of that thread, if it annotates and has not ended. */
struct gt_identity *gt_open_ranges_find(uint64_t tid);

/* In the child of a fork, which keeps only the forking thread's pushes; or only their depth, if its
 * parent's trace has them. Async-signal-safe. */
void gt_open_ranges_reset_after_fork(bool parent_has_them);

#endif
