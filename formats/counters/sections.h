/* Sections are tables of metrics, and sets are lists of sections. They have ncu's names. */
#ifndef GT_FORMATS_COUNTERS_SECTIONS_H
#define GT_FORMATS_COUNTERS_SECTIONS_H

#include <stddef.h>

#include "formats/counters/figures.h"
#include "formats/trace/schema.h"

/* Those that the analysis reads. */
#define GT_METRIC_DURATION "gpu__time_duration.sum"
#define GT_METRIC_COMPUTE "sm__throughput.avg.pct_of_peak_sustained_elapsed"
#define GT_METRIC_MEMORY "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"
#define GT_METRIC_DRAM "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed"
#define GT_METRIC_L2 "lts__throughput.avg.pct_of_peak_sustained_elapsed"
#define GT_METRIC_ACTIVE_CYCLES "sm__cycles_active.sum"
#define GT_METRIC_LOAD_CONFLICTS "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum"
#define GT_METRIC_STORE_CONFLICTS "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum"
#define GT_METRIC_WAVEFRONTS "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"

/* A chip that lacks a metric goes without its row. */
struct gt_section_row {
    const char *label, *name;
};

extern const struct gt_section {
    const char *id, *title;
    const struct gt_section_row *rows;       /* of counters; they end with a NULL name */
    enum gt_figure first_figure, end_figure; /* which come before those */
} gt_sections[GT_SECTION_COUNT];

/* Steps through all its rows. Start `*position` at 0; a NULL name follows the last. */
struct gt_section_row gt_section_next(const struct gt_section *section, size_t *position);

/* Here and below, sections are bits. The first set is the default, and a NULL name ends them. */
extern const struct gt_set {
    const char *name;
    unsigned sections;
} gt_sets[];

/* Each takes `length` bytes, in any case, and gives 0 for an unknown name. */
unsigned gt_section_named(const char *name, size_t length);
unsigned gt_set_named(const char *name, size_t length);

#endif
