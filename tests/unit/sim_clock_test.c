// Tests of the virtual clock, which is linked into this program, and of the simulated driver's use
// of time.
#include "tests/unit/sim_rig.h"

#include <errno.h>

#include "tests/fakes/clock/virtual_clock.h"

#define MS INT64_C(1000000)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

// Returns the time since `began_ns`, without the time that reading the clock takes.
static int64_t since(int64_t began_ns) {
    return now_ns() - began_ns - VIRTUAL_CLOCK_READ_NS;
}

static pthread_t start(void *(*body)(void *), void *argument) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, body, argument), 0);
    return thread;
}

TEST(sleeps_and_skips_are_exact) {
    int64_t began_ns = now_ns();
    usleep(3000);
    virtual_clock_skip(5000 * MS);
    assert_int_equal(since(began_ns), 5003 * MS);
}

static char woken[4];

static void *sleep_and_sign(void *digit) {
    usleep(1000 * (*(char *)digit - '0'));
    pthread_mutex_lock(&mutex);
    woken[strlen(woken)] = *(char *)digit;
    pthread_mutex_unlock(&mutex);
    return NULL;
}

TEST(threads_sleep_side_by_side_and_wake_in_order) {
    int64_t began_ns = now_ns();
    pthread_t threads[] = {start(sleep_and_sign, "3"), start(sleep_and_sign, "1"),
                           start(sleep_and_sign, "2")};
    for (size_t i = 0; i < COUNT(threads); i++) {
        pthread_join(threads[i], NULL);
    }
    assert_int_equal(since(began_ns), 3 * MS);
    assert_string_equal(woken, "123");
}

static void *hold_mutex_for_5_ms(void *unused) {
    pthread_mutex_lock(&mutex);
    usleep(5000);
    pthread_mutex_unlock(&mutex);
    return unused;
}

TEST(a_wait_for_a_mutex_ends_at_its_deadline_or_at_the_unlock) {
    int64_t began_ns = now_ns();
    int64_t deadline_ns = began_ns + 2 * MS;
    struct timespec deadline = {deadline_ns / (1000 * MS), deadline_ns % (1000 * MS)};
    pthread_t holder = start(hold_mutex_for_5_ms, NULL);
    usleep(1);
    assert_int_equal(pthread_mutex_timedlock(&mutex, &deadline), ETIMEDOUT);
    assert_int_equal(since(began_ns), 2 * MS);
    pthread_mutex_lock(&mutex);
    assert_int_equal(since(began_ns), 5 * MS);
    pthread_mutex_unlock(&mutex);
    pthread_join(holder, NULL);
}

static void sleep_2_ms(void) {
    usleep(2000);
}

static void *call_once(void *control) {
    return (void *)(intptr_t)pthread_once(control, sleep_2_ms);
}

TEST(a_once_routine_may_sleep_while_others_wait_for_it) {
    static pthread_once_t control = PTHREAD_ONCE_INIT;
    int64_t began_ns = now_ns();
    run_threads(call_once, &control, 3);
    assert_int_equal(since(began_ns), 2 * MS);
}

TEST(a_synchronisation_returns_when_the_work_ends) {
    OK(launch_function(function("spin"), NULL, 50 * MS));
    OK(cuCtxSynchronize());
    assert_in_range(now_ns() - logged("spin").end_ns, 0, VIRTUAL_CLOCK_YIELD_NS);
}

TEST(the_driver_s_thread_sleeps_while_nothing_can_end) {
    OK(launch("forever", new_stream(CU_STREAM_NON_BLOCKING)));
    usleep(100000);
    uint64_t switches = virtual_clock_switches();
    assert_true(switches > 0);
    usleep(900000);
    assert_int_equal(virtual_clock_switches(), switches);
}

static _Atomic int allocations;

static void *allocate_for_ever(void *unused) {
    for (;; allocations++) {
        usleep(1);
        void *volatile block = malloc(1 << 20);
        free(block);
    }
    return unused;
}

// Under ASan, the process must then get through the leak check at its exit without hanging.
TEST(a_thread_may_still_be_allocating_at_exit) {
    assert_int_equal(pthread_detach(start(allocate_for_ever, NULL)), 0);
    nanosleep(&(struct timespec){.tv_nsec = 10500}, NULL);
    assert_int_equal(allocations, 10);
}

int main(void) {
    if (!open_log()) {
        return 1;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sleeps_and_skips_are_exact),
        cmocka_unit_test(threads_sleep_side_by_side_and_wake_in_order),
        cmocka_unit_test(a_wait_for_a_mutex_ends_at_its_deadline_or_at_the_unlock),
        cmocka_unit_test(a_once_routine_may_sleep_while_others_wait_for_it),
        CASE(a_synchronisation_returns_when_the_work_ends),
        CASE(the_driver_s_thread_sleeps_while_nothing_can_end),
        cmocka_unit_test(a_thread_may_still_be_allocating_at_exit),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(log_path);
    return failures;
}
