#include "formats/buffer.h"

/* An entry is its size (32 bits), its order (64 bits) and rows. It never wraps: a size of 0, or
 * too little room for a header, sends the reader back to the start of the ring. */
enum {
    SIZE_BYTES = sizeof(uint32_t),
    ENTRY_HEADER_BYTES = SIZE_BYTES + sizeof(uint64_t),
    ROW_HEADER_BYTES = 3,
    PREFETCH_BYTES = 128,
};

static size_t largest_size(const struct gt_record *records, size_t count) {
    size_t bytes = ENTRY_HEADER_BYTES;
    for (const struct gt_record *record = records; record < records + count; record++) {
        const struct gt_layout *layout = &gt_layouts[record->type];
        bytes += ROW_HEADER_BYTES + layout->numbers * GT_VARINT_MAX_BYTES;
        for (unsigned text = 0; __builtin_expect(text < layout->texts, 0); text++) {
            bytes += GT_VARINT_MAX_BYTES + gt_record_text(record, text).size;
        }
    }
    return bytes;
}

/* gt_varint_put without its loop, for the times and ids in every call. It stores eight bytes. */
static inline uint8_t *put_number(uint8_t *out, uint64_t value) {
    if (__builtin_expect(value < 0x80, 1)) {
        *out = (uint8_t)value;
        return out + 1;
    }
    if (__builtin_expect(value >> 56 != 0, 0)) {
        return gt_varint_put(out, value);
    }
    value = (value & UINT64_C(0x00fffffff0000000)) << 4 | (value & UINT64_C(0x000000000fffffff));
    value = (value & UINT64_C(0x0fffc0000fffc000)) << 2 | (value & UINT64_C(0x00003fff00003fff));
    value = (value & UINT64_C(0x3f803f803f803f80)) << 1 | (value & UINT64_C(0x007f007f007f007f));
    unsigned last = (63U - (unsigned)__builtin_clzll(value)) / 8;
    value |= UINT64_C(0x8080808080808080) >> (64 - 8 * last);
    memcpy(out, &value, sizeof value);
    return out + last + 1;
}

static inline uint8_t *put_header(uint8_t *out, unsigned type, unsigned numbers, unsigned texts) {
    out[0] = (uint8_t)type;
    out[1] = (uint8_t)numbers;
    out[2] = (uint8_t)texts;
    return out + ROW_HEADER_BYTES;
}

static uint8_t *put_row(uint8_t *out, const struct gt_record *record) {
    const struct gt_layout *layout = &gt_layouts[record->type];
    out = put_header(out, record->type, layout->numbers, layout->texts);
    for (unsigned i = 0; i < layout->numbers; i++) {
        out = put_number(out, record->numbers[i]);
    }
    for (unsigned i = 0; i < layout->texts; i++) {
        out = gt_text_put(out, gt_record_text(record, i));
    }
    return out;
}

/* What a launch's rows need not say, since a reader takes missing numbers as zeros. */
enum {
    PLAIN_CALL_NUMBERS = offsetof(struct gt_rec_call, result) / sizeof(uint64_t),
    PLAIN_WORK_NUMBERS = offsetof(struct gt_rec_work, flags) / sizeof(uint64_t),
    PLAIN_LAUNCH_NUMBERS = offsetof(struct gt_rec_launch, flags) / sizeof(uint64_t),
    PLAIN_LAUNCH_BYTES =
        ENTRY_HEADER_BYTES + 3 * ROW_HEADER_BYTES +
        (PLAIN_CALL_NUMBERS + PLAIN_WORK_NUMBERS + PLAIN_LAUNCH_NUMBERS) * GT_VARINT_MAX_BYTES,
};

_Static_assert(sizeof(struct gt_rec_call) + sizeof(struct gt_rec_work) +
                       sizeof(struct gt_rec_launch) ==
                   (PLAIN_CALL_NUMBERS + 1 + PLAIN_WORK_NUMBERS + 2 + PLAIN_LAUNCH_NUMBERS + 4) *
                       sizeof(uint64_t),
               "is_plain_launch must check every field that is left out");

static inline bool is_plain_launch(const struct gt_record *records, size_t count) {
    if (count != 3 || records[0].type != GT_REC_CALL || records[1].type != GT_REC_WORK ||
        records[2].type != GT_REC_LAUNCH) {
        return false;
    }
    const struct gt_rec_launch *launch = &records[2].launch;
    uint64_t id = records[0].call.id;
    return !(records[0].call.result | records[1].work.flags | records[1].work.stall_ns |
             launch->flags | launch->cluster_x | launch->cluster_y | launch->cluster_z |
             (records[1].work.call ^ id) | (launch->call ^ id) | id >> 56);
}

static inline uint8_t *put_short_row(uint8_t *out, const struct gt_record *record,
                                     enum gt_record_type type, unsigned numbers, uint64_t coded_id,
                                     size_t id_bytes) {
    out = put_header(out, type, numbers, 0);
    memcpy(out, &coded_id, sizeof coded_id);
    out += id_bytes;
#pragma GCC unroll 16
    for (unsigned i = 1; i < numbers; i++) {
        out = put_number(out, record->numbers[i]);
    }
    return out;
}

/* Most entries are these, and the program waits while they are written. */
static inline uint8_t *put_plain_launch(uint8_t *out, const struct gt_record *records) {
    uint8_t id[GT_VARINT_MAX_BYTES] = {0};
    size_t id_bytes = (size_t)(put_number(id, records[0].call.id) - id);
    uint64_t coded_id;
    memcpy(&coded_id, id, sizeof coded_id);
    out = put_short_row(out, &records[0], GT_REC_CALL, PLAIN_CALL_NUMBERS, coded_id, id_bytes);
    out = put_short_row(out, &records[1], GT_REC_WORK, PLAIN_WORK_NUMBERS, coded_id, id_bytes);
    return put_short_row(out, &records[2], GT_REC_LAUNCH, PLAIN_LAUNCH_NUMBERS, coded_id, id_bytes);
}

bool gt_buffer_append(struct gt_buffer *buffer, uint64_t order_ns, const struct gt_record *records,
                      size_t count) {
    uint64_t head = atomic_load_explicit(&buffer->head, memory_order_relaxed);
    uint64_t tail = atomic_load_explicit(&buffer->tail, memory_order_acquire);
    uint64_t offset = head % buffer->capacity;
    bool plain_launch = is_plain_launch(records, count);
    uint64_t needed = plain_launch ? PLAIN_LAUNCH_BYTES : largest_size(records, count);
    uint64_t skipped = needed > buffer->capacity - offset ? buffer->capacity - offset : 0;
    if (head - tail + skipped + needed > buffer->capacity) {
        return false;
    }
    if (skipped >= ENTRY_HEADER_BYTES) {
        memset(buffer->data + offset, 0, SIZE_BYTES);
    }
    uint8_t *entry = buffer->data + (skipped ? 0 : offset);
    uint8_t *out = entry + ENTRY_HEADER_BYTES;
    if (plain_launch) {
        out = put_plain_launch(out, records);
    }
    for (size_t i = 0; i < count && !plain_launch; i++) {
        out = put_row(out, &records[i]);
    }
    /* The writer has read these lines on another processor, and they take a while to get back. */
    __builtin_prefetch(out + PREFETCH_BYTES, 1);
    uint32_t size = (uint32_t)(out - entry);
    memcpy(entry, &size, SIZE_BYTES);
    memcpy(entry + SIZE_BYTES, &order_ns, sizeof order_ns);
    atomic_store_explicit(&buffer->head, head + skipped + size, memory_order_release);
    return true;
}

void gt_buffer_open_call(struct gt_buffer *buffer, const struct gt_rec_open_call *call) {
    atomic_store_explicit(&buffer->open_thread, call->thread, memory_order_release);
    atomic_store_explicit(&buffer->open_function, call->function, memory_order_release);
    atomic_store_explicit(&buffer->open_start_ns, call->start_ns, memory_order_release);
    atomic_store_explicit(&buffer->open_id, call->id, memory_order_release);
}

void gt_buffer_close_call(struct gt_buffer *buffer) {
    atomic_store_explicit(&buffer->open_id, 0, memory_order_release);
}

bool gt_buffer_get_open_call(const struct gt_buffer *buffer, struct gt_rec_open_call *call) {
    call->id = atomic_load(&buffer->open_id);
    call->thread = atomic_load(&buffer->open_thread);
    call->function = atomic_load(&buffer->open_function);
    call->start_ns = atomic_load(&buffer->open_start_ns);
    return call->id && call->id == atomic_load(&buffer->open_id);
}

/* Returns 0 where the writer went back to the start. */
static uint32_t size_at(const struct gt_buffer *buffer, uint64_t offset) {
    uint32_t size = 0;
    if (buffer->capacity - offset >= ENTRY_HEADER_BYTES) {
        memcpy(&size, buffer->data + offset, SIZE_BYTES);
    }
    return size;
}

bool gt_buffer_peek(struct gt_buffer_view *view) {
    if (view->position >= view->head) {
        return false;
    }
    const struct gt_buffer *buffer = view->buffer;
    uint64_t offset = view->position % buffer->capacity;
    uint64_t skipped = 0;
    uint32_t size = size_at(buffer, offset);
    if (!size) {
        skipped = buffer->capacity - offset;
        offset = 0;
        size = size_at(buffer, offset);
    }
    if (size < ENTRY_HEADER_BYTES || size > buffer->capacity - offset ||
        skipped + size > view->head - view->position) {
        return false;
    }
    const uint8_t *entry = buffer->data + offset;
    memcpy(&view->order_ns, entry + SIZE_BYTES, sizeof view->order_ns);
    view->rows = (struct gt_cursor){entry + ENTRY_HEADER_BYTES, entry + size};
    view->next_position = view->position + skipped + size;
    return true;
}

/* A newer writer's extra fields are dropped, and those that an older one lacked are zero. */
static bool get_fields(struct gt_cursor *rows, unsigned numbers, unsigned texts,
                       struct gt_record *record) {
    const struct gt_layout *layout = &gt_layouts[record->type];
    struct gt_cursor in = *rows;
    for (unsigned i = 0; i < numbers; i++) {
        uint64_t value;
        if (in.at < in.end && *in.at < 0x80) {
            value = *in.at++;
        } else if (!gt_varint_get(&in, &value)) {
            return false;
        }
        if (i < layout->numbers) {
            record->numbers[i] = value;
        }
    }
    for (unsigned i = numbers; i < layout->numbers; i++) {
        record->numbers[i] = 0;
    }
    *rows = in;
    for (unsigned i = 0; i < texts || i < layout->texts; i++) {
        struct gt_text text = {"", 0};
        if (i < texts && !gt_text_get(rows, &text)) {
            return false;
        }
        if (i < layout->texts) {
            gt_record_set_text(record, i, text);
        }
    }
    return true;
}

bool gt_buffer_next_record(struct gt_cursor *rows, struct gt_record *record) {
    while (rows->end - rows->at >= ROW_HEADER_BYTES) {
        const uint8_t *header = rows->at;
        rows->at += ROW_HEADER_BYTES;
        record->type = gt_record_type_known(header[0]) ? header[0] : 0;
        if (!get_fields(rows, header[1], header[2], record)) {
            return false;
        }
        if (record->type) {
            return true;
        }
    }
    return false;
}
