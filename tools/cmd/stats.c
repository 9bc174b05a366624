#include <stdlib.h>
#include <string.h>

#include "formats/settings.h"
#include "tools/base/alloc.h"
#include "tools/base/outfile.h"
#include "tools/base/text.h"
#include "tools/cmd/command.h"
#include "tools/cmd/inputs.h"
#include "tools/cmd/options.h"
#include "tools/report/run.h"

struct choices {
    bool help, csv, force, quiet;
    const char *time_unit;
    bool default_reports; /* `reports` was filled in for the user */
    struct gt_words reports, formats, outputs, operands;
};

static void print_help(void) {
    fputs("usage: gtrace stats [OPTION]... TRACE...\n"
          "Prints nvprof's summary, or nsys's or rocprofv3's reports, over all the traces.\n"
          "A TRACE is a file, its name without .gtrace, or a directory of traces.\n\n"
          "      --csv                 print nvprof's CSV\n"
          "  -r, --report REPORT,...   print the reports below; hip_ may stand for cuda_\n"
          "  -f, --format FORMAT,...   column, table, csv (the default for files and rocprof_*), "
          "tsv\n"
          "                            or json; add :mem=UNIT, :time=UNIT or :nohdr\n"
          "  -o, --output BASE,...     write BASE_REPORT.csv; . is the trace's name, - is stdout\n"
          "      --force-overwrite     replace such files\n"
          "  -q, --quiet               do not list them\n"
          "      --timeunit UNIT       ns (default), us, ms or s\n\n"
          "Reports (-f or -o without -r prints those marked *):\n",
          stdout);
    for (size_t i = 0; gt_reports[i]; i++) {
        const struct gt_report *report = gt_reports[i];
        printf("  %c %-24s%s%s\n", report->by_default ? '*' : ' ', report->name, report->title,
               report->names_kernels ? "; takes :base or :mangled" : "");
    }
    fputs("\nExamples:\n"
          "  gtrace stats report1.gtrace\n"
          "  gtrace stats -r cuda_gpu_kern_sum:base traces/\n"
          "  gtrace stats -r hip_api_sum,rocprof_kernel_stats report1\n"
          "  gtrace stats report1 -r cuda_gpu_trace -f csv:mem=B > gpu.csv\n"
          "  gtrace stats -f json -o . --timeunit us report1.gtrace\n",
          stdout);
}

static void add_defaults(struct choices *choices) {
    if ((choices->formats.count || choices->outputs.count) && !choices->reports.count) {
        choices->default_reports = true;
        for (size_t i = 0; gt_reports[i]; i++) {
            if (gt_reports[i]->by_default) {
                gt_words_add(&choices->reports, gt_reports[i]->name, strlen(gt_reports[i]->name));
            }
        }
    }
}

/* As in nsys, the lists pair up with the reports by position, and the last item serves the rest. */
static const char *item_for(const struct gt_words *list, size_t index, const char *otherwise) {
    return list->count ? list->items[index < list->count ? index : list->count - 1] : otherwise;
}

static bool goes_to_file(const struct choices *choices, size_t index) {
    return strcmp(item_for(&choices->outputs, index, "-"), "-") != 0;
}

static const char *format_of(const struct choices *choices, size_t index,
                             const struct gt_report *report) {
    bool csv = choices->csv || report->csv_by_default || goes_to_file(choices, index);
    return item_for(&choices->formats, index, csv ? gt_format_csv.name : gt_format_column.name);
}

static bool fill_requests(const struct choices *choices, struct gt_request *requests, size_t count,
                          struct gt_error *error) {
    const struct gt_unit *time_unit = NULL;
    if (choices->formats.count > count || choices->outputs.count > count) {
        return gt_fail(error, GT_ERROR_USAGE, "there are more %s than reports",
                       choices->formats.count > count ? "formats" : "outputs");
    }
    if (choices->time_unit && !choices->reports.count) {
        return gt_fail(error, GT_ERROR_USAGE, "--timeunit is for nsys's reports; add -r, -f or -o");
    }
    if (choices->time_unit && !gt_time_unit_parse(choices->time_unit, &time_unit, error)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        struct gt_request *request = &requests[i];
        request->report = &gt_nvprof_summary;
        if ((choices->reports.count &&
             !gt_request_parse(choices->reports.items[i], request, error)) ||
            !gt_style_parse(format_of(choices, i, request->report), &request->style, error)) {
            return false;
        }
        if (!request->style.time_unit) {
            request->style.time_unit = time_unit;
        }
        if (choices->default_reports) {
            request->spelling = 0;
        }
    }
    return true;
}

static char *path_of(const struct gt_request *request, const char *output, const char *trace) {
    size_t length = strlen(trace);
    size_t suffix = strlen(GT_TRACE_SUFFIX);
    bool has_suffix = length > suffix && strcmp(trace + length - suffix, GT_TRACE_SUFFIX) == 0;
    char *stem = gt_copy_text(trace, has_suffix ? length - suffix : length);
    char *path = gt_request_path(request, strcmp(output, ".") == 0 ? stem : output);
    free(stem);
    return path;
}

/* Every file is checked before a trace is read, so that a refusal costs nothing. */
static bool choose_files(const struct choices *choices, const char *first_trace,
                         struct gt_request *requests, size_t count, struct gt_error *error) {
    for (size_t i = 0; i < count; i++) {
        const char *output = item_for(&choices->outputs, i, "-");
        if (!goes_to_file(choices, i)) {
            continue;
        }
        if (!*output || *output == '@') {
            return gt_fail(error, GT_ERROR_USAGE,
                           "--output takes a name, . or -, not '%s'; for a command, use a pipe",
                           output);
        }
        requests[i].path = path_of(&requests[i], output, first_trace);
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (requests[earlier].path && strcmp(requests[earlier].path, requests[i].path) == 0) {
                return gt_fail(error, GT_ERROR_USAGE, "two reports would go to %s",
                               requests[i].path);
            }
        }
        if (!gt_outfile_check(requests[i].path, choices->force, error)) {
            return false;
        }
    }
    return true;
}

/* On stdout only if no report is, which has to stay a table. */
static void list_files(const struct gt_request *requests, size_t count) {
    FILE *file = stdout;
    for (size_t i = 0; i < count; i++) {
        file = requests[i].path ? file : stderr;
    }
    for (size_t i = 0; i < count; i++) {
        if (requests[i].path) {
            gt_text_line(file, "%s", requests[i].path);
        }
    }
}

static bool print_reports(struct choices *choices, struct gt_error *error) {
    if (choices->csv && choices->formats.count) {
        return gt_fail(error, GT_ERROR_USAGE, "--csv and -f both choose the format; give one");
    }
    add_defaults(choices);
    size_t count = choices->reports.count ? choices->reports.count : 1;
    struct gt_request *requests = gt_alloc(count * sizeof *requests);
    struct gt_inputs inputs = {0};
    bool ok = fill_requests(choices, requests, count, error);
    for (size_t i = 0; ok && i < choices->operands.count; i++) {
        ok = gt_inputs_add(&inputs, choices->operands.items[i], error);
    }
    if (ok && !inputs.paths.count) {
        gt_fail(error, GT_ERROR_USAGE, "stats needs a trace; see gtrace stats --help");
        ok = false;
    }
    ok = ok && choose_files(choices, inputs.paths.items[0]->text, requests, count, error) &&
         gt_run_reports(&inputs.paths, requests, count, error);
    if (ok && !choices->quiet) {
        list_files(requests, count);
    }
    for (size_t i = 0; i < count; i++) {
        free(requests[i].path);
    }
    gt_inputs_free(&inputs);
    free(requests);
    return ok;
}

static bool run(char **arguments, struct gt_exit *program_exit, struct gt_error *error) {
    (void)program_exit;
    struct choices choices = {0};
    const struct gt_option options[] = {
        {"help", 'h', .on = &choices.help},
        {"csv", 0, .on = &choices.csv},
        {"report", 'r', .list = &choices.reports},
        {"format", 'f', .list = &choices.formats},
        {"output", 'o', .list = &choices.outputs},
        {"force-overwrite", 0, .on = &choices.force},
        {"quiet", 'q', .on = &choices.quiet},
        {"timeunit", 0, .value = &choices.time_unit},
        {0},
    };
    bool ok = gt_options_parse("stats", options, arguments, &choices.operands, error);
    if (ok && choices.help) {
        print_help();
    } else if (ok) {
        ok = print_reports(&choices, error);
    }
    gt_words_free(&choices.reports);
    gt_words_free(&choices.formats);
    gt_words_free(&choices.outputs);
    gt_words_free(&choices.operands);
    return ok;
}

const struct gt_command gt_stats_command = {"stats", "print summaries and reports of traces", run};
