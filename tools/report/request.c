#include "tools/report/request.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *const naming_arguments[] = {
    [GT_NAMING_BASE] = "base",
    [GT_NAMING_MANGLED] = "mangled",
};

static const char by_range_argument[] = "nvtx-name";
static const char by_operator_argument[] = "operator";
/* The one report that nsys has renamed twice. */
static const char oldest_start_end_sum[] = "nvtxsssum";

bool gt_report_is_of_ranges(const struct gt_report *report) {
    return report->name && strncmp(report->name, "nvtx_", strlen("nvtx_")) == 0;
}

static bool parse_argument(const char *name, const char *argument, struct gt_request *request,
                           struct gt_error *error) {
    const struct gt_report *report = request->report;
    for (int i = GT_NAMING_BASE; report->names_kernels && i <= GT_NAMING_MANGLED; i++) {
        if (strcasecmp(argument, naming_arguments[i]) == 0) {
            request->naming.kernels = (enum gt_kernel_naming)i;
            return true;
        }
    }
    if (report->names_by_range && strcasecmp(argument, by_range_argument) == 0) {
        request->by_range = true;
        return true;
    }
    bool is_of_ranges = gt_report_is_of_ranges(report);
    if ((is_of_ranges || report->names_by_range) &&
        strcasecmp(argument, by_operator_argument) == 0) {
        request->by_operator = true;
        request->by_range = report->names_by_range;
        return true;
    }
    const char *accepted = "none";
    if (report->names_by_range) {
        accepted = ":nvtx-name or :operator, and :base or :mangled";
    } else if (is_of_ranges) {
        accepted = report->names_kernels ? ":operator, and :base or :mangled" : ":operator";
    } else if (report->names_kernels) {
        accepted = ":base or :mangled";
    }
    return gt_fail(error, GT_ERROR_USAGE, "unknown argument '%s' for %s, which takes %s", argument,
                   name, accepted);
}

bool gt_request_parse(const char *text, struct gt_request *request, struct gt_error *error) {
    char *copy = gt_copy_text(text, strlen(text));
    char *rest = copy;
    request->naming = (struct gt_naming){0};
    char *name = strsep(&rest, ":");
    /* nsys also takes the name of the report's script. */
    char *dot = strrchr(name, '.');
    if (dot && strcmp(dot, ".py") == 0) {
        *dot = '\0';
    }
    request->spelling =
        strncasecmp(name, "hip_", strlen("hip_")) == 0 ? GT_VENDOR_HIP : GT_VENDOR_CUDA;
    bool is_oldest = strcasecmp(name, oldest_start_end_sum) == 0;
    request->report =
        gt_report_find(is_oldest ? "nvtx_startend_sum" : name, request->spelling, error);
    bool ok = request->report != NULL;
    const char *old_name = is_oldest ? oldest_start_end_sum : ok ? request->report->old_name : NULL;
    request->old_name = old_name && strcasecmp(name, old_name) == 0 ? old_name : NULL;
    while (ok && rest) {
        ok = parse_argument(name, strsep(&rest, ":"), request, error);
    }
    free(copy);
    return ok;
}

char *gt_request_path(const struct gt_request *request, const struct gt_filter *filter,
                      const char *base) {
    struct gt_builder path = {0};
    gt_builder_printf(&path, "%s_", base);
    if (request->typed) {
        /* In a file name, ':' becomes '_' and '/' becomes '-'. */
        for (const char *at = request->typed; *at; at++) {
            gt_builder_add(&path, *at == ':' ? "_" : *at == '/' ? "-" : at, 1);
        }
    } else if (request->old_name) {
        gt_builder_put(&path, request->old_name);
    } else {
        gt_report_add_name(&path, request->report, request->spelling);
    }
    if (!request->typed) {
        gt_filter_add_to_path(filter, &path);
    }
    if (request->by_range || request->by_operator) {
        gt_builder_printf(&path, "_%s",
                          request->by_operator ? by_operator_argument : by_range_argument);
    }
    if (naming_arguments[request->naming.kernels]) {
        gt_builder_printf(&path, "_%s", naming_arguments[request->naming.kernels]);
    }
    gt_builder_printf(&path, ".%s", request->style.format->extension);
    return path.data;
}
