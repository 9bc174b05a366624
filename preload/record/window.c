#include "preload/record/window.h"

#include "preload/base/config.h"
#include "preload/record/names.h"
#include "preload/record/pending_allocations.h"
#include "preload/record/pending_records.h"

/* With the journal's lock. */
static struct {
    uint64_t first_ns, last_ns; /* between which it may be open */
    uint64_t ranges_begun;
    bool in_range;
    bool inherited; /* the journal lacks what was in force at the fork */
} self;

static bool is_limited(void) {
    const struct gt_window_settings *capture = &gt_config.capture;
    return capture->delay_ns || capture->duration_ns || capture->trigger != GT_TRIGGER_NONE;
}

void gt_window_prepare(void) {
    const struct gt_window_settings *capture = &gt_config.capture;
    if (!is_limited()) {
        return;
    }
    /* The run may have begun long before this process, and so may its window. */
    int64_t first_ns = (int64_t)capture->delay_ns - (int64_t)gt_config.run_age_ns;
    int64_t last_ns = first_ns + (int64_t)capture->duration_ns;
    self.in_range = capture->trigger == GT_TRIGGER_NONE;
    self.first_ns = gt_config.origin_ns + (first_ns > 0 ? (uint64_t)first_ns : 0);
    self.last_ns = capture->duration_ns && self.in_range
                       ? gt_config.origin_ns + (last_ns > 0 ? (uint64_t)last_ns : 0)
                       : GT_NEVER;
    gt_window.open_until_ns = 0;
    gt_window.is_over = self.last_ns <= self.first_ns;
    gt_window.due_ns = self.in_range && !gt_window.is_over ? self.first_ns : GT_NEVER;
}

static void put_change(bool opened, uint64_t at_ns) {
    gt_pending_records_put(&(struct gt_record){GT_REC_WINDOW, .window = {opened, at_ns}}, at_ns);
}

static void state_open(void) {
    uint64_t from_ns = gt_window.opened_ns;
    from_ns = from_ns > gt_config.origin_ns ? from_ns : gt_config.origin_ns;
    if (is_limited()) {
        put_change(true, from_ns);
    }
    if (gt_config.annotates) {
        gt_open_ranges_restate(from_ns, gt_pending_records_put_annotation);
    }
}

static void restate(void) {
    self.inherited = false;
    if (gt_window.open_until_ns) {
        state_open();
    }
}

/* With the annotators held, here and below. No call is recorded until all this is in the trace. */
static void open_at(uint64_t at_ns) {
    if (gt_config.capture.duration_ns && self.last_ns == GT_NEVER) {
        self.last_ns = at_ns + gt_config.capture.duration_ns;
    }
    gt_window.opened_ns = at_ns;
    state_open();
    gt_pending_allocations_flush(at_ns);
    gt_window.due_ns = gt_window.open_until_ns = self.last_ns;
}

static void close_at(uint64_t at_ns, bool for_good) {
    if (gt_window.open_until_ns) {
        gt_window.open_until_ns = 0;
        put_change(false, at_ns);
    }
    gt_window.is_over = for_good;
    gt_window.due_ns = for_good ? GT_NEVER : self.last_ns;
}

/* Returns the time, which no annotation that is yet to be recorded precedes. */
static uint64_t hold_and_catch_up(void) {
    gt_open_ranges_hold();
    uint64_t now_ns = gt_now_ns();
    if (self.inherited || gt_pending_records_is_full()) {
        gt_pending_records_start_over(restate);
    }
    if (now_ns >= gt_window.due_ns && gt_window.due_ns < self.last_ns) {
        if (self.in_range && !gt_window.open_until_ns) {
            open_at(self.first_ns);
        }
        gt_window.due_ns = self.last_ns;
    }
    if (now_ns >= gt_window.due_ns) {
        close_at(self.last_ns, true);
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

bool gt_window_begin_range(void) {
    uint64_t now_ns = hold_and_catch_up();
    bool begins = !self.in_range && !gt_window.is_over && now_ns >= self.first_ns;
    if (begins) {
        self.in_range = true;
        self.ranges_begun++;
        open_at(now_ns);
    }
    gt_open_ranges_release();
    return begins;
}

void gt_window_end_range(void) {
    const struct gt_window_settings *capture = &gt_config.capture;
    uint64_t now_ns = hold_and_catch_up();
    if (self.in_range && capture->ranges && !gt_window.is_over) {
        self.in_range = false;
        close_at(now_ns, self.ranges_begun >= capture->ranges);
    }
    gt_open_ranges_release();
}

bool gt_window_awaits(const struct gt_annotation *annotation) {
    const struct gt_window_settings *capture = &gt_config.capture;
    return capture->trigger == GT_TRIGGER_RANGE &&
           gt_text_equal(annotation->record.text, capture->range) &&
           (capture->in_any_domain || gt_text_equal(annotation->domain->name, capture->domain));
}

void gt_window_make_room(void) {
    if (self.inherited || gt_pending_records_is_full()) {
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
    if (!is_limited() || gt_window.opened_ns) {
        return NULL;
    }
    switch (gt_config.capture.trigger) {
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
    self.inherited = true;
}
