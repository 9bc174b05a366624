/*
 * A request: one report that the user asked for, with its arguments, its format and its output
 * file.
 */
#ifndef GT_TOOLS_REPORT_REQUEST_H
#define GT_TOOLS_REPORT_REQUEST_H

#include "tools/query/filter.h"
#include "tools/report/report.h"

struct gt_request {
    const struct gt_report *report;
    struct gt_naming naming;
    bool by_range;
    bool by_operator;     /* ranges from PyTorch's emit_nvtx have only their operator's name */
    const char *old_name; /* the report's name in an old nsys, if the user gave that; else NULL */
    struct gt_rule_arguments limits;
    /*
     * For an analysis rule or an absent report, the text as the user typed it, which names the
     * output file; otherwise NULL.
     */
    const char *typed;
    struct gt_style style;
    enum gt_vendor spelling; /* for the name and title; 0 chooses by the traces' vendor */
    char *path;              /* the file to write, or NULL */
    const char *command;     /* the command to write to, or NULL; without either, stdout */
};

/* Returns whether the report is one of those of ranges, which take :operator. */
bool gt_report_is_of_ranges(const struct gt_report *report);

/*
 * Parses REPORT[:nvtx-name|:operator][:base|:mangled] into `request`. Does not touch its `style`.
 */
bool gt_request_parse(const char *text, struct gt_request *request, struct gt_error *error);

/*
 * Returns the name that nsys would give the output file: BASE_REPORT[_FILTER][_ARGUMENT].EXTENSION.
 * The caller frees it.
 */
char *gt_request_path(const struct gt_request *request, const struct gt_filter *filter,
                      const char *base);

#endif
