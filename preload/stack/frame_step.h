/* Stepping from a frame to its caller's without the unwinder, on each architecture. The step for a
 * return address is learnt from one unwinding. */
#ifndef GT_PRELOAD_STACK_FRAME_STEP_H
#define GT_PRELOAD_STACK_FRAME_STEP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* As the unwinder gives it. In an array, the caller's comes next. */
struct gt_frame {
    uintptr_t address, stack_pointer, frame_pointer;
};

/* What a frame pointer points at. */
struct gt_frame_record {
    uintptr_t frame_pointer;
    uintptr_t return_address;
};

enum {
    /* Only if other code has been loaded at a known address can a step be longer. */
    GT_MAX_FRAME_BYTES = 1 << 20
};

/* The words of another function's frame are out of bounds to a sanitizer. */
#define GT_READS_FRAMES __attribute__((no_sanitize("address")))

#if defined(__x86_64__)

/* A frame ends with its return address. A frame pointer marks that end, or else the size is fixed.
 */
enum {
    GT_FRAME_POINTER_REGISTER = 6, /* rbp, by its DWARF number */
    GT_MAX_FIXED_FRAME_BYTES = 2048,
    GT_CALLEE_SAVED_REGISTERS = 6,
};

struct gt_frame_step {
    uint16_t frame_words; /* 0 if the frame pointer marks the frame's end */
    uint16_t saved_at;    /* how many words before that end the caller's frame pointer is, or 0 */
};

struct gt_frame_walk {
    const uintptr_t *stack;
    uintptr_t frame_pointer;
};

static inline struct gt_frame_walk gt_frame_start(const struct gt_frame_record *record) {
    return (struct gt_frame_walk){(const uintptr_t *)(record + 1), record->frame_pointer};
}

static inline uintptr_t gt_frame_return_address(struct gt_frame_walk walk) {
    return walk.stack[-1];
}

/* Where a frame that has taken the frame pointer's register keeps its caller's value, or 0. */
GT_READS_FRAMES static inline uint16_t gt_frame_find_saved(const uintptr_t *frame_end,
                                                           size_t frame_words, uintptr_t value) {
    for (size_t back = 2; back <= frame_words && back < 2 + GT_CALLEE_SAVED_REGISTERS; back++) {
        if (*(frame_end - back) == value) {
            return (uint16_t)back;
        }
    }
    return 0;
}

/* Returns whether there is a step. Only a frame pointer gives one unless `at_any_cost`. */
static inline bool gt_frame_learn_step(const struct gt_frame frame[2], bool at_any_cost,
                                       struct gt_frame_step *step) {
    uintptr_t end = frame[1].stack_pointer;
    uintptr_t bytes = end - frame->stack_pointer;
    uintptr_t callers = frame[1].frame_pointer;
    if (frame->frame_pointer + sizeof(struct gt_frame_record) == end) {
        step->saved_at = sizeof(struct gt_frame_record) / sizeof(uintptr_t);
        return true;
    }
    if (!at_any_cost || !bytes || bytes > GT_MAX_FIXED_FRAME_BYTES) {
        return false;
    }
    bool kept = frame->frame_pointer == callers;
    step->frame_words = (uint16_t)(bytes / sizeof(uintptr_t));
    step->saved_at =
        kept ? 0 : gt_frame_find_saved((const uintptr_t *)end, step->frame_words, callers);
    return kept || step->saved_at;
}

static inline bool gt_frame_needs_unwinder(struct gt_frame_step step) {
    (void)step;
    return false;
}

static inline bool gt_frame_take_step(struct gt_frame_walk *walk,
                                      const struct gt_frame_step *step) {
    if (!step->frame_words && walk->frame_pointer - (uintptr_t)walk->stack >= GT_MAX_FRAME_BYTES) {
        return false;
    }
    walk->stack = step->frame_words
                      ? walk->stack + step->frame_words
                      : (const uintptr_t *)(walk->frame_pointer + sizeof(struct gt_frame_record));
    walk->frame_pointer = step->saved_at ? *(walk->stack - step->saved_at) : walk->frame_pointer;
    return true;
}

#elif defined(__aarch64__)

/* A record may lie anywhere in its frame, so it shows the next record but not the frame's end.
 * Compilers keep one unless told not to. A frame without is left to the unwinder each time. */
enum {
    GT_FRAME_POINTER_REGISTER = 29
};

struct gt_frame_step {
    bool by_unwinder;
};

struct gt_frame_walk {
    const struct gt_frame_record *record;
};

static inline struct gt_frame_walk gt_frame_start(const struct gt_frame_record *record) {
    return (struct gt_frame_walk){record};
}

/* The hint is xpaclri, which takes off a signature. Processors that cannot sign ignore it. */
GT_READS_FRAMES static inline uintptr_t gt_frame_return_address(struct gt_frame_walk walk) {
    register uintptr_t address __asm__("x30") = walk.record->return_address;
    __asm__("hint 7" : "+r"(address));
    return address;
}

GT_READS_FRAMES static inline bool
gt_frame_learn_step(const struct gt_frame frame[2], bool at_any_cost, struct gt_frame_step *step) {
    const struct gt_frame_record *record = (const void *)frame->frame_pointer;
    bool has_record = frame->frame_pointer >= frame->stack_pointer &&
                      frame->frame_pointer <= frame[1].stack_pointer - sizeof *record &&
                      record->frame_pointer == frame[1].frame_pointer &&
                      gt_frame_return_address(gt_frame_start(record)) == frame[1].address;
    step->by_unwinder = !has_record && at_any_cost;
    return has_record || at_any_cost;
}

static inline bool gt_frame_needs_unwinder(struct gt_frame_step step) {
    return step.by_unwinder;
}

static inline bool gt_frame_take_step(struct gt_frame_walk *walk,
                                      const struct gt_frame_step *step) {
    uintptr_t next = walk->record->frame_pointer;
    (void)step;
    if (next - (uintptr_t)walk->record >= GT_MAX_FRAME_BYTES) {
        return false;
    }
    walk->record = (const struct gt_frame_record *)next;
    return true;
}

#else
#error "frames are described for x86-64 and aarch64 only"
#endif

#endif
