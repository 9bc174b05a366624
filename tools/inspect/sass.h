/* The few NVIDIA machine instructions (SASS) that inspect decodes. NVIDIA does not document their
 * encoding. */
#ifndef GT_TOOLS_INSPECT_SASS_H
#define GT_TOOLS_INSPECT_SASS_H

#include "tools/base/bytes.h"

enum {
    GT_SASS_BYTES = 16, /* the size of one instruction */

    GT_SASS_STORE_LOCAL = 0x387,
    GT_SASS_LOAD_LOCAL = 0x983,
    GT_SASS_STORE_SHARED = 0x388,
    GT_SASS_LOAD_SHARED = 0x984,
    GT_SASS_IADD3_CONSTANT = 0x810,
    GT_SASS_IADD_CONSTANT = 0x835,
    GT_SASS_VIADD_CONSTANT = 0x836,
};

/* Returns whether the opcodes above can be trusted for the architecture `sm`. They have been
 * checked against the figures that ptxas prints only for this range. */
static inline bool gt_sass_is_known(uint32_t sm) {
    return sm >= 70 && sm <= 121;
}

static inline uint64_t gt_sass_opcode(const uint8_t *instruction) {
    return gt_number_at(instruction, 2) & 0xfff;
}

#endif
