/* What a test program may ask of the virtual clock, beyond the C library's functions. */
#ifndef GT_TESTS_FAKES_CLOCK_VIRTUAL_CLOCK_H
#define GT_TESTS_FAKES_CLOCK_VIRTUAL_CLOCK_H

#include <stdint.h>

enum {
    VIRTUAL_CLOCK_READ_NS = 20,   /* how long clock_gettime takes */
    VIRTUAL_CLOCK_YIELD_NS = 200, /* how long sched_yield takes */
};

/* Moves the clock forward with every thread stopped, as if the process had been suspended. Unlike a
 * sleep, this takes no real time for the background threads' ticks, so days can pass. */
void virtual_clock_skip(int64_t duration_ns);

/* How often the processor has passed from one thread to another. */
uint64_t virtual_clock_switches(void);

#endif
