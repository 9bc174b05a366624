#include "tools/collectives/whereabouts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/numbers.h"
#include "tools/model/load/read_trace.h"
#include "tools/query/namer.h"
#include "tools/query/postmortem.h"
#include "tools/query/stuck.h"
#include "tools/symbols/shown_stack.h"

enum {
    /* A host cannot get this many waits ahead of its GPU, so older ones are over. */
    KEPT_WAITS = 1 << 14,
};

/* A thread's last call that makes a communicator, and when it next asked NCCL for anything else. */
struct making {
    struct gt_call call;
    uint64_t until_ns;
};

struct reading {
    struct gt_whereabouts *where;
    struct gt_collective_log *log;
    const struct gt_member *member;
    struct gt_idmap workers; /* the threads that have queued work, by index */
    struct gt_call last, last_with_stack;
    struct gt_idmap makings; /* by the thread's index */
    struct gt_idmap events;  /* a gt_holdup for a wait, by the event's handle */
};

/* A framework's watchdog goes on making calls during a hang, but it queues no work. NCCL's own
 * threads may, but not from Python. Until some thread has queued work, all of them count. */
static bool is_programs_own(const struct reading *reading, const struct gt_call *call) {
    return call->function->is_of_collectives || !reading->workers.count ||
           gt_idmap_get(&reading->workers, call->thread->index);
}

/* Whether a call of NCCL only waits for what the thread has asked for earlier. */
static bool is_mere_wait(const struct gt_call *call) {
    return strstr(call->function->name, "Group") || strstr(call->function->name, "GetAsyncError");
}

static bool makes_communicator(const struct gt_call *call) {
    const char *name = call->function->name;
    return strstr(name, "CommInit") || strstr(name, "CommSplit") || strstr(name, "CommShrink") ||
           strstr(name, "CommGrow");
}

static void read_request(struct reading *reading, const struct gt_call *call) {
    struct making *making = gt_item_for(&reading->makings, call->thread->index, sizeof *making);
    gt_collective_log_add_call(reading->log, call);
    if (makes_communicator(call)) {
        *making = (struct making){*call, UINT64_MAX};
    } else if (!is_mere_wait(call)) {
        making->until_ns = gt_min(making->until_ns, call->start_ns);
    }
}

static void read_signal(void *user, const struct gt_call *call, const struct gt_stream *stream,
                        uint64_t event) {
    struct gt_holdup *wait = gt_item_for(&((struct reading *)user)->events, event, sizeof *wait);
    *wait = (struct gt_holdup){.source = stream->index, .source_ns = call->end_ns};
}

static void add_holdup(struct gt_whereabouts *where, struct gt_holdup holdup) {
    where->holdups =
        gt_reserve(where->holdups, &where->holdup_capacity, where->holdup_count + 1, sizeof holdup);
    where->holdups[where->holdup_count++] = holdup;
}

static void read_sync(void *user, const struct gt_sync *sync) {
    struct reading *reading = user;
    struct gt_whereabouts *where = reading->where;
    const struct gt_holdup *event = gt_idmap_get(&reading->events, sync->event);
    if (sync->kind != GT_SYNC_STREAM_WAIT || !sync->stream || !event) {
        return;
    }
    if (where->holdup_count == (size_t)2 * KEPT_WAITS) {
        memcpy(where->holdups, where->holdups + KEPT_WAITS, KEPT_WAITS * sizeof *event);
        where->holdup_count = KEPT_WAITS;
    }
    add_holdup(where, (struct gt_holdup){sync->stream->index, sync->call->end_ns, NULL,
                                         event->source, event->source_ns});
}

static void read_call(void *user, const struct gt_call *call) {
    struct reading *reading = user;
    enum gt_call_kind kind = call->function->kind;
    bool has_stack = reading->member->has_python_stacks ? call->place->origin != NULL
                                                        : gt_place_has_stack(call->place);
    if (kind >= GT_CALL_LAUNCH && kind <= GT_CALL_GRAPH &&
        (has_stack || !reading->member->has_python_stacks)) {
        gt_put(&reading->workers, call->thread->index, reading);
    }
    if (call->function->is_of_collectives) {
        read_request(reading, call);
    }
    if (is_programs_own(reading, call)) {
        reading->last = *call;
        if (has_stack) {
            reading->last_with_stack = *call;
        }
    }
}

static void read_collective(void *user, const struct gt_collective *collective) {
    gt_collective_log_add(((struct reading *)user)->log, collective);
}

static const struct gt_call *open_call_of(const struct reading *reading,
                                          const struct gt_trace *trace) {
    const struct gt_call *found = NULL;
    for (size_t i = 0; i < trace->open_call_count; i++) {
        const struct gt_call *call = &trace->open_calls[i];
        if (is_programs_own(reading, call) && (!found || call->start_ns < found->start_ns)) {
            found = call;
        }
    }
    return found;
}

static void add_ending(struct gt_builder *out, const struct gt_trace *trace) {
    const struct gt_status *status = &trace->file.status;
    if (trace->fault) {
        gt_builder_printf(out, "its GPU had the fault %s, and ", trace->fault->name);
    } else if (trace->file.has_status && status->ending == GT_ENDING_EXIT) {
        gt_builder_printf(out, "it exited with status %" PRIu32 ", and ", status->code);
    } else if (trace->file.has_status && status->ending == GT_ENDING_SIGNAL) {
        gt_builder_printf(out, "it was killed by signal %" PRIu32 ", and ", status->code);
    }
}

/* Returns whether the call has a line. */
static bool add_call(struct gt_builder *out, struct gt_sites *sites, const struct gt_call *call) {
    const struct gt_site *site = gt_sites_find(sites, call->place, NULL);
    gt_builder_printf(out, "%s%s%s", call->function->name, site->is_in_code ? " at " : "",
                      site->is_in_code ? site->text : "");
    return site->is_in_code;
}

static char *describe(const struct reading *reading, const struct gt_trace *trace) {
    const struct gt_call *open = open_call_of(reading, trace);
    const struct gt_call *call = open ? open : &reading->last;
    const struct gt_call *earlier = &reading->last_with_stack;
    struct gt_builder text = {0};
    add_ending(&text, trace);
    if (!call->function) {
        gt_builder_put(&text, "its trace has no GPU call");
        return gt_builder_take(&text);
    }
    gt_builder_put(&text, !open                 ? "its last GPU call was "
                          : trace->file.running ? "it is in "
                                                : "it was in ");
    if (!add_call(&text, reading->log->sites, call) && earlier->function &&
        earlier->start_ns != call->start_ns) {
        gt_builder_put(&text, ", after ");
        add_call(&text, reading->log->sites, earlier);
    }
    return gt_builder_take(&text);
}

/* Notes whether a call of NCCL that hung was waiting for a communicator to be made. */
static void try_making(const struct reading *reading, const struct gt_call *wait, bool has_failed) {
    struct gt_whereabouts *where = reading->where;
    if (where->making || !wait || !wait->function->is_of_collectives) {
        return;
    }
    const struct making *making = gt_idmap_get(&reading->makings, wait->thread->index);
    const struct gt_call *request =
        is_mere_wait(wait) && making && making->until_ns > wait->start_ns ? &making->call : wait;
    if (makes_communicator(request)) {
        where->making = gt_copy_text(request->function->name, strlen(request->function->name));
        where->making_site = gt_sites_find(reading->log->sites, request->place, NULL);
        where->making_since_ns = wait->start_ns;
        where->making_until_ns = has_failed ? wait->end_ns : where->last_ns;
        where->has_making_failed = has_failed;
    }
}

static bool is_own_gpu_call(const struct reading *reading, const struct gt_call *call) {
    return call && !call->function->is_of_collectives && is_programs_own(reading, call);
}

static bool waits_for_gpu(const struct reading *reading, const struct gt_trace *trace) {
    bool waits = is_own_gpu_call(reading, gt_current_poll(trace)) ||
                 is_own_gpu_call(reading, gt_failed_hang(trace));
    for (size_t i = 0; i < trace->open_call_count; i++) {
        waits |= is_own_gpu_call(reading, &trace->open_calls[i]);
    }
    return waits;
}

static char *name_work(struct gt_sites *sites, const struct gt_op *op) {
    struct gt_namer namer = {.naming = {GT_NAMING_BASE, .nvprof = true}};
    struct gt_builder text = {0};
    const struct gt_site *site = gt_sites_find(sites, op->call.place, op->kernel);
    gt_builder_printf(&text, "%s%s%s", gt_namer_op(&namer, op)->text,
                      site->is_in_code ? " from " : "", site->is_in_code ? site->text : "");
    gt_namer_free(&namer);
    return gt_builder_take(&text);
}

static int by_time(const void *a, const void *b) {
    return gt_compare(((const struct gt_holdup *)a)->queued_ns,
                      ((const struct gt_holdup *)b)->queued_ns);
}

/* Adds each stream's unfinished work, and drops the waits from before all that is unfinished. */
static void finish_holdups(struct gt_whereabouts *where, const struct gt_collective_log *log,
                           const struct gt_trace *trace) {
    uint64_t since_ns = log->open_since_ns;
    for (size_t i = 0; i < trace->stream_end_count; i++) {
        const struct gt_stream *stream = trace->stream_ends[i].stream;
        const struct gt_op *op = &trace->stream_ends[i].open;
        struct gt_stream_facts *facts = gt_item_for(&where->streams, stream->index, sizeof *facts);
        *facts = (struct gt_stream_facts){stream->kind, stream->context->number,
                                          stream->context->device->ordinal};
        if (trace->stream_ends[i].has_open && op->quality == GT_UNFINISHED &&
            !op->is_communication) {
            add_holdup(where, (struct gt_holdup){stream->index, op->call.end_ns,
                                                 .work = name_work(log->sites, op)});
            since_ns = gt_min(since_ns, op->call.end_ns);
        }
    }
    struct gt_holdup *all = where->holdups;
    size_t count = where->holdup_count;
    where->holdups = NULL;
    where->holdup_count = where->holdup_capacity = 0;
    for (size_t i = 0; i < count; i++) {
        if (all[i].queued_ns >= since_ns) {
            add_holdup(where, all[i]);
        }
    }
    free(all);
    if (where->holdups) {
        qsort(where->holdups, where->holdup_count, sizeof *where->holdups, by_time);
    }
}

bool gt_whereabouts_read(struct gt_whereabouts *where, struct gt_collective_log *log,
                         struct gt_member *member, struct gt_error *error) {
    struct reading reading = {.where = where, .log = log, .member = member};
    const struct gt_visitor visitor = {.call = read_call,
                                       .signal = read_signal,
                                       .sync = read_sync,
                                       .collective = read_collective,
                                       .collective_call = read_call,
                                       .user = &reading,
                                       .wants_places = true};
    gt_sites_begin_trace(log->sites, member);
    gt_collective_log_begin_trace(log, member);
    struct gt_trace *trace = gt_trace_read(member, &visitor, error);
    bool ok = trace;
    if (trace) {
        where->text = describe(&reading, trace);
        where->last_ns = trace->last_ns;
        where->is_running = trace->file.running;
        where->lacks_calls = gt_trace_is_partial(trace);
        where->lacks_end = trace->ends_outside_window || member->part.ends_early || trace->file.cut;
        try_making(&reading, gt_failed_hang(trace), true);
        for (size_t i = 0; i < trace->open_call_count; i++) {
            try_making(&reading, &trace->open_calls[i], false);
        }
        where->uses_nccl = trace->communicator_count || where->making;
        where->has_trouble = gt_postmortem_wanted(trace);
        gt_collective_log_end_trace(log, trace);
        where->waits_for_gpu = waits_for_gpu(&reading, trace);
        finish_holdups(where, log, trace);
    }
    gt_idmap_clear(&reading.workers, NULL);
    gt_idmap_clear(&reading.makings, free);
    gt_idmap_clear(&reading.events, free);
    gt_trace_free(trace);
    return ok;
}

void gt_whereabouts_free(struct gt_whereabouts *where) {
    free(where->text);
    free(where->making);
    for (size_t i = 0; i < where->holdup_count; i++) {
        free(where->holdups[i].work);
    }
    free(where->holdups);
    gt_idmap_clear(&where->streams, free);
}
