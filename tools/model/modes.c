#include "tools/model/modes.h"

#include <string.h>

#include "tools/base/alloc.h"
#include "tools/base/numbers.h"
#include "tools/model/times.h"

enum {
    /* Segments repeat records a little out of order. One that is further out is a repeat too, or
     * the result of damage. */
    MOST_DISORDER = 64
};

void gt_modes_add(struct gt_trace *trace, const struct gt_rec_mode *record) {
    const struct gt_mode_change change = {
        .from_ns = gt_min(record->host_ns, GT_MAX_TIME_NS),
        .mode = record->timing_mode < GT_MODE_COUNT ? record->timing_mode : GT_MODE_EVENTS,
        .backtrace = record->backtrace <= GT_BACKTRACE_ALL ? record->backtrace : GT_BACKTRACE_AUTO,
        .has_python = record->python != 0,
        .is_paused = record->recording == GT_RECORDING_PAUSED,
        .changed = (unsigned)(record->changed % (1U << GT_SETTINGS)),
    };
    const struct gt_mode_change *before = gt_mode_change_at(trace, change.from_ns);
    size_t at = before ? (size_t)(before + 1 - trace->changes) : 0;
    size_t later = trace->change_count - at;
    if ((before && before->from_ns == change.from_ns) || later > MOST_DISORDER) {
        return;
    }
    trace->changes =
        gt_reserve(trace->changes, &trace->change_capacity, ++trace->change_count, sizeof change);
    memmove(trace->changes + at + 1, trace->changes + at, later * sizeof change);
    trace->changes[at] = change;
    /* The WINDOW record of a long pause may have been dropped with its segment. */
    trace->ends_outside_window |= !later && change.is_paused;
}

const struct gt_mode_change *gt_mode_change_at(const struct gt_trace *trace, uint64_t time_ns) {
    size_t low = 0;
    for (size_t high = trace->change_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (trace->changes[middle].from_ns <= time_ns) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low ? &trace->changes[low - 1] : NULL;
}

unsigned gt_timing_modes_between(const struct gt_trace *trace, uint64_t from_ns, uint64_t to_ns) {
    unsigned modes = 1U << gt_timing_mode_at(trace, from_ns);
    for (size_t i = 0; i < trace->change_count; i++) {
        const struct gt_mode_change *change = &trace->changes[i];
        modes |= change->from_ns > from_ns && change->from_ns < to_ns ? 1U << change->mode : 0;
    }
    return modes;
}

bool gt_trace_was_switched(const struct gt_trace *trace) {
    for (size_t i = 0; i < trace->change_count; i++) {
        if (trace->changes[i].changed >> GT_SETTING_RECORDING & 1) {
            return true;
        }
    }
    return false;
}
