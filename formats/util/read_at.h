#ifndef GT_FORMATS_UTIL_READ_AT_H
#define GT_FORMATS_UTIL_READ_AT_H

#include <stdbool.h>
#include <stdint.h>

/* Like pread, but returns true only if it read all the bytes. */
bool gt_read_at(int fd, void *out, uint64_t bytes, uint64_t offset);

#endif
