#include "tools/launcher/child.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_NOT_RUNNABLE = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL_BASE = 128,
};

void gt_child_hold_signals(struct gt_child *child) {
    sigfillset(&child->held);
    /*
     * SIGTTIN and SIGTTOU stay unblocked. The terminal sends them to stop the whole process group,
     * and gtrace must stop along with the program.
     */
    sigdelset(&child->held, SIGTTIN);
    sigdelset(&child->held, SIGTTOU);
    sigprocmask(SIG_BLOCK, &child->held, &child->inherited_mask);
}

void gt_child_release_signals(const struct gt_child *child) {
    /* If our output is a closed pipe, SIGPIPE must not replace the program's exit status. */
    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_SETMASK, &child->inherited_mask, NULL);
}

/* Delivers a blocked signal to this process, by unblocking it for a moment. */
static void raise_unblocked(int signal_number) {
    sigset_t only;
    sigset_t before;
    sigemptyset(&only);
    sigaddset(&only, signal_number);
    sigprocmask(SIG_UNBLOCK, &only, &before);
    raise(signal_number);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

void gt_child_die_by_signal(int signal_number) {
    /* Unlike an RLIMIT_CORE of 0, this also prevents core dumps that are piped to a collector. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(signal_number, SIG_DFL);
    raise_unblocked(signal_number);
}

/* Tells whether a signal needs no forwarding, because the program got it too or sent it itself. */
static bool program_has_signal(pid_t pid, const siginfo_t *info) {
    if (info->si_code != SI_KERNEL) {
        return info->si_pid == pid;
    }
    int number = info->si_signo;
    /*
     * The terminal sends these signals to the whole foreground process group. The exception is a
     * SIGHUP when gtrace is the session leader, which goes to the leader alone.
     */
    bool to_group = number == SIGINT || number == SIGQUIT || number == SIGTSTP ||
                    number == SIGWINCH || (number == SIGHUP && getsid(0) != getpid());
    return to_group && getpgid(pid) == getpgrp();
}

static int wait_forwarding(const struct gt_child *child) {
    int status = 0;
    while (waitpid(child->pid, &status, WNOHANG) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(&child->held, &info);
        if (number > 0 && number != SIGCHLD && !program_has_signal(child->pid, &info)) {
            kill(child->pid, number);
        }
        if (number == SIGTSTP) {
            raise_unblocked(SIGTSTP);
        }
    }
    return status;
}

/*
 * Runs in the forked child, and executes the program. If that fails, writes errno to the pipe
 * `report`.
 */
static _Noreturn void exec_program(const struct gt_child *child, char **arguments, pid_t parent,
                                   const struct sigaction *inherited_action, int report) {
    /*
     * Die if gtrace dies. SIGKILL cannot be forwarded, and the program must not stay behind and
     * hold the GPU.
     */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) {
        raise(SIGKILL);
    }
    sigaction(SIGCHLD, inherited_action, NULL);
    sigprocmask(SIG_SETMASK, &child->inherited_mask, NULL);
    execvp(arguments[0], arguments);
    int failure = errno;
    _exit(write(report, &failure, sizeof failure) > 0 ? STATUS_NOT_RUNNABLE : STATUS_NOT_FOUND);
}

/* Returns 0, or the errno that kept the program from starting. */
static int start(struct gt_child *child, char **arguments) {
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0) {
        return errno;
    }
    /* SIGCHLD may be inherited as ignored, and then waitpid could not get the exit status. */
    struct sigaction inherited_action;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited_action);
    pid_t parent = getpid();
    child->pid = fork();
    if (child->pid == 0) {
        exec_program(child, arguments, parent, &inherited_action, report[1]);
    }
    int failure = child->pid < 0 ? errno : 0;
    close(report[1]);
    if (!failure && read(report[0], &failure, sizeof failure) > 0) {
        waitpid(child->pid, NULL, 0);
    }
    close(report[0]);
    return failure;
}

bool gt_child_run(struct gt_child *child, char **arguments, struct gt_exit *program_exit,
                  struct gt_error *error) {
    const char *name = arguments[0];
    int failure = start(child, arguments);
    if (failure) {
        program_exit->status = failure == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE;
        if (failure == ENOENT && !strchr(name, '/') && access(name, X_OK) == 0) {
            return gt_fail(error, GT_ERROR_FILE, "cannot run %s: it is not on the PATH; try ./%s",
                           name, name);
        }
        return gt_fail(error, GT_ERROR_FILE, "cannot run %s: %s", name, strerror(failure));
    }
    int status = wait_forwarding(child);
    program_exit->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    program_exit->status =
        WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
    return true;
}
