/* Reads a trace into rows that are sorted by track, then by start, and then outermost first. */
#ifndef GT_TOOLS_EXPORT_VIEWERS_GATHER_H
#define GT_TOOLS_EXPORT_VIEWERS_GATHER_H

#include "tools/base/sorter.h"
#include "tools/export/export.h"
#include "tools/export/viewers/slice.h"

/* In the order that they take when their times are equal. */
enum gt_row_kind {
    GT_ROW_RANGE, /* or a mark */
    GT_ROW_PROJECTION,
    GT_ROW_ARROW, /* a further one, from the call that follows it */
    GT_ROW_CALL,
    GT_ROW_OPEN_CALL,
    GT_ROW_OP,
    GT_ROW_NO_SPAN, /* an operation, as an instant in its call */
};

/* Far smaller than what it comes from, since every one is kept. */
struct gt_row {
    uint32_t track_index; /* the thread's or the stream's */
    uint8_t track_kind, kind;
    uint8_t op_kind, quality;
    uint64_t start_ns, end_ns;
    uint64_t id; /* the call's or the range's */
    union {
        uint64_t arrow; /* 0 if there is none */
        uint64_t inferred_ns;
    };
    union {
        struct {
            const struct gt_function *function;
            const struct gt_result *result;
        } call;
        struct {
            const struct gt_stream *stream;
            uint64_t bytes; /* of dynamic shared memory, for a kernel */
            const struct gt_kernel *kernel;
            union {
                uint32_t shape[2][3]; /* the grid and the block */
                struct {
                    uint8_t direction, from_kind, to_kind;
                };
            };
        } op;
        struct {
            uint64_t offset, size; /* in the spill, of its gt_range and then its text */
        } range;
    };
};

struct gt_gathered {
    struct gt_trace *trace; /* NULL if it could not be read */
    struct gt_sorter *rows;
    uint64_t row_count;
};

/* The writer is given the memory use at once. Free the result either way; that empties the spill.
 */
bool gt_gather(struct gt_gathered *gathered, struct gt_export *export, struct gt_member *member,
               const struct gt_slice_writer *writer, struct gt_error *error);
void gt_gathered_free(struct gt_gathered *gathered, struct gt_export *export);

#endif
