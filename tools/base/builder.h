/* A text that grows. */
#ifndef GT_TOOLS_BASE_BUILDER_H
#define GT_TOOLS_BASE_BUILDER_H

#include <stdarg.h>
#include <stddef.h>

/* All zeros is an empty one. */
struct gt_builder {
    char *data;
    size_t size, capacity;
};

void gt_builder_add(struct gt_builder *builder, const char *bytes, size_t size);
void gt_builder_put(struct gt_builder *builder, const char *text);
void gt_builder_repeat(struct gt_builder *builder, char byte, size_t count);
void gt_builder_printf(struct gt_builder *builder, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void gt_builder_vprintf(struct gt_builder *builder, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Terminated, and valid until the builder changes. */
const char *gt_builder_text(const struct gt_builder *builder) __attribute__((returns_nonnull));

/* Hands the text to the caller, who frees it, and leaves the builder empty. */
char *gt_builder_take(struct gt_builder *builder) __attribute__((returns_nonnull));

/* Keeps the room for the next text. */
void gt_builder_clear(struct gt_builder *builder);
void gt_builder_free(struct gt_builder *builder);

#endif
