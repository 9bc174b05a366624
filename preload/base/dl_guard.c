#include "preload/base/dl_guard.h"

#include <errno.h>

#include "preload/base/os.h"

/* The timeout for the guard's waits. Without it, a signal handler that forks could wait for ever
 * for the thread that it interrupted. */
static const uint64_t timeout_ns = 250 * GT_MS;

/* How many threads are inside the guard, and how many are inside fork. A thread raises its own
 * count before it reads the other, so of two threads that race, at least one sees the other. */
static _Atomic int iterating, forking;

static void await_zero(_Atomic int *count) {
    int saved_errno = errno;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    for (uint64_t until_ns = gt_now_ns() + timeout_ns; *count > 0 && gt_now_ns() < until_ns;) {
        gt_sleep_ns(20 * GT_US);
    }
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

/* A fork has priority. While this thread waits for one, it takes itself out of `iterating`, so that
 * the two do not wait for each other. */
void gt_dl_guard_enter(void) {
    iterating++;
    for (uint64_t until_ns = 0; forking > 0 && (!until_ns || gt_now_ns() < until_ns); iterating++) {
        until_ns = until_ns ? until_ns : gt_now_ns() + timeout_ns;
        iterating--;
        await_zero(&forking);
    }
}

void gt_dl_guard_leave(void) {
    iterating--;
}

int gt_dl_guard_visit(int (*callback)(struct dl_phdr_info *object, size_t size, void *user),
                      void *user) {
    gt_dl_guard_enter();
    int result = dl_iterate_phdr(callback, user);
    gt_dl_guard_leave();
    return result;
}

static void before_fork(void) {
    forking++;
    if (iterating > 0) {
        await_zero(&iterating);
    }
}

static void in_parent(void) {
    forking--;
}

static void in_child(void) {
    iterating = forking = 0;
}

void gt_dl_guard_prepare(void) {
    pthread_atfork(before_fork, in_parent, in_child);
}
