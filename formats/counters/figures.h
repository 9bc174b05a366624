/* The names of the launch figures: values such as the grid size or the theoretical occupancy, which
 * are computed from a launch's records and need no hardware counter. */
#ifndef GT_FORMATS_COUNTERS_FIGURES_H
#define GT_FORMATS_COUNTERS_FIGURES_H

enum gt_figure {
    /* The figures of the LaunchStats section. */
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
    /* The figures of the Occupancy section. */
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
    const char *metric; /* ncu's name for the metric, or NULL if ncu has none */
    int places;         /* digits to print after the decimal point */
};

extern const struct gt_figure_name gt_figure_names[GT_FIGURE_COUNT];

/* Returns the figure that has this metric name, or GT_FIGURE_COUNT if there is none. */
enum gt_figure gt_figure_of_metric(const char *metric);

#endif
