#include "tools/cmd/launch.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "formats/settings/settings.h"
#include "formats/settings/window_settings.h"
#include "tools/base/text.h"
#include "tools/session/collection.h"

const char gt_launch_help[] =
    "usage: gtrace launch [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
    "Runs a program in a session. Nothing is recorded until gtrace start, and gtrace stop writes\n"
    "the report. Run those from another terminal.\n\n"
    "      --session-new NAME   name the session (default: [default])\n"
    "      --session NAME       join the session that gtrace start made\n"
    "  -t, --trace API,...      these and the other options of gtrace record apply\n"
    "      --timing MODE\n"
    "      --cuda-graph-trace graph|node\n"
    "      --trace-fork-before-exec\n"
    "  -c, --capture-range none|cudaProfilerApi|nvtx\n"
    "  -e, --env-var A=B,...\n"
    "      --wait primary|all\n\n"
    "nsys's options for what gtrace does not do are ignored with a note.\n\n"
    "Examples:\n"
    "  gtrace launch --session-new=web --cuda-graph-trace=node python serve.py\n";

static void add_trace(void *session, const char *path) {
    gt_collection_add_trace(session, path);
}

/* The end of a duration does not end a program whose report has been written. */
static bool has_reported(void *user) {
    struct gt_session *session = user;
    gt_session_lock(session);
    gt_session_unlock(session);
    return session->state.has_collected;
}

static void take_capture_range(struct gt_session_state *state, struct gt_record_options *options) {
    if (options->capture_range) {
        snprintf(state->capture_range, sizeof state->capture_range, "%s", options->capture_range);
    }
    if (options->capture_range_end) {
        snprintf(state->capture_range_end, sizeof state->capture_range_end, "%s",
                 options->capture_range_end);
    }
    options->capture_range = *state->capture_range ? state->capture_range : NULL;
    options->capture_range_end = *state->capture_range_end ? state->capture_range_end : NULL;
}

static bool join(struct gt_session *session, struct gt_record_options *options,
                 struct gt_error *error) {
    if (session->state.launcher) {
        gt_fail(error, GT_ERROR_FILE,
                "the session %s already has a program; name another with --session-new",
                session->state.name);
        gt_session_close(session);
        return false;
    }
    take_capture_range(&session->state, options);
    return gt_session_adopt(session, error);
}

static bool create(struct gt_launch *launch, struct gt_session_state *state,
                   struct gt_record_options *options, const struct gt_afterwards *afterwards,
                   struct gt_error *error) {
    uint64_t delay_ns = 0;
    const char *output = options->output ? options->output : getenv(GT_ENV_OUTPUT);
    gt_parse_seconds(options->delay ? options->delay : "0", &delay_ns);
    state->launcher = getpid();
    state->is_collecting = state->writes_in_place = !launch->starts_later;
    state->delayed_until_ms =
        launch->starts_later ? 0 : (int64_t)((gt_session_now_ns() + delay_ns) / 1000000);
    if (!gt_session_choose_report(&state->report, launch->starts_later ? output : NULL, afterwards,
                                  error) ||
        !gt_session_create(&launch->session, state, error)) {
        return false;
    }
    take_capture_range(&launch->session.state, options);
    return gt_session_store(&launch->session, error);
}

/* The program records into the session's directory, and only while the session collects. */
static bool pause_program(struct gt_launch *launch, struct gt_record_options *options,
                          struct gt_error *error) {
    char *resume_file = gt_session_path(&launch->session, GT_SESSION_RESUME_FILE);
    for (const char *at = launch->session.directory; *at; at++) {
        gt_builder_repeat(&launch->scratch, *at, *at == '%' ? 2 : 1);
    }
    gt_builder_put(&launch->scratch, "/");
    options->output = launch->scratch.data;
    options->delay = "0";
    bool ok =
        (setenv(GT_ENV_PAUSED, "1", 1) == 0 && setenv(GT_ENV_RESUME_FILE, resume_file, 1) == 0) ||
        gt_fail(error, GT_ERROR_FILE, "cannot set " GT_ENV_PAUSED ": %s", strerror(errno));
    free(resume_file);
    return ok;
}

bool gt_launch_begin(struct gt_launch *launch, struct gt_record_options *options,
                     const struct gt_afterwards *afterwards, struct gt_runlog *log,
                     struct gt_error *error) {
    struct gt_session *session = &launch->session;
    struct gt_session_state state = {0};
    bool is_needed = launch->starts_later || launch->name || launch->new_name;
    char fallback[32] = GT_DEFAULT_SESSION;
    if (!is_needed && launch->kind == GT_LAUNCH_PLAIN) {
        return true;
    }
    if (launch->starts_later && options->user) {
        return gt_fail(error, GT_ERROR_USAGE,
                       "a session is open only to its own user, so --run-as does not work with "
                       "launch or --start-later; run gtrace as that user");
    }
    if (launch->kind != GT_LAUNCH_PAUSED) {
        snprintf(fallback, sizeof fallback, "profile-%ld", (long)getpid());
    }
    bool may_join = launch->kind == GT_LAUNCH_PAUSED && !launch->new_name;
    if (!gt_session_choose_name(&state, launch->name, launch->new_name, fallback, error) ||
        (may_join && !gt_session_open(session, state.name, false, error))) {
        return false;
    }
    if (!(session->directory ? join(session, options, error)
                             : create(launch, &state, options, afterwards, error))) {
        /* Without a place for sessions, `profile` lacks only `stop`. */
        return !is_needed;
    }
    gt_session_unlock(session);
    log->watcher = (struct gt_run_watcher){add_trace, has_reported, session};
    return !launch->starts_later || pause_program(launch, options, error);
}

/* Returns whether the session is still needed, for a later `stop`. */
static bool report_at_exit(struct gt_session *session, const struct gt_runlog *log,
                           struct gt_exit *program_exit) {
    struct gt_error error;
    if (!session->state.is_collecting || session->state.outlives_program || !log->traces.count) {
        return session->state.is_collecting && session->state.outlives_program;
    }
    if (!gt_session_stop_and_report(session, 0, &error)) {
        gt_note("%s", error.message);
        program_exit->status = program_exit->status ? program_exit->status : EXIT_FAILURE;
    }
    return session->state.is_collecting;
}

bool gt_launch_end(struct gt_launch *launch, bool has_run, struct gt_runlog *log,
                   struct gt_exit *program_exit) {
    struct gt_session *session = &launch->session;
    gt_builder_free(&launch->scratch);
    if (!session->directory) {
        return has_run;
    }
    gt_session_unlock(session);
    gt_session_lock(session);
    const struct gt_session_state *state = &session->state;
    bool is_own_result = state->writes_in_place && !state->has_collected;
    bool was_started = state->is_collecting || state->has_collected || state->is_shut_down;
    if (!is_own_result) {
        gt_names_free(&log->missed_windows);
        for (size_t i = 0; state->writes_in_place && i < log->lost_traces.count; i++) {
            gt_names_add(&log->traces, log->lost_traces.items[i]->text); /* they were moved aside */
        }
        gt_names_free(&log->lost_traces);
    }
    if (has_run && !was_started && log->traces.count) {
        gt_note("nothing was recorded: the session %s got no gtrace start", state->name);
    }
    if (!has_run || is_own_result || !report_at_exit(session, log, program_exit)) {
        gt_session_remove(session);
    }
    gt_session_close(session);
    return has_run && is_own_result;
}
