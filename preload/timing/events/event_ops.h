/* What timing needs from a vendor. Handles are the vendor's own, and NULL means failure. */
#ifndef GT_PRELOAD_TIMING_EVENTS_EVENT_OPS_H
#define GT_PRELOAD_TIMING_EVENTS_EVENT_OPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum gt_progress {
    GT_DONE,
    GT_PENDING,
    GT_BROKEN, /* nothing more will finish in this context */
};

struct gt_event_ops {
    /* Makes the context current, and lets this thread poll during the program's captures. `saved`
     * is for `leave`, which undoes both. Everything but `record` and `wait_for_word` needs this. */
    bool (*enter)(void *context, int *saved);
    void (*leave)(int saved);
    /* May be NULL. While it returns false, the poller makes no call at all. */
    bool (*may_poll)(void);

    void *(*create_stream)(void); /* one that never waits for the program's */
    void *(*create_event)(void);
    void (*destroy_event)(void *event);
    bool (*record)(void *event, void *stream);
    /* On GT_BROKEN, `result` is the id of the error's definition. */
    enum gt_progress (*query)(void *event, uint64_t *result);
    bool (*elapsed)(void *from, void *to, float *milliseconds);

    /* Work that lasts as long as it is told to. Calibration samples it at `spin_ns`; a vendor with
     * no kernel that can time itself sets that to 0, and then queues the least work there is. */
    uint64_t spin_ns;
    void *(*load_spin)(void **module);
    bool (*launch_spin)(void *kernel, void *stream, uint64_t duration_ns);
    void (*unload_spin)(void *module);

    /* The rest may be NULL. */
    bool (*launches_block)(void);
    bool (*has_one_queue)(void); /* in hardware, for all of a context's streams */
    bool (*is_busy)(void *stream);
    /* For gates. The memory stays shared until the context ends; a stream waits until the 32-bit
     * word reaches the value. */
    bool (*share_memory)(void *memory, size_t bytes, uint64_t *device_address);
    bool (*wait_for_word)(void *stream, uint64_t device_address, uint32_t value);
    /* Launches a graph that records these events, with the kernel between each two. */
    bool (*launch_spin_graph)(void *kernel, void *stream, uint64_t duration_ns, void **events,
                              size_t count);
};

#endif
