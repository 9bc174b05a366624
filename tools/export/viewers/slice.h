/* A job as trace viewers want it: tracks of named slices that never cross, with arguments, and
 * arrows from calls to their work. The perfetto and json exports only spell these out.
 *
 * Times are the job's, and every text is safe. Categories and arguments have PyTorch's names. */
#ifndef GT_TOOLS_EXPORT_VIEWERS_SLICE_H
#define GT_TOOLS_EXPORT_VIEWERS_SLICE_H

#include "tools/model/trace.h"

enum gt_track_kind {
    GT_TRACK_THREAD,        /* its calls, pushed ranges and marks */
    GT_TRACK_THREAD_RANGES, /* the start/end ranges that it began */
    GT_TRACK_STREAM,
    GT_TRACK_STREAM_RANGES, /* ranges projected onto it */
};

struct gt_track {
    enum gt_track_kind kind;
    const struct gt_thread *thread; /* one of these two is NULL */
    const struct gt_stream *stream;
    const char *name; /* the thread's or the stream's; it may be empty */
};

enum gt_slice_category {
    GT_SLICE_RUNTIME,
    GT_SLICE_DRIVER,
    GT_SLICE_KERNEL,
    GT_SLICE_COPY,
    GT_SLICE_FILL,
    GT_SLICE_RANGE,
    GT_SLICE_PROJECTION,
    GT_SLICE_NO_SPAN,
    GT_SLICE_CATEGORY_COUNT,
};

enum gt_arg_name {
    GT_ARG_CORRELATION,
    GT_ARG_RESULT,
    GT_ARG_DEVICE,
    GT_ARG_CONTEXT,
    GT_ARG_STREAM,
    GT_ARG_REGISTERS,
    GT_ARG_SHARED_BYTES,
    GT_ARG_BLOCKS_PER_SM,
    GT_ARG_WARPS_PER_SM,
    GT_ARG_GRID,
    GT_ARG_BLOCK,
    GT_ARG_OCCUPANCY,
    GT_ARG_BYTES,
    GT_ARG_BANDWIDTH,
    GT_ARG_TIMING,
    GT_ARG_INFERRED_NS,
    GT_ARG_RANGE_ID,
    GT_ARG_CATEGORY,
    GT_ARG_COLOR,
    GT_ARG_PAYLOAD,
    GT_ARG_NAME_COUNT,
};

extern const char *const gt_slice_categories[GT_SLICE_CATEGORY_COUNT];
extern const char *const gt_arg_names[GT_ARG_NAME_COUNT];

struct gt_arg {
    enum gt_arg_name name;
    enum {
        GT_VALUE_UNSIGNED,
        GT_VALUE_SIGNED,
        GT_VALUE_REAL,
        GT_VALUE_RATIO, /* a real one of our own, of which six decimals are plenty */
        GT_VALUE_TEXT,
        GT_VALUE_TRIPLE,
    } type;
    union {
        uint64_t number;
        int64_t integer;
        double real;
        const char *text;
        const uint32_t *triple;
    };
};

struct gt_slice {
    enum gt_slice_category category;
    bool is_instant;
    uint64_t start_ns, end_ns;
    const char *name;
    /* Dense, and the same for the same name. SIZE_MAX once ranges have had too many names. */
    size_t name_number;
    const uint64_t *arrows_out; /* one id for each arrow of a job; 0 is none */
    size_t arrow_count;
    uint64_t arrow_in;
    struct gt_arg args[GT_ARG_NAME_COUNT];
    size_t arg_count;
};

/* For each process: its beginning, its memory, its tracks one by one, and its end. What these get
 * lives only for the call. */
struct gt_slice_writer {
    bool ranges_on_streams; /* rather than on a GT_TRACK_STREAM_RANGES */
    void (*begin_process)(void *user, const struct gt_member *member, const char *label);
    /* `counter` is dense among the process's, and a new one is the next. */
    void (*memory)(void *user, size_t counter, const char *name, uint64_t time_ns, uint64_t bytes);
    /* Before the first slice of a lane. Lanes count from 0. Returns what to call it. */
    uint64_t (*lane)(void *user, const struct gt_track *track, size_t number);
    /* In the order of time within a lane. `end` may be NULL, and an instant has none. */
    void (*begin)(void *user, uint64_t lane, const struct gt_slice *slice);
    void (*end)(void *user, uint64_t lane, uint64_t end_ns);
    void (*end_process)(void *user, const struct gt_trace *trace); /* may be NULL */
    void *user;
};

#endif
