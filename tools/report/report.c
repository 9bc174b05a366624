#include "tools/report/report.h"

#include <string.h>
#include <strings.h>

#include "tools/base/list.h"

/*
 * Every named report, in the order in which the help lists them and the default ones are printed.
 */
#define REPORTS(X)              \
    X(gt_nvtx_sum)              \
    X(gt_cuda_api_sum)          \
    X(gt_cuda_gpu_kern_sum)     \
    X(gt_cuda_gpu_mem_time_sum) \
    X(gt_cuda_gpu_mem_size_sum) \
    X(gt_cuda_gpu_kern_gb_sum)  \
    X(gt_cuda_gpu_sum)          \
    X(gt_cuda_api_gpu_sum)      \
    X(gt_cuda_kern_exec_sum)    \
    X(gt_cuda_gpu_trace)        \
    X(gt_cuda_api_trace)        \
    X(gt_cuda_kern_exec_trace)  \
    X(gt_nvtx_pushpop_sum)      \
    X(gt_nvtx_startend_sum)     \
    X(gt_nvtx_kern_sum)         \
    X(gt_nvtx_gpu_proj_sum)     \
    X(gt_nvtx_pushpop_trace)    \
    X(gt_nvtx_gpu_proj_trace)   \
    X(gt_steps_report)          \
    X(gt_lines_report)          \
    X(gt_operators_report)      \
    X(gt_syncs_report)          \
    X(gt_transfers)             \
    X(gt_collectives_report)    \
    X(gt_memory)                \
    X(gt_launch_stats)          \
    X(gt_occupancy_report)      \
    X(gt_rocprof_kernel_stats)  \
    X(gt_rocprof_api_stats)     \
    X(gt_rocprof_kernel_trace)

GT_DEFINE_LIST(struct gt_report, gt_reports, REPORTS);

/* Returns the rest of `text` after `prefix`, or NULL if it does not start with `prefix`. */
static const char *skip_prefix(const char *prefix, const char *text) {
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

void gt_report_add_name(struct gt_builder *out, const struct gt_report *report,
                        enum gt_vendor spelling) {
    const char *rest = spelling == GT_VENDOR_HIP ? skip_prefix("cuda_", report->name) : NULL;
    gt_builder_printf(out, "%s%s", rest ? "hip_" : "", rest ? rest : report->name);
}

void gt_report_add_title(struct gt_builder *out, const struct gt_report *report,
                         enum gt_vendor spelling) {
    const char *rest = spelling == GT_VENDOR_HIP ? skip_prefix("CUDA ", report->title) : NULL;
    gt_builder_printf(out, "%s%s", rest ? "HIP " : "", rest ? rest : report->title);
}

static bool is_named(const struct gt_report *report, enum gt_vendor spelling, const char *name) {
    struct gt_builder own = {0};
    gt_report_add_name(&own, report, spelling);
    bool same = strcasecmp(name, gt_builder_text(&own)) == 0 ||
                (report->old_name && strcasecmp(name, report->old_name) == 0);
    gt_builder_free(&own);
    return same;
}

const struct gt_report *gt_report_find(const char *name, enum gt_vendor spelling,
                                       struct gt_error *error) {
    for (size_t i = 0; gt_reports[i]; i++) {
        if (is_named(gt_reports[i], spelling, name)) {
            return gt_reports[i];
        }
    }
    struct gt_builder known = {0};
    for (size_t i = 0; gt_reports[i]; i++) {
        gt_builder_printf(&known, "%s%s", i ? ", " : "", gt_reports[i]->name);
    }
    gt_fail(error, GT_ERROR_USAGE,
            "unknown report '%s'; the reports are %s, and hip_ may stand for cuda_", name,
            gt_builder_text(&known));
    gt_builder_free(&known);
    return NULL;
}
