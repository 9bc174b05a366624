/* The way from any thread to the writer: buffers, and the ids of definitions. */
#ifndef GT_PRELOAD_OUTPUT_QUEUE_H
#define GT_PRELOAD_OUTPUT_QUEUE_H

#include "formats/trace/buffer.h"
#include "preload/base/os.h"

/* Lives as long as the process. */
struct gt_queue {
    struct gt_buffer *buffer;
    bool in_file; /* false if it dies with the process */
    struct gt_queue *older;
    /* The owner's: the tail, plus 1, at which it last gave up waiting. */
    uint64_t stuck_at;
    /* The writer's: */
    struct gt_buffer_view view;
    uint64_t stated_open_call;
};

extern struct gt_wakeup gt_writer_wakeup;

/* Makes the queue for definitions. */
bool gt_queue_start(void);

struct gt_queue *gt_queue_new(enum gt_buffer_role role);
struct gt_queue *gt_queue_newest(void);

/* For the queue's owner. Returns false if it is full, and wakes the writer once it is half full. */
bool gt_queue_try_put(struct gt_queue *queue, uint64_t order_ns, const struct gt_record *records,
                      size_t count);

/* A shortcut for most launches, which also returns false for the others. */
bool gt_queue_try_put_launch(struct gt_queue *queue, uint64_t order_ns,
                             const struct gt_rec_call *call, const struct gt_rec_work *work,
                             const struct gt_rec_launch *launch);

/* Like gt_queue_try_put, but if it is full, waits a bounded time for the writer, and then no more
 * until the writer has moved. The caller counts the loss. */
bool gt_queue_put(struct gt_queue *queue, uint64_t order_ns, const struct gt_record *records,
                  size_t count);

/* For a call that had no queue to go to. */
void gt_queue_count_loss(void);

/* Gives a definition or standing record its id, records it and returns the id. Takes a lock. */
uint64_t gt_define(struct gt_record *record);

/* The same, unless another thread has just done so. The id is kept in `*id`. */
uint64_t gt_define_once(_Atomic uint64_t *id, struct gt_record *record);

/* Says that no later record refers to this definition. */
void gt_retire(uint64_t id);

/* An id that was cached before a fork belongs to the parent's trace; 0 belongs to none. */
extern uint64_t gt_last_foreign_id;

static inline bool gt_is_defined(uint64_t id) {
    return id > gt_last_foreign_id;
}

/* In the child of a fork. Async-signal-safe. */
void gt_queue_reset_after_fork(void);

#endif
