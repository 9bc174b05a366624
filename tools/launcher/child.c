#include "tools/launcher/child.h"

#include <errno.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/launcher/job_control.h"
#include "tools/launcher/relay.h"

enum {
    STATUS_NOT_RUNNABLE = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL_BASE = 128,
};

struct child {
    pid_t pid;
    const char *user; /* NULL for gtrace's own */
    int signals;      /* a signalfd */
    sigset_t inherited_mask;
    struct sigaction inherited_action; /* for SIGCHLD */
    struct gt_relay relay;
    int kill_signal;
    int64_t kill_ms;
};

void gt_child_die_by_signal(int signal_number) {
    /* Unlike an RLIMIT_CORE of 0, this also prevents core dumps that are piped to a collector. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(signal_number, SIG_DFL);
    gt_job_control_raise(signal_number);
}

/* Returns 0 or an errno. */
static int become(const char *name) {
    const struct passwd *user = getpwnam(name);
    if (!user) {
        return EINVAL;
    }
    bool ok = user->pw_uid == getuid() || (initgroups(name, user->pw_gid) == 0 &&
                                           setgid(user->pw_gid) == 0 && setuid(user->pw_uid) == 0);
    return ok ? 0 : errno;
}

/*
 * Runs in the forked child. Executes the program once a byte arrives on `socket`, and answers with
 * errno if that fails.
 */
static _Noreturn void exec_program(const struct child *child, char **arguments, int socket) {
    int failure = child->user ? become(child->user) : 0;
    /*
     * Die if gtrace dies. SIGKILL cannot be passed on, and the program must not stay behind and
     * hold the GPU.
     */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    char go;
    if (read(socket, &go, 1) != 1) {
        _exit(STATUS_NOT_RUNNABLE);
    }
    sigaction(SIGCHLD, &child->inherited_action, NULL);
    sigprocmask(SIG_SETMASK, &child->inherited_mask, NULL);
    if (!failure) {
        execvp(arguments[0], arguments);
        failure = errno;
    }
    _exit(write(socket, &failure, sizeof failure) > 0 ? STATUS_NOT_RUNNABLE : STATUS_NOT_FOUND);
}

/*
 * Returns 0, or the errno that kept the program from starting. The program's process is older than
 * the witnesses, so that it has every signal that they see. It runs only once they are ready.
 */
static int start(struct child *child, char **arguments) {
    int ends[2];
    if (child->signals < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return errno;
    }
    child->pid = fork();
    if (child->pid == 0) {
        close(ends[0]);
        exec_program(child, arguments, ends[1]);
    }
    close(ends[1]);
    int failure = 0;
    if (child->pid < 0 || !gt_relay_start(&child->relay, child->pid, child->signals, arguments)) {
        failure = errno;
    } else if (send(ends[0], "", 1, MSG_NOSIGNAL) == 1) {
        recv(ends[0], &failure, sizeof failure, 0);
    }
    if (failure && child->pid > 0) {
        gt_relay_end(&child->relay);
        kill(child->pid, SIGKILL);
        waitpid(child->pid, NULL, 0);
    }
    close(ends[0]);
    return failure;
}

/* Reaps the children that have ended. Returns whether the program is among them. */
static bool reap(pid_t program, int *status) {
    pid_t pid;
    while ((pid = waitpid(-1, status, WNOHANG)) > 0 && pid != program) {
    }
    return pid == program;
}

/* Sends the signal of --kill once it is due. Returns `timeout_ms`, shortened to end by then. */
static int kill_when_due(struct child *child, const struct gt_run_watcher *watcher,
                         int timeout_ms) {
    if (!child->kill_signal) {
        return timeout_ms;
    }
    int64_t left_ms = child->kill_ms - gt_relay_now_ms();
    if (left_ms <= 0) {
        if (!watcher->spares_program || !watcher->spares_program(watcher->user)) {
            kill(child->pid, child->kill_signal);
            child->relay.asked_to_end = true;
        }
        child->kill_signal = 0;
        return timeout_ms;
    }
    int64_t most_ms = timeout_ms < 0 ? INT_MAX : timeout_ms;
    return (int)(left_ms < most_ms ? left_ms : most_ms);
}

static int wait_for_program(struct child *child, struct gt_runlog *log) {
    struct gt_relay *relay = &child->relay;
    int status = 0;
    for (int timeout_ms = gt_relay_step(relay); !reap(child->pid, &status);
         timeout_ms = gt_relay_step(relay)) {
        if (timeout_ms < 0) {
            gt_job_control_follow(child->pid, relay->asked_to_stop);
        }
        struct pollfd inputs[] = {
            {child->signals, POLLIN, 0},
            {log->socket, POLLIN, 0},
            {relay->witnesses[GT_WITNESS_INSIDE].socket, POLLIN, 0},
            {relay->witnesses[GT_WITNESS_OUTSIDE].socket, POLLIN, 0},
        };
        poll(inputs, sizeof inputs / sizeof *inputs,
             kill_when_due(child, &log->watcher, timeout_ms));
        gt_runlog_receive(log);
    }
    gt_relay_end(relay);
    gt_job_control_end(child->pid);
    return status;
}

static bool fail_to_run(const char *name, int failure, struct gt_exit *program_exit,
                        struct gt_error *error) {
    program_exit->status = failure == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE;
    if (failure == ENOENT && access(name, X_OK) == 0) {
        return strchr(name, '/')
                   ? gt_fail(error, GT_ERROR_FILE,
                             "cannot run %s: the interpreter or loader that it names is missing",
                             name)
                   : gt_fail(error, GT_ERROR_FILE, "cannot run %s: it is not on the PATH; try ./%s",
                             name, name);
    }
    return gt_fail(error, GT_ERROR_FILE, "cannot run %s: %s", name, strerror(failure));
}

static void hold_signals(struct child *child) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &child->inherited_mask);
    child->signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
    /* SIGCHLD may be inherited as ignored, and then waitpid could not get the exit status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child->inherited_action);
}

static void release_signals(const struct child *child) {
    if (child->signals >= 0) {
        close(child->signals);
    }
    /* If our output is a closed pipe, SIGPIPE must not replace the program's exit status. */
    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_SETMASK, &child->inherited_mask, NULL);
}

bool gt_child_run(char **arguments, const struct gt_record_options *options, struct gt_runlog *log,
                  struct gt_exit *program_exit, struct gt_error *error) {
    struct child child = {.user = options->user,
                          .kill_signal = options->kill_signal,
                          .kill_ms = gt_relay_now_ms() + options->kill_after_ms};
    struct gt_orphans orphans = {0};
    hold_signals(&child);
    gt_orphans_adopt(&orphans);
    int failure = start(&child, arguments);
    if (!failure) {
        log->child = child.pid;
        int status = wait_for_program(&child, log);
        program_exit->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        program_exit->status =
            WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
        gt_orphans_wait(&orphans, child.relay.asked_to_end ? GT_WAIT_PRIMARY : options->wait,
                        child.signals, log);
    }
    gt_orphans_free(&orphans);
    release_signals(&child);
    return !failure || fail_to_run(arguments[0], failure, program_exit, error);
}
