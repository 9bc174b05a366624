/* A ring of records that are not yet in a frame. It lies in the trace file, mapped, so that it
 * outlives the process. One thread appends and one drains; neither takes a lock. */
#ifndef GT_FORMATS_BUFFER_H
#define GT_FORMATS_BUFFER_H

#include <stdatomic.h>

#include "formats/varint.h"

enum {
    GT_MAX_BUFFER_BYTES = 16 << 20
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

void gt_buffer_open_call(struct gt_buffer *buffer, const struct gt_rec_open_call *call);
void gt_buffer_close_call(struct gt_buffer *buffer);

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
