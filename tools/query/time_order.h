/*
 * Sorts one trace's GPU operations, and the calls that can block a thread, into time order, and
 * works out what overlapped what. The trace does not deliver them in that order, so they are stored
 * (in a gt_spill, which overflows to a temporary file) until the whole trace has been read. Each
 * such call or operation is called an activity; the word has nothing to do with CUPTI's
 * activities.
 */
#ifndef GT_TOOLS_QUERY_TIME_ORDER_H
#define GT_TOOLS_QUERY_TIME_ORDER_H

#include "tools/base/spill.h"
#include "tools/symbols/sites.h"

/* Activities with the same start time are visited in this order. */
enum gt_activity_kind {
    GT_ACTIVITY_WINDOW_OPENS,
    /* Calls: */
    GT_ACTIVITY_COPY_CALL,
    GT_ACTIVITY_ALLOC_CALL,
    GT_ACTIVITY_FREE_CALL,
    GT_ACTIVITY_SYNC_CALL,
    GT_ACTIVITY_LOAD_CALL, /* a call that manages a context or loads code */
    /* Operations: */
    GT_ACTIVITY_UNTIMED, /* any that is not gt_op_is_on_timeline */
    GT_ACTIVITY_KERNEL,  /* also a whole graph launch */
    GT_ACTIVITY_COLLECTIVE,
    GT_ACTIVITY_COPY,
    GT_ACTIVITY_FILL, /* a memset or a prefetch */
    GT_ACTIVITY_WINDOW_CLOSES,
};

struct gt_activity {
    /* For a pageable copy, these take in its staging, since the program waits for that too. */
    uint64_t start_ns, end_ns;
    uint64_t call_id, call_start_ns, call_end_ns;
    const struct gt_site *site;     /* for a free, the site of the allocation */
    const struct gt_place *place;   /* where its own call was made */
    const struct gt_stream *stream; /* NULL unless the activity is an operation */
    union {
        const struct gt_kernel *kernel;     /* for a kernel; NULL for a graph launch */
        const struct gt_function *function; /* for any other call or operation */
    };
    union {
        uint64_t bytes;
        uint64_t shape;       /* for a kernel, a hash of its grid */
        uint64_t work_end_ns; /* for a wait, the later of its end and that of the work it queued */
    };
    union {
        struct {
            uint64_t host_address, device_address; /* for a copy between host and device */
        };
        struct {
            uint32_t blocks, block_threads; /* for a kernel; capped at UINT32_MAX */
            uint64_t dynamic_shared_bytes;
        };
        struct {
            void *owner;                    /* for a wait; see gt_time_order_add_wait */
            const struct gt_device *device; /* the GPU that it waited for; NULL if unknown */
        };
    };
    uint32_t thread; /* gt_thread.index */
    uint8_t kind, direction, host_kind;
    bool is_first : 1;             /* this is the first launch of its kernel */
    bool call_may_have_waited : 1; /* see gt_op.call_may_have_waited */
    bool is_within_launch : 1;     /* see gt_op.is_within_launch */
    bool is_inferred : 1; /* an operation that was not timed; any span that it has is inferred */
};

static inline bool gt_activity_is_call(const struct gt_activity *activity) {
    return activity->kind >= GT_ACTIVITY_COPY_CALL && activity->kind <= GT_ACTIVITY_LOAD_CALL;
}

static inline bool gt_activity_has_span(const struct gt_activity *activity) {
    return activity->kind >= GT_ACTIVITY_KERNEL && activity->kind <= GT_ACTIVITY_FILL;
}

static inline uint64_t gt_activity_ns(const struct gt_activity *activity) {
    return activity->end_ns - activity->start_ns;
}

/* Returns false for a call that is no activity. */
bool gt_activity_kind_of_call(const struct gt_call *call, enum gt_activity_kind *kind);
enum gt_activity_kind gt_activity_kind_of_op(const struct gt_op *op);

/* How much of an activity's duration overlapped with other work. */
struct gt_overlap {
    uint64_t kernel_ns; /* with kernels on the same GPU; for copies only */
    uint64_t busy_ns;   /* with any GPU operation of the process */
    /*
     * For copies only: the overlap with any thread's synchronizing call. Where several copies were
     * running, that time is divided equally among them.
     */
    uint64_t sync_ns;
};

/* `start` is called for every activity, in order of start time. Any callback may be NULL. */
struct gt_time_order_visitor {
    void (*start)(void *user, const struct gt_activity *activity);
    /* Called for copies and calls only, before the `start` of any activity at or after their end.
     */
    void (*end)(void *user, const struct gt_activity *activity, const struct gt_overlap *overlap);
    /* Called in place of `start` for a kernel that `is_within_launch`. */
    void (*node)(void *user, const struct gt_activity *kernel);
    void *user;
};

/* If `sites` is NULL, so is the `site` of every activity. */
struct gt_time_order *gt_time_order_new(struct gt_spill *spill, struct gt_sites *sites);
void gt_time_order_free(struct gt_time_order *order);

/*
 * Each gt_time_order_add function stores one event from the matching callback of a gt_visitor. That
 * visitor must have `wants_places` set, so that each activity's site can be found.
 */
void gt_time_order_add_call(struct gt_time_order *order, const struct gt_call *call);
void gt_time_order_add_op(struct gt_time_order *order, const struct gt_op *op, bool is_first);
void gt_time_order_add_memory(struct gt_time_order *order, const struct gt_memory_use *use);
void gt_time_order_add_window(struct gt_time_order *order, bool opened, uint64_t time_ns);

/*
 * In place of gt_time_order_add_call, stores any kind of wait (waits.h) as a GT_ACTIVITY_SYNC_CALL.
 * `op` is what the call queued, or NULL. The activity carries `owner` for the caller.
 */
void gt_time_order_add_wait(struct gt_time_order *order, const struct gt_call *call,
                            const struct gt_op *op, void *owner);
/* If the activity that was added last is this wait, tells it which GPU it waited for. */
void gt_time_order_add_sync(struct gt_time_order *order, const struct gt_sync *sync);

/*
 * Visits all the activities. Call it once, before the trace is freed, and then check the spill for
 * errors.
 */
void gt_time_order_visit(struct gt_time_order *order, const struct gt_time_order_visitor *visitor);

#endif
