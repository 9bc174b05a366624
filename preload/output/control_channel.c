#include "preload/output/control_channel.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "formats/trace/buffer_file.h"
#include "preload/base/os.h"

/* The writer ticks more often than this only while buffers are filling up. */
#define LOOK_NS (20 * GT_MS)
/* On a network file system, each look may be a request to a server that all ranks share. */
#define REMOTE_LOOK_NS (100 * GT_MS)
/* NFS remembers that a name is absent until it next asks the server about the directory, which may
 * take a minute. So it is made to ask this often. A request from this host shows at once. */
#define REFRESH_NS GT_SECOND

static bool (*_Atomic wake_server)(void);

static struct {
    uint64_t look_due_ns, refresh_due_ns; /* these three are the writer's */
    bool may_be_remote;
    /* While this is set, the fields below belong to the serving thread, and otherwise to the
     * writer. */
    _Atomic bool is_waiting;
    struct gt_safe_file file;
    uint64_t trace;
    struct gt_control_file last; /* the latest request that was obeyed, with its reply */
} channel;

void gt_control_channel_open(bool (*wake)(void)) {
    wake_server = wake;
}

/* A second link could be another user's, made to keep a request and put it back later. */
static bool is_trusted(const struct stat *file) {
    return S_ISREG(file->st_mode) && (file->st_uid == geteuid() || file->st_uid == 0) &&
           !(file->st_mode & (S_IWGRP | S_IWOTH)) && file->st_nlink == 1;
}

static void refresh_directory(char *path) {
    struct statx directory;
    char *name = strrchr(path, '/') + 1;
    char first = *name;
    *name = '\0';
    statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_MTIME, &directory);
    *name = first;
}

void gt_control_channel_look(const struct gt_safe_file *trace, uint64_t id) {
    bool (*wake)(void) = wake_server;
    char *path = channel.file.path;
    struct stat found;
    struct stat trace_now;
    uint64_t now_ns = gt_now_ns();
    if (!wake || now_ns < channel.look_due_ns || channel.is_waiting ||
        !gt_control_file_path(path, trace->path, id)) {
        return;
    }
    if (!channel.look_due_ns) {
        channel.may_be_remote = !gt_buffer_file_is_safe(trace->fd);
    }
    channel.look_due_ns = now_ns + (channel.may_be_remote ? REMOTE_LOOK_NS : LOOK_NS);
    if (channel.may_be_remote && now_ns >= channel.refresh_due_ns) {
        channel.refresh_due_ns = now_ns + REFRESH_NS;
        refresh_directory(path);
    }
    if (lstat(path, &found) || !is_trusted(&found)) {
        return;
    }
    if (fstat(trace->fd, &trace_now) == 0 && gt_control_file_is_stale(&found, &trace_now)) {
        unlink(path);
        return;
    }
    channel.trace = id;
    channel.is_waiting = true;
    if (!wake()) {
        channel.is_waiting = false;
    }
}

/* A request that comes again, because its reply was lost, only gets that reply again. */
void gt_control_channel_serve(void (*obey)(const struct gt_control_request *request,
                                           struct gt_control_reply *reply)) {
    struct gt_safe_file *file = &channel.file;
    struct gt_control_file content;
    struct stat found;
    if (!channel.is_waiting) {
        return;
    }
    int fd = open(file->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (fd >= 0 && gt_safe_file_adopt(file, fd) == 0 && fstat(file->fd, &found) == 0 &&
        is_trusted(&found) &&
        gt_control_file_read(file->fd, channel.trace, &content) == GT_CONTROL_ASKED) {
        if (content.request_check != channel.last.request_check) {
            channel.last = content;
            channel.last.reply = (struct gt_control_reply){0};
            obey(&channel.last.request, &channel.last.reply);
        }
        if (gt_safe_file_is_open(file)) {
            gt_control_file_answer(file->fd, &channel.last);
        }
    }
    gt_safe_file_close(file);
    channel.is_waiting = false;
}

void gt_control_channel_close(const struct gt_safe_file *trace, uint64_t id) {
    char path[PATH_MAX];
    struct stat found;
    if (gt_control_file_path(path, trace->path, id) && lstat(path, &found) == 0 &&
        is_trusted(&found)) {
        unlink(path);
    }
}

void gt_control_channel_reset_after_fork(void) {
    wake_server = NULL;
    gt_safe_file_close(&channel.file);
    memset(&channel, 0, sizeof channel);
}
