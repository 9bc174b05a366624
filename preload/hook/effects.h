/* What a row's `before` and `after` can say that a call does. The `add` functions are for after. */
#ifndef GT_PRELOAD_HOOK_EFFECTS_H
#define GT_PRELOAD_HOOK_EFFECTS_H

#include "preload/hook/call.h"

/* One side of a copy. */
struct gt_operand {
    enum gt_memory_kind kind;
    uint64_t address;
    uint64_t device_plus_1; /* for device memory */
};

static inline struct gt_operand gt_array_operand(const void *array) {
    return (struct gt_operand){GT_MEMORY_ARRAY, (uintptr_t)array, 0};
}

struct gt_rec_copy gt_copy_between(struct gt_operand to, struct gt_operand from, uint64_t bytes);
bool gt_copy_is_within_device(const struct gt_rec_copy *copy);

/* These two pass the copy or fill in c->copy. */
void gt_hook_queue_copy(struct gt_hook_call *c, struct gt_operand to, struct gt_operand from,
                        uint64_t bytes, void *stream, bool blocking_call);
void gt_hook_queue_fill(struct gt_hook_call *c, struct gt_operand to, uint64_t bytes, void *stream,
                        uint64_t flags);
void gt_hook_add_copy(struct gt_hook_call *c);
void gt_hook_add_fill(struct gt_hook_call *c, uint64_t value);

/* A batch of copies. `copy_at` may ask about arrays only once the call has `accepted` them. */
struct gt_batch {
    size_t count;
    struct gt_rec_copy (*copy_at)(const struct gt_batch *batch, size_t index, bool accepted);
    const void *to, *from;
    const size_t *sizes;
};

void gt_hook_queue_batch(struct gt_hook_call *c, struct gt_batch batch, void *stream);
void gt_hook_add_batch(struct gt_hook_call *c, struct gt_batch batch);

/* A negative device is the host. */
void gt_hook_add_prefetch(struct gt_hook_call *c, uint64_t address, uint64_t bytes, int device);

/* `plan` is the definition of what is in it, or 0 if that is not known. */
void gt_hook_add_graph(struct gt_hook_call *c, const void *graph, uint64_t plan,
                       enum gt_node_timing node_timing);

/* `context` is the one that it dies with, or NULL. */
void gt_hook_add_alloc(struct gt_hook_call *c, enum gt_memory_kind kind, uint64_t address,
                       uint64_t bytes, const struct gt_context *context);
void gt_hook_add_free(struct gt_hook_call *c, enum gt_memory_kind kind, uint64_t address,
                      uint64_t bytes);
void gt_hook_add_ordered_alloc(struct gt_hook_call *c, struct gt_operand operand, uint64_t bytes,
                               void *stream);
void gt_hook_add_ordered_free(struct gt_hook_call *c, uint64_t address, void *stream);

/* In an array and its smaller levels. With `layered`, the depth does not shrink. */
uint64_t gt_array_elements(uint64_t width, uint64_t height, uint64_t depth, bool layered,
                           unsigned levels);

/* The call queued something untimed that the stream has to wait for. */
void gt_hook_add_wait(struct gt_hook_call *c, void *stream, enum gt_wait_kind kind,
                      uint64_t handle);
void gt_hook_add_signal(struct gt_hook_call *c, void *stream, const void *event);
void gt_hook_add_stream_sync(struct gt_hook_call *c, void *stream);
void gt_hook_add_event_sync(struct gt_hook_call *c, const void *event);
void gt_hook_add_context_sync(struct gt_hook_call *c, struct gt_context *context);

void gt_hook_add_lifetime(struct gt_hook_call *c, enum gt_object object, bool ended,
                          const void *handle, uint64_t definition);
void gt_hook_add_stream(struct gt_hook_call *c, void *stream);

/* Before a capture begins, where there are chains. It counts as open for the length of the call. */
void gt_hook_announce_capture(struct gt_hook_call *c);

void gt_hook_add_capture(struct gt_hook_call *c, void *stream, bool ended);

/* Before a call that may end a context. Our events die with it, so with `drain` they are read
 * first. The hold, and c->locked, last until the hook returns. */
void gt_hook_hold(struct gt_hook_call *c, struct gt_context *context, bool drain,
                  uint64_t deadline_ns);
void gt_hook_release_held(struct gt_hook_call *c);

/* After it: the contexts have ended. */
void gt_hook_end_context(struct gt_hook_call *c, struct gt_context *context);
void gt_hook_end_held(struct gt_hook_call *c);

#endif
