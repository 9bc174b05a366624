/* Formats occupancy advice, in the same words for every vendor. Each function writes to `text`,
 * which has `size` bytes, and returns `text`. */
#ifndef GT_TOOLS_OCCUPANCY_ADVICE_TEXT_H
#define GT_TOOLS_OCCUPANCY_ADVICE_TEXT_H

#include <stddef.h>
#include <stdint.h>

/* How much less of one resource a kernel must use. */
struct gt_saving {
    uint64_t amount; /* a saving of 0 is not mentioned */
    /* The singular and plural, as in "fewer register" and "fewer registers". If `many` is NULL,
     * `one` is written without the amount. */
    const char *one, *many;
};

/* Writes a sentence such as "8 fewer registers and 1 byte less LDS give 2 more waves", where `gain`
 * is 2 and `unit` is "wave". Writes an empty string if `gain` is 0. */
const char *gt_savings_text(const struct gt_saving *savings, size_t count, uint32_t gain,
                            const char *unit, char *text, size_t size);

/* Writes each `names[i]` whose bit `1 << i` is set in `bits`, separated by commas. */
const char *gt_limiters_text(const char *const *names, size_t count, unsigned bits, char *text,
                             size_t size);

#endif
