/* Prints the lists for --list-sets, --list-sections and --list-metrics. `enabled` and `sections`
 * are bit masks of sections. */
#ifndef GT_TOOLS_METRICS_LISTS_H
#define GT_TOOLS_METRICS_LISTS_H

#include <stdio.h>

void gt_list_sets(unsigned enabled, FILE *file);
void gt_list_sections(unsigned enabled, FILE *file);
void gt_list_metrics(unsigned sections, FILE *file);

#endif
