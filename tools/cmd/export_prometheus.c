#include "tools/cmd/export_prometheus.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "formats/util/parse_duration.h"
#include "tools/base/monotonic.h"
#include "tools/base/text.h"
#include "tools/cli/find_pids.h"
#include "tools/cli/watch.h"
#include "tools/export/prometheus/collector.h"
#include "tools/export/prometheus/textfile.h"
#include "tools/model/unpack.h"

#define S UINT64_C(1000000000)
#define FOLLOW_INTERVAL_NS (5 * S)
#define CRON_INTERVAL_NS (60 * S)
#define SHORTEST_INTERVAL_NS (S / 10)
#define LONGEST_INTERVAL_NS (3600 * S)
/* The traces are read this often whatever the interval, to keep ahead of --max-size. */
#define REFRESH_NS S
/* Figures are stale after three intervals, but never sooner than this. */
#define SHORTEST_VALIDITY_NS (30 * S)

static bool is_prometheus(const struct gt_export_request *request) {
    return strcmp(request->exporter->name, "prometheus") == 0;
}

static bool is_to_plain_file(const struct gt_export_request *request) {
    return request->path && !gt_export_is_to_stdout(request) && !request->compression;
}

static bool choose_interval(struct gt_prometheus_choices *choices, struct gt_error *error) {
    const char *text = choices->interval;
    int64_t ns = choices->follows ? FOLLOW_INTERVAL_NS : CRON_INTERVAL_NS;
    if (text && (!gt_parse_duration(text, strlen(text), S, &ns) ||
                 ns < (int64_t)SHORTEST_INTERVAL_NS || ns > (int64_t)LONGEST_INTERVAL_NS)) {
        return gt_fail(error, GT_ERROR_USAGE, "--interval takes a time from 0.1s to 1h, not '%s'",
                       text);
    }
    choices->interval_ns = (uint64_t)ns;
    return true;
}

static bool choose_top(const char *text, size_t *top, struct gt_error *error) {
    char *end;
    long number = strtol(text, &end, 10);
    *top = (size_t)number;
    return (!*end && number >= 1 && number <= GT_LONGEST_TOP) ||
           gt_fail(error, GT_ERROR_USAGE, "--top takes a number from 1 to %d, not '%s'",
                   GT_LONGEST_TOP, text);
}

bool gt_prometheus_choose(struct gt_prometheus_choices *choices, struct gt_export_request *request,
                          struct gt_error *error) {
    const char *option = choices->follows    ? "--follow"
                         : choices->interval ? "--interval"
                         : choices->job_name ? "--job-name"
                         : choices->top      ? "--top"
                                             : NULL;
    if (!is_prometheus(request)) {
        return !option || gt_fail(error, GT_ERROR_USAGE, "%s is for prometheus, and not for %s",
                                  option, request->exporter->name);
    }
    if (gt_filter_is_set(request->filter)) {
        return gt_fail(error, GT_ERROR_USAGE,
                       "prometheus takes no filter, since its counters cover the whole run");
    }
    if (choices->follows && !is_to_plain_file(request)) {
        return gt_fail(error, GT_ERROR_USAGE, "--follow needs a plain file, as in -o job.prom");
    }
    request->job_name = choices->job_name;
    return choose_interval(choices, error) &&
           (!choices->top || choose_top(choices->top, &request->top, error));
}

/* Each operand has a watch of its own, since its traces may appear later than another's. */
struct source {
    struct gt_string_list operand;
    struct gt_watch *watch; /* NULL while the operand stands for nothing */
    struct gt_error why_none;
};

struct report {
    const struct gt_prometheus_choices *choices;
    struct source *sources;
    size_t source_count;
    struct gt_textfile file;
    struct gt_collector collector;
    char *last_problem, *last_failure; /* what has been said, so that it is said once */
};

static void list_sources(void *user, struct gt_names *paths) {
    struct report *report = user;
    for (size_t i = 0; i < report->source_count; i++) {
        struct source *source = &report->sources[i];
        if (!source->watch) {
            source->watch = gt_watch_new("export", &source->operand, &source->why_none);
        }
        if (source->watch) {
            gt_watch_list(source->watch, paths);
        }
    }
}

static void note_once(char **last, const char *text) {
    if (text && (!*last || strcmp(*last, text) != 0)) {
        gt_note("%s", text);
    }
    free(*last);
    *last = text ? gt_copy_text(text, strlen(text)) : NULL;
}

static bool write_running(struct report *report, struct gt_error *error) {
    note_once(&report->last_problem, gt_monitor_problem(report->collector.monitor));
    struct gt_exposition exposition = {0};
    gt_collector_add_running(&report->collector,
                             gt_max(3 * report->choices->interval_ns, SHORTEST_VALIDITY_NS),
                             &exposition);
    bool ok = gt_textfile_write(&report->file, &exposition, &report->collector.state, error);
    gt_exposition_free(&exposition);
    return ok;
}

/* Whether a new process may still come. A file is of one process, and a pid lasts only as long as
 * its own. */
static bool is_open_ended(const struct source *source) {
    const char *operand = source->operand.items[0];
    struct stat found;
    if (stat(operand, &found) == 0) {
        return S_ISDIR(found.st_mode);
    }
    return !gt_parse_pid(operand) || gt_pid_is_traced(gt_parse_pid(operand));
}

static bool is_over(const struct report *report) {
    if (gt_collector_count_running(&report->collector)) {
        return false;
    }
    for (size_t i = 0; i < report->source_count; i++) {
        if (is_open_ended(&report->sources[i])) {
            return false;
        }
    }
    return true;
}

static volatile sig_atomic_t is_told_to_stop;

static void stop(int signal_number) {
    (void)signal_number;
    is_told_to_stop = 1;
}

static void catch_signals(void) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        struct sigaction before;
        /* A signal that nohup or a shell has set to be ignored stays so. */
        if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN) {
            sigaction(signals[i], &(struct sigaction){.sa_handler = stop, .sa_flags = SA_RESTART},
                      NULL);
        }
    }
    /* The reader of the notes may go away. */
    signal(SIGPIPE, SIG_IGN);
}

static bool follow(struct report *report, bool is_quiet, struct gt_error *error) {
    for (size_t i = 0; i < report->source_count; i++) {
        const struct source *source = &report->sources[i];
        if (!source->watch && !is_open_ended(source)) {
            *error = source->why_none;
            return false;
        }
        if (!source->watch && !is_quiet) {
            gt_note("waiting for a trace of %s", source->operand.items[0]);
        }
    }
    if (is_over(report) && !is_quiet) {
        gt_note("no process is running, so there is nothing to follow");
    }
    catch_signals();
    if (!write_running(report, error)) {
        return false;
    }
    uint64_t due_ns = gt_monotonic_ns() + report->choices->interval_ns;
    while (!is_told_to_stop && !is_over(report)) {
        uint64_t nap_ns = gt_min(gt_saturating_sub(due_ns, gt_monotonic_ns()), REFRESH_NS);
        nanosleep(&(struct timespec){(time_t)(nap_ns / S), (long)(nap_ns % S)}, NULL);
        size_t running = gt_collector_count_running(&report->collector);
        gt_monitor_refresh(report->collector.monitor);
        if (gt_monotonic_ns() >= due_ns || is_told_to_stop ||
            gt_collector_count_running(&report->collector) != running) {
            /* A disk that is full now may have room later. Meanwhile the figures go stale. */
            note_once(&report->last_failure, write_running(report, error) ? NULL : error->message);
            due_ns = gt_monotonic_ns() + report->choices->interval_ns;
        }
    }
    return gt_textfile_withdraw(&report->file, report->collector.state.count > 0, error);
}

/* Writes the totals of processes that had all ended before any was reported. */
static bool write_finished(struct report *report, struct gt_error *error) {
    if (!gt_collector_check_range(&report->collector, error)) {
        return false;
    }
    struct gt_exposition exposition = {0};
    gt_collector_add_all(&report->collector, &exposition);
    bool ok = gt_textfile_write(&report->file, &exposition, NULL, error);
    gt_exposition_free(&exposition);
    return ok;
}

static bool report_once(struct report *report, bool is_quiet, bool *is_done,
                        struct gt_error *error) {
    size_t running = gt_collector_count_running(&report->collector);
    const struct source *missing = NULL;
    for (size_t i = 0; i < report->source_count; i++) {
        missing = report->sources[i].watch ? missing : &report->sources[i];
    }
    if (!running && !report->file.has_state) {
        *is_done = !missing && gt_monitor_count(report->collector.monitor) &&
                   !gt_monitor_problem(report->collector.monitor);
        return !*is_done || write_finished(report, error);
    }
    /* Even if traces are missing, what was reported of them must go. */
    if (!write_running(report, error)) {
        return false;
    }
    if (missing) {
        *error = missing->why_none;
        return false;
    }
    if (!running && !is_quiet) {
        gt_note("the job has ended, so %s reports nothing; another file would get its totals",
                report->file.path);
    }
    return true;
}

bool gt_prometheus_report(const struct gt_prometheus_choices *choices,
                          const struct gt_export_request *request,
                          const struct gt_string_list *operands, bool *is_done,
                          struct gt_error *error) {
    *is_done = is_prometheus(request) && is_to_plain_file(request) && operands->count;
    for (size_t i = 0; *is_done && i < operands->count; i++) {
        if (strcmp(operands->items[i], GT_STDIN_PATH) == 0) {
            *is_done = false;
            return !choices->follows ||
                   gt_fail(error, GT_ERROR_USAGE, "--follow cannot read the standard input");
        }
    }
    if (!*is_done) {
        return true;
    }
    struct report report = {
        .choices = choices,
        .sources = gt_alloc(operands->count * sizeof(struct source)),
        .source_count = operands->count,
        .collector = {.job_name = request->job_name,
                      .step_range = request->step_range,
                      .top = request->top},
    };
    for (size_t i = 0; i < operands->count; i++) {
        report.sources[i].operand = (struct gt_string_list){&operands->items[i], 1, 1};
    }
    bool ok = gt_textfile_open(&report.file, request->path, request->replace,
                               &report.collector.state, error);
    if (ok) {
        gt_collector_start(&report.collector, list_sources, &report);
        gt_monitor_refresh(report.collector.monitor);
        ok = choices->follows ? follow(&report, request->hides_progress, error)
                              : report_once(&report, request->hides_progress, is_done, error);
    }
    gt_collector_free(&report.collector);
    gt_textfile_close(&report.file);
    for (size_t i = 0; i < operands->count; i++) {
        if (report.sources[i].watch) {
            gt_watch_free(report.sources[i].watch);
        }
    }
    free(report.sources);
    free(report.last_problem);
    free(report.last_failure);
    return ok;
}
