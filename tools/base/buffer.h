/* A text that grows. */
#ifndef GT_TOOLS_BASE_BUFFER_H
#define GT_TOOLS_BASE_BUFFER_H

#include <stdarg.h>
#include <stddef.h>

/* All zeros is an empty one. */
struct gt_buffer {
    char *data;
    size_t size, capacity;
};

void gt_buffer_add(struct gt_buffer *buffer, const char *bytes, size_t size);
void gt_buffer_put(struct gt_buffer *buffer, const char *text);
void gt_buffer_repeat(struct gt_buffer *buffer, char byte, size_t count);
void gt_buffer_printf(struct gt_buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void gt_buffer_vprintf(struct gt_buffer *buffer, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Terminated, and valid until the buffer changes. */
const char *gt_buffer_text(const struct gt_buffer *buffer) __attribute__((returns_nonnull));

/* Hands the text to the caller, who frees it, and leaves the buffer empty. */
char *gt_buffer_take(struct gt_buffer *buffer) __attribute__((returns_nonnull));

/* Keeps the room for the next text. */
void gt_buffer_clear(struct gt_buffer *buffer);
void gt_buffer_free(struct gt_buffer *buffer);

#endif
