#include "tools/report/run.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"
#include "tools/base/text.h"
#include "tools/report/notes.h"
#include "tools/report/postmortem.h"

struct run {
    const struct gt_names *paths;
    struct gt_trace **traces; /* one a path */
    const struct gt_request *requests;
    void **states; /* one a request */
    size_t request_count;
    struct gt_notes notes;
    bool called_cuda, called_hip;

    /* Of the trace being read. */
    const struct gt_device *last_device;
    bool simulated;
};

static void visit_call(void *user, const struct gt_call *call) {
    struct run *run = user;
    if (call->function->vendor == GT_VENDOR_HIP) {
        run->called_hip = true;
    } else {
        run->called_cuda = true;
    }
    for (size_t i = 0; i < run->request_count; i++) {
        if (run->requests[i].report->call) {
            run->requests[i].report->call(run->states[i], call);
        }
    }
}

static void visit_op(void *user, const struct gt_op *op) {
    struct run *run = user;
    const struct gt_device *device = op->stream->context->device;
    if (device != run->last_device) {
        run->last_device = device;
        run->simulated = run->simulated || strstr(device->name, "Simulated");
    }
    for (size_t i = 0; i < run->request_count; i++) {
        if (run->requests[i].report->op) {
            run->requests[i].report->op(run->states[i], op);
        }
    }
}

static bool read_trace(struct run *run, const struct gt_name *path, struct gt_error *error) {
    const struct gt_visitor visitor = {visit_call, visit_op, run};
    run->simulated = false;
    struct gt_trace *trace = gt_trace_read(path->text, &visitor, error);
    if (!trace) {
        return false;
    }
    run->traces[path->index] = trace;
    for (size_t i = 0; i < run->request_count; i++) {
        run->requests[i].report->end_trace(run->states[i], trace);
    }
    gt_notes_add(&run->notes, path->text, trace, run->simulated);
    return true;
}

static enum gt_vendor spelling_of(const struct run *run, const struct gt_request *request) {
    if (request->spelling) {
        return request->spelling;
    }
    return run->called_hip && !run->called_cuda ? GT_VENDOR_HIP : GT_VENDOR_CUDA;
}

static void print_report(const struct run *run, const struct gt_request *request, void *state) {
    const struct gt_report *report = request->report;
    struct gt_builder name = {0};
    struct gt_builder title = {0};
    if (report->name) {
        gt_report_add_name(&name, report, spelling_of(run, request));
        gt_report_add_title(&title, report, spelling_of(run, request));
        gt_builder_printf(&title, " (%s)", gt_builder_text(&name));
    }
    struct gt_table table = {
        .file = stdout, .style = request->style, .title = gt_builder_text(&title)};
    report->print(state, &table);
    fflush(stdout); /* so that notes follow it where both streams share a file */
    if (report->name && !table.row_count) {
        gt_note("%s has no rows: nothing of that kind was traced", gt_builder_text(&name));
    }
    gt_builder_free(&name);
    gt_builder_free(&title);
}

/* Only nvprof's text is for people alone; after any other, stdout must stay a table. */
static FILE *postmortem_file(const struct run *run) {
    const struct gt_request *first = &run->requests[0];
    bool text = first->report == &gt_nvprof_summary && first->style.format != &gt_format_csv;
    return text ? stdout : stderr;
}

static void print_all(const struct run *run) {
    for (size_t i = 0; i < run->request_count; i++) {
        fputs(i ? run->requests[i].style.format->separator : "", stdout);
        print_report(run, &run->requests[i], run->states[i]);
    }
    gt_notes_print(&run->notes, stderr);
    for (size_t i = 0; i < run->paths->count; i++) {
        if (gt_postmortem_wanted(run->traces[i])) {
            gt_postmortem_print(postmortem_file(run), run->paths->items[i]->text, run->traces[i]);
        }
    }
}

static void free_run(struct run *run) {
    for (size_t i = 0; i < run->request_count; i++) {
        run->requests[i].report->destroy(run->states[i]);
    }
    for (size_t i = 0; i < run->paths->count && run->traces[i]; i++) {
        gt_trace_free(run->traces[i]);
    }
    gt_notes_free(&run->notes);
    free(run->states);
    free(run->traces);
}

bool gt_run_reports(const struct gt_names *paths, const struct gt_request *requests,
                    size_t request_count, struct gt_error *error) {
    struct run run = {
        .paths = paths,
        .traces = gt_alloc(paths->count * sizeof(struct gt_trace *)),
        .requests = requests,
        .states = gt_alloc(request_count * sizeof(void *)),
        .request_count = request_count,
    };
    for (size_t i = 0; i < request_count; i++) {
        run.states[i] = requests[i].report->create(requests[i].naming);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < paths->count; i++) {
        ok = read_trace(&run, paths->items[i], error);
    }
    if (ok) {
        print_all(&run);
    }
    free_run(&run);
    return ok;
}
