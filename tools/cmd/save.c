/* `gtrace save`: copies a period of a job's traces into closed ones. */
#include <inttypes.h>
#include <stdio.h>

#include "tools/base/text.h"
#include "tools/cli/command.h"
#include "tools/cli/filter_options.h"
#include "tools/cli/inputs.h"
#include "tools/launcher/outcome.h"
#include "tools/query/stuck.h"
#include "tools/save/save.h"

static const char help_text[] =
    "usage: gtrace save [OPTION]... TRACE...\n"
    "Copies a period of a job, or all of it, into closed traces that can be read anywhere.\n"
    "The job may be running. A TRACE is a file, a run's name, a directory or a pid.\n\n"
    "  -o, --output NAME         the first trace's path (default: saved%n), or a directory,\n"
    "                            in which each trace keeps its name\n"
    "  -f, --force-overwrite     replace earlier traces of that name\n" GT_FILTER_HELP
    "      --stuck-after TIME    keep a running program's post-mortem after this stall (5s)\n"
    "  -q, --quiet               do not say what was saved\n\n"
    "Examples:\n"
    "  gtrace save --last 10s -o incident train\n"
    "  gtrace save --filter-time 0s/2s -o start/ train\n";

struct choices {
    struct gt_filter_options filter;
    struct gt_save_output output;
    struct gt_string_list operands;
    bool help, quiet;
};

static bool save(const struct choices *choices, struct gt_error *error) {
    if (choices->filter.kernels) {
        return gt_fail(error, GT_ERROR_USAGE,
                       "save keeps every kernel of its period; give -k to the command that reads "
                       "the saved traces");
    }
    struct gt_filter filter;
    struct gt_inputs inputs = {0};
    struct gt_save_result result = {0};
    const struct gt_save_request request = {choices->output, &filter,
                                            .notes_period = !choices->quiet};
    bool ok = gt_filter_parse(&filter, &choices->filter, error) &&
              gt_inputs_add_all(&inputs, "save", &choices->operands, error) &&
              gt_save(&inputs.paths, &request, &result, error);
    if (ok && !choices->quiet) {
        gt_outcome_announce(&result.paths, "stats");
    }
    if (ok && result.unreadable) {
        ok = gt_fail(error, GT_ERROR_FILE, "%zu trace%s could not be read, and %s not saved",
                     result.unreadable, result.unreadable == 1 ? "" : "s",
                     result.unreadable == 1 ? "was" : "were");
    }
    gt_names_free(&result.paths);
    gt_inputs_free(&inputs);
    gt_filter_free(&filter);
    return ok;
}

static bool run(char **arguments, struct gt_exit *program_exit, struct gt_error *error) {
    (void)program_exit;
    struct choices choices = {.output.name = "saved%n"};
    const struct gt_option options[] = {
        {"help", 'h', .on = &choices.help},
        {"output", 'o', .value = &choices.output.name},
        {"force-overwrite", 'f', .on = &choices.output.replaces},
        {"stuck-after", 0, .take = gt_stuck_set_limit},
        {"quiet", 'q', .on = &choices.quiet},
        GT_FILTER_OPTIONS(&choices.filter),
        {0},
    };
    bool ok = gt_options_parse("save", options, arguments, &choices.operands, error);
    if (ok && choices.help) {
        fputs(help_text, stdout);
    } else if (ok) {
        ok = save(&choices, error);
    }
    gt_string_list_free(&choices.operands);
    return ok;
}

const struct gt_command gt_save_command = {
    "save", "copy a period of a job, even a running one, into closed traces", run};
