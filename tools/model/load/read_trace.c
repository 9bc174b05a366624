#include "tools/model/load/read_trace.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"
#include "tools/base/numbers.h"
#include "tools/base/text.h"
#include "tools/model/load/measuring.h"
#include "tools/model/load/memory.h"
#include "tools/model/load/ranges.h"
#include "tools/model/load/tensor_records.h"
#include "tools/model/load/user_names.h"
#include "tools/model/modes.h"
#include "tools/model/spans/timeline.h"
#include "tools/model/unpack.h"

/* The library records a thread that goes on polling more often than this. */
#define POLLING_ENDS_NS UINT64_C(2000000000)

struct reading {
    struct gt_trace *trace;
    struct gt_member *member;
    const struct gt_visitor *visitor;
    struct gt_timeline *timeline;
    struct gt_ranges ranges;
    struct gt_memory memory;
    struct gt_tensor_records tensors;
    struct gt_measuring measuring;
    struct gt_call call; /* the last CALL record */
    /* The last wait with ncclCommGetAsyncError, and the longest for the GPU since a collective was
     * last launched. */
    struct gt_call collective_poll, gpu_wait;
    uint64_t abort_ns; /* when ncclCommAbort was last called */
    bool holds_free; /* that call is a free, and is visited once the next event shows what it did */
    struct gt_idmap unseen_ids;
    size_t unseen_capacity;
};

struct gt_model {
    struct reading reading;
};

/* Returns the command, quoted for a shell. In the record each argument ends with a NUL, except the
 * last one of a command that was truncated. */
static char *quote_command(struct gt_text command) {
    char *arguments = gt_copy_text(command.data, command.size);
    struct gt_builder line = {0};
    for (size_t at = 0; at < command.size; at += strlen(arguments + at) + 1) {
        gt_builder_put(&line, at ? " " : "");
        gt_text_add_shell(&line, arguments + at);
    }
    free(arguments);
    return gt_builder_take(&line);
}

static uint64_t time_of(uint64_t field) {
    return field < GT_MAX_TIME_NS ? field : GT_MAX_TIME_NS;
}

static void add_process(struct gt_trace *trace, const struct gt_rec_process *process) {
    if (trace->command) {
        return;
    }
    trace->command = quote_command(process->command);
    trace->host = gt_copy_text(process->host.data, process->host.size);
    trace->pid = process->pid;
    trace->rank = (int64_t)(process->rank_plus_1 & INT64_MAX) - 1;
    trace->origin_ns = time_of(process->origin_ns);
    trace->max_bytes = process->max_bytes;
    trace->backtrace =
        process->backtrace <= GT_BACKTRACE_ALL ? process->backtrace : GT_BACKTRACE_AUTO;
    trace->mode = process->timing_mode < GT_MODE_COUNT ? process->timing_mode : GT_MODE_EVENTS;
}

static void add_python_problem(struct gt_trace *trace, const struct gt_rec_python_problem *record) {
    trace->python_problems |= record->problem < GT_PYTHON_PROBLEMS ? 1U << record->problem : 0;
    trace->python_version = record->version ? (uint32_t)record->version : trace->python_version;
}

static void add_unseen(struct reading *reading, const struct gt_rec_unseen *unseen) {
    struct gt_trace *trace = reading->trace;
    if (gt_idmap_get(&reading->unseen_ids, unseen->id)) {
        return;
    }
    gt_put(&reading->unseen_ids, unseen->id, trace);
    trace->unseen = gt_reserve(trace->unseen, &reading->unseen_capacity, trace->unseen_count + 1,
                               sizeof *trace->unseen);
    trace->unseen[trace->unseen_count++] =
        (struct gt_unseen){gt_copy_text(unseen->name.data, unseen->name.size), unseen->version};
}

static void note_fault(struct gt_trace *trace, const struct gt_result *result) {
    if (!trace->fault && result && result->meaning == GT_MEANS_FAULT) {
        trace->fault = result;
    }
}

static void note_time(struct gt_trace *trace, uint64_t time_ns) {
    if (time_ns > trace->last_ns) {
        trace->last_ns = time_ns;
    }
}

/* Returns the thread that called backward(), if it is not `thread` and has a range open. */
static const struct gt_thread_entry *outer_thread_of(const struct reading *reading, uint64_t origin,
                                                     const struct gt_thread_entry *thread) {
    const struct gt_place *place = origin && reading->ranges.newest
                                       ? gt_places_of_origin(reading->trace->places, origin)
                                       : NULL;
    /* A gt_thread is the first member of its entry. */
    const struct gt_thread_entry *outer =
        place && place->origin ? (const void *)place->origin->backward_thread : NULL;
    return outer && outer != thread && outer->open_ranges ? outer : NULL;
}

static const struct gt_place *place_of(const struct reading *reading, uint64_t stack,
                                       uint64_t origin, const struct gt_thread_entry *thread) {
    struct gt_places *places = reading->trace->places;
    if (!reading->visitor->wants_places) {
        return origin ? gt_places_of_origin(places, origin) : NULL;
    }
    const struct gt_thread_entry *outer = outer_thread_of(reading, origin, thread);
    const char *path = thread->path;
    if (outer && outer->path) {
        path = path ? gt_places_path(places, outer->path, path) : outer->path;
    }
    return gt_places_find(places, stack, origin, path);
}

static void note_poll(struct gt_call *poll, const struct gt_call *call) {
    if (call->result && call->result->meaning == GT_MEANS_ANSWER &&
        call->function->kind == GT_CALL_QUERY) {
        uint64_t start_ns = poll->function ? poll->start_ns : call->start_ns;
        *poll = *call;
        poll->start_ns = start_ns;
    } else if (poll->function && call->function->kind != GT_CALL_OTHER) {
        poll->function = NULL;
    }
}

static void keep_longer(struct gt_call *kept, const struct gt_call *call) {
    if (call->end_ns - call->start_ns > kept->end_ns - kept->start_ns) {
        *kept = *call;
    }
}

/* An abort ends a wait, which is recorded before or after it. */
static void note_if_aborted(struct reading *reading, const struct gt_call *wait, bool is_poll) {
    if (wait->function && wait->start_ns < reading->abort_ns &&
        reading->abort_ns < wait->end_ns + (is_poll ? POLLING_ENDS_NS : 0)) {
        keep_longer(&reading->trace->failed_wait, wait);
    }
}

static void add_call(struct reading *reading, const struct gt_rec_call *record) {
    struct gt_trace *trace = reading->trace;
    struct gt_thread_entry *thread = gt_definitions_thread(trace->definitions, record->thread);
    const struct gt_thread_entry *outer = outer_thread_of(reading, record->origin, thread);
    struct gt_call *call = &reading->call;
    *call = (struct gt_call){
        .id = record->id,
        .function = gt_definitions_function(trace->definitions, record->function),
        .thread = &thread->thread,
        .result = gt_definitions_result(trace->definitions, record->result),
        .start_ns = time_of(record->start_ns),
        .end_ns = time_of(time_of(record->start_ns) + time_of(record->duration_ns)),
        .place = place_of(reading, record->stack, record->origin, thread),
        .outer_thread = outer ? &outer->thread : NULL,
        .may_be_in_range = thread->open_ranges > 0,
        .surroundings = (uint32_t)record->stack + thread->open_ranges_hash +
                        (outer ? outer->open_ranges_hash : 0),
    };
    thread->last_call = gt_max(thread->last_call, call->id);
    note_time(trace, call->end_ns);
    note_fault(trace, call->result);
    note_poll(&trace->poll, call);
    if (gt_function_may_wait(call->function)) {
        keep_longer(&reading->gpu_wait, call);
        note_if_aborted(reading, call, false);
    }
    if (call->result && call->result->meaning != GT_MEANS_ANSWER && !trace->first_error.result) {
        trace->first_error = *call;
    }
    if (reading->visitor->call && call->function->kind == GT_CALL_FREE) {
        reading->holds_free = true;
    } else if (reading->visitor->call && !gt_measuring_is_of(&reading->measuring, call->id)) {
        reading->visitor->call(reading->visitor->user, call);
    }
}

/* `next` is the event after the call, or NULL at the end of the trace. */
static void visit_held_free(struct reading *reading, const struct gt_record *next) {
    reading->holds_free = false;
    reading->call.has_freed =
        next && next->type == GT_REC_FREE && next->free.call == reading->call.id;
    reading->visitor->call(reading->visitor->user, &reading->call);
}

/* Returns a call that has only begun. */
static struct gt_call begun_call(struct reading *reading, const struct gt_rec_open_call *record) {
    struct gt_trace *trace = reading->trace;
    struct gt_thread_entry *thread = gt_definitions_thread(trace->definitions, record->thread);
    const struct gt_thread_entry *outer = outer_thread_of(reading, record->origin, thread);
    note_time(trace, time_of(record->start_ns));
    return (struct gt_call){
        .id = record->id,
        .function = gt_definitions_function(trace->definitions, record->function),
        .thread = &thread->thread,
        .start_ns = time_of(record->start_ns),
        .end_ns = time_of(record->start_ns),
        .place = place_of(reading, record->stack, record->origin, thread),
        .outer_thread = outer ? &outer->thread : NULL,
        .may_be_in_range = thread->open_ranges > 0,
    };
}

static void add_open_call(struct reading *reading, const struct gt_rec_open_call *record) {
    struct gt_definitions *definitions = reading->trace->definitions;
    struct gt_thread_entry *thread = gt_definitions_thread(definitions, record->thread);
    struct gt_call *open = gt_definitions_function(definitions, record->function)->is_of_collectives
                               ? &thread->open_collective_call
                               : &thread->open;
    if (record->id > open->id) {
        *open = begun_call(reading, record);
        thread->is_polling &= open == &thread->open;
    }
}

static void add_collective(struct reading *reading, const struct gt_rec_collective *record) {
    struct gt_call call = begun_call(
        reading, &(struct gt_rec_open_call){record->id, record->thread, record->function,
                                            record->start_ns, record->origin, record->stack});
    gt_batches_add_collective(gt_timeline_batches(reading->timeline), record, &call);
}

static void note_failed_wait(struct reading *reading, const struct gt_call *call, bool is_poll) {
    if (call->result && call->result->meaning != GT_MEANS_ANSWER) {
        keep_longer(&reading->trace->failed_wait, call);
    }
    if (is_poll) {
        reading->collective_poll = call->result ? *call : (struct gt_call){0};
    } else if (strcmp(call->function->name, "ncclCommAbort") == 0) {
        reading->abort_ns = call->start_ns;
        note_if_aborted(reading, &reading->collective_poll, true);
        note_if_aborted(reading, &reading->trace->poll, true);
        note_if_aborted(reading, &reading->gpu_wait, false);
    }
}

static void add_collective_call(struct reading *reading,
                                const struct gt_rec_collective_call *record) {
    struct gt_trace *trace = reading->trace;
    struct gt_thread_entry *thread = gt_definitions_thread(trace->definitions, record->thread);
    struct gt_call call = begun_call(
        reading, &(struct gt_rec_open_call){record->id, record->thread, record->function,
                                            record->start_ns, record->origin, record->stack});
    call.end_ns = time_of(call.start_ns + time_of(record->duration_ns));
    call.result = gt_definitions_result(trace->definitions, record->result);
    bool is_poll = strcmp(call.function->name, "ncclCommGetAsyncError") == 0;
    bool is_polling = is_poll && call.result && call.result->meaning == GT_MEANS_ANSWER;
    note_failed_wait(reading, &call, is_poll);
    if (!is_polling) {
        thread->last_collective_call = gt_max(thread->last_collective_call, call.id);
    } else if (call.id >= thread->open_collective_call.id) {
        thread->open_collective_call = call;
        thread->is_polling = true;
    }
    note_time(trace, call.end_ns);
    if (reading->visitor->collective_call) {
        reading->visitor->collective_call(reading->visitor->user, &call);
    }
    gt_batches_add_call(gt_timeline_batches(reading->timeline), &call);
}

static void add_window(struct reading *reading, const struct gt_rec_window *record) {
    note_time(reading->trace, time_of(record->host_ns));
    /* A process that records from its start has no opening before its first pause. */
    reading->trace->windows += record->opened || !reading->trace->windows;
    reading->trace->ends_outside_window = !record->opened;
    if (reading->visitor->window) {
        reading->visitor->window(reading->visitor->user, record->opened, time_of(record->host_ns));
    }
    if (!record->opened) {
        gt_ranges_end_all(&reading->ranges, time_of(record->host_ns), false);
    }
}

/* Passes a SYNC or WAIT record to the visitor, if the call waited for the GPU or made a stream wait
 * for an event. A query that finds the work finished also has a SYNC record, but is left out
 * because it did not wait. */
static void visit_sync(const struct reading *reading, const struct gt_record *record) {
    struct gt_definitions *definitions = reading->trace->definitions;
    struct gt_sync sync = {GT_SYNC_STREAM_WAIT, &reading->call, .event = record->wait.handle};
    uint64_t stream = record->wait.stream;
    bool waited = record->type == GT_REC_WAIT ? record->wait.kind == GT_WAIT_EVENT
                                              : sync.call->function->kind == GT_CALL_SYNC;
    if (!waited) {
        return;
    }
    if (record->type == GT_REC_SYNC) {
        stream = record->sync.stream;
        sync.event = record->sync.event;
        sync.kind = stream ? GT_SYNC_STREAM : sync.event ? GT_SYNC_EVENT : GT_SYNC_CONTEXT;
        sync.context = record->sync.context
                           ? &gt_definitions_context(definitions, record->sync.context)->context
                           : NULL;
    }
    if (stream) {
        sync.stream = &gt_definitions_stream(definitions, stream)->stream;
        sync.context = sync.stream->context;
    }
    reading->visitor->sync(reading->visitor->user, &sync);
}

static void add_detail(struct reading *reading, const struct gt_record *record) {
    enum gt_record_type type = record->type;
    bool has_call = reading->call.function && reading->call.id == record->numbers[0];
    gt_timeline_add_other(reading->timeline, record, &reading->call);
    if (reading->visitor->signal && has_call && type == GT_REC_SIGNAL && record->signal.stream) {
        reading->visitor->signal(
            reading->visitor->user, &reading->call,
            &gt_definitions_stream(reading->trace->definitions, record->signal.stream)->stream,
            record->signal.event);
    }
    if (reading->visitor->sync && has_call && (type == GT_REC_SYNC || type == GT_REC_WAIT)) {
        visit_sync(reading, record);
    }
    if (reading->visitor->memory &&
        (type == GT_REC_ALLOC || type == GT_REC_FREE || type == GT_REC_LIFE)) {
        gt_memory_add(&reading->memory, record, has_call ? &reading->call : NULL);
    }
}

static void add_node(const struct reading *reading, const struct gt_rec_node *node) {
    struct gt_trace *trace = reading->trace;
    const struct gt_place *place = gt_places_find(trace->places, node->stack, node->origin, NULL);
    gt_definitions_add_node(trace->definitions, node, place->stack || place->origin ? place : NULL);
}

static void add(struct reading *reading, const struct gt_record *record) {
    struct gt_trace *trace = reading->trace;
    if (reading->holds_free && gt_layouts[record->type].role == GT_ROLE_EVENT) {
        visit_held_free(reading, record);
    }
    if (reading->measuring.replay.call || record->type == GT_REC_REPLAY) {
        gt_measuring_add(&reading->measuring, record, &reading->call);
    }
    switch (record->type) {
    case GT_REC_REPLAY:
    case GT_REC_VALUE:
        break;
    case GT_REC_PROCESS:
        add_process(trace, &record->process);
        /* Each segment has this record once. */
        if (reading->visitor->forgets_definitions &&
            gt_definitions_begin_segment(trace->definitions)) {
            gt_timeline_recycle_definitions(reading->timeline);
        }
        break;
    case GT_REC_MODE:
        gt_modes_add(trace, &record->mode);
        reading->member->has_all_stacks |= record->mode.backtrace == GT_BACKTRACE_ALL;
        break;
    case GT_REC_UNSEEN:
        add_unseen(reading, &record->unseen);
        break;
    case GT_REC_PYTHON_PROBLEM:
        add_python_problem(trace, &record->python_problem);
        break;
    case GT_REC_CALL:
        add_call(reading, &record->call);
        break;
    case GT_REC_OPEN_CALL:
        add_open_call(reading, &record->open_call);
        break;
    case GT_REC_COLLECTIVE:
        add_collective(reading, &record->collective);
        break;
    case GT_REC_COLLECTIVE_CALL:
        add_collective_call(reading, &record->collective_call);
        break;
    case GT_REC_BATCH_WORK:
    case GT_REC_BATCH_END:
        if (record->type == GT_REC_BATCH_END && !record->batch_end.result) {
            trace->failed_wait = reading->gpu_wait = (struct gt_call){0};
        }
        gt_batches_add_other(gt_timeline_batches(reading->timeline), record);
        break;
    case GT_REC_FAULT:
        note_fault(trace, gt_definitions_result(trace->definitions, record->fault.result));
        break;
    case GT_REC_WORK:
        gt_timeline_add_work(reading->timeline, &record->work, &reading->call);
        break;
    case GT_REC_LAUNCH:
    case GT_REC_COPY:
    case GT_REC_FILL:
    case GT_REC_PREFETCH:
    case GT_REC_GRAPH:
        gt_timeline_add_operation(reading->timeline, record);
        break;
    case GT_REC_MARK:
    case GT_REC_STAMP:
        gt_timeline_add_mark(reading->timeline, record);
        break;
    case GT_REC_ANNOTATION:
        note_time(trace, time_of(record->annotation.host_ns));
        gt_ranges_add(&reading->ranges, &record->annotation, time_of(record->annotation.host_ns));
        break;
    case GT_REC_OMITTED:
        trace->range_count += record->omitted.ranges;
        note_time(trace, time_of(record->omitted.until_ns));
        break;
    case GT_REC_NAME:
        gt_user_names_add(trace->user_names, trace->definitions, &record->name);
        break;
    case GT_REC_WINDOW:
        add_window(reading, &record->window);
        break;
    case GT_REC_NODE:
        add_node(reading, &record->node);
        break;
    case GT_REC_MODULE:
    case GT_REC_FRAME:
        if (reading->visitor->wants_places) {
            gt_places_define(trace->places, trace->definitions, record);
        }
        break;
    case GT_REC_CODE:
    case GT_REC_PYTHON_FRAME:
    case GT_REC_OPERATOR:
    case GT_REC_ORIGIN:
        gt_places_define(trace->places, trace->definitions, record);
        reading->member->has_python_stacks |= record->type == GT_REC_PYTHON_FRAME;
        break;
    case GT_REC_TENSOR_TOTALS:
    case GT_REC_SNAPSHOT:
    case GT_REC_HOLDER:
        if (reading->visitor->tensors) {
            gt_tensor_records_add(&reading->tensors, record);
        }
        break;
    default:
        if (gt_layouts[record->type].role == GT_ROLE_DEFINITION) {
            gt_definitions_add(trace->definitions, record);
        } else {
            add_detail(reading, record);
        }
    }
}

/* The calls of NCCL and RCCL come first, since their ids are not comparable with the others'. */
static int by_id(const void *a, const void *b) {
    const struct gt_call *first = a;
    const struct gt_call *second = b;
    int order = gt_compare(second->function->is_of_collectives, first->function->is_of_collectives);
    return order ? order : gt_compare(first->id, second->id);
}

static void list_if_open(struct gt_trace *trace, size_t *capacity, struct gt_call call,
                         uint64_t last_returned) {
    if (call.id > last_returned) {
        call.end_ns = trace->last_ns;
        trace->open_calls =
            gt_reserve(trace->open_calls, capacity, trace->open_call_count + 1, sizeof call);
        trace->open_calls[trace->open_call_count++] = call;
    }
}

static void list_open_calls(struct gt_trace *trace) {
    size_t capacity = 0;
    size_t position = 0;
    const struct gt_thread_entry *thread;
    free(trace->open_calls);
    trace->open_calls = NULL;
    trace->open_call_count = 0;
    while ((thread = gt_definitions_next(trace->definitions, GT_REC_THREAD, &position))) {
        struct gt_call outer = thread->open_collective_call;
        if (!thread->is_polling || trace->last_ns < outer.end_ns + POLLING_ENDS_NS) {
            list_if_open(trace, &capacity, outer, thread->last_collective_call);
        }
        list_if_open(trace, &capacity, thread->open, thread->last_call);
    }
    if (trace->open_call_count) {
        qsort(trace->open_calls, trace->open_call_count, sizeof *trace->open_calls, by_id);
    }
}

struct gt_trace *gt_trace_read(struct gt_member *member, const struct gt_visitor *visitor,
                               struct gt_error *error) {
    char cause[256];
    struct gt_reader *reader = gt_unpack_reader(member->path, NULL, cause, sizeof cause);
    if (!reader) {
        gt_fail(error, GT_ERROR_FILE, "%s: %s", member->path, cause);
        return NULL;
    }
    struct gt_trace *trace = gt_trace_read_from(reader, member, visitor);
    gt_reader_close(reader);
    return trace;
}

/* A saved part is a sound file, but lacks whatever its original did. */
static void add_losses_of_original(struct gt_file_state *file, const struct gt_rec_part *part) {
    file->cut |= part->was_cut != 0;
    file->buffers_missing |= part->lacked_buffers != 0;
    file->losses |= part->losses;
    file->damaged_chunks = gt_saturating_add(file->damaged_chunks, part->damaged_chunks);
}

struct gt_model *gt_model_new(struct gt_member *member, const struct gt_visitor *visitor) {
    struct gt_model *model = gt_alloc(sizeof *model);
    struct gt_trace *trace = gt_alloc(sizeof *trace);
    trace->definitions = gt_definitions_new(member);
    trace->member = member;
    trace->user_names = gt_alloc(sizeof *trace->user_names);
    trace->places = gt_places_new();
    struct gt_places *places = visitor->wants_places ? trace->places : NULL;
    model->reading = (struct reading){
        .trace = trace,
        .visitor = visitor,
        .timeline = gt_timeline_new(trace, visitor),
        .member = member,
        .ranges = {.trace = trace, .visitor = visitor, .places = places},
        .memory = {.trace = trace, .visitor = visitor, .places = places},
        .tensors = {.places = places},
        .measuring = {.trace = trace, .visitor = visitor},
    };
    return model;
}

bool gt_model_feed(struct gt_model *model, struct gt_reader *reader, uint64_t until_ns) {
    struct reading *reading = &model->reading;
    const struct gt_visitor *visitor = reading->visitor;
    const struct gt_trace *trace = reading->trace;
    for (const struct gt_record *record;
         trace->last_ns <= until_ns && (record = gt_reader_next(reader));) {
        if (visitor->record) {
            visitor->record(visitor->user, record);
        }
        add(reading, record);
    }
    return trace->last_ns > until_ns;
}

/* A wait that began just after `until_ns` may be for work from just before it. */
void gt_model_flush(struct gt_model *model, uint64_t until_ns) {
    enum {
        SOON_NS = 100 * 1000 * 1000
    };
    struct reading *reading = &model->reading;
    const struct gt_trace *trace = reading->trace;
    bool host_waits = false;
    if (reading->holds_free) {
        visit_held_free(reading, NULL);
    }
    list_open_calls(reading->trace);
    for (size_t i = 0; i < trace->open_call_count; i++) {
        const struct gt_call *call = &trace->open_calls[i];
        host_waits |= gt_function_may_wait(call->function) && call->start_ns < until_ns + SOON_NS;
    }
    gt_timeline_flush(reading->timeline, until_ns, host_waits);
}

void gt_model_skip_missed(struct gt_model *model) {
    struct reading *reading = &model->reading;
    size_t position = 0;
    for (struct gt_thread_entry *thread;
         (thread = gt_definitions_next(reading->trace->definitions, GT_REC_THREAD, &position));) {
        thread->open.id = thread->open_collective_call.id = 0;
    }
    reading->trace->poll.function = NULL;
    gt_timeline_assume_finished(reading->timeline);
    gt_memory_release_all(&reading->memory);
}

uint64_t gt_model_oldest_ns(const struct gt_model *model) {
    return gt_timeline_oldest_ns(model->reading.timeline);
}

const struct gt_trace *gt_model_trace(const struct gt_model *model) {
    return model->reading.trace;
}

static void note_file(struct gt_trace *trace, const struct gt_file_state *file) {
    trace->file = *file;
    add_losses_of_original(&trace->file, &trace->member->part);
}

const struct gt_trace *gt_model_snapshot(struct gt_model *model, const struct gt_file_state *file) {
    struct reading *reading = &model->reading;
    struct gt_trace *trace = reading->trace;
    note_file(trace, file);
    note_time(trace, time_of(file->status.alive_ns));
    gt_timeline_snapshot(reading->timeline);
    list_open_calls(trace);
    gt_definitions_list(trace->definitions, trace);
    gt_tensor_records_visit(&reading->tensors, trace, reading->visitor);
    gt_user_names_apply(trace->user_names, trace);
    return trace;
}

struct gt_trace *gt_model_finish(struct gt_model *model, const struct gt_file_state *file) {
    struct reading *reading = &model->reading;
    struct gt_trace *trace = reading->trace;
    struct gt_member *member = reading->member;
    const struct gt_visitor *visitor = reading->visitor;
    if (reading->holds_free) {
        visit_held_free(reading, NULL);
    }
    note_file(trace, file);
    gt_timeline_finish(reading->timeline);
    gt_idmap_clear(&reading->unseen_ids, NULL);

    /* Fills in empty values if the trace had no PROCESS record. */
    add_process(trace, &(struct gt_rec_process){.command = gt_text_of(NULL)});
    note_time(trace, time_of(trace->file.status.alive_ns));
    list_open_calls(trace);
    gt_ranges_end_all(&reading->ranges, trace->last_ns, true);
    gt_memory_free(&reading->memory);
    gt_measuring_free(&reading->measuring);
    gt_definitions_list(trace->definitions, trace);
    gt_tensor_records_finish(&reading->tensors, trace, visitor);
    gt_user_names_apply(trace->user_names, trace);
    if (member->index + 1 < member->job->count) {
        member[1].first_range_id = member->first_range_id + trace->range_count;
    }
    free(model);
    return trace;
}

struct gt_trace *gt_trace_read_from(struct gt_reader *reader, struct gt_member *member,
                                    const struct gt_visitor *visitor) {
    struct gt_model *model = gt_model_new(member, visitor);
    gt_model_feed(model, reader, UINT64_MAX);
    return gt_model_finish(model, gt_reader_state(reader));
}

void gt_trace_free(struct gt_trace *trace) {
    if (!trace) {
        return;
    }
    for (size_t i = 0; i < trace->unseen_count; i++) {
        free(trace->unseen[i].name);
    }
    gt_places_free(trace->places);
    gt_definitions_free(trace->definitions);
    gt_user_names_free(trace->user_names);
    free(trace->user_names);
    free((void *)trace->devices);
    free((void *)trace->contexts);
    free((void *)trace->streams);
    free((void *)trace->threads);
    free((void *)trace->domains);
    free((void *)trace->communicators);
    free(trace->categories);
    free(trace->changes);
    free(trace->unseen);
    free(trace->open_calls);
    free(trace->stream_ends);
    free(trace->command);
    free(trace->host);
    free(trace);
}
