// The stand-in's global lock, and the condition variables that go with it.
#include "tests/fakes/hsa/internal.h"

#include <pthread.h>
#include <time.h>

enum {
    SECOND_NS = 1000000000,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t conditions[SIM_SLEEPER_COUNT];
static _Thread_local int saved_cancel_state;

// Takes the lock and disables thread cancellation, because a thread that was cancelled while it
// slept or logged would never release the lock.
void sim_lock(void) {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved_cancel_state);
    pthread_mutex_lock(&lock);
}

void sim_unlock(void) {
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(saved_cancel_state, NULL);
}

static void create_conditions(void) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    for (int i = 0; i < SIM_SLEEPER_COUNT; i++) {
        pthread_cond_init(&conditions[i], &attributes);
    }
    pthread_condattr_destroy(&attributes);
}

// A forked child cannot use the device, but HIP's exit handlers still call the stand-in. The
// condition variables are created again, because the inherited ones count waiters that do not exist
// in the child.
static void resume_in_child(void) {
    create_conditions();
    sim_unlock();
}

void sim_lock_init(void) {
    create_conditions();
    pthread_atfork(sim_lock, sim_unlock, resume_in_child);
}

void sim_sleep(enum sim_sleeper who, int64_t until_ns) {
    if (until_ns == NEVER) {
        pthread_cond_wait(&conditions[who], &lock);
        return;
    }
    int64_t left_ns = until_ns - sim_now();
    if (left_ns <= 0) {
        return;
    }
    // A condition variable cannot use CLOCK_MONOTONIC_RAW, so convert the deadline.
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    int64_t nanoseconds = deadline.tv_nsec + left_ns % SECOND_NS;
    deadline.tv_sec += left_ns / SECOND_NS + nanoseconds / SECOND_NS;
    deadline.tv_nsec = nanoseconds % SECOND_NS;
    pthread_cond_timedwait(&conditions[who], &lock, &deadline);
}

void sim_wake(enum sim_sleeper who) {
    pthread_cond_broadcast(&conditions[who]);
}
