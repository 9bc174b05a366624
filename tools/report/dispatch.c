#include "tools/report/dispatch.h"

#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/model/load/read_trace.h"
#include "tools/report/by_range.h"

/*
 * One report's callbacks and state. gt_dispatch has three arrays of these: for calls, operations
 * and ranges. Each lists only the reports that have that callback, and ends with a NULL `state`.
 */
struct gt_report_visitor {
    void (*call)(void *state, const struct gt_call *call);
    void (*op)(void *state, const struct gt_op *op);
    void (*range)(void *state, const struct gt_range *range);
    void *state;
    /* True if -k applies to the report. Any other report gets every kernel. */
    bool has_kernels;
    /*
     * True if the report gets only kernels, because -k was given and the report has
     * `names_kernels`.
     */
    bool kernels_only;
    /*
     * True if `range` also gets the ranges that the time filter drops. :nvtx-name needs them, since
     * a kernel may run long after the range that names it has ended.
     */
    bool all_ranges;
    bool by_operator; /* as in gt_request */
};

/* Calls one of the unfiltered callbacks, in every report that has it. */
#define FOR_EACH_REPORT(dispatch, callback, ...)                                          \
    for (size_t i = 0; i < (dispatch)->count; i++) {                                      \
        if ((dispatch)->requests[i].report->callback) {                                   \
            (dispatch)->requests[i].report->callback((dispatch)->states[i], __VA_ARGS__); \
        }                                                                                 \
    }

static void visit_call(void *user, const struct gt_call *call) {
    struct gt_dispatch *dispatch = user;
    if (call->function->vendor == GT_VENDOR_HIP) {
        dispatch->called_hip = true;
    } else {
        dispatch->called_cuda = true;
    }
    for (const struct gt_report_visitor *visitor = dispatch->call_visitors; visitor->state;
         visitor++) {
        visitor->call(visitor->state, call);
    }
}

static void filter_call(void *user, const struct gt_call *call) {
    if (gt_filter_keeps_call(((struct gt_dispatch *)user)->filter, call)) {
        visit_call(user, call);
    }
}

static void visit_op(void *user, const struct gt_op *op) {
    struct gt_dispatch *dispatch = user;
    for (const struct gt_report_visitor *visitor = dispatch->op_visitors; visitor->state;
         visitor++) {
        visitor->op(visitor->state, op);
    }
}

static void filter_op(void *user, const struct gt_op *op) {
    struct gt_dispatch *dispatch = user;
    bool in_period = !dispatch->filter->has_period || gt_filter_keeps_op(dispatch->filter, op);
    if (dispatch->op_visitor.op) {
        dispatch->op_visitor.op(dispatch->op_visitor.user, op, in_period);
    }
    FOR_EACH_REPORT(dispatch, any_op, op, in_period, dispatch->filter)
    if (!in_period) {
        return;
    }
    bool is_chosen = op->kernel && gt_filter_keeps_kernel(dispatch->filter, op->kernel);
    for (const struct gt_report_visitor *visitor = dispatch->op_visitors; visitor->state;
         visitor++) {
        if (op->kernel ? is_chosen || !visitor->has_kernels : !visitor->kernels_only) {
            visitor->op(visitor->state, op);
        }
    }
}

static int8_t place_launch(void *user, const struct gt_op *launch) {
    return (int8_t)gt_filter_place_op(((struct gt_dispatch *)user)->filter, launch);
}

static void filter_range(void *user, const struct gt_range *range) {
    struct gt_dispatch *dispatch = user;
    bool kept = gt_filter_keeps_range(dispatch->filter, range);
    size_t length = dispatch->range_visitors->state ? gt_range_operator_length(range->text) : 0;
    struct gt_range renamed;
    if (length) {
        dispatch->saw_operator_ranges = true;
        gt_builder_clear(&dispatch->operator_name);
        gt_builder_add(&dispatch->operator_name, range->text, length);
        renamed = *range;
        renamed.text = gt_builder_text(&dispatch->operator_name);
    }
    for (const struct gt_report_visitor *visitor = dispatch->range_visitors; visitor->state;
         visitor++) {
        if (kept || visitor->all_ranges) {
            visitor->range(visitor->state, length && visitor->by_operator ? &renamed : range);
        }
    }
}

static void visit_memory(void *user, const struct gt_memory_use *use) {
    const struct gt_dispatch *dispatch = user;
    FOR_EACH_REPORT(dispatch, memory, use, dispatch->filter)
}

static void visit_sync(void *user, const struct gt_sync *sync) {
    const struct gt_dispatch *dispatch = user;
    FOR_EACH_REPORT(dispatch, sync, sync)
}

static void visit_window(void *user, bool opened, uint64_t time_ns) {
    const struct gt_dispatch *dispatch = user;
    FOR_EACH_REPORT(dispatch, window, opened, time_ns)
}

static void visit_tensors(void *user, const struct gt_tensors *tensors) {
    const struct gt_dispatch *dispatch = user;
    FOR_EACH_REPORT(dispatch, tensors, tensors, dispatch->filter)
}

/* A report that takes both operations and ranges projects the ranges onto kernels. */
static bool has_kernels(const struct gt_report *report) {
    return report->counts_kernels || (report->op && (report->names_kernels || report->range));
}

static void list_visitors(struct gt_dispatch *dispatch) {
    struct gt_report_visitor *calls = dispatch->call_visitors;
    struct gt_report_visitor *ops = dispatch->op_visitors;
    struct gt_report_visitor *ranges = dispatch->range_visitors;
    for (size_t i = 0; i < dispatch->count; i++) {
        const struct gt_report *report = dispatch->requests[i].report;
        struct gt_report_visitor visitor = {.call = report->call,
                                            .op = report->op,
                                            .range = report->range,
                                            .state = dispatch->states[i],
                                            .has_kernels = has_kernels(report),
                                            .by_operator = dispatch->requests[i].by_operator,
                                            .kernels_only =
                                                dispatch->filter->pattern && report->names_kernels};
        if (visitor.call) {
            *calls++ = visitor;
        }
        if (visitor.range) {
            *ranges++ = visitor;
        }
        /* For :nvtx-name, operations reach the report by way of a gt_by_range. */
        if (dispatch->by_ranges[i]) {
            visitor.op = gt_by_range_add_op;
            visitor.range = gt_by_range_add_range;
            visitor.state = dispatch->by_ranges[i];
            visitor.all_ranges = true;
            *ranges++ = visitor;
        }
        if (visitor.op) {
            *ops++ = visitor;
        }
    }
}

static void create(struct gt_dispatch *dispatch, size_t index) {
    const struct gt_request *request = &dispatch->requests[index];
    void *state = dispatch->states[index] =
        request->report->create(request->naming, dispatch->spill);
    if (request->report->limit) {
        request->report->limit(state, &request->limits);
    }
    dispatch->by_ranges[index] =
        request->by_range ? gt_by_range_new(dispatch->spill, request->report->op, state) : NULL;
}

static void destroy(struct gt_dispatch *dispatch, size_t index) {
    dispatch->requests[index].report->destroy(dispatch->states[index]);
    gt_by_range_free(dispatch->by_ranges[index]);
}

bool gt_dispatch_check_filter(const struct gt_filter *filter, const struct gt_request *requests,
                              size_t count, struct gt_error *error) {
    bool applies = false;
    for (size_t i = 0; i < count; i++) {
        applies |= has_kernels(requests[i].report);
    }
    return !filter->pattern || applies ||
           gt_fail(error, GT_ERROR_USAGE, "-k chooses kernels, and %s none",
                   count > 1 ? "these reports have" : "this report has");
}

void gt_dispatch_begin(struct gt_dispatch *dispatch) {
    dispatch->states = gt_alloc((dispatch->count + 1) * sizeof(void *));
    dispatch->by_ranges = gt_alloc((dispatch->count + 1) * sizeof(struct gt_by_range *));
    dispatch->call_visitors = gt_alloc((dispatch->count + 1) * sizeof(struct gt_report_visitor));
    dispatch->op_visitors = gt_alloc((dispatch->count + 1) * sizeof(struct gt_report_visitor));
    dispatch->range_visitors =
        gt_alloc((2 * dispatch->count + 1) * sizeof(struct gt_report_visitor));
    for (size_t i = 0; i < dispatch->count; i++) {
        create(dispatch, i);
    }
}

struct gt_trace *gt_dispatch_read(struct gt_dispatch *dispatch, struct gt_member *member,
                                  struct gt_error *error) {
    struct gt_visitor trace_visitor = {
        .call = dispatch->filter->has_period ? filter_call : visit_call,
        .op = gt_filter_is_set(dispatch->filter) || dispatch->op_visitor.op ? filter_op : visit_op,
        .range = filter_range,
        .classify = dispatch->filter->has_period ? place_launch : NULL,
        .user = dispatch,
        /* A short time may have no sample of what was slow in it, which a note then says. */
        .infers_spans = dispatch->filter->has_period,
    };
    list_visitors(dispatch);
    if (!gt_filter_begin_trace(dispatch->filter, member, error)) {
        return NULL;
    }
    for (size_t i = 0; i < dispatch->count; i++) {
        const struct gt_report *report = dispatch->requests[i].report;
        trace_visitor.wants_places |= report->wants_places;
        trace_visitor.infers_spans |= report->infers_spans;
        trace_visitor.tells_ranges_apart |=
            dispatch->by_ranges[i] || (report->range && report->names_kernels);
        trace_visitor.memory = report->memory ? visit_memory : trace_visitor.memory;
        trace_visitor.tensors = report->tensors ? visit_tensors : trace_visitor.tensors;
        trace_visitor.op = report->any_op ? filter_op : trace_visitor.op;
        trace_visitor.sync = report->sync ? visit_sync : trace_visitor.sync;
        trace_visitor.window = report->window ? visit_window : trace_visitor.window;
        if (report->read && !report->read(dispatch->states[i], member, dispatch->filter, error)) {
            return NULL;
        }
        if (report->begin_trace) {
            report->begin_trace(dispatch->states[i], member);
        }
    }
    struct gt_trace *trace = gt_trace_read(member, &trace_visitor, error);
    gt_filter_end_trace(dispatch->filter, trace);
    for (size_t i = 0; trace && i < dispatch->count; i++) {
        if (dispatch->by_ranges[i]) {
            gt_by_range_end_trace(dispatch->by_ranges[i]);
        }
        if (dispatch->requests[i].report->end_trace) {
            dispatch->requests[i].report->end_trace(dispatch->states[i], trace);
        }
    }
    return trace;
}

void gt_dispatch_restart(struct gt_dispatch *dispatch, size_t index) {
    destroy(dispatch, index);
    create(dispatch, index);
}

void gt_dispatch_free(struct gt_dispatch *dispatch) {
    for (size_t i = 0; i < dispatch->count; i++) {
        destroy(dispatch, i);
    }
    gt_builder_free(&dispatch->operator_name);
    free(dispatch->call_visitors);
    free(dispatch->op_visitors);
    free(dispatch->range_visitors);
    free(dispatch->by_ranges);
    free(dispatch->states);
}
