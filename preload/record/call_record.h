/* One call of the program's, from the hook's entry to its return. After a thread's first call, and
 * while its buffer has room, none of this locks, allocates or enters the kernel. */
#ifndef GT_PRELOAD_RECORD_CALL_RECORD_H
#define GT_PRELOAD_RECORD_CALL_RECORD_H

#include "preload/record/thread.h"

enum {
    GT_RECORDS_PER_CALL = 4,
};

struct gt_call_record {
    struct gt_thread *thread;
    uint64_t id, start_ns, end_ns;
    int saved_errno;
    bool lost;
    bool muted; /* it began outside the window, so it is followed but not recorded */
    size_t count;
    struct gt_record records[GT_RECORDS_PER_CALL]; /* the first is the call */
};

/* With gt_reentry_depth raised. Returns false if the call cannot be recorded. */
bool gt_call_record_open(struct gt_call_record *call);

/* From here on, a reader of the trace sees the call as in flight. */
void gt_call_record_announce(struct gt_call_record *call, uint64_t function);

/* Gives the call its stack, unless stacks are off or it has one. It may change errno. */
void gt_call_record_add_stack(struct gt_call_record *call);

/* Just after the real call. */
void gt_call_record_stop(struct gt_call_record *call);

/* Must come before any gt_call_record_add. */
void gt_call_record_set_result(struct gt_call_record *call, uint64_t result);

/* Returns room for a record of what the call did. The caller sets every field. */
struct gt_record *gt_call_record_add(struct gt_call_record *call, enum gt_record_type type);

/* Returns false if any of the call's records was lost. */
bool gt_call_record_commit(struct gt_call_record *call);

/* In its place, for a call that launched one kernel and has added nothing. */
void gt_call_record_commit_launch(struct gt_call_record *call, struct gt_rec_work work,
                                  const struct gt_rec_launch *launch);

#endif
