/* A job in the form that trace viewers need: tracks of named slices that never cross, with
 * arguments, and arrows from calls to their work. The Perfetto and JSON exports share this form,
 * and differ only in how they encode it. Times count from the job's start, and every text is safe
 * text (see text.h). Categories and arguments have the names that PyTorch's profiler uses. */
#ifndef GT_TOOLS_EXPORT_VIEWERS_SLICE_H
#define GT_TOOLS_EXPORT_VIEWERS_SLICE_H

#include "tools/model/trace.h"

enum gt_track_kind {
    GT_TRACK_THREAD,        /* a thread's calls, push/pop ranges and markers */
    GT_TRACK_THREAD_RANGES, /* the start/end ranges that a thread began */
    GT_TRACK_STREAM,
    GT_TRACK_STREAM_RANGES, /* the ranges projected onto a stream */
};

struct gt_track {
    enum gt_track_kind kind;
    const struct gt_thread *thread; /* exactly one of `thread` and `stream` is set */
    const struct gt_stream *stream;
    const char *name; /* the name of the thread or stream; may be empty */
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
    GT_ARG_SITE,
    GT_ARG_OPERATOR,
    GT_ARG_NODE,
    GT_ARG_BACKWARD_SITE,
    GT_ARG_COLLECTIVE,
    GT_ARG_COLLECTIVE_BYTES,
    GT_ARG_DATA_TYPE,
    GT_ARG_ELEMENTS_IN,
    GT_ARG_ELEMENTS_OUT,
    GT_ARG_COMMUNICATOR,
    GT_ARG_GROUP_SIZE,
    GT_ARG_RANK,
    GT_ARG_SEQUENCE,
    GT_ARG_COLLECTIVES,
    GT_ARG_FROM_RANK,
    GT_ARG_TO_RANK,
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
        GT_VALUE_RATIO, /* a real that gtrace computed, for which six decimals are enough */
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
    /* A number for `name`, counting from 0; equal names have the same number. It is SIZE_MAX for a
     * range's name once too many such names have been numbered (see describe.c). */
    size_t name_number;
    const struct gt_function *function; /* NULL unless the slice is a call */
    const uint64_t *arrows_out; /* ids of the arrows that start here; unique within the job */
    size_t arrow_count;
    /* The id of the arrow that ends here, or 0. */
    uint64_t arrow_in;
    struct gt_arg args[GT_ARG_NAME_COUNT];
    size_t arg_count;
};

static inline void gt_slice_add_number(struct gt_slice *slice, enum gt_arg_name name,
                                       uint64_t number) {
    slice->args[slice->arg_count++] = (struct gt_arg){name, GT_VALUE_UNSIGNED, .number = number};
}

static inline void gt_slice_add_text(struct gt_slice *slice, enum gt_arg_name name,
                                     const char *safe) {
    slice->args[slice->arg_count++] = (struct gt_arg){name, GT_VALUE_TEXT, .text = safe};
}

/* The callbacks of a file format. For each process they are called in this order: begin_process;
 * memory; lane, begin and end for one track after another; end_process. Slices, tracks and texts
 * that they receive are valid only during the call. */
struct gt_slice_writer {
    /* If true, projected ranges go on GT_TRACK_STREAM, and not on GT_TRACK_STREAM_RANGES. */
    bool ranges_on_streams;
    void (*begin_process)(void *user, const struct gt_member *member, const char *label);
    /* Reports a change in memory use. Each process's counters are numbered from 0, in order of
     * first use. */
    void (*memory)(void *user, size_t counter, const char *name, uint64_t time_ns, uint64_t bytes);
    /* Called before the first slice of a lane. A track's lanes count from 0. Returns an id of the
     * format's choice, which `begin` and `end` then receive as `lane`. */
    uint64_t (*lane)(void *user, const struct gt_track *track, size_t number);
    /* Starts a slice. Within a lane, `begin` and `end` are called in time order. */
    void (*begin)(void *user, uint64_t lane, const struct gt_slice *slice);
    /* Ends the lane's innermost open slice. It is not called for an instant, and may be NULL. */
    void (*end)(void *user, uint64_t lane, uint64_t end_ns);
    void (*end_process)(void *user, const struct gt_trace *trace); /* may be NULL */
    void *user;
};

#endif
