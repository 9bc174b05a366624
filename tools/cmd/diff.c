/* `gtrace diff`: compares two runs. tools/analyze/diff/ does the comparison. */
#include "tools/analyze/diff/diff.h"
#include "tools/collectives/clocks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/util/parse_duration.h"
#include "tools/base/duration.h"
#include "tools/base/terminal.h"
#include "tools/base/text.h"
#include "tools/cli/command.h"
#include "tools/cli/filter_options.h"
#include "tools/cli/inputs.h"

#define SECOND_NS INT64_C(1000000000)
#define DEFAULT_BASELINE_NS (60 * SECOND_NS)

enum {
    STATUS_REGRESSION = 3
};

static const char help_text[] =
    "usage: gtrace diff [OPTION]... BEFORE AFTER\n"
    "       gtrace diff --last DURATION|--since TIME [OPTION]... TRACE\n"
    "Compares the time of a step, its idle time, and its kernels, copies and calls, and says "
    "which\n"
    "changes exceed the noise. Runs without steps are compared as a whole.\n"
    "Each side is a trace, or the newest run in a directory or with a name from -o.\n"
    "With one TRACE, it compares a period with the time before it.\n\n"
    "      --fail-step-above PERCENT  exit with 3 if a step's time or idle time has grown by more\n"
    "                                 than this much of a step, beyond the noise\n"
    "      --fail-above PERCENT       exit with 3 if a kernel or a kind of copy has grown by "
    "more,\n"
    "                                 beyond the noise; both exit with 1 if they cannot tell\n"
    "      --by step|run              compare a steady step, or the totals of the whole run; the\n"
    "                                 default is step, but run for --fail-above alone\n"
    "      --step-range NAME          the range that begins each step\n"
    "  -f, --format FORMAT            column (default), table, csv, tsv or json\n"
    "      --timeunit UNIT            ns (default), us, ms or s\n"
    "      --baseline DURATION        with one TRACE, how much time before the period "
    "(1m)\n" GT_KERNEL_FILTER_HELP GT_FILTER_HELP "\n"
    "Examples:\n"
    "  gtrace diff before.gtrace after.gtrace\n"
    "  gtrace diff --fail-step-above 5% before.gtrace after.gtrace\n"
    "  gtrace diff --fail-above 5% -f csv main/ branch/\n";

struct choices {
    bool help;
    const char *fail_above, *fail_step_above, *by, *step_range, *format, *time_unit, *baseline;
    struct gt_filter_options filter;
    struct gt_string_list operands;
};

/* Sets `*share` to NAN if the option was not given. */
static bool parse_share(const char *option, const char *text, double *share,
                        struct gt_error *error) {
    char *end = NULL;
    *share = text ? strtod(text, &end) / 100 : NAN;
    return !text ||
           (end > text && isfinite(*share) && *share >= 0 && (!*end || strcmp(end, "%") == 0)) ||
           gt_fail(error, GT_ERROR_USAGE, "%s takes a percentage such as 5%%, not '%s'", option,
                   text);
}

/* --fail-above alone guards the totals: a program that needs more steps for its job has regressed.
 */
static bool parse_options(const struct choices *choices, struct gt_diff_options *options,
                          struct gt_error *error) {
    const char *by = choices->by;
    if (by && strcasecmp(by, "step") != 0 && strcasecmp(by, "run") != 0) {
        return gt_fail(error, GT_ERROR_USAGE, "--by takes step or run, not '%s'", by);
    }
    bool asks_for_steps = choices->fail_step_above || choices->step_range;
    bool is_by_run = by ? strcasecmp(by, "run") == 0 : choices->fail_above && !asks_for_steps;
    *options = (struct gt_diff_options){.is_of_incident = choices->operands.count == 1,
                                        .basis = is_by_run ? GT_BY_RUN : GT_BY_STEP,
                                        .wants_steps = !by || !is_by_run || asks_for_steps,
                                        .step_range = choices->step_range};
    return true;
}

/* Says why whole runs were compared. Fails if the user asked for steps. */
static bool explain_basis(const struct choices *choices, const struct gt_diff *diff,
                          struct gt_error *error) {
    const char *problem = gt_diff_step_problem(diff);
    if (problem && (choices->by || choices->step_range)) {
        return gt_fail(error, GT_ERROR_FILE, "cannot compare by the step: %s", problem);
    }
    if (problem) {
        const struct gt_filter_options *filter = &choices->filter;
        bool has_period =
            filter->last || filter->since || filter->until || filter->time || filter->range;
        gt_note("these are the totals of whole %s, since %s", has_period ? "periods" : "runs",
                problem);
    }
    return true;
}

/* The traces of one operand. */
struct side {
    struct gt_inputs inputs;
    struct gt_job job;
    struct gt_filter filter;
};

struct comparison {
    struct side sides[2]; /* with one operand, only GT_AFTER is used */
    int64_t baseline_ns;  /* with one operand, the length of the time before the period */
    struct gt_notes notes;
    struct gt_diff *diff;
};

static bool open_side(struct side *side, struct gt_error *error) {
    return gt_job_open_aligned(&side->job, &side->inputs.paths, error) &&
           gt_filter_begin_job(&side->filter, &side->job, error);
}

static bool read_pair(struct comparison *self, const struct choices *choices,
                      struct gt_diff_options options, struct gt_error *error) {
    struct side *sides = self->sides;
    char *const *names = choices->operands.items;
    bool ok = gt_inputs_add_pair(&sides[GT_BEFORE].inputs, names[0], &sides[GT_AFTER].inputs,
                                 names[1], error);
    self->diff = gt_diff_new(options);
    for (int i = GT_BEFORE; ok && i <= GT_AFTER; i++) {
        const struct gt_diff_input input = {.job = &sides[i].job, .filter = &sides[i].filter};
        ok =
            open_side(&sides[i], error) && gt_diff_read(self->diff, i, &input, &self->notes, error);
    }
    return ok;
}

static bool read_periods(struct comparison *self, struct gt_diff_options options,
                         struct gt_error *error) {
    struct side *side = &self->sides[GT_AFTER];
    const struct gt_diff_input before = {&side->job, &side->filter, self->baseline_ns};
    const struct gt_diff_input after = {.job = &side->job, .filter = &side->filter};
    self->diff = gt_diff_new(options);
    return gt_diff_read(self->diff, GT_BEFORE, &before, NULL, error) &&
           gt_diff_read(self->diff, GT_AFTER, &after, &self->notes, error);
}

static bool lack_baseline(const struct gt_time_filter *time, const char *what,
                          struct gt_error *error) {
    struct gt_builder cover = {0};
    gt_time_filter_describe_cover(time, &cover);
    gt_fail(error, GT_ERROR_FILE, "%s: %s", what, cover.data);
    gt_builder_free(&cover);
    return false;
}

/* Totals compare only over equal times, so without steps the baseline is as long as the period. */
static bool read_incident(struct comparison *self, const struct choices *choices,
                          struct gt_diff_options options, struct gt_error *error) {
    struct side *side = &self->sides[GT_AFTER];
    const struct gt_time_filter *time = &side->filter.time;
    if (!gt_inputs_add_all(&side->inputs, "diff", &choices->operands, error) ||
        !open_side(side, error)) {
        return false;
    }
    struct gt_period shown = gt_time_filter_shown(time);
    int64_t available_ns = shown.start_ns - time->covered.start_ns;
    if (!gt_time_filter_shows_any(time) || available_ns <= 0) {
        return lack_baseline(time,
                             available_ns <= 0
                                 ? "there is no time before the period to compare it with"
                                 : "the period is outside the run",
                             error);
    }
    if (options.basis == GT_BY_STEP) {
        self->baseline_ns = self->baseline_ns < available_ns ? self->baseline_ns : available_ns;
        bool ok = read_periods(self, options, error);
        if (!ok || !gt_diff_step_problem(self->diff)) {
            return ok;
        }
        gt_diff_free(self->diff);
        gt_notes_free(&self->notes);
        self->diff = NULL;
        self->notes = (struct gt_notes){0};
    }
    options.basis = GT_BY_RUN;
    self->baseline_ns = shown.end_ns - shown.start_ns;
    return self->baseline_ns <= available_ns
               ? read_periods(self, options, error)
               : lack_baseline(
                     time,
                     "totals need as much time before the period as in it; choose a shorter one",
                     error);
}

static void note_periods(const struct comparison *self, bool is_of_incident) {
    const struct gt_time_filter *time = &self->sides[GT_AFTER].filter.time;
    if (is_of_incident) {
        int64_t start_ns = gt_time_filter_shown(time).start_ns;
        struct gt_period earlier = {start_ns - self->baseline_ns, start_ns};
        gt_note("before: %s (%s)",
                gt_wall_text_of_period(gt_time_filter_on_wall(time, earlier)).text,
                gt_duration_of((uint64_t)self->baseline_ns).text);
    }
    for (int i = is_of_incident ? GT_AFTER : GT_BEFORE; i <= GT_AFTER; i++) {
        gt_filter_note_as(&self->sides[i].filter, i == GT_BEFORE ? "before:" : "after:");
    }
}

static bool parse_filters(const struct choices *choices, struct comparison *self,
                          struct gt_error *error) {
    const struct gt_time_filter *time = &self->sides[GT_AFTER].filter.time;
    const char *text = choices->baseline;
    size_t count = choices->operands.count;
    if (!gt_filter_parse(&self->sides[GT_BEFORE].filter, &choices->filter, error) ||
        !gt_filter_parse(&self->sides[GT_AFTER].filter, &choices->filter, error)) {
        return false;
    }
    if (count != 2 && (count != 1 || !(time->last_ns || time->since.kind))) {
        return gt_fail(
            error, GT_ERROR_USAGE,
            "diff takes two traces, or one with --last or --since; see gtrace diff --help");
    }
    if (text && count == 2) {
        return gt_fail(error, GT_ERROR_USAGE, "--baseline is for one trace, and not for two");
    }
    return !text ||
           (gt_parse_duration(text, strlen(text), SECOND_NS, &self->baseline_ns) &&
            self->baseline_ns > 0) ||
           gt_fail(error, GT_ERROR_USAGE, "--baseline takes a duration such as 5m, not '%s'", text);
}

static void free_comparison(struct comparison *self) {
    if (self->diff) {
        gt_diff_free(self->diff);
    }
    gt_notes_free(&self->notes);
    for (int i = GT_BEFORE; i <= GT_AFTER; i++) {
        gt_filter_free(&self->sides[i].filter);
        gt_job_free(&self->sides[i].job);
        gt_inputs_free(&self->sides[i].inputs);
    }
}

static bool compare(const struct choices *choices, struct gt_table *table,
                    struct gt_exit *program_exit, struct gt_error *error) {
    struct gt_diff_options options = {0};
    struct gt_gates gates;
    if (!parse_share("--fail-above", choices->fail_above, &gates.work, error) ||
        !parse_share("--fail-step-above", choices->fail_step_above, &gates.step, error) ||
        !parse_options(choices, &options, error)) {
        return false;
    }
    struct comparison self = {.baseline_ns = DEFAULT_BASELINE_NS};
    bool ok =
        parse_filters(choices, &self, error) &&
        (options.is_of_incident ? read_incident : read_pair)(&self, choices, options, error) &&
        gt_diff_print(self.diff, table, error);
    if (ok) {
        note_periods(&self, options.is_of_incident);
        gt_notes_print_with_advice(&self.notes, table->advice);
    }
    bool has_regressed = false;
    ok = ok && (choices->fail_above || choices->fail_step_above
                    ? gt_diff_judge(self.diff, gates, &has_regressed, error)
                    : explain_basis(choices, self.diff, error));
    if (has_regressed) {
        program_exit->status = STATUS_REGRESSION;
    }
    free_comparison(&self);
    return ok;
}

static bool act(const struct choices *choices, struct gt_exit *program_exit,
                struct gt_error *error) {
    struct gt_names advice = {0};
    struct gt_table table = {.file = stdout, .title = "Changes", .advice = &advice};
    if (!gt_style_parse(choices->format, &table.style, error) ||
        (choices->time_unit &&
         !gt_time_unit_parse(choices->time_unit, &table.style.time_unit, error))) {
        return false;
    }
    table.style.line_width = gt_terminal_width(stdout);
    bool ok = compare(choices, &table, program_exit, error);
    gt_names_free(&advice);
    return ok;
}

static bool run(char **arguments, struct gt_exit *program_exit, struct gt_error *error) {
    struct choices choices = {.format = "column"};
    const struct gt_option options[] = {
        {"help", 'h', .on = &choices.help},
        {"fail-above", 0, .value = &choices.fail_above},
        {"fail-step-above", 0, .value = &choices.fail_step_above},
        {"by", 0, .value = &choices.by},
        {"step-range", 0, .value = &choices.step_range},
        GT_FILTER_OPTIONS(&choices.filter),
        {"baseline", 0, .value = &choices.baseline},
        {"format", 'f', .value = &choices.format},
        {"timeunit", 0, .value = &choices.time_unit},
        {0},
    };
    bool ok = gt_options_parse("diff", options, arguments, &choices.operands, error);
    if (ok && choices.help) {
        fputs(help_text, stdout);
    } else if (ok) {
        ok = act(&choices, program_exit, error);
    }
    gt_string_list_free(&choices.operands);
    return ok;
}

const struct gt_command gt_diff_command = {"diff", "compare two runs", run};
