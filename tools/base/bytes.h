/* Bounds-checked access to untrusted bytes, in memory or in a file. */
#ifndef GT_TOOLS_BASE_BYTES_H
#define GT_TOOLS_BASE_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct gt_bytes {
    uint8_t *data;
    size_t size;
};

/* A range of bytes in a file. It is read in pieces and never mapped, so that memory use does not
 * grow with the size of the file. */
struct gt_extent {
    int fd;
    uint64_t offset, size;
};

static inline bool gt_lies_within(uint64_t offset, uint64_t size, uint64_t whole) {
    return offset <= whole && size <= whole - offset;
}

/* Reads a little-endian number of `size` bytes. The caller must have checked the bounds. */
static inline uint64_t gt_number_at(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    while (size--) {
        value = value << 8 | bytes[size];
    }
    return value;
}

static inline bool gt_bytes_begin_with(struct gt_bytes bytes, const char *magic) {
    return bytes.size >= strlen(magic) && memcmp(bytes.data, magic, strlen(magic)) == 0;
}

/* Returns the range of `size` bytes at `offset` in `extent`, clipped to the end of `extent`. */
struct gt_extent gt_extent_part(struct gt_extent extent, uint64_t offset, uint64_t size);

/* Reads from `offset` in the extent, and returns how many bytes were read. That is fewer than
 * `size` at the end of the extent, or if reading fails. */
size_t gt_extent_read(struct gt_extent extent, uint64_t offset, void *bytes, size_t size);

/* Returns false, with the cause in errno, unless it wrote every byte. */
bool gt_write_all(int fd, const void *bytes, size_t size);

#endif
