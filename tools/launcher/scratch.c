#include "tools/launcher/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool create_under(struct gt_scratch *scratch, const char *parent) {
    if (!parent || *parent != '/' || strpbrk(parent, GT_UNPRELOADABLE) ||
        snprintf(scratch->directory, sizeof scratch->directory, "%s/gtrace-XXXXXX", parent) >=
            (int)sizeof scratch->directory ||
        !mkdtemp(scratch->directory)) {
        return false;
    }
    snprintf(scratch->log, sizeof scratch->log, "%s/run", scratch->directory);
    snprintf(scratch->link, sizeof scratch->link, "%s/lib", scratch->directory);
    int fd = open(scratch->log, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0) {
        rmdir(scratch->directory);
        return false;
    }
    close(fd);
    return true;
}

bool gt_scratch_create(struct gt_scratch *scratch, struct gt_error *error) {
    return create_under(scratch, getenv("TMPDIR")) || create_under(scratch, "/tmp") ||
           create_under(scratch, "/dev/shm") ||
           gt_fail(error, GT_ERROR_FILE,
                   "cannot make a temporary directory (%s); set TMPDIR to a writable one",
                   strerror(errno));
}

void gt_scratch_remove(const struct gt_scratch *scratch) {
    unlink(scratch->log);
    unlink(scratch->link);
    rmdir(scratch->directory);
}
