/* Reads an exact range of bytes from a file. */
#ifndef GT_FORMATS_UTIL_READ_AT_H
#define GT_FORMATS_UTIL_READ_AT_H

#include <stdbool.h>
#include <stdint.h>

/* Like pread, but continues after a short or interrupted read. Returns true only if it read all the
 * bytes. */
bool gt_read_at(int fd, void *out, uint64_t bytes, uint64_t offset);

#endif
