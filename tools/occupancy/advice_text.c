#include "tools/occupancy/advice_text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 3, 4))) static void append(char *text, size_t size,
                                                         const char *format, ...) {
    size_t length = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, size - length, format, arguments);
    va_end(arguments);
}

const char *gt_savings_text(const struct gt_saving *savings, size_t count, uint32_t gain,
                            const char *unit, char *text, size_t size) {
    *text = '\0';
    if (!gain) {
        return text;
    }
    bool is_plural = false;
    for (const struct gt_saving *saving = savings; saving < savings + count; saving++) {
        if (!saving->amount) {
            continue;
        }
        is_plural = *text || saving->amount > 1;
        append(text, size, "%s", *text ? " and " : "");
        if (saving->many) {
            append(text, size, "%" PRIu64 " ", saving->amount);
        }
        append(text, size, "%s", saving->many && saving->amount > 1 ? saving->many : saving->one);
    }
    append(text, size, " %s ", is_plural ? "give" : "gives");
    if (gain == 1) {
        append(text, size, "one more %s", unit);
    } else {
        append(text, size, "%" PRIu32 " more %ss", gain, unit);
    }
    return text;
}

const char *gt_limiters_text(const char *const *names, size_t count, unsigned bits, char *text,
                             size_t size) {
    *text = '\0';
    for (size_t i = 0; i < count; i++) {
        if (bits & 1U << i) {
            append(text, size, "%s%s", *text ? ", " : "", names[i]);
        }
    }
    return text;
}
