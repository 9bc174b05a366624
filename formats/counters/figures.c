#include "formats/counters/figures.h"

#include <string.h>

/* clang-format off */
const struct gt_figure_name gt_figure_names[GT_FIGURE_COUNT] = {
    [GT_FIGURE_GRID_SIZE] = {"Grid Size", "", "launch__grid_size", 0},
    [GT_FIGURE_BLOCK_SIZE] = {"Block Size", "", "launch__block_size", 0},
    [GT_FIGURE_THREADS] = {"Threads", "thread", "launch__thread_count", 0},
    [GT_FIGURE_CLUSTER_SIZE] = {"Cluster Size", "", "launch__cluster_size", 0},
    [GT_FIGURE_REGISTERS] =
        {"Registers Per Thread", "register/thread", "launch__registers_per_thread", 0},
    [GT_FIGURE_STATIC_SHARED] =
        {"Static Shared Memory Per Block", "byte/block", "launch__shared_mem_per_block_static", 0},
    [GT_FIGURE_DYNAMIC_SHARED] = {"Dynamic Shared Memory Per Block", "byte/block",
        "launch__shared_mem_per_block_dynamic", 0},
    [GT_FIGURE_DRIVER_SHARED] =
        {"Driver Shared Memory Per Block", "byte/block", "launch__shared_mem_per_block_driver", 0},
    [GT_FIGURE_LOCAL] = {"Local Memory Per Thread", "byte/thread", NULL, 0},
    [GT_FIGURE_SMS] = {"# SMs", "SM", "launch__sm_count", 0},
    [GT_FIGURE_WAVES] = {"Waves Per SM", "", "launch__waves_per_multiprocessor", 2},
    [GT_FIGURE_LIMIT_SM] = {"Block Limit SM", "block", "launch__occupancy_limit_blocks", 0},
    [GT_FIGURE_LIMIT_REGISTERS] =
        {"Block Limit Registers", "block", "launch__occupancy_limit_registers", 0},
    [GT_FIGURE_LIMIT_SHARED] =
        {"Block Limit Shared Mem", "block", "launch__occupancy_limit_shared_mem", 0},
    [GT_FIGURE_LIMIT_WARPS] = {"Block Limit Warps", "block", "launch__occupancy_limit_warps", 0},
    [GT_FIGURE_LIMIT_BARRIERS] =
        {"Block Limit Barriers", "block", "launch__occupancy_limit_barriers", 0},
    [GT_FIGURE_AVAILABLE_SHARED] = {"Available Shared Memory Per SM", "byte", NULL, 0},
    [GT_FIGURE_ACTIVE_BLOCKS] = {"Theoretical Active Blocks per SM", "block", NULL, 0},
    [GT_FIGURE_ACTIVE_WARPS] =
        {"Theoretical Active Warps per SM", "warp", "sm__maximum_warps_avg_per_active_cycle", 0},
    [GT_FIGURE_OCCUPANCY] =
        {"Theoretical Occupancy", "%", "sm__maximum_warps_per_active_cycle_pct", 2},
};
/* clang-format on */

enum gt_figure gt_figure_of_metric(const char *metric) {
    for (int i = 0; i < GT_FIGURE_COUNT; i++) {
        if (gt_figure_names[i].metric && strcmp(gt_figure_names[i].metric, metric) == 0) {
            return (enum gt_figure)i;
        }
    }
    return GT_FIGURE_COUNT;
}
