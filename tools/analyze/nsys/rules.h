/* The rules of `nsys analyze`. Each is a report that lists the worst cases of one problem. */
#ifndef GT_TOOLS_ANALYZE_NSYS_RULES_H
#define GT_TOOLS_ANALYZE_NSYS_RULES_H

#include "tools/report/request.h"

/* Every nsys rule, followed by NULL. */
extern const struct gt_report *const gt_nsys_rules[];

/* Parses RULE[:NAME=VALUE]... into `request`. The arguments start=, end= and nvtx= go into
 * `filter`, which all the rules share. */
bool gt_nsys_rule_parse(const char *text, struct gt_request *request, struct gt_filter *filter,
                        struct gt_error *error);

#endif
