/* Replaces preload/base/os.c and the clock behind gt_now_ns. Time passes only when the test
 * advances it, or when the code under test sleeps or reads the clock. The library's background
 * threads run only when the test calls run_thread_once. */
#ifndef GT_TESTS_UNIT_PRELOAD_FAKE_OS_H
#define GT_TESTS_UNIT_PRELOAD_FAKE_OS_H

#include <errno.h>
#include <sys/syscall.h>

#include "preload/base/os.h"
#include "tests/unit/preload/rig.h"

#define START_NS (1000 * GT_SECOND)

static struct {
    uint64_t now_ns;
    uint64_t clock_read_ns; /* each reading of the clock first advances it by this much */
    unsigned sleeps;
    void (*after_sleep)(void); /* may be NULL */

    bool refuses_threads;
    void *(*threads[2])(void *); /* the bodies that were passed to gt_start_thread */
    unsigned thread_count;
    bool in_thread;
    jmp_buf thread_sleeps;
    uint64_t thread_sleep_ns;
} os = {.now_ns = START_NS};

GT_THREAD_LOCAL unsigned gt_reentry_depth;

/* Fakes CLOCK_MONOTONIC_RAW. The other clocks stay real, because cmocka uses them. */
int clock_gettime(clockid_t clock, struct timespec *now) {
    if (clock != CLOCK_MONOTONIC_RAW) {
        return (int)syscall(SYS_clock_gettime, clock, now);
    }
    os.now_ns += os.clock_read_ns;
    *now = (struct timespec){(time_t)(os.now_ns / GT_SECOND), (long)(os.now_ns % GT_SECOND)};
    return 0;
}

void gt_sleep_ns(uint64_t duration_ns) {
    if (os.in_thread) {
        os.thread_sleep_ns = duration_ns;
        longjmp(os.thread_sleeps, 1);
    }
    os.now_ns += duration_ns;
    os.sleeps++;
    if (os.after_sleep) {
        os.after_sleep();
    }
}

void gt_wakeup_wait(struct gt_wakeup *wakeup, uint64_t timeout_ns) {
    (void)wakeup;
    gt_sleep_ns(timeout_ns);
}

void gt_wakeup_post(struct gt_wakeup *wakeup) {
    (void)wakeup;
}

int gt_start_thread(void *(*body)(void *)) {
    if (os.refuses_threads) {
        return EAGAIN;
    }
    assert_true(os.thread_count < COUNT(os.threads));
    os.threads[os.thread_count++] = body;
    return 0;
}

void gt_become_background(const char *name) {
    (void)name;
}

/* Runs the body of a background thread, on the caller's thread, until it first sleeps. That is one
 * pass of its loop. Threads are numbered from 0 in the order in which they were started. Returns
 * how long the thread wanted to sleep, or 0 if it ended. */
__attribute__((unused)) static uint64_t run_thread_once(unsigned number) {
    assert_true(number < os.thread_count);
    os.in_thread = true;
    os.thread_sleep_ns = 0;
    if (!setjmp(os.thread_sleeps)) {
        os.threads[number](NULL);
    }
    os.in_thread = false;
    return os.thread_sleep_ns;
}

void gt_lock(struct gt_lock *lock) {
    pthread_mutex_lock(&lock->mutex);
}

bool gt_lock_within(struct gt_lock *lock, uint64_t timeout_ns) {
    (void)timeout_ns;
    return pthread_mutex_trylock(&lock->mutex) == 0;
}

void gt_unlock(struct gt_lock *lock) {
    pthread_mutex_unlock(&lock->mutex);
}

/* No test contends for a spinlock. If the lock is already taken, the code under test failed to
 * release it. */
void gt_spinlock_acquire(struct gt_spinlock *lock) {
    assert_false(atomic_exchange(&lock->taken, true));
}

void gt_spinlock_release(struct gt_spinlock *lock) {
    lock->taken = false;
}

#endif
