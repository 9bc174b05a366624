/* The virtual clock's own functions and constants, for test programs. */
#ifndef GT_TESTS_FAKES_CLOCK_VIRTUAL_CLOCK_H
#define GT_TESTS_FAKES_CLOCK_VIRTUAL_CLOCK_H

#include <stdint.h>

enum {
    VIRTUAL_CLOCK_READ_NS = 20,   /* how long clock_gettime takes */
    VIRTUAL_CLOCK_YIELD_NS = 200, /* how long sched_yield takes */
};

/* Moves the clock forward with every thread stopped, as if the process had been suspended. Use it
 * to cover days: during a sleep that long, background threads would wake millions of times, which
 * takes real time. */
void virtual_clock_skip(int64_t duration_ns);

/* Returns how many times the scheduler has switched from one thread to another. */
uint64_t virtual_clock_switches(void);

#endif
