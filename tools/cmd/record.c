/*
 * `gtrace record`: runs a program under the tracer, and then summarizes or exports its traces if
 * asked to. `gtrace profile` is the same command with nsys's default name for the trace.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/settings/settings.h"
#include "formats/settings/window_settings.h"
#include "tools/base/text.h"
#include "tools/cli/command_file.h"
#include "tools/cmd/stats.h"
#include "tools/export/export.h"
#include "tools/launcher/outcome.h"
#include "tools/launcher/traced.h"
#include "tools/model/unpack.h"
#include "tools/report/run.h"
#include "tools/symbols/own_packages.h"

struct variant {
    const char *name;
    const char *default_output; /* NULL lets the library choose the name */
    const char *default_in_words;
    bool waits_for_all; /* by default */
};

/* What to do with the traces after the program has ended. */
struct afterwards {
    bool stats;
    struct gt_string_list exports;
};

static void print_help(const struct variant *variant) {
    const char *name = variant->name;
    printf("usage: gtrace %s [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
           "Runs a program, and writes a trace for each of its processes that uses the GPU.\n\n"
           "  -o, --output NAME        the trace's path (default: %s); %%p is the\n"
           "                           pid, %%h the host, %%n a free number, %%q{VAR} a variable\n"
           "  -f, --force-overwrite    replace an earlier run's traces\n"
           "      --stats              print a summary afterwards\n"
           "      --export TYPE,...    export afterwards: sqlite, perfetto, json or html\n"
           "      --own-packages LIST  the installed Python packages that count as your own code\n"
           "      --max-size SIZE      keep only the newest SIZE of each trace, such as 64M\n"
           "      --timing MODE        events (default): events, and stamps where those do harm;\n"
           "                           stamps: cheaper on a busy GPU; all: only events;\n"
           "                           precise: the same, best for short kernels on an idle\n"
           "                           GPU; sampled: time a few and estimate the rest; off\n"
           "      --cuda-graph-trace graph|node\n"
           "                           time the nodes of some graph launches (default), or of all\n"
           "  -b, --backtrace auto|all|none\n"
           "                           which calls get stacks; auto: those that analyze needs\n"
           "      --python-backtrace cuda|none\n"
           "                           none: no Python stacks, PyTorch operators or tensors\n"
           "  -t, --trace API,...      cuda and hip are always traced; a list without nvtx or\n"
           "                           roctx leaves out the program's annotations\n"
           "      --nvtx-domain-include DOMAIN,..., --nvtx-domain-exclude DOMAIN,...\n"
           "                           record only these NVTX domains, or all but these\n"
           "  -y, --delay SECONDS      begin recording this long after the start\n"
           "  -d, --duration SECONDS   record for this long; the program then runs on, unless\n"
           "      --kill SIGNAL        sends it sigterm, sigkill or a signal's number\n"
           "  -c, --capture-range none|cudaProfilerApi|nvtx\n"
           "                           record only between cudaProfilerStart and Stop, or\n"
           "                           inside the range that -p names\n"
           "  -p, --nvtx-capture RANGE[@DOMAIN|@*]\n"
           "      --capture-range-end none|stop|repeat[:N]\n"
           "                           record to the end, the first range (default), or all or N\n"
           "      --trace-fork-before-exec\n"
           "                           also record the annotations of forked workers\n"
           "      --wait primary|all   end with the program, or with its last background process\n"
           "  -e, --env-var A=B,...    set variables for the program\n"
           "      --run-as USER        run the program as that user; only root can\n"
           "      --command-file FILE  read more options from there\n"
           "  -q, --quiet              do not name the traces afterwards\n\n"
           "nsys's options for what gtrace does not do, such as -s, are ignored with a note.\n\n"
           "Examples:\n"
           "  gtrace %s -t cuda --stats=true ./vectorAdd\n"
           "  gtrace %s -o 'traces/rank%%q{RANK}' torchrun --nproc-per-node 2 train.py\n"
           "  gtrace %s -c nvtx -p step --capture-range-end repeat:3 python train.py\n"
           "  gtrace %s --max-size 64M -- python serve.py --port 8000\n",
           name, variant->default_in_words, name, name, name, name);
}

static bool print_nsys_reports(const struct gt_names *traces, struct gt_error *error) {
    struct gt_filter filter = {0};
    struct gt_stats_choices choices = {.command = "stats", .run.filter = &filter};
    for (size_t i = 0; i < traces->count; i++) {
        const char *path = traces->items[i]->text;
        gt_string_list_add(&choices.operands, path, strlen(path));
    }
    bool ok = gt_stats_as_nsys(&choices, error);
    gt_stats_choices_free(&choices);
    return ok;
}

static bool print_summary(const struct gt_names *traces, struct gt_error *error) {
    const struct gt_request summary = {&gt_nvprof_summary, .style.format = &gt_format_column};
    bool ok = gt_called_as("nsys")
                  ? print_nsys_reports(traces, error)
                  : gt_run_reports(traces, &summary, 1, (struct gt_run_options){0}, error);
    fflush(stdout);
    return ok;
}

static bool wants_results(const struct afterwards *afterwards) {
    struct gt_error ignored;
    bool wants = afterwards->stats;
    for (size_t i = 0; i < afterwards->exports.count; i++) {
        wants = wants || gt_exporter_find(afterwards->exports.items[i], &ignored);
    }
    return wants;
}

static bool check_exports(const struct gt_string_list *types, struct gt_unsupported *unsupported,
                          struct gt_error *error) {
    for (size_t i = 0; i < types->count; i++) {
        const char *type = types->items[i];
        if (gt_unsupported_is_export(type)) {
            gt_unsupported_add(unsupported, "export", type);
        } else if (strcasecmp(type, "none") != 0 && !gt_exporter_find(type, error)) {
            return false;
        }
    }
    return true;
}

/* Returns the name of the trace that sorts first, without its extension. The order in which the
 * processes began is a matter of chance. */
static char *first_stem(const struct gt_names *traces) {
    char *first = NULL;
    for (size_t i = 0; i < traces->count; i++) {
        char *stem = gt_copy_text(traces->items[i]->text, gt_stem_length(traces->items[i]->text));
        bool is_first = !first || strverscmp(stem, first) < 0;
        free(is_first ? first : stem);
        first = is_first ? stem : first;
    }
    return first;
}

/*
 * Writes the exports for --export: one file of each type for the whole run, named after the first
 * trace.
 */
static bool export_traces(const struct gt_record_options *record_options,
                          const struct afterwards *afterwards, const struct gt_names *traces,
                          struct gt_error *error) {
    bool ok = true;
    for (size_t i = 0; ok && traces->count && i < afterwards->exports.count; i++) {
        const struct gt_exporter *exporter = gt_exporter_find(afterwards->exports.items[i], error);
        if (!exporter) {
            continue;
        }
        char *stem = first_stem(traces);
        char *path = gt_exporter_path(exporter, stem);
        free(stem);
        const struct gt_export_request request = {.exporter = exporter,
                                                  .path = path,
                                                  .replace = record_options->force,
                                                  .hides_progress = record_options->quiet,
                                                  .hides_notes = afterwards->stats || i > 0};
        ok = gt_export_traces(traces, &request, error);
        if (ok && !record_options->quiet && gt_rank() <= 0) {
            gt_note("exported %s", path);
        }
        free(path);
    }
    return ok;
}

static bool run_and_report(const struct gt_record_options *record_options,
                           const struct afterwards *afterwards, char **arguments,
                           struct gt_exit *program_exit, struct gt_error *error) {
    const struct gt_program program = gt_program_inspect(arguments[0]);
    struct gt_runlog log = {0};
    bool ok = gt_run_traced(record_options, arguments, &program, &log, program_exit, error);
    if (ok) {
        if (wants_results(afterwards)) {
            gt_outcome_require_traces(&log, &program, program_exit);
        }
        if (afterwards->stats && log.traces.count && !print_summary(&log.traces, error)) {
            gt_note("%s", error->message);
            program_exit->status = program_exit->status ? program_exit->status : EXIT_FAILURE;
        }
        ok = export_traces(record_options, afterwards, &log.traces, error);
        gt_outcome_explain(&log, arguments[0], &program);
        gt_outcome_announce(&log.traces, "stats");
    }
    gt_runlog_free(&log);
    return ok;
}

/* The command line, as it was typed. */
struct choices {
    struct gt_record_options record;
    struct afterwards afterwards;
    const char *help, *wait, *kill, *stops_at_range_end;
    struct gt_string_list command_files;
    struct gt_string_list file_words; /* the options' values may point into these */
    struct gt_builder output;
    struct gt_unsupported unsupported;
};

/* Returns the program's command line, or NULL. Options on the command line override a file's. */
static char **parse(const char *command, const struct gt_option *options, char **arguments,
                    struct choices *choices, struct gt_error *error) {
    char **program = gt_options_parse_leading(command, options, arguments, error);
    if (!program || !choices->command_files.count) {
        return program;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < choices->command_files.count; i++) {
        ok = gt_command_file_read(choices->command_files.items[i], &choices->file_words, error);
    }
    bool names_apis = choices->record.apis.count;
    gt_record_options_free(&choices->record);
    gt_string_list_free(&choices->afterwards.exports);
    ok = ok && gt_options_parse_words(command, options, &choices->file_words, error);
    if (names_apis) {
        gt_string_list_free(&choices->record.apis);
    }
    return ok ? gt_options_parse_leading(command, options, arguments, error) : NULL;
}

/* Turns what only nsys has into gtrace's own options, or adds it to the note. */
static bool translate(struct choices *choices, struct gt_error *error) {
    struct gt_record_options *record = &choices->record;
    if (record->capture_range && strcasecmp(record->capture_range, "hotkey") == 0) {
        gt_unsupported_add(&choices->unsupported, "capture-range", record->capture_range);
        record->capture_range = NULL;
    }
    if (record->python_backtrace && !*record->python_backtrace) {
        record->python_backtrace = "cuda";
    }
    const char *word = choices->stops_at_range_end;
    bool stops = true;
    if (word && *word && !gt_parse_switch(word, &stops)) {
        return gt_fail(error, GT_ERROR_USAGE, "--stop-on-range-end takes true or false, not '%s'",
                       word);
    }
    if (word && !record->capture_range_end) {
        record->capture_range_end = stops ? "stop" : "none";
    }
    return true;
}

/* The launcher knows when a duration ends, but not when a capture range does. */
static bool choose_kill(struct choices *choices, struct gt_error *error) {
    struct gt_record_options *record = &choices->record;
    const char *word = choices->kill ? choices->kill : gt_called_as("nsys") ? "sigterm" : "none";
    if (strcasecmp(word, "none") == 0) {
        return true;
    }
    char *end = NULL;
    long number = strcasecmp(word, "sigterm") == 0   ? SIGTERM
                  : strcasecmp(word, "sigkill") == 0 ? SIGKILL
                                                     : strtol(word, &end, 10);
    if ((end && *end) || number < 1 || number >= NSIG) {
        return gt_fail(error, GT_ERROR_USAGE,
                       "--kill takes none, sigterm, sigkill or a signal's number, not '%s'", word);
    }
    uint64_t delay_ns = 0;
    uint64_t duration_ns = 0;
    gt_parse_seconds(record->delay ? record->delay : "0", &delay_ns);
    gt_parse_seconds(record->duration ? record->duration : "0", &duration_ns);
    if (record->capture_range && strcasecmp(record->capture_range, "none") != 0) {
        if (choices->kill) {
            gt_unsupported_add(&choices->unsupported, "kill", word);
        }
    } else if (duration_ns) {
        record->kill_signal = (int)number;
        record->kill_after_ms = (int64_t)((delay_ns + duration_ns) / 1000000);
    }
    return true;
}

/* A script that calls nsys goes on to use NAME.nsys-rep and, after --stats, NAME.sqlite. */
static void name_files_as_nsys(struct choices *choices) {
    const char *name = choices->record.output;
    if (name && !*gt_trace_extension(name, strlen(name)) && *basename(name) &&
        strspn(basename(name), ".") != strlen(basename(name))) {
        gt_builder_printf(&choices->output, "%s.nsys-rep", name);
        choices->record.output = choices->output.data;
    }
    struct gt_string_list *exports = &choices->afterwards.exports;
    bool lacks_database = choices->afterwards.stats;
    for (size_t i = 0; i < exports->count; i++) {
        lacks_database = lacks_database && strcasecmp(exports->items[i], "sqlite") != 0;
    }
    if (lacks_database) {
        gt_string_list_add(exports, "sqlite", strlen("sqlite"));
    }
}

static bool act(const struct variant *variant, struct choices *choices, char **program,
                struct gt_exit *program_exit, struct gt_error *error) {
    if (choices->help) {
        print_help(variant);
        return true;
    }
    if (!*program) {
        return gt_fail(error, GT_ERROR_USAGE, "%s needs a program to run; see gtrace %s --help",
                       variant->name, variant->name);
    }
    if (gt_called_as("nsys")) {
        name_files_as_nsys(choices);
    }
    choices->record.wait = variant->waits_for_all                ? GT_WAIT_ALL
                           : wants_results(&choices->afterwards) ? GT_WAIT_GPU_USERS
                                                                 : GT_WAIT_PRIMARY;
    if (!gt_wait_parse(choices->wait, &choices->record.wait, error) || !translate(choices, error) ||
        !gt_record_options_check(&choices->record, &choices->unsupported, error) ||
        !choose_kill(choices, error) ||
        !check_exports(&choices->afterwards.exports, &choices->unsupported, error)) {
        return false;
    }
    gt_unsupported_note(&choices->unsupported);
    return run_and_report(&choices->record, &choices->afterwards, program, program_exit, error);
}

static bool run(const struct variant *variant, char **arguments, struct gt_exit *program_exit,
                struct gt_error *error) {
    struct choices choices = {gt_record_options_inherit(), .unsupported.peer = &gt_nsys_profile};
    struct gt_record_options *record = &choices.record;
    const char *inherited_output = getenv(GT_ENV_OUTPUT);
    record->output = inherited_output && *inherited_output ? NULL : variant->default_output;
    const struct gt_option own[] = {
        {"help", 'h', .value = &choices.help, .may_be_bare = true, .words = ""},
        {"output", 'o', .value = &record->output},
        {"force-overwrite", 'f', .on = &record->force},
        {"stats", 0, .on = &choices.afterwards.stats},
        {"export", 0, .list = &choices.afterwards.exports},
        {"own-packages", 0, .take = gt_own_packages_add},
        {"max-size", 0, .value = &record->max_size},
        {"timing", 0, .value = &record->timing},
        {"cuda-graph-trace", 0, .value = &record->graph_trace},
        {"backtrace", 'b', .value = &record->backtrace},
        {"python-backtrace", 0, .value = &record->python_backtrace, .may_be_bare = true,
         .words = "cuda none true false all auto"},
        {"trace", 't', .list = &record->apis},
        {"nvtx-domain-include", 0, .value = &record->included_domains},
        {"nvtx-domain-exclude", 0, .value = &record->excluded_domains},
        {"quiet", 'q', .on = &record->quiet},
        {"delay", 'y', .value = &record->delay},
        {"duration", 'd', .value = &record->duration},
        {"capture-range", 'c', .value = &record->capture_range},
        {"capture-range-end", 0, .value = &record->capture_range_end},
        {"stop-on-range-end", 0, .value = &choices.stops_at_range_end, .may_be_bare = true,
         .words = "true false"},
        {"nvtx-capture", 'p', .value = &record->nvtx_capture},
        {"trace-fork-before-exec", 0, .on = &record->traces_forks},
        {"kill", 0, .value = &choices.kill},
        {"wait", 0, .value = &choices.wait},
        {"env-var", 'e', .list = &record->variables},
        {"run-as", 0, .value = &record->user},
        {"command-file", 0, .list = &choices.command_files},
    };
    const struct gt_option *options =
        gt_unsupported_options(&choices.unsupported, own, sizeof own / sizeof *own);
    char **program = parse(variant->name, options, arguments, &choices, error);
    bool ok = program && act(variant, &choices, program, program_exit, error);
    gt_unsupported_free(&choices.unsupported);
    gt_builder_free(&choices.output);
    gt_string_list_free(&choices.file_words);
    gt_string_list_free(&choices.command_files);
    gt_string_list_free(&choices.afterwards.exports);
    gt_record_options_free(record);
    return ok;
}

static bool run_record(char **arguments, struct gt_exit *program_exit, struct gt_error *error) {
    static const struct variant variant = {"record", NULL, "program name and pid", false};
    return run(&variant, arguments, program_exit, error);
}

static bool run_profile(char **arguments, struct gt_exit *program_exit, struct gt_error *error) {
    static const struct variant variant = {"profile", "report%n", "report%n", true};
    return run(&variant, arguments, program_exit, error);
}

const struct gt_command gt_record_command = {"record", "run a program and trace it", run_record};
const struct gt_command gt_profile_command = {
    "profile", "the same, with nsys's default name (report1.gtrace)", run_profile};
