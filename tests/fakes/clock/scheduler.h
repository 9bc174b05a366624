/* Runs a process's threads one at a time, in the order of virtual time. Only the running thread may
 * call these functions, which is why the scheduler needs no lock. */
#ifndef GT_TESTS_FAKES_CLOCK_SCHEDULER_H
#define GT_TESTS_FAKES_CLOCK_SCHEDULER_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define SECOND_NS INT64_C(1000000000)
#define NEVER INT64_MAX

/* A call of pthread_once that has not returned. */
struct once {
    const pthread_once_t *control;
    const struct once *outer;
};

struct thread {
    struct thread *next;
    pthread_t id;
    void *(*body)(void *);
    void *argument;
    _Atomic uint32_t may_run; /* The futex on which the thread waits while other threads run. */
    int64_t due_ns;           /* When the thread runs next, or NEVER. */
    /* Breaks ties in due_ns: the thread that began to wait first runs first. */
    uint64_t arrival;
    const void *awaited;     /* The address that the thread waits on, or NULL. */
    const struct once *once; /* The thread's innermost pthread_once call, or NULL. */
    int destructor_rounds;
};

#pragma GCC visibility push(hidden)

int64_t scheduler_now(void);

/* Lets other threads run until one of them calls scheduler_wake(address), or until the deadline.
 * Returns false at the deadline. With a NULL address, this is a sleep. */
bool scheduler_wait(const void *address, int64_t deadline_ns);

/* Makes every thread that waits on the address ready to run at the current time. The caller keeps
 * running. */
void scheduler_wake(const void *address);

/* These return the list of live threads, and the calling thread's entry in that list. */
struct thread *scheduler_threads(void);
struct thread *scheduler_self(void);

/* Adds a thread, which is ready to run at once. `thread` must come from calloc, and the scheduler
 * frees it when the thread ends. */
void scheduler_add(struct thread *thread);

/* The start routine of an added thread. When the thread ends, it wakes the waiters on `thread`. */
void *scheduler_run(void *thread);

/* Returns the definition of a C library function that this library overrides: a sanitizer's, or
 * glibc's. */
void *next_definition(const char *name, void *_Atomic *cache);
#define NEXT(function)                                               \
    __extension__({                                                  \
        static void *_Atomic cache;                                  \
        (__typeof__(&(function)))next_definition(#function, &cache); \
    })

#pragma GCC visibility pop

#endif
