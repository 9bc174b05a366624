/* A spill stores data that grows with the size of a trace. The first `memory_bytes` stay in memory.
 * The rest go to an unlinked temporary file under $TMPDIR, which is created when first needed. */
#ifndef GT_TOOLS_BASE_SPILL_H
#define GT_TOOLS_BASE_SPILL_H

#include <stddef.h>
#include <stdint.h>

#include "tools/base/error.h"

/* Enough for the summaries of 15 million launches, or a listing of 600,000. */
enum {
    GT_SPILL_MEMORY_BYTES = 64 << 20
};

/* Set `memory_bytes`, and zero the rest. */
struct gt_spill {
    size_t memory_bytes;
    char *memory;
    uint64_t size;
    bool has_file;
    int fd;
    int failure; /* the errno of the first failure; after it, writes are lost and reads fail */
};

/* Returns the offset of the new bytes. */
uint64_t gt_spill_append(struct gt_spill *spill, const void *bytes, size_t size);

/* Both work only on bytes that have already been appended. The read returns false if the spill has
 * failed. */
void gt_spill_rewrite(struct gt_spill *spill, uint64_t offset, const void *bytes, size_t size);
bool gt_spill_read(struct gt_spill *spill, uint64_t offset, void *bytes, size_t size);

/* Fails if any write or read has failed so far. Results computed from the data are then wrong. */
bool gt_spill_check(const struct gt_spill *spill, struct gt_error *error);

void gt_spill_free(struct gt_spill *spill);

#endif
