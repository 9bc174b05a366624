/* Replaces the C library's clocks, sleeps and waits with ones that go through the scheduler. Locks
 * are still taken with the real functions, so that TSan sees the order that they impose. */
#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tests/fakes/clock/scheduler.h"
#include "tests/fakes/clock/virtual_clock.h"

/* This library must be loaded before the sanitizer's runtime, which ASan refuses by default. */
const char *__asan_default_options(void);
const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}

static int64_t ns_of(const struct timespec *time) {
    return time->tv_sec * SECOND_NS + time->tv_nsec;
}

static int sleep_for(int64_t duration_ns) {
    scheduler_wait(NULL, scheduler_now() + duration_ns);
    return 0;
}

static int fail_with(int error) {
    errno = error;
    return -1;
}

__attribute__((no_sanitize("thread"))) static int64_t drift_ns(void) {
    static int64_t first_ns, ppm;
    if (!first_ns) {
        const char *text = getenv("VIRTUAL_CLOCK_WALL_PPM");
        first_ns = scheduler_now();
        ppm = text ? strtol(text, NULL, 10) : 0;
    }
    return (scheduler_now() - first_ns) / 1000000 * ppm;
}

/* Every clock shows the same time, unless the wall clock is told to drift. Each reading advances
 * the time, so that a loop that polls the clock terminates. */
int clock_gettime(clockid_t clock, struct timespec *time) {
    sleep_for(VIRTUAL_CLOCK_READ_NS);
    int64_t ns = scheduler_now() + (clock == CLOCK_REALTIME ? drift_ns() : 0);
    *time = (struct timespec){ns / SECOND_NS, ns % SECOND_NS};
    return 0;
}

int nanosleep(const struct timespec *duration, struct timespec *left) {
    (void)left;
    return sleep_for(ns_of(duration));
}

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                    struct timespec *left) {
    (void)clock, (void)left;
    return sleep_for(ns_of(time) - (flags & TIMER_ABSTIME ? scheduler_now() : 0));
}

int usleep(useconds_t duration_us) {
    return sleep_for(duration_us * INT64_C(1000));
}

/* LeakSanitizer asks this just before its check at exit. During the check it holds malloc's locks
 * and spins on sched_yield. If that let another thread run, the thread could block in malloc,
 * outside the scheduler, and the process would hang. */
static bool is_checking_leaks;
int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void) {
    is_checking_leaks = true;
    return 0;
}

int sched_yield(void) {
    return is_checking_leaks ? NEXT(sched_yield)() : sleep_for(VIRTUAL_CLOCK_YIELD_NS);
}

static long futex(_Atomic uint32_t *word, int operation, uint32_t expected,
                  const struct timespec *timeout) {
    switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAKE:
        scheduler_wake(word);
        return 0;
    case FUTEX_WAIT:
        if (*word != expected) {
            return fail_with(EAGAIN);
        }
        return scheduler_wait(word, timeout ? scheduler_now() + ns_of(timeout) : NEVER)
                   ? 0
                   : fail_with(ETIMEDOUT);
    default:
        abort();
    }
}

/* libgtrace.so sleeps and waits through syscall(), which is not a cancellation point. */
long syscall(long number, ...) {
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++) {
        words[i] = va_arg(arguments, long);
    }
    va_end(arguments);
    switch (number) {
    case SYS_nanosleep:
        return sleep_for(ns_of((void *)words[0]));
    case SYS_futex:
        /* The library only tests addresses with this operation, and moves no waiter. */
        if ((int)words[1] == FUTEX_CMP_REQUEUE_PRIVATE) {
            return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4],
                                 words[5]);
        }
        return futex((void *)words[0], (int)words[1], (uint32_t)words[2], (void *)words[3]);
    default:
        return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    }
}

static int lock_until(pthread_mutex_t *mutex, int64_t deadline_ns) {
    while (NEXT(pthread_mutex_trylock)(mutex) == EBUSY) {
        if (!scheduler_wait(mutex, deadline_ns)) {
            return ETIMEDOUT;
        }
    }
    return 0;
}

int pthread_mutex_lock(pthread_mutex_t *mutex) {
    lock_until(mutex, NEVER);
    /* TSan checks lock order only in pthread_mutex_lock, so take the mutex again with that
     * function. It cannot block here, because no other thread runs in between. */
    NEXT(pthread_mutex_unlock)(mutex);
    return NEXT(pthread_mutex_lock)(mutex);
}

int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *deadline) {
    return lock_until(mutex, ns_of(deadline));
}

int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    scheduler_wake(mutex);
    return NEXT(pthread_mutex_unlock)(mutex);
}

static int await_condition(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline_ns) {
    pthread_mutex_unlock(mutex);
    bool woken = scheduler_wait(condition, deadline_ns);
    pthread_mutex_lock(mutex);
    return woken ? 0 : ETIMEDOUT;
}

int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex) {
    return await_condition(condition, mutex, NEVER);
}

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                           const struct timespec *deadline) {
    return await_condition(condition, mutex, ns_of(deadline));
}

int pthread_cond_broadcast(pthread_cond_t *condition) {
    scheduler_wake(condition);
    return 0;
}

/* Wakes every waiter, which POSIX allows pthread_cond_signal to do. */
int pthread_cond_signal(pthread_cond_t *condition) {
    return pthread_cond_broadcast(condition);
}

static int await_semaphore(sem_t *semaphore, int64_t deadline_ns) {
    while (sem_trywait(semaphore) != 0) {
        if (!scheduler_wait(semaphore, deadline_ns)) {
            return fail_with(ETIMEDOUT);
        }
    }
    return 0;
}

int sem_wait(sem_t *semaphore) {
    return await_semaphore(semaphore, NEVER);
}

int sem_timedwait(sem_t *semaphore, const struct timespec *deadline) {
    return await_semaphore(semaphore, ns_of(deadline));
}

int sem_post(sem_t *semaphore) {
    scheduler_wake(semaphore);
    return NEXT(sem_post)(semaphore);
}

static bool is_in_progress(const pthread_once_t *once) {
    for (const struct thread *thread = scheduler_threads(); thread; thread = thread->next) {
        for (const struct once *call = thread->once; call; call = call->outer) {
            if (call->control == once) {
                return true;
            }
        }
    }
    return false;
}

/* An init routine that reads the clock lets other threads run, and they may call pthread_once with
 * the same control. They must wait in the scheduler, not in glibc. */
int pthread_once(pthread_once_t *control, void (*routine)(void)) {
    while (is_in_progress(control)) {
        scheduler_wait(control, NEVER);
    }
    struct thread *self = scheduler_self();
    struct once call = {.control = control, .outer = self->once};
    self->once = &call;
    int result = NEXT(pthread_once)(control, routine);
    self->once = call.outer;
    scheduler_wake(control);
    return result;
}

int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*body)(void *),
                   void *argument) {
    struct thread *thread = calloc(1, sizeof *thread);
    int error = thread ? NEXT(pthread_create)(id, attributes, scheduler_run, thread) : EAGAIN;
    if (error) {
        free(thread);
        return error;
    }
    thread->id = *id;
    thread->body = body;
    thread->argument = argument;
    scheduler_add(thread);
    return 0;
}

int pthread_join(pthread_t id, void **result) {
    for (struct thread *thread = scheduler_threads(); thread; thread = thread->next) {
        if (pthread_equal(thread->id, id)) {
            scheduler_wait(thread, NEVER);
            break;
        }
    }
    return NEXT(pthread_join)(id, result);
}
