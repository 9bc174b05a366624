/* nsys's interactive commands, other than `launch`, which is a kind of `record`: `start`, `stop`,
 * `cancel`, `shutdown` and `sessions list`. */
#include "tools/cmd/sessions.h"

#include <ctype.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "formats/settings/settings.h"
#include "formats/settings/window_settings.h"
#include "tools/base/json.h"
#include "tools/base/text.h"
#include "tools/cli/command.h"
#include "tools/launcher/outcome.h"
#include "tools/save/output_names.h"
#include "tools/session/collection.h"

#define SESSION_HELP \
    "      --session NAME        the session's name or id, as in gtrace sessions list\n"

static const char start_help[] =
    "usage: gtrace start [OPTION]...\n"
    "Starts recording the program of gtrace launch or profile --start-later, until gtrace stop.\n"
    "If there is no such program yet, the next to be launched is recorded from its start.\n\n"
    "  -o, --output NAME         the report's path (default: report%n)\n"
    "  -f, --force-overwrite     replace an earlier report\n"
    "      --stats               print a summary when the report has been written\n"
    "      --export TYPE,...     export it then: sqlite, perfetto, json or html\n" SESSION_HELP
    "      --session-new NAME    make a session of that name, for gtrace launch --session\n"
    "  -c, --capture-range none|cudaProfilerApi|nvtx\n"
    "      --capture-range-end none|stop|repeat[:N]\n"
    "                            as in gtrace record; after the launch, they cannot change\n"
    "  -x, --stop-on-exit        write the report when the program ends (default: true)\n\n"
    "nsys's options for what gtrace does not do, such as -s, are ignored with a note.\n\n"
    "Examples:\n"
    "  gtrace start -o whole --stats && gtrace launch ./server\n";

static const char stop_help[] =
    "usage: gtrace stop [OPTION]...\n"
    "Stops recording a session's program, and writes the report. The program runs "
    "on.\n\n" SESSION_HELP "      --keep SECONDS        keep only so much of the end\n"
    "  -o, --output NAME         write the report there, whatever gtrace start was told\n"
    "  -f, --force-overwrite     replace an earlier report\n\n"
    "Examples:\n"
    "  gtrace start -x false && gtrace launch ./server && gtrace stop --keep 10\n";

static const char cancel_help[] =
    "usage: gtrace cancel [OPTION]...\n"
    "Stops recording a session's program, and writes no report. The program runs "
    "on.\n\n" SESSION_HELP "\n"
    "Examples:\n"
    "  gtrace start --session-new=web && gtrace cancel --session=web\n";

static const char shutdown_help[] =
    "usage: gtrace shutdown [OPTION]...\n"
    "Ends a session and its program. A recording that is in progress gets no "
    "report.\n\n" SESSION_HELP
    "      --kill SIGNAL         what the program gets: sigterm (default), sigkill, a signal's\n"
    "                            number, or none\n\n"
    "Examples:\n"
    "  gtrace start --session-new=web && gtrace shutdown --session=web\n";

static const char sessions_help[] =
    "usage: gtrace sessions list [OPTION]...\n"
    "Lists your sessions on this host: those of gtrace launch, start and profile.\n\n"
    "  -f, --output-format plain|json\n"
    "  -p, --show-header         print the header (default: true)\n\n"
    "Examples:\n"
    "  gtrace sessions list\n";

bool gt_parse_kill(const char *word, int *number, struct gt_error *error) {
    char *end = NULL;
    long value = strcasecmp(word, "none") == 0      ? 0
                 : strcasecmp(word, "sigterm") == 0 ? SIGTERM
                 : strcasecmp(word, "sigkill") == 0 ? SIGKILL
                                                    : strtol(word, &end, 10);
    *number = (int)value;
    return !end || (!*end && value >= 1 && value < NSIG) ||
           gt_fail(error, GT_ERROR_USAGE,
                   "--kill takes none, sigterm, sigkill or a signal's number, not '%s'", word);
}

static bool expand(const char *option, const char *pattern, char *out, size_t size,
                   struct gt_name_values *values, struct gt_error *error) {
    char host[HOST_NAME_MAX + 1] = "";
    char cause[256];
    gethostname(host, sizeof host - 1);
    *values = (struct gt_name_values){.host = host, .pid = getpid(), .number = 1};
    bool ok = gt_expand_name(pattern, values, out, size, cause, sizeof cause) ||
              gt_fail(error, GT_ERROR_USAGE, "%s '%.1000s': %s", option, pattern, cause);
    values->host = NULL;
    return ok;
}

bool gt_session_choose_name(struct gt_session_state *state, const char *name, const char *new_name,
                            const char *fallback, struct gt_error *error) {
    struct gt_name_values values;
    if (name && new_name) {
        return gt_fail(error, GT_ERROR_USAGE, "give --session or --session-new, not both");
    }
    if (!expand(name ? "--session" : "--session-new",
                name       ? name
                : new_name ? new_name
                           : fallback,
                state->name, sizeof state->name, &values, error)) {
        return false;
    }
    /* A name that began with a digit could be taken for an id. */
    return (new_name ? isalpha((unsigned char)*state->name) : *state->name) ||
           gt_fail(error, GT_ERROR_USAGE, "a session's name must begin with a letter, unlike '%s'",
                   state->name);
}

static void add_literally(struct gt_builder *pattern, const char *text) {
    for (; *text; text++) {
        gt_builder_repeat(pattern, *text, *text == '%' ? 2 : 1);
    }
}

/* The report is written by another command, which may have another directory and other variables.
 */
static bool choose_output(struct gt_session_report *report, const char *output,
                          struct gt_error *error) {
    struct gt_builder room = {0};
    struct gt_builder pattern = {0};
    struct gt_name_values values;
    char expanded[PATH_MAX];
    char directory[PATH_MAX] = "";
    output = report->is_as_nsys ? gt_name_as_nsys(output, &room) : output;
    bool ok =
        expand("--output", output, expanded, sizeof expanded, &values, error) &&
        (*expanded || gt_fail(error, GT_ERROR_USAGE, "--output needs a name")) &&
        (*expanded == '/' || getcwd(directory, sizeof directory) ||
         gt_fail(error, GT_ERROR_FILE, "cannot find the current directory: %s", strerror(errno)));
    if (ok) {
        add_literally(&pattern, directory);
        gt_builder_put(&pattern, *directory && directory[1] ? "/" : "");
        if (values.used_number || strstr(output, "%p")) {
            gt_builder_put(&pattern, output);
        } else {
            add_literally(&pattern, expanded);
        }
        ok = (size_t)snprintf(report->output, sizeof report->output, "%s", pattern.data) <
                 sizeof report->output ||
             gt_fail(error, GT_ERROR_USAGE, "--output '%.1000s' is too long", output);
    }
    gt_builder_free(&room);
    gt_builder_free(&pattern);
    return ok && gt_output_name_check(
                     &(struct gt_save_output){report->output, .replaces = report->replaces}, error);
}

bool gt_session_choose_report(struct gt_session_report *report, const char *output,
                              const struct gt_afterwards *afterwards, struct gt_error *error) {
    struct gt_builder exports = {0};
    *report = (struct gt_session_report){.replaces = afterwards->replaces,
                                         .prints_stats = afterwards->stats,
                                         .is_as_nsys = afterwards->is_as_nsys};
    for (size_t i = 0; i < afterwards->exports.count; i++) {
        gt_builder_printf(&exports, "%s,", afterwards->exports.items[i]);
    }
    snprintf(report->exports, sizeof report->exports, "%s", gt_builder_text(&exports));
    gt_builder_free(&exports);
    return !output || choose_output(report, output, error);
}

static void announce(const struct gt_names *paths, bool is_as_nsys) {
    if (!is_as_nsys) {
        gt_outcome_announce(paths, "stats");
        return;
    }
    puts("Generated:");
    for (size_t i = 0; i < paths->count; i++) {
        putchar('\t');
        gt_text_line(stdout, "%s", paths->items[i]->text);
    }
}

bool gt_session_stop_and_report(struct gt_session *session, uint64_t keep_ns,
                                struct gt_error *error) {
    const struct gt_session_report *report = &session->state.report;
    struct gt_afterwards afterwards = {.stats = report->prints_stats,
                                       .is_as_nsys = report->is_as_nsys,
                                       .replaces = report->replaces};
    for (const char *type = report->exports, *end; (end = strchr(type, ',')); type = end + 1) {
        gt_string_list_add(&afterwards.exports, type, (size_t)(end - type));
    }
    struct gt_names paths = {0};
    bool ok = gt_collection_stop(session, keep_ns, &paths, error);
    if (!ok) {
        gt_note("%s", error->message);
        gt_fail(error, GT_ERROR_FILE,
                "no report was written, but nothing is lost; try gtrace stop --session=%" PRIu64
                " -o NAME",
                session->id);
    } else if (!paths.count) {
        ok = gt_fail(error, GT_ERROR_FILE,
                     "there is no report: no process of the session has used the GPU");
    } else {
        gt_session_unlock(session);
        ok = gt_afterwards_print(&afterwards, &paths, error) &&
             gt_afterwards_export(&afterwards, &paths, error);
        announce(&paths, report->is_as_nsys);
    }
    gt_names_free(&paths);
    gt_string_list_free(&afterwards.exports);
    return ok;
}

static bool fail_to_find(const char *name, struct gt_error *error) {
    struct gt_session_list list;
    struct gt_builder names = {0};
    gt_sessions_list(&list, error);
    for (size_t i = 0; i < list.count; i++) {
        gt_builder_printf(&names, "%s%s", i ? ", " : "", list.items[i].state.name);
    }
    if (list.count) {
        gt_fail(error, GT_ERROR_FILE,
                "there is no session %s; give --session one of these: %.2000s", name, names.data);
    } else {
        gt_fail(error, GT_ERROR_FILE,
                "there are no active sessions; gtrace launch and gtrace profile begin one");
    }
    gt_builder_free(&names);
    gt_session_list_free(&list);
    return false;
}

static bool open_named(struct gt_session *session, const char *name, struct gt_error *error) {
    struct gt_session_state wanted;
    *session = (struct gt_session){0};
    return gt_session_choose_name(&wanted, name, NULL, GT_DEFAULT_SESSION, error) &&
           gt_session_open(session, wanted.name, true, error) &&
           (session->directory || fail_to_find(wanted.name, error));
}

/* A session without a launcher was there only for its collection. */
static void close_after_collection(struct gt_session *session) {
    if (session->directory && !session->has_launcher && !session->state.is_collecting) {
        gt_session_remove(session);
    }
    gt_session_close(session);
}

static bool check_collecting(const struct gt_session *session, struct gt_error *error) {
    return session->state.is_collecting ||
           gt_fail(error, GT_ERROR_FILE,
                   "the session %s is not recording; gtrace start makes it begin",
                   session->state.name);
}

/* Parses the options of a command that takes no operand. */
static bool parse(const char *command, const struct gt_option *options, char **arguments,
                  struct gt_error *error) {
    struct gt_string_list operands = {0};
    bool ok = gt_options_parse(command, options, arguments, &operands, error) &&
              (!operands.count || gt_fail(error, GT_ERROR_USAGE,
                                          "%s takes only options, not '%s'; see gtrace %s --help",
                                          command, operands.items[0], command));
    gt_string_list_free(&operands);
    return ok;
}

#define HELP_OPTION(to) \
    { "help", 'h', .value = (to), .may_be_bare = true, .words = "" }

struct start_choices {
    const char *help, *output, *name, *new_name, *capture_range, *capture_range_end;
    bool stops_on_exit;
    struct gt_afterwards afterwards;
    struct gt_unsupported unsupported;
};

static bool check_capture_range(const struct start_choices *choices, struct gt_error *error) {
    if (choices->capture_range &&
        !gt_parse_trigger(choices->capture_range, &(enum gt_trigger){0})) {
        return gt_fail(error, GT_ERROR_USAGE,
                       "--capture-range takes " GT_TRIGGER_WORDS ", not '%s'",
                       choices->capture_range);
    }
    return !choices->capture_range_end ||
           gt_parse_range_end(choices->capture_range_end, &(uint64_t){0}) ||
           gt_fail(error, GT_ERROR_USAGE,
                   "--capture-range-end takes " GT_RANGE_END_WORDS ", not '%s'",
                   choices->capture_range_end);
}

/* A process reads these settings as it starts. */
static bool match_capture_range(const struct gt_session_state *state,
                                const struct start_choices *choices, struct gt_error *error) {
    enum gt_trigger triggers[2] = {GT_TRIGGER_NONE, GT_TRIGGER_NONE};
    uint64_t ranges[2] = {1, 1};
    gt_parse_trigger(state->capture_range, &triggers[0]);
    gt_parse_trigger(choices->capture_range ? choices->capture_range : state->capture_range,
                     &triggers[1]);
    gt_parse_range_end(state->capture_range_end, &ranges[0]);
    gt_parse_range_end(choices->capture_range_end ? choices->capture_range_end
                                                  : state->capture_range_end,
                       &ranges[1]);
    return (triggers[0] == triggers[1] && (!triggers[0] || ranges[0] == ranges[1])) ||
           gt_fail(error, GT_ERROR_USAGE,
                   "the capture range cannot change once the program has been launched; give "
                   "--capture-range and --capture-range-end to launch, or start before it");
}

static bool start_launched(struct gt_session *session, const struct start_choices *choices,
                           struct gt_error *error) {
    struct gt_session_state *state = &session->state;
    if (state->is_collecting) {
        return gt_fail(error, GT_ERROR_FILE, "the session %s %s", state->name,
                       gt_session_now_ns() / 1000000 < (uint64_t)state->delayed_until_ms
                           ? "starts by itself after its --delay; use --start-later in its place"
                           : "is already recording; gtrace stop ends that");
    }
    /* The options of `profile --start-later` apply to its first report, unless these differ. */
    struct gt_session_report earlier = state->report;
    bool inherits = *earlier.output && !state->has_collected;
    struct gt_afterwards afterwards = choices->afterwards;
    afterwards.replaces |= inherits && earlier.replaces;
    afterwards.stats |= inherits && earlier.prints_stats;
    const char *output = choices->output ? choices->output : inherits ? NULL : GT_NSYS_NAME "%n";
    if (!match_capture_range(state, choices, error) ||
        !gt_session_choose_report(&state->report, output, &afterwards, error)) {
        return false;
    }
    if (!output) {
        memcpy(state->report.output, earlier.output, sizeof earlier.output);
    }
    if (inherits && !*state->report.exports) {
        memcpy(state->report.exports, earlier.exports, sizeof earlier.exports);
    }
    state->outlives_program = !choices->stops_on_exit;
    return gt_collection_start(session, error);
}

static bool start_before_launch(struct gt_session *session, struct gt_session_state *state,
                                const struct start_choices *choices, struct gt_error *error) {
    state->is_collecting = true;
    state->outlives_program = !choices->stops_on_exit;
    snprintf(state->capture_range, sizeof state->capture_range, "%s",
             choices->capture_range ? choices->capture_range : "");
    snprintf(state->capture_range_end, sizeof state->capture_range_end, "%s",
             choices->capture_range_end ? choices->capture_range_end : "");
    if (!gt_session_choose_report(&state->report,
                                  choices->output ? choices->output : GT_NSYS_NAME "%n",
                                  &choices->afterwards, error) ||
        !gt_session_create(session, state, error) || !gt_collection_start(session, error)) {
        return false;
    }
    gt_note("the session %s has no program yet; it records the next one that is launched in it",
            state->name);
    return true;
}

static bool start(struct start_choices *choices, struct gt_error *error) {
    struct gt_session session = {0};
    struct gt_session_state state = {0};
    bool ok = gt_session_choose_name(&state, choices->name, choices->new_name, GT_DEFAULT_SESSION,
                                     error) &&
              check_capture_range(choices, error) &&
              gt_afterwards_check(&choices->afterwards, &choices->unsupported, error) &&
              (choices->new_name || gt_session_open(&session, state.name, false, error));
    if (ok) {
        gt_unsupported_note(&choices->unsupported);
        ok = session.directory ? start_launched(&session, choices, error)
             : choices->name   ? fail_to_find(state.name, error)
                               : start_before_launch(&session, &state, choices, error);
    }
    gt_session_close(&session);
    return ok;
}

static bool run_start(char **arguments, struct gt_exit *program_exit, struct gt_error *error) {
    (void)program_exit;
    struct start_choices choices = {.stops_on_exit = true,
                                    .afterwards.is_as_nsys = gt_called_as("nsys"),
                                    .unsupported.peer = &gt_nsys_profile};
    const struct gt_option own[] = {
        HELP_OPTION(&choices.help),
        {"output", 'o', .value = &choices.output},
        {"force-overwrite", 'f', .on = &choices.afterwards.replaces},
        {"stats", 0, .on = &choices.afterwards.stats},
        {"export", 0, .list = &choices.afterwards.exports},
        {"session", 0, .value = &choices.name},
        {"session-new", 0, .value = &choices.new_name},
        {"capture-range", 'c', .value = &choices.capture_range},
        {"capture-range-end", 0, .value = &choices.capture_range_end},
        {"stop-on-exit", 'x', .on = &choices.stops_on_exit},
    };
    bool ok =
        parse("start", gt_unsupported_options(&choices.unsupported, own, sizeof own / sizeof *own),
              arguments, error);
    if (ok && choices.help) {
        fputs(start_help, stdout);
    } else if (ok) {
        ok = start(&choices, error);
    }
    gt_unsupported_free(&choices.unsupported);
    gt_string_list_free(&choices.afterwards.exports);
    return ok;
}

static bool run_stop(char **arguments, struct gt_exit *program_exit, struct gt_error *error) {
    (void)program_exit;
    const char *help = NULL;
    const char *name = NULL;
    const char *output = NULL;
    const char *keep = "0";
    bool replaces = false;
    uint64_t keep_ns = 0;
    const struct gt_option options[] = {
        HELP_OPTION(&help),
        {"session", 0, .value = &name},
        {"keep", 0, .value = &keep},
        {"output", 'o', .value = &output},
        {"force-overwrite", 'f', .on = &replaces},
        {0},
    };
    if (!parse("stop", options, arguments, error)) {
        return false;
    }
    if (help) {
        return fputs(stop_help, stdout) >= 0;
    }
    if (!gt_parse_seconds(keep, &keep_ns)) {
        return gt_fail(error, GT_ERROR_USAGE, "--keep takes " GT_SECONDS_WORDS ", not '%s'", keep);
    }
    struct gt_session session;
    bool ok = open_named(&session, name, error) && check_collecting(&session, error);
    session.state.report.replaces |= replaces;
    ok = ok && (!output || choose_output(&session.state.report, output, error)) &&
         gt_session_stop_and_report(&session, keep_ns, error);
    close_after_collection(&session);
    return ok;
}

static bool run_cancel(char **arguments, struct gt_exit *program_exit, struct gt_error *error) {
    (void)program_exit;
    const char *help = NULL;
    const char *name = NULL;
    const struct gt_option options[] = {HELP_OPTION(&help), {"session", 0, .value = &name}, {0}};
    if (!parse("cancel", options, arguments, error)) {
        return false;
    }
    if (help) {
        return fputs(cancel_help, stdout) >= 0;
    }
    struct gt_session session;
    bool ok = open_named(&session, name, error) && check_collecting(&session, error) &&
              gt_collection_cancel(&session, error);
    close_after_collection(&session);
    return ok;
}

static bool run_shutdown(char **arguments, struct gt_exit *program_exit, struct gt_error *error) {
    (void)program_exit;
    const char *help = NULL;
    const char *name = NULL;
    const char *word = "sigterm";
    int number = 0;
    const struct gt_option options[] = {
        HELP_OPTION(&help), {"session", 0, .value = &name}, {"kill", 0, .value = &word}, {0}};
    if (!parse("shutdown", options, arguments, error) || !gt_parse_kill(word, &number, error)) {
        return false;
    }
    if (help) {
        return fputs(shutdown_help, stdout) >= 0;
    }
    struct gt_session session;
    bool ok = open_named(&session, name, error) &&
              (!session.state.is_collecting || gt_collection_cancel(&session, error));
    session.state.is_shut_down = true;
    ok = ok && gt_session_store(&session, error);
    /* The launcher passes the signal on. */
    if (ok && number && session.has_launcher) {
        ok = kill((pid_t)session.state.launcher, number) == 0 || errno == ESRCH ||
             gt_fail(error, GT_ERROR_FILE, "cannot signal the program: %s", strerror(errno));
        session.has_launcher = !ok || number != SIGKILL;
    }
    close_after_collection(&session);
    return ok;
}

static const char *state_word(const struct gt_session_state *state) {
    if (!state->is_collecting) {
        return "Launched";
    }
    return !state->has_collected &&
                   gt_session_now_ns() / 1000000 < (uint64_t)state->delayed_until_ms
               ? "DelayedCollection"
               : "Collection";
}

static void add_row(struct gt_json *json, const struct gt_session *session) {
    char id[24];
    char age[48];
    int64_t seconds = time(NULL) - session->state.created_unix_s;
    seconds = seconds > 0 ? seconds : 0;
    int hours = seconds < 3600 ? 0 : snprintf(age, sizeof age, "%02" PRId64 ":", seconds / 3600);
    snprintf(age + hours, sizeof age - (size_t)hours, "%02" PRId64 ":%02" PRId64, seconds / 60 % 60,
             seconds % 60);
    snprintf(id, sizeof id, "%" PRIu64, session->id);
    const char *launches = session->has_launcher ? "1" : "0";
    if (!json) {
        gt_text_line(stdout, "%16s %12s %42s %6s %s", id, age, state_word(&session->state),
                     launches, session->state.name);
        return;
    }
    gt_json_begin_object(json, NULL);
    gt_json_string(json, "id", id);
    gt_json_string(json, "duration", age);
    gt_json_string(json, "state", state_word(&session->state));
    gt_json_string(json, "launch", launches);
    gt_json_name(json, "name", session->state.name);
    gt_json_bool(json, "accessible", true);
    gt_json_end(json);
}

static bool print_list(bool is_json, bool has_header, struct gt_error *error) {
    struct gt_session_list list;
    struct gt_json json = {0};
    bool ok = gt_sessions_list(&list, error);
    gt_json_begin_array(&json, NULL);
    if (ok && !is_json && has_header) {
        printf("%16s %12s %42s %6s %s\n", "ID", "TIME", "STATE", "LAUNCH", "NAME");
    }
    for (size_t i = 0; i < list.count; i++) {
        add_row(is_json ? &json : NULL, &list.items[i]);
    }
    gt_json_end(&json);
    if (ok && is_json) {
        puts(gt_builder_text(&json.text));
    }
    gt_json_free(&json);
    gt_session_list_free(&list);
    return ok;
}

static bool run_sessions(char **arguments, struct gt_exit *program_exit, struct gt_error *error) {
    (void)program_exit;
    const char *help = NULL;
    const char *format = "plain";
    bool has_header = true;
    const struct gt_option options[] = {HELP_OPTION(&help),
                                        {"output-format", 'f', .value = &format},
                                        {"show-header", 'p', .on = &has_header},
                                        {0}};
    if (!parse("sessions", options, arguments + (*arguments && strcmp(*arguments, "list") == 0),
               error)) {
        return false;
    }
    if (help) {
        return fputs(sessions_help, stdout) >= 0;
    }
    bool is_json = strcasecmp(format, "json") == 0;
    if (!is_json && strcasecmp(format, "plain") != 0) {
        return gt_fail(error, GT_ERROR_USAGE, "--output-format takes plain or json, not '%s'",
                       format);
    }
    return print_list(is_json, has_header, error);
}

const struct gt_command gt_start_command = {"start", "start recording a launched program",
                                            run_start};
const struct gt_command gt_stop_command = {"stop", "stop that, and write the report", run_stop};
const struct gt_command gt_cancel_command = {"cancel", "stop that, and write no report",
                                             run_cancel};
const struct gt_command gt_shutdown_command = {"shutdown", "end a session and its program",
                                               run_shutdown};
const struct gt_command gt_sessions_command = {"sessions", "list the sessions", run_sessions};
