#include "preload/record/window.h"

#include "preload/base/config.h"
#include "preload/output/queue.h"
#include "preload/record/names.h"
#include "preload/record/pending_allocations.h"
#include "preload/record/pending_records.h"

/* Guarded by gt_recording_lock. */
static struct {
    uint64_t first_ns, last_ns; /* the window can be open only between these times */
    uint64_t ranges_begun;      /* the number of capture ranges so far */
    bool in_range;              /* a capture range is in progress, or none is required */
    bool inherited;        /* after a fork: the window and open ranges are yet to be recorded */
    bool is_open, is_over; /* what the window is if `recording` leaves it to the schedule */
} schedule = {.last_ns = GT_NEVER, .in_range = true, .is_open = true};

/* These change under the same lock. */
static _Atomic enum gt_recording recording = GT_RECORDING_SCHEDULED;
static _Atomic bool is_limited; /* the window has been closed at some time */

bool gt_window_has_schedule(void) {
    const struct gt_window_settings *settings = &gt_config.window;
    return settings->delay_ns || settings->duration_ns || settings->trigger != GT_TRIGGER_NONE;
}

static void plan_schedule(void) {
    const struct gt_window_settings *settings = &gt_config.window;
    /* The delay counts from the start of the run, which may be long before this process started. So
     * these times, which are relative to the process's origin, may be negative. */
    int64_t first_ns = (int64_t)settings->delay_ns - (int64_t)gt_config.run_age_ns;
    int64_t last_ns = first_ns + (int64_t)settings->duration_ns;
    schedule.in_range = settings->trigger == GT_TRIGGER_NONE;
    schedule.first_ns = gt_config.origin_ns + (first_ns > 0 ? (uint64_t)first_ns : 0);
    schedule.last_ns = settings->duration_ns && schedule.in_range
                           ? gt_config.origin_ns + (last_ns > 0 ? (uint64_t)last_ns : 0)
                           : GT_NEVER;
    schedule.is_open = false;
    gt_window.is_over = schedule.is_over = schedule.last_ns <= schedule.first_ns;
    gt_window.due_ns = schedule.in_range && !schedule.is_over ? schedule.first_ns : GT_NEVER;
}

void gt_window_prepare(void) {
    if (gt_window_has_schedule()) {
        plan_schedule();
    }
    recording = gt_config.starts_paused ? GT_RECORDING_PAUSED : GT_RECORDING_SCHEDULED;
    is_limited = gt_window_has_schedule() || gt_config.starts_paused;
    gt_window.open_until_ns = is_limited ? 0 : GT_NEVER;
}

static void put_change(bool opened, uint64_t at_ns) {
    gt_pending_records_put(
        &(struct gt_record){GT_REC_WINDOW, .window = {.opened = opened, .host_ns = at_ns}}, at_ns);
}

static void put_if_recorded(const struct gt_annotation *annotation,
                            const struct gt_identity *thread) {
    if (gt_domain_is_recorded(annotation->domain)) {
        gt_pending_records_put_annotation(annotation, thread);
    }
}

/* Records that the window is open, and the ranges that were already open when it opened. */
static void record_open_state(void) {
    uint64_t from_ns = gt_window.opened_ns;
    from_ns = from_ns > gt_config.origin_ns ? from_ns : gt_config.origin_ns;
    if (is_limited) {
        put_change(true, from_ns);
    }
    if (gt_config.annotates) {
        gt_open_ranges_restate(from_ns, put_if_recorded);
    }
}

static void restate(void) {
    schedule.inherited = false;
    if (gt_window.open_until_ns) {
        record_open_state();
    }
}

/* Opens or closes the window, if it is not as `recording` and the schedule want it. Needs
 * gt_recording_lock and gt_open_ranges_hold. `open_until_ns` is set last, so that no thread records
 * a call before the open ranges and the live allocations are recorded. */
static void follow(uint64_t at_ns) {
    uint64_t until_ns = recording == GT_RECORDING_ON                              ? GT_NEVER
                        : recording == GT_RECORDING_SCHEDULED && schedule.is_open ? schedule.last_ns
                                                                                  : 0;
    gt_window.is_over = !until_ns && schedule.is_over;
    if (until_ns && !gt_window.open_until_ns) {
        gt_window.opened_ns = at_ns;
        record_open_state();
        gt_pending_allocations_flush(at_ns);
    } else if (!until_ns && gt_window.open_until_ns) {
        gt_window.open_until_ns = 0;
        gt_queue_shows_muted_calls = false;
        put_change(false, at_ns);
        if (!is_limited) {
            gt_window.opened_ns = gt_config.origin_ns;
        }
        is_limited = true;
    }
    gt_window.open_until_ns = until_ns;
}

/* These two change the schedule, and need the same locks. */
static void open_at(uint64_t at_ns) {
    if (gt_config.window.duration_ns && schedule.last_ns == GT_NEVER) {
        schedule.last_ns = at_ns + gt_config.window.duration_ns;
    }
    schedule.is_open = true;
    follow(at_ns);
    gt_window.due_ns = schedule.last_ns;
}

static void close_at(uint64_t at_ns, bool for_good) {
    schedule.is_open = false;
    schedule.is_over = for_good;
    follow(at_ns);
    gt_window.due_ns = for_good ? GT_NEVER : schedule.last_ns;
}

/* Stops all annotations with gt_open_ranges_hold, and then opens or closes the window if that is
 * due. Returns the current time; no annotation that is still to be recorded has an earlier one.
 * Needs gt_recording_lock, and the caller must call gt_open_ranges_release afterwards. */
static uint64_t hold_and_catch_up(void) {
    gt_open_ranges_hold();
    uint64_t now_ns = gt_now_ns();
    if (schedule.inherited || gt_pending_records_is_full()) {
        gt_pending_records_start_over(restate);
    }
    /* If the due time is before `last_ns`, it is the end of the delay, when the window may open. */
    if (now_ns >= gt_window.due_ns && gt_window.due_ns < schedule.last_ns) {
        if (schedule.in_range && !schedule.is_open) {
            open_at(schedule.first_ns);
        }
        gt_window.due_ns = schedule.last_ns;
    }
    if (now_ns >= gt_window.due_ns) {
        close_at(schedule.last_ns, true);
    }
    return now_ns;
}

GT_COLD static void catch_up(void) {
    gt_recording_lock();
    hold_and_catch_up();
    gt_open_ranges_release();
    gt_recording_unlock();
}

bool gt_window_poll(uint64_t now_ns) {
    if (now_ns >= gt_window.due_ns) {
        catch_up();
    }
    return now_ns < gt_window.open_until_ns;
}

/* A capture range that is in progress goes on, and counts as the first. */
static void restart_schedule(uint64_t now_ns) {
    bool awaits_range = gt_config.window.trigger != GT_TRIGGER_NONE;
    schedule.in_range = !awaits_range || (schedule.in_range && schedule.is_open);
    schedule.ranges_begun = awaits_range && schedule.in_range;
    schedule.first_ns = now_ns;
    schedule.last_ns = GT_NEVER;
    schedule.is_over = false;
    if (schedule.in_range) {
        open_at(now_ns);
    } else {
        close_at(now_ns, false);
    }
}

void gt_window_switch(enum gt_recording wanted, bool restarts_schedule) {
    gt_recording_lock();
    uint64_t now_ns = hold_and_catch_up();
    recording = wanted;
    if (restarts_schedule) {
        restart_schedule(now_ns);
    }
    follow(now_ns);
    gt_queue_shows_muted_calls = gt_window.open_until_ns != 0;
    gt_open_ranges_release();
    gt_recording_unlock();
}

bool gt_window_begin_range(void) {
    uint64_t now_ns = hold_and_catch_up();
    bool begins = !schedule.in_range && !schedule.is_over && now_ns >= schedule.first_ns;
    if (begins) {
        schedule.in_range = true;
        schedule.ranges_begun++;
        open_at(now_ns);
    }
    gt_open_ranges_release();
    return begins;
}

void gt_window_end_range(void) {
    const struct gt_window_settings *settings = &gt_config.window;
    uint64_t now_ns = hold_and_catch_up();
    if (schedule.in_range && settings->ranges && !schedule.is_over) {
        schedule.in_range = false;
        close_at(now_ns, schedule.ranges_begun >= settings->ranges);
    }
    gt_open_ranges_release();
}

bool gt_window_awaits(const struct gt_annotation *annotation) {
    const struct gt_window_settings *settings = &gt_config.window;
    return settings->trigger == GT_TRIGGER_RANGE &&
           gt_text_equal(annotation->record.text, settings->range) &&
           (settings->in_any_domain || gt_text_equal(annotation->domain->name, settings->domain));
}

void gt_window_make_room(void) {
    if (schedule.inherited || gt_pending_records_is_full()) {
        hold_and_catch_up();
        gt_open_ranges_release();
    }
}

void gt_window_go_live(void) {
    gt_recording_lock();
    hold_and_catch_up();
    gt_pending_records_go_live();
    gt_names_go_live();
    gt_open_ranges_release();
    gt_recording_unlock();
}

const char *gt_window_complaint(void) {
    if (!is_limited || gt_window.opened_ns) {
        return NULL;
    }
    if (recording == GT_RECORDING_PAUSED) {
        return "recording was paused, and never resumed";
    }
    switch (gt_config.window.trigger) {
    case GT_TRIGGER_PROFILER:
        return "it did not call cudaProfilerStart, or HIP's equivalent";
    case GT_TRIGGER_RANGE:
        return "it began no range with that name and domain";
    default:
        return gt_window.is_over ? "it started after the duration was over"
                                 : "it ended before the delay was over";
    }
}

void gt_window_reset_after_fork(void) {
    schedule.inherited = true;
}
