#include "formats/trace/buffer.h"

enum {
    ROW_HEADER_BYTES = 3
};

static size_t largest_size(const struct gt_record *records, size_t count) {
    size_t bytes = 0;
    for (const struct gt_record *record = records; record < records + count; record++) {
        const struct gt_layout *layout = &gt_layouts[record->type];
        bytes += ROW_HEADER_BYTES + layout->numbers * GT_VARINT_MAX_BYTES;
        for (unsigned text = 0; __builtin_expect(text < layout->texts, 0); text++) {
            bytes += GT_VARINT_MAX_BYTES + gt_record_text(record, text).size;
        }
    }
    return bytes;
}

/* Encodes like gt_varint_put but without a loop, which is faster for the large times and ids in
 * every call. It may store eight bytes even if the encoding is shorter. */
static inline uint8_t *put_number(uint8_t *out, uint64_t value) {
    if (__builtin_expect(value < 0x80, 1)) {
        *out = (uint8_t)value;
        return out + 1;
    }
    if (__builtin_expect(value >> 56 != 0, 0)) {
        return gt_varint_put(out, value);
    }
    /* Spread the 56 bits over eight bytes, seven bits in each. */
    value = (value & UINT64_C(0x00fffffff0000000)) << 4 | (value & UINT64_C(0x000000000fffffff));
    value = (value & UINT64_C(0x0fffc0000fffc000)) << 2 | (value & UINT64_C(0x00003fff00003fff));
    value = (value & UINT64_C(0x3f803f803f803f80)) << 1 | (value & UINT64_C(0x007f007f007f007f));
    /* Set the continuation bit in every byte before the last one that is not zero. */
    unsigned last = (63U - (unsigned)__builtin_clzll(value)) / 8;
    value |= UINT64_C(0x8080808080808080) >> (64 - 8 * last);
    memcpy(out, &value, sizeof value);
    return out + last + 1;
}

static uint8_t *put_row(uint8_t *out, const struct gt_record *record) {
    const struct gt_layout *layout = &gt_layouts[record->type];
    *out++ = (uint8_t)record->type;
    *out++ = (uint8_t)layout->numbers;
    *out++ = (uint8_t)layout->texts;
    for (unsigned i = 0; i < layout->numbers; i++) {
        out = put_number(out, record->numbers[i]);
    }
    for (unsigned i = 0; i < layout->texts; i++) {
        out = gt_text_put(out, gt_record_text(record, i));
    }
    return out;
}

static bool can_be_packed(const struct gt_record *records, size_t count) {
    return count == 3 && records[0].type == GT_REC_CALL && records[1].type == GT_REC_WORK &&
           records[2].type == GT_REC_LAUNCH && records[1].work.call == records[0].call.id &&
           records[2].launch.call == records[0].call.id &&
           gt_packed_fits(&records[0].call, &records[1].work, &records[2].launch);
}

bool gt_buffer_append(struct gt_buffer *buffer, uint64_t order_ns, const struct gt_record *records,
                      size_t count) {
    if (can_be_packed(records, count)) {
        return gt_buffer_append_packed(buffer, order_ns, &records[0].call, &records[1].work,
                                       &records[2].launch);
    }
    struct gt_buffer_room room = gt_buffer_reserve(buffer, largest_size(records, count));
    if (!room.rows) {
        return false;
    }
    uint8_t *out = room.rows;
    for (size_t i = 0; i < count; i++) {
        out = put_row(out, &records[i]);
    }
    gt_buffer_commit(buffer, room, order_ns, (size_t)(out - room.rows));
    return true;
}

void gt_buffer_open_outer_call(struct gt_buffer *buffer,
                               const struct gt_rec_collective_call *call) {
    atomic_store_explicit(&buffer->outer_thread, call->thread, memory_order_release);
    atomic_store_explicit(&buffer->outer_function, call->function, memory_order_release);
    atomic_store_explicit(&buffer->outer_start_ns, call->start_ns, memory_order_release);
    atomic_store_explicit(&buffer->outer_origin, call->origin, memory_order_release);
    atomic_store_explicit(&buffer->outer_stack, call->stack, memory_order_release);
    atomic_store_explicit(&buffer->outer_id, call->id, memory_order_release);
}

static bool get_outer_call(const struct gt_buffer *buffer, struct gt_rec_open_call *call) {
    call->id = atomic_load(&buffer->outer_id);
    call->thread = atomic_load(&buffer->outer_thread);
    call->function = atomic_load(&buffer->outer_function);
    call->start_ns = atomic_load(&buffer->outer_start_ns);
    call->origin = atomic_load(&buffer->outer_origin);
    call->stack = atomic_load(&buffer->outer_stack);
    return call->id && call->id == atomic_load(&buffer->outer_id);
}

bool gt_buffer_get_open_call(const struct gt_buffer *buffer, bool is_outer,
                             struct gt_rec_open_call *call) {
    if (is_outer) {
        return get_outer_call(buffer, call);
    }
    call->stack = 0;
    call->id = atomic_load(&buffer->open_id);
    call->thread = atomic_load(&buffer->open_thread);
    call->function = atomic_load(&buffer->open_function);
    call->start_ns = atomic_load(&buffer->open_start_ns);
    call->origin = atomic_load(&buffer->open_origin);
    return call->id && call->id == atomic_load(&buffer->open_id);
}

/* Returns the size of the entry at `offset`, or 0 if the owner wrapped to the ring's start
 * there. */
static uint32_t size_at(const struct gt_buffer *buffer, uint64_t offset) {
    uint32_t size = 0;
    if (buffer->capacity - offset >= GT_ENTRY_HEADER_BYTES) {
        memcpy(&size, buffer->data + offset, sizeof size);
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
    if (size < GT_ENTRY_HEADER_BYTES || size > buffer->capacity - offset ||
        skipped + size > view->head - view->position) {
        return false;
    }
    const uint8_t *entry = buffer->data + offset;
    memcpy(&view->order_ns, entry + sizeof size, sizeof view->order_ns);
    view->rows = (struct gt_cursor){entry + GT_ENTRY_HEADER_BYTES, entry + size};
    view->next_position = view->position + skipped + size;
    return true;
}

/* Decodes a row that holds `numbers` numbers and `texts` texts. Extra fields, from a later version
 * of gtrace, are dropped. Fields that an earlier version did not write are zero or empty. */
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

/* Decodes one of the three records of a gt_packed, chosen by the tag at the cursor. A damaged entry
 * may begin with the second or third tag. The gt_packed then overlaps the entry's header, but the
 * overlapping bytes are never read. */
static bool get_packed(struct gt_cursor *rows, struct gt_record *record) {
    unsigned tag = *rows->at;
    size_t left = sizeof(struct gt_packed) - (tag - GT_PACKED_CALL);
    if ((size_t)(rows->end - rows->at) < left) {
        return false;
    }
    gt_packed_get((const struct gt_packed *)(rows->at + left) - 1, tag, record);
    if (tag == GT_PACKED_CALL) {
        record->call.origin = gt_packed_origin_at(rows->at + left, rows->end);
    }
    rows->at += tag == GT_PACKED_LAUNCH ? left : 1;
    return true;
}

bool gt_buffer_next_record(struct gt_cursor *rows, struct gt_record *record) {
    while (rows->end - rows->at >= ROW_HEADER_BYTES) {
        if (*rows->at >= GT_PACKED_CALL) {
            return get_packed(rows, record);
        }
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
