/* Plays one trace back in the order of time: its GPU work, and the calls that can hold a thread up.
 * It keeps what it is given in a spill until the trace has been read. */
#ifndef GT_TOOLS_QUERY_TIME_ORDER_H
#define GT_TOOLS_QUERY_TIME_ORDER_H

#include "tools/base/spill.h"
#include "tools/symbols/sites.h"

/* Events that start together come in this order. */
enum gt_event_kind {
    GT_EVENT_WINDOW_OPENS,
    /* Calls: */
    GT_EVENT_COPY_CALL,
    GT_EVENT_ALLOC_CALL,
    GT_EVENT_FREE_CALL,
    GT_EVENT_SYNC_CALL,
    GT_EVENT_LOAD_CALL, /* it made a context, or loaded code */
    /* Operations: */
    GT_EVENT_UNTIMED,
    GT_EVENT_KERNEL, /* or a whole graph launch */
    GT_EVENT_COLLECTIVE,
    GT_EVENT_COPY,
    GT_EVENT_FILL, /* or a prefetch */
    GT_EVENT_WINDOW_CLOSES,
};

struct gt_event {
    uint64_t start_ns, end_ns;
    uint64_t call_id, call_start_ns, call_end_ns;
    const struct gt_site *site;     /* for a free, that of the allocation */
    const struct gt_stream *stream; /* an operation's */
    union {
        const struct gt_kernel *kernel;     /* a kernel's; NULL for a graph launch */
        const struct gt_function *function; /* for any other, its call's */
    };
    union {
        uint64_t bytes;
        uint64_t shape; /* a hash of a kernel's */
    };
    union {
        struct {
            uint64_t host_address, device_address; /* of a copy between the two */
        };
        struct {
            uint32_t blocks, block_threads; /* a kernel's; no more than fits */
            uint64_t dynamic_shared_bytes;
        };
    };
    uint32_t thread; /* its index */
    uint8_t kind, direction, host_kind;
    bool is_first : 1;  /* launch of its kernel */
    bool held_call : 1; /* as in gt_op */
};

static inline bool gt_event_is_call(const struct gt_event *event) {
    return event->kind >= GT_EVENT_COPY_CALL && event->kind <= GT_EVENT_LOAD_CALL;
}

static inline bool gt_event_has_span(const struct gt_event *event) {
    return event->kind >= GT_EVENT_KERNEL && event->kind <= GT_EVENT_FILL;
}

static inline uint64_t gt_event_ns(const struct gt_event *event) {
    return event->end_ns - event->start_ns;
}

/* How much of an event's time something else took too. */
struct gt_overlap {
    uint64_t kernel_ns; /* a kernel on its GPU; for copies only */
    uint64_t busy_ns;   /* any operation of the process */
    uint64_t sync_ns;   /* any thread's wait, shared among the copies that ran; for those only */
};

/* Either may be NULL. */
struct gt_time_order_visitor {
    void (*start)(void *user, const struct gt_event *event);
    /* For copies and calls, before any start that is not earlier than their end. */
    void (*end)(void *user, const struct gt_event *event, const struct gt_overlap *overlap);
    void *user;
};

struct gt_time_order *gt_time_order_new(struct gt_spill *spill, struct gt_sites *sites);
void gt_time_order_free(struct gt_time_order *playback);

/* From a visitor that wants places. */
void gt_time_order_add_call(struct gt_time_order *playback, const struct gt_call *call);
void gt_time_order_add_op(struct gt_time_order *playback, const struct gt_op *op, bool is_first);
void gt_time_order_add_memory(struct gt_time_order *playback, const struct gt_memory_use *use);
void gt_time_order_add_window(struct gt_time_order *playback, bool opened, uint64_t time_ns);

/* Once, before the trace is freed. The caller checks the spill for errors. */
void gt_time_order_play(struct gt_time_order *playback,
                        const struct gt_time_order_visitor *visitor);

#endif
