/* Prints what CUPTI says a chip can measure, for --query-metrics and --list-chips. */
#ifndef GT_TOOLS_METRICS_QUERY_H
#define GT_TOOLS_METRICS_QUERY_H

#include <stdio.h>

#include "tools/base/error.h"

struct gt_query {
    enum {
        GT_QUERY_BASES,
        GT_QUERY_SUFFIXES, /* list the metrics of `bases`, with each of their suffixes */
        GT_QUERY_ALL,
    } mode;
    char *const *chips, *const *bases; /* if `chip_count` is 0, this machine's GPUs are queried */
    size_t chip_count, base_count;
};

bool gt_query_metrics(const struct gt_query *query, FILE *file, struct gt_error *error);
bool gt_query_chips(FILE *file, struct gt_error *error);

#endif
