#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"
#include "tools/cmd/command.h"
#include "tools/cmd/inputs.h"
#include "tools/cmd/options.h"
#include "tools/report/run.h"

struct choices {
    bool help, csv;
    bool default_reports; /* `reports` was filled in for the user */
    struct gt_words reports, formats, operands;
};

static void print_help(void) {
    fputs("usage: gtrace stats [OPTION]... TRACE...\n"
          "Prints nvprof's summary, or nsys's or rocprofv3's reports, over all the traces.\n"
          "A TRACE is a file, its name without .gtrace, or a directory of traces.\n\n"
          "      --csv                 print nvprof's CSV\n"
          "  -r, --report REPORT,...   print the reports below; hip_ may stand for cuda_\n"
          "  -f, --format FORMAT,...   column or csv (the default for rocprof_*);\n"
          "                            add :mem=B, KB, KiB, MB, MiB, GB or GiB to change units\n\n"
          "Reports (-f without -r prints those marked *):\n",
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
          "  gtrace stats report1 -r cuda_gpu_trace -f csv:mem=B > gpu.csv\n",
          stdout);
}

static void add_defaults(struct choices *choices) {
    if (choices->formats.count && !choices->reports.count) {
        choices->default_reports = true;
        for (size_t i = 0; gt_reports[i]; i++) {
            if (gt_reports[i]->by_default) {
                gt_words_add(&choices->reports, gt_reports[i]->name, strlen(gt_reports[i]->name));
            }
        }
    }
}

/* As in nsys, reports and formats pair up by position, and the last format serves the rest. */
static const char *format_of(const struct choices *choices, size_t index,
                             const struct gt_report *report) {
    const struct gt_words *formats = &choices->formats;
    if (formats->count) {
        return formats->items[index < formats->count ? index : formats->count - 1];
    }
    return choices->csv || report->csv_by_default ? gt_format_csv.name : gt_format_column.name;
}

static bool fill_requests(const struct choices *choices, struct gt_request *requests, size_t count,
                          struct gt_error *error) {
    if (choices->formats.count > count) {
        return gt_fail(error, GT_ERROR_USAGE, "there are more formats than reports");
    }
    for (size_t i = 0; i < count; i++) {
        struct gt_request *request = &requests[i];
        request->report = &gt_nvprof_summary;
        if ((choices->reports.count &&
             !gt_request_parse(choices->reports.items[i], request, error)) ||
            !gt_style_parse(format_of(choices, i, request->report), &request->style, error)) {
            return false;
        }
        if (choices->default_reports) {
            request->spelling = 0;
        }
    }
    return true;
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
    if (ok && !choices->operands.count) {
        ok = gt_fail(error, GT_ERROR_USAGE, "stats needs a trace; see gtrace stats --help");
    }
    for (size_t i = 0; ok && i < choices->operands.count; i++) {
        ok = gt_inputs_add(&inputs, choices->operands.items[i], error);
    }
    ok = ok && gt_run_reports(&inputs.paths, requests, count, error);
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
    gt_words_free(&choices.operands);
    return ok;
}

const struct gt_command gt_stats_command = {"stats", "print summaries and reports of traces", run};
