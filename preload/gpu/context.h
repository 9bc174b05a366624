/* The program's GPU contexts. Their memory is reused but never freed, so a thread that races with
 * the end of one reads stale values, not unmapped ones. */
#ifndef GT_PRELOAD_GPU_CONTEXT_H
#define GT_PRELOAD_GPU_CONTEXT_H

#include "preload/base/os.h"
#include "preload/timing/events/anchor.h"
#include "preload/timing/events/gate.h"
#include "preload/timing/events/mark_pool.h"
#include "preload/timing/events/single_queue.h"

struct gt_device {
    unsigned ordinal;
    uint64_t id, calibration; /* definitions; 0 until there is one */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps threads off shared lines */
struct gt_context {
    _Atomic(void *)
        handle; /* NULL once it has ended. A driver reuses handles; we never reuse ids */
    _Atomic uint64_t id;
    enum gt_context_kind kind;
    struct gt_device *device;
    const struct gt_event_ops *ops;
    struct gt_context *older;
    _Atomic enum gt_timing_status timing; /* GT_TIMED, or why nothing here is */
    bool gated, has_one_queue;
    struct gt_gates *gates;
    struct gt_single_queue traffic;

    /* The legacy stream and the blocking streams wait for each other. These count their work. */
    _Atomic uint64_t legacy_work, blocking_work;
    _Atomic uint64_t barriers; /* waits that hold up every stream */
    _Atomic(struct gt_stream *) legacy_stream;

    /* Between the hooks and the poller: */
    _Alignas(GT_CACHE_LINE_BYTES) _Atomic(struct gt_mark *) submitted; /* newest first */
    _Atomic uint64_t submitted_count;
    _Alignas(GT_CACHE_LINE_BYTES) _Atomic uint64_t
        settled_count;      /* recorded, with an anchor after them; or given up */
    _Atomic bool refused;   /* an event was, perhaps for a fault that no mark will show */
    _Atomic unsigned holds; /* the poller keeps out while there are any */

    /* The poller's: */
    struct gt_mark *first_pending, *last_pending;
    uint64_t read_count, anchored_ns;
    struct gt_anchors anchors;

    _Alignas(GT_CACHE_LINE_BYTES) struct gt_mark_pool pool;
};

/* Every context there has been room for, live or ended, follows from this one. */
struct gt_context *gt_context_newest(void);

/* Lock-free. NULL if it is not known. */
struct gt_context *gt_context_find(const void *handle);

/* Returns the known context, or makes it known. `fresh` says that the program has queued nothing
 * there, so that the device can be calibrated. NULL if the context cannot be used. */
struct gt_context *gt_context_adopt(void *handle, enum gt_context_kind kind,
                                    struct gt_device *device, const struct gt_event_ops *ops,
                                    bool fresh);

/* For a vendor whose events outlive their context, just before its end, while the caller holds it
 * and has it current. Nothing more is timed there. */
void gt_context_destroy_events(struct gt_context *context);

/* After the driver has destroyed a context that the caller holds (see gt_poller_hold). Returns the
 * id that it had, or 0 if another thread was first. */
uint64_t gt_context_end(struct gt_context *context);

#endif
