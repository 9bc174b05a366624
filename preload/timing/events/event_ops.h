/* The driver calls that timing with events needs, which each vendor's back end provides. Handles
 * are the vendor's own. A function that returns a handle returns NULL on failure. */
#ifndef GT_PRELOAD_TIMING_EVENTS_EVENT_OPS_H
#define GT_PRELOAD_TIMING_EVENTS_EVENT_OPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum gt_progress {
    GT_DONE,
    GT_PENDING,
    GT_BROKEN, /* nothing more will finish in this context, as after a GPU fault */
};

struct gt_event_ops {
    /* Makes the context current, and lets this thread query events while the program is capturing
     * a graph. `leave` undoes both, given the value that `enter` saved. All the functions below but
     * `record` and `wait_for_word` must be called between the two. */
    bool (*enter)(void *context, int *saved);
    void (*leave)(int saved);
    /* May be NULL. While it returns false, the poller makes no driver call at all. */
    bool (*may_poll)(void);

    void *(*create_stream)(void); /* a stream that never waits for the program's streams */
    void *(*create_event)(void);
    void (*destroy_event)(void *event);
    bool (*record)(void *event, void *stream);
    /* On GT_BROKEN, sets `*result` to the id of the error's definition. */
    enum gt_progress (*query)(void *event, uint64_t *result);
    bool (*elapsed)(void *from, void *to, float *milliseconds);

    /* For calibration: a kernel that spins for a given time, and the duration to calibrate with. A
     * vendor that has no such kernel sets `spin_ns` to 0, and launches the shortest work it can. */
    uint64_t spin_ns;
    void *(*load_spin)(void **module);
    bool (*launch_spin)(void *kernel, void *stream, uint64_t duration_ns);
    void (*unload_spin)(void *module);

    /* The rest may be NULL. */
    bool (*launches_block)(void); /* as with CUDA_LAUNCH_BLOCKING=1 */
    bool (*has_one_queue)(void);  /* all of a context's streams share one hardware queue */
    bool (*is_busy)(void *stream);
    /* For gates. The first lets the GPU read host memory until the context ends. The second makes a
     * stream wait until a 32-bit word in that memory reaches the value. */
    bool (*share_memory)(void *memory, size_t bytes, uint64_t *device_address);
    bool (*wait_for_word)(void *stream, uint64_t device_address, uint32_t value);
    /* Launches a graph that records these events, with the spin kernel between each pair. */
    bool (*launch_spin_graph)(void *kernel, void *stream, uint64_t duration_ns, void **events,
                              size_t count);
};

#endif
