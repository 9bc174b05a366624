/* The steps of a hook for a function of NCCL or RCCL, whose rows are in nccl.c.
 *
 * Unlike other hooks, these leave gt_reentry_depth at 0 during the real function, so the driver's
 * calls inside it are recorded as usual. Their own records have separate types and ids. */
#ifndef GT_PRELOAD_HOOK_NCCL_CALL_H
#define GT_PRELOAD_HOOK_NCCL_CALL_H

#include "preload/collectives/communicators.h"
#include "preload/record/thread.h"

/* Values of ncclResult_t. */
enum {
    GT_NCCL_SUCCESS = 0,
    GT_NCCL_IN_PROGRESS = 7,
};

enum {
    GT_NCCL_COPIES = 4 /* how many definitions of a function can be hooked; see DEFINE_HOOK */
};

typedef int gt_nccl_query(void *communicator, int *answer);

/* One library's definition of a hooked function, and what gtrace needs from the same library. */
struct gt_nccl_target {
    _Atomic(void *) real;
    _Atomic(gt_nccl_query *) count, user_rank, device;
    _Atomic(int (*)(int *)) version;
    _Atomic enum gt_vendor vendor;
    _Atomic uint64_t function_id;
};

enum gt_nccl_role {
    GT_NCCL_OTHER,
    GT_NCCL_MAKES, /* it makes a communicator, and so begins the trace */
    GT_NCCL_COLLECTIVE,
    GT_NCCL_STARTS_GROUP,
    GT_NCCL_ENDS_GROUP,
    GT_NCCL_SIMULATES_GROUP, /* it ends a group, and drops its collectives */
    GT_NCCL_POLLS,           /* it is recorded only as a part of a long wait */
};

struct gt_nccl_call {
    struct _pthread_cleanup_buffer cleanup;
    struct gt_nccl_target *target;
    const char *name;
    enum gt_nccl_role role;
    struct gt_thread *thread; /* NULL if the hook only forwards the call */
    struct gt_rec_collective_call record;
    struct gt_nccl_group *group; /* the thread's, in this copy of the library */
    bool is_muted;
    bool is_in_group;      /* a group is still open after the call */
    bool is_launching;     /* it may queue work for the thread's batches */
    uint64_t communicator; /* the id of a collective's communicator */
    struct gt_api *api;    /* NULL if this build has no back end for the library's vendor */
    int result, saved_errno;
};

/* Returns whether a hook must only forward its call: the library or another interposer has made it
 * inside another, or a signal handler has interrupted gtrace. */
bool gt_nccl_is_nested(void);

/* A hook calls these four in order, with the real function in the middle. Its `before` column runs
 * if gt_nccl_enter returns true. Its `after` column runs if gt_nccl_returned does, which means that
 * the call has succeeded or is in progress. Raise gt_reentry_depth first. */
bool gt_nccl_enter(struct gt_nccl_call *c, struct gt_nccl_target *target, const char *name,
                   enum gt_nccl_role role);
void gt_nccl_before_forward(struct gt_nccl_call *c);
bool gt_nccl_returned(struct gt_nccl_call *c, int result);
int gt_nccl_leave(struct gt_nccl_call *c);

/* Ends the thread's call, which an exception is leaving. */
void gt_nccl_unwind(void);

/* Fills in `facts`, and asks the library for those that gtrace lacks. Returns false if the handle
 * is not that of a communicator which is ready. */
bool gt_nccl_describe(const struct gt_nccl_call *c, void *handle,
                      struct gt_communicator_facts *facts);

/* For a collective's `before` column. `record` has the call's arguments. */
void gt_nccl_collective(struct gt_nccl_call *c, void *handle, struct gt_rec_collective record);

/* For the `after` column of ncclCommGetAsyncError. */
void gt_nccl_polled(struct gt_nccl_call *c, void *handle, int state);

/* For the `before` column of a function that destroys a communicator. */
void gt_nccl_end_communicator(const struct gt_nccl_call *c, void *handle);

#endif
