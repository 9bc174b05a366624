#include "formats/buffer.h"

/* An entry is its size (32 bits), its order (64 bits) and rows. It never wraps: a size of 0, or
 * too little room for a header, sends the reader back to the start of the ring. */
enum {
    SIZE_BYTES = sizeof(uint32_t),
    ENTRY_HEADER_BYTES = SIZE_BYTES + sizeof(uint64_t),
    ROW_HEADER_BYTES = 3,
};

static size_t largest_size(const struct gt_record *records, size_t count) {
    size_t bytes = ENTRY_HEADER_BYTES;
    for (size_t i = 0; i < count; i++) {
        const struct gt_layout *layout = &gt_layouts[records[i].type];
        bytes += ROW_HEADER_BYTES + (layout->numbers + layout->texts) * GT_VARINT_MAX_BYTES;
        for (unsigned text = 0; text < layout->texts; text++) {
            bytes += gt_record_text(&records[i], text).size;
        }
    }
    return bytes;
}

static uint8_t *put_row(uint8_t *out, const struct gt_record *record) {
    const struct gt_layout *layout = &gt_layouts[record->type];
    unsigned numbers = layout->numbers;
    *out++ = (uint8_t)record->type;
    *out++ = (uint8_t)numbers;
    *out++ = (uint8_t)layout->texts;
    for (unsigned i = 0; i < numbers; i++) {
        out = gt_varint_put(out, record->numbers[i]);
    }
    for (unsigned i = 0; i < layout->texts; i++) {
        out = gt_text_put(out, gt_record_text(record, i));
    }
    return out;
}

bool gt_buffer_append(struct gt_buffer *buffer, uint64_t order_ns, const struct gt_record *records,
                      size_t count) {
    uint64_t head = atomic_load_explicit(&buffer->head, memory_order_relaxed);
    uint64_t tail = atomic_load_explicit(&buffer->tail, memory_order_acquire);
    uint64_t offset = head % buffer->capacity;
    uint64_t needed = largest_size(records, count);
    uint64_t skipped = needed > buffer->capacity - offset ? buffer->capacity - offset : 0;
    if (head - tail + skipped + needed > buffer->capacity) {
        return false;
    }
    if (skipped >= ENTRY_HEADER_BYTES) {
        memset(buffer->data + offset, 0, SIZE_BYTES);
    }
    uint8_t *entry = buffer->data + (skipped ? 0 : offset);
    uint8_t *out = entry + ENTRY_HEADER_BYTES;
    for (size_t i = 0; i < count; i++) {
        out = put_row(out, &records[i]);
    }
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
    for (unsigned i = 0; i < numbers || i < layout->numbers; i++) {
        uint64_t value = 0;
        if (i < numbers && !gt_varint_get(rows, &value)) {
            return false;
        }
        if (i < layout->numbers) {
            record->numbers[i] = value;
        }
    }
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
