/* Works out how one trace's ranges nest, and projects each range onto the GPU: finds the operations
 * that its thread launched inside it, and the time that they span. Those of a backward pass that it
 * started there count too. Ranges and operations arrive out
 * of order, so they are kept in a spill and sorted once the trace has been read. */
#ifndef GT_TOOLS_MODEL_PROJECTOR_H
#define GT_TOOLS_MODEL_PROJECTOR_H

#include "tools/base/spill.h"
#include "tools/model/trace.h"

/* The GPU time of a range, from the start of its first operation to the end of its last. Only
 * operations that are gt_op_is_on_timeline count. */
struct gt_projection {
    const struct gt_stream *stream; /* NULL for all streams together */
    uint64_t start_ns, end_ns;
    uint64_t calls; /* how many calls launched the operations; if 0, the times are not set */
    uint64_t last_call;
    /* Whether the start, and the end, is that of an inferred span. */
    bool starts_inferred, ends_inferred;
};

static inline bool gt_projection_is_inferred(const struct gt_projection *projection) {
    return projection->starts_inferred || projection->ends_inferred;
}

/* A range with its position among the ranges of its thread, and its projections. */
struct gt_nested {
    struct gt_range range;
    const char *name; /* DOMAIN:TEXT */
    /* The shortest range of the same thread that contains this one, or NULL. The parent is still
     * being built: only its `range`, `name`, `parent` and `level` are final. */
    const struct gt_nested *parent;
    uint64_t level;
    uint64_t children, children_ns, projected_children;
    struct gt_projection projection;
    uint64_t unprojected_ops; /* launched inside the range, but not on the timeline */
    struct gt_projection *by_stream;
    size_t stream_count;
};

/* `ranges` are the ranges of one thread that contain the operation's call, in the order of their
 * starts. */
typedef void gt_projector_op_visit(void *user, const struct gt_op *op,
                                   const struct gt_nested *const *ranges, size_t count);

/* The callbacks of gt_projector_finish, which visits the threads one at a time. The callbacks'
 * arguments are valid only during the call. Any callback may be NULL. */
struct gt_projector_visitor {
    /* Called once for each operation, with the ranges of its own thread or, if that has none, with
     * those of its call's `outer_thread`. */
    gt_projector_op_visit *op;
    /* Called with the ranges of `outer_thread`, for an operation that is in ranges of both. */
    gt_projector_op_visit *op_again;
    /* Called for a range after its operations and the ranges inside it. */
    void (*range)(void *user, const struct gt_nested *range);
    void *user;
};

struct gt_projector *gt_projector_new(struct gt_spill *spill);
void gt_projector_free(struct gt_projector *projector);

/* Adds a range, and returns whether it was kept. A marker is not kept, nor is a range that was
 * ended by a thread other than the one that started it. */
bool gt_projector_add_range(struct gt_projector *projector, const struct gt_range *range);

/* Adds an operation, and returns whether it was kept. It is not kept if no range was open
 * around it, or if it counts a node's runs in all the launches of a graph. A visitor that adds up
 * the nodes of graphs needs gt_visitor.tells_ranges_apart. */
bool gt_projector_add_op(struct gt_projector *projector, const struct gt_op *op);

/* Passes the ranges and operations that were kept to `visitor`, and leaves the projector ready for
 * another trace. Call it before the trace is freed. The caller must check the spill for errors. */
void gt_projector_finish(struct gt_projector *projector,
                         const struct gt_projector_visitor *visitor);

#endif
