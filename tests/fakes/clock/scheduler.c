#include "tests/fakes/clock/scheduler.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/fakes/clock/virtual_clock.h"

static struct thread main_thread;
static struct thread *threads = &main_thread;
static _Thread_local __attribute__((tls_model("initial-exec"))) struct thread *self = &main_thread;
static int64_t now_ns = 100000 * SECOND_NS;
static uint64_t arrivals, switches;
static pthread_key_t exit_key;

void *next_definition(const char *name, void *_Atomic *cache) {
    if (!*cache) {
        *cache = dlsym(RTLD_NEXT, name);
    }
    return *cache;
}

int64_t scheduler_now(void) {
    return now_ns;
}

void virtual_clock_skip(int64_t duration_ns) {
    now_ns += duration_ns;
}

uint64_t virtual_clock_switches(void) {
    return switches;
}

struct thread *scheduler_threads(void) {
    return threads;
}

struct thread *scheduler_self(void) {
    return self;
}

static void futex(_Atomic uint32_t *word, int operation, uint32_t value) {
    int saved_errno = errno;
    NEXT(syscall)(SYS_futex, word, operation, value, NULL);
    errno = saved_errno;
}

static void let_run(struct thread *thread) {
    switches++;
    thread->may_run = 1;
    futex(&thread->may_run, FUTEX_WAKE_PRIVATE, 1);
}

static void wait_to_run(void) {
    while (!atomic_exchange(&self->may_run, 0)) {
        futex(&self->may_run, FUTEX_WAIT_PRIVATE, 0);
    }
}

/* Returns the thread that is due first, and advances the clock to that thread's due time. Aborts if
 * no thread will ever be due. */
static struct thread *advance_to_next_thread(void) {
    struct thread *first = threads;
    for (struct thread *thread = first->next; thread; thread = thread->next) {
        if (thread->due_ns < first->due_ns ||
            (thread->due_ns == first->due_ns && thread->arrival < first->arrival)) {
            first = thread;
        }
    }
    if (first->due_ns == NEVER) {
        fputs("virtual clock: deadlock: every thread waits for another\n", stderr);
        abort();
    }
    now_ns = first->due_ns > now_ns ? first->due_ns : now_ns;
    return first;
}

bool scheduler_wait(const void *address, int64_t deadline_ns) {
    self->awaited = address;
    self->due_ns = deadline_ns;
    self->arrival = ++arrivals;
    struct thread *next = advance_to_next_thread();
    if (next != self) {
        let_run(next);
        wait_to_run();
    }
    bool woken = address && !self->awaited;
    self->awaited = NULL;
    return woken;
}

void scheduler_wake(const void *address) {
    for (struct thread *thread = threads; thread; thread = thread->next) {
        if (thread->awaited == address) {
            thread->awaited = NULL;
            thread->due_ns = now_ns;
        }
    }
}

/* The destructor of exit_key, which removes the thread from the scheduler. Other keys' destructors
 * take locks and read the clock, so the thread stays scheduled until the second-to-last round of
 * destructors. The sanitizers use the last round. */
static void end_thread(void *unused) {
    (void)unused;
    if (++self->destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
        pthread_setspecific(exit_key, self);
        return;
    }
    struct thread **link = &threads;
    while (*link != self) {
        link = &(*link)->next;
    }
    *link = self->next;
    scheduler_wake(self);
    free(self);
    let_run(advance_to_next_thread());
}

void scheduler_add(struct thread *thread) {
    static bool has_key;
    if (!has_key && pthread_key_create(&exit_key, end_thread) != 0) {
        abort();
    }
    has_key = true;
    thread->due_ns = now_ns;
    thread->arrival = ++arrivals;
    thread->next = threads;
    threads = thread;
}

void *scheduler_run(void *thread) {
    self = thread;
    wait_to_run();
    pthread_setspecific(exit_key, self);
    return self->body(self->argument);
}
