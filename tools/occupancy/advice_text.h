/* Words for what a kernel must give up to fit more often, alike for every vendor. */
#ifndef GT_TOOLS_OCCUPANCY_ADVICE_TEXT_H
#define GT_TOOLS_OCCUPANCY_ADVICE_TEXT_H

#include <stddef.h>
#include <stdint.h>

struct gt_saving {
    uint64_t amount;        /* 0 leaves it out */
    const char *one, *many; /* "fewer register", "fewer registers"; without `many`, no number */
};

/* "8 fewer registers and 1 byte less LDS give 2 more waves", or empty if `gain` is 0. */
const char *gt_savings_text(const struct gt_saving *savings, size_t count, uint32_t gain,
                            const char *unit, char *text, size_t size);

/* The names whose bits are set, with commas between them. */
const char *gt_limiters_text(const char *const *names, size_t count, unsigned bits, char *text,
                             size_t size);

#endif
