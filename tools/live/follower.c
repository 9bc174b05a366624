#include "tools/live/follower.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"
#include "tools/model/load/read_trace.h"
#include "tools/model/modes.h"
#include "tools/model/times.h"
#include "tools/model/unpack.h"
#include "tools/query/stuck.h"

/* By this long after an operation has ended, the trace's data frames have all about it. The library
 * gathers records for up to 0.25 s, and a mark needs an anchor or two, which come every 0.1 s. */
#define LAG_NS (3 * GT_SECOND_NS / 4)
/* A long trace is read in pieces of this much of its time, so that the queues stay short. */
#define PIECE_NS (GT_SECOND_NS / 2)
/* Calls are in the order of their returns, so one that began this much earlier may yet come. */
#define CALL_NS (GT_SECOND_NS / 100)

static void on_window(void *user, bool opened, uint64_t time_ns) {
    struct gt_follower *follower = user;
    gt_figures_add_window(&follower->figures, opened, time_ns);
    if (opened) {
        gt_step_events_add_opening(&follower->steps.events, time_ns);
    }
}

/* The time of missed data frames is like that between two recording windows. */
static void on_record(void *user, const struct gt_record *record) {
    struct gt_follower *follower = user;
    if (record->type == GT_REC_GAP && follower->figures.shown.from_ns && !follower->is_in_gap) {
        follower->is_in_gap = true;
        on_window(follower, false, gt_model_trace(follower->model)->last_ns);
        if (!gt_reader_state(follower->reader)->damaged_chunks) {
            gt_model_skip_missed(follower->model);
        }
    } else if (record->type == GT_REC_WALL_CLOCK) {
        follower->wall_clock = record->wall_clock;
    }
}

static void on_call(void *user, const struct gt_call *call) {
    struct gt_follower *follower = user;
    if (follower->is_in_gap) {
        follower->is_in_gap = false;
        on_window(follower, true, call->end_ns);
    }
    gt_figures_add_call(&follower->figures, call);
    gt_step_events_add_call(&follower->steps.events, call);
}

static void on_collective_call(void *user, const struct gt_call *call) {
    gt_figures_add_call(user, call);
}

static void on_op(void *user, const struct gt_op *op) {
    struct gt_follower *follower = user;
    gt_figures_add_op(&follower->figures, op);
    gt_step_events_add_op(&follower->steps.events, op);
}

static void on_running(void *user, const struct gt_op *op, uint64_t since_ns) {
    struct gt_figures *figures = user;
    gt_figures_add_running(figures, op, since_ns, figures->shown.until_ns);
}

static void on_range_begins(void *user, const struct gt_range *range) {
    gt_live_steps_add_range(&((struct gt_follower *)user)->steps, range);
}

static void on_range(void *user, const struct gt_range *range) {
    if (!range->never_ended) {
        gt_live_steps_add_range(&((struct gt_follower *)user)->steps, range);
    }
}

static void on_memory(void *user, const struct gt_memory_use *use) {
    gt_figures_add_memory(user, use);
}

static void on_tensors(void *user, const struct gt_tensors *tensors) {
    gt_figures_add_tensors(user, tensors);
}

static void on_collective(void *user, const struct gt_collective *collective) {
    gt_figures_add_collective(user, collective);
}

struct gt_follower *gt_follower_new(const struct gt_member *member,
                                    const struct gt_monitor_options *options,
                                    struct gt_error *error) {
    char cause[256];
    uint64_t recent_ns = options->skips_past ? (options->history_s + 1) * GT_SECOND_NS : 0;
    /* What is compressed or comes through a pipe cannot be followed, and is read whole. */
    struct gt_reader *reader = gt_reader_follow(member->path, recent_ns);
    reader = reader ? reader : gt_unpack_reader(member->path, NULL, cause, sizeof cause);
    if (!reader) {
        gt_fail(error, GT_ERROR_FILE, "%s: %s", member->path, cause);
        return NULL;
    }
    struct gt_follower *follower = gt_alloc(sizeof *follower);
    follower->member = *member;
    follower->options = options;
    follower->reader = reader;
    follower->wall_clock = (struct gt_rec_wall_clock){member->origin_ns, member->origin_unix_ns};
    follower->visitor = (struct gt_visitor){.user = follower,
                                            .record = on_record,
                                            .call = on_call,
                                            .op = on_op,
                                            .running = on_running,
                                            .range_begins = on_range_begins,
                                            .range = on_range,
                                            .memory = on_memory,
                                            .tensors = on_tensors,
                                            .window = on_window,
                                            .collective = on_collective,
                                            .collective_call = on_collective_call,
                                            .wants_places = true,
                                            .infers_spans = true,
                                            .forgets_definitions = true};
    follower->model = gt_model_new(&follower->member, &follower->visitor);
    gt_figures_begin(&follower->figures, &follower->member, options->history_s);
    gt_live_steps_begin(&follower->steps, options->step_range, &follower->figures.sites);
    follower->figures.lacks_start =
        gt_reader_state_at_open(reader)->first_frame || member->part.start_ns;
    follower->figures.shown.command = "";
    return follower;
}

void gt_follower_free(struct gt_follower *follower) {
    if (follower->model) {
        follower->visitor.running = NULL;
        struct gt_trace *trace = gt_model_finish(follower->model, &(struct gt_file_state){0});
        gt_live_steps_free(&follower->steps);
        gt_trace_free(trace);
    }
    if (follower->reader) {
        gt_reader_close(follower->reader);
    }
    gt_figures_free(&follower->figures);
    gt_names_free(&follower->stream_names);
    gt_member_free(&follower->member);
    free(follower);
}

static int by_value(const void *a, const void *b) {
    return gt_compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Counts the steps that had ended by `until_ns`. */
static void count_steps(struct gt_follower *follower, uint64_t until_ns) {
    struct gt_live_steps *steps = &follower->steps;
    struct gt_live_process *shown = &follower->figures.shown;
    const struct gt_monitor_options *options = follower->options;
    size_t done = 0;
    for (; done < steps->found_count && steps->found[done].end_ns <= until_ns; done++) {
        struct gt_live_step step = steps->found[done];
        shown->step_beginning =
            done ? shown->step_beginning : gt_figures_keep(&follower->figures, steps->beginning);
        gt_figures_add_step(&follower->figures, step.start_ns, step.end_ns);
        follower->latest_steps_ns[follower->step_count++ % GT_TYPICAL_STEPS] = shown->last_step_ns;
        if (options->step) {
            options->step(options->user, shown, shown->last_step_ns);
        }
    }
    if (done) {
        uint64_t sorted[GT_TYPICAL_STEPS];
        size_t count = gt_min(follower->step_count, GT_TYPICAL_STEPS);
        qsort(memcpy(sorted, follower->latest_steps_ns, sizeof sorted), count, sizeof *sorted,
              by_value);
        shown->typical_step_ns = sorted[(count - 1) / 2];
        steps->found_count -= done;
        memmove(steps->found, steps->found + done, steps->found_count * sizeof *steps->found);
    }
}

static void advance_steps(struct gt_follower *follower, uint64_t until_ns, bool is_latest) {
    if (gt_live_steps_advance(&follower->steps, until_ns, is_latest)) {
        gt_live_steps_search(&follower->steps,
                             gt_model_snapshot(follower->model, gt_reader_state(follower->reader)));
    }
}

/* Feeds the model all that the reader has. On the way it counts what is complete, up to `until_ns`
 * at most. */
static void read_records(struct gt_follower *follower, uint64_t until_ns) {
    const struct gt_trace *trace = gt_model_trace(follower->model);
    for (bool has_more = true; has_more;) {
        has_more = gt_model_feed(follower->model, follower->reader, trace->last_ns + PIECE_NS);
        follower->figures.shown.mode = gt_timing_mode_at(trace, UINT64_MAX);
        if (has_more) {
            uint64_t complete_ns = gt_min(gt_saturating_sub(trace->last_ns, CALL_NS),
                                          gt_model_oldest_ns(follower->model));
            gt_figures_count(&follower->figures, gt_min(complete_ns, until_ns));
            advance_steps(follower, complete_ns, false);
            count_steps(follower, gt_min(complete_ns, until_ns));
        }
    }
}

/* Returns the open call that has been stalled for longest, or NULL. With `is_wait`, only a call
 * that can wait for the GPU will do. */
static const struct gt_call *longest_call(const struct gt_trace *trace, bool is_wait) {
    const struct gt_call *longest = NULL;
    for (size_t i = 0; i < trace->open_call_count; i++) {
        const struct gt_call *call = &trace->open_calls[i];
        if ((!is_wait || gt_function_may_wait(call->function)) &&
            (!longest || call->start_ns < longest->start_ns)) {
            longest = call;
        }
    }
    return longest;
}

static int oldest_first(const void *left, const void *right) {
    const struct gt_live_stream *a = left;
    const struct gt_live_stream *b = right;
    return a->age_ns != b->age_ns ? gt_compare(b->age_ns, a->age_ns)
                                  : gt_compare(a->number, b->number);
}

/* Work that was not timed may have finished unseen. It counts as unfinished only while a later call
 * waits. */
static void show_stream(struct gt_follower *follower, const struct gt_trace *trace,
                        const struct gt_stream_end *end, const struct gt_call *wait) {
    struct gt_figures *figures = &follower->figures;
    bool is_awaited = wait && end->open.call.start_ns <= wait->start_ns;
    if (!end->has_open || !end->open.stream || (!end->timed_open_ns && !is_awaited)) {
        return;
    }
    uint64_t age_ns =
        end->timed_open_ns ? gt_stream_stalled_ns(trace, end) : gt_call_stalled_ns(trace, wait);
    const char *name = end->stream->name;
    struct gt_gpu_meter *meter = gt_figures_gpu(figures, end->stream->context->device);
    struct gt_live_gpu *gpu = &meter->shown;
    gpu->streams = gt_reserve(gpu->streams, &meter->stream_capacity, gpu->stream_count + 1,
                              sizeof *gpu->streams);
    gpu->streams[gpu->stream_count++] = (struct gt_live_stream){
        .number = end->stream->number,
        .name = name ? gt_names_add(&follower->stream_names, name)->text : NULL,
        .operation = gt_namer_op(&figures->namer, &end->open)->text,
        .site = gt_figures_site(figures, &end->open),
        .age_ns = age_ns,
        .queued = end->open_count,
        .is_stuck = gt_is_stuck_after(age_ns),
        .may_be_later = end->open.quality == GT_UNTIMED && end->open_count > 1,
    };
}

/* Shows what a running process is waiting for, or was when it was saved. */
static void show_unfinished(struct gt_follower *follower, const struct gt_trace *trace) {
    struct gt_figures *figures = &follower->figures;
    struct gt_live_process *shown = &figures->shown;
    bool is_running = !gt_live_has_ended(shown) ||
                      (shown->state == GT_LIVE_SAVED && !follower->member.part.ends_early);
    gt_names_free(&follower->stream_names);
    follower->stream_names = (struct gt_names){0};
    for (size_t i = 0; i < shown->gpu_count; i++) {
        shown->gpus[i]->stream_count = 0;
    }
    const struct gt_call *wait = longest_call(trace, true);
    wait = wait ? wait : gt_current_poll(trace);
    for (size_t i = 0; is_running && i < trace->stream_end_count; i++) {
        show_stream(follower, trace, &trace->stream_ends[i], wait);
    }
    for (size_t i = 0; i < shown->gpu_count; i++) {
        struct gt_live_gpu *gpu = shown->gpus[i];
        if (gpu->stream_count) {
            qsort(gpu->streams, gpu->stream_count, sizeof *gpu->streams, oldest_first);
        }
    }
    const struct gt_call *call = is_running ? longest_call(trace, false) : NULL;
    shown->open_call.function = call ? gt_namer_call(&figures->namer, call)->text : NULL;
    shown->open_call.site = call ? gt_sites_find(&figures->sites, call->place, NULL) : NULL;
    shown->open_call.is_wait = call && call->function->kind == GT_CALL_SYNC;
    shown->open_call.age_ns = call ? gt_saturating_sub(trace->last_ns, call->start_ns) : 0;
}

static void show_ending(struct gt_live_process *shown, const struct gt_status *status) {
    shown->state = status->ending == GT_ENDING_EXIT    ? GT_LIVE_EXITED
                   : status->ending == GT_ENDING_SAVED ? GT_LIVE_SAVED
                   : status->ending == GT_ENDING_EXEC  ? GT_LIVE_EXECED
                                                       : GT_LIVE_KILLED;
    shown->code = status->code;
}

static void show_state(struct gt_follower *follower, const struct gt_trace *trace) {
    struct gt_figures *figures = &follower->figures;
    struct gt_live_process *shown = &figures->shown;
    const struct gt_file_state *file = &trace->file;
    if (file->running && file->status.ending != GT_ENDING_EXIT) {
        enum gt_health health = gt_diagnose(trace).health;
        shown->state =
            health == GT_STOPPED || health == GT_SILENT ? GT_LIVE_SILENT : GT_LIVE_RUNNING;
        shown->is_stuck = health != GT_HEALTHY;
    } else {
        show_ending(shown, &file->status);
        shown->is_stuck = false;
    }
    shown->command = trace->command ? gt_figures_keep(figures, trace->command) : "";
    shown->fault = gt_figures_keep(figures, trace->fault ? trace->fault->name : NULL);
    shown->is_paused = trace->ends_outside_window;
    shown->is_simulated = gt_trace_is_simulated(trace);
    shown->has_losses = gt_reader_missed_frames(follower->reader) || file->damaged_chunks ||
                        file->status.lost || file->cut || file->buffers_missing;
    shown->alive_ns = trace->last_ns;
    shown->until_unix_ns =
        follower->wall_clock.unix_ns + shown->until_ns - follower->wall_clock.host_ns;
    show_unfinished(follower, trace);
}

static void catch_up(struct gt_follower *follower) {
    struct gt_figures *figures = &follower->figures;
    const struct gt_file_state *file = gt_reader_state(follower->reader);
    uint64_t alive_ns = (uint64_t)gt_time_of(file->status.alive_ns);
    uint64_t until_ns = gt_max(figures->shown.until_ns, gt_saturating_sub(alive_ns, LAG_NS));
    read_records(follower, until_ns);
    figures->shown.until_ns = until_ns;
    gt_model_flush(follower->model, until_ns);
    gt_figures_count(figures, until_ns);
    advance_steps(follower, gt_min(until_ns, gt_model_oldest_ns(follower->model)), true);
    const struct gt_trace *trace = gt_model_snapshot(follower->model, file);
    gt_figures_pass_time(figures, until_ns, longest_call(trace, false));
    count_steps(follower, until_ns);
    figures->calendar.end_s = until_ns / GT_SECOND_NS;
    show_state(follower, trace);
}

/* What was unfinished at the end counts as running until then, as it does while a process lives. */
static void add_unfinished(struct gt_figures *figures, const struct gt_trace *trace) {
    const struct gt_call *wait = longest_call(trace, true);
    for (size_t i = 0; i < trace->stream_end_count; i++) {
        const struct gt_stream_end *end = &trace->stream_ends[i];
        uint64_t since_ns =
            gt_max(end->open.call.end_ns, end->has_finished ? end->finished.end_ns : 0);
        bool is_awaited = wait && end->open.call.start_ns <= wait->start_ns;
        if (end->has_open && end->open.stream && (end->timed_open_ns || is_awaited) &&
            since_ns < trace->last_ns) {
            gt_figures_add_running(figures, &end->open, since_ns, trace->last_ns);
        }
    }
}

static void read_to_end(struct gt_follower *follower) {
    struct gt_figures *figures = &follower->figures;
    read_records(follower, UINT64_MAX);
    struct gt_trace *trace = gt_model_finish(follower->model, gt_reader_state(follower->reader));
    follower->model = NULL;
    add_unfinished(figures, trace);
    gt_figures_count(figures, UINT64_MAX);
    gt_live_steps_finish(&follower->steps, trace);
    uint64_t until_ns = figures->shown.until_ns = gt_max(figures->shown.until_ns, trace->last_ns);
    gt_figures_pass_time(figures, until_ns, longest_call(trace, false));
    count_steps(follower, UINT64_MAX);
    figures->calendar.end_s = gt_div_round_up(until_ns, GT_SECOND_NS);
    show_state(follower, trace);
    gt_live_steps_free(&follower->steps);
    gt_figures_end_trace(figures);
    gt_trace_free(trace);
}

void gt_follower_refresh(struct gt_follower *follower, struct gt_walker *walker, bool is_last) {
    struct gt_live_process *shown = &follower->figures.shown;
    if (!follower->reader) {
        return;
    }
    bool goes_on = gt_reader_poll(follower->reader, is_last);
    follower->figures.sites.walker = *walker;
    if (goes_on) {
        catch_up(follower);
    } else if (follower->model) {
        read_to_end(follower);
    } else {
        show_ending(shown, &gt_reader_state(follower->reader)->status);
    }
    *walker = follower->figures.sites.walker;
    follower->figures.sites.walker = (struct gt_walker){0};
    /* The launcher notes the signal in the trace only after the process has died. */
    if (!goes_on && (shown->state != GT_LIVE_KILLED || shown->code)) {
        gt_reader_close(follower->reader);
        follower->reader = NULL;
    }
}
