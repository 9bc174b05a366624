/* A string builder: a NUL-terminated string that grows as text is appended. */
#ifndef GT_TOOLS_BASE_BUILDER_H
#define GT_TOOLS_BASE_BUILDER_H

#include <stdarg.h>
#include <stddef.h>

#include "tools/base/alloc.h"

/* A zeroed gt_builder is empty. */
struct gt_builder {
    char *data;
    size_t size, capacity;
};

/* Makes the string `size` bytes longer, and returns where the caller must write those bytes. */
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

/* Returns the string, which is never NULL and is valid until the builder changes. */
static inline const char *gt_builder_text(const struct gt_builder *builder) {
    return builder->data ? builder->data : "";
}

/* Returns the string, which the caller frees, and leaves the builder empty. */
char *gt_builder_take(struct gt_builder *builder) __attribute__((returns_nonnull));

/* Empties the builder, but keeps its memory for reuse. */
static inline void gt_builder_clear(struct gt_builder *builder) {
    builder->size = 0;
    if (builder->data) {
        builder->data[0] = '\0';
    }
}

void gt_builder_free(struct gt_builder *builder);

#endif
