/* Where each GPU's time went, and what to change. */
#ifndef GT_TOOLS_ANALYZE_ANALYSIS_H
#define GT_TOOLS_ANALYZE_ANALYSIS_H

#include <stdio.h>

#include "tools/analyze/bound.h"
#include "tools/analyze/finding.h"
#include "tools/analyze/usage.h"
#include "tools/query/notes.h"

/* All zeros is an empty one. */
struct gt_analysis {
    struct gt_usage *usages;
    size_t usage_count, usage_capacity;
    struct gt_findings findings;
    struct gt_bounds bounds;
    struct gt_sites sites;
    struct gt_notes notes;
};

/* Reads the trace. Its job must outlive the analysis. */
bool gt_analysis_add(struct gt_analysis *analysis, struct gt_member *member,
                     struct gt_error *error);

/* After the last: puts the findings in order. */
void gt_analysis_finish(struct gt_analysis *analysis);

void gt_analysis_free(struct gt_analysis *analysis);

void gt_analysis_print(const struct gt_analysis *analysis, FILE *file);

/* Adds one object, with `newline` between its parts. It has no "<", so it may stand in a page. */
void gt_analysis_add_json(const struct gt_analysis *analysis, struct gt_builder *out,
                          const char *newline);

#endif
