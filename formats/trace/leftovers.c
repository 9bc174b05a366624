#include "formats/trace/leftovers.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "formats/trace/buffer.h"
#include "formats/trace/buffer_file.h"
#include "formats/trace/control_file.h"
#include "formats/trace/scan.h"
#include "formats/util/fd_path.h"
#include "formats/util/read_at.h"

enum {
    /* A trace that is not where its process left it may have been moved, and reading it would still
     * find the buffer file. So that file is kept for this long. */
    ORPHAN_SECONDS = 24 * 60 * 60
};

/* A buffer file. It is allocated, because the caller may be a thread with a small stack. */
struct leftover {
    int fd;
    struct gt_chunk_header file;
    bool names_trace; /* false for a file of gtrace 0.1, which only its trace leads to */
    uint64_t trace_inode;
    char path[PATH_MAX];
    char trace_path[PATH_MAX]; /* where the process left its trace; empty if unknown */
    char other_path[PATH_MAX]; /* room for the path of a trace that is being tried */
};

static int open_regular_file(const char *path, int access) {
    struct stat file;
    if (lstat(path, &file) || !S_ISREG(file.st_mode)) {
        return -1;
    }
    return open(path, access | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

static bool is_own(int fd) {
    struct stat file;
    return fstat(fd, &file) == 0 && file.st_uid == geteuid();
}

/* Sets `out` to the path of the file `name` in the directory that holds `path`. */
static bool path_beside(char out[PATH_MAX], const char *path, const char *name) {
    const char *slash = strrchr(path, '/');
    return snprintf(out, PATH_MAX, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name) <
           PATH_MAX;
}

/* Writing past RLIMIT_FSIZE would raise SIGXFSZ. */
static bool write_at(int fd, const void *data, uint64_t bytes, uint64_t offset) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + bytes <= limit.rlim_cur &&
           pwrite(fd, data, bytes, (off_t)offset) == (ssize_t)bytes;
}

static bool write_header(int fd, struct gt_chunk_header header, uint64_t held_bytes,
                         uint64_t offset) {
    gt_chunk_header_seal(&header, (uint32_t)held_bytes);
    return write_at(fd, &header, sizeof header, offset);
}

/* Appends the buffer in the scan's current chunk to the trace, at `*end`, without the part of the
 * ring that is not needed. With `rewind_definitions`, definitions that were already drained count
 * as new again, if the ring still has them all. */
static bool append_buffer(const struct gt_scan *scan, int trace_fd, uint64_t *end,
                          bool rewind_definitions) {
    struct gt_buffer buffer;
    uint64_t from = scan->offset + scan->header.buffer.offset;
    if (!gt_read_at(scan->fd, &buffer, sizeof buffer, from) ||
        buffer.capacity > GT_MAX_BUFFER_BYTES) {
        return false;
    }
    if (rewind_definitions && buffer.role == GT_BUFFER_DEFINITIONS &&
        buffer.head <= buffer.capacity) {
        buffer.tail = 0;
    }
    if (buffer.head <= buffer.tail) {
        buffer.capacity = 1;
    } else if (buffer.head < buffer.capacity) {
        buffer.capacity = buffer.head;
    }
    /* The chunk is padding until it is complete, for the sake of anyone who is reading. */
    struct gt_chunk_header header = {.tag = GT_TAG_PAD, .status = {0}};
    uint64_t bytes = sizeof buffer + buffer.capacity;
    char *copy = malloc(bytes);
    bool done =
        copy && gt_read_at(scan->fd, copy, bytes, from) &&
        write_header(trace_fd, header, bytes, *end) &&
        write_at(trace_fd, memcpy(copy, &buffer, sizeof buffer), bytes, *end + sizeof header);
    free(copy);
    header.tag = GT_TAG_BUFFER;
    header.buffer.offset = sizeof header;
    done = done && write_header(trace_fd, header, bytes, *end);
    *end += sizeof header + bytes;
    return done;
}

/* Appends the buffers after the trace's last whole data frame. They take the place of a
 * half-written data frame, whose records they still hold, and of the buffers of an interrupted
 * attempt. */
static bool append_buffers(int fd, int trace_fd) {
    struct gt_scan scan;
    uint64_t end = GT_HEADER_BYTES;
    bool has_frames = false;
    for (gt_scan_start(&scan, trace_fd); gt_scan_next(&scan);) {
        has_frames |= scan.header.tag == GT_TAG_FRAME;
        if (scan.header.tag != GT_TAG_BUFFER && scan.header.tag != GT_TAG_PAD) {
            end = scan.next_offset;
        }
    }
    bool done = ftruncate(trace_fd, (off_t)end) == 0;
    uint64_t new_end = end;
    for (gt_scan_start(&scan, fd); done && gt_scan_next(&scan);) {
        done = scan.header.tag != GT_TAG_BUFFER ||
               append_buffer(&scan, trace_fd, &new_end, !has_frames);
    }
    while (!done && ftruncate(trace_fd, (off_t)end) && errno == EINTR) {
    }
    return done;
}

/* Folds the buffers into a trace that has their id. Its modification time stays that of the run. */
static bool fold_into(const struct leftover *leftover, int trace_fd) {
    struct gt_chunk_header link;
    struct stat before;
    if (gt_chunk_header_read(trace_fd, GT_HEADER_BYTES, GT_TAG_PAD, &link)) {
        return true; /* it was closed or folded, and the kill came before the file's removal */
    }
    if (fstat(trace_fd, &before)) {
        return false;
    }
    bool done = append_buffers(leftover->fd, trace_fd);
    if (done && gt_chunk_header_read(trace_fd, GT_HEADER_BYTES, GT_TAG_LINK, &link)) {
        link.tag = GT_TAG_PAD;
        done = write_header(trace_fd, link, gt_chunk_bytes(&link) - sizeof link, GT_HEADER_BYTES);
    }
    futimens(trace_fd, (struct timespec[]){before.st_atim, before.st_mtim});
    return done;
}

/* Locks the open buffer file, and reads its header. Returns false if its process lives, or if it
 * cannot be told: on a network file system, the lock of a process on the server does not show. */
static bool take(struct leftover *leftover) {
    struct gt_chunk_header link;
    if (!gt_chunk_header_read(leftover->fd, 0, GT_TAG_FILE, &leftover->file) ||
        !is_own(leftover->fd) || !gt_buffer_file_is_safe(leftover->fd) ||
        flock(leftover->fd, LOCK_EX | LOCK_NB)) {
        return false;
    }
    leftover->names_trace = gt_chunk_header_read(leftover->fd, GT_HEADER_BYTES, GT_TAG_LINK, &link);
    leftover->trace_inode = leftover->names_trace ? link.link.inode : 0;
    if (!leftover->names_trace || !gt_read_at(leftover->fd, leftover->other_path, PATH_MAX - 1,
                                              offsetof(struct gt_buffer_file_header, trace_path))) {
        *leftover->other_path = '\0';
    }
    leftover->other_path[PATH_MAX - 1] = '\0';
    const char *name = strrchr(leftover->other_path, '/');
    const char *own_name = strrchr(leftover->path, '/');
    bool hidden = *(own_name ? own_name + 1 : leftover->path) == '.';
    /* A hidden buffer file belongs to the trace beside it, whatever path that directory had. */
    if (!name || !path_beside(leftover->trace_path, hidden ? leftover->path : leftover->other_path,
                              name + 1)) {
        *leftover->trace_path = '\0';
    }
    return true;
}

/* Gives a trace that was emptied just before the kill a header again. */
static bool restore_header(const struct leftover *leftover, int trace_fd) {
    struct gt_chunk_header start[] = {leftover->file,
                                      {.tag = GT_TAG_STATUS, .status = {0}},
                                      {.tag = GT_TAG_LINK, .link = {.losses = GT_LOSS_TRUNCATED}}};
    struct gt_chunk_header status;
    if (gt_chunk_header_read(leftover->fd, GT_STATUS_OFFSET, GT_TAG_STATUS, &status)) {
        start[1] = status;
    }
    gt_chunk_header_seal(&start[1], 0);
    gt_chunk_header_seal(&start[2], 0);
    return write_at(trace_fd, start, sizeof start, 0);
}

enum outcome {
    NOT_FOUND,
    FAILED,
    FOLDED,
};

/* Under the name that the process gave it, the trace may have been emptied, or may have another
 * owner, as root's files do on NFS. */
static bool is_their_trace(const struct leftover *leftover, int fd) {
    bool in_place = gt_fd_has_path(fd, leftover->trace_path);
    enum gt_content content = gt_chunk_identify(fd, leftover->file.file.trace);
    return content == GT_CONTENT_OURS
               ? (in_place || is_own(fd)) && !gt_buffer_file_is_ahead(leftover->fd, fd)
               : content == GT_CONTENT_EMPTIED && in_place && is_own(fd);
}

/* Folds the buffers into the file at `path`, if that is their trace. */
static enum outcome try_trace(const struct leftover *leftover, const char *path) {
    int fd = open_regular_file(path, O_RDWR);
    bool writable = fd >= 0;
    if (!writable && (fd = open_regular_file(path, O_RDONLY)) < 0) {
        return NOT_FOUND;
    }
    enum outcome outcome = NOT_FOUND;
    if (is_their_trace(leftover, fd)) {
        bool done = writable && !gt_chunk_file_is_being_written(fd) &&
                    (gt_chunk_identify(fd, leftover->file.file.trace) == GT_CONTENT_OURS ||
                     restore_header(leftover, fd)) &&
                    fold_into(leftover, fd);
        outcome = done ? FOLDED : FAILED;
    }
    close(fd);
    return outcome;
}

/* Looks for the trace under its own name, and then by its inode in the same directory. Not every
 * file system lists true inodes, so `last_chance` also tries each file that is named like a trace.
 */
static enum outcome find_and_fold(struct leftover *leftover, bool last_chance) {
    enum outcome outcome = try_trace(leftover, leftover->trace_path);
    DIR *directory = outcome == NOT_FOUND && *leftover->trace_path &&
                             path_beside(leftover->other_path, leftover->trace_path, ".")
                         ? opendir(leftover->other_path)
                         : NULL;
    if (!directory) {
        return outcome;
    }
    for (const struct dirent *entry; outcome != FAILED && (entry = readdir(directory));) {
        if (*entry->d_name != '.' &&
            (entry->d_ino == leftover->trace_inode ||
             (last_chance && strstr(entry->d_name, ".gtrace"))) &&
            path_beside(leftover->other_path, leftover->trace_path, entry->d_name)) {
            enum outcome found = try_trace(leftover, leftover->other_path);
            outcome = found == NOT_FOUND ? outcome : found;
        }
    }
    closedir(directory);
    return outcome;
}

static bool is_old(const struct stat *file) {
    return time(NULL) - file->st_mtime > ORPHAN_SECONDS;
}

static void sweep_buffer_file(struct leftover *leftover) {
    struct stat file;
    if ((leftover->fd = open_regular_file(leftover->path, O_RDONLY)) < 0) {
        return;
    }
    bool old = is_own(leftover->fd) && fstat(leftover->fd, &file) == 0 && is_old(&file);
    bool removable = old && !gt_chunk_header_read(leftover->fd, 0, GT_TAG_FILE, &leftover->file);
    if (take(leftover) && leftover->names_trace) {
        enum outcome outcome = find_and_fold(leftover, old);
        removable = outcome == FOLDED || (outcome == NOT_FOUND && old);
    }
    if (removable) {
        unlink(leftover->path);
    }
    close(leftover->fd);
}

/* A draft that has a second link has already become a trace. */
static void sweep_draft(const char *path) {
    struct stat file;
    if (lstat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_uid == geteuid() &&
        (file.st_nlink > 1 || is_old(&file))) {
        unlink(path);
    }
}

/* Its command and its process were both killed, if it is a minute old. */
static void sweep_control_file(const char *path) {
    struct stat file;
    if (lstat(path, &file) == 0 && file.st_uid == geteuid() && time(NULL) - file.st_mtime > 60) {
        unlink(path);
    }
}

static void sweep(const char *path) {
    struct leftover *leftover = malloc(sizeof *leftover);
    DIR *directory = leftover ? opendir(path) : NULL;
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        char hidden[64];
        char temporary[64];
        char draft[64];
        char control[64];
        const char *name = entry->d_name;
        const char *prefix = *name == '.' ? ".gtrace." : "gtrace-";
        if (strncmp(name, prefix, strlen(prefix)) != 0 ||
            snprintf(leftover->path, PATH_MAX, "%s/%s", path, name) >= PATH_MAX) {
            continue;
        }
        uint64_t id = strtoull(name + strlen(prefix), NULL, 16);
        snprintf(hidden, sizeof hidden, GT_BUFFER_FILE_HIDDEN, id);
        snprintf(temporary, sizeof temporary, GT_BUFFER_FILE_TEMPORARY, id);
        snprintf(draft, sizeof draft, GT_TRACE_DRAFT, id);
        snprintf(control, sizeof control, GT_CONTROL_FILE, id);
        if (strcmp(name, hidden) == 0 || strcmp(name, temporary) == 0) {
            sweep_buffer_file(leftover);
        } else if (strcmp(name, draft) == 0) {
            sweep_draft(leftover->path);
        } else if (strcmp(name, control) == 0) {
            sweep_control_file(leftover->path);
        }
    }
    if (directory) {
        closedir(directory);
    }
    free(leftover);
}

void gt_leftovers_sweep_beside(const char *trace_path) {
    char directory[PATH_MAX];
    if (path_beside(directory, trace_path, ".")) {
        sweep(directory);
    }
}

void gt_leftovers_sweep_temporary(void) {
    for (unsigned i = 0; i < GT_TEMPORARY_DIRECTORIES; i++) {
        const char *directory = gt_temporary_directory(i);
        if (directory) {
            sweep(directory);
        }
    }
}

static bool is_original(const struct leftover *leftover, int fd) {
    struct stat file;
    return !leftover->names_trace || gt_fd_has_path(fd, leftover->trace_path) ||
           (fstat(fd, &file) == 0 && file.st_ino == leftover->trace_inode);
}

/* Folds the buffer file that the trace links to. If this is only a copy of the trace, the buffer
 * file stays for the original. */
static void fold_linked(int fd, uint64_t trace) {
    struct leftover *leftover = malloc(sizeof *leftover);
    if (leftover && (leftover->fd = gt_buffer_file_open(fd, trace, leftover->path)) >= 0) {
        if (take(leftover) && gt_fd_path(fd, leftover->other_path) &&
            try_trace(leftover, leftover->other_path) == FOLDED && is_original(leftover, fd)) {
            unlink(leftover->path);
        }
        close(leftover->fd);
    }
    free(leftover);
}

void gt_leftovers_fold(const char *trace_path) {
    struct stat file;
    struct gt_chunk_header header;
    struct gt_chunk_header third;
    if (stat(trace_path, &file) || !S_ISREG(file.st_mode)) {
        return;
    }
    int fd = open(trace_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        return;
    }
    if (gt_chunk_header_read(fd, 0, GT_TAG_FILE, &header) &&
        gt_chunk_header_read(fd, GT_HEADER_BYTES, GT_TAG_LINK, &third)) {
        fold_linked(fd, header.file.trace);
    } else if (gt_chunk_identify(fd, 0) == GT_CONTENT_EMPTIED) {
        gt_leftovers_sweep_beside(trace_path);
        gt_leftovers_sweep_temporary();
    }
    close(fd);
}
