#include "tools/base/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"

/* Returns where the new bytes go. */
static char *extend(struct gt_buffer *buffer, size_t size) {
    buffer->data = gt_reserve(buffer->data, &buffer->capacity, buffer->size + size + 1, 1);
    char *room = buffer->data + buffer->size;
    buffer->size += size;
    room[size] = '\0';
    return room;
}

void gt_buffer_add(struct gt_buffer *buffer, const char *bytes, size_t size) {
    if (size) {
        memcpy(extend(buffer, size), bytes, size);
    }
}

void gt_buffer_put(struct gt_buffer *buffer, const char *text) {
    gt_buffer_add(buffer, text, strlen(text));
}

void gt_buffer_repeat(struct gt_buffer *buffer, char byte, size_t count) {
    memset(extend(buffer, count), byte, count);
}

void gt_buffer_vprintf(struct gt_buffer *buffer, const char *format, va_list arguments) {
    char small[128];
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(small, sizeof small, format, arguments);
    if (size >= (int)sizeof small) {
        vsnprintf(extend(buffer, (size_t)size), (size_t)size + 1, format, again);
    } else if (size > 0) {
        gt_buffer_add(buffer, small, (size_t)size);
    }
    va_end(again);
}

void gt_buffer_printf(struct gt_buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    gt_buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

const char *gt_buffer_text(const struct gt_buffer *buffer) {
    return buffer->data ? buffer->data : "";
}

char *gt_buffer_take(struct gt_buffer *buffer) {
    extend(buffer, 0);
    char *text = buffer->data;
    *buffer = (struct gt_buffer){0};
    return text;
}

void gt_buffer_clear(struct gt_buffer *buffer) {
    buffer->size = 0;
    if (buffer->data) {
        buffer->data[0] = '\0';
    }
}

void gt_buffer_free(struct gt_buffer *buffer) {
    free(buffer->data);
    *buffer = (struct gt_buffer){0};
}
