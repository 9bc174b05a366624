#include "tools/base/builder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void gt_builder_add(struct gt_builder *builder, const char *bytes, size_t size) {
    if (size) {
        memcpy(gt_builder_extend(builder, size), bytes, size);
    }
}

void gt_builder_put(struct gt_builder *builder, const char *text) {
    gt_builder_add(builder, text, strlen(text));
}

void gt_builder_repeat(struct gt_builder *builder, char byte, size_t count) {
    memset(gt_builder_extend(builder, count), byte, count);
}

void gt_builder_vprintf(struct gt_builder *builder, const char *format, va_list arguments) {
    char small[128];
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(small, sizeof small, format, arguments);
    if (size >= (int)sizeof small) {
        vsnprintf(gt_builder_extend(builder, (size_t)size), (size_t)size + 1, format, again);
    } else if (size > 0) {
        gt_builder_add(builder, small, (size_t)size);
    }
    va_end(again);
}

void gt_builder_printf(struct gt_builder *builder, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    gt_builder_vprintf(builder, format, arguments);
    va_end(arguments);
}

char *gt_builder_take(struct gt_builder *builder) {
    gt_builder_extend(builder, 0);
    char *text = builder->data;
    *builder = (struct gt_builder){0};
    return text;
}

void gt_builder_free(struct gt_builder *builder) {
    free(builder->data);
    *builder = (struct gt_builder){0};
}
