/* When timing is suspended, and for how long, in a context whose streams share a hardware queue. */
#include "preload/timing/common/single_queue.h"

#include "tests/unit/preload/rig.h"

enum {
    FIRST = 1,
    SECOND,
};

/* Queues work on the stream until some is admitted. Returns how many pieces were refused. */
static unsigned refusals(struct gt_single_queue *queue, uint64_t stream) {
    unsigned refused = 0;
    while (refused < 100000 && !gt_single_queue_admits(queue, stream)) {
        refused++;
    }
    return refused;
}

static void work_on_one_stream_is_always_admitted(void **state) {
    (void)state;
    struct gt_single_queue queue = {0};
    for (int i = 0; i < 100; i++) {
        assert_true(gt_single_queue_admits(&queue, FIRST));
    }
}

static void each_suspension_is_four_times_as_long_up_to_a_limit(void **state) {
    (void)state;
    static const unsigned expected[] = {16, 64, 256, 1024, 4096, 16384, 16384};
    struct gt_single_queue queue = {0};
    assert_true(gt_single_queue_admits(&queue, FIRST));
    for (size_t i = 0; i < COUNT(expected); i++) {
        uint64_t stream = i % 2 ? FIRST : SECOND;
        assert_int_equal(refusals(&queue, stream), expected[i]);
        assert_true(gt_single_queue_admits(&queue, stream));
    }
}

static void a_change_of_stream_restarts_a_suspension_without_lengthening_it(void **state) {
    (void)state;
    struct gt_single_queue queue = {0};
    assert_true(gt_single_queue_admits(&queue, FIRST));
    for (int i = 0; i < 16; i++) {
        assert_false(gt_single_queue_admits(&queue, SECOND));
    }
    assert_int_equal(refusals(&queue, FIRST), 16);
}

static void another_stream_is_admitted_only_once_the_busy_stream_is_idle(void **state) {
    (void)state;
    struct gt_single_queue queue = {0};
    assert_true(gt_single_queue_admits(&queue, FIRST));
    gt_single_queue_note_idle(&queue, FIRST);
    assert_true(gt_single_queue_admits(&queue, SECOND));
    gt_single_queue_note_idle(&queue, GT_EVERY_STREAM);
    assert_true(gt_single_queue_admits(&queue, FIRST));
    gt_single_queue_note_idle(&queue, SECOND);
    assert_false(gt_single_queue_admits(&queue, SECOND));
}

static void a_reset_forgets_the_stream_the_suspension_and_the_backoff(void **state) {
    (void)state;
    struct gt_single_queue queue = {0};
    assert_true(gt_single_queue_admits(&queue, FIRST));
    assert_false(gt_single_queue_admits(&queue, SECOND));
    gt_single_queue_reset(&queue);
    assert_true(gt_single_queue_admits(&queue, FIRST));
    assert_int_equal(refusals(&queue, SECOND), 16);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_on_one_stream_is_always_admitted),
        cmocka_unit_test(each_suspension_is_four_times_as_long_up_to_a_limit),
        cmocka_unit_test(a_change_of_stream_restarts_a_suspension_without_lengthening_it),
        cmocka_unit_test(another_stream_is_admitted_only_once_the_busy_stream_is_idle),
        cmocka_unit_test(a_reset_forgets_the_stream_the_suspension_and_the_backoff),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
