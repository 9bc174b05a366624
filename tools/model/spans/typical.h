/* Remembers how long each kind of work has recently taken. That gives a duration to similar work
 * that was not timed, and a weight to each member of a chain. */
#ifndef GT_TOOLS_MODEL_SPANS_TYPICAL_H
#define GT_TOOLS_MODEL_SPANS_TYPICAL_H

#include "formats/util/idmap.h"
#include "tools/model/trace.h"

/* Three hashes of one call's work, from the most specific to the least:
 * - the work together with the three pieces of work before it on its stream;
 * - the work alone: its kernels and launch shapes, its directions and sizes, or its graph;
 * - only its kernels, its directions, and its sizes rounded down to a power of two. */
struct gt_likeness {
    uint64_t keys[3];
};

/* `history` is the stream's hash of its recent work, and this call updates it. `graph` identifies
 * the graph that the work launches, and is NULL for other work. */
struct gt_likeness gt_likeness_of(const struct gt_op *ops, size_t count, const void *graph,
                                  uint64_t *history);

/* A hash table of recent durations, by each key of a likeness. All zeros is empty. */
struct gt_typical {
    struct gt_idmap kinds;
};

/* Adds a measured duration. `doubtful` is as in gt_span. Returns true if the duration is an
 * outlier, so far above those of similar work that it is left out of the typical duration. */
bool gt_typical_add(struct gt_typical *typical, const struct gt_likeness *likeness,
                    uint64_t duration_ns, bool doubtful);

/* Returns the typical duration under the most specific key that has one, or 0 if no similar work
 * has been timed. */
uint64_t gt_typical_ns(const struct gt_typical *typical, const struct gt_likeness *likeness);

void gt_typical_free(struct gt_typical *typical);

#endif
