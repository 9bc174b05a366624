#include "tools/launcher/runlog.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/settings/settings.h"
#include "formats/trace/chunk.h"
#include "formats/trace/leftovers.h"
#include "formats/trace/record.h"
#include "tools/base/alloc.h"
#include "tools/base/text.h"

bool gt_runlog_open(struct gt_runlog *log, struct gt_error *error) {
    if (!getcwd(log->directory, sizeof log->directory)) {
        return gt_fail(error, GT_ERROR_FILE, "cannot find the current directory: %s",
                       strerror(errno));
    }
    const char *outer_key = getenv(GT_ENV_RUN);
    snprintf(log->outer_key, sizeof log->outer_key, "%s", outer_key ? outer_key : "");
    uint64_t random[2] = {0};
    bool ok = getrandom(random, sizeof random, 0) == (ssize_t)sizeof random;
    snprintf(log->key, sizeof log->key, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    struct sockaddr_un address;
    socklen_t address_size = gt_run_log_address(log->key, &address);
    log->socket = ok ? socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0) : -1;
    return (log->socket >= 0 &&
            bind(log->socket, (struct sockaddr *)&address, address_size) == 0) ||
           gt_fail(error, GT_ERROR_FILE, "cannot make a socket for the program to report to: %s",
                   strerror(errno));
}

static const char *relative_path(const char *path, const char *directory) {
    size_t length = strlen(directory);
    if (strncmp(path, directory, length) != 0 || path[length] != '/') {
        return path;
    }
    const char *inside = path + length + strspn(path + length, "/");
    /* Keep the absolute path if the relative one starts with '-': a command would take that for an
     * option. */
    return *inside == '-' ? path : inside;
}

static void add_trace(struct gt_runlog *log, const struct gt_run_entry *entry) {
    gt_names_add(&log->traces, relative_path(entry->text, log->directory));
    if (entry->pid == log->child) {
        memcpy(log->child_trace, entry->text, sizeof log->child_trace);
    }
    log->users = gt_reserve(log->users, &log->user_capacity, log->user_count + 1, sizeof(pid_t));
    log->users[log->user_count++] = entry->pid;
    if (log->watcher.trace_begun) {
        log->watcher.trace_begun(log->watcher.user, entry->text);
    }
}

static void begin_init_call(struct gt_runlog *log, const struct gt_run_entry *entry) {
    log->init_calls = gt_reserve(log->init_calls, &log->init_call_capacity,
                                 log->init_call_count + 1, sizeof *log->init_calls);
    struct gt_init_call *call = &log->init_calls[log->init_call_count++];
    call->pid = entry->pid;
    snprintf(call->function, sizeof call->function, "%.*s", (int)sizeof call->function - 1,
             entry->text);
}

static void end_init_call(struct gt_runlog *log, pid_t pid) {
    for (size_t i = 0; i < log->init_call_count; i++) {
        if (log->init_calls[i].pid == pid) {
            log->init_calls[i] = log->init_calls[--log->init_call_count];
            return;
        }
    }
}

static void add_entry(struct gt_runlog *log, const struct gt_run_entry *entry) {
    switch ((enum gt_run_event)entry->event) {
    case GT_RUN_TRACE:
        add_trace(log, entry);
        break;
    case GT_RUN_NO_TRACE:
        gt_names_add(&log->write_failures, entry->text);
        break;
    case GT_RUN_INIT_CALLED:
        begin_init_call(log, entry);
        break;
    case GT_RUN_INIT_DONE:
        end_init_call(log, entry->pid);
        log->driver_started = true;
        break;
    case GT_RUN_INIT_FAILED:
        end_init_call(log, entry->pid);
        gt_names_add(&log->init_failures, entry->text);
        break;
    case GT_RUN_NO_WINDOW:
        gt_names_add(&log->missed_windows, entry->text);
        break;
    case GT_RUN_UNMEASURED:
        log->lacks_counters = true;
        break;
    }
}

void gt_runlog_receive(struct gt_runlog *log) {
    struct gt_run_entry entry = {0};
    for (ssize_t size; (size = recv(log->socket, &entry, sizeof entry, 0)) >= 0;) {
        ssize_t text_size = size - (ssize_t)offsetof(struct gt_run_entry, text);
        if (text_size > 0 && !entry.text[text_size - 1] &&
            memcmp(entry.key, log->key, sizeof entry.key) == 0) {
            add_entry(log, &entry);
            gt_run_log_send(log->outer_key, (enum gt_run_event)entry.event, entry.pid, entry.text);
        }
    }
}

bool gt_runlog_has_live_user(const struct gt_runlog *log) {
    for (size_t i = 0; i < log->user_count; i++) {
        if (kill(log->users[i], 0) == 0 || errno == EPERM) {
            return true;
        }
    }
    return log->init_call_count > 0;
}

static bool read_header(const char *path, struct gt_chunk_header *header) {
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    bool ok = gt_chunk_header_read(fd, 0, GT_TAG_FILE, header);
    close(fd);
    return ok;
}

/* Adds a trace to `traces`, unless its id is in `ids` already. Returns whether it was added. */
static bool add_once(struct gt_names *traces, struct gt_names *ids, const char *path,
                     const struct gt_chunk_header *header) {
    char id[24];
    snprintf(id, sizeof id, "%" PRIx64, header->file.trace);
    size_t known = ids->count;
    if (gt_names_add(ids, id)->index != known) {
        return false;
    }
    gt_names_add(traces, path);
    return true;
}

/* Writes a pattern for glob that finds the run's traces, if they are named as GT_ENV_OUTPUT says.
 */
static bool make_glob(char pattern[PATH_MAX]) {
    const char *name = getenv(GT_ENV_OUTPUT);
    struct gt_name_values values = {.any_number = GT_ANY_NUMBER, .any_text = GT_ANY_TEXT};
    char shape[PATH_MAX];
    char cause[8];
    if (!gt_expand_name(name ? name : "", &values, shape, sizeof shape - 1, cause, sizeof cause)) {
        return false;
    }
    struct stat status;
    const char *slash = strrchr(shape, '/');
    size_t length = slash ? (size_t)(slash - shape) + 1 : 0;
    if (shape[length] && stat(shape, &status) == 0 && S_ISDIR(status.st_mode)) {
        length = strlen(shape);
        shape[length++] = '/';
    }
    shape[length] = '\0';
    return gt_shape_glob(shape, pattern, PATH_MAX);
}

/* Returns how many traces of this run it added. */
static size_t add_unreported(struct gt_runlog *log, struct gt_names *ids) {
    char pattern[PATH_MAX];
    if (!make_glob(pattern)) {
        return 0;
    }
    uint64_t run = gt_hash_bytes(GT_HASH_START, log->key, GT_RUN_KEY_LENGTH);
    size_t added = 0;
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        struct gt_chunk_header header;
        added += *gt_trace_extension(path, strlen(path)) && read_header(path, &header) &&
                 header.file.run == run && add_once(&log->traces, ids, path, &header);
    }
    globfree(&found);
    return added;
}

void gt_runlog_close(struct gt_runlog *log) {
    close(log->socket);
    struct gt_names reported = log->traces;
    struct gt_names ids = {0};
    log->traces = (struct gt_names){0};
    for (size_t i = 0; i < reported.count; i++) {
        const char *path = reported.items[i]->text;
        struct gt_chunk_header header;
        if (!read_header(path, &header)) {
            /* If it was emptied or renamed just before a kill, its buffer file leads to it. */
            gt_leftovers_sweep_beside(path);
            gt_leftovers_sweep_temporary();
        }
        if (read_header(path, &header)) {
            add_once(&log->traces, &ids, path, &header);
        } else {
            gt_names_add(&log->lost_traces, path);
        }
    }
    if (add_unreported(log, &ids) == log->lost_traces.count) {
        gt_names_free(&log->lost_traces); /* they were renamed */
    }
    for (size_t i = 0; i < log->traces.count; i++) {
        gt_leftovers_fold(log->traces.items[i]->text);
    }
    gt_names_free(&ids);
    gt_names_free(&reported);
}

void gt_runlog_store_signal(const struct gt_runlog *log, int signal_number) {
    if (!*log->child_trace) {
        return;
    }
    int fd = open(log->child_trace, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) {
        return;
    }
    struct gt_chunk_header header;
    bool failed = false;
    if (gt_chunk_header_read(fd, GT_STATUS_OFFSET, GT_TAG_STATUS, &header) &&
        header.status.ending == GT_ENDING_NONE) {
        header.status.ending = GT_ENDING_SIGNAL;
        header.status.code = (uint32_t)signal_number;
        gt_chunk_header_seal(&header, (uint32_t)(gt_chunk_bytes(&header) - sizeof header));
        failed = pwrite(fd, &header, sizeof header, GT_STATUS_OFFSET) != (ssize_t)sizeof header;
    }
    close(fd); /* Close before printing a note: if stderr was closed, `fd` may be descriptor 2. */
    if (failed) {
        gt_note("%s: cannot store the signal that ended the program", log->child_trace);
    }
}

void gt_runlog_free(struct gt_runlog *log) {
    gt_names_free(&log->traces);
    gt_names_free(&log->lost_traces);
    gt_names_free(&log->write_failures);
    gt_names_free(&log->init_failures);
    gt_names_free(&log->missed_windows);
    free(log->users);
    free(log->init_calls);
}
