/* Reads a trace into rows, and sorts the rows by track, then by start time, and then outermost
 * first. */
#ifndef GT_TOOLS_EXPORT_VIEWERS_GATHER_H
#define GT_TOOLS_EXPORT_VIEWERS_GATHER_H

#include "tools/base/sorter.h"
#include "tools/export/export.h"
#include "tools/export/viewers/collective_args.h"

/* Rows with equal times sort in this order. */
enum gt_row_kind {
    GT_ROW_RANGE, /* a range or a marker */
    GT_ROW_PROJECTION,
    GT_ROW_ARROW, /* an extra arrow from the call whose row follows */
    GT_ROW_CALL,
    GT_ROW_OPEN_CALL,
    GT_ROW_OP,
    GT_ROW_NO_SPAN, /* an operation without a span, shown as an instant in its call */
};

/* One event to be sorted. All of a trace's rows are stored until they are sorted, so a row holds
 * only the fields that a slice needs. */
struct gt_row {
    uint32_t track_index; /* the index of the thread or stream */
    uint8_t track_kind, kind;
    uint8_t op_kind : 7, is_communication : 1, quality;
    uint64_t start_ns, end_ns;
    uint64_t id;                    /* the id of the call or range */
    const struct gt_source *source; /* of a call or operation; NULL if unknown */
    union {
        uint64_t arrow; /* the arrow's id, or 0 for none */
        uint64_t inferred_ns;
    };
    union {
        struct {
            const struct gt_function *function;
            const struct gt_result *result;
        } call;
        struct {
            const struct gt_stream *stream;
            uint64_t bytes; /* for a kernel, its dynamic shared memory */
            const struct gt_kernel *kernel;
            union {
                uint32_t shape[2][3]; /* the grid and the block */
                struct {
                    uint8_t direction, from_kind, to_kind;
                };
            };
        } op;
        struct {
            /* where the spill file holds the gt_range, followed by its text */
            uint64_t offset, size;
        } range;
    };
};

struct gt_gathered {
    struct gt_trace *trace; /* NULL if the trace could not be read */
    struct gt_sorter *rows;
    uint64_t row_count;
    struct gt_collective_args collectives;
};

/* Reads and sorts one member's events. Changes in memory use get no rows: they go straight to
 * writer->memory. Call gt_gathered_free even after a failure; it also empties the export's spill
 * file. */
bool gt_gather(struct gt_gathered *gathered, struct gt_export *export, struct gt_member *member,
               const struct gt_slice_writer *writer, struct gt_error *error);
void gt_gathered_free(struct gt_gathered *gathered, struct gt_export *export);

#endif
