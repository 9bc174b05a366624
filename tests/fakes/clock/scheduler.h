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
    _Atomic uint32_t may_run; /* the futex on which the thread waits while others run */
    int64_t due_ns;           /* when it runs next, or NEVER */
    uint64_t arrival;         /* of threads due at one time, the first to have waited runs first */
    const void *awaited;      /* the address that it waits on, or NULL */
    const struct once *once;  /* the innermost, or NULL */
    int destructor_rounds;
};

#pragma GCC visibility push(hidden)

int64_t scheduler_now(void);

/* Lets other threads run until one of them calls scheduler_wake(address), or until the deadline.
 * Returns false at the deadline. With a NULL address, this is a sleep. */
bool scheduler_wait(const void *address, int64_t deadline_ns);

/* Makes every thread that waits on the address due. The caller keeps running. */
void scheduler_wake(const void *address);

/* The list of live threads, and the caller's entry in it. */
struct thread *scheduler_threads(void);
struct thread *scheduler_self(void);

/* Adds a calloc'ed thread, due at once. The scheduler frees it when the thread ends. */
void scheduler_add(struct thread *thread);

/* The start routine of an added thread. When the thread ends, it wakes the waiters on `thread`. */
void *scheduler_run(void *thread);

/* The definition of a C library function that ours hides: a sanitizer's, or glibc's. */
void *next_definition(const char *name, void *_Atomic *cache);
#define NEXT(function)                                               \
    __extension__({                                                  \
        static void *_Atomic cache;                                  \
        (__typeof__(&(function)))next_definition(#function, &cache); \
    })

#pragma GCC visibility pop

#endif
