#include "tools/inspect/stack.h"

#include "tools/inspect/sass.h"

enum {
    STACK_POINTER = 1 /* the register R1 */
};

/* Returns whether the instruction allocates a stack frame, by adding a negative constant to R1. */
static bool makes_frame(const uint8_t *instruction) {
    uint64_t opcode = gt_sass_opcode(instruction);
    return (opcode == GT_SASS_IADD3_CONSTANT || opcode == GT_SASS_IADD_CONSTANT ||
            opcode == GT_SASS_VIADD_CONSTANT) &&
           instruction[2] == STACK_POINTER && instruction[3] == STACK_POINTER &&
           instruction[7] >> 7;
}

/* Returns whether a function that the kernel calls allocates a stack frame of its own. No total in
 * the file counts such a frame. It is the exception: wherever it can, ptxas gives a called function
 * room in the kernel's stack frame. */
static bool has_callee_with_frame(struct gt_bytes text, uint64_t own_bytes) {
    for (uint64_t at = own_bytes; gt_lies_within(at, GT_SASS_BYTES, text.size);
         at += GT_SASS_BYTES) {
        if (makes_frame(text.data + at)) {
            return true;
        }
    }
    return false;
}

void gt_stack_resolve(struct gt_bytes text, uint64_t own_bytes, uint32_t sm,
                      struct gt_code_kernel *kernel) {
    uint64_t *stack = &kernel->figures[GT_RESOURCE_STACK];
    if (gt_sass_is_known(sm) && *stack == kernel->figures[GT_RESOURCE_FRAME] &&
        has_callee_with_frame(text, own_bytes)) {
        kernel->has_unbounded_stack = true;
        /* A stack size of 0 is then certainly wrong, so it becomes unknown. Any other size is kept,
         * to agree with what ptxas prints. */
        *stack = *stack ? *stack : GT_UNKNOWN;
    }
}
