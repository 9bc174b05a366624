/* A text that grows. */
#ifndef GT_TOOLS_BASE_BUILDER_H
#define GT_TOOLS_BASE_BUILDER_H

#include <stdarg.h>
#include <stddef.h>

#include "tools/base/alloc.h"

/* All zeros is an empty one. */
struct gt_builder {
    char *data;
    size_t size, capacity;
};

/* Makes the text longer, and returns where the caller must put the new bytes. */
static inline char *gt_builder_extend(struct gt_builder *builder, size_t size) {
    if (!builder->data || builder->size + size >= builder->capacity) {
        builder->data = gt_reserve(builder->data, &builder->capacity, builder->size + size + 1, 1);
    }
    char *room = builder->data + builder->size;
    builder->size += size;
    room[size] = '\0';
    return room;
}

void gt_builder_add(struct gt_builder *builder, const char *bytes, size_t size);
void gt_builder_put(struct gt_builder *builder, const char *text);
void gt_builder_repeat(struct gt_builder *builder, char byte, size_t count);
void gt_builder_printf(struct gt_builder *builder, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void gt_builder_vprintf(struct gt_builder *builder, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Terminated, and valid until the builder changes. */
static inline const char *gt_builder_text(const struct gt_builder *builder) {
    return builder->data ? builder->data : "";
}

/* Hands the text to the caller, who frees it, and leaves the builder empty. */
char *gt_builder_take(struct gt_builder *builder) __attribute__((returns_nonnull));

/* Keeps the room for the next text. */
static inline void gt_builder_clear(struct gt_builder *builder) {
    builder->size = 0;
    if (builder->data) {
        builder->data[0] = '\0';
    }
}

void gt_builder_free(struct gt_builder *builder);

#endif
