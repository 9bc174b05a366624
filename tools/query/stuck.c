#include "tools/query/stuck.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "formats/util/parse_duration.h"
#include "tools/base/numbers.h"
#include "tools/model/trace_times.h"

#define SECOND_NS INT64_C(1000000000)
/* The library's writer may not get a processor for a while on a busy machine. */
#define LEAST_SILENCE_NS (5 * SECOND_NS)
/* A network file system may show another host's writes half a minute late. */
#define LEAST_REMOTE_SILENCE_NS (60 * SECOND_NS)
/* A program that has not asked for this long has stopped polling. */
#define LONGEST_POLL_PAUSE_NS (2 * SECOND_NS)

_Static_assert(GT_STUCK_STREAM == 1 && GT_SILENT == 4, "PART records hold these values");

static int64_t limit_ns = 5 * SECOND_NS;

bool gt_stuck_set_limit(const char *text, struct gt_error *error) {
    return (gt_parse_duration(text, strlen(text), SECOND_NS, &limit_ns) && limit_ns >= 0) ||
           gt_fail(error, GT_ERROR_USAGE, "--stuck-after takes a duration such as 30s, not '%s'",
                   text);
}

bool gt_is_stuck_after(uint64_t stalled_ns) {
    return stalled_ns && stalled_ns >= (uint64_t)limit_ns;
}

static uint64_t stalled_ns(const struct gt_trace *trace, uint64_t queued_ns, uint64_t until_ns) {
    uint64_t since_ns = queued_ns;
    for (size_t i = 0; i < trace->stream_end_count; i++) {
        const struct gt_stream_end *end = &trace->stream_ends[i];
        if (end->has_finished && end->finished.call.start_ns <= queued_ns) {
            since_ns = gt_max(since_ns, end->finished.end_ns);
        }
        if (end->has_open && end->open.call.start_ns <= queued_ns) {
            since_ns = gt_max(since_ns, end->due_ns);
        }
    }
    /* Once recording has stopped, the trace does not show what has finished. */
    return trace->ends_outside_window ? 0 : gt_saturating_sub(until_ns, since_ns);
}

uint64_t gt_stream_stalled_ns(const struct gt_trace *trace, const struct gt_stream_end *end) {
    return end->timed_open_ns ? stalled_ns(trace, end->timed_open_ns, trace->last_ns) : 0;
}

uint64_t gt_call_stalled_ns(const struct gt_trace *trace, const struct gt_call *call) {
    return stalled_ns(trace, call->start_ns, call->end_ns);
}

const struct gt_call *gt_current_poll(const struct gt_trace *trace) {
    const struct gt_call *poll = &trace->poll;
    return poll->function && poll->end_ns + LONGEST_POLL_PAUSE_NS > trace->last_ns ? poll : NULL;
}

static bool is_on_this_host(const struct gt_member *member) {
    char host[HOST_NAME_MAX + 1] = "";
    return gethostname(host, sizeof host - 1) == 0 && strcmp(host, member->host) == 0;
}

static bool is_stopped(uint64_t pid) {
    char text[128];
    snprintf(text, sizeof text, "/proc/%" PRIu64 "/stat", pid);
    FILE *file = fopen(text, "re");
    if (!file) {
        return false;
    }
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    /* The state follows the program's name, which is in parentheses and may contain them. */
    const char *end = strrchr(text, ')');
    return end && end[1] && (end[2] == 'T' || end[2] == 't');
}

struct gt_diagnosis gt_diagnose_member(const struct gt_member *member) {
    uint64_t silence_ns = gt_file_silence_ns(member->path);
    bool is_local = is_on_this_host(member);
    if (is_local && is_stopped(member->pid)) {
        return (struct gt_diagnosis){GT_STOPPED, .for_ns = silence_ns};
    }
    if (silence_ns >= (is_local ? LEAST_SILENCE_NS : LEAST_REMOTE_SILENCE_NS)) {
        return (struct gt_diagnosis){GT_SILENT, .for_ns = silence_ns};
    }
    return (struct gt_diagnosis){.health = GT_HEALTHY};
}

static struct gt_diagnosis longest_stall(const struct gt_trace *trace, uint64_t least_ns) {
    struct gt_diagnosis worst = {.health = GT_HEALTHY};
    for (size_t i = 0; i < trace->stream_end_count; i++) {
        uint64_t ns = gt_stream_stalled_ns(trace, &trace->stream_ends[i]);
        if (ns >= least_ns && ns > worst.for_ns) {
            worst = (struct gt_diagnosis){GT_STUCK_STREAM, ns, .stream = &trace->stream_ends[i]};
        }
    }
    /* A stream that has stopped is the likely cause of a call that does not return. */
    for (size_t i = 0; !worst.stream && i <= trace->open_call_count; i++) {
        const struct gt_call *call =
            i < trace->open_call_count ? &trace->open_calls[i] : gt_current_poll(trace);
        uint64_t ns = call ? gt_call_stalled_ns(trace, call) : 0;
        if (ns >= least_ns && ns > worst.for_ns) {
            worst = (struct gt_diagnosis){GT_STUCK_CALL, ns, .call = call};
        }
    }
    return worst;
}

/* A saved part has the health that its process had. */
static struct gt_diagnosis diagnose_part(const struct gt_trace *trace) {
    const struct gt_rec_part *part = &trace->member->part;
    if (part->health == GT_STUCK_STREAM || part->health == GT_STUCK_CALL) {
        struct gt_diagnosis found =
            longest_stall(trace, gt_min(part->stalled_ns, (uint64_t)limit_ns));
        return found.health ? found
                            : (struct gt_diagnosis){part->health, .for_ns = part->stalled_ns};
    }
    return (struct gt_diagnosis){part->health <= GT_SILENT ? part->health : GT_HEALTHY,
                                 .for_ns = part->stalled_ns};
}

struct gt_diagnosis gt_diagnose(const struct gt_trace *trace) {
    if (trace->file.status.ending == GT_ENDING_SAVED) {
        return diagnose_part(trace);
    }
    if (!trace->file.running) {
        return (struct gt_diagnosis){.health = GT_HEALTHY};
    }
    struct gt_diagnosis diagnosis = gt_diagnose_member(trace->member);
    return diagnosis.health ? diagnosis : longest_stall(trace, (uint64_t)limit_ns);
}
