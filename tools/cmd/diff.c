/* `gtrace diff`: compares two runs. tools/analyze/diff/ does the comparison. */
#include "tools/analyze/diff/diff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "tools/base/terminal.h"
#include "tools/base/text.h"
#include "tools/cli/command.h"
#include "tools/cli/inputs.h"

enum {
    STATUS_REGRESSION = 3
};

static const char help_text[] =
    "usage: gtrace diff [OPTION]... BEFORE AFTER\n"
    "Compares the time of a step, its idle time, and its kernels, copies and calls, and says "
    "which\n"
    "changes exceed the noise. Runs without steps are compared as a whole.\n"
    "Each side is a trace, or the newest run in a directory or with a name from -o.\n\n"
    "      --fail-step-above PERCENT  exit with 3 if a step's time or idle time has grown by more\n"
    "                                 than this much of a step, beyond the noise\n"
    "      --fail-above PERCENT       exit with 3 if a kernel or a kind of copy has grown by "
    "more,\n"
    "                                 beyond the noise; both exit with 1 if they cannot tell\n"
    "      --by step|run              compare a steady step, or the totals of the whole run; the\n"
    "                                 default is step, but run for --fail-above alone\n"
    "      --step-range NAME          the range that begins each step\n"
    "  -f, --format FORMAT            column (default), table, csv, tsv or json\n"
    "      --timeunit UNIT            ns (default), us, ms or s\n\n"
    "Examples:\n"
    "  gtrace diff before.gtrace after.gtrace\n"
    "  gtrace diff --fail-step-above 5% before.gtrace after.gtrace\n"
    "  gtrace diff --fail-above 5% -f csv main/ branch/\n";

struct choices {
    bool help;
    const char *fail_above, *fail_step_above, *by, *step_range, *format, *time_unit;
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
    *options = (struct gt_diff_options){.basis = is_by_run ? GT_BY_RUN : GT_BY_STEP,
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
        gt_note("these are the totals of whole runs, since %s", problem);
    }
    return true;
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
    struct gt_inputs sides[2] = {0};
    struct gt_notes notes = {0};
    struct gt_diff *diff = gt_diff_new(options);
    bool ok = gt_inputs_add_pair(&sides[GT_BEFORE], choices->operands.items[0], &sides[GT_AFTER],
                                 choices->operands.items[1], error) &&
              gt_diff_read(diff, GT_BEFORE, &sides[GT_BEFORE].paths, &notes, error) &&
              gt_diff_read(diff, GT_AFTER, &sides[GT_AFTER].paths, &notes, error) &&
              gt_diff_print(diff, table, error);
    if (ok) {
        gt_notes_print_with_advice(&notes, table->advice);
    }
    bool has_regressed = false;
    ok = ok && (choices->fail_above || choices->fail_step_above
                    ? gt_diff_judge(diff, gates, &has_regressed, error)
                    : explain_basis(choices, diff, error));
    if (has_regressed) {
        program_exit->status = STATUS_REGRESSION;
    }
    gt_diff_free(diff);
    gt_notes_free(&notes);
    gt_inputs_free(&sides[GT_BEFORE]);
    gt_inputs_free(&sides[GT_AFTER]);
    return ok;
}

static bool act(const struct choices *choices, struct gt_exit *program_exit,
                struct gt_error *error) {
    struct gt_names advice = {0};
    struct gt_table table = {.file = stdout, .title = "Changes", .advice = &advice};
    if (choices->operands.count != 2) {
        return gt_fail(error, GT_ERROR_USAGE, "diff takes two traces; see gtrace diff --help");
    }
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
