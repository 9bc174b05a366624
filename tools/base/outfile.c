#include "tools/base/outfile.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "formats/trace/chunk.h"
#include "tools/base/builder.h"
#include "tools/base/tempfile.h"

/* A draft is the finished file under a hidden name, just before it is renamed. */
#define DRAFT_PREFIX ".gtrace-draft-"

enum {
    COPY_BYTES = 1 << 20,
    ABANDONED_AFTER_S = 3600,
};

static struct input {
    dev_t device;
    ino_t inode;
} * inputs;
static size_t input_count, input_capacity;

void gt_outfile_protect(const char *path) {
    struct stat found;
    if (stat(path, &found) == 0) {
        inputs = gt_reserve(inputs, &input_capacity, input_count + 1, sizeof *inputs);
        inputs[input_count++] = (struct input){found.st_dev, found.st_ino};
    }
}

static bool is_input(const struct stat *file) {
    for (size_t i = 0; i < input_count; i++) {
        if (inputs[i].device == file->st_dev && inputs[i].inode == file->st_ino) {
            return true;
        }
    }
    return false;
}

static bool is_named_as_trace(const char *path) {
    return fnmatch("*.@(gtrace|nsys-rep|qdrep)?(.gz|.gzip|.zst|.zstd)", path,
                   FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static bool holds_trace(const char *path) {
    struct gt_chunk_header header;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    bool holds = gt_chunk_header_read(fd, 0, GT_TAG_FILE, &header);
    close(fd);
    return holds;
}

static bool refuse(const char *path, const char *what, struct gt_error *error) {
    return gt_fail(error, GT_ERROR_FILE, "%s is %s; give the output another name", path, what);
}

bool gt_outfile_check(const char *path, bool replace, struct gt_error *error) {
    struct stat found;
    if (is_named_as_trace(path)) {
        return refuse(path, "named as a trace", error);
    }
    if (lstat(path, &found)) {
        return true;
    }
    if (!S_ISREG(found.st_mode)) {
        return gt_fail(error, GT_ERROR_FILE, "%s exists, and is no regular file", path);
    }
    if (is_input(&found)) {
        return refuse(path, "one of the inputs", error);
    }
    if (holds_trace(path)) {
        return refuse(path, "a trace", error);
    }
    return replace ||
           gt_fail(error, GT_ERROR_FILE, "%s exists; --force-overwrite replaces it", path);
}

static bool fail(const char *path, int cause, struct gt_error *error) {
    return gt_fail(error, GT_ERROR_FILE, "cannot write %s: %s", path, strerror(cause));
}

static char *directory_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? gt_copy_text(path, (size_t)(slash + 1 - path)) : gt_copy_text("./", 2);
}

int gt_outfile_scratch(const char *path) {
    char *directory = directory_of(path);
    int fd = gt_tempfile_create(directory);
    free(directory);
    return fd;
}

bool gt_outfile_open(struct gt_outfile *out, const char *path, struct gt_error *error) {
    return gt_outfile_check(path, true, error) && gt_outfile_open_trace(out, path, error);
}

bool gt_outfile_open_trace(struct gt_outfile *out, const char *path, struct gt_error *error) {
    /* With SIGXFSZ ignored, a write past the file-size limit fails with a cause. */
    signal(SIGXFSZ, SIG_IGN);
    int fd = gt_outfile_scratch(path);
    *out = (struct gt_outfile){.file = fd < 0 ? NULL : fdopen(fd, "w"), .path = path};
    if (out->file) {
        return true;
    }
    fail(path, errno, error);
    if (fd >= 0) {
        close(fd);
    }
    return false;
}

int gt_outfile_copy(int fd, FILE *to) {
    char *bytes = gt_alloc(COPY_BYTES);
    off_t offset = 0;
    ssize_t got;
    while ((got = pread(fd, bytes, COPY_BYTES, offset)) > 0 &&
           fwrite(bytes, 1, (size_t)got, to) == (size_t)got) {
        offset += got;
    }
    int cause = got ? errno : 0;
    free(bytes);
    return cause;
}

/* Gives the nameless file `fd` the name `path`. Fails if that is taken, or if the file system did
 * not create the file with O_TMPFILE. */
static bool link_to(int fd, const char *path) {
    char self[32];
    snprintf(self, sizeof self, "/proc/self/fd/%d", fd);
    return linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

static int copy_to(int fd, const char *path) {
    FILE *copy = fopen(path, "wxe");
    if (!copy) {
        return errno;
    }
    int cause = gt_outfile_copy(fd, copy);
    return fclose(copy) == 0 || cause ? cause : errno;
}

/* Only SIGKILL in the midst of rename_draft abandons a draft. A draft is judged by its age, since
 * locks often do not reach across the machines that share a directory. */
static void remove_abandoned_drafts(const char *directory) {
    static bool is_done;
    DIR *entries = is_done ? NULL : opendir(directory);
    is_done = true;
    if (!entries) {
        return;
    }
    struct stat found;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (strncmp(entry->d_name, DRAFT_PREFIX, strlen(DRAFT_PREFIX)) == 0 &&
            fstatat(dirfd(entries), entry->d_name, &found, AT_SYMLINK_NOFOLLOW) == 0 &&
            found.st_mtime < time(NULL) - ABANDONED_AFTER_S) {
            unlinkat(dirfd(entries), entry->d_name, 0);
        }
    }
    closedir(entries);
}

/* Puts the file at `path` by way of a draft. Signals wait for as long as the draft exists. Returns
 * 0, or the errno of the failure. */
static int rename_draft(int fd, const char *path) {
    char *directory = directory_of(path);
    struct gt_builder draft = {0};
    struct timespec now;
    sigset_t all, before;
    remove_abandoned_drafts(directory);
    clock_gettime(CLOCK_REALTIME, &now);
    gt_builder_printf(&draft, "%s" DRAFT_PREFIX "%ld-%ld", directory, (long)getpid(), now.tv_nsec);
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int cause = link_to(fd, draft.data) ? 0 : copy_to(fd, draft.data);
    if (!cause && rename(draft.data, path) != 0) {
        cause = errno;
    }
    if (cause) {
        unlink(draft.data);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    gt_builder_free(&draft);
    free(directory);
    return cause;
}

/* Like rename_draft, but fails if the name is taken. */
static int copy_if_new(int fd, const char *path) {
    int cause = copy_to(fd, path);
    if (cause && cause != EEXIST) {
        unlink(path);
    }
    return cause;
}

bool gt_outfile_flush(struct gt_outfile *out, struct gt_error *error) {
    /* If an earlier write failed, errno still holds the cause, unless this flush fails too and
     * replaces it. Some file systems report a failure only when a descriptor is closed. */
    return (fflush(out->file) == 0 && !ferror(out->file) && close(dup(fileno(out->file))) == 0) ||
           fail(out->path, errno ? errno : EIO, error);
}

bool gt_outfile_commit(struct gt_outfile *out, struct gt_error *error) {
    int fd = fileno(out->file);
    bool ok = gt_outfile_flush(out, error);
    int cause = 0;
    if (ok && !link_to(fd, out->path)) {
        cause = out->must_be_new ? copy_if_new(fd, out->path) : rename_draft(fd, out->path);
    }
    fclose(out->file);
    return ok && (!cause || fail(out->path, cause, error));
}

void gt_outfile_discard(struct gt_outfile *out) {
    fclose(out->file);
}
