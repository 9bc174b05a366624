/* A section is a table of metrics, and a set is a list of sections. Both have the names that ncu
 * uses. Several sections are passed as a bit mask, with the bit 1 << gt_section_id for each. */
#ifndef GT_FORMATS_COUNTERS_SECTIONS_H
#define GT_FORMATS_COUNTERS_SECTIONS_H

#include <stddef.h>

#include "formats/counters/arithmetic.h"
#include "formats/counters/figures.h"
#include "formats/trace/schema.h"

/* The metrics that `gtrace analyze` reads. */
#define GT_METRIC_DURATION "gpu__time_duration.sum"
#define GT_METRIC_COMPUTE "sm__throughput.avg.pct_of_peak_sustained_elapsed"
#define GT_METRIC_MEMORY "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"
#define GT_METRIC_DRAM "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed"
#define GT_METRIC_L2 "lts__throughput.avg.pct_of_peak_sustained_elapsed"
#define GT_METRIC_ACTIVE_CYCLES "sm__cycles_active.sum"
#define GT_METRIC_LOAD_CONFLICTS "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum"
#define GT_METRIC_STORE_CONFLICTS "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum"
#define GT_METRIC_WAVEFRONTS "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"
#define GT_METRIC_OCCUPANCY "sm__warps_active.avg.pct_of_peak_sustained_active"
#define GT_METRIC_WARP_CYCLES "smsp__average_warp_latency_per_inst_issued.ratio"
#define GT_METRIC_STALL(cause) "smsp__average_warps_issue_stalled_" #cause "_per_issue_active.ratio"

/* The roofline's metrics, apart from those in gt_arithmetics. */
#define GT_METRIC_SM_CLOCK "sm__cycles_elapsed.avg.per_second"
#define GT_METRIC_DRAM_CLOCK "dram__cycles_elapsed.avg.per_second"
#define GT_METRIC_DRAM_WIDTH "dram__bytes.sum.peak_sustained"
#define GT_METRIC_DRAM_RATE "dram__bytes.sum.per_second"

/* One metric of a section. The row is left out on a chip that lacks the metric. */
struct gt_section_row {
    const char *label, *name;
};

extern const struct gt_section {
    const char *id, *title;
    const struct gt_section_row *rows; /* the counters, ended by a NULL name */
    /* The section's launch figures, up to but excluding `end_figure`. */
    enum gt_figure first_figure, end_figure;
    const char *const *aliases; /* other ids for it, ended by NULL; or NULL */
} gt_sections[GT_SECTION_COUNT];

/* Iterates over a section's figures and then its counters. Start with `*position` at 0. After the
 * last row, returns a row with a NULL name. */
struct gt_section_row gt_section_next(const struct gt_section *section, size_t *position);

/* Calls `visit` with each metric that a section reads, and for the roofline with those of
 * gt_arithmetics too. `has` says whether the chip has a metric. Without it, all chips are meant. */
void gt_section_visit(enum gt_section_id id, bool (*has)(void *user, const char *name),
                      void (*visit)(void *user, const char *name), void *user);

/* The sets of sections, ended by a NULL name. The first is the default. */
extern const struct gt_set {
    const char *name;
    unsigned sections;
} gt_sets[];

/* Returns the bit of the section whose id or alias is the `length` bytes at `name`, ignoring case.
 * Returns 0 for an unknown name. */
unsigned gt_section_named(const char *name, size_t length);

/* Returns the sections of the set whose name is the `length` bytes at `name`, ignoring case.
 * Returns 0 for an unknown name. */
unsigned gt_set_named(const char *name, size_t length);

#endif
