/* What the user asked of one report: its arguments, its style and its file. */
#ifndef GT_TOOLS_REPORT_REQUEST_H
#define GT_TOOLS_REPORT_REQUEST_H

#include "tools/query/filter.h"
#include "tools/report/report.h"

struct gt_request {
    const struct gt_report *report;
    struct gt_naming naming;
    bool by_range, by_old_name;
    struct gt_limits limits;
    const char *typed; /* a rule with its arguments, which name its file; or NULL */
    struct gt_style style;
    enum gt_vendor spelling; /* of the name and title; 0 leaves it to the traces */
    char *path;              /* NULL for stdout */
};

/* REPORT[:nvtx-name][:base|:mangled]. Leaves the style alone. */
bool gt_request_parse(const char *text, struct gt_request *request, struct gt_error *error);

/* BASE_REPORT[_FILTER][_ARGUMENT].EXTENSION, as nsys names it. The caller frees it. */
char *gt_request_path(const struct gt_request *request, const struct gt_filter *filter,
                      const char *base);

#endif
