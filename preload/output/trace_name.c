#include "preload/output/trace_name.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/settings/settings.h"
#include "formats/trace/chunk.h"
#include "preload/base/config.h"
#include "preload/base/log.h"
#include "preload/base/os.h"

enum {
    MAX_ATTEMPTS = 1000 * 1000,
    MAX_PROGRAM_NAME_BYTES = 128,
};

/* Builds the path for the given attempt, counted from 1. `*numbered` is set if the user's pattern
 * contains the attempt's number; otherwise later attempts get a suffix such as ".2". Returns false
 * if the path is too long. */
static bool build_path(unsigned attempt, char path[PATH_MAX], bool *numbered) {
    char name[PATH_MAX];
    char error[320];
    char default_name[MAX_PROGRAM_NAME_BYTES + 32] = "";
    char suffix[16] = "";
    struct gt_name_values values = {gt_config.host, getpid(), attempt, false};
    if (!gt_expand_name(gt_config.output, &values, name, sizeof name, error, sizeof error)) {
        gt_log("%s=%s: %s; using the default name", GT_ENV_OUTPUT, gt_config.output, error);
        *gt_config.output = *name = '\0';
        values.used_number = false;
    }
    size_t length = strlen(name);
    size_t suffix_length = strlen(GT_TRACE_SUFFIX);
    if (!length || name[length - 1] == '/') {
        snprintf(default_name, sizeof default_name, "%.*s.%ld", MAX_PROGRAM_NAME_BYTES,
                 *program_invocation_short_name ? program_invocation_short_name : "program",
                 values.pid);
    } else if (length > suffix_length &&
               strcmp(name + length - suffix_length, GT_TRACE_SUFFIX) == 0) {
        name[length - suffix_length] = '\0';
    }
    if (attempt > 1 && !values.used_number) {
        snprintf(suffix, sizeof suffix, ".%u", attempt);
    }
    *numbered = values.used_number;
    bool relative = *name != '/';
    return snprintf(path, PATH_MAX, "%s%s%s%s%s" GT_TRACE_SUFFIX,
                    relative ? gt_config.directory : "", relative ? "/" : "", name, default_name,
                    suffix) < PATH_MAX;
}

/* Creates the path's parent directories. Returns the errno of the last that could not be created,
 * or 0. */
static int make_directories(char *path) {
    int error = 0;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) && errno != EEXIST && errno != ENOENT) {
            error = errno;
        }
        *slash = '/';
    }
    return error;
}

static uint64_t modified_unix_ns(const struct stat *file) {
    return (uint64_t)file->st_mtim.tv_sec * GT_SECOND + (uint64_t)file->st_mtim.tv_nsec;
}

static bool is_named(const struct stat *opened, const char *path) {
    struct stat named;
    return lstat(path, &named) == 0 && named.st_ino == opened->st_ino;
}

/* Removes the file if it is left from an earlier run, and returns whether it did. If `*earlier_run`
 * is not 0, only a trace of that run is removed. After a removal, `*earlier_run` is the run id of
 * the removed file, or 0 if that was not a trace.
 *
 * The trace of another process of this run must survive. So a file is kept if it is locked with
 * flock, has this run's id, or was modified after this process loaded the library. Taking the flock
 * here also keeps two processes from both replacing the same file. */
static bool remove_if_earlier(const char *path, uint64_t run, uint64_t *earlier_run) {
    struct stat opened;
    struct stat named;
    struct gt_chunk_header header;
    if (lstat(path, &named) || !S_ISREG(named.st_mode)) {
        return false;
    }
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0) {
        return false;
    }
    bool idle = flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
    uint64_t file_run = gt_chunk_header_read(fd, 0, GT_TAG_FILE, &header) ? header.file.run : 0;
    bool run_is_removable = file_run != run && (!*earlier_run || file_run == *earlier_run);
    bool removed = idle && run_is_removable && fstat(fd, &opened) == 0 &&
                   modified_unix_ns(&opened) < gt_config.loaded_unix_ns &&
                   is_named(&opened, path) && unlink(path) == 0;
    close(fd);
    if (removed) {
        *earlier_run = file_run;
    }
    return removed;
}

/* Creates and locks the file. Returns its descriptor, or -1 with errno set. O_EXCL also ensures
 * that a symbolic link is never followed. */
static int create(const char *path) {
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    /* Retry, because another process may hold the lock briefly while it checks the file in
     * remove_if_earlier. */
    for (int attempt = 0;
         fd >= 0 && attempt < 1000 && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
         attempt++) {
        gt_sleep_ns(GT_MS);
    }
    /* Until the file was locked, another process of this run could mistake it for an earlier run's
     * (modification times are coarse) and remove it. If that happened, report the name as taken. */
    struct stat opened;
    if (fd >= 0 && fstat(fd, &opened) == 0 && !opened.st_nlink && !is_named(&opened, path)) {
        close(fd);
        errno = EEXIST;
        return -1;
    }
    return fd;
}

/* Removes the earlier run's traces that have the same name with a numeric suffix, from
 * `first_attempt` up. That run may have had more processes than this one, and reports would mix its
 * leftover traces with this run's. */
static void remove_suffixed(unsigned first_attempt, uint64_t run, uint64_t earlier_run) {
    char path[PATH_MAX];
    struct stat found;
    bool numbered;
    for (unsigned attempt = first_attempt;
         build_path(attempt, path, &numbered) && lstat(path, &found) == 0; attempt++) {
        remove_if_earlier(path, run, &earlier_run);
    }
}

int gt_trace_name_create(uint64_t run, char path[PATH_MAX]) {
    for (unsigned attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
        bool numbered;
        uint64_t earlier_run = 0;
        if (!build_path(attempt, path, &numbered)) {
            errno = ENAMETOOLONG;
            return -1;
        }
        int fd = create(path);
        if (fd < 0 && errno == ENOENT) {
            int error = make_directories(path);
            fd = create(path);
            errno = fd < 0 && errno == ENOENT && error ? error : errno;
        }
        if (fd >= 0 || errno != EEXIST) {
            return fd;
        }
        if (gt_config.force && !numbered && remove_if_earlier(path, run, &earlier_run) &&
            (fd = create(path)) >= 0) {
            if (earlier_run) {
                remove_suffixed(attempt + 1, run, earlier_run);
            }
            return fd;
        }
    }
    errno = EEXIST;
    return -1;
}
