#include "tools/base/run_program.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/base/alloc.h"
#include "tools/base/bytes.h"

enum {
    SECOND_INPUT_FD = 3,
    COMPLAINT_BYTES = 2048,
};

int gt_memory_file(const void *bytes, size_t size, struct gt_error *error) {
    int fd = memfd_create("gtrace", MFD_CLOEXEC);
    if (fd >= 0 && gt_write_all(fd, bytes, size)) {
        return fd;
    }
    gt_fail(error, GT_ERROR_FILE, "cannot make a file in memory: %s", strerror(errno));
    if (fd >= 0) {
        close(fd);
    }
    return -1;
}

/* Returns 0, or the errno of the failure. */
static int spawn(const struct gt_program_run *run, int output, int complaints, pid_t *pid) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, complaints, STDERR_FILENO);
    for (size_t i = 0; i < run->input_count; i++) {
        lseek(run->inputs[i], 0, SEEK_SET);
        posix_spawn_file_actions_adddup2(&actions, run->inputs[i],
                                         i ? SECOND_INPUT_FD : STDIN_FILENO);
    }
    /* With SIGCHLD ignored, as a parent may leave it, the program's status would be lost. */
    signal(SIGCHLD, SIG_DFL);
    int cause = posix_spawnp(pid, *run->words, &actions, NULL, (char *const *)run->words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

static void read_lines(const struct gt_program_run *run, int fd) {
    FILE *file = gt_allocated(fdopen(fd, "r"));
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0) {
        line[strcspn(line, "\n")] = '\0';
        run->take_line(run->user, line);
    }
    free(line);
    fclose(file);
}

/* Warnings may come before the line that says why the program failed, and a stack dump after it. */
static bool fail_with_complaint(const char *program, int status, int complaints,
                                struct gt_error *error) {
    char text[COMPLAINT_BYTES] = "";
    gt_extent_read((struct gt_extent){complaints, 0, sizeof text - 1}, 0, text, sizeof text - 1);
    const char *chosen = "";
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        chosen = !*chosen || strcasestr(chosen, "warning") ? line : chosen;
    }
    return gt_fail(error, GT_ERROR_FILE, "%s ended with %s %d%s%s%s", program,
                   WIFEXITED(status) ? "status" : "signal",
                   WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), *chosen ? " (" : "",
                   chosen, *chosen ? ")" : "");
}

bool gt_run_program(const struct gt_program_run *run, struct gt_error *error) {
    int ends[2], status = 0;
    pid_t pid = 0;
    int complaints = gt_memory_file("", 0, error);
    if (complaints < 0) {
        return false;
    }
    if (pipe2(ends, O_CLOEXEC) != 0) {
        gt_fail(error, GT_ERROR_FILE, "cannot run %s: %s", *run->words, strerror(errno));
        close(complaints);
        return false;
    }
    int cause = spawn(run, ends[1], complaints, &pid);
    close(ends[1]);
    read_lines(run, ends[0]);
    while (!cause && waitpid(pid, &status, 0) < 0 && errno == EINTR) {
    }
    bool ok = cause
                  ? gt_fail(error, GT_ERROR_FILE, "cannot run %s: %s", *run->words, strerror(cause))
                  : (WIFEXITED(status) && WEXITSTATUS(status) <= run->worst_status) ||
                        fail_with_complaint(*run->words, status, complaints, error);
    close(complaints);
    return ok;
}
