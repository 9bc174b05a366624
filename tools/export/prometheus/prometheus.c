/* The export of the totals that the traces hold. A file that is written again and again while a job
 * runs is the job of textfile.h. */
#include "tools/export/export.h"
#include "tools/export/prometheus/collector.h"

static void list_members(void *user, struct gt_names *paths) {
    const struct gt_job *job = user;
    for (size_t i = 0; i < job->count; i++) {
        gt_names_add(paths, job->members[i].path);
    }
}

static bool write_totals(struct gt_export *export, struct gt_error *error) {
    struct gt_collector collector = {
        .job_name = export->job_name, .step_range = export->step_range, .top = export->top};
    gt_collector_start(&collector, list_members, &export->job);
    gt_monitor_finish(collector.monitor);
    const char *problem = gt_monitor_problem(collector.monitor);
    bool ok = problem ? gt_fail(error, GT_ERROR_FILE, "%s", problem)
                      : gt_collector_check_range(&collector, error);
    if (ok) {
        struct gt_exposition exposition = {0};
        gt_collector_add_all(&collector, &exposition);
        gt_exposition_write(&exposition, export->file);
        gt_exposition_free(&exposition);
    }
    gt_collector_free(&collector);
    return ok;
}

const struct gt_exporter gt_export_prometheus = {
    .name = "prometheus",
    .extension = ".prom",
    .summary = "metrics, for node_exporter's textfile collector",
    .shows_steps = true,
    .write = write_totals,
};
