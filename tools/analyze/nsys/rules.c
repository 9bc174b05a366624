#include "tools/analyze/nsys/rules.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/list.h"

#define RULES(X)            \
    X(gt_cuda_memcpy_async) \
    X(gt_cuda_memcpy_sync)  \
    X(gt_cuda_memset_sync)  \
    X(gt_cuda_api_sync)     \
    X(gt_gpu_gaps)          \
    X(gt_gpu_time_util)

GT_DEFINE_LIST(struct gt_report, gt_nsys_rules, RULES);

static bool parse_number(const char *argument, const char *name, int64_t least, int64_t most,
                         int64_t *value) {
    size_t length = strlen(name);
    char *end = NULL;
    if (strncmp(argument, name, length) != 0 || argument[length] != '=') {
        return false;
    }
    errno = 0;
    *value = strtoll(argument + length + 1, &end, 10);
    return !errno && !*end && end > argument + length + 1 && *value >= least && *value <= most;
}

static bool parse_argument(const char *argument, struct gt_request *request,
                           struct gt_filter *filter) {
    struct gt_rule_arguments *limits = &request->limits;
    int64_t ns;
    if (strncmp(argument, "nvtx=", strlen("nvtx=")) == 0) {
        gt_filter_set_range(filter, argument + strlen("nvtx="));
        return true;
    }
    bool is_start = parse_number(argument, "start", 0, INT64_MAX, &ns);
    if (is_start || parse_number(argument, "end", 0, INT64_MAX, &ns)) {
        filter->period =
            filter->has_period ? filter->period : (struct gt_period){INT64_MIN, INT64_MAX};
        filter->has_period = true;
        *(is_start ? &filter->period.start_ns : &filter->period.end_ns) = ns;
        return true;
    }
    bool of_chunks = request->report == &gt_gpu_time_util;
    return parse_number(argument, "rows", -1, INT64_MAX, &limits->rows) ||
           (request->report == &gt_gpu_gaps &&
            parse_number(argument, "gap", 0, INT32_MAX, &limits->gap_ms)) ||
           (of_chunks && parse_number(argument, "threshold", 0, INT32_MAX, &limits->threshold)) ||
           (of_chunks && parse_number(argument, "chunks", 1, 1000, &limits->chunks));
}

bool gt_nsys_rule_parse(const char *text, struct gt_request *request, struct gt_filter *filter,
                        struct gt_error *error) {
    char *copy = gt_copy_text(text, strlen(text));
    char *rest = copy;
    const char *name = strsep(&rest, ":");
    for (size_t i = 0; gt_nsys_rules[i]; i++) {
        request->report =
            strcmp(name, gt_nsys_rules[i]->name) == 0 ? gt_nsys_rules[i] : request->report;
    }
    request->spelling = GT_VENDOR_CUDA;
    request->limits =
        (struct gt_rule_arguments){.rows = 50, .gap_ms = 500, .threshold = 50, .chunks = 30};
    request->typed = text;
    bool ok = request->report ||
              gt_fail(error, GT_ERROR_USAGE, "unknown rule '%s'; see gtrace analyze --help", name);
    while (ok && rest) {
        const char *argument = strsep(&rest, ":");
        ok = parse_argument(argument, request, filter) ||
             gt_fail(error, GT_ERROR_USAGE, "%s cannot take '%s'; see gtrace analyze --help", name,
                     argument);
    }
    free(copy);
    return ok;
}
