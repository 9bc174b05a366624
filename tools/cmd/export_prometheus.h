/* `gtrace export -t prometheus` to a plain file: once, as from cron, or with --follow. */
#ifndef GT_TOOLS_CMD_EXPORT_PROMETHEUS_H
#define GT_TOOLS_CMD_EXPORT_PROMETHEUS_H

#include "tools/cli/options.h"
#include "tools/export/export.h"

/* The options as they were typed. */
struct gt_prometheus_choices {
    bool follows;
    const char *interval, *job_name, *top;
    uint64_t interval_ns; /* set by gt_prometheus_choose */
};

/* Checks the options against the request's exporter and output, and fills in the request. */
bool gt_prometheus_choose(struct gt_prometheus_choices *choices, struct gt_export_request *request,
                          struct gt_error *error);

/* Keeps the request's file up to date with the running processes of the operands. If the request is
 * for anything else, such as the totals of a finished job, it writes nothing and leaves `*is_done`
 * false. */
bool gt_prometheus_report(const struct gt_prometheus_choices *choices,
                          const struct gt_export_request *request,
                          const struct gt_string_list *operands, bool *is_done,
                          struct gt_error *error);

#endif
