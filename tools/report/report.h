/*
 * The interface of a report: one table that `gtrace stats` can print.
 *
 * To add a report:
 *   1. Write a file that defines a `const struct gt_report`. It goes in the subfolder of the tool
 *      whose table it copies (nsys/, nvprof/, rocprof/), or else in gtrace/. The Makefile finds it.
 *      nsys/cuda_gpu_kern_sum.c is a short example.
 *   2. Add its variable to REPORTS in report.c. `-r NAME`, `--help-reports` and the shell's
 *      completion follow from that list.
 *   3. Describe it in docs/reports.md.
 * A name that starts with cuda_ or nvtx_ must be that of one of nsys's own reports, because
 * `make test-peers` compares every such report with nsys's.
 *
 * A report is a set of callbacks that share a state. They are called in this order:
 *   create
 *   limit
 *   for each trace: read; begin_trace; any number of the callbacks from call to window; end_trace
 *   read_job
 *   print
 *   destroy
 * With --per-rank, each trace gets a fresh state and a `print` of its own. `print` must also work
 * when no trace was read, because that is how --help-reports gets the column headings.
 *
 * tools/model/trace.h describes the calls, operations and ranges, and the order in which they
 * arrive. A report sees only those that pass the user's filters. tools/table/table.h takes the
 * rows, in nanoseconds and bytes, and writes them in the units and format that the user chose.
 *
 * Most reports take their state, and most of their callbacks, from one of these:
 *   tally.h    one row for each name (nsys/cuda_api_sum.c)
 *   summary.h  one row for each key of several fields (nsys/cuda_gpu_kern_gb_sum.c)
 *   listing.h  one row for each call or operation, sorted by time (nsys/cuda_api_trace.c)
 */
#ifndef GT_TOOLS_REPORT_REPORT_H
#define GT_TOOLS_REPORT_REPORT_H

#include "tools/base/spill.h"
#include "tools/model/trace.h"
#include "tools/query/filter.h"
#include "tools/query/namer.h"
#include "tools/table/table.h"

/*
 * The arguments of nsys's analysis rules (:rows=, :gap=, :threshold=, :chunks=). Those rules are
 * reports too, in tools/analyze/nsys/.
 */
struct gt_rule_arguments {
    int64_t rows; /* the most rows to print; -1 for all */
    int64_t gap_ns, threshold, chunks;
};

struct gt_report {
    /*
     * `name` is what -r takes, and `title` heads the table. For HIP, a leading "cuda_" in the name
     * becomes "hip_", and a leading "CUDA " in the title becomes "HIP ".
     */
    const char *name, *title;
    const char *row;      /* ends the help's sentence "One row for each ..." */
    const char *old_name; /* the report's name in nsys before 2023, or NULL */
    bool names_kernels;   /* takes :base and :mangled; with -k, `op` gets only kernels */
    bool counts_kernels;  /* `any_op` applies -k */
    bool names_by_range;  /* takes :nvtx-name, which names kernels "range/kernel" */
    bool by_default;      /* printed when nsys's tables are wanted but none is named */
    /* The table is CSV unless the user chooses a format. */
    bool csv_by_default;
    /* The callbacks need each call's stack and open ranges (gt_call.place). */
    bool wants_places;
    /* They need to know where untimed work probably ran (gt_visitor.infers_spans). */
    bool infers_spans;

    /*
     * Returns the state that the other callbacks receive. `create`, `print` and `destroy` are
     * required; the rest may be NULL.
     *
     * A callback's argument is valid only during the call, but the functions, kernels, threads and
     * streams that it points to live until after `print`, so the state may point to them. Data that
     * grows with the length of a trace belongs in `spill`, which the caller checks for errors.
     */
    void *(*create)(struct gt_naming naming, struct gt_spill *spill);
    /* Receives the arguments of an analysis rule. Other reports leave it NULL. */
    void (*limit)(void *state, const struct gt_rule_arguments *limits);
    /* For a report that needs the whole trace, and so makes a pass of its own before the others. */
    bool (*read)(void *state, struct gt_member *member, const struct gt_filter *filter,
                 struct gt_error *error);
    /*
     * For a report that compares the traces, and reads them all itself just before `print`. With
     * --per-rank it keeps its one state, and `print` is called for each member in turn.
     */
    bool (*read_job)(void *state, struct gt_job *job, struct gt_filter *filter, bool per_rank,
                     struct gt_error *error);
    void (*begin_trace)(void *state, const struct gt_member *member);
    void (*call)(void *state, const struct gt_call *call);
    void (*op)(void *state, const struct gt_op *op);
    void (*range)(void *state, const struct gt_range *range);
    /* Receives every allocation and free, and must apply the filter itself. */
    void (*memory)(void *state, const struct gt_memory_use *use, const struct gt_filter *filter);
    /* Receives PyTorch's tensors on each GPU, and must apply the filter itself. */
    void (*tensors)(void *state, const struct gt_tensors *tensors, const struct gt_filter *filter);
    /*
     * Receives every operation, in place of `op`. `in_period` tells whether it passed the time
     * filter. The report must apply -k itself.
     */
    void (*any_op)(void *state, const struct gt_op *op, bool in_period, struct gt_filter *filter);
    /* These two are not filtered. */
    void (*sync)(void *state, const struct gt_sync *sync);
    void (*window)(void *state, bool opened, uint64_t time_ns);
    void (*end_trace)(void *state, const struct gt_trace *trace);
    /* Calls gt_table_begin, fills the cells row by row, and calls gt_table_end. */
    void (*print)(void *state, struct gt_table *table);
    void (*destroy)(void *state);
};

/* All the reports that -r can name. The list ends with NULL. */
extern const struct gt_report *const gt_reports[];

/* The one report that takes --step-range. */
extern const struct gt_report gt_steps_report;

/*
 * nvprof's tables. They have no name or title, and write their own layout to the table's file.
 * gt_nvprof_summary is what `gtrace stats` prints by default.
 */
extern const struct gt_report gt_nvprof_summary, gt_nvprof_gpu_summary, gt_nvprof_api_summary,
    gt_nvprof_summary_per_gpu, gt_nvprof_gpu_trace, gt_nvprof_api_trace, gt_nvprof_whole_trace;

/*
 * Finds a report by its name in the given vendor's spelling, or by its old name. If there is none,
 * returns NULL and sets a usage error that lists the names.
 */
const struct gt_report *gt_report_find(const char *name, enum gt_vendor spelling,
                                       struct gt_error *error);

/* Appends the report's name to `out`. If `spelling` is HIP, a leading "cuda_" becomes "hip_". */
void gt_report_add_name(struct gt_builder *out, const struct gt_report *report,
                        enum gt_vendor spelling);
/* Appends the report's title to `out`. If `spelling` is HIP, a leading "CUDA " becomes "HIP ". */
void gt_report_add_title(struct gt_builder *out, const struct gt_report *report,
                         enum gt_vendor spelling);

#endif
