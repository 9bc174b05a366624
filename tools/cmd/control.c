/* `gtrace control`: shows and changes the settings of running processes. */
#include "tools/control/control.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "formats/settings/settings.h"
#include "formats/settings/window_settings.h"
#include "tools/base/text.h"
#include "tools/cli/command.h"
#include "tools/cli/inputs.h"
#include "tools/table/table.h"

static const char help_text[] =
    "usage: gtrace control [OPTION]... TRACE...\n"
    "Changes what a running job records, and shows each process's settings. Without an option\n"
    "it only shows them. TRACE is a trace, a run's name, a folder or a pid.\n\n"
    "      --timing MODE       events, stamps, all, precise, sampled or off\n"
    "  -b, --backtrace auto|all|none\n"
    "                          which calls get stacks; none also ends Python stacks\n"
    "      --python-backtrace cuda|none\n"
    "                          whether calls get Python stacks\n"
    "      --pause             record nothing\n"
    "      --resume            record, even outside --delay, --duration or a capture range\n"
    "      --for TIME          how long the change lasts, such as 5s or 10m, or forever (1m)\n"
    "      --reset             go back to the settings that each process was started with\n"
    "      --timeout TIME      how long to wait for the processes to answer (5s)\n"
    "  -f, --format FORMAT     column, table, csv, tsv or json (column)\n\n"
    "Each process takes a change back by itself when its time is up. A later change of the same\n"
    "setting replaces it. Only the job's own user and root can control a job.\n\n"
    "Examples:\n"
    "  gtrace control --timing events --for 5s traces/\n"
    "  gtrace control --pause --for forever traces/\n"
    "  gtrace control --reset traces/\n";

struct options {
    const char *timing, *backtrace, *python, *lasts, *timeout, *format;
    bool pause, resume, reset, help;
};

static const char *const setting_names[GT_SETTINGS] = {"timing", "backtrace", "python",
                                                       "recording"};

static bool refuse(const char *option, const char *words, const char *value,
                   struct gt_error *error) {
    return gt_fail(error, GT_ERROR_USAGE, "--%s takes %s, not '%s'", option, words, value);
}

static bool parse_values(const struct options *options, uint64_t values_plus_1[GT_SETTINGS],
                         struct gt_error *error) {
    enum gt_timing_mode mode = GT_MODE_EVENTS;
    enum gt_backtrace backtrace = GT_BACKTRACE_AUTO;
    bool python = false;
    if (options->timing && !gt_parse_timing(options->timing, &mode)) {
        return refuse("timing", GT_TIMING_WORDS, options->timing, error);
    }
    if (options->backtrace && !gt_parse_backtrace(options->backtrace, &backtrace)) {
        return refuse("backtrace", GT_BACKTRACE_WORDS, options->backtrace, error);
    }
    if (options->python && !gt_parse_python_backtrace(options->python, &python)) {
        return refuse("python-backtrace", GT_PYTHON_BACKTRACE_WORDS, options->python, error);
    }
    if (options->pause && options->resume) {
        return gt_fail(error, GT_ERROR_USAGE, "give either --pause or --resume");
    }
    values_plus_1[GT_SETTING_TIMING] = options->timing ? mode + 1 : 0;
    values_plus_1[GT_SETTING_BACKTRACE] = options->backtrace ? backtrace + 1 : 0;
    values_plus_1[GT_SETTING_PYTHON] = options->python ? python + 1U : 0;
    values_plus_1[GT_SETTING_RECORDING] = options->pause    ? GT_RECORDING_PAUSED + 1
                                          : options->resume ? GT_RECORDING_ON + 1
                                                            : 0;
    return true;
}

static bool parse_request(const struct options *options, struct gt_control_request *request,
                          struct gt_error *error) {
    request->flags = options->reset ? GT_CONTROL_RESET : 0;
    if (!parse_values(options, request->values_plus_1, error)) {
        return false;
    }
    if (!options->lasts) {
        return true;
    }
    if (strcasecmp(options->lasts, "forever") == 0) {
        request->for_ns = GT_FOREVER;
    } else if (!gt_parse_seconds(options->lasts, &request->for_ns) || !request->for_ns) {
        return refuse("for", "a time above 0, such as 5s or 10m, or forever", options->lasts,
                      error);
    }
    return options->timing || options->backtrace || options->python || options->pause ||
           options->resume ||
           gt_fail(error, GT_ERROR_USAGE, "--for needs a change, such as --timing events");
}

static void add_time_left(struct gt_builder *text, uint64_t left_ns) {
    uint64_t seconds = (left_ns + 500000000) / 1000000000;
    if (left_ns < UINT64_C(59950000000)) {
        gt_builder_printf(text, "%.1fs", (double)left_ns / 1e9);
    } else if (seconds < 3600) {
        gt_builder_printf(text, "%" PRIu64 "m%02" PRIu64 "s", seconds / 60, seconds % 60);
    } else {
        gt_builder_printf(text, "%" PRIu64 "h%02" PRIu64 "m", seconds / 3600, seconds / 60 % 60);
    }
}

static void put_reverts(struct gt_table *table, const struct gt_control_reply *reply) {
    struct gt_builder text = {0};
    for (unsigned i = 0; i < GT_SETTINGS; i++) {
        const struct gt_setting_state *setting = &reply->settings[i];
        if (setting->left_ns) {
            gt_builder_printf(&text, "%s%s to %s in ", text.size ? ", " : "", setting_names[i],
                              gt_setting_word(i, setting->lasting));
            add_time_left(&text, setting->left_ns);
        }
    }
    gt_table_text(table, gt_builder_text(&text));
    gt_builder_free(&text);
}

static void put_row(struct gt_table *table, const struct gt_control_result *result) {
    const struct gt_control_reply *reply = &result->reply;
    const struct gt_setting_state *settings = reply->settings;
    uint64_t recording = settings[GT_SETTING_RECORDING].value;
    uint64_t backtrace = settings[GT_SETTING_BACKTRACE].value;
    gt_table_integer(table, reply->pid);
    if (reply->rank_plus_1) {
        gt_table_integer(table, reply->rank_plus_1 - 1);
    } else {
        gt_table_skip(table, 1);
    }
    gt_table_text(table, reply->host);
    gt_table_text(table, recording != GT_RECORDING_SCHEDULED
                             ? gt_setting_word(GT_SETTING_RECORDING, recording)
                         : reply->is_recording ? "scheduled (on)"
                                               : "scheduled (off)");
    gt_table_text(table, gt_setting_word(GT_SETTING_TIMING, settings[GT_SETTING_TIMING].value));
    gt_table_text(table, gt_setting_word(GT_SETTING_BACKTRACE, backtrace));
    gt_table_text(table, gt_setting_word(GT_SETTING_PYTHON, backtrace != GT_BACKTRACE_NONE &&
                                                                settings[GT_SETTING_PYTHON].value));
    put_reverts(table, reply);
    gt_table_text(table, result->path);
}

static void print_settings(const struct gt_control_result *results, size_t count,
                           const struct gt_style *style) {
    static const struct gt_column columns[] = {
        {"PID", GT_COLUMN_NUMBER},  {"Rank", GT_COLUMN_NUMBER},
        {"Host", GT_COLUMN_TEXT},   {"Recording", GT_COLUMN_TEXT},
        {"Timing", GT_COLUMN_TEXT}, {"Backtrace", GT_COLUMN_TEXT},
        {"Python", GT_COLUMN_TEXT}, {"Reverts", GT_COLUMN_TEXT},
        {"Trace", GT_COLUMN_TEXT},  {0},
    };
    bool is_html = style->format == &gt_format_hdoc || style->format == &gt_format_htable;
    struct gt_table table = {.file = stdout,
                             .style = *style,
                             .title = is_html ? "Settings" : NULL,
                             .hidden_if_empty = true};
    gt_table_begin(&table, columns);
    for (size_t i = 0; i < count; i++) {
        if (results[i].has_reply) {
            put_row(&table, &results[i]);
        }
    }
    gt_table_end(&table);
    fflush(stdout);
}

static void note_late_start(const struct gt_control_result *results, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const struct gt_setting_state *timing = &results[i].reply.settings[GT_SETTING_TIMING];
        if (results[i].has_reply && timing->started == GT_MODE_OFF &&
            timing->value != GT_MODE_OFF) {
            gt_note("the job started with --timing=off, so a GPU is timed only after the program "
                    "has waited for all its streams, and less exactly than after a start with "
                    "--timing=sampled");
            return;
        }
    }
}

/* A process that has ended is no failure while others run: a job's helpers come and go. */
static bool judge(const struct gt_control_result *results, size_t count, struct gt_error *error) {
    size_t ended = 0;
    size_t failed = 0;
    for (size_t i = 0; i < count; i++) {
        ended += results[i].outcome == GT_CONTROL_ENDED;
        failed += results[i].outcome == GT_CONTROL_FAILED;
    }
    if (ended == count) {
        return count == 1
                   ? gt_fail(error, GT_ERROR_FILE, "%s: its process is not running", results->path)
                   : gt_fail(error, GT_ERROR_FILE, "none of the %zu processes is running", count);
    }
    if (count == 1) {
        return !failed || gt_fail(error, GT_ERROR_FILE, "%s: %s", results->path, results->problem);
    }
    for (size_t i = 0; i < count; i++) {
        if (results[i].outcome != GT_CONTROL_DONE) {
            gt_note("%s: %s", results[i].path,
                    results[i].outcome == GT_CONTROL_ENDED ? "its process is not running"
                                                           : results[i].problem);
        }
    }
    return !failed || gt_fail(error, GT_ERROR_FILE, "the request failed for %zu of %zu processes",
                              failed, count - ended);
}

static bool control(const struct options *options, const struct gt_string_list *operands,
                    struct gt_error *error) {
    struct gt_control_request request = {0};
    struct gt_style style = {0};
    struct gt_inputs inputs = {0};
    uint64_t timeout_ns = GT_CONTROL_TIMEOUT_NS;
    if (options->timeout && (!gt_parse_seconds(options->timeout, &timeout_ns) || !timeout_ns)) {
        return refuse("timeout", "a time above 0, such as 5s", options->timeout, error);
    }
    bool ok = parse_request(options, &request, error) &&
              gt_style_parse(options->format ? options->format : "column", &style, error) &&
              gt_inputs_add_all(&inputs, "control", operands, error);
    if (ok) {
        struct gt_control_result *results = gt_control_send(&inputs.paths, &request, timeout_ns);
        print_settings(results, inputs.paths.count, &style);
        note_late_start(results, inputs.paths.count);
        ok = judge(results, inputs.paths.count, error);
        free(results);
    }
    gt_inputs_free(&inputs);
    return ok;
}

static bool run(char **arguments, struct gt_exit *program_exit, struct gt_error *error) {
    (void)program_exit;
    struct options chosen = {0};
    const struct gt_option options[] = {
        {"timing", .value = &chosen.timing},
        {"backtrace", 'b', .value = &chosen.backtrace},
        {"python-backtrace", .value = &chosen.python},
        {"pause", .on = &chosen.pause},
        {"resume", .on = &chosen.resume},
        {"for", .value = &chosen.lasts},
        {"reset", .on = &chosen.reset},
        {"timeout", .value = &chosen.timeout},
        {"format", 'f', .value = &chosen.format},
        {"help", 'h', .on = &chosen.help},
        {0},
    };
    struct gt_string_list operands = {0};
    bool ok = gt_options_parse("control", options, arguments, &operands, error);
    if (ok && chosen.help) {
        fputs(help_text, stdout);
    } else if (ok) {
        ok = control(&chosen, &operands, error);
    }
    gt_string_list_free(&operands);
    return ok;
}

const struct gt_command gt_control_command = {"control", "change what a running job records", run};
