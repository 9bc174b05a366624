/* `gtrace stats`: parses the options, and hands over to stats_nvprof.c or stats_nsys.c. */
#include "tools/cmd/stats.h"

#include <string.h>
#include <unistd.h>

#include "tools/base/outfile.h"
#include "tools/base/text.h"
#include "tools/cli/command.h"
#include "tools/cli/filter_options.h"
#include "tools/export/file_name.h"
#include "tools/query/stuck.h"
#include "tools/symbols/own_packages.h"

/* The options that this file handles itself, whichever layout is chosen. */
struct general {
    const char *help, *help_reports, *help_formats;
    struct gt_filter_options filter;
    const char *step_range;
    const char *report_directory, *imported;
};

/* Reports need no database, but a script that names one for nsys may go on to read it. */
static bool write_sqlite(const struct gt_stats_choices *choices, struct gt_error *error) {
    if (!choices->sqlite || (!choices->force_export && access(choices->sqlite, F_OK) == 0)) {
        return true;
    }
    struct gt_export_request request = {
        .exporter = gt_exporter_find("sqlite", error),
        .path = choices->sqlite,
        .replace = true,
        .hides_progress = choices->quiet,
        .hides_notes = true,
    };
    return gt_export_follow_name(&request, error) &&
           gt_export_traces(&choices->inputs.paths, &request, error);
}

bool gt_stats_find_traces(struct gt_stats_choices *choices, struct gt_error *error) {
    return gt_inputs_add_all(&choices->inputs, choices->command, &choices->operands, error) &&
           write_sqlite(choices, error);
}

void gt_stats_choices_free(struct gt_stats_choices *choices) {
    gt_filter_free(choices->run.filter);
    gt_inputs_free(&choices->inputs);
    gt_string_list_free(&choices->reports);
    gt_string_list_free(&choices->formats);
    gt_string_list_free(&choices->outputs);
    gt_string_list_free(&choices->operands);
}

static bool print_reports(const struct general *general, struct gt_stats_choices *choices,
                          struct gt_error *error) {
    bool as_nsys = choices->reports.count || choices->formats.count || choices->outputs.count ||
                   choices->time_unit || (gt_called_as("nsys") && !gt_stats_nvprof_option(choices));
    if (as_nsys && gt_stats_nvprof_option(choices)) {
        return gt_fail(error, GT_ERROR_USAGE,
                       "%s is for nvprof's layouts, and -r, -f, -o and --timeunit choose nsys's; "
                       "give one kind",
                       gt_stats_nvprof_option(choices));
    }
    if (general->imported) {
        gt_string_list_add(&choices->operands, general->imported, strlen(general->imported));
        gt_outfile_protect(general->imported);
    }
    if (general->report_directory) {
        gt_note("--report-dir is ignored, since gtrace runs no report scripts");
    }
    if (!gt_filter_parse(choices->run.filter, &general->filter, error)) {
        return false;
    }
    choices->run.filter->step_range = general->step_range;
    return as_nsys ? gt_stats_as_nsys(choices, error) : gt_stats_as_nvprof(choices, error);
}

static bool act(const struct general *general, struct gt_stats_choices *choices,
                struct gt_error *error) {
    if (general->help) {
        gt_stats_help();
        return true;
    }
    if (general->help_reports) {
        return gt_stats_help_reports(general->help_reports, error);
    }
    if (general->help_formats) {
        return gt_stats_help_formats(general->help_formats, error);
    }
    return print_reports(general, choices, error);
}

static bool run(char **arguments, struct gt_exit *program_exit, struct gt_error *error) {
    (void)program_exit;
    struct general general = {0};
    struct gt_filter filter = {0};
    struct gt_stats_choices choices = {.command = "stats", .run.filter = &filter};
    const struct gt_option options[] = {
        {"help", 'h', .value = &general.help, .may_be_bare = true},
        {"help-reports", 0, .value = &general.help_reports, .may_be_bare = true},
        {"help-formats", 0, .value = &general.help_formats, .may_be_bare = true},
        GT_FILTER_OPTIONS(&general.filter),
        {"stuck-after", 0, .take = gt_stuck_set_limit},
        {"step-range", 0, .value = &general.step_range},
        {"csv", 0, .on = &choices.csv},
        {"quiet", 'q', .on = &choices.quiet},
        {"notes", 0, .on = &choices.run.whole_notes},
        {"own-packages", 0, .take = gt_own_packages_add},
        {"per-rank", 0, .on = &choices.run.per_rank},

        GT_NVPROF_TABLE_OPTIONS(&choices.nvprof),
        {"import-profile", 'i', .value = &general.imported},

        {"report", 'r', .list = &choices.reports},
        {"format", 'f', .list = &choices.formats},
        {"output", 'o', .list = &choices.outputs},
        {"force-overwrite", 0, .on = &choices.force},
        {"timeunit", 0, .value = &choices.time_unit},
        {"timeunits", 0, .value = &choices.time_unit},
        {"force-export", 0, .on = &choices.force_export},
        {"sqlite", 0, .value = &choices.sqlite},
        {"report-dir", 0, .value = &general.report_directory},
        {0},
    };
    bool ok = gt_options_parse("stats", options, arguments, &choices.operands, error) &&
              act(&general, &choices, error);
    if (ok) {
        gt_own_packages_note_unused();
    }
    gt_stats_choices_free(&choices);
    return ok;
}

const struct gt_command gt_stats_command = {"stats", "print summaries and reports of traces", run};
