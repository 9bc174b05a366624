/* The time that a trace covers, and how its clock relates to the wall clock. The two clocks drift
 * apart by seconds a day, and the wall clock may be set, so a trace has a reading of both whenever
 * their difference has changed. */
#ifndef GT_TOOLS_MODEL_TRACE_TIMES_H
#define GT_TOOLS_MODEL_TRACE_TIMES_H

#include "tools/model/job.h"

struct gt_clock_reading {
    int64_t host_ns, unix_ns;
};

/* Its times are the trace's. */
struct gt_trace_times {
    /* The process's start or, if `lacks_start`, the first call or annotation that was kept. */
    int64_t start_ns;
    int64_t end_ns;        /* the process's end, or the present if it `is_running` */
    int64_t last_event_ns; /* the last call or annotation, or 0 if there is none */
    bool lacks_start, is_running;
    struct gt_clock_reading *readings; /* by `host_ns`; there is at least one */
    size_t reading_count;
};

/* Goes through the trace's records once, which is much faster than gt_trace_read. Call
 * gt_trace_times_free even if this fails. */
bool gt_trace_times_read(struct gt_trace_times *times, const struct gt_member *member,
                         struct gt_error *error);
void gt_trace_times_free(struct gt_trace_times *times);

/* Convert between the trace's time and nanoseconds since 1970. If the wall clock was set back, and
 * so showed `unix_ns` twice, the result is the later of the two. */
int64_t gt_trace_times_unix_ns(const struct gt_trace_times *times, int64_t host_ns);
int64_t gt_trace_times_host_ns(const struct gt_trace_times *times, int64_t unix_ns);

/* Returns how long ago the file at `path` was last written, or 0 if that is unknown. A process that
 * runs rewrites its trace's status many times a second. */
uint64_t gt_file_silence_ns(const char *path);

#endif
