// The host's clock, and the timestamps that profiling reports.
#include "tests/fakes/hsa/internal.h"

#include <time.h>

static int64_t timestamp_offset_ns;

static int64_t read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

int64_t sim_now(void) {
    return read_clock(CLOCK_MONOTONIC_RAW);
}

// Aligns HSA timestamps with CLOCK_MONOTONIC. HIP uses that clock for work that never reaches the
// device, and compares the two kinds of time.
void sim_clock_init(void) {
    int64_t narrowest = NEVER;
    for (int attempt = 0; attempt < 5; attempt++) {
        int64_t before = sim_now();
        int64_t monotonic = read_clock(CLOCK_MONOTONIC);
        int64_t width = sim_now() - before;
        if (width < narrowest) {
            narrowest = width;
            timestamp_offset_ns = monotonic - (before + width / 2);
        }
    }
}

uint64_t sim_timestamp(int64_t ns) {
    return (uint64_t)(ns + timestamp_offset_ns);
}
