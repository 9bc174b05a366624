/*
 * Runs a set of reports over a set of traces: reads the traces, then prints the tables, the notes
 * and the post-mortems.
 */
#ifndef GT_TOOLS_REPORT_RUN_H
#define GT_TOOLS_REPORT_RUN_H

#include "tools/base/names.h"
#include "tools/report/request.h"

/* A zeroed structure gives the defaults. */
struct gt_run_options {
    struct gt_filter *filter; /* NULL to keep everything */
    FILE *console;            /* for reports that have no output file; NULL for stdout */
    bool unasked;             /* the user named no report, so empty tables are left out */
    bool per_rank;            /* --per-rank: each trace gets rows of its own */
    bool whole_notes;         /* --notes: no note is shortened */
};

/*
 * Prints each report on the console or to its file, and then the notes and post-mortems. If a path
 * is not a readable trace, fails before printing anything. Also fails, part of the way through, if
 * the temporary file of a large report cannot be written or read. The caller must check the console
 * for write errors.
 */
bool gt_run_reports(const struct gt_names *paths, const struct gt_request *requests,
                    size_t request_count, struct gt_run_options options, struct gt_error *error);

#endif
