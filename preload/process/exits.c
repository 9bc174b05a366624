/* Interposes the functions that end a process without running exit handlers (_exit, quick_exit and
 * the exec family), so that the trace is flushed first. Python's multiprocessing ends its children
 * with _exit. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/base/loader.h"
#include "preload/process/lifecycle.h"

/* glibc's headers declare execveat only from version 2.34. */
int execveat(int, const char *, char *const[], char *const[], int); /* NOLINT(readability-*) */

static struct {
    void (*exit_now)(int);
    void (*quick_exit)(int);
    int (*execve)(const char *, char *const[], char *const[]);
    int (*execvpe)(const char *, char *const[], char *const[]);
    int (*fexecve)(int, char *const[], char *const[]);
    int (*execveat)(int, const char *, char *const[], char *const[], int);
} real;

/* Looks up glibc's versions of the hooked functions. It runs at load, because dlsym is not safe in
 * a signal handler or after vfork. The hooks also call it, in case another library's constructor
 * reaches them first. */
__attribute__((constructor)) static void find_real(void) {
    if (real.exit_now) {
        return;
    }
    real.execveat = gt_loader_find(RTLD_NEXT, "execveat");
    real.fexecve = gt_loader_find(RTLD_NEXT, "fexecve");
    real.execvpe = gt_loader_find(RTLD_NEXT, "execvpe");
    real.execve = gt_loader_find(RTLD_NEXT, "execve");
    real.quick_exit = gt_loader_find(RTLD_NEXT, "quick_exit");
    real.exit_now = gt_loader_find(RTLD_NEXT, "_exit");
}

GT_EXPORT void _exit(int status) {
    gt_lifecycle_end(GT_ENDING_EXIT, (unsigned)status);
    if (real.exit_now) {
        real.exit_now(status);
    }
    for (;;) {
        syscall(SYS_exit_group, status);
    }
}

GT_EXPORT void _Exit(int status) {
    _exit(status);
}

GT_EXPORT void quick_exit(int status) {
    find_real();
    gt_lifecycle_end(GT_ENDING_EXIT, (unsigned)status);
    real.quick_exit(status);
    _exit(status);
}

static void before_exec(void) {
    find_real();
    gt_lifecycle_end(GT_ENDING_EXEC, 0);
}

static int exec_failed(int result) {
    gt_lifecycle_exec_failed();
    return result;
}

GT_EXPORT int execve(const char *path, char *const argv[], char *const envp[]) {
    /* Python searches PATH by calling execve on each candidate. A call that is certain to fail
     * skips the flush, which would wait for the GPU. */
    if (faccessat(AT_FDCWD, path, X_OK, 0) && (errno == ENOENT || errno == ENOTDIR)) {
        find_real();
        return real.execve(path, argv, envp);
    }
    before_exec();
    return exec_failed(real.execve(path, argv, envp));
}

GT_EXPORT int execvpe(const char *file, char *const argv[], char *const envp[]) {
    before_exec();
    return exec_failed(real.execvpe(file, argv, envp));
}

GT_EXPORT int fexecve(int fd, char *const argv[], char *const envp[]) {
    before_exec();
    return exec_failed(real.fexecve(fd, argv, envp));
}

GT_EXPORT int execveat(int fd, const char *path, char *const argv[], char *const envp[],
                       int flags) {
    before_exec();
    return exec_failed(real.execveat ? real.execveat(fd, path, argv, envp, flags)
                                     : (int)syscall(SYS_execveat, fd, path, argv, envp, flags));
}

/* glibc's versions of the functions below call its execve internally, which bypasses the hooks
 * above. So each needs a hook of its own. */

GT_EXPORT int execv(const char *path, char *const argv[]) {
    return execve(path, argv, environ);
}

GT_EXPORT int execvp(const char *file, char *const argv[]) {
    return execvpe(file, argv, environ);
}

/* Collects the variable arguments of execl, execle or execlp into an array, and calls `run`. The
 * array is on the stack, because malloc is not safe after vfork. */
static int exec_list(int (*run)(const char *, char *const[], char *const[]), const char *path,
                     const char *first, va_list *rest, bool has_environment) {
    size_t count = 1;
    va_list counting;
    va_copy(counting, *rest);
    for (const char *argument = first; argument; argument = va_arg(counting, const char *)) {
        count++;
    }
    va_end(counting);
    char *argv[count];
    argv[0] = (char *)first;
    for (size_t i = 1; i < count; i++) {
        argv[i] = va_arg(*rest, char *);
    }
    return run(path, argv, has_environment ? va_arg(*rest, char *const *) : environ);
}

GT_EXPORT int execl(const char *path, const char *arg, ...) {
    va_list rest;
    va_start(rest, arg);
    int result = exec_list(execve, path, arg, &rest, false);
    va_end(rest);
    return result;
}

GT_EXPORT int execle(const char *path, const char *arg, ...) {
    va_list rest;
    va_start(rest, arg);
    int result = exec_list(execve, path, arg, &rest, true);
    va_end(rest);
    return result;
}

GT_EXPORT int execlp(const char *file, const char *arg, ...) {
    va_list rest;
    va_start(rest, arg);
    int result = exec_list(execvpe, file, arg, &rest, false);
    va_end(rest);
    return result;
}
