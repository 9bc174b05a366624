#include "tools/report/dispatch.h"

#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/model/load/read_trace.h"
#include "tools/report/by_range.h"

/* A report that watches calls, operations or ranges. A list of them ends with a NULL state. */
struct gt_report_visitor {
    void (*call)(void *state, const struct gt_call *call);
    void (*op)(void *state, const struct gt_op *op);
    void (*range)(void *state, const struct gt_range *range);
    void *state;
    bool kernels_only; /* -k leaves it no other operations */
    bool all_ranges;   /* they only name kernels, which may run long after them */
};

static void visit_call(void *user, const struct gt_call *call) {
    struct gt_dispatch *feed = user;
    if (call->function->vendor == GT_VENDOR_HIP) {
        feed->called_hip = true;
    } else {
        feed->called_cuda = true;
    }
    for (const struct gt_report_visitor *watcher = feed->call_watchers; watcher->state; watcher++) {
        watcher->call(watcher->state, call);
    }
}

static void sift_call(void *user, const struct gt_call *call) {
    if (gt_filter_keeps_call(((struct gt_dispatch *)user)->filter, call)) {
        visit_call(user, call);
    }
}

static void visit_op(void *user, const struct gt_op *op) {
    struct gt_dispatch *feed = user;
    for (const struct gt_report_visitor *watcher = feed->op_watchers; watcher->state; watcher++) {
        watcher->op(watcher->state, op);
    }
}

static void sift_op(void *user, const struct gt_op *op) {
    struct gt_dispatch *feed = user;
    bool in_period = !feed->filter->has_period || gt_filter_keeps_op(feed->filter, op);
    if (feed->onlooker.op) {
        feed->onlooker.op(feed->onlooker.user, op, in_period);
    }
    if (!in_period || (op->kernel && !gt_filter_keeps_kernel(feed->filter, op->kernel))) {
        return;
    }
    for (const struct gt_report_visitor *watcher = feed->op_watchers; watcher->state; watcher++) {
        if (op->kernel || !watcher->kernels_only) {
            watcher->op(watcher->state, op);
        }
    }
}

static void sift_range(void *user, const struct gt_range *range) {
    const struct gt_dispatch *feed = user;
    bool kept = gt_filter_keeps_range(feed->filter, range);
    for (const struct gt_report_visitor *watcher = feed->range_watchers; watcher->state;
         watcher++) {
        if (kept || watcher->all_ranges) {
            watcher->range(watcher->state, range);
        }
    }
}

static void visit_memory(void *user, const struct gt_memory_use *use) {
    const struct gt_dispatch *feed = user;
    for (size_t i = 0; i < feed->count; i++) {
        if (feed->requests[i].report->memory) {
            feed->requests[i].report->memory(feed->states[i], use);
        }
    }
}

static void list_watchers(struct gt_dispatch *feed) {
    struct gt_report_visitor *calls = feed->call_watchers;
    struct gt_report_visitor *ops = feed->op_watchers;
    struct gt_report_visitor *ranges = feed->range_watchers;
    for (size_t i = 0; i < feed->count; i++) {
        const struct gt_report *report = feed->requests[i].report;
        struct gt_report_visitor watcher = {
            report->call, report->op, report->range, feed->states[i],
            .kernels_only = feed->filter->pattern && report->names_kernels};
        if (watcher.call) {
            *calls++ = watcher;
        }
        if (watcher.range) {
            *ranges++ = watcher;
        }
        if (feed->by_ranges[i]) {
            watcher.op = gt_by_range_add_op;
            watcher.range = gt_by_range_add_range;
            watcher.state = feed->by_ranges[i];
            watcher.all_ranges = true;
            *ranges++ = watcher;
        }
        if (watcher.op) {
            *ops++ = watcher;
        }
    }
}

static void create(struct gt_dispatch *feed, size_t index) {
    const struct gt_request *request = &feed->requests[index];
    void *state = feed->states[index] = request->report->create(request->naming, feed->spill);
    if (request->report->limit) {
        request->report->limit(state, &request->limits);
    }
    feed->by_ranges[index] =
        request->by_range ? gt_by_range_new(feed->spill, request->report->op, state) : NULL;
}

static void destroy(struct gt_dispatch *feed, size_t index) {
    feed->requests[index].report->destroy(feed->states[index]);
    gt_by_range_free(feed->by_ranges[index]);
}

void gt_dispatch_begin(struct gt_dispatch *feed) {
    feed->states = gt_alloc((feed->count + 1) * sizeof(void *));
    feed->by_ranges = gt_alloc((feed->count + 1) * sizeof(struct gt_by_range *));
    feed->call_watchers = gt_alloc((feed->count + 1) * sizeof(struct gt_report_visitor));
    feed->op_watchers = gt_alloc((feed->count + 1) * sizeof(struct gt_report_visitor));
    feed->range_watchers = gt_alloc((2 * feed->count + 1) * sizeof(struct gt_report_visitor));
    for (size_t i = 0; i < feed->count; i++) {
        create(feed, i);
    }
}

struct gt_trace *gt_dispatch_read(struct gt_dispatch *feed, struct gt_member *member,
                                  struct gt_error *error) {
    struct gt_visitor visitor = {
        .call = feed->filter->has_period ? sift_call : visit_call,
        .op = gt_filter_is_set(feed->filter) || feed->onlooker.op ? sift_op : visit_op,
        .range = sift_range,
        .user = feed,
    };
    list_watchers(feed);
    if (!gt_filter_begin_trace(feed->filter, member, error)) {
        return NULL;
    }
    for (size_t i = 0; i < feed->count; i++) {
        const struct gt_report *report = feed->requests[i].report;
        visitor.wants_places |= report->wants_places;
        visitor.memory = report->memory ? visit_memory : visitor.memory;
        if (report->begin_trace) {
            report->begin_trace(feed->states[i], member);
        }
    }
    struct gt_trace *trace = gt_trace_read(member, &visitor, error);
    for (size_t i = 0; trace && i < feed->count; i++) {
        if (feed->by_ranges[i]) {
            gt_by_range_end_trace(feed->by_ranges[i]);
        }
        if (feed->requests[i].report->end_trace) {
            feed->requests[i].report->end_trace(feed->states[i], trace);
        }
    }
    return trace;
}

void gt_dispatch_restart(struct gt_dispatch *feed, size_t index) {
    destroy(feed, index);
    create(feed, index);
}

void gt_dispatch_free(struct gt_dispatch *feed) {
    for (size_t i = 0; i < feed->count; i++) {
        destroy(feed, i);
    }
    free(feed->call_watchers);
    free(feed->op_watchers);
    free(feed->range_watchers);
    free(feed->by_ranges);
    free(feed->states);
}
