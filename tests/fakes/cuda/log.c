// Writes the log file that GTSIM_LOG names. Lines are appended whole, so that processes can share
// the file. The file is opened for each write, so that a program may close every descriptor.
#include "tests/fakes/cuda/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    NAME_LIMIT = 128 * 1024,
    FIELDS_LIMIT = 256, // The longest line, not counting the name.
};

static char buffer[2 * NAME_LIMIT];
static size_t used;

// Caches the pid, to save a system call for each line. That is safe because a forked child never
// logs.
static int process_id(void) {
    static int pid;
    if (!pid) {
        pid = getpid();
    }
    return pid;
}

void sim_log_flush(void) {
    if (used == 0) {
        return;
    }
    int saved_errno = errno;
    int cancel_state;
    // Disable cancellation, because a thread that was cancelled here would never release the lock.
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int fd = open(sim_config()->log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    static bool warned;
    if ((fd < 0 || write(fd, buffer, used) != (ssize_t)used) && !warned) {
        warned = true;
        fprintf(stderr, "simulated driver: cannot write all of %s\n", sim_config()->log_path);
    }
    if (fd >= 0) {
        close(fd);
    }
    used = 0;
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

void sim_log_work(const char *kind, const char *name, size_t bytes, int64_t start_ns,
                  int64_t end_ns) {
    if (!sim_config()->log_path[0]) {
        return;
    }
    size_t length = strnlen(name, NAME_LIMIT);
    if (used + length + FIELDS_LIMIT > sizeof buffer) {
        sim_log_flush();
    }
    used += snprintf(buffer + used, sizeof buffer - used, "%d %s ", process_id(), kind);
    for (size_t i = 0; i < length; i++) {
        // Replace spaces and control characters, so that the name stays one field of one line.
        buffer[used++] = (char)((unsigned char)name[i] <= ' ' ? '?' : name[i]);
    }
    used += snprintf(buffer + used, sizeof buffer - used, " %zu %" PRId64 " %" PRId64 "\n", bytes,
                     start_ns, end_ns);
}

void sim_log_misuse(const char *call, const char *reason) {
    if (!sim_config()->log_path[0]) {
        return;
    }
    sim_log_flush();
    used = snprintf(buffer, sizeof buffer, "misuse %d %s %s\n", process_id(), call, reason);
    sim_log_flush();
}
