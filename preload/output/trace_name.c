#include "preload/output/trace_name.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/trace/chunk.h"
#include "formats/settings/settings.h"
#include "preload/base/config.h"
#include "preload/base/log.h"
#include "preload/base/os.h"

enum {
    MAX_TRIES = 1000 * 1000,
    MAX_PROGRAM_NAME_BYTES = 128,
};

/* Gives the name for this try, the first being 1. Returns false if it is too long. */
static bool build_path(unsigned try, char path[PATH_MAX], bool *numbered) {
    char name[PATH_MAX];
    char error[320];
    char own_name[MAX_PROGRAM_NAME_BYTES + 32] = "";
    char suffix[16] = "";
    struct gt_name_values values = {gt_config.host, getpid(), try, false};
    if (!gt_expand_name(gt_config.output, &values, name, sizeof name, error, sizeof error)) {
        gt_log("%s=%s: %s; using the default name", GT_ENV_OUTPUT, gt_config.output, error);
        *gt_config.output = *name = '\0';
        values.used_number = false;
    }
    size_t length = strlen(name);
    size_t suffix_length = strlen(GT_TRACE_SUFFIX);
    if (!length || name[length - 1] == '/') {
        snprintf(own_name, sizeof own_name, "%.*s.%ld", MAX_PROGRAM_NAME_BYTES,
                 *program_invocation_short_name ? program_invocation_short_name : "program",
                 values.pid);
    } else if (length > suffix_length &&
               strcmp(name + length - suffix_length, GT_TRACE_SUFFIX) == 0) {
        name[length - suffix_length] = '\0';
    }
    if (try > 1 && !values.used_number) {
        snprintf(suffix, sizeof suffix, ".%u", try);
    }
    *numbered = values.used_number;
    bool relative = *name != '/';
    return snprintf(path, PATH_MAX, "%s%s%s%s%s" GT_TRACE_SUFFIX,
                    relative ? gt_config.directory : "", relative ? "/" : "", name, own_name,
                    suffix) < PATH_MAX;
}

/* Returns the errno of the last directory that could not be made, or 0. */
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

static bool is_named(const struct stat *opened, const char *path) {
    struct stat named;
    return lstat(path, &named) == 0 && named.st_ino == opened->st_ino;
}

/* A sibling's trace is locked while it runs, and afterwards has our run's id or a time after our
 * start. Holding the lock also keeps two siblings from both replacing one file.
 * Unless `*its_run` is 0, only that run's file is removed; it becomes the removed file's run. */
static bool remove_if_earlier(const char *path, uint64_t run, uint64_t *its_run) {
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
    uint64_t found = gt_chunk_header_read(fd, 0, GT_TAG_FILE, &header) ? header.file.run : 0;
    bool removed = idle && found != run && (!*its_run || found == *its_run) &&
                   fstat(fd, &opened) == 0 &&
                   (uint64_t)opened.st_mtim.tv_sec * GT_SECOND + (uint64_t)opened.st_mtim.tv_nsec <
                       gt_config.loaded_unix_ns &&
                   is_named(&opened, path) && unlink(path) == 0;
    close(fd);
    *its_run = removed ? found : *its_run;
    return removed;
}

/* O_EXCL never follows a link. */
static int create(const char *path) {
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    /* Someone who is only looking at the file lets go of the lock at once. */
    for (int try = 0; fd >= 0 && try < 1000 && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
         try++) {
        gt_sleep_ns(GT_MS);
    }
    /* Until it was locked, a sibling could take it for an earlier run's: a file's time is coarse.
     */
    struct stat opened;
    if (fd >= 0 && fstat(fd, &opened) == 0 && !opened.st_nlink && !is_named(&opened, path)) {
        close(fd);
        errno = EEXIST;
        return -1;
    }
    return fd;
}

/* The earlier run may have had more processes than this one, and reports would add theirs in. */
static void remove_suffixed(unsigned first_try, uint64_t run, uint64_t earlier_run) {
    char path[PATH_MAX];
    struct stat found;
    bool numbered;
    for (unsigned try = first_try; build_path(try, path, &numbered) && lstat(path, &found) == 0;
         try++) {
        remove_if_earlier(path, run, &earlier_run);
    }
}

int gt_trace_name_create(uint64_t run, char path[PATH_MAX]) {
    for (unsigned try = 1; try <= MAX_TRIES; try++) {
        bool numbered;
        uint64_t earlier_run = 0;
        if (!build_path(try, path, &numbered)) {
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
                remove_suffixed(try + 1, run, earlier_run);
            }
            return fd;
        }
    }
    errno = EEXIST;
    return -1;
}
