/* Carries records from any thread to the writer thread. A queue wraps one ring buffer, and only its
 * owner appends to it. This module also gives definitions their ids, and sends them through a queue
 * that all threads share. */
#ifndef GT_PRELOAD_OUTPUT_QUEUE_H
#define GT_PRELOAD_OUTPUT_QUEUE_H

#include "formats/trace/buffer.h"
#include "preload/base/os.h"

/* A queue is never freed. */
struct gt_queue {
    struct gt_buffer *buffer;
    bool in_file; /* false if the buffer is in anonymous memory, and would not survive a kill */
    struct gt_queue *older;
    /* If a wait for room has timed out, this is the buffer's `tail` at that time, plus 1; otherwise
     * it is 0. Only the queue's owner uses it. */
    uint64_t stuck_at;
    /* The writer thread's position in the buffer. Only that thread uses it. */
    struct gt_buffer_view view;
    /* The id of the call in the last OPEN_CALL record that the writer wrote for this buffer in the
     * current segment, or 0. The second is for a call of NCCL or RCCL. */
    uint64_t written_open_calls[2];
    /* The id of the owner's call in progress if that began outside the recording window, or 0. The
     * writer adds GT_SHOWN_CALL to it before it writes an OPEN_CALL record for the call. */
    _Atomic uint64_t muted_call;
};

#define GT_SHOWN_CALL (UINT64_C(1) << 63)

/* True from when `gtrace control` resumes recording until the window next closes. */
extern _Atomic bool gt_queue_shows_muted_calls;

extern struct gt_wakeup gt_writer_wakeup;

/* Creates the queue for definitions. Returns false when out of memory. */
bool gt_queue_start(void);

/* Creates a queue that the caller owns and the writer drains. Returns NULL when out of memory. */
struct gt_queue *gt_queue_new(enum gt_buffer_role role);

/* Returns the head of the list of all queues, which `older` links. Lock-free. */
struct gt_queue *gt_queue_newest(void);

/* Appends the records as one entry, which the writer will sort by `order_ns`. Only the queue's
 * owner may call it. Returns false if the buffer is full. Wakes the writer if the buffer is over
 * half full. */
bool gt_queue_try_put(struct gt_queue *queue, uint64_t order_ns, const struct gt_record *records,
                      size_t count);

/* A faster gt_queue_try_put for the three records of a launch. It also returns false if they do not
 * fit the packed layout. */
bool gt_queue_try_put_launch(struct gt_queue *queue, uint64_t order_ns,
                             const struct gt_rec_call *call, const struct gt_rec_work *work,
                             const struct gt_rec_launch *launch);

/* Like gt_queue_try_put, but waits about a second for the writer if the buffer is full. After such
 * a wait has timed out, later calls do not wait until the writer has drained something. If it
 * returns false, the caller must count the loss. */
bool gt_queue_put(struct gt_queue *queue, uint64_t order_ns, const struct gt_record *records,
                  size_t count);

/* Notes that the owner is in a call that began outside the recording window. Readers of the buffer
 * do not see it. */
void gt_queue_open_muted_call(struct gt_queue *queue, struct gt_rec_open_call call);

/* Ends that call. Returns true if the trace shows it as open, so that it needs a CALL record. */
bool gt_queue_close_muted_call(struct gt_queue *queue);

/* For the writer: reads the owner's muted call, if recording has been resumed and the call started
 * by `started_by_ns`. If it returns true, so will gt_queue_close_muted_call. */
bool gt_queue_show_muted_call(struct gt_queue *queue, uint64_t started_by_ns,
                              struct gt_rec_open_call *call);

/* Counts one lost call, for a caller that has no queue of its own to count it in. */
void gt_queue_count_loss(void);

/* Gives the record the next id, queues it, and returns the id. The record must be a definition, or
 * have the role STANDING in formats/trace/schema.h. Any thread may call this. It takes a lock, and
 * may wait as gt_queue_put does. */
uint64_t gt_define(struct gt_record *record);

/* Like gt_define, but also stores the id in `*id`. If `*id` is already defined in this trace, it
 * only returns that id. */
uint64_t gt_define_once(_Atomic uint64_t *id, struct gt_record *record);

/* Records that no later record will refer to this definition, so that the writer can drop it.
 * Ignores an id that is not defined in this trace. */
void gt_retire(uint64_t id);

/* Consecutive ids. A zeroed range is empty. */
struct gt_id_range {
    uint64_t first, count;
};

/* Queues a group of definitions as one entry, retires the group that has `ids`, and sets `ids` to
 * the new group's. Field 1 of each record after the first is set to the first one's id. Returns
 * false, and changes no id, if the buffer is full or the lock is taken for longer than `wait_ns`.
 * So the writer thread can call it too. */
bool gt_redefine(struct gt_id_range *ids, struct gt_record *records, size_t count,
                 uint64_t wait_ns);

/* The highest id that was given out before this process was forked, or 0. */
extern uint64_t gt_last_inherited_id;

/* Returns whether the id belongs to this process's trace. That is false for 0, and for an id that
 * was cached before a fork, which belongs to the parent's trace. */
static inline bool gt_is_defined(uint64_t id) {
    return id > gt_last_inherited_id;
}

/* Call it in the child of a fork, to abandon the parent's queues. Async-signal-safe. */
void gt_queue_reset_after_fork(void);

#endif
