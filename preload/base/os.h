/* Clocks, locks, waits and threads that are safe inside someone else's process: none of them is a
 * cancellation point, and none lets a signal reach a thread of ours. */
#ifndef GT_PRELOAD_BASE_OS_H
#define GT_PRELOAD_BASE_OS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define GT_EXPORT __attribute__((visibility("default")))
/* A step of every launch has all that it calls inlined, except what only first uses need. */
#define GT_HOT __attribute__((hot, flatten))
#define GT_COLD __attribute__((cold, noinline))
#define GT_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* What keeps one thread's stores off another's cache lines, which are fetched in pairs. */
#define GT_CACHE_LINE_BYTES 128

#define GT_US UINT64_C(1000)
#define GT_MS (1000 * GT_US)
#define GT_SECOND (1000 * GT_MS)

/* For atomics that order nothing else, on paths where a fence would show in the overhead. */
#define GT_LOAD_RELAXED(object) atomic_load_explicit(&(object), memory_order_relaxed)
#define GT_STORE_RELAXED(object, value) \
    atomic_store_explicit(&(object), value, memory_order_relaxed)

static inline uint64_t gt_clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * GT_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t gt_now_ns(void) {
    return gt_clock_ns(CLOCK_MONOTONIC_RAW);
}

/* Above 0 while a thread runs our code. Hooks reached meanwhile, from the driver, from another
 * interposer or from a signal handler, only forward. */
extern GT_THREAD_LOCAL unsigned gt_reentry_depth;

/* Holds off cancellation while it is held. All zeros is unlocked. */
struct gt_lock {
    pthread_mutex_t mutex;
    int cancel_state;
};

void gt_lock(struct gt_lock *lock);
bool gt_lock_within(struct gt_lock *lock, uint64_t timeout_ns);
void gt_unlock(struct gt_lock *lock);

/* A lock for what one thread uses all the time and others almost never. All zeros is free. */
struct gt_spinlock {
    _Atomic bool taken;
};

void gt_spinlock_acquire(struct gt_spinlock *latch);
void gt_spinlock_release(struct gt_spinlock *latch);

/* Wakes one of our threads from its nap. Ringing, and gt_sleep_ns, are async-signal-safe. */
struct gt_wakeup {
    _Atomic uint32_t rung;
};

void gt_wakeup_post(struct gt_wakeup *bell);
void gt_wakeup_wait(struct gt_wakeup *bell, uint64_t timeout_ns);
void gt_sleep_ns(uint64_t duration_ns);

/* Detached, with every signal blocked. Returns 0 or an errno value. */
int gt_start_thread(void *(*body)(void *));

/* The first thing that such a thread does. */
void gt_become_background(const char *name);

#endif
