/* Builds the records of one API call of the program. A hook calls the gt_call_record_* functions in
 * this order: open, announce, (the real function), stop, set_result, add, commit.
 *
 * In the usual case, only gt_call_record_add_stack locks or allocates. The exceptions are a
 * thread's first call, a closed recording window and a full buffer. Otherwise the only system call
 * is to wake the writer when the buffer is half full. */
#ifndef GT_PRELOAD_RECORD_CALL_RECORD_H
#define GT_PRELOAD_RECORD_CALL_RECORD_H

#include "preload/record/thread.h"

enum {
    GT_RECORDS_PER_CALL = 4,
};

/* The records of one call while it is in progress. The structure lives on the hook's stack. */
struct gt_call_record {
    struct gt_thread *thread;
    uint64_t id, start_ns, end_ns;
    int saved_errno;
    bool lost; /* some of its records did not fit in the buffer */
    /* The call began outside the recording window. Its records are dropped, except those that
     * gt_pending_allocations_add keeps, or unless it hangs until recording is resumed. */
    bool muted;
    size_t count;
    struct gt_record records[GT_RECORDS_PER_CALL]; /* the first is the CALL record */
};

/* Prepares `call` to be recorded in the calling thread's buffer. Returns false if the thread cannot
 * get a buffer, in which case the call cannot be recorded. The caller must have raised
 * gt_reentry_depth. */
bool gt_call_record_open(struct gt_call_record *call);

/* Gives the call its id and start time. If the recording window is open, it also notes the call in
 * the thread's buffer, so that a reader sees it as in progress. `function` is the id of the API
 * function's definition, and `origin` may be 0. */
void gt_call_record_announce(struct gt_call_record *call, uint64_t function, uint64_t origin);

/* Gives an announced call another origin. Call it before any gt_call_record_add. */
void gt_call_record_set_origin(struct gt_call_record *call, uint64_t origin);

/* Attaches the thread's stack to the call, unless stacks are off, or the call is muted or already
 * has one. It may change errno. */
void gt_call_record_add_stack(struct gt_call_record *call);

/* Call it as soon as the real call has returned. It saves errno and takes the end time. */
void gt_call_record_stop(struct gt_call_record *call);

/* Stores the id of the definition of the call's error code. Call it before any gt_call_record_add,
 * which may move the CALL record into the buffer. */
void gt_call_record_set_result(struct gt_call_record *call, uint64_t result);

/* Returns space for one more record of what the call did. The caller must set every field. If
 * `records` is full, its contents are first appended to the buffer. */
struct gt_record *gt_call_record_add(struct gt_call_record *call, enum gt_record_type type);

/* Appends the remaining records to the thread's buffer, and ends the call. Returns false if any of
 * the call's records was lost. */
bool gt_call_record_commit(struct gt_call_record *call);

/* A faster replacement for gt_call_record_commit, for a call that launched one kernel and has not
 * used gt_call_record_add. */
void gt_call_record_commit_launch(struct gt_call_record *call, struct gt_rec_work work,
                                  const struct gt_rec_launch *launch);

#endif
