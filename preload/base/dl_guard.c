#include "preload/base/dl_guard.h"

#include <errno.h>

#include "preload/base/os.h"

/* The other side may be this very thread, beneath a signal handler. */
static const uint64_t patience_ns = 250 * GT_MS;

static _Atomic int visitors, forks;

static void await_none(_Atomic int *count) {
    int saved_errno = errno;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    for (uint64_t until_ns = gt_now_ns() + patience_ns; *count > 0 && gt_now_ns() < until_ns;) {
        gt_sleep_ns(20 * GT_US);
    }
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

void gt_dl_guard_enter(void) {
    visitors++;
    for (uint64_t until_ns = 0; forks > 0 && (!until_ns || gt_now_ns() < until_ns); visitors++) {
        until_ns = until_ns ? until_ns : gt_now_ns() + patience_ns;
        visitors--;
        await_none(&forks);
    }
}

void gt_dl_guard_leave(void) {
    visitors--;
}

int gt_dl_guard_visit(int (*visit)(struct dl_phdr_info *object, size_t size, void *user),
                      void *user) {
    gt_dl_guard_enter();
    int result = dl_iterate_phdr(visit, user);
    gt_dl_guard_leave();
    return result;
}

static void before_fork(void) {
    forks++;
    if (visitors > 0) {
        await_none(&visitors);
    }
}

static void in_parent(void) {
    forks--;
}

static void in_child(void) {
    visitors = forks = 0;
}

void gt_dl_guard_prepare(void) {
    pthread_atfork(before_fork, in_parent, in_child);
}
