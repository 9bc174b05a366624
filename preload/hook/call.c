#include "preload/hook/call.h"

#include <errno.h>

#include "formats/util/hash.h"
#include "preload/base/config.h"
#include "preload/collectives/batches.h"
#include "preload/hook/capturing.h"
#include "preload/hook/origin.h"
#include "preload/hook/replay.h"
#include "preload/hook/stack_policy.h"
#include "preload/process/annotation_api.h"
#include "preload/process/lifecycle.h"
#include "preload/timing/late_start.h"

GT_COLD void gt_hook_add_stack(struct gt_hook_call *c) {
    gt_call_record_add_stack(&c->record);
    if (c->record.records[0].call.stack) {
        c->record.start_ns = gt_now_ns();
    }
}

static bool open_record(struct gt_hook_call *c) {
    if (gt_call_record_open(&c->record)) {
        return true;
    }
    gt_api_suspect_captures(c->entry->api);
    return false;
}

GT_HOT void *gt_hook_enter(struct gt_hook_call *c, struct gt_entry *entry, struct gt_route route,
                           const void *frame) {
    struct gt_api *api = entry->api;
    c->record.saved_errno = errno;
    c->entry = entry;
    c->finally = NULL;
    c->claim = GT_CLAIM_NONE;
    gt_abandon_watch(c);
    bool foreign;
    void *real = gt_resolve_target(entry, route, &foreign);
    c->recording = real && !foreign && !c->outer_depth && gt_phase != GT_PHASE_OVER &&
                   gt_resolve_usable(api) && api->admit(c) && open_record(c);
    if (c->recording) {
        c->work = GT_HOOK_NO_WORK;
        c->request = (struct gt_work_request){0};
        c->timer.work.stream = NULL;
        c->timer.work.delayed_call = false;
        c->held = NULL;
        c->held_count = 0;
        c->locked = NULL;
        if (gt_config.reads_counters) {
            gt_replay_enter(c);
        }
        gt_origin_announce(&c->record, entry->kind, api->function_id(entry, frame));
        gt_abandon_set_stage(c, GT_STAGE_RECORDING);
        if (gt_stack_policy_wants(&c->record, entry->kind)) {
            gt_hook_add_stack(c);
        }
        if (api->entered) {
            api->entered();
        }
    }
    return real;
}

void gt_hook_before_forward(struct gt_hook_call *c) {
    /* Take the start time again if gtrace has recorded an event or waited since gt_hook_enter, so
     * that the delay does not count as the call's. gtrace's other steps are too short to matter. */
    if (c->recording && ((uintptr_t)c->held | (uintptr_t)c->locked | c->timer.work.delayed_call)) {
        c->record.start_ns = gt_now_ns();
    }
    errno = c->record.saved_errno;
}

static void tie_to_collectives(struct gt_hook_call *c, const struct gt_stream *stream) {
    if (!c->request.is_graph) {
        c->request.is_always_timed |= gt_batches_tie_work(&c->record, stream);
    }
}

/* Returns false if the call's work will go into a graph capture. */
__attribute__((noinline)) static bool enter_watched(struct gt_hook_call *c,
                                                    struct gt_stream *stream) {
    const struct gt_api *api = c->entry->api;
    if ((GT_LOAD_RELAXED(api->captures) > 0 || GT_LOAD_RELAXED(api->may_hide_captures)) &&
        gt_capturing_enter(c, stream)) {
        return false;
    }
    tie_to_collectives(c, stream);
    return true;
}

struct gt_stream *gt_hook_prepare(struct gt_hook_call *c, void *stream, uint64_t flags,
                                  uint64_t operations) {
    const struct gt_api *api = c->entry->api;
    struct gt_stream *known = operations ? api->known_stream(c, stream) : NULL;
    bool is_watched = GT_LOAD_RELAXED(api->work_watchers);
    if (!operations) {
        return NULL;
    }
    c->work = known ? GT_HOOK_WORK_ON_KNOWN_STREAM : GT_HOOK_WORK_ON_NEW_STREAM;
    c->stream = stream;
    c->operations = operations;
    c->request.flags = flags;
    c->request.may_block = flags & GT_WORK_STARTS_IN_CALL && c->entry->kind != GT_CALL_LAUNCH &&
                           c->entry->kind != GT_CALL_GRAPH;
    c->request.is_graph = c->entry->kind == GT_CALL_GRAPH;
    return known && is_watched && !enter_watched(c, known) ? NULL : known;
}

static enum gt_timing_status choose_timing(struct gt_hook_call *c, struct gt_stream *stream) {
    if (GT_LOAD_RELAXED(gt_config.mode) == GT_MODE_SAMPLED) {
        c->request.key = gt_hash_mix(c->request.key, c->entry->kind);
    }
    return gt_timer_choose(stream, &c->record, &c->request);
}

GT_COLD static enum gt_timing_status start_timing_late(struct gt_hook_call *c,
                                                       struct gt_stream *stream) {
    const struct gt_api *api = c->entry->api;
    if (!c->record.muted && api->captures <= 0 && !api->is_captured(stream)) {
        gt_late_start_try(stream);
    }
    return choose_timing(c, stream);
}

void gt_hook_begin_timing(struct gt_hook_call *c, struct gt_stream *stream) {
    enum gt_timing_status timing = choose_timing(c, stream);
    if (timing == GT_UNTIMED_OFF && gt_late_start_is_wanted(stream)) {
        timing = start_timing_late(c, stream);
    }
    /* Ask the driver even if no capture is known to be open: a capture may have begun in a call
     * that gtrace did not see, and a mark would corrupt it. */
    if (timing == GT_TIMED && c->entry->api->is_captured(stream)) {
        c->work = GT_HOOK_NO_WORK;
        return;
    }
    gt_timer_begin(&c->timer, stream, timing, &c->record, &c->request);
}

void gt_hook_queue(struct gt_hook_call *c, void *stream, uint64_t flags, uint64_t operations) {
    struct gt_stream *known = gt_hook_prepare(c, stream, flags, operations);
    if (known) {
        gt_hook_begin_timing(c, known);
    }
}

static void add_work(struct gt_hook_call *c) {
    struct gt_rec_work work = gt_timer_queued(&c->timer, &c->record, c->operations);
    gt_call_record_add(&c->record, GT_REC_WORK)->work = work;
}

/* Records work on a stream that gtrace did not know before the call, or expected to be captured.
 * The call has succeeded, so the stream's handle is valid. If the work was not captured, it is
 * already queued, so it can have no start mark. */
GT_COLD static void add_unprepared_work(struct gt_hook_call *c) {
    struct gt_stream *stream =
        c->work == GT_HOOK_WORK_CAPTURED ? c->captured : c->entry->api->valid_stream(c, c->stream);
    if (!stream) {
        gt_call_record_add(&c->record, GT_REC_WORK)->work =
            (struct gt_rec_work){.call = c->record.id,
                                 .operations = c->operations,
                                 .timing = GT_UNTIMED_REFUSED,
                                 .flags = c->request.flags};
    } else if (!gt_capturing_leave(c, stream)) {
        c->work = GT_HOOK_WORK_ON_NEW_STREAM;
        c->request.is_already_queued = true;
        tie_to_collectives(c, stream);
        gt_timer_begin(&c->timer, stream, choose_timing(c, stream), &c->record, &c->request);
        add_work(c);
    }
}

GT_COLD static void add_failure(struct gt_hook_call *c, int result) {
    gt_call_record_set_result(&c->record, gt_api_result_id(c->entry->api, result));
    if (c->entry->api->meaning_of(result) != GT_MEANS_ANSWER) {
        gt_origin_add(&c->record);
        gt_call_record_add_stack(&c->record);
    }
}

GT_HOT bool gt_hook_returned(struct gt_hook_call *c, int result) {
    c->result = result;
    if (!c->recording) {
        c->record.saved_errno = errno;
        return false;
    }
    gt_call_record_stop(&c->record);
    gt_abandon_set_stage(c, GT_STAGE_RETURNED);
    if (result) {
        add_failure(c, result);
    } else if (c->work == GT_HOOK_WORK_ON_KNOWN_STREAM) {
        add_work(c);
    } else if (c->work != GT_HOOK_NO_WORK) {
        add_unprepared_work(c);
    }
    return !result;
}

GT_HOT int gt_hook_leave(struct gt_hook_call *c) {
    gt_abandon_set_stage(c, GT_STAGE_LEAVING);
    if (c->claim == GT_CLAIM_ALONE) {
        gt_replay_end(c);
    }
    if (c->recording) {
        gt_call_record_commit(&c->record);
        if (c->timer.work.stream) {
            gt_timer_end(&c->timer, &c->record);
        }
    }
    if (c->finally) {
        c->finally(c);
    }
    if (c->claim) {
        gt_replay_leave(c);
    }
    gt_abandon_unwatch(c);
    errno = c->record.saved_errno;
    return c->result;
}

void *gt_hook_begin_passthrough(struct gt_entry *entry, struct gt_route route) {
    int saved_errno = errno;
    gt_reentry_depth++;
    bool foreign;
    void *real = gt_resolve_target(entry, route, &foreign);
    errno = saved_errno;
    return real;
}

void gt_hook_end_passthrough(void) {
    gt_reentry_depth--;
}

/* The start or stop takes effect even if the real function fails, because AMD's runtime has these
 * functions but reports them as unsupported. */
int gt_hook_switch_profiler(struct gt_entry *entry, struct gt_route route, bool start) {
    int (*real)(void) = gt_hook_begin_passthrough(entry, route);
    int result = real ? real() : entry->api->no_target;
    gt_hook_end_passthrough();
    gt_annotate_profiler(start);
    return result;
}

struct gt_record *gt_hook_add_operation(struct gt_hook_call *c, enum gt_record_type type) {
    return c->work == GT_HOOK_NO_WORK ? NULL : gt_call_record_add(&c->record, type);
}
