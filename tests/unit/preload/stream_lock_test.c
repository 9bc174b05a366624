/* The per-stream lock, with a clock that advances only while a waiter yields or sleeps. */
#include "preload/timing/common/stream_lock.h"

#include <sched.h>

#include "tests/unit/preload/fake_os.h"

enum {
    HOLDER = 1,
    WAITER,
    LATECOMER,
};

static struct gt_stream_lock lock;
static uint64_t release_at_ns = UINT64_MAX;

static void release_if_due(void) {
    if (os.now_ns >= release_at_ns) {
        gt_stream_lock_release(&lock, HOLDER);
    }
}

int sched_yield(void) {
    os.now_ns += GT_US;
    release_if_due();
    return 0;
}

/* Returns how long WAITER waits for a lock that HOLDER keeps for `held_ns`. */
static uint64_t wait_for_holder(uint64_t held_ns) {
    release_at_ns = START_NS + held_ns;
    os.after_sleep = release_if_due;
    assert_true(gt_stream_lock_try(&lock, HOLDER));
    assert_true(gt_stream_lock_acquire(&lock, WAITER));
    assert_int_equal(lock.holder, WAITER);
    return os.now_ns - START_NS;
}

static void a_free_lock_is_taken_without_waiting(void) {
    assert_false(gt_stream_lock_acquire(&lock, HOLDER));
    assert_false(gt_stream_lock_try(&lock, WAITER));
    gt_stream_lock_release(&lock, HOLDER);
    assert_true(gt_stream_lock_try(&lock, WAITER));
    assert_int_equal(os.now_ns, START_NS);
}

static void a_waiter_does_not_sleep_in_the_first_200_us(void) {
    assert_int_equal(wait_for_holder(200 * GT_US), 200 * GT_US);
    assert_int_equal(os.sleeps, 0);
}

static void a_longer_wait_is_spent_in_sleeps_of_20_us(void) {
    assert_int_equal(wait_for_holder(241 * GT_US), 260 * GT_US);
    assert_int_equal(os.sleeps, 3);
}

static void a_waiter_takes_the_lock_over_at_its_first_attempt_after_20_ms(void) {
    assert_int_equal(wait_for_holder(GT_SECOND), 20 * GT_MS + 20 * GT_US);
}

static void a_holder_that_was_taken_over_cannot_release_the_lock(void) {
    wait_for_holder(GT_SECOND);
    gt_stream_lock_release(&lock, HOLDER);
    assert_false(gt_stream_lock_try(&lock, LATECOMER));
    gt_stream_lock_release(&lock, WAITER);
    assert_true(gt_stream_lock_try(&lock, LATECOMER));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ISOLATED_TEST(a_free_lock_is_taken_without_waiting),
        ISOLATED_TEST(a_waiter_does_not_sleep_in_the_first_200_us),
        ISOLATED_TEST(a_longer_wait_is_spent_in_sleeps_of_20_us),
        ISOLATED_TEST(a_waiter_takes_the_lock_over_at_its_first_attempt_after_20_ms),
        ISOLATED_TEST(a_holder_that_was_taken_over_cannot_release_the_lock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
