#include "tools/model/trace.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"
#include "tools/model/timeline.h"

struct reading {
    struct gt_trace *trace;
    const struct gt_visitor *visitor;
    struct gt_timeline *timeline;
    struct gt_call call; /* the newest */
    struct gt_idmap unseen_ids;
    size_t unseen_capacity;
};

static char *quote_argument(char *out, const char *argument, size_t length) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-";
    bool quoted = !length || strspn(argument, plain) < length;
    out = stpcpy(out, quoted ? "'" : "");
    for (size_t i = 0; i < length; i++) {
        if (argument[i] == '\'') {
            out = stpcpy(out, "'\\''");
        } else {
            *out++ = argument[i];
        }
    }
    return stpcpy(out, quoted ? "'" : "");
}

/* Each argument ends with a NUL, except perhaps the last of a very long command. */
static char *quote_command(struct gt_text command) {
    char *arguments = gt_copy_text(command.data, command.size);
    char *line = gt_alloc(4 * command.size + 4);
    char *out = line;
    for (size_t at = 0, length; at < command.size; at += length + 1) {
        length = strlen(arguments + at);
        out = quote_argument(stpcpy(out, at ? " " : ""), arguments + at, length);
    }
    free(arguments);
    return line;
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
    trace->parent_pid = process->parent_pid;
    trace->rank = (int64_t)(process->rank_plus_1 & INT64_MAX) - 1;
    trace->origin_ns = time_of(process->origin_ns);
    trace->origin_unix_ns = process->origin_unix_ns;
    trace->max_bytes = process->max_bytes;
    trace->mode = process->timing_mode <= GT_MODE_SAMPLED ? process->timing_mode : GT_MODE_EVENTS;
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

static void add_call(struct reading *reading, const struct gt_rec_call *record) {
    struct gt_trace *trace = reading->trace;
    struct gt_thread_entry *thread = gt_definitions_thread(trace->definitions, record->thread);
    struct gt_call *call = &reading->call;
    *call = (struct gt_call){
        .id = record->id,
        .function = gt_definitions_function(trace->definitions, record->function),
        .thread = &thread->thread,
        .result = gt_definitions_result(trace->definitions, record->result),
        .start_ns = time_of(record->start_ns),
        .end_ns = time_of(time_of(record->start_ns) + time_of(record->duration_ns)),
    };
    thread->last_call = call->id;
    note_time(trace, call->end_ns);
    note_fault(trace, call->result);
    if (call->result && call->result->meaning != GT_MEANS_ANSWER && !trace->first_error.result) {
        trace->first_error = *call;
    }
    if (reading->visitor->call) {
        reading->visitor->call(reading->visitor->user, call);
    }
}

static void add_open_call(struct gt_trace *trace, const struct gt_rec_open_call *record) {
    struct gt_thread_entry *thread = gt_definitions_thread(trace->definitions, record->thread);
    if (record->id > thread->open.id) {
        thread->open = (struct gt_call){
            .id = record->id,
            .function = gt_definitions_function(trace->definitions, record->function),
            .thread = &thread->thread,
            .start_ns = time_of(record->start_ns),
        };
        note_time(trace, thread->open.start_ns);
    }
}

static void add(struct reading *reading, const struct gt_record *record) {
    struct gt_trace *trace = reading->trace;
    switch (record->type) {
    case GT_REC_PROCESS:
        add_process(trace, &record->process);
        break;
    case GT_REC_UNSEEN:
        add_unseen(reading, &record->unseen);
        break;
    case GT_REC_CALL:
        add_call(reading, &record->call);
        break;
    case GT_REC_OPEN_CALL:
        add_open_call(trace, &record->open_call);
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
        gt_timeline_add_mark(reading->timeline, &record->mark);
        break;
    default:
        if (gt_layouts[record->type].role == GT_ROLE_DEFINITION) {
            gt_definitions_add(trace->definitions, record);
        } else {
            gt_timeline_add_other(reading->timeline, record, &reading->call);
        }
    }
}

static int by_id(const void *a, const void *b) {
    uint64_t first = ((const struct gt_call *)a)->id;
    uint64_t second = ((const struct gt_call *)b)->id;
    return (first > second) - (first < second);
}

static void list_open_calls(struct gt_trace *trace) {
    size_t capacity = 0;
    size_t position = 0;
    struct gt_thread_entry *thread;
    while ((thread = gt_definitions_next(trace->definitions, GT_REC_THREAD, &position))) {
        if (thread->open.id > thread->last_call) {
            thread->open.end_ns = trace->last_ns;
            trace->open_calls = gt_reserve(trace->open_calls, &capacity, trace->open_call_count + 1,
                                           sizeof thread->open);
            trace->open_calls[trace->open_call_count++] = thread->open;
        }
    }
    if (trace->open_call_count) {
        qsort(trace->open_calls, trace->open_call_count, sizeof *trace->open_calls, by_id);
    }
}

struct gt_trace *gt_trace_read(const char *path, const struct gt_visitor *visitor,
                               struct gt_error *error) {
    char cause[256];
    struct gt_reader *reader = gt_reader_open(path, cause, sizeof cause);
    if (!reader) {
        gt_fail(error, GT_ERROR_FILE, "%s: %s", path, cause);
        return NULL;
    }
    struct gt_trace *trace = gt_alloc(sizeof *trace);
    trace->definitions = gt_definitions_new();
    struct reading reading = {trace, visitor, .timeline = gt_timeline_new(trace, visitor)};
    for (const struct gt_record *record; (record = gt_reader_next(reader));) {
        add(&reading, record);
    }
    trace->file = *gt_reader_state(reader);
    gt_reader_close(reader);
    gt_timeline_finish(reading.timeline);
    gt_idmap_clear(&reading.unseen_ids, NULL);

    add_process(trace, &(struct gt_rec_process){.command = gt_text_of(NULL)});
    note_time(trace, time_of(trace->file.status.alive_ns));
    list_open_calls(trace);
    return trace;
}

void gt_trace_free(struct gt_trace *trace) {
    if (!trace) {
        return;
    }
    for (size_t i = 0; i < trace->unseen_count; i++) {
        free(trace->unseen[i].name);
    }
    gt_definitions_free(trace->definitions);
    free(trace->unseen);
    free(trace->open_calls);
    free(trace->stream_ends);
    free(trace->command);
    free(trace->host);
    free(trace);
}
