/* How long work of each kind has lately taken, for work like it that has no span of its own. */
#ifndef GT_TOOLS_MODEL_SPANS_TYPICAL_H
#define GT_TOOLS_MODEL_SPANS_TYPICAL_H

#include "formats/util/idmap.h"
#include "tools/model/trace.h"

/* Hashes of one call's work, the closest first: with the three before it on its stream; by itself;
 * and without its exact size. */
struct gt_likeness {
    uint64_t keys[3];
};

/* `history` is the stream's, and moves on. `graph` tells graphs apart, and may be NULL. */
struct gt_likeness gt_likeness_of(const struct gt_op *ops, size_t count, const void *graph,
                                  uint64_t *history);

/* All zeros knows nothing. */
struct gt_typical {
    struct gt_idmap kinds;
};

/* Returns whether the sample is so far above those like it that it will stand for no others. */
bool gt_typical_add(struct gt_typical *typical, const struct gt_likeness *likeness,
                    uint64_t duration_ns, bool doubtful);

/* 0 if nothing like it has been timed. */
uint64_t gt_typical_ns(const struct gt_typical *typical, const struct gt_likeness *likeness);

void gt_typical_free(struct gt_typical *typical);

#endif
