/* How frame_step.h works out the way from a stack frame to its caller's (a "step"), and then
 * repeats it without the unwinder. The stacks are built in arrays. */
#include "preload/stack/frame_step.h"

#include "tests/unit/preload/rig.h"

enum {
    /* Return addresses, from the innermost frame outwards. */
    INNER = 0x1000,
    MIDDLE = 0x2000,
    OUTER = 0x3000,
    STACK_WORDS = 300,
};

static struct gt_frame_walk start_at(const uintptr_t *record) {
    return gt_frame_start((const struct gt_frame_record *)record);
}

static void frames_with_frame_pointers_are_walked_by_their_records(void **state) {
    (void)state;
    uintptr_t stack[STACK_WORDS] = {[1] = INNER, [7] = MIDDLE, [21] = OUTER};
    stack[0] = (uintptr_t)&stack[6];
    stack[6] = (uintptr_t)&stack[20];
    const struct gt_frame frames[2] = {
        {.address = INNER, .stack_pointer = (uintptr_t)&stack[2], .frame_pointer = stack[0]},
        {.address = MIDDLE, .stack_pointer = (uintptr_t)&stack[8], .frame_pointer = stack[6]},
    };
    struct gt_frame_step step = {0};
    assert_true(gt_frame_learn_step(frames, false, &step));
    assert_false(gt_frame_needs_unwinder(step));

    struct gt_frame_walk walk = start_at(stack);
    assert_int_equal(gt_frame_return_address(walk), INNER);
    assert_true(gt_frame_take_step(&walk, &step));
    assert_int_equal(gt_frame_return_address(walk), MIDDLE);
    assert_true(gt_frame_take_step(&walk, &step));
    assert_int_equal(gt_frame_return_address(walk), OUTER);
}

static void
a_frame_pointer_that_is_null_or_below_or_over_a_megabyte_above_is_not_followed(void **state) {
    (void)state;
    uintptr_t stack[4] = {0};
    const uintptr_t bad[] = {0, (uintptr_t)&stack[0], (uintptr_t)&stack[4] + (1 << 20)};
    for (size_t i = 0; i < COUNT(bad); i++) {
        stack[2] = bad[i];
        struct gt_frame_walk walk = start_at(&stack[2]);
        assert_false(gt_frame_take_step(&walk, &(struct gt_frame_step){0}));
    }
}

/* Calls gt_frame_learn_step, which works out how to get from a frame to its caller's, on a frame
 * that keeps no frame pointer. The frame has `words` words and begins at stack[2]. The frame
 * pointer register holds `own` in that frame, and `callers` in its caller's. */
static bool learn_without_pointer(const uintptr_t *stack, size_t words, uintptr_t own,
                                  uintptr_t callers, bool try_harder, struct gt_frame_step *step) {
    const struct gt_frame frames[2] = {
        {.address = INNER, .stack_pointer = (uintptr_t)&stack[2], .frame_pointer = own},
        {.address = MIDDLE,
         .stack_pointer = (uintptr_t)&stack[2 + words],
         .frame_pointer = callers},
    };
    *step = (struct gt_frame_step){0};
    return gt_frame_learn_step(frames, try_harder, step);
}

static void a_frame_without_a_frame_pointer_has_a_step_only_at_any_cost(void **state) {
    (void)state;
    const uintptr_t stack[STACK_WORDS] = {0};
    struct gt_frame_step step;
    assert_false(learn_without_pointer(stack, 10, 5, 5, false, &step));
    assert_true(learn_without_pointer(stack, 10, 5, 5, true, &step));
#if defined(__aarch64__)
    assert_true(gt_frame_needs_unwinder(step));
#endif
}

#if defined(__x86_64__)

static void a_frame_of_up_to_2048_bytes_is_stepped_over_by_its_size(void **state) {
    (void)state;
    const uintptr_t stack[STACK_WORDS] = {[0] = 5, [1] = INNER, [2 + 256 - 1] = MIDDLE};
    struct gt_frame_step step;
    assert_false(learn_without_pointer(stack, 0, 5, 5, true, &step));
    assert_false(learn_without_pointer(stack, 257, 5, 5, true, &step));
    assert_true(learn_without_pointer(stack, 256, 5, 5, true, &step));
    struct gt_frame_walk walk = start_at(stack);
    assert_true(gt_frame_take_step(&walk, &step));
    assert_int_equal(gt_frame_return_address(walk), MIDDLE);
    assert_int_equal(walk.frame_pointer, 5);
}

/* The six words below the return address are where a function pushes callee-saved registers. */
static void the_callers_frame_pointer_is_restored_from_among_the_saved_registers(void **state) {
    (void)state;
    for (size_t below = 1; below <= 7; below++) {
        uintptr_t stack[STACK_WORDS] = {[0] = 5, [1] = INNER, [11] = MIDDLE};
        struct gt_frame_step step;
        stack[11 - below] = 77;
        assert_int_equal(learn_without_pointer(stack, 10, 5, 77, true, &step), below <= 6);
        if (below <= 6) {
            struct gt_frame_walk walk = start_at(stack);
            stack[11 - below] = 88; /* a later call of the same function saved another value */
            assert_true(gt_frame_take_step(&walk, &step));
            assert_int_equal(walk.frame_pointer, 88);
        }
    }
}

#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_with_frame_pointers_are_walked_by_their_records),
        cmocka_unit_test(
            a_frame_pointer_that_is_null_or_below_or_over_a_megabyte_above_is_not_followed),
        cmocka_unit_test(a_frame_without_a_frame_pointer_has_a_step_only_at_any_cost),
#if defined(__x86_64__)
        cmocka_unit_test(a_frame_of_up_to_2048_bytes_is_stepped_over_by_its_size),
        cmocka_unit_test(the_callers_frame_pointer_is_restored_from_among_the_saved_registers),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
