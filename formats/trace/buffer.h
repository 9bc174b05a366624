/* A ring of records that are not yet in a frame. It lies in the trace file, mapped, so that it
 * outlives the process. One thread appends and one drains; neither takes a lock. */
#ifndef GT_FORMATS_TRACE_BUFFER_H
#define GT_FORMATS_TRACE_BUFFER_H

#include <stdatomic.h>

#include "formats/trace/packed.h"
#include "formats/trace/varint.h"

enum {
    GT_MAX_BUFFER_BYTES = 16 << 20,
    /* An entry is its size (32 bits), its order (64 bits) and rows. It never wraps: a size of 0, or
     * too little room for this header, sends the reader back to the start of the ring. */
    GT_ENTRY_HEADER_BYTES = sizeof(uint32_t) + sizeof(uint64_t),
    GT_BUFFER_PREFETCH_BYTES = 128,
};

/* Buffers drain in this order, which puts every record after those that it refers to. */
enum gt_buffer_role {
    GT_BUFFER_DEFINITIONS,
    GT_BUFFER_CALLS,
    GT_BUFFER_READINGS,
};

/* `head` and `tail` count bytes since the start and never wrap. An entry is committed by raising
 * `head`; `tail` passes it only once it is in a frame in the file. */
struct gt_buffer {
    uint64_t id, role, capacity;
    _Atomic uint64_t head;
    _Atomic uint64_t lost;
    /* The call that the owner is in, unless `open_id` is 0. */
    _Atomic uint64_t open_id, open_thread, open_function, open_start_ns;
    uint64_t unused_1[7];
    _Atomic uint64_t tail; /* away from the owner's cache lines */
    uint64_t unused_2[15];
    uint8_t data[];
};

_Static_assert(sizeof(struct gt_buffer) == 256, "the buffer's header is part of the format");

/* Commits the records as one entry: all or none. Returns false if there is no room now. */
bool gt_buffer_append(struct gt_buffer *buffer, uint64_t order_ns, const struct gt_record *records,
                      size_t count);

/* Its steps are inline, since a launch's caller waits for them. */
struct gt_buffer_room {
    uint8_t *rows;     /* NULL if there is none now */
    uint64_t position; /* of the entry */
};

static inline struct gt_buffer_room gt_buffer_reserve(struct gt_buffer *buffer, size_t row_bytes) {
    uint64_t head = atomic_load_explicit(&buffer->head, memory_order_relaxed);
    uint64_t tail = atomic_load_explicit(&buffer->tail, memory_order_acquire);
    uint64_t offset = head % buffer->capacity;
    uint64_t needed = GT_ENTRY_HEADER_BYTES + row_bytes;
    uint64_t skipped = needed > buffer->capacity - offset ? buffer->capacity - offset : 0;
    if (head - tail + skipped + needed > buffer->capacity) {
        return (struct gt_buffer_room){0};
    }
    if (skipped >= GT_ENTRY_HEADER_BYTES) {
        memset(buffer->data + offset, 0, sizeof(uint32_t));
    }
    return (struct gt_buffer_room){buffer->data + (skipped ? 0 : offset) + GT_ENTRY_HEADER_BYTES,
                                   head + skipped};
}

static inline void gt_buffer_commit(struct gt_buffer *buffer, struct gt_buffer_room room,
                                    uint64_t order_ns, size_t row_bytes) {
    uint32_t size = (uint32_t)(GT_ENTRY_HEADER_BYTES + row_bytes);
    /* The writer has read these lines on another processor, and they take a while to get back. */
    __builtin_prefetch(room.rows + row_bytes + GT_BUFFER_PREFETCH_BYTES, 1);
    memcpy(room.rows - GT_ENTRY_HEADER_BYTES, &size, sizeof size);
    memcpy(room.rows - sizeof order_ns, &order_ns, sizeof order_ns);
    atomic_store_explicit(&buffer->head, room.position + size, memory_order_release);
}

/* For records that gt_packed_fits. */
static inline bool gt_buffer_append_packed(struct gt_buffer *buffer, uint64_t order_ns,
                                           const struct gt_rec_call *call,
                                           const struct gt_rec_work *work,
                                           const struct gt_rec_launch *launch) {
    struct gt_buffer_room room = gt_buffer_reserve(buffer, sizeof(struct gt_packed));
    if (room.rows) {
        gt_packed_put((struct gt_packed *)room.rows, call, work, launch);
        gt_buffer_commit(buffer, room, order_ns, sizeof(struct gt_packed));
    }
    return room.rows;
}

static inline void gt_buffer_open_call(struct gt_buffer *buffer,
                                       const struct gt_rec_open_call *call) {
    atomic_store_explicit(&buffer->open_thread, call->thread, memory_order_release);
    atomic_store_explicit(&buffer->open_function, call->function, memory_order_release);
    atomic_store_explicit(&buffer->open_start_ns, call->start_ns, memory_order_release);
    atomic_store_explicit(&buffer->open_id, call->id, memory_order_release);
}

static inline void gt_buffer_close_call(struct gt_buffer *buffer) {
    atomic_store_explicit(&buffer->open_id, 0, memory_order_release);
}

/* For any thread. Returns false if the owner is in no call, or just moving between two. */
bool gt_buffer_get_open_call(const struct gt_buffer *buffer, struct gt_rec_open_call *call);

/* The entries from `position` to `head`. Their bytes may be damaged; nothing else may. */
struct gt_buffer_view {
    const struct gt_buffer *buffer;
    uint64_t position, head;
    /* The entry at `position`, after gt_buffer_peek: */
    uint64_t order_ns, next_position;
    struct gt_cursor rows;
};

/* Returns false at the end, or at damage, where `position` stays short of `head`. */
bool gt_buffer_peek(struct gt_buffer_view *view);

/* The next record of an entry, skipping unknown types. Its texts point into the buffer. */
bool gt_buffer_next_record(struct gt_cursor *rows, struct gt_record *record);

#endif
