#include "tools/collectives/whereabouts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/model/load/read_trace.h"
#include "tools/query/namer.h"
#include "tools/query/postmortem.h"
#include "tools/symbols/shown_stack.h"

struct reading {
    struct gt_collective_log *log;
    const struct gt_member *member;
    struct gt_idmap workers; /* the threads that have queued work, by index */
    struct gt_call last, last_with_stack;
    struct gt_idmap requests; /* each thread's last call of NCCL that is no mere wait, by index */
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
        gt_collective_log_add_call(reading->log, call);
    }
    if (call->function->is_of_collectives && !is_mere_wait(call)) {
        *(struct gt_call *)gt_item_for(&reading->requests, call->thread->index, sizeof *call) =
            *call;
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

static void find_making(struct gt_whereabouts *where, const struct reading *reading,
                        const struct gt_trace *trace) {
    for (size_t i = 0; i < trace->open_call_count && !where->making; i++) {
        const struct gt_call *open = &trace->open_calls[i];
        const struct gt_call *request =
            is_mere_wait(open) ? gt_idmap_get(&reading->requests, open->thread->index) : open;
        if (open->function->is_of_collectives && request && makes_communicator(request)) {
            where->making = gt_copy_text(request->function->name, strlen(request->function->name));
            where->making_site = gt_sites_find(reading->log->sites, request->place, NULL);
            where->making_since_ns = open->start_ns;
        }
    }
}

static void find_stalled_work(struct gt_whereabouts *where, struct gt_sites *sites,
                              const struct gt_trace *trace) {
    const struct gt_op *first = NULL;
    for (size_t i = 0; i < trace->stream_end_count; i++) {
        const struct gt_op *op = &trace->stream_ends[i].open;
        if (trace->stream_ends[i].has_open && op->quality == GT_UNFINISHED &&
            !op->is_communication && (!first || op->call.end_ns < first->call.end_ns)) {
            first = op;
        }
    }
    if (first) {
        struct gt_namer namer = {.naming = {GT_NAMING_BASE, .nvprof = true}};
        struct gt_builder text = {0};
        const struct gt_site *site = gt_sites_find(sites, first->call.place, first->kernel);
        gt_builder_printf(&text, "%s%s%s", gt_namer_op(&namer, first)->text,
                          site->is_in_code ? " from " : "", site->is_in_code ? site->text : "");
        where->stalled_work = gt_builder_take(&text);
        where->stalled_queued_ns = first->call.end_ns;
        where->stalled_device = first->stream->context->device->ordinal;
        gt_namer_free(&namer);
    }
}

bool gt_whereabouts_read(struct gt_whereabouts *where, struct gt_collective_log *log,
                         struct gt_member *member, struct gt_error *error) {
    struct reading reading = {.log = log, .member = member};
    const struct gt_visitor visitor = {.call = read_call,
                                       .collective = read_collective,
                                       .collective_call = read_call,
                                       .user = &reading,
                                       .wants_places = true};
    gt_sites_begin_trace(log->sites, member);
    gt_collective_log_begin_trace(log, member);
    struct gt_trace *trace = gt_trace_read(member, &visitor, error);
    bool ok = trace;
    if (trace) {
        *where = (struct gt_whereabouts){.text = describe(&reading, trace),
                                         .last_ns = trace->last_ns,
                                         .is_running = trace->file.running,
                                         .lacks_calls = gt_trace_is_partial(trace),
                                         .lacks_end = trace->ends_outside_window ||
                                                      member->part.ends_early || trace->file.cut};
        find_making(where, &reading, trace);
        where->uses_nccl = trace->communicator_count || where->making;
        where->has_trouble = gt_postmortem_wanted(trace);
        find_stalled_work(where, log->sites, trace);
        gt_collective_log_end_trace(log, trace);
    }
    gt_idmap_clear(&reading.workers, NULL);
    gt_idmap_clear(&reading.requests, free);
    gt_trace_free(trace);
    return ok;
}

void gt_whereabouts_free(struct gt_whereabouts *where) {
    free(where->text);
    free(where->making);
    free(where->stalled_work);
}
