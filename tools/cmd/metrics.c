/*
 * `gtrace metrics`: runs a program with hardware counters turned on and prints them, or prints
 * those in an earlier trace (-i), or lists what can be measured.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/counters/sections.h"
#include "formats/settings/settings.h"
#include "tools/base/text.h"
#include "tools/cli/inputs.h"
#include "tools/cmd/metrics_choices.h"
#include "tools/launcher/outcome.h"
#include "tools/launcher/traced.h"
#include "tools/metrics/lists.h"
#include "tools/metrics/show.h"

static void print_help(void) {
    fputs(
        "usage: gtrace metrics [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
        "       gtrace metrics [OPTION]... -i TRACE...\n"
        "Reads an NVIDIA GPU's hardware counters for a program's kernels, with ncu's options.\n"
        "Each chosen launch is replayed several times, so choose few.\n\n"
        "What to read (default: --set basic):\n"
        "      --set basic|detailed|full|roofline\n"
        "      --section NAME|regex:EXPRESSION\n"
        "      --metrics NAME|regex:EXPRESSION,...\n"
        "Of which launches (default: all):\n"
        "  -k, --kernel-name NAME|regex:EXPRESSION\n"
        "      --kernel-name-base function|demangled|mangled     what -k is matched against\n"
        "  -s, --launch-skip N          leave out the first N that match, in each process\n"
        "  -c, --launch-count N         and stop after N more\n"
        "      --kernel-id ::NAME:N     the Nth launch of that kernel, counted from 1\n"
        "      --devices N,...          only on these devices\n"
        "      --target-processes all|application-only\n"
        "      --wait primary|all       wait for the program alone, or for its daemons too\n"
        "      --profile-from-start off\n"
        "                               only between cudaProfilerStart and Stop\n"
        "Output:\n"
        "      --page details|raw       by section (default), or by metric name\n"
        "      --csv                    in a file or pipe, the program's output goes to stderr\n"
        "      --print-units auto|base\n"
        "      --print-kernel-base function|demangled|mangled\n"
        "      --log-file FILE          print there\n"
        "  -o, --export NAME            the trace's path, as for record; print only with --page\n"
        "  -f, --force-overwrite        replace an earlier run's traces\n"
        "  -q, --quiet                  do not name the traces afterwards\n"
        "  -i, --import TRACE           print what an earlier run read, or the part chosen above\n"
        "Lists:\n"
        "      --list-sets, --list-sections, --list-metrics, --list-chips\n"
        "      --query-metrics [--chips CHIP,...] [--query-metrics-mode base|suffix|all]\n\n"
        "ncu's options for what gtrace does not do are ignored with a note.\n"
        "Its other ways to choose launches, such as --nvtx-include, are refused.\n\n"
        "Examples:\n"
        "  gtrace metrics -k matrixMul -c 1 ./matrixMul\n"
        "  gtrace metrics --set detailed -o banks ./bankConflicts && gtrace analyze banks\n"
        "  gtrace metrics --csv --page raw --metrics regex:dram__bytes.*sum$ ./app > r.csv\n"
        "  gtrace metrics -i banks --section MemoryWorkloadAnalysis\n",
        stdout);
}

/*
 * Tells the library what to measure, through the environment. Each variable is either set or
 * removed, so that no inherited value takes effect.
 */
static bool set_library_variables(const struct gt_metrics_choices *choices,
                                  struct gt_error *error) {
    struct gt_builder metrics = {0};
    struct gt_builder sections = {0};
    char parent[24];
    snprintf(parent, sizeof parent, "%ld", (long)getpid());
    for (size_t i = 0; i < choices->view.metric_count; i++) {
        gt_builder_printf(&metrics, "%s%s", i ? "," : "", choices->view.metrics[i].word);
    }
    for (unsigned i = 0; i < GT_SECTION_COUNT; i++) {
        if (choices->sections >> i & 1) {
            gt_builder_printf(&sections, "%s%s", sections.size ? "," : "", gt_sections[i].id);
        }
    }
    const char *const variables[][2] = {
        {GT_ENV_METRICS, metrics.data},
        {GT_ENV_SECTIONS, sections.data},
        {GT_ENV_KERNEL, choices->kernel},
        {GT_ENV_NAME_BASE, choices->name_base},
        {GT_ENV_SKIP, choices->skip},
        {GT_ENV_COUNT, choices->count},
        {GT_ENV_DEVICES, choices->devices},
        {GT_ENV_PARENT, choices->is_for_children ? NULL : parent},
    };
    bool ok = true;
    for (size_t i = 0; ok && i < sizeof variables / sizeof *variables; i++) {
        const char *name = variables[i][0];
        ok = (variables[i][1] ? setenv(name, variables[i][1], 1) : unsetenv(name)) == 0 ||
             gt_fail(error, GT_ERROR_FILE, "cannot set %s: %s", name, strerror(errno));
    }
    gt_builder_free(&metrics);
    gt_builder_free(&sections);
    return ok;
}

/*
 * Runs the program with counters turned on. When CSV goes to a stdout that is a file or a pipe, the
 * program's stdout is redirected to stderr, so that its lines do not end up in the table.
 */
static bool run_program(struct gt_metrics_choices *choices, const struct gt_program *program,
                        struct gt_runlog *log, struct gt_exit *program_exit,
                        struct gt_error *error) {
    bool diverts = choices->page.is_csv && choices->log.file == stdout && !isatty(STDOUT_FILENO);
    int saved_stdout = diverts ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    if (saved_stdout >= 0) {
        dup2(STDERR_FILENO, STDOUT_FILENO);
    }
    bool ok = set_library_variables(choices, error) &&
              gt_run_traced(&choices->record_options, choices->program, program, log, program_exit,
                            error);
    if (saved_stdout >= 0) {
        dup2(saved_stdout, STDOUT_FILENO);
        close(saved_stdout);
    }
    return ok;
}

/*
 * Prints the measurements. The log file is opened only after the run, so that the program does not
 * inherit its descriptor.
 */
static bool show(struct gt_metrics_choices *choices, struct gt_showing *showing,
                 const struct gt_names *traces, struct gt_error *error) {
    bool ok = gt_logfile_open(&choices->log, traces, error);
    choices->page.file = choices->log.file;
    return gt_logfile_close(&choices->log, ok && gt_show_measurements(showing, traces, error),
                            error);
}

static void explain_gaps(const struct gt_metrics_choices *choices, const struct gt_showing *showing,
                         bool has_failed) {
    char *names = gt_names_joined(&showing->kernels);
    if (showing->graph_launches) {
        gt_note("kernels in graphs are not measured, and there were %" PRIu64
                " graph launches; run the program without graphs to measure those",
                showing->graph_launches);
    }
    if (!showing->measured && !has_failed && *names) {
        gt_note("no launch was chosen%s; among the kernels are %s",
                choices->is_for_children ? "" : " (--target-processes=all takes children's too)",
                names);
    } else if (!showing->measured && !has_failed) {
        gt_note("nothing was measured: no launch of a kernel returned");
    }
    free(names);
}

static bool measure(struct gt_metrics_choices *choices, struct gt_exit *program_exit,
                    struct gt_error *error) {
    const struct gt_program program = gt_program_inspect(choices->program[0]);
    bool prints = !choices->record_options.output || choices->page_name || choices->page.is_csv ||
                  choices->log_file;
    const struct gt_launch_filter all = {.base = choices->filter.base};
    struct gt_showing showing = {prints ? &choices->page : NULL, &(struct gt_view){0}, &all,
                                 .measured = 0};
    struct gt_runlog log = {0};
    bool ok = run_program(choices, &program, &log, program_exit, error);
    if (ok) {
        ok = !log.traces.count || show(choices, &showing, &log.traces, error);
        if (ok && log.traces.count) {
            explain_gaps(choices, &showing, log.lacks_counters);
        }
        gt_outcome_explain(&log, choices->program[0], &program);
        gt_outcome_announce(&log.traces, !showing.measured ? "stats"
                                         : prints          ? "analyze"
                                                           : "metrics -i");
    }
    gt_outcome_require_traces(&log, &program, program_exit);
    if (log.lacks_counters && !program_exit->status) {
        program_exit->status = EXIT_FAILURE;
    }
    gt_showing_free(&showing);
    gt_runlog_free(&log);
    return ok;
}

static bool check_shown(const struct gt_showing *showing, struct gt_error *error) {
    if (!showing->measured) {
        return gt_fail(error, GT_ERROR_FILE,
                       "no launch there has hardware counters; gtrace metrics PROGRAM reads them");
    }
    if (!showing->shown) {
        return gt_fail(error, GT_ERROR_FILE,
                       "none of the %" PRIu64 " measured launches is chosen and has those metrics; "
                       "-i alone prints all that were read",
                       showing->measured);
    }
    for (size_t i = 0; i < showing->view->metric_count; i++) {
        if (!showing->view->metrics[i].was_found) {
            return gt_fail(error, GT_ERROR_FILE, "the run did not read '%s'",
                           showing->view->metrics[i].word);
        }
    }
    return true;
}

static bool import(struct gt_metrics_choices *choices, struct gt_error *error) {
    struct gt_showing showing = {&choices->page, &choices->view, &choices->filter, .measured = 0};
    struct gt_inputs inputs = {0};
    bool ok = gt_inputs_add_all(&inputs, "metrics", &choices->imports, error) &&
              show(choices, &showing, &inputs.paths, error) && check_shown(&showing, error);
    gt_showing_free(&showing);
    gt_inputs_free(&inputs);
    return ok;
}

static bool print_list(const struct gt_metrics_choices *choices, struct gt_error *error) {
    FILE *file = choices->log.file;
    if (choices->lists_sets) {
        gt_list_sets(choices->sections, file);
    } else if (choices->lists_sections) {
        gt_list_sections(choices->sections, file);
    } else if (choices->lists_metrics) {
        gt_list_metrics(choices->sections, file);
    } else {
        return choices->lists_chips ? gt_query_chips(file, error)
                                    : gt_query_metrics(&choices->query, file, error);
    }
    return true;
}

static bool act(struct gt_metrics_choices *choices, struct gt_exit *program_exit,
                struct gt_error *error) {
    if (choices->lists_sets || choices->lists_sections || choices->lists_metrics ||
        choices->lists_chips || choices->queries) {
        return gt_logfile_open(&choices->log, &(struct gt_names){0}, error) &&
               gt_logfile_close(&choices->log, print_list(choices, error), error);
    }
    if (choices->import) {
        return import(choices, error);
    }
    return *choices->program
               ? measure(choices, program_exit, error)
               : gt_fail(error, GT_ERROR_USAGE,
                         "metrics needs a program to run, or -i TRACE; see gtrace metrics --help");
}

static bool run(char **arguments, struct gt_exit *program_exit, struct gt_error *error) {
    struct gt_metrics_choices choices = {0};
    bool ok = gt_metrics_choose(&choices, arguments, error);
    if (ok && choices.help) {
        print_help();
    } else if (ok) {
        ok = act(&choices, program_exit, error);
    }
    gt_metrics_choices_free(&choices);
    return ok;
}

const struct gt_command gt_metrics_command = {"metrics", "read kernels' hardware counters", run};
