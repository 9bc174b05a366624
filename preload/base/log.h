/* Everything that the library tells the user. */
#ifndef GT_PRELOAD_BASE_LOG_H
#define GT_PRELOAD_BASE_LOG_H

#include <stddef.h>

/* Remembers which file standard error is. Call it at load. */
void gt_log_prepare(void);

/* One line on standard error, with control characters made harmless. */
void gt_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* write, without the SIGPIPE or SIGXFSZ that a closed pipe or a file-size limit would raise and
 * that would kill the program. Errors are ignored. */
void gt_write_without_signals(int fd, const char *text, size_t size);

#endif
