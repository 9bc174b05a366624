/* The help of `gtrace stats`: --help, --help-reports and --help-formats. */
#include <string.h>
#include <strings.h>

#include "tools/cli/filter_options.h"
#include "tools/cmd/stats.h"

static const char help_text[] =
    "usage: gtrace stats [OPTION]... TRACE...\n"
    "Prints nvprof's summary, or nsys's or rocprofv3's reports, over all the traces.\n"
    "A TRACE is a file, - for stdin, or the newest run in a directory or with a name from -o.\n\n"
    "In any layout:\n" GT_KERNEL_FILTER_HELP GT_FILTER_HELP
    "      --step-range NAME     the range that begins each step\n"
    "      --per-rank            split by process, and name the straggler\n"
    "      --stuck-after TIME    print a running program's post-mortem after this stall (5s)\n"
    "      --own-packages NAME,...  let sites be lines of these installed Python packages\n"
    "      --notes               explain each note, also those that ask nothing of you\n"
    "      --csv                 print CSV\n\n"
    "nvprof's layouts:\n"
    "      --print-gpu-trace     each kernel, copy and memset\n"
    "      --print-api-trace     each call\n"
    "  -s, --print-summary       the summary (default), or a part of it with\n"
    "                            --print-gpu-summary or --print-api-summary\n"
    "      --print-summary-per-gpu\n"
    "  -u UNIT                   s, ms, us or ns; col for one a column\n"
    "      --demangling off      keep C++ names mangled\n"
    "      --log-file FILE       write there; %2 is stderr\n\n"
    "nsys's layouts, chosen by -r, -f, -o or --timeunit:\n"
    "  -r, --report REPORT,...   such as cuda_gpu_kern_sum, steps, lines or syncs;\n"
    "                            see --help-reports [NAME]\n"
    "  -f, --format FORMAT,...   column, table, csv, tsv, json or HTML; see --help-formats\n"
    "  -o, --output BASE,...     write BASE_REPORT.csv; . is the trace, - is stdout,\n"
    "                            and @COMMAND is that command's input\n"
    "      --force-overwrite     replace such files\n"
    "  -q, --quiet               do not list them\n"
    "      --timeunit UNIT       ns (default), us, ms or s\n"
    "      --sqlite FILE         also export to FILE, if it is new or with --force-export\n\n"
    "Examples:\n"
    "  gtrace stats report1.gtrace\n"
    "  gtrace stats -k gemm --filter-nvtx step/3 report1\n"
    "  gtrace stats -r lines,syncs report1\n"
    "  gtrace stats -r cuda_gpu_kern_sum:base traces/\n"
    "  gtrace stats report1 -r cuda_gpu_trace -f csv:mem=B > gpu.csv\n"
    "  gtrace stats -f json -o . --timeunit us report1.gtrace\n";

static const char report_arguments[] =
    "  :base        a kernel's name without scopes, template arguments or parameters\n"
    "  :mangled     its name as it is in the binary\n"
    "  :nvtx-name   the innermost range around its launch, before its name\n"
    "  :operator    the same, or an nvtx_ report's ranges, without emit_nvtx's seq and op_id\n";

static const char unit_arguments[] =
    "  :time=UNIT     ns (default), us, ms or s; :ts= sets only moments, :dur= durations\n"
    "  :bytes=UNIT    B, KB, KiB, MB (default), MiB, GB or GiB; :mem= sets only sizes,\n"
    "                 :thru= throughput\n"
    "  :noconv        nanoseconds and bytes, whatever else is given\n"
    "  :nohdrunit     headings without their units\n";

static const char header_argument[] = "  :nohdr         no headings (not for json or HTML)\n";

static const char document_arguments[] = "  :title=TEXT    hdoc: the document's title\n"
                                         "  :css=URL       hdoc: a style sheet to link to\n";

static const char aligned_arguments[] =
    "  :autolines=N   columns: the first N rows set the widths; 0 is all of them\n"
    "  :colmax=N      columns: shorten texts to N characters; 0 keeps them whole\n"
    "  :N:N...        columns: the width of each; . fits one, and 0 hides it\n";

static const struct {
    const struct gt_format *format;
    const char *summary;
    bool aligned;
} formats[] = {
    {&gt_format_column, "aligned columns; the default on stdout", true},
    {&gt_format_table, "aligned columns in boxes", true},
    {&gt_format_csv, "comma-separated values; the default for files and rocprof_*", false},
    {&gt_format_tsv, "tab-separated values", false},
    {&gt_format_json, "an array of objects, keyed by the headings", false},
    {&gt_format_hdoc, "an HTML document with a table", false},
    {&gt_format_htable, "the HTML table alone", false},
};

void gt_stats_help(void) {
    fputs(help_text, stdout);
}

static void print_synopsis(const char *indent, const struct gt_report *report) {
    const char *ranges = report->names_by_range           ? "[:nvtx-name|:operator]"
                         : gt_report_is_of_ranges(report) ? "[:operator]"
                                                          : "";
    printf("%s%s%s%s -- %s\n", indent, report->name, ranges,
           report->names_kernels ? "[:base|:mangled]" : "", report->title);
}

/* Gets the headings from the report itself, by printing its empty table as CSV. */
static void print_headings(const struct gt_report *report) {
    struct gt_spill spill = {0};
    struct gt_table table = {.file = stdout, .style.format = &gt_format_csv};
    void *state = report->create((struct gt_naming){0}, &spill);
    report->print(state, &table);
    report->destroy(state);
    gt_spill_free(&spill);
}

static void describe(const struct gt_report *report) {
    print_synopsis("", report);
    printf("  One row for each %s.\n", report->row);
    if (report->old_name) {
        printf("  Also called %s.\n", report->old_name);
    }
    fputs("  Columns: ", stdout);
    print_headings(report);
    putchar('\n');
}

static void list_reports(void) {
    puts("The reports:\n");
    for (size_t i = 0; gt_reports[i]; i++) {
        print_synopsis("  ", gt_reports[i]);
    }
    fputs("\nhip_ may stand for cuda_. --help-reports NAME or ALL tells more.\n"
          "-f or -o without -r gives these:\n ",
          stdout);
    for (size_t i = 0; gt_reports[i]; i++) {
        if (gt_reports[i]->by_default) {
            printf(" %s", gt_reports[i]->name);
        }
    }
    puts("\n");
}

bool gt_stats_help_reports(const char *name, struct gt_error *error) {
    struct gt_request request = {0};
    if (!*name) {
        list_reports();
    } else if (strcasecmp(name, "ALL") == 0) {
        for (size_t i = 0; gt_reports[i]; i++) {
            describe(gt_reports[i]);
        }
    } else if (gt_request_parse(name, &request, error)) {
        describe(request.report);
    } else {
        return false;
    }
    if (!request.report || request.report->names_kernels ||
        gt_report_is_of_ranges(request.report)) {
        printf("Arguments:\n%s", report_arguments);
    }
    return true;
}

bool gt_stats_help_formats(const char *name, struct gt_error *error) {
    struct gt_style style = {0};
    bool aligned = false;
    if (*name && strcasecmp(name, "ALL") != 0 && !gt_style_parse(name, &style, error)) {
        return false;
    }
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        const struct gt_format *format = formats[i].format;
        if (!style.format || style.format == format) {
            printf("%s -- %s (.%s)\n", format->name, formats[i].summary, format->extension);
            aligned |= formats[i].aligned;
        }
    }
    printf("\nArguments:\n%s%s%s%s", unit_arguments,
           gt_format_may_lack_header(style.format) ? header_argument : "",
           aligned ? aligned_arguments : "",
           !style.format || style.format == &gt_format_hdoc ? document_arguments : "");
    return true;
}
