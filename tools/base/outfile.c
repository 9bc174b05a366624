#include "tools/base/outfile.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool gt_outfile_check(const char *path, bool replace, struct gt_error *error) {
    struct stat found;
    if (lstat(path, &found)) {
        return true;
    }
    if (!S_ISREG(found.st_mode)) {
        return gt_fail(error, GT_ERROR_FILE, "%s exists, and is no regular file", path);
    }
    return replace ||
           gt_fail(error, GT_ERROR_FILE, "%s exists; --force-overwrite replaces it", path);
}

bool gt_outfile_check_apart(const struct gt_names *traces, const char *path,
                            struct gt_error *error) {
    struct stat output, input;
    if (stat(path, &output) != 0) {
        return true;
    }
    for (size_t i = 0; i < traces->count; i++) {
        if (stat(traces->items[i]->text, &input) == 0 && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino) {
            return gt_fail(error, GT_ERROR_FILE,
                           "%s is one of the traces; give the output another name", path);
        }
    }
    return true;
}

static bool fail(const struct gt_outfile *out, int cause, struct gt_error *error) {
    return gt_fail(error, GT_ERROR_FILE, "cannot write %s: %s", out->path, strerror(cause));
}

bool gt_outfile_open(struct gt_outfile *out, const char *path, struct gt_error *error) {
    const char *slash = strrchr(path, '/');
    /* Ignore SIGXFSZ, so that a write past the file-size limit fails instead of killing the tool.
     * The temporary file can then be removed. */
    signal(SIGXFSZ, SIG_IGN);
    *out = (struct gt_outfile){.path = path};
    gt_builder_printf(&out->draft, "%.*s.gtrace-XXXXXX", slash ? (int)(slash + 1 - path) : 0, path);
    int fd = mkstemp(out->draft.data);
    mode_t mask = umask(0);
    umask(mask);
    if (fd >= 0 && (out->file = fdopen(fd, "w"))) {
        fchmod(fd, 0666 & ~mask); /* failure is ignored: some file systems have no modes */
        return true;
    }
    fail(out, errno, error);
    if (fd >= 0) {
        close(fd);
        unlink(out->draft.data);
    }
    gt_builder_free(&out->draft);
    return false;
}

bool gt_outfile_commit(struct gt_outfile *out, struct gt_error *error) {
    /* If an earlier write failed, errno still holds the cause, unless this flush fails too and
     * replaces it. */
    bool written = fflush(out->file) == 0 && !ferror(out->file);
    int cause = errno;
    bool done = fclose(out->file) == 0 && written && rename(out->draft.data, out->path) == 0;
    if (!done) {
        fail(out, written ? errno : cause, error);
        unlink(out->draft.data);
    }
    gt_builder_free(&out->draft);
    return done;
}

void gt_outfile_discard(struct gt_outfile *out) {
    fclose(out->file);
    unlink(out->draft.data);
    gt_builder_free(&out->draft);
}
