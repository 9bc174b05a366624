#include "tools/report/report.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"

const struct gt_report *const gt_reports[] = {
    &gt_cuda_api_sum,
    &gt_cuda_gpu_kern_sum,
    &gt_cuda_gpu_mem_time_sum,
    &gt_cuda_gpu_mem_size_sum,
    &gt_cuda_gpu_trace,
    &gt_cuda_api_trace,
    NULL,
};

static const char *const naming_arguments[] = {
    [GT_NAMING_BASE] = "base",
    [GT_NAMING_MANGLED] = "mangled",
};

static const struct gt_report *find_report(const char *name, struct gt_error *error) {
    for (size_t i = 0; gt_reports[i]; i++) {
        if (strcmp(name, gt_reports[i]->name) == 0) {
            return gt_reports[i];
        }
    }
    struct gt_buffer known = {0};
    for (size_t i = 0; gt_reports[i]; i++) {
        gt_buffer_printf(&known, "%s%s", i ? ", " : "", gt_reports[i]->name);
    }
    gt_fail(error, GT_ERROR_USAGE, "unknown report '%s'; the reports are %s", name,
            gt_buffer_text(&known));
    gt_buffer_free(&known);
    return NULL;
}

static bool parse_argument(const char *argument, struct gt_request *request,
                           struct gt_error *error) {
    const struct gt_report *report = request->report;
    for (int i = GT_NAMING_BASE; report->names_kernels && i <= GT_NAMING_MANGLED; i++) {
        if (strcmp(argument, naming_arguments[i]) == 0) {
            request->naming.kernels = (enum gt_kernel_naming)i;
            return true;
        }
    }
    return gt_fail(error, GT_ERROR_USAGE, "unknown argument '%s' for %s, which takes %s", argument,
                   report->name, report->names_kernels ? ":base or :mangled" : "none");
}

bool gt_request_parse(const char *text, struct gt_request *request, struct gt_error *error) {
    char *copy = gt_copy_text(text, strlen(text));
    char *rest = copy;
    request->naming = (struct gt_naming){0};
    request->report = find_report(strsep(&rest, ":"), error);
    bool ok = request->report != NULL;
    while (ok && rest) {
        ok = parse_argument(strsep(&rest, ":"), request, error);
    }
    free(copy);
    return ok;
}
