/* A report watches traces go by, then prints. To add one, write its file and give it a row in
 * report.c. */
#ifndef GT_TOOLS_REPORT_REPORT_H
#define GT_TOOLS_REPORT_REPORT_H

#include "tools/base/spill.h"
#include "tools/model/trace.h"
#include "tools/query/namer.h"
#include "tools/table/table.h"

/* The arguments of nsys's rules. */
struct gt_limits {
    int64_t rows; /* -1 for all */
    int64_t gap_ms, threshold, chunks;
};

struct gt_report {
    const char *name, *title; /* those that begin with cuda_ and CUDA have a HIP spelling too */
    const char *row;          /* for the help, after "One row for each" */
    const char *old_name;     /* nsys's before 2023, or NULL */
    bool names_kernels;       /* it takes :base and :mangled */
    bool names_by_range;      /* and :nvtx-name */
    bool by_default;          /* nsys prints it when no report is named */
    bool csv_by_default;
    bool wants_places;

    /* Returns the state that the other functions get. All but the last two of those may be NULL.
     * Every trace outlives `print`, so the state may point into them. What grows with a trace's
     * length goes to the spill, and the caller checks that for errors. */
    void *(*create)(struct gt_naming naming, struct gt_spill *spill);
    void (*limit)(void *state, const struct gt_limits *limits);
    void (*begin_trace)(void *state, const struct gt_member *member);
    void (*call)(void *state, const struct gt_call *call);
    void (*op)(void *state, const struct gt_op *op);
    void (*range)(void *state, const struct gt_range *range);
    void (*memory)(void *state, const struct gt_memory_use *use); /* whatever the filter */
    void (*end_trace)(void *state, const struct gt_trace *trace);
    void (*print)(void *state, struct gt_table *table);
    void (*destroy)(void *state);
};

/* What `-r` can name, ending with NULL. */
extern const struct gt_report *const gt_reports[];

/* These have no names, and layouts of their own. The first is printed if nothing is asked for. */
extern const struct gt_report gt_nvprof_summary, gt_nvprof_gpu_summary, gt_nvprof_api_summary,
    gt_nvprof_summary_per_gpu, gt_nvprof_gpu_trace, gt_nvprof_api_trace, gt_nvprof_whole_trace;

/* By its name in the vendor's spelling, or its old one. A wrong one is an error of usage. */
const struct gt_report *gt_report_find(const char *name, enum gt_vendor spelling,
                                       struct gt_error *error);

/* Each adds the report's own text, in the vendor's spelling if it has one. */
void gt_report_add_name(struct gt_builder *out, const struct gt_report *report,
                        enum gt_vendor spelling);
void gt_report_add_title(struct gt_builder *out, const struct gt_report *report,
                         enum gt_vendor spelling);

#endif
