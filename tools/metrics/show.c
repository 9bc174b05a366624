#include "tools/metrics/show.h"

#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/model/load/read_trace.h"
#include "tools/query/notes.h"

enum {
    MAX_KERNELS_NAMED = 8
};

struct pass {
    struct gt_showing *showing;
    bool is_survey;
    const struct gt_member *member;
    uint64_t matches; /* launches of this process that have matched the filter */
    struct gt_idmap seen_kernels;
    struct gt_shown_list list;
};

static void note_op(void *user, const struct gt_op *op) {
    struct pass *pass = user;
    struct gt_showing *showing = pass->showing;
    showing->graph_launches += op->kind == GT_OP_GRAPH;
    if (op->kernel && showing->kernels.count < MAX_KERNELS_NAMED &&
        !gt_idmap_get(&pass->seen_kernels, op->kernel->index + 1)) {
        char *name = gt_allocated(gt_kernel_name_as(op->kernel->name, showing->filter->base));
        gt_names_add(&showing->kernels, name);
        gt_put(&pass->seen_kernels, op->kernel->index + 1, pass);
        free(name);
    }
}

static void show(void *user, const struct gt_measurement *measurement) {
    struct pass *pass = user;
    struct gt_showing *showing = pass->showing;
    if (!measurement->count) {
        return;
    }
    uint64_t id = showing->measured++;
    if (!showing->page ||
        !gt_launch_filter_has_device(showing->filter,
                                     measurement->launch->stream->context->device->ordinal) ||
        !gt_launch_filter_matches(showing->filter, measurement->launch->kernel->name) ||
        !gt_launch_filter_takes(showing->filter, pass->matches++)) {
        return;
    }
    gt_view_list(showing->view, measurement, showing->page->is_raw, &pass->list);
    if (pass->is_survey) {
        gt_page_survey(showing->page, &pass->list);
    } else if (pass->list.count) {
        gt_page_print(showing->page, pass->member, id, measurement->launch, &pass->list);
        showing->shown++;
    }
}

static bool read_job(struct gt_showing *showing, struct gt_job *job, bool is_survey,
                     struct gt_error *error) {
    struct gt_notes notes = {0};
    bool ok = true;
    showing->measured = showing->graph_launches = 0;
    for (size_t i = 0; ok && i < job->count; i++) {
        struct pass pass = {.showing = showing, .is_survey = is_survey, .member = &job->members[i]};
        const struct gt_visitor visitor = {.op = note_op, .measurement = show, .user = &pass};
        struct gt_trace *trace = gt_trace_read(&job->members[i], &visitor, error);
        ok = trace != NULL;
        if (ok && !is_survey) {
            gt_notes_add_file(&notes, trace);
        }
        gt_idmap_clear(&pass.seen_kernels, NULL);
        gt_shown_list_free(&pass.list);
        gt_trace_free(trace);
    }
    fflush(NULL);
    gt_notes_print(&notes, stderr);
    gt_notes_free(&notes);
    return ok;
}

bool gt_show_measurements(struct gt_showing *showing, const struct gt_names *paths,
                          struct gt_error *error) {
    struct gt_job job;
    bool needs_survey = showing->page && gt_page_needs_survey(showing->page);
    bool ok = gt_job_open(&job, paths, error) &&
              (!needs_survey || read_job(showing, &job, true, error)) &&
              read_job(showing, &job, false, error);
    gt_job_free(&job);
    return ok;
}

void gt_showing_free(struct gt_showing *showing) {
    gt_names_free(&showing->kernels);
}
