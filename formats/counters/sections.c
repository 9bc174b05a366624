#include "formats/counters/sections.h"

#include <stdbool.h>
#include <string.h>
#include <strings.h>

static const struct gt_section_row speed_of_light[] = {
    {"DRAM Frequency", GT_METRIC_DRAM_CLOCK},
    {"SM Frequency", "gpc__cycles_elapsed.avg.per_second"},
    {"Elapsed Cycles", "gpc__cycles_elapsed.max"},
    {"Memory Throughput", GT_METRIC_MEMORY},
    {"DRAM Throughput", GT_METRIC_DRAM},
    {"Duration", GT_METRIC_DURATION},
    {"L1/TEX Cache Throughput", "l1tex__throughput.avg.pct_of_peak_sustained_active"},
    {"L2 Cache Throughput", GT_METRIC_L2},
    {"SM Active Cycles", "sm__cycles_active.avg"},
    {"Compute (SM) Throughput", GT_METRIC_COMPUTE},
    {0},
};

static const struct gt_section_row compute[] = {
    {"Executed Ipc Active", "sm__inst_executed.avg.per_cycle_active"},
    {"Executed Ipc Elapsed", "sm__inst_executed.avg.per_cycle_elapsed"},
    {"Issue Slots Busy", "sm__inst_issued.avg.pct_of_peak_sustained_elapsed"},
    {"Issued Ipc Active", "sm__inst_issued.avg.per_cycle_active"},
    {"SM Busy", "sm__instruction_throughput.avg.pct_of_peak_sustained_elapsed"},
    {"ALU Pipe Busy", "sm__pipe_alu_cycles_active.avg.pct_of_peak_sustained_active"},
    {"FMA Pipe Busy", "sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_active"},
    {"FP64 Pipe Busy", "sm__pipe_fp64_cycles_active.avg.pct_of_peak_sustained_active"},
    {"Tensor Pipe Busy", "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active"},
    {"LSU Pipe Busy", "sm__inst_executed_pipe_lsu.avg.pct_of_peak_sustained_active"},
    {"XU Pipe Busy", "sm__inst_executed_pipe_xu.avg.pct_of_peak_sustained_active"},
    {0},
};

static const struct gt_section_row memory[] = {
    {"Memory Throughput", GT_METRIC_DRAM_RATE},
    {"Mem Busy", "gpu__compute_memory_access_throughput.avg.pct_of_peak_sustained_elapsed"},
    {"Max Bandwidth", "gpu__compute_memory_request_throughput.avg.pct_of_peak_sustained_elapsed"},
    {"L1/TEX Hit Rate", "l1tex__t_sector_hit_rate.pct"},
    {"L2 Hit Rate", "lts__t_sector_hit_rate.pct"},
    {"Mem Pipes Busy", "sm__memory_throughput.avg.pct_of_peak_sustained_elapsed"},
    {"DRAM Read", "dram__bytes_read.sum"},
    {"DRAM Written", "dram__bytes_write.sum"},
    /* Consumer Blackwell chips have these names for the two metrics above. */
    {"DRAM Read", "dram__bytes_op_read.sum"},
    {"DRAM Written", "dram__bytes_op_write.sum"},
    {"Shared Load Bank Conflicts", GT_METRIC_LOAD_CONFLICTS},
    {"Shared Store Bank Conflicts", GT_METRIC_STORE_CONFLICTS},
    {"Shared Wavefronts", GT_METRIC_WAVEFRONTS},
    {"Active Cycles of All SMs", GT_METRIC_ACTIVE_CYCLES},
    {0},
};

static const struct gt_section_row scheduler[] = {
    {"One or More Eligible", "smsp__issue_active.avg.pct_of_peak_sustained_active"},
    {"Issued Warp Per Scheduler", "smsp__issue_active.avg.per_cycle_active"},
    {"No Eligible", "smsp__issue_inst0.avg.pct_of_peak_sustained_active"},
    {"Active Warps Per Scheduler", "smsp__warps_active.avg.per_cycle_active"},
    {"Eligible Warps Per Scheduler", "smsp__warps_eligible.avg.per_cycle_active"},
    {0},
};

static const struct gt_section_row warp_state[] = {
    {"Warp Cycles Per Issued Instruction", GT_METRIC_WARP_CYCLES},
    {"Warp Cycles Per Executed Instruction", "smsp__average_warps_active_per_inst_executed.ratio"},
    {"Avg. Active Threads Per Warp", "smsp__thread_inst_executed_per_inst_executed.ratio"},
    {"Avg. Not Predicated Off Threads Per Warp",
     "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio"},
    {"Stall Barrier", GT_METRIC_STALL(barrier)},
    {"Stall Branch Resolving", GT_METRIC_STALL(branch_resolving)},
    {"Stall Dispatch", GT_METRIC_STALL(dispatch_stall)},
    {"Stall Drain", GT_METRIC_STALL(drain)},
    {"Stall IMC Miss", GT_METRIC_STALL(imc_miss)},
    {"Stall LG Throttle", GT_METRIC_STALL(lg_throttle)},
    {"Stall Long Scoreboard", GT_METRIC_STALL(long_scoreboard)},
    {"Stall Math Pipe Throttle", GT_METRIC_STALL(math_pipe_throttle)},
    {"Stall Membar", GT_METRIC_STALL(membar)},
    {"Stall MIO Throttle", GT_METRIC_STALL(mio_throttle)},
    {"Stall Misc", GT_METRIC_STALL(misc)},
    {"Stall No Instruction", GT_METRIC_STALL(no_instruction)},
    {"Stall Not Selected", GT_METRIC_STALL(not_selected)},
    {"Stall Short Scoreboard", GT_METRIC_STALL(short_scoreboard)},
    {"Stall Sleeping", GT_METRIC_STALL(sleeping)},
    {"Stall Tex Throttle", GT_METRIC_STALL(tex_throttle)},
    {"Stall Wait", GT_METRIC_STALL(wait)},
    {"Stall GMMA", GT_METRIC_STALL(gmma)},
    {"Selected", GT_METRIC_STALL(selected)},
    {0},
};

static const struct gt_section_row instructions[] = {
    {"Avg. Executed Instructions Per Scheduler", "smsp__inst_executed.avg"},
    {"Executed Instructions", "smsp__inst_executed.sum"},
    {"Avg. Issued Instructions Per Scheduler", "smsp__inst_issued.avg"},
    {"Issued Instructions", "smsp__inst_issued.sum"},
    {0},
};

static const struct gt_section_row launch[] = {{0}};

static const struct gt_section_row occupancy[] = {
    {"Achieved Occupancy", GT_METRIC_OCCUPANCY},
    {"Achieved Active Warps Per SM", "sm__warps_active.avg.per_cycle_active"},
    {0},
};

static const struct gt_section_row roofline[] = {
    {"SM Frequency", GT_METRIC_SM_CLOCK},
    {"DRAM Frequency", GT_METRIC_DRAM_CLOCK},
    {"DRAM Bytes Per Cycle", GT_METRIC_DRAM_WIDTH},
    {"DRAM Bandwidth", GT_METRIC_DRAM_RATE},
    {0},
};

/* ncu has a chart for each kind of arithmetic, whose DRAM level is part of this one section. */
static const char *const roofline_aliases[] = {
    "SpeedOfLight_HierarchicalHalfRooflineChart",
    "SpeedOfLight_HierarchicalSingleRooflineChart",
    "SpeedOfLight_HierarchicalDoubleRooflineChart",
    "SpeedOfLight_HierarchicalTensorRooflineChart",
    NULL,
};

const struct gt_section gt_sections[GT_SECTION_COUNT] = {
    [GT_SECTION_SPEED_OF_LIGHT] = {"SpeedOfLight", "GPU Speed Of Light Throughput",
                                   .rows = speed_of_light},
    [GT_SECTION_COMPUTE] = {"ComputeWorkloadAnalysis", "Compute Workload Analysis",
                            .rows = compute},
    [GT_SECTION_MEMORY] = {"MemoryWorkloadAnalysis", "Memory Workload Analysis", .rows = memory},
    [GT_SECTION_SCHEDULER] = {"SchedulerStats", "Scheduler Statistics", .rows = scheduler},
    [GT_SECTION_WARP_STATE] = {"WarpStateStats", "Warp State Statistics", .rows = warp_state},
    [GT_SECTION_INSTRUCTIONS] = {"InstructionStats", "Instruction Statistics",
                                 .rows = instructions},
    [GT_SECTION_LAUNCH] = {"LaunchStats", "Launch Statistics", .rows = launch,
                           .first_figure = GT_FIGURE_GRID_SIZE,
                           .end_figure = GT_FIGURE_FIRST_OF_OCCUPANCY},
    [GT_SECTION_OCCUPANCY] = {"Occupancy", "Occupancy", .rows = occupancy,
                              .first_figure = GT_FIGURE_FIRST_OF_OCCUPANCY,
                              .end_figure = GT_FIGURE_COUNT},
    [GT_SECTION_ROOFLINE] = {"SpeedOfLight_RooflineChart", "GPU Speed Of Light Roofline Chart",
                             .rows = roofline, .aliases = roofline_aliases},
};

enum {
    BASIC = 1 << GT_SECTION_SPEED_OF_LIGHT | 1 << GT_SECTION_LAUNCH | 1 << GT_SECTION_OCCUPANCY,
};

const struct gt_set gt_sets[] = {
    {"basic", BASIC},
    {"default", BASIC},
    {"detailed",
     BASIC | 1 << GT_SECTION_COMPUTE | 1 << GT_SECTION_MEMORY | 1 << GT_SECTION_ROOFLINE},
    {"full", (1 << GT_SECTION_COUNT) - 1},
    {"roofline", 1 << GT_SECTION_SPEED_OF_LIGHT | 1 << GT_SECTION_ROOFLINE},
    {0},
};

struct gt_section_row gt_section_next(const struct gt_section *section, size_t *position) {
    size_t figures = section->end_figure - section->first_figure;
    while (*position < figures) {
        const struct gt_figure_name *figure =
            &gt_figure_names[section->first_figure + (*position)++];
        if (figure->metric) {
            return (struct gt_section_row){figure->label, figure->metric};
        }
    }
    return section->rows[(*position)++ - figures];
}

void gt_section_visit(enum gt_section_id id, bool (*has)(void *user, const char *name),
                      void (*visit)(void *user, const char *name), void *user) {
    size_t at = 0;
    for (const char *name; (name = gt_section_next(&gt_sections[id], &at).name);) {
        visit(user, name);
    }
    for (size_t i = 0; id == GT_SECTION_ROOFLINE && i < GT_ARITHMETIC_COUNT; i++) {
        const struct gt_arithmetic *kind = &gt_arithmetics[i];
        bool is_a_sum = false;
        for (size_t k = 0; has && k < GT_FINER_METRICS && kind->finer[k]; k++) {
            is_a_sum |= has(user, kind->finer[k]);
        }
        if (is_a_sum) {
            continue;
        }
        visit(user, kind->peak.metric);
        for (size_t k = 0; k < GT_ARITHMETIC_TERMS && kind->terms[k].metric; k++) {
            visit(user, kind->terms[k].metric);
        }
    }
}

static bool is_word(const char *word, const char *name, size_t length) {
    return strlen(word) == length && strncasecmp(word, name, length) == 0;
}

unsigned gt_section_named(const char *name, size_t length) {
    for (unsigned i = 0; i < GT_SECTION_COUNT; i++) {
        bool is_named = is_word(gt_sections[i].id, name, length);
        for (const char *const *alias = gt_sections[i].aliases; alias && *alias; alias++) {
            is_named |= is_word(*alias, name, length);
        }
        if (is_named) {
            return 1U << i;
        }
    }
    return 0;
}

unsigned gt_set_named(const char *name, size_t length) {
    const struct gt_set *set = gt_sets;
    while (set->name && !is_word(set->name, name, length)) {
        set++;
    }
    return set->sections;
}
