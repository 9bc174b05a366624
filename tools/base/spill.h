/* A spill stores data that grows with the size of a trace. The first `memory_bytes` stay in memory.
 * The rest go to an unlinked temporary file under $TMPDIR, which is created when first needed. */
#ifndef GT_TOOLS_BASE_SPILL_H
#define GT_TOOLS_BASE_SPILL_H

#include <stddef.h>
#include <stdint.h>

#include "tools/base/error.h"

/* The usual value of `memory_bytes`. It is enough for the summaries of 15 million launches, or a
 * listing of 600,000. */
enum {
    GT_SPILL_MEMORY_BYTES = 64 << 20
};

/* The caller sets `memory_bytes`, and zeroes the rest. */
struct gt_spill {
    size_t memory_bytes;
    char *memory;
    uint64_t size;
    bool has_file;
    int fd;
    int failure; /* the errno of the first failure; after it, writes are lost and reads fail */
};

/* Appends the bytes, and returns their offset in the spill. */
uint64_t gt_spill_append(struct gt_spill *spill, const void *bytes, size_t size);

/* Overwrites bytes that have already been appended. */
void gt_spill_rewrite(struct gt_spill *spill, uint64_t offset, const void *bytes, size_t size);

/* Reads bytes that have already been appended. Returns false if the spill has failed. */
bool gt_spill_read(struct gt_spill *spill, uint64_t offset, void *bytes, size_t size);

/* Fails if any write or read has failed so far, in which case results computed from the spill's
 * data are wrong. */
bool gt_spill_check(const struct gt_spill *spill, struct gt_error *error);

void gt_spill_free(struct gt_spill *spill);

#endif
