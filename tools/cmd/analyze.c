/*
 * `gtrace analyze`: prints gtrace's own findings, or else runs nsys's analysis rules. Each nsys
 * rule is a gt_report, so the code of `gtrace stats` runs it.
 */
#include <string.h>
#include <strings.h>

#include "tools/analyze/analysis.h"
#include "tools/analyze/nsys/rules.h"
#include "tools/cli/command.h"
#include "tools/cli/filter_options.h"
#include "tools/cmd/stats.h"
#include "tools/collectives/clocks.h"
#include "tools/symbols/own_packages.h"

static void print_help(void) {
    fputs("usage: gtrace analyze [OPTION]... TRACE...\n"
          "Says how long the program's step takes and where that time goes, and then what to\n"
          "change and on which line. For a period, it first says what changed in it.\n\n"
          "  -f, --format text|json\n"
          "      --own-packages NAME,...  let sites be lines of these installed Python packages\n"
          "      --step-range NAME   begin each step with this range\n" GT_FILTER_HELP
          "  -r, --rule ID,...   look only for these:\n",
          stdout);
    for (size_t kind = 0; gt_finding_kinds[kind]; kind++) {
        printf("%s%s%s", kind % 4 ? " " : "                      ", gt_finding_kinds[kind]->id,
               kind % 4 == 3 || !gt_finding_kinds[kind + 1] ? "\n" : "");
    }
    fputs("\nOr nsys's rules, with the -f, -o, -q, --timeunit and --force-overwrite of\n"
          "gtrace stats. Another format, or -o, without -r gives them all.\n",
          stdout);
    for (size_t i = 0; gt_nsys_rules[i]; i++) {
        printf("  %-20s%s\n", gt_nsys_rules[i]->name, gt_nsys_rules[i]->title);
    }
    fputs(
        "Each takes :rows=N (50; -1 for all), :start=NS, :end=NS and :nvtx=RANGE. gpu_gaps takes\n"
        ":gap=MS (500), and gpu_time_util :threshold=PERCENT (50) and :chunks=N (30).\n"
        "A time may have a unit instead, as in :start=1.5s or :gap=200us.\n\n"
        "Examples:\n"
        "  gtrace analyze report1.gtrace\n"
        "  gtrace analyze --last 10s traces/\n"
        "  gtrace analyze -f json traces/\n"
        "  gtrace analyze -r gpu_gaps:gap=5 -f csv report1\n",
        stdout);
}

/*
 * Returns a mask with bit i set if `names` has the id of gt_finding_kinds[i]. `*count` is set to
 * the number of names that matched.
 */
static uint64_t finding_kinds_named(const struct gt_string_list *names, size_t *count) {
    uint64_t kinds = 0;
    *count = 0;
    for (size_t i = 0; i < names->count; i++) {
        for (size_t kind = 0; gt_finding_kinds[kind]; kind++) {
            if (strcasecmp(names->items[i], gt_finding_kinds[kind]->id) == 0) {
                kinds |= UINT64_C(1) << kind;
                ++*count;
            }
        }
    }
    return kinds;
}

static void print_analysis(const struct gt_analysis *analysis, const struct gt_job *job,
                           bool as_json) {
    struct gt_builder json = {0};
    struct gt_names advice = {0};
    if (as_json) {
        gt_analysis_add_json(analysis, &json, "\n ");
        puts(gt_builder_text(&json));
    } else {
        gt_analysis_print(analysis, stdout);
    }
    fflush(stdout);
    for (size_t i = 0; i < analysis->findings.count; i++) {
        if (analysis->findings.items[i].site->advice) {
            gt_names_add(&advice, analysis->findings.items[i].site->advice);
        }
    }
    gt_filter_note_as(analysis->filter, NULL);
    gt_notes_print_with_advice(&analysis->notes, &advice);
    gt_notes_print_job(job, stderr);
    gt_names_free(&advice);
    gt_builder_free(&json);
}

static bool analyze(const struct gt_names *paths, struct gt_filter *filter, const char *step_range,
                    uint64_t wanted, bool as_json, struct gt_error *error) {
    struct gt_job job;
    struct gt_analysis analysis = {
        .step_range = step_range, .filter = filter, .findings.unwanted = wanted ? ~wanted : 0};
    bool ok = gt_job_open_aligned(&job, paths, error) && gt_filter_begin_job(filter, &job, error);
    for (size_t i = 0; ok && i < job.count; i++) {
        ok = gt_analysis_add(&analysis, &job.members[i], error);
    }
    ok = ok && gt_filter_check(filter, error);
    if (ok) {
        gt_analysis_finish(&analysis);
        print_analysis(&analysis, &job, as_json);
    }
    gt_analysis_free(&analysis);
    gt_job_free(&job);
    return ok;
}

static bool act(struct gt_stats_choices *choices, const struct gt_filter_options *filter,
                const char *step_range, struct gt_error *error) {
    size_t finding_count;
    uint64_t wanted = finding_kinds_named(&choices->reports, &finding_count);
    const char *format = choices->formats.count ? choices->formats.items[0] : "text";
    bool as_json = strcasecmp(format, "json") == 0;
    bool is_plain = choices->formats.count <= 1 && !choices->outputs.count &&
                    (as_json || strcasecmp(format, "text") == 0);
    if (finding_count && (finding_count < choices->reports.count || !is_plain)) {
        return gt_fail(
            error, GT_ERROR_USAGE,
            "findings are printed as text or json on stdout, and apart from nsys's rules");
    }
    if (filter->kernels) {
        return gt_fail(error, GT_ERROR_USAGE,
                       "analyze takes no -k, since it judges all the GPU's work together; "
                       "gtrace stats and gtrace diff do");
    }
    if (!gt_filter_parse(choices->run.filter, filter, error)) {
        return false;
    }
    if (finding_count < choices->reports.count || !is_plain) {
        if (step_range) {
            return gt_fail(error, GT_ERROR_USAGE,
                           "--step-range is for findings, not for nsys's rules");
        }
        choices->rules = gt_nsys_rules;
        return gt_stats_as_nsys(choices, error);
    }
    if (choices->time_unit) {
        return gt_fail(error, GT_ERROR_USAGE, "--timeunit is for nsys's rules");
    }
    return gt_stats_find_traces(choices, error) &&
           analyze(&choices->inputs.paths, choices->run.filter, step_range, wanted, as_json, error);
}

static bool run(char **arguments, struct gt_exit *program_exit, struct gt_error *error) {
    (void)program_exit;
    const char *help = NULL;
    const char *help_formats = NULL;
    struct gt_filter_options filter_options = {0};
    const char *step_range = NULL;
    struct gt_filter filter = {0};
    struct gt_stats_choices choices = {.command = "analyze", .run.filter = &filter};
    const struct gt_option options[] = {
        {"help", 'h', .value = &help, .may_be_bare = true},
        {"help-rules", 0, .value = &help, .may_be_bare = true},
        {"help-formats", 0, .value = &help_formats, .may_be_bare = true},
        {"rule", 'r', .list = &choices.reports},
        {"format", 'f', .list = &choices.formats},
        {"output", 'o', .list = &choices.outputs},
        {"own-packages", 0, .take = gt_own_packages_add},
        {"step-range", 0, .value = &step_range},
        {"quiet", 'q', .on = &choices.quiet},
        {"force-overwrite", 0, .on = &choices.force},
        {"force-export", 0, .on = &choices.force_export},
        {"timeunit", 0, .value = &choices.time_unit},
        {"timeunits", 0, .value = &choices.time_unit},
        {"sqlite", 0, .value = &choices.sqlite},
        GT_FILTER_OPTIONS(&filter_options),
        {0},
    };
    bool ok = gt_options_parse("analyze", options, arguments, &choices.operands, error);
    if (ok && help) {
        print_help();
    } else if (ok && help_formats) {
        ok = gt_stats_help_formats(help_formats, error);
    } else if (ok) {
        ok = act(&choices, &filter_options, step_range, error);
    }
    if (ok) {
        gt_own_packages_note_unused();
    }
    gt_stats_choices_free(&choices);
    return ok;
}

const struct gt_command gt_analyze_command = {"analyze", "say what to fix, and where", run};
