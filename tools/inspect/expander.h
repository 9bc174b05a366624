/* A streaming decompressor: reads forward through data that may be compressed, without holding all
 * of it in memory. */
#ifndef GT_TOOLS_INSPECT_EXPANDER_H
#define GT_TOOLS_INSPECT_EXPANDER_H

#include "tools/base/bytes.h"

enum gt_compression {
    GT_COMPRESSION_NONE,
    GT_COMPRESSION_ZLIB,
    GT_COMPRESSION_DEFLATE, /* zlib's data without its header and checksum */
    GT_COMPRESSION_ZSTD,
};

struct gt_expander;

/* Creates an expander for the data in `extent`. To limit memory, reading fails on zstd data that
 * needs a decompression window much larger than `window_bytes`. */
struct gt_expander *gt_expander_new(struct gt_extent extent, enum gt_compression compression,
                                    uint64_t window_bytes) __attribute__((returns_nonnull));
void gt_expander_free(struct gt_expander *expander);

/* Reads `size` bytes at `offset` in the decompressed data. `offset` must not be before the end of
 * an earlier read. */
bool gt_expander_read(struct gt_expander *expander, uint64_t offset, void *bytes, size_t size);

/* Decompresses the rest of the data, whose total decompressed size must be `size`. Returns the size
 * of the compressed data, or 0 on failure. */
uint64_t gt_expander_finish(struct gt_expander *expander, uint64_t size);

/* Returns the cause of the failure, or NULL if there was none. Nothing more can be read after a
 * failure. */
const char *gt_expander_error(const struct gt_expander *expander);

#endif
