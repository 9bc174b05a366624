/* The names of the figures that follow from a launch's record, and need no counter. */
#ifndef GT_FORMATS_COUNTERS_FIGURES_H
#define GT_FORMATS_COUNTERS_FIGURES_H

enum gt_figure {
    /* LaunchStats: */
    GT_FIGURE_GRID_SIZE,
    GT_FIGURE_BLOCK_SIZE,
    GT_FIGURE_THREADS,
    GT_FIGURE_CLUSTER_SIZE,
    GT_FIGURE_REGISTERS,
    GT_FIGURE_STATIC_SHARED,
    GT_FIGURE_DYNAMIC_SHARED,
    GT_FIGURE_DRIVER_SHARED,
    GT_FIGURE_LOCAL,
    GT_FIGURE_SMS,
    GT_FIGURE_WAVES,
    /* Occupancy: */
    GT_FIGURE_LIMIT_SM,
    GT_FIGURE_LIMIT_REGISTERS,
    GT_FIGURE_LIMIT_SHARED,
    GT_FIGURE_LIMIT_WARPS,
    GT_FIGURE_LIMIT_BARRIERS,
    GT_FIGURE_AVAILABLE_SHARED,
    GT_FIGURE_ACTIVE_BLOCKS,
    GT_FIGURE_ACTIVE_WARPS,
    GT_FIGURE_OCCUPANCY,
    GT_FIGURE_COUNT,
    GT_FIGURE_FIRST_OF_OCCUPANCY = GT_FIGURE_LIMIT_SM,
};

struct gt_figure_name {
    const char *label, *unit;
    const char *metric; /* ncu's, or NULL where it has none */
    int places;         /* after the decimal point */
};

extern const struct gt_figure_name gt_figure_names[GT_FIGURE_COUNT];

/* GT_FIGURE_COUNT if that metric is none of them. */
enum gt_figure gt_figure_of_metric(const char *metric);

#endif
