// Writes GTSIM_LOG. Each line is a single write, so that a kill loses no line and processes can
// share the file. The file is opened again for each line, so that a program may close every
// descriptor.
#include "tests/fakes/hsa/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char *path;
static pid_t owner;

void sim_log_init(void) {
    const char *setting = getenv("GTSIM_LOG");
    if (setting && setting[0]) {
        path = sim_copy_text(setting);
        owner = getpid();
    }
}

static bool append(const char *line, int length) {
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (fd < 0) {
        return false;
    }
    bool whole = write(fd, line, length) == length;
    close(fd);
    return whole;
}

void sim_log_item(const struct sim_item *item) {
    // A forked child inherits items that its parent will log.
    if (!path || !item->kind || getpid() != owner) {
        return;
    }
    int saved_errno = errno;
    char *line;
    int length = asprintf(&line, "%d %s %s %zu %" PRId64 " %" PRId64 "\n", (int)owner, item->kind,
                          item->name, item->bytes, item->start_ns, item->end_ns);
    static bool warned;
    if ((length < 0 || !append(line, length)) && !warned) {
        warned = true;
        fprintf(stderr, "simulated HSA runtime: cannot write all of %s\n", path);
    }
    if (length >= 0) {
        free(line);
    }
    errno = saved_errno;
}
