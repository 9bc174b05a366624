#include "preload/base/log.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload/base/os.h"

static struct stat first_stderr;
static bool had_stderr;

void gt_log_prepare(void) {
    had_stderr = fstat(STDERR_FILENO, &first_stderr) == 0;
}

/* Returns whether descriptor 2 is still the file that it was at load. If the program has closed
 * standard error, that number may belong to one of its data files. */
static bool stderr_unchanged(void) {
    struct stat now;
    return had_stderr && fstat(STDERR_FILENO, &now) == 0 && now.st_dev == first_stderr.st_dev &&
           now.st_ino == first_stderr.st_ino;
}

/* Blocks SIGPIPE and SIGXFSZ during the write, and then consumes the signal if the write raised
 * one. A signal that was already pending belongs to the program, and is left pending. */
void gt_write_without_signals(int fd, const char *text, size_t size) {
    sigset_t raised;
    sigset_t before;
    sigset_t pending;
    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &raised, &before);
    sigpending(&pending);
    if (write(fd, text, size) < 0 && (errno == EPIPE || errno == EFBIG)) {
        int number = errno == EPIPE ? SIGPIPE : SIGXFSZ;
        sigemptyset(&raised);
        sigaddset(&raised, number);
        if (!sigismember(&pending, number)) {
            sigtimedwait(&raised, NULL, &(struct timespec){0});
        }
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Replaces the C0 control characters, DEL, and the C1 control characters as UTF-8 encodes them. */
static void replace_control_characters(char *text) {
    for (unsigned char *at = (unsigned char *)text; *at; at++) {
        if (*at == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0) {
            *at++ = '?';
            *at = '?';
        } else if (*at < ' ' || *at == 0x7f) {
            *at = '?';
        }
    }
}

GT_COLD void gt_log(const char *format, ...) {
    char line[2 * PATH_MAX] = "gtrace: ";
    size_t length = strlen(line);
    int cancel_state;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length - 1, format, arguments);
    va_end(arguments);
    replace_control_characters(line);
    length = strlen(line);
    line[length++] = '\n';
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (stderr_unchanged()) {
        gt_write_without_signals(STDERR_FILENO, line, length);
    }
    pthread_setcancelstate(cancel_state, NULL);
}
