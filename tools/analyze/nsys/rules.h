/* nsys's rules, which are reports that list the worst rows of one kind. */
#ifndef GT_TOOLS_ANALYZE_NSYS_RULES_H
#define GT_TOOLS_ANALYZE_NSYS_RULES_H

#include "tools/report/request.h"

/* It ends with NULL. */
extern const struct gt_report *const gt_nsys_rules[];

/* RULE[:NAME=VALUE]... The arguments start=, end= and nvtx= set the filter, which all rules share.
 */
bool gt_nsys_rule_parse(const char *text, struct gt_request *request, struct gt_filter *filter,
                        struct gt_error *error);

#endif
