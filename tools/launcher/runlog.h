/*
 * The launcher's end of the run log (formats/settings/run_log.h). Each traced process reports the
 * path of its trace there, or the reason why it has none.
 */
#ifndef GT_TOOLS_LAUNCHER_RUNLOG_H
#define GT_TOOLS_LAUNCHER_RUNLOG_H

#include <sys/types.h>

#include "formats/settings/run_log.h"
#include "tools/base/error.h"
#include "tools/base/names.h"

/* A call that is starting a driver, and has not returned. */
struct gt_init_call {
    pid_t pid;
    char function[48];
};

/* What a session needs to know of its run, and to decide. Either callback may be NULL. */
struct gt_run_watcher {
    void (*trace_begun)(void *user, const char *path);
    bool (*spares_program)(void *user); /* asked when the signal of --kill is due */
    void *user;
};

/* A zeroed structure is an empty log. Identical messages from several processes are kept once. */
struct gt_runlog {
    int socket;
    char key[GT_RUN_KEY_LENGTH + 1];
    char outer_key[GT_RUN_KEY_LENGTH + 1]; /* that of a run which this launcher is part of, or "" */
    char directory[PATH_MAX]; /* the current one; paths of traces inside it are made relative */
    pid_t child;
    struct gt_run_watcher watcher;

    struct gt_names traces;
    struct gt_names lost_traces; /* those that were reported, and are not there after the run */
    struct gt_names write_failures, init_failures, missed_windows;
    char child_trace[PATH_MAX]; /* the last trace that `child` wrote, or "" */
    pid_t *users;               /* the processes that began a trace */
    size_t user_count, user_capacity;
    struct gt_init_call *init_calls;
    size_t init_call_count, init_call_capacity;
    bool driver_started;
    bool lacks_counters;    /* some process could not read all the requested hardware counters */
    char still_running[64]; /* a process of the run that gtrace did not wait for, or "" */
};

bool gt_runlog_open(struct gt_runlog *log, struct gt_error *error);

/* Takes in the entries that have arrived. It does not wait. */
void gt_runlog_receive(struct gt_runlog *log);

/* Tells whether a process that began a trace is still running. */
bool gt_runlog_has_live_user(const struct gt_runlog *log);

/*
 * Closes the socket, and makes `traces` agree with the disk. A process on another host or in
 * another network namespace cannot report, and a program may move its trace. So this also looks for
 * the run's traces in the directories that GT_ENV_OUTPUT can mean. Then it folds the buffers of
 * killed processes into their traces.
 */
void gt_runlog_close(struct gt_runlog *log);

/*
 * Writes the signal that killed the child into the status chunk of its trace. The library installs
 * no signal handler, so the child could not record that itself.
 */
void gt_runlog_store_signal(const struct gt_runlog *log, int signal_number);

void gt_runlog_free(struct gt_runlog *log);

#endif
