#include "tools/query/postmortem.h"

#include <inttypes.h>
#include <string.h>

#include "tools/base/duration.h"
#include "tools/base/text.h"
#include "tools/query/namer.h"
#include "tools/query/stuck.h"
#include "tools/symbols/shown_stack.h"

enum {
    MOST_IDLE_STREAMS = 8,
    MOST_FRAMES = 40,
};

struct printer {
    FILE *file;
    const struct gt_trace *trace;
    struct gt_namer namer;
    struct gt_sites sites;
};

const struct gt_call *gt_failed_hang(const struct gt_trace *trace) {
    const struct gt_call *wait = &trace->failed_wait;
    return wait->function && gt_is_stuck_after(wait->end_ns - wait->start_ns) ? wait : NULL;
}

bool gt_postmortem_wanted(const struct gt_trace *trace) {
    const struct gt_file_state *file = &trace->file;
    if (trace->member->part.ends_early) {
        return false;
    }
    if (gt_failed_hang(trace)) {
        return true;
    }
    if (file->running || file->status.ending == GT_ENDING_SAVED || trace->fault) {
        return trace->fault || gt_diagnose(trace).health != GT_HEALTHY;
    }
    if (!file->has_status) {
        return trace->open_call_count > 0;
    }
    /*
     * A hang can also end in an exit, by a watchdog or a signal handler, while a thread is still
     * stuck in a call.
     */
    if (trace->open_call_count && (file->status.code || trace->ops_by_quality[GT_UNFINISHED])) {
        return true;
    }
    return file->status.ending == GT_ENDING_NONE || file->status.ending == GT_ENDING_SIGNAL;
}

bool gt_trace_is_partial(const struct gt_trace *trace) {
    const struct gt_file_state *file = &trace->file;
    return file->first_frame || file->cut || file->damaged_chunks || file->buffers_missing ||
           file->status.lost || trace->windows || trace->member->part.start_ns;
}

static struct gt_short_text between(uint64_t from_ns, uint64_t to_ns) {
    return gt_duration_of(to_ns > from_ns ? to_ns - from_ns : 0);
}

static void add_ending(struct gt_builder *out, const struct gt_file_state *file) {
    const struct gt_status *status = &file->status;
    if (file->running) {
        gt_builder_put(out, "is still running");
    } else if (status->ending == GT_ENDING_SAVED) {
        gt_builder_put(out, "was still running when this trace was saved");
    } else if (!file->has_status) {
        gt_builder_put(out, "left no readable record of its end");
    } else if (status->ending == GT_ENDING_SIGNAL) {
        gt_builder_printf(out, "was killed by signal %" PRIu32 " (%s)", status->code,
                          strsignal((int)status->code));
    } else if (status->ending == GT_ENDING_EXIT) {
        gt_builder_printf(out, "exited with status %" PRIu32, status->code);
    } else if (status->ending == GT_ENDING_EXEC) {
        gt_builder_put(out, "went on to run another program");
    } else {
        gt_builder_put(out,
                       "has no recorded exit: it was killed or crashed, or this is a copy made "
                       "while it ran");
    }
}

static void print_process(FILE *file, const struct gt_trace *trace) {
    struct gt_builder line = {0};
    gt_builder_printf(&line, "Process %" PRIu64, trace->pid);
    if (trace->rank >= 0) {
        gt_builder_printf(&line, " (rank %" PRId64 ")", trace->rank);
    }
    gt_builder_printf(&line, " on %s ", trace->host);
    add_ending(&line, &trace->file);
    gt_text_line(file, "%s. It was last seen %s after its start.", gt_builder_text(&line),
                 between(trace->origin_ns, trace->last_ns).text);
    gt_text_line(file, "Command: %s", trace->command);
    gt_builder_free(&line);
}

static void print_diagnosis(FILE *file, const struct gt_trace *trace) {
    struct gt_diagnosis diagnosis = gt_diagnose(trace);
    struct gt_short_text time = gt_duration_of(diagnosis.for_ns);
    if (diagnosis.stream) {
        gt_text_line(file,
                     "It seems stuck: nothing was seen to finish on stream %" PRIu64 " for %s.",
                     diagnosis.stream->stream->number, time.text);
    } else if (diagnosis.call) {
        gt_text_line(
            file, "It seems stuck: nothing that %s may be waiting for was seen to finish for %s.",
            diagnosis.call->function->name, time.text);
    } else if (diagnosis.health == GT_STUCK_STREAM || diagnosis.health == GT_STUCK_CALL) {
        gt_text_line(file, "It seemed stuck when it was saved: nothing was seen to finish for %s.",
                     time.text);
    } else if (diagnosis.health == GT_STOPPED) {
        gt_text_line(file,
                     "It has been stopped for %s, by a signal or a debugger. What follows is its "
                     "state at that time.",
                     time.text);
    } else if (diagnosis.health == GT_SILENT) {
        gt_text_line(file,
                     "It has written nothing for %s: it is stopped or frozen, or cannot write its "
                     "trace. What follows is its state at that time.",
                     time.text);
    }
}

/* Prints the Python line that a call came from and, if asked, its stack from the innermost frame
 * outward. Native frames are left out, because most readers of a trace do not load them. */
static void print_origin(struct printer *printer, const struct gt_call *call, bool with_stack) {
    const struct gt_place place = {.origin = call->place ? call->place->origin : NULL};
    if (!gt_place_has_stack(&place)) {
        return;
    }
    const struct gt_python_frame *frame =
        gt_python_site_of_origin(&printer->sites.python, place.origin);
    struct gt_builder site = {0};
    struct gt_shown_stack stack = {0};
    gt_python_add_frame(&site, &printer->sites.python, frame);
    gt_text_line(printer->file, "    at %s", gt_builder_text(&site));
    if (with_stack) {
        gt_shown_stack_fill(&stack, &printer->sites, &place, NULL);
    }
    for (size_t i = 0; stack.count > 1 && i < stack.count && i < MOST_FRAMES; i++) {
        gt_text_line(printer->file, "      %s %s",
                     i ? "      " : "stack:", stack.frames[stack.count - 1 - i].text);
    }
    if (stack.count > MOST_FRAMES) {
        gt_text_line(printer->file, "             and %zu more", stack.count - MOST_FRAMES);
    }
    gt_shown_stack_free(&stack);
    gt_builder_free(&site);
}

static void print_errors(struct printer *printer) {
    FILE *file = printer->file;
    const struct gt_trace *trace = printer->trace;
    const struct gt_call *call = &trace->first_error;
    if (trace->fault) {
        gt_text_line(file,
                     "GPU fault: %s (%" PRIu64 "), in any of the operations not seen to finish",
                     trace->fault->name, trace->fault->code);
    }
    if (trace->file.first_frame) {
        gt_text_line(file,
                     "Errors and unfinished work from before the part that was kept are unknown.");
    }
    if (!call->result) {
        gt_text_line(file, "No call returned an error.");
        return;
    }
    gt_text_line(file, "First error: %s returned %s (%" PRIu64 ") in thread %" PRIu64 " at %s",
                 call->function->name, call->result->name, call->result->code, call->thread->tid,
                 between(trace->origin_ns, call->end_ns).text);
    print_origin(printer, call, false);
}

static void print_threads(struct printer *printer) {
    FILE *file = printer->file;
    const struct gt_trace *trace = printer->trace;
    const char *verb = trace->file.running ? "has been" : "was";
    const struct gt_call *poll = gt_current_poll(trace);
    const struct gt_call *failed = gt_failed_hang(trace);
    if (failed) {
        bool was_aborted = !failed->result || failed->result->meaning == GT_MEANS_ANSWER;
        gt_text_line(file, "Thread %" PRIu64 " (%s) was in %s for %s, until %s%s",
                     failed->thread->tid, failed->thread->name, failed->function->name,
                     between(failed->start_ns, failed->end_ns).text,
                     was_aborted ? "a communicator was aborted" : "it returned ",
                     was_aborted ? "" : failed->result->name);
        print_origin(printer, failed, true);
    }
    if (poll) {
        gt_text_line(file, "Thread %" PRIu64 " (%s) %s polling with %s for %s", poll->thread->tid,
                     poll->thread->name, verb, poll->function->name,
                     between(poll->start_ns, poll->end_ns).text);
    } else if (!trace->open_call_count && !failed) {
        gt_text_line(file, "No thread %s in a GPU call.", trace->file.running ? "is" : "was");
    }
    for (size_t i = 0; i < trace->open_call_count; i++) {
        const struct gt_call *call = &trace->open_calls[i];
        gt_text_line(file, "Thread %" PRIu64 " (%s) %s in %s for %s", call->thread->tid,
                     call->thread->name, verb, call->function->name,
                     between(call->start_ns, call->end_ns).text);
        print_origin(printer, call, true);
    }
}

static void print_op(struct printer *printer, const char *label, const struct gt_op *op,
                     bool with_stack) {
    gt_text_line(printer->file, "  %s: %s, queued by %s (call %" PRIu64 ") at %s", label,
                 gt_namer_op(&printer->namer, op)->text, op->call.function->name, op->call.id,
                 between(printer->trace->origin_ns, op->call.start_ns).text);
    print_origin(printer, &op->call, with_stack);
}

static void print_stream(struct printer *printer, const struct gt_stream_end *end) {
    FILE *file = printer->file;
    const struct gt_context *context = end->stream->context;
    gt_text_line(file, "Stream %" PRIu64 " (%sdevice %" PRIu64 ", context %" PRIu64 "):",
                 end->stream->number, context->device->vendor == GT_VENDOR_HIP ? "HIP " : "",
                 context->device->ordinal, context->number);
    if (end->has_finished) {
        print_op(printer, "last finished", &end->finished, false);
    } else {
        gt_text_line(file, "  nothing was seen to finish");
    }
    if (!end->has_open) {
        gt_text_line(file, "  nothing was left to run");
        return;
    }
    print_op(printer,
             end->open.quality == GT_UNTIMED ? "unknown whether finished (not timed)"
                                             : "first not finished",
             &end->open, true);
    if (end->open_count > 1) {
        gt_text_line(file, "  %" PRIu64 " more queued behind it", end->open_count - 1);
    }
}

static void print_streams(struct printer *printer) {
    const struct gt_trace *trace = printer->trace;
    size_t idle = 0;
    for (size_t i = 0; i < trace->stream_end_count; i++) {
        const struct gt_stream_end *end = &trace->stream_ends[i];
        if (end->has_open || (end->has_finished && ++idle <= MOST_IDLE_STREAMS)) {
            print_stream(printer, end);
        }
    }
    if (idle > MOST_IDLE_STREAMS) {
        gt_text_line(printer->file, "Other streams with nothing left to run: %zu",
                     idle - MOST_IDLE_STREAMS);
    }
}

void gt_postmortem_print(FILE *file, const char *path, const struct gt_trace *trace) {
    fputc('\n', file);
    gt_text_line(file, "======== Post-mortem of %s:", path);
    print_process(file, trace);
    print_diagnosis(file, trace);
    if (trace->ends_outside_window) {
        gt_text_line(file,
                     "Recording had stopped, so its later calls, errors and GPU work are unknown.");
        return;
    }
    struct printer printer = {file, trace, .namer.naming.nvprof = true};
    gt_sites_begin_trace(&printer.sites, trace->member);
    print_errors(&printer);
    print_threads(&printer);
    print_streams(&printer);
    gt_sites_free(&printer.sites);
    gt_namer_free(&printer.namer);
}
