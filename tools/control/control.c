#include "tools/control/control.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "formats/trace/buffer_file.h"
#include "formats/util/fd_path.h"
#include "formats/util/hash.h"
#include "tools/base/alloc.h"
#include "tools/base/monotonic.h"

#define ROUND_NS 5000000

/* One request to one process. No file stays open between the rounds: a job may have thousands of
 * processes, and NFS shows another host's writes only to the next open. */
struct exchange {
    struct gt_control_result *result;
    struct gt_control_file file;
    char *path;        /* of the control file */
    struct stat trace; /* as it was last seen */
    uint64_t first_alive_ns;
    /* No lock on the trace shows, but on this file system another host's might not. Nor has the
     * trace changed since it was first seen. */
    bool may_have_ended;
    bool is_asked, is_over;
};

static void finish(struct exchange *exchange, enum gt_control_outcome outcome) {
    if (exchange->is_asked) {
        unlink(exchange->path);
    }
    exchange->is_asked = false;
    exchange->is_over = true;
    exchange->result->outcome = outcome;
}

__attribute__((format(printf, 2, 3))) static void fail(struct exchange *exchange,
                                                       const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(exchange->result->problem, sizeof exchange->result->problem, format, arguments);
    va_end(arguments);
    finish(exchange, GT_CONTROL_FAILED);
}

/* Returns false if the process has ended for certain. */
static bool may_be_running(struct exchange *exchange, int fd) {
    struct gt_chunk_header status = {0};
    bool is_locked = gt_chunk_file_is_being_written(fd);
    bool has_status = gt_chunk_header_read(fd, GT_STATUS_OFFSET, GT_TAG_STATUS, &status);
    enum gt_ending ending = has_status ? status.status.ending : GT_ENDING_NONE;
    if (!exchange->first_alive_ns) {
        exchange->first_alive_ns = status.status.alive_ns;
    }
    exchange->may_have_ended = !is_locked && status.status.alive_ns == exchange->first_alive_ns;
    return ending != GT_ENDING_EXIT &&
           (is_locked || (ending == GT_ENDING_NONE && !gt_buffer_file_is_safe(fd)));
}

static void identify(struct exchange *exchange, int fd) {
    struct gt_chunk_header header;
    char trace_path[PATH_MAX];
    char path[PATH_MAX];
    if (!S_ISREG(exchange->trace.st_mode) || !gt_chunk_header_read(fd, 0, GT_TAG_FILE, &header)) {
        fail(exchange, "it is not a trace that a process is writing");
    } else if ((!gt_fd_path(fd, trace_path) && !realpath(exchange->result->path, trace_path)) ||
               !gt_control_file_path(path, trace_path, header.file.trace)) {
        fail(exchange, "its directory cannot be found, or has too long a path");
    } else {
        exchange->file.trace = header.file.trace;
        exchange->path = gt_copy_text(path, strlen(path));
    }
}

static void look_at_trace(struct exchange *exchange) {
    int fd = open(exchange->result->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &exchange->trace)) {
        fail(exchange, "%s", strerror(errno));
    } else if (!exchange->path) {
        identify(exchange, fd);
    }
    if (!exchange->is_over && !may_be_running(exchange, fd)) {
        finish(exchange, GT_CONTROL_ENDED);
    }
    if (fd >= 0) {
        close(fd);
    }
}

/* Waits for another command's file to go, or removes it if that command has died. */
static void make_way(struct exchange *exchange) {
    struct stat found;
    if (lstat(exchange->path, &found)) {
        return;
    }
    bool is_ours = S_ISREG(found.st_mode) && found.st_uid == exchange->trace.st_uid;
    if ((!is_ours && !(S_ISREG(found.st_mode) && found.st_uid == 0)) ||
        gt_control_file_is_stale(&found, &exchange->trace)) {
        if (unlink(exchange->path) && errno != ENOENT) {
            fail(exchange, "%s is in the way, and cannot be removed: %s", basename(exchange->path),
                 strerror(errno));
        }
    }
}

/* The file gets its permissions whatever the umask. Root gives it to the process's user, who has to
 * write the reply. */
static void ask(struct exchange *exchange) {
    uid_t owner = exchange->trace.st_uid;
    if (geteuid() != owner && geteuid() != 0) {
        fail(exchange, "only the user who runs the job (uid %lu) and root can control it",
             (unsigned long)owner);
        return;
    }
    int fd = open(exchange->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 && errno == EEXIST) {
        make_way(exchange);
        return;
    }
    exchange->is_asked = fd >= 0;
    int error = fd < 0 || fchmod(fd, 0600) || (geteuid() != owner && fchown(fd, owner, (gid_t)-1))
                    ? errno
                    : gt_control_file_ask(fd, &exchange->file);
    struct stat made;
    bool is_open_to_others = !error && fstat(fd, &made) == 0 && made.st_mode & (S_IWGRP | S_IWOTH);
    if (fd >= 0 && close(fd) && !error) {
        error = errno;
    }
    if (error) {
        fail(exchange, "cannot put a request in its directory: %s", strerror(error));
    } else if (is_open_to_others) {
        fail(exchange, "its file system lets other users write every file, so its process takes "
                       "no requests there");
    }
}

static void take_reply(struct exchange *exchange, const struct gt_control_reply *reply) {
    struct gt_control_result *result = exchange->result;
    result->has_reply = true;
    result->reply = *reply;
    result->reply.host[sizeof reply->host - 1] = '\0';
    switch (reply->refusal) {
    case GT_REFUSED_NOTHING:
        finish(exchange, GT_CONTROL_DONE);
        break;
    case GT_REFUSED_NO_GATES:
        fail(exchange, "--timing=precise needs a calibration that only a process started with it "
                       "has; the nearest mode is --timing=all");
        break;
    default:
        fail(exchange, "its version of gtrace does not know the request");
    }
}

/* A request that has vanished or is damaged is made again in the next round. */
static void look_for_reply(struct exchange *exchange) {
    struct gt_control_file file;
    int fd = open(exchange->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    enum gt_control_stage stage =
        fd < 0 ? GT_CONTROL_INVALID : gt_control_file_read(fd, exchange->file.trace, &file);
    if (stage == GT_CONTROL_INVALID || file.nonce != exchange->file.nonce) {
        exchange->is_asked = false;
    } else if (stage == GT_CONTROL_ANSWERED) {
        take_reply(exchange, &file.reply);
    } else {
        futimens(fd, NULL);
    }
    if (fd >= 0) {
        close(fd);
    }
}

static void advance(struct exchange *exchange) {
    if (exchange->is_asked) {
        look_for_reply(exchange);
    }
    if (!exchange->is_over) {
        look_at_trace(exchange);
    }
    if (!exchange->is_over && !exchange->is_asked) {
        ask(exchange);
    }
}

static void give_up(struct exchange *exchange) {
    if (exchange->may_have_ended) {
        finish(exchange, GT_CONTROL_ENDED);
    } else if (exchange->is_asked) {
        fail(exchange, "its process did not answer; it may be stopped, or have an older gtrace");
    } else {
        fail(exchange, "another request to its process is still waiting");
    }
}

/* Sleeps for a round. Returns false if one of `signals` came, which then stays pending. */
static bool rest(const sigset_t *signals) {
    int number = sigtimedwait(signals, NULL, &(struct timespec){0, ROUND_NS});
    return number <= 0 || raise(number) != 0;
}

/* The signals that end the command wait until its requests are withdrawn. */
static void block_signals(sigset_t *signals, sigset_t *before) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigemptyset(signals);
    sigprocmask(SIG_BLOCK, NULL, before);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN &&
            !sigismember(before, numbers[i])) {
            sigaddset(signals, numbers[i]);
        }
    }
    sigprocmask(SIG_BLOCK, signals, NULL);
}

struct gt_control_result *gt_control_send(const struct gt_names *paths,
                                          const struct gt_control_request *request,
                                          uint64_t timeout_ns) {
    struct gt_control_result *results = gt_alloc((paths->count + 1) * sizeof *results);
    struct exchange *exchanges = gt_alloc((paths->count + 1) * sizeof *exchanges);
    uint64_t began_ns = gt_monotonic_ns();
    sigset_t signals;
    sigset_t before;
    block_signals(&signals, &before);
    for (size_t i = 0; i < paths->count; i++) {
        results[i].path = paths->items[i]->text;
        exchanges[i].result = &results[i];
        exchanges[i].file.request = *request;
        exchanges[i].file.nonce = gt_hash_mix(gt_hash_mix(began_ns, (uint64_t)getpid()), i);
    }
    for (bool goes_on = true; goes_on;) {
        bool is_last = gt_monotonic_ns() - began_ns >= timeout_ns;
        bool is_waiting = false;
        for (size_t i = 0; i < paths->count; i++) {
            if (!exchanges[i].is_over) {
                advance(&exchanges[i]);
                is_waiting |= !exchanges[i].is_over;
            }
        }
        goes_on = is_waiting && !is_last && rest(&signals);
    }
    for (size_t i = 0; i < paths->count; i++) {
        if (!exchanges[i].is_over) {
            give_up(&exchanges[i]);
        }
        free(exchanges[i].path);
    }
    free(exchanges);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return results;
}
