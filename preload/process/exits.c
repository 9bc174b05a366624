/* The ways out of a process that run no exit handler. Python's multiprocessing takes the first. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/base/loader.h"
#include "preload/process/lifecycle.h"

/* New in glibc 2.34, so not declared by every header. */
int execveat(int, const char *, char *const[], char *const[], int); /* NOLINT(readability-*) */

static struct {
    void (*exit_now)(int);
    void (*quick_exit)(int);
    int (*execve)(const char *, char *const[], char *const[]);
    int (*execvpe)(const char *, char *const[], char *const[]);
    int (*fexecve)(int, char *const[], char *const[]);
    int (*execveat)(int, const char *, char *const[], char *const[], int);
} next;

/* At load, because a look-up is not safe in a signal handler or after vfork. */
__attribute__((constructor)) static void find_next(void) {
    if (next.exit_now) {
        return;
    }
    next.execveat = gt_loader_find(RTLD_NEXT, "execveat");
    next.fexecve = gt_loader_find(RTLD_NEXT, "fexecve");
    next.execvpe = gt_loader_find(RTLD_NEXT, "execvpe");
    next.execve = gt_loader_find(RTLD_NEXT, "execve");
    next.quick_exit = gt_loader_find(RTLD_NEXT, "quick_exit");
    next.exit_now = gt_loader_find(RTLD_NEXT, "_exit");
}

GT_EXPORT void _exit(int status) {
    gt_lifecycle_end(GT_ENDING_EXIT, (unsigned)status);
    if (next.exit_now) {
        next.exit_now(status);
    }
    for (;;) {
        syscall(SYS_exit_group, status);
    }
}

GT_EXPORT void _Exit(int status) {
    _exit(status);
}

GT_EXPORT void quick_exit(int status) {
    find_next();
    gt_lifecycle_end(GT_ENDING_EXIT, (unsigned)status);
    next.quick_exit(status);
    _exit(status);
}

static void before_exec(void) {
    find_next();
    gt_lifecycle_end(GT_ENDING_EXEC, 0);
}

static int exec_failed(int result) {
    gt_lifecycle_exec_failed();
    return result;
}

GT_EXPORT int execve(const char *path, char *const argv[], char *const envp[]) {
    /* Python searches PATH by trying each entry. Those that must fail need not wait for the GPU. */
    if (faccessat(AT_FDCWD, path, X_OK, 0) && (errno == ENOENT || errno == ENOTDIR)) {
        find_next();
        return next.execve(path, argv, envp);
    }
    before_exec();
    return exec_failed(next.execve(path, argv, envp));
}

GT_EXPORT int execvpe(const char *file, char *const argv[], char *const envp[]) {
    before_exec();
    return exec_failed(next.execvpe(file, argv, envp));
}

GT_EXPORT int fexecve(int fd, char *const argv[], char *const envp[]) {
    before_exec();
    return exec_failed(next.fexecve(fd, argv, envp));
}

GT_EXPORT int execveat(int fd, const char *path, char *const argv[], char *const envp[],
                       int flags) {
    before_exec();
    return exec_failed(next.execveat ? next.execveat(fd, path, argv, envp, flags)
                                     : (int)syscall(SYS_execveat, fd, path, argv, envp, flags));
}

/* glibc's own forms below reach the kernel without passing through the ones above. */

GT_EXPORT int execv(const char *path, char *const argv[]) {
    return execve(path, argv, environ);
}

GT_EXPORT int execvp(const char *file, char *const argv[]) {
    return execvpe(file, argv, environ);
}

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
