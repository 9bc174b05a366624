/* A ring buffer of records that have not yet been compressed into a data frame. The buffer is
 * mapped from a file, so its contents survive if the process is killed. One thread (the
 * owner) appends and one thread drains; neither takes a lock. */
#ifndef GT_FORMATS_TRACE_BUFFER_H
#define GT_FORMATS_TRACE_BUFFER_H

#include <stdatomic.h>

#include "formats/trace/packed.h"
#include "formats/trace/varint.h"

enum {
    GT_MAX_BUFFER_BYTES = 16 << 20,
    /* An entry consists of its size (32 bits), its sort key (64 bits) and its rows, one for each
     * record. An entry never wraps around the end of the ring: a size of 0, or too little room for
     * this header, tells the reader to continue at the start. */
    GT_ENTRY_HEADER_BYTES = sizeof(uint32_t) + sizeof(uint64_t),
    GT_BUFFER_PREFETCH_BYTES = 128,
};

/* Buffers are drained in this order of roles, which puts every record after the records that it
 * refers to. */
enum gt_buffer_role {
    GT_BUFFER_DEFINITIONS,
    GT_BUFFER_CALLS,
    GT_BUFFER_READINGS,
};

/* The header of a ring buffer, followed by its data. `head` and `tail` count bytes since the buffer
 * was created, and never wrap. The owner commits an entry by advancing `head`. `tail` moves past an
 * entry only when a data frame in the file holds it. */
struct gt_buffer {
    uint64_t id, role, capacity;
    _Atomic uint64_t head;
    _Atomic uint64_t lost;
    /* The API call that the owner is executing. `open_id` is 0 when there is none. */
    _Atomic uint64_t open_id, open_thread, open_function, open_start_ns, open_origin;
    /* The same for a call of NCCL or RCCL, inside which the owner may make the call above. */
    _Atomic uint64_t outer_id, outer_thread, outer_function, outer_start_ns, outer_origin,
        outer_stack;
    _Atomic uint64_t tail; /* padded, to share no cache line with the owner's fields */
    uint64_t unused_2[15];
    uint8_t data[];
};

_Static_assert(sizeof(struct gt_buffer) == 256, "the buffer's header is part of the format");

/* Appends the records as one entry, so that either all of them are committed or none. Returns false
 * if the buffer is too full. */
bool gt_buffer_append(struct gt_buffer *buffer, uint64_t order_ns, const struct gt_record *records,
                      size_t count);

/* Space for one entry, from gt_buffer_reserve. The caller writes the rows and then calls
 * gt_buffer_commit. Both functions are inline because they run on the program's thread in every
 * launch. */
struct gt_buffer_room {
    uint8_t *rows;     /* NULL if the buffer is too full */
    uint64_t position; /* where the entry starts, in bytes since the buffer was created */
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
    /* Prefetch the space that later entries will take. The writer thread last read those cache
     * lines on another CPU, and getting them back for writing is slow. */
    __builtin_prefetch(room.rows + row_bytes + GT_BUFFER_PREFETCH_BYTES, 1);
    memcpy(room.rows - GT_ENTRY_HEADER_BYTES, &size, sizeof size);
    memcpy(room.rows - sizeof order_ns, &order_ns, sizeof order_ns);
    atomic_store_explicit(&buffer->head, room.position + size, memory_order_release);
}

/* Appends a launch's three records in the packed layout. gt_packed_fits must be true of them.
 * Returns false if the buffer is too full. */
static inline bool gt_buffer_append_packed(struct gt_buffer *buffer, uint64_t order_ns,
                                           const struct gt_rec_call *call,
                                           const struct gt_rec_work *work,
                                           const struct gt_rec_launch *launch) {
    size_t size = gt_packed_size(call);
    struct gt_buffer_room room = gt_buffer_reserve(buffer, size);
    if (room.rows) {
        gt_packed_put((struct gt_packed *)room.rows, call, work, launch);
        gt_buffer_commit(buffer, room, order_ns, size);
    }
    return room.rows;
}

static inline void gt_buffer_open_call(struct gt_buffer *buffer,
                                       const struct gt_rec_open_call *call) {
    atomic_store_explicit(&buffer->open_thread, call->thread, memory_order_release);
    atomic_store_explicit(&buffer->open_function, call->function, memory_order_release);
    atomic_store_explicit(&buffer->open_start_ns, call->start_ns, memory_order_release);
    atomic_store_explicit(&buffer->open_origin, call->origin, memory_order_release);
    atomic_store_explicit(&buffer->open_id, call->id, memory_order_release);
}

static inline void gt_buffer_close_call(struct gt_buffer *buffer) {
    atomic_store_explicit(&buffer->open_id, 0, memory_order_release);
}

void gt_buffer_open_outer_call(struct gt_buffer *buffer, const struct gt_rec_collective_call *call);

static inline void gt_buffer_close_outer_call(struct gt_buffer *buffer) {
    atomic_store_explicit(&buffer->outer_id, 0, memory_order_release);
}

/* Reads the call that the owner is executing or, with `is_outer`, its call of NCCL or RCCL. Safe
 * from any thread. Returns false if the owner is in no such call, or if that changed during the
 * read. */
bool gt_buffer_get_open_call(const struct gt_buffer *buffer, bool is_outer,
                             struct gt_rec_open_call *call);

/* The entries of a buffer that a reader has yet to read, from `position` up to `head`. Reading
 * tolerates damaged entries, but trusts the buffer's header, so the caller must have validated
 * fields such as `capacity`. */
struct gt_buffer_view {
    const struct gt_buffer *buffer;
    uint64_t position, head;
    /* gt_buffer_peek sets these fields to describe the entry at `position`. */
    uint64_t order_ns, next_position;
    struct gt_cursor rows;
};

/* Reads the header of the entry at `position`, without advancing. Returns false at the end of the
 * view or at a damaged entry; only in the second case is `position` less than `head`. */
bool gt_buffer_peek(struct gt_buffer_view *view);

/* Decodes the next record of an entry, skipping unknown types. The record's texts point into the
 * buffer. Returns false at the end of the entry, or at damage. */
bool gt_buffer_next_record(struct gt_cursor *rows, struct gt_record *record);

#endif
