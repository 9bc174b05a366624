#include "tools/export/prometheus/textfile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/outfile.h"
#include "tools/base/text.h"

static char *hidden_path(const char *path, const char *ending) {
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    struct gt_builder hidden = {0};
    gt_builder_printf(&hidden, "%.*s.%s%s", (int)(name - path), path, name, ending);
    return gt_builder_take(&hidden);
}

static bool has_name(int fd, const char *path) {
    struct stat opened;
    struct stat named;
    return fstat(fd, &opened) == 0 && lstat(path, &named) == 0 && opened.st_ino == named.st_ino;
}

static bool take_lock(struct gt_textfile *file, struct gt_error *error) {
    /* The last holder removes the lock file, perhaps just after it was opened here. */
    while (file->lock < 0) {
        int fd = open(file->lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
        if (fd < 0) {
            return gt_fail(error, GT_ERROR_FILE, "cannot write %s: %s",
                           errno == EACCES && access(file->lock_path, F_OK) == 0 ? file->lock_path
                                                                                 : file->path,
                           strerror(errno));
        }
        /* Other failures mean that the file system has no locks. */
        if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
            close(fd);
            return gt_fail(error, GT_ERROR_FILE, "another gtrace export is writing %s", file->path);
        }
        if (has_name(fd, file->lock_path)) {
            file->lock = fd;
        } else {
            close(fd);
        }
    }
    return true;
}

static bool read_state(struct gt_textfile *file, struct gt_counter_state *state,
                       struct gt_error *error) {
    if (!gt_outfile_check(file->state_path, true, error)) {
        return false;
    }
    FILE *saved = fopen(file->state_path, "re");
    if (!saved) {
        return errno == ENOENT || gt_fail(error, GT_ERROR_FILE, "cannot read %s: %s",
                                          file->state_path, strerror(errno));
    }
    file->has_state = true;
    if (!gt_counter_state_read(state, saved)) {
        gt_note("%s is damaged, so the counters begin again", file->state_path);
    }
    fclose(saved);
    return true;
}

bool gt_textfile_open(struct gt_textfile *file, const char *path, bool replace,
                      struct gt_counter_state *state, struct gt_error *error) {
    *file = (struct gt_textfile){.path = path,
                                 .state_path = hidden_path(path, ".state"),
                                 .lock_path = hidden_path(path, ".lock"),
                                 .lock = -1};
    return gt_outfile_check(path, true, error) && take_lock(file, error) &&
           read_state(file, state, error) &&
           gt_outfile_check(path, replace || file->has_state, error);
}

static bool write_state(struct gt_textfile *file, const struct gt_counter_state *state,
                        struct gt_error *error) {
    struct gt_outfile out;
    if (!gt_outfile_open(&out, file->state_path, error)) {
        return false;
    }
    gt_counter_state_write(state, out.file);
    bool ok = gt_outfile_commit(&out, error);
    file->has_state = file->has_state || ok;
    return ok;
}

bool gt_textfile_write(struct gt_textfile *file, const struct gt_exposition *exposition,
                       const struct gt_counter_state *state, struct gt_error *error) {
    /* The state comes first, so that no value is reported that the next command would not know. */
    if (state && !write_state(file, state, error)) {
        return false;
    }
    /* node_exporter runs as a user of its own. */
    mode_t mask = umask(S_IWGRP | S_IWOTH);
    struct gt_outfile out;
    bool ok = gt_outfile_open(&out, file->path, error);
    if (ok) {
        gt_exposition_write(exposition, out.file);
        ok = gt_outfile_commit(&out, error);
    }
    umask(mask);
    return ok;
}

static bool remove_file(const char *path, struct gt_error *error) {
    return unlink(path) == 0 || errno == ENOENT ||
           gt_fail(error, GT_ERROR_FILE, "cannot remove %s: %s", path, strerror(errno));
}

bool gt_textfile_withdraw(struct gt_textfile *file, bool keeps_state, struct gt_error *error) {
    return remove_file(file->path, error) && (keeps_state || remove_file(file->state_path, error));
}

void gt_textfile_close(struct gt_textfile *file) {
    if (file->lock >= 0) {
        unlink(file->lock_path);
        close(file->lock);
    }
    free(file->state_path);
    free(file->lock_path);
}
