/* The steps report: each iteration of a process's main loop, and where its time went. */
#include <stdlib.h>

#include "tools/query/steps.h"
#include "tools/report/report.h"

static const struct gt_column columns[] = {
    {"Step", GT_COLUMN_NUMBER},        {"Phase", GT_COLUMN_TEXT},
    {"Start", GT_COLUMN_TIME},         {"Time", GT_COLUMN_TIME},
    {"Kernels (%)", GT_COLUMN_NUMBER}, {"Copies (%)", GT_COLUMN_NUMBER},
    {"Comm (%)", GT_COLUMN_NUMBER},    {"Idle (%)", GT_COLUMN_NUMBER},
    {"Launches", GT_COLUMN_NUMBER},    {"Process", GT_COLUMN_TEXT},
    {"Difference", GT_COLUMN_TEXT},    {0},
};

struct process {
    const struct gt_member *member;
    struct gt_steps *steps;
    uint64_t first, end; /* the steps that pass the filter */
};

struct report {
    struct gt_sites sites;
    struct process *processes;
    size_t count, capacity;
    bool has_steps; /* in any process */
};

static void *create(struct gt_naming naming, struct gt_spill *spill) {
    (void)naming;
    (void)spill;
    return gt_alloc(sizeof(struct report));
}

static void destroy(void *state) {
    struct report *self = state;
    for (size_t i = 0; i < self->count; i++) {
        gt_steps_free(self->processes[i].steps);
    }
    free(self->processes);
    gt_sites_free(&self->sites);
    free(self);
}

/* Steps are found in the whole trace. A filter only chooses which of them are shown. */
static bool read_trace(void *state, struct gt_member *member, const struct gt_filter *filter,
                       struct gt_error *error) {
    struct report *self = state;
    struct process process = {member,
                              gt_steps_read(member, filter->step_range, &self->sites, error), 0, 0};
    if (!process.steps) {
        return false;
    }
    for (const struct gt_loop_step *step; (step = gt_steps_get(process.steps, process.end)) &&
                                          gt_filter_place(filter, step->host_start_ns + 1) <= 0;
         process.end++) {
        process.first += gt_filter_place(filter, step->end_ns - 1) < 0;
    }
    self->processes =
        gt_reserve(self->processes, &self->capacity, self->count + 1, sizeof *self->processes);
    self->processes[self->count++] = process;
    self->has_steps |= process.steps->count > 0;
    return self->count < member->job->count ||
           gt_steps_check_range(filter->step_range, self->has_steps, error);
}

static void print_step(const struct process *process, const struct gt_loop_step *step,
                       struct gt_builder *scratch, struct gt_table *table) {
    static const enum gt_share order[] = {GT_SHARE_KERNELS, GT_SHARE_COPIES, GT_SHARE_COMMUNICATION,
                                          GT_SHARE_IDLE};
    const struct gt_step_figures *figures = &step->figures;
    uint64_t unknown_ns = figures->shares_ns[GT_SHARE_UNKNOWN];
    gt_table_integer(table, step->index + 1);
    gt_table_text(table, gt_step_phase_name(step->phase));
    gt_table_integer(table, gt_member_time(process->member, step->start_ns));
    gt_table_qualify(table, step->certainty);
    gt_table_integer(table, figures->ns);
    for (size_t i = 0; i < sizeof order / sizeof *order; i++) {
        uint64_t ns = figures->shares_ns[order[i]];
        if (!figures->ns || (unknown_ns && !ns)) {
            gt_table_skip(table, 1);
        } else {
            gt_table_qualify(table, unknown_ns ? GT_AT_LEAST : ns ? step->certainty : GT_CERTAIN);
            gt_table_real(table, 100 * (double)ns / (double)figures->ns);
        }
    }
    gt_table_integer(table, figures->launches);
    gt_table_text(table, process->member->label);
    gt_builder_clear(scratch);
    if (step->phase != GT_STEP_PARTIAL) {
        gt_steps_add_difference(scratch, process->steps, step);
    }
    gt_table_text(table, gt_builder_text(scratch));
}

static void advise(const struct process *process, struct gt_builder *text, struct gt_table *table) {
    const struct gt_steps *steps = process->steps;
    gt_builder_clear(text);
    if (!steps->count) {
        gt_builder_printf(text, "%s has no steps: %s", process->member->label, steps->why_none);
    } else {
        gt_builder_printf(text, "a step begins with %s%s%s", steps->beginning,
                          steps->site ? " at " : "", steps->site ? steps->site->text : "");
    }
    gt_table_advise(table, gt_builder_text(text));
}

static void print(void *state, struct gt_table *table) {
    struct report *self = state;
    struct gt_builder scratch = {0};
    gt_table_begin(table, columns);
    for (const struct process *process = self->processes; process < self->processes + self->count;
         process++) {
        for (uint64_t i = process->first; i < process->end; i++) {
            print_step(process, gt_steps_get(process->steps, i), &scratch, table);
        }
        advise(process, &scratch, table);
    }
    gt_table_end(table);
    gt_builder_free(&scratch);
}

const struct gt_report gt_steps_report = {
    .name = "steps",
    .title = "Steps",
    .row = "iteration of the program's main loop",
    .create = create,
    .read = read_trace,
    .print = print,
    .destroy = destroy,
};
