#include "tools/session/collection.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/numbers.h"
#include "tools/base/text.h"
#include "tools/cli/find_pids.h"
#include "tools/control/control.h"
#include "tools/model/unpack.h"
#include "tools/save/save.h"

/* The launcher passes no signal on while it waits. */
#define LATECOMER_TIMEOUT_NS UINT64_C(1000000000)

static void append_to_list(const struct gt_session *session, const char *trace) {
    char *path = gt_session_path(session, GT_SESSION_TRACE_LIST);
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0 || write(fd, trace, strlen(trace) + 1) < 0) {
        gt_note("cannot add %s to the session: %s", trace, strerror(errno));
    }
    if (fd >= 0) {
        close(fd);
    }
    free(path);
}

struct traces {
    struct gt_names paths; /* where they are now */
    struct gt_names names; /* where they were begun, at the same index */
    struct gt_idmap ids;
};

/* Returns whether the trace is new to the list. */
static bool add_trace(struct traces *traces, const char *path, const char *name) {
    struct gt_chunk_header header;
    if (!gt_unpack_header(path, &header) || gt_idmap_get(&traces->ids, header.file.trace)) {
        return false;
    }
    gt_put(&traces->ids, header.file.trace, traces);
    gt_names_add(&traces->paths, path);
    gt_names_add(&traces->names, name);
    return true;
}

/* The launcher hears of a trace a moment after it has begun, so this also asks the processes. */
static struct traces list_traces(const struct gt_session *session) {
    struct traces traces = {0};
    char *path = gt_session_path(session, GT_SESSION_TRACE_LIST);
    FILE *list = fopen(path, "re");
    size_t capacity = 0;
    char *name = NULL;
    while (list && getdelim(&name, &capacity, '\0', list) > 0) {
        char *aside = gt_session_aside_path(session, name);
        if (!add_trace(&traces, aside, name) &&
            (!session->state.writes_in_place || !session->state.has_collected)) {
            add_trace(&traces, name, name);
        }
        free(aside);
    }
    if (list) {
        fclose(list);
    }
    free(name);
    free(path);
    struct gt_names running = {0};
    struct gt_error ignored;
    if (session->has_launcher) {
        gt_find_pid_traces(&running, (pid_t)session->state.launcher, &ignored);
    }
    for (size_t i = 0; i < running.count; i++) {
        if (add_trace(&traces, running.items[i]->text, running.items[i]->text)) {
            append_to_list(session, running.items[i]->text);
        }
    }
    gt_names_free(&running);
    return traces;
}

static void free_traces(struct traces *traces) {
    gt_names_free(&traces->paths);
    gt_names_free(&traces->names);
    gt_idmap_clear(&traces->ids, NULL);
}

/* A process that does not answer, perhaps because it is stopped, does not hold the others up. */
static void set_recording(const struct gt_names *paths, enum gt_recording recording,
                          uint64_t timeout_ns) {
    bool starts = recording != GT_RECORDING_PAUSED;
    struct gt_control_request request = {.flags = starts ? GT_CONTROL_RESTART_SCHEDULE : 0,
                                         .values_plus_1[GT_SETTING_RECORDING] = recording + 1,
                                         .for_ns = GT_FOREVER};
    struct gt_control_result *results =
        paths->count ? gt_control_send(paths, &request, timeout_ns) : NULL;
    for (size_t i = 0; i < paths->count; i++) {
        if (results[i].outcome == GT_CONTROL_FAILED) {
            gt_note("%s: %s; it %s", results[i].path, results[i].problem,
                    starts ? "is not recording" : "goes on recording");
        }
    }
    free(results);
}

bool gt_collection_start(struct gt_session *session, struct gt_error *error) {
    char *path = gt_session_path(session, GT_SESSION_RESUME_FILE);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    bool ok = fd >= 0 ? close(fd) == 0
                      : gt_fail(error, GT_ERROR_FILE, "cannot write %s: %s", path, strerror(errno));
    free(path);
    session->state.is_collecting = true;
    session->state.since_ns = session->state.has_collected ? gt_session_now_ns() : 0;
    if (!ok || !gt_session_store(session, error)) {
        return false;
    }
    struct traces traces = list_traces(session);
    set_recording(&traces.paths, GT_RECORDING_SCHEDULED, GT_CONTROL_TIMEOUT_NS);
    free_traces(&traces);
    return true;
}

static struct traces pause_all(const struct gt_session *session) {
    char *path = gt_session_path(session, GT_SESSION_RESUME_FILE);
    unlink(path);
    free(path);
    struct traces traces = list_traces(session);
    set_recording(&traces.paths, GT_RECORDING_PAUSED, GT_CONTROL_TIMEOUT_NS);
    return traces;
}

static bool move_aside(const struct gt_session *session, const char *name, struct gt_names *moved,
                       struct gt_error *error) {
    char *aside = gt_session_aside_path(session, name);
    bool ok = access(aside, F_OK) == 0 || rename(name, aside) == 0 ||
              gt_fail(error, GT_ERROR_FILE, "cannot rename %s: %s", name, strerror(errno));
    gt_names_add(moved, aside);
    free(aside);
    return ok;
}

/* Each trace goes on under a hidden name, and a closed copy takes its place. */
static bool save_in_place(const struct gt_session *session, const struct traces *traces,
                          struct gt_save_request *request, struct gt_save_result *result,
                          struct gt_error *error) {
    struct gt_names moved = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < traces->names.count; i++) {
        ok = move_aside(session, traces->names.items[i]->text, &moved, error);
    }
    request->output.paths = *request->output.name ? NULL : &traces->names;
    ok = ok && gt_save(&moved, request, result, error);
    for (size_t i = 0; !ok && i < moved.count; i++) {
        rename(moved.items[i]->text, traces->names.items[i]->text);
    }
    gt_names_free(&moved);
    return ok;
}

/* Leaves out the processes that had ended before the collection began. */
static bool save_since(const struct traces *traces, const struct gt_save_request *request,
                       struct gt_save_result *result, struct gt_error *error) {
    struct gt_names paths = {0};
    for (size_t i = 0; i < traces->paths.count; i++) {
        struct gt_member member = {.path = traces->paths.items[i]->text};
        struct gt_error ignored;
        if (!gt_member_describe(&member, &ignored) || member.alive_ns >= request->since_ns ||
            gt_is_being_written(member.path)) {
            gt_names_add(&paths, member.path);
        }
        gt_member_free(&member);
    }
    bool ok = !paths.count || gt_save(&paths, request, result, error);
    gt_names_free(&paths);
    return ok;
}

static bool end_collection(struct gt_session *session, struct gt_error *error) {
    session->state.is_collecting = false;
    session->state.has_collected = true;
    return gt_session_store(session, error);
}

bool gt_collection_stop(struct gt_session *session, uint64_t keep_ns, struct gt_names *written,
                        struct gt_error *error) {
    const struct gt_session_state *state = &session->state;
    struct gt_filter filter = {0};
    struct gt_save_result result = {0};
    struct gt_save_request request = {
        {state->report.output, .replaces = state->report.replaces},
        &filter,
        .since_ns =
            gt_max(state->since_ns, keep_ns ? gt_saturating_sub(gt_session_now_ns(), keep_ns) : 0),
        .awaits_work = true,
    };
    struct traces traces = pause_all(session);
    bool ok =
        !traces.paths.count || (state->writes_in_place && !state->has_collected
                                    ? save_in_place(session, &traces, &request, &result, error)
                                    : save_since(&traces, &request, &result, error));
    *written = result.paths;
    free_traces(&traces);
    gt_filter_free(&filter);
    return ok && end_collection(session, error);
}

bool gt_collection_cancel(struct gt_session *session, struct gt_error *error) {
    struct traces traces = pause_all(session);
    struct gt_names moved = {0};
    bool ok = true;
    for (size_t i = 0; ok && session->state.writes_in_place && i < traces.names.count; i++) {
        ok = move_aside(session, traces.names.items[i]->text, &moved, error);
    }
    gt_names_free(&moved);
    free_traces(&traces);
    return ok && end_collection(session, error);
}

/* A process of `profile` records from its start, under a name of the report. Once that report has
 * been written, the process must be kept out of it. */
void gt_collection_add_trace(struct gt_session *session, const char *path) {
    const struct gt_session_state *state = &session->state;
    struct gt_names moved = {0};
    struct gt_error ignored;
    append_to_list(session, path);
    if (gt_session_load(session) && state->writes_in_place && state->has_collected &&
        move_aside(session, path, &moved, &ignored) && !state->is_collecting) {
        set_recording(&moved, GT_RECORDING_PAUSED, LATECOMER_TIMEOUT_NS);
    }
    gt_names_free(&moved);
}
