#include "tools/model/trace_times.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

#include "tools/base/alloc.h"
#include "tools/base/numbers.h"
#include "tools/model/times.h"
#include "tools/model/unpack.h"

/* A shorter silence may be only the writer's pause between two ticks. */
#define LEAST_SILENCE_NS UINT64_C(1000000000)
/* In the year 2189. Adding a few times to it cannot overflow. */
#define MAX_UNIX_NS (12 * GT_MAX_TIME_NS)

static int64_t time_of(uint64_t field) {
    return (int64_t)gt_min(field, GT_MAX_TIME_NS);
}

static void add_reading(struct gt_trace_times *times, size_t *capacity, uint64_t host_ns,
                        uint64_t unix_ns) {
    size_t count = times->reading_count;
    if (!count || time_of(host_ns) > times->readings[count - 1].host_ns) {
        times->readings = gt_reserve(times->readings, capacity, count + 1, sizeof *times->readings);
        times->readings[times->reading_count++] =
            (struct gt_clock_reading){time_of(host_ns), (int64_t)gt_min(unix_ns, MAX_UNIX_NS)};
    }
}

/* Returns when a call returned or an annotation was made, or 0 for any other record. */
static int64_t event_time(const struct gt_record *record) {
    if (record->type == GT_REC_CALL) {
        return time_of(record->call.start_ns + record->call.duration_ns);
    }
    return record->type == GT_REC_ANNOTATION ? time_of(record->annotation.host_ns) : 0;
}

bool gt_trace_times_read(struct gt_trace_times *times, const struct gt_member *member,
                         struct gt_error *error) {
    char cause[256];
    size_t capacity = 0;
    *times = (struct gt_trace_times){.start_ns = time_of(member->origin_ns)};
    add_reading(times, &capacity, member->origin_ns, member->origin_unix_ns);
    uint64_t silence_ns = gt_file_silence_ns(member->path);
    struct gt_reader *reader = gt_unpack_reader(member->path, NULL, cause, sizeof cause);
    if (!reader) {
        return gt_fail(error, GT_ERROR_FILE, "%s: %s", member->path, cause);
    }
    int64_t first_ns = 0;
    for (const struct gt_record *record; (record = gt_reader_next(reader));) {
        int64_t time_ns = event_time(record);
        first_ns = first_ns ? first_ns : time_ns;
        times->last_event_ns = time_ns > times->last_event_ns ? time_ns : times->last_event_ns;
        if (record->type == GT_REC_WALL_CLOCK) {
            add_reading(times, &capacity, record->wall_clock.host_ns, record->wall_clock.unix_ns);
        }
    }
    const struct gt_file_state *file = gt_reader_state(reader);
    times->is_running = file->running;
    times->lacks_start = file->first_frame > 0;
    uint64_t end_ns =
        gt_max(gt_max(file->status.alive_ns, member->origin_ns), (uint64_t)times->last_event_ns);
    bool is_silent = file->running && silence_ns >= LEAST_SILENCE_NS;
    times->end_ns = time_of(gt_saturating_add(end_ns, is_silent ? silence_ns : 0));
    if (times->lacks_start) {
        times->start_ns = first_ns ? first_ns : times->end_ns;
    }
    /* A saved part covers its period, even if the process was stopped all through it. */
    struct gt_period part = gt_member_period(member);
    times->start_ns = part.start_ns > times->start_ns ? part.start_ns : times->start_ns;
    times->end_ns = part.end_ns <= times->end_ns ? part.end_ns - 1 : times->end_ns;
    times->end_ns = times->end_ns < times->start_ns ? times->start_ns : times->end_ns;
    gt_reader_close(reader);
    return true;
}

void gt_trace_times_free(struct gt_trace_times *times) {
    free(times->readings);
}

int64_t gt_trace_times_unix_ns(const struct gt_trace_times *times, int64_t host_ns) {
    const struct gt_clock_reading *reading = &times->readings[times->reading_count - 1];
    while (reading > times->readings && reading->host_ns > host_ns) {
        reading--;
    }
    return reading->unix_ns + (gt_time_of((uint64_t)host_ns) - reading->host_ns);
}

int64_t gt_trace_times_host_ns(const struct gt_trace_times *times, int64_t unix_ns) {
    const struct gt_clock_reading *last = &times->readings[times->reading_count - 1];
    const struct gt_clock_reading *reading = last;
    unix_ns = unix_ns < 0 ? 0 : unix_ns;
    while (reading > times->readings && reading->unix_ns > unix_ns) {
        reading--;
    }
    int64_t host_ns = reading->host_ns + gt_time_of((uint64_t)(unix_ns - reading->unix_ns));
    /* The wall clock may have been set forward past `unix_ns`. */
    return reading < last && host_ns > reading[1].host_ns ? reading[1].host_ns : host_ns;
}

uint64_t gt_file_silence_ns(const char *path) {
    struct stat file;
    struct timespec now;
    if (stat(path, &file) || clock_gettime(CLOCK_REALTIME, &now)) {
        return 0;
    }
    return gt_saturating_sub((uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec,
                             (uint64_t)file.st_mtim.tv_sec * 1000000000 +
                                 (uint64_t)file.st_mtim.tv_nsec);
}
