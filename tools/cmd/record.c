/*
 * `gtrace record`: runs a program under the tracer, and then summarizes or exports its traces if
 * asked to. `gtrace profile` is the same command with nsys's default name for the trace, and in a
 * session. `gtrace launch` records nothing until `gtrace start`.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/settings/settings.h"
#include "formats/settings/window_settings.h"
#include "tools/base/text.h"
#include "tools/cli/command_file.h"
#include "tools/cmd/launch.h"
#include "tools/launcher/outcome.h"
#include "tools/launcher/traced.h"
#include "tools/symbols/own_packages.h"

struct variant {
    const char *name;
    const char *default_output; /* NULL lets the library choose the name */
    const char *default_in_words;
    bool waits_for_all; /* by default */
    enum gt_launch_kind kind;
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
           "      --trace-fork-before-exec  also record the annotations of forked workers\n"
           "  -Y, --start-later, --session-new NAME  wait for gtrace start; name the session\n"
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

/* The command line, as it was typed. */
struct choices {
    struct gt_record_options record;
    struct gt_afterwards afterwards;
    struct gt_launch launch;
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

/* The launcher knows when a duration ends, unless that depends on a capture range or on `start`. */
static bool choose_kill(struct choices *choices, struct gt_error *error) {
    struct gt_record_options *record = &choices->record;
    const char *word = choices->kill ? choices->kill : gt_called_as("nsys") ? "sigterm" : "none";
    int number = 0;
    if (!gt_parse_kill(word, &number, error)) {
        return false;
    }
    uint64_t delay_ns = 0;
    uint64_t duration_ns = 0;
    gt_parse_seconds(record->delay ? record->delay : "0", &delay_ns);
    gt_parse_seconds(record->duration ? record->duration : "0", &duration_ns);
    if (choices->launch.starts_later ||
        (record->capture_range && strcasecmp(record->capture_range, "none") != 0)) {
        if (choices->kill && number) {
            gt_unsupported_add(&choices->unsupported, "kill", word);
        }
    } else if (duration_ns) {
        record->kill_signal = number;
        record->kill_after_ms = (int64_t)((delay_ns + duration_ns) / 1000000);
    }
    return true;
}

static bool report(const struct gt_afterwards *afterwards, struct gt_runlog *log, const char *name,
                   const struct gt_program *program, struct gt_exit *program_exit,
                   struct gt_error *error) {
    if (gt_afterwards_wants_results(afterwards)) {
        gt_outcome_require_traces(log, program, program_exit);
    }
    if (!gt_afterwards_print(afterwards, &log->traces, error)) {
        gt_note("%s", error->message);
        program_exit->status = program_exit->status ? program_exit->status : EXIT_FAILURE;
    }
    bool ok = gt_afterwards_export(afterwards, &log->traces, error);
    gt_outcome_explain(log, name, program);
    gt_outcome_announce(&log->traces, "stats");
    return ok;
}

static bool run_and_report(struct choices *choices, char **arguments, struct gt_exit *program_exit,
                           struct gt_error *error) {
    const struct gt_program program = gt_program_inspect(arguments[0]);
    struct gt_launch *launch = &choices->launch;
    struct gt_runlog log = {0};
    bool ok = gt_launch_begin(launch, &choices->record, &choices->afterwards, &log, error) &&
              gt_run_traced(&choices->record, arguments, &program, &log, program_exit, error);
    if (gt_launch_end(launch, ok, &log, program_exit)) {
        ok = report(&choices->afterwards, &log, arguments[0], &program, program_exit, error);
    } else if (ok) {
        gt_outcome_explain(&log, arguments[0], &program);
    }
    gt_runlog_free(&log);
    return ok;
}

static bool act(const struct variant *variant, struct choices *choices, char **program,
                struct gt_exit *program_exit, struct gt_error *error) {
    if (choices->help && variant->kind == GT_LAUNCH_PAUSED) {
        return fputs(gt_launch_help, stdout) >= 0;
    }
    if (choices->help) {
        print_help(variant);
        return true;
    }
    if (!*program) {
        return gt_fail(error, GT_ERROR_USAGE, "%s needs a program to run; see gtrace %s --help",
                       variant->name, variant->name);
    }
    struct gt_afterwards *afterwards = &choices->afterwards;
    afterwards->is_as_nsys = gt_called_as("nsys");
    afterwards->replaces = choices->record.force;
    afterwards->is_quiet = choices->record.quiet;
    if (afterwards->is_as_nsys) {
        choices->record.output = gt_name_as_nsys(choices->record.output, &choices->output);
    }
    choices->launch.kind = variant->kind;
    choices->launch.starts_later |= variant->kind == GT_LAUNCH_PAUSED;
    choices->record.wait = variant->waits_for_all                    ? GT_WAIT_ALL
                           : gt_afterwards_wants_results(afterwards) ? GT_WAIT_GPU_USERS
                                                                     : GT_WAIT_PRIMARY;
    if (!gt_wait_parse(choices->wait, &choices->record.wait, error) || !translate(choices, error) ||
        !gt_record_options_check(&choices->record, &choices->unsupported, error) ||
        !choose_kill(choices, error) ||
        !gt_afterwards_check(afterwards, &choices->unsupported, error)) {
        return false;
    }
    gt_unsupported_note(&choices->unsupported);
    return run_and_report(choices, program, program_exit, error);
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
        {"session-new", 0, .value = &choices.launch.new_name},
        {"session", 0, .value = &choices.launch.name},
        {"start-later", 'Y', .on = &choices.launch.starts_later},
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
    static const struct variant variant = {"record", NULL, "program name and pid", false,
                                           GT_LAUNCH_PLAIN};
    return run(&variant, arguments, program_exit, error);
}

static bool run_profile(char **arguments, struct gt_exit *program_exit, struct gt_error *error) {
    static const struct variant variant = {"profile", "report%n", "report%n", true,
                                           GT_LAUNCH_IN_SESSION};
    return run(&variant, arguments, program_exit, error);
}

static bool run_launch(char **arguments, struct gt_exit *program_exit, struct gt_error *error) {
    static const struct variant variant = {"launch", NULL, NULL, true, GT_LAUNCH_PAUSED};
    return run(&variant, arguments, program_exit, error);
}

const struct gt_command gt_launch_command = {
    "launch", "run a program in a session, as nsys does, and record nothing yet", run_launch};
const struct gt_command gt_record_command = {"record", "run a program and trace it", run_record};
const struct gt_command gt_profile_command = {
    "profile", "the same, with nsys's default name (report1.gtrace)", run_profile};
