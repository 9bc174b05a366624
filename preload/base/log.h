/* Prints the library's messages to the user, without harming the traced program. */
#ifndef GT_PRELOAD_BASE_LOG_H
#define GT_PRELOAD_BASE_LOG_H

#include <stddef.h>

/* Call it at load. It notes which file is open as standard error. gt_log prints nothing once
 * descriptor 2 refers to another file. */
void gt_log_prepare(void);

/* Prints one line, prefixed with "gtrace: ", on standard error. Control characters become '?'. */
void gt_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Like write, but suppresses the SIGPIPE of a closed pipe and the SIGXFSZ of a file-size limit,
 * either of which would kill the program. Errors are ignored. */
void gt_write_without_signals(int fd, const char *text, size_t size);

#endif
