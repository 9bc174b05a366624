/* The analysis behind `gtrace analyze`: the steps and where their time went, what limits each
 * measured kernel, and the findings. analysis.c runs the rules over each trace, and print.c shows
 * the result. */
#ifndef GT_TOOLS_ANALYZE_ANALYSIS_H
#define GT_TOOLS_ANALYZE_ANALYSIS_H

#include <stdio.h>

#include "tools/analyze/bound.h"
#include "tools/analyze/changes.h"
#include "tools/analyze/finding.h"
#include "tools/analyze/overview.h"
#include "tools/analyze/unjudged.h"
#include "tools/collectives/log.h"
#include "tools/query/notes.h"
#include "tools/query/stragglers.h"
#include "tools/query/usage.h"

/* To begin an empty analysis, zero it and set `filter`. */
struct gt_analysis {
    const char *step_range; /* see gt_step_finder_new; the caller may set it */
    /* The caller sets this, and calls gt_filter_begin_job. Its -k has no effect. */
    struct gt_filter *filter;
    struct gt_changes changes;     /* only if the filter has a time */
    struct gt_overview *overviews; /* one for each process */
    size_t overview_count, overview_capacity;
    struct gt_steps *steps;  /* of the process that was added last */
    bool has_steps;          /* in any process */
    struct gt_usage *usages; /* each GPU's whole run, or the filter's period */
    size_t usage_count, usage_capacity;
    struct gt_findings findings;
    struct gt_unjudged unjudged;
    struct gt_stragglers stragglers;
    struct gt_collective_log collectives;
    struct gt_bounds bounds;
    struct gt_sites sites;
    struct gt_notes notes;
};

/* Reads one process's trace and runs every rule over it. Add a job's members in order: with the
 * first, all its ranks are compared. The last fails if `step_range` began no steps. The job must
 * outlive the analysis. */
bool gt_analysis_add(struct gt_analysis *analysis, struct gt_member *member,
                     struct gt_error *error);

/* Sorts the findings and the measured kernels, for printing. Call it after the last
 * gt_analysis_add. */
void gt_analysis_finish(struct gt_analysis *analysis);

void gt_analysis_free(struct gt_analysis *analysis);

void gt_analysis_print(const struct gt_analysis *analysis, FILE *file);

/* Appends the analysis as one JSON object, with `newline` before each list item and between the
 * lists. Every "<" is escaped, so the text can stand in an HTML script element. */
void gt_analysis_add_json(const struct gt_analysis *analysis, struct gt_builder *out,
                          const char *newline);

#endif
