/* `gtrace export`: chooses an exporter and an output file. tools/export/ does the writing. */
#include "tools/export/export.h"

#include <stdlib.h>

#include "tools/base/text.h"
#include "tools/cli/command.h"
#include "tools/cli/filter_options.h"
#include "tools/cli/inputs.h"
#include "tools/cli/options.h"
#include "tools/cmd/export_prometheus.h"
#include "tools/export/file_name.h"
#include "tools/symbols/own_packages.h"

struct choices {
    bool force, quiet, lazy, normalizes;
    bool appends, includes_blobs, includes_json, separates_strings;
    const char *help, *type, *output, *shift, *step_range;
    struct gt_filter_options filter;
    struct gt_prometheus_choices prometheus;
    struct gt_string_list tables, times, operands;
};

static void print_help(void) {
    fputs("usage: gtrace export [OPTION]... TRACE...\n"
          "Writes all the traces to one file, on one clock, for other tools to read.\n"
          "A TRACE is a file, - for stdin, or the newest run in a directory or with a name from "
          "-o.\n\n"
          "  -t, --type TYPE         one of those below; by default FILE's, or else the first\n"
          "  -o, --output FILE       by default named after the first trace; - is stdout;\n"
          "                          a name that ends in .gz or .zst is compressed\n"
          "  -f, --force-overwrite   replace FILE, unless it is a trace\n"
          "  -q, --quiet             show neither progress nor FILE's name\n"
          "      --own-packages NAME,...  let sites be lines of these installed Python "
          "packages\n" GT_KERNEL_FILTER_HELP GT_FILTER_HELP "\n"
          "For html and prometheus:\n"
          "      --step-range NAME   the range that begins each step\n\n"
          "For prometheus:\n"
          "      --follow            keep FILE up to date with the processes that are running\n"
          "      --interval TIME     how often to write it (5s), or how often cron runs this (1m)\n"
          "      --job-name NAME     the label gpu_job; by default from the traces' names\n"
          "      --top N             how many kernels and lines have series of their own (20)\n\n"
          "For sqlite, as in nsys:\n"
          "  -l, --lazy=false        make the tables that have no rows too\n"
          "      --tables REGEX,...  only the tables whose names match\n"
          "      --times [:][START]/[END][:],...\n"
          "                          only the events within such a time, as in 1.5s/2s;\n"
          "                          a colon lets events cross that end\n"
          "      --ts-normalize      count times from 1970 (UTC)\n"
          "      --ts-shift TIME     add this to every time\n\n"
          "Types:\n",
          stdout);
    for (size_t i = 0; gt_exporters[i]; i++) {
        const struct gt_exporter *exporter = gt_exporters[i];
        printf("  %-12s%-10s%s\n", exporter->name, exporter->extension, exporter->summary);
    }
    fputs("\nExamples:\n"
          "  gtrace export -t perfetto report1.gtrace\n"
          "  gtrace export -o job.sqlite traces/\n"
          "  gtrace export -o report1.pt.trace.json.gz report1\n"
          "  gtrace export --follow -o job.prom report1.gtrace\n",
          stdout);
}

static bool choose_exporter(const struct choices *choices, struct gt_export_request *request,
                            struct gt_error *error) {
    if (choices->type && !(request->exporter = gt_exporter_find(choices->type, error))) {
        return false;
    }
    if (request->path) {
        return gt_export_follow_name(request, error);
    }
    request->exporter = request->exporter ? request->exporter : gt_exporters[0];
    return true;
}

static bool choose_selection(const struct choices *choices, struct gt_export_request *request,
                             struct gt_error *error) {
    struct gt_selection *selection = &request->selection;
    selection->with_empty_tables = !choices->lazy;
    selection->counts_from_epoch = choices->normalizes;
    if (!gt_selection_set_tables(selection, choices->tables.items, choices->tables.count, error) ||
        !gt_selection_set_times(selection, choices->times.items, choices->times.count, error) ||
        (choices->shift && !gt_selection_set_shift(selection, choices->shift, error))) {
        return false;
    }
    const char *option = selection->table_count    ? "--tables"
                         : selection->period_count ? "--times"
                         : selection->shift_ns     ? "--ts-shift"
                         : choices->normalizes     ? "--ts-normalize"
                                                   : NULL;
    return !option || request->exporter->obeys_selection ||
           gt_fail(error, GT_ERROR_USAGE, "%s is for sqlite, and not for %s", option,
                   request->exporter->name);
}

static bool check_step_range(const struct gt_export_request *request, struct gt_error *error) {
    return !request->step_range || request->exporter->shows_steps ||
           gt_fail(error, GT_ERROR_USAGE, "--step-range is for html and prometheus, and not for %s",
                   request->exporter->name);
}

/* Names nsys's options that concern only what gtrace's exports do not have. */
static void note_ignored(const struct choices *choices) {
    struct gt_builder list = {0};
    gt_builder_put(&list, choices->appends ? ", --append" : "");
    gt_builder_put(&list, choices->includes_blobs ? ", --include-blobs" : "");
    gt_builder_put(&list, choices->includes_json ? ", --include-json" : "");
    gt_builder_put(&list, choices->separates_strings ? ", --separate-strings" : "");
    if (list.size) {
        gt_note("ignoring%s; gtrace export --help lists what gtrace does", list.data + 1);
    }
    gt_builder_free(&list);
}

/* `inputs` are found only when they are needed, since a job that is followed may have none yet. */
static bool export_inputs(const struct choices *choices, struct gt_export_request request,
                          struct gt_inputs *inputs, struct gt_error *error) {
    char *default_path = NULL;
    if (!request.path) {
        if (!gt_inputs_add_all(inputs, "export", &choices->operands, error)) {
            return false;
        }
        request.path = default_path = gt_exporter_path(request.exporter, inputs->stem);
    }
    bool is_done;
    bool ok =
        gt_prometheus_report(&choices->prometheus, &request, &choices->operands, &is_done, error);
    if (ok && !is_done) {
        ok = (default_path || gt_inputs_add_all(inputs, "export", &choices->operands, error)) &&
             gt_export_traces(&inputs->paths, &request, error);
    }
    if (ok && gt_export_may_note(&request)) {
        note_ignored(choices);
        gt_own_packages_note_unused();
    }
    if (ok && !choices->quiet && !choices->prometheus.follows &&
        !gt_export_is_to_stdout(&request)) {
        gt_text_line(stdout, "%s", request.path);
    }
    free(default_path);
    return ok;
}

static bool export_operands(struct choices *choices, struct gt_error *error) {
    struct gt_filter filter = {0};
    struct gt_export_request request = {
        .filter = &filter,
        .path = choices->output,
        .replace = choices->force,
        .step_range = choices->step_range,
        .hides_progress = choices->quiet,
    };
    struct gt_inputs inputs = {0};
    bool ok = choose_exporter(choices, &request, error) &&
              choose_selection(choices, &request, error) && check_step_range(&request, error) &&
              gt_filter_parse(&filter, &choices->filter, error) &&
              gt_prometheus_choose(&choices->prometheus, &request, error) &&
              export_inputs(choices, request, &inputs, error);
    gt_inputs_free(&inputs);
    gt_selection_free(&request.selection);
    gt_filter_free(&filter);
    return ok;
}

static bool run(char **arguments, struct gt_exit *program_exit, struct gt_error *error) {
    (void)program_exit;
    struct choices choices = {.lazy = true};
    const struct gt_option options[] = {
        {"help", 'h', .value = &choices.help, .may_be_bare = true},
        {"type", 't', .value = &choices.type},
        {"output", 'o', .value = &choices.output},
        {"force-overwrite", 'f', .on = &choices.force},
        {"own-packages", 0, .take = gt_own_packages_add},
        {"quiet", 'q', .on = &choices.quiet},
        {"step-range", 0, .value = &choices.step_range},
        {"follow", 0, .on = &choices.prometheus.follows},
        {"interval", 0, .value = &choices.prometheus.interval},
        {"job-name", 0, .value = &choices.prometheus.job_name},
        {"top", 0, .value = &choices.prometheus.top},
        GT_FILTER_OPTIONS(&choices.filter),
        {"lazy", 'l', .on = &choices.lazy},
        {"tables", 0, .list = &choices.tables},
        {"times", 0, .list = &choices.times},
        {"ts-normalize", 0, .on = &choices.normalizes},
        {"ts-shift", 0, .value = &choices.shift},
        {"append", 0, .on = &choices.appends},
        {"include-blobs", 0, .on = &choices.includes_blobs},
        {"include-json", 0, .on = &choices.includes_json},
        {"separate-strings", 0, .on = &choices.separates_strings},
        {0},
    };
    bool ok = gt_options_parse("export", options, arguments, &choices.operands, error);
    if (ok && choices.help) {
        print_help();
    } else if (ok) {
        ok = export_operands(&choices, error);
    }
    gt_string_list_free(&choices.tables);
    gt_string_list_free(&choices.times);
    gt_string_list_free(&choices.operands);
    return ok;
}

const struct gt_command gt_export_command = {"export", "write traces in other tools' formats", run};
