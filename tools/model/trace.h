/* A trace as reports see it: calls, and GPU operations with their spans.
 *
 * Calls and operations stream past a visitor and are not kept. What they point to lives until
 * gt_trace_free, and no pointer is NULL unless it says so. Times are nanoseconds on the traced
 * host's CLOCK_MONOTONIC_RAW. Names are the program's own bytes: make them safe before printing. */
#ifndef GT_TOOLS_MODEL_TRACE_H
#define GT_TOOLS_MODEL_TRACE_H

#include "formats/read/reader.h"
#include "tools/model/job.h"

struct gt_function {
    size_t index; /* dense among one trace's functions; two of them may share a name */
    char *name;
    enum gt_call_kind kind;
    enum gt_vendor vendor;
};

struct gt_kernel {
    size_t index; /* dense among one trace's kernels; two of them may share a name */
    char *name;   /* mangled */
    uint64_t registers, static_shared_bytes, local_bytes;
    const char *range;  /* NULL, except in a copy that stands for its launches in one */
    bool is_collective; /* NCCL's, RCCL's or MSCCL's */
    /* As in its record: */
    uint64_t carveout_plus_1, cache_config_plus_1, most_blocks, cluster_blocks;
    const char *target; /* NULL if it is not known */
};

struct gt_result {
    uint64_t code;
    enum gt_meaning meaning;
    char *name;
};

struct gt_thread {
    uint64_t tid;
    char *name; /* the program may change it until the trace has been read */
    uint64_t pid;
    size_t index; /* dense among one trace's threads; a reused tid has another */
};

struct gt_device {
    uint64_t ordinal;
    char *name, *uuid;
    enum gt_vendor vendor;
    uint64_t number; /* one for each GPU of a job, by its UUID; the ordinal if that was free */
    const struct gt_rec_device *properties;
};

struct gt_context {
    uint64_t number;
    enum gt_context_kind kind;
    const struct gt_device *device;
    uint64_t event_ns; /* what one of gtrace's events adds to a busy stream */
};

struct gt_stream {
    uint64_t number;
    const struct gt_context *context;
    const char *name; /* NULL if it has none; the program may change it, as a thread's */
    enum gt_stream_kind kind;
    int64_t priority;
    size_t index; /* dense among one trace's streams */
};

/* A program or library. Without a build id, its size and time tell one build from the next. */
struct gt_module {
    char *path, *build_id;
    uint64_t file_bytes, modified_unix_ns;
};

struct gt_frame {
    const struct gt_frame *caller;  /* NULL for the outermost */
    const struct gt_module *module; /* NULL for code that is in none */
    uint64_t offset;                /* of the return address */
};

/* Where a call was made. It and its frames live only while the trace is being read. */
struct gt_place {
    const struct gt_frame *stack; /* the innermost; NULL if it has none */
    const char *ranges;           /* those that its thread had pushed, as "step/log", or NULL */
};

struct gt_call {
    uint64_t id; /* the correlation id */
    const struct gt_function *function;
    const struct gt_thread *thread;
    const struct gt_result *result; /* NULL for success */
    uint64_t start_ns, end_ns;
    const struct gt_place *place; /* NULL unless the visitor wants places */
    bool may_be_in_range;         /* its thread had begun one that had not ended */
};

enum gt_op_kind {
    GT_OP_KERNEL,
    GT_OP_COPY,
    GT_OP_FILL,
    GT_OP_PREFETCH,
    GT_OP_GRAPH,
};

/* In the order of nsys's ENUM_CUDA_MEMCPY_OPER. */
enum gt_direction {
    GT_COPY_UNKNOWN,
    GT_COPY_HOST_TO_DEVICE,
    GT_COPY_DEVICE_TO_HOST,
    GT_COPY_HOST_TO_ARRAY,
    GT_COPY_ARRAY_TO_HOST,
    GT_COPY_ARRAY_TO_ARRAY,
    GT_COPY_ARRAY_TO_DEVICE,
    GT_COPY_DEVICE_TO_ARRAY,
    GT_COPY_DEVICE_TO_DEVICE,
    GT_COPY_HOST_TO_HOST,
    GT_COPY_PEER_TO_PEER,
    GT_DIRECTION_COUNT,
};

enum gt_quality {
    GT_MEASURED,
    GT_GROUPED,    /* its share of a span that covers several operations */
    GT_ESTIMATED,  /* a thread was interrupted, or two queued on one stream at once */
    GT_UNTIMED,    /* it has no span */
    GT_UNFINISHED, /* it was never seen to finish, and has no span */
    GT_INFERRED,   /* it has no span, but `inferred_ns` from the timed ones like it */
    GT_IN_GRAPH,   /* it stands for `repeats` runs inside graph launches that are one span each */
    GT_QUALITY_COUNT,
};

struct gt_op {
    enum gt_op_kind kind;
    enum gt_quality quality;
    uint64_t start_ns, end_ns; /* without a span, both are the end of the call */
    union {
        uint64_t inferred_ns;
        uint64_t repeats;
    };
    struct gt_call call;
    const struct gt_stream *stream;
    uint64_t bytes;                         /* copies, fills and prefetches */
    enum gt_memory_kind from_kind, to_kind; /* copies; a fill has only `to_kind` */
    enum gt_direction direction;            /* copies */
    bool is_cooperative;                    /* kernels */
    bool is_blocking_call;                  /* its function is not an asynchronous form */
    bool held_call;         /* its call may have waited for it, or for earlier work */
    bool is_replayed;       /* to read counters, so its call's time is not the program's either */
    uint8_t cluster_blocks; /* kernels; 0 if the launch gave none */
    const struct gt_kernel *kernel; /* NULL unless it is a kernel */
    uint32_t grid[3], block[3];
    union {
        uint64_t dynamic_shared_bytes;
        uint64_t fill_value;
        uint64_t graph_handle;
    };
    uint64_t from_address, to_address; /* copies; 0 inside a graph */
};

static inline bool gt_op_has_span(const struct gt_op *op) {
    return op->quality < GT_UNTIMED;
}

/* Its span's length, or what is inferred; 0 if it has neither. */
static inline uint64_t gt_op_ns(const struct gt_op *op) {
    return op->quality == GT_INFERRED ? op->inferred_ns : op->end_ns - op->start_ns;
}

static inline bool gt_op_has_time(const struct gt_op *op) {
    return gt_op_has_span(op) || op->quality == GT_INFERRED;
}

static inline uint64_t gt_op_runs(const struct gt_op *op) {
    return op->quality == GT_IN_GRAPH ? op->repeats : 1;
}

/* The kind of memory on the host's side of a copy between host and device, or else 0. */
static inline enum gt_memory_kind gt_op_host_kind(const struct gt_op *op) {
    if (op->kind != GT_OP_COPY ||
        gt_is_host_memory(op->from_kind) == gt_is_host_memory(op->to_kind)) {
        return GT_MEMORY_UNKNOWN;
    }
    return gt_is_host_memory(op->from_kind) ? op->from_kind : op->to_kind;
}

/* NVTX's or ROCTx's. */
struct gt_domain {
    size_t index; /* dense among one trace's domains */
    char *name;   /* empty for the default one */
    enum gt_vendor vendor;
};

enum gt_range_style {
    GT_RANGE_PUSH_POP,
    GT_RANGE_START_END,
    GT_RANGE_MARK, /* an instant */
};

struct gt_range {
    uint64_t id; /* from 1, in the order of their starts; one for each of a job */
    enum gt_range_style style;
    bool never_ended; /* `end_ns` is the trace's `last_ns` */
    uint64_t start_ns, end_ns;
    const struct gt_thread *thread, *end_thread;
    const struct gt_domain *domain;
    const char *text; /* lives only for the visit */
    uint64_t category;
    int64_t color; /* ARGB, or -1 */
    enum gt_payload_kind payload_kind;
    uint64_t payload;
};

/* A call that waited for the GPU, or made a stream wait for an event. */
struct gt_sync {
    enum {
        GT_SYNC_EVENT = 1, /* nsys's ENUM_CUPTI_SYNC_TYPE */
        GT_SYNC_STREAM_WAIT,
        GT_SYNC_STREAM,
        GT_SYNC_CONTEXT,
    } kind;
    const struct gt_call *call;
    const struct gt_context *context; /* NULL if it is not known */
    const struct gt_stream *stream;   /* NULL if it is not known, or there is none */
    uint64_t event;                   /* its handle, or 0 */
};

enum gt_pool_kind {
    GT_POOL_DEVICE, /* arrays and physical allocations too */
    GT_POOL_MANAGED,
    GT_POOL_PINNED, /* registered host memory too */
};

/* The memory that a process has allocated and not freed, each time that it changes. */
struct gt_memory_use {
    uint64_t time_ns; /* never less than the one before */
    enum gt_pool_kind pool;
    const struct gt_device *device; /* NULL unless the pool is a device's */
    uint64_t bytes;

    /* The allocation that came or went: */
    enum {
        GT_ALLOCATED,
        GT_FREED,
        GT_ABANDONED, /* it went with its context */
    } change;
    uint64_t changed_bytes;
    const struct gt_place *origin; /* of the call that made it, if the visitor wants places */
    const struct gt_call *call;    /* that made this change; NULL if it was not recorded */
};

struct gt_measurement;

/* Calls come in the order of their return, and ranges in that of their end. Operations come later,
 * in no order across streams. A launch that was replayed is an untimed operation and a measurement,
 * but no call. Any function may be NULL. */
struct gt_visitor {
    void (*call)(void *user, const struct gt_call *call);
    void (*op)(void *user, const struct gt_op *op);
    void *user;
    void (*range)(void *user, const struct gt_range *range);
    void (*sync)(void *user, const struct gt_sync *sync);
    void (*memory)(void *user, const struct gt_memory_use *use);
    void (*window)(void *user, bool opened, uint64_t time_ns);
    void (*measurement)(void *user, const struct gt_measurement *measurement);
    bool wants_places;
};

/* A name that the program gave to a category of its ranges. */
struct gt_category {
    const struct gt_domain *domain;
    uint64_t number;
    const char *name;
};

/* Where a stream stood when the trace ended. */
struct gt_stream_end {
    const struct gt_stream *stream;
    bool has_finished, has_open;
    struct gt_op finished; /* the last operation seen to finish */
    struct gt_op open;     /* the first one after it: GT_UNFINISHED, or GT_UNTIMED if unknown */
    uint64_t open_count;
};

/* An entry point that the library did not know well enough to trace. */
struct gt_unseen {
    char *name;
    uint64_t version;
};

/* What is known once the whole trace has been read. */
struct gt_trace {
    const struct gt_member *member; /* its place in a job */
    struct gt_file_state file;
    char *command; /* quoted as for a shell */
    char *host;
    uint64_t pid;
    int64_t rank;       /* -1 if none */
    uint64_t origin_ns; /* the process's start: time 0 in reports */
    uint64_t last_ns;   /* the latest time at which the process is known to have lived */
    uint64_t max_bytes; /* the --max-size it ran under, or 0 */

    uint64_t ops_by_quality[GT_QUALITY_COUNT];
    uint64_t untimed_by_cause[GT_TIMING_COUNT]; /* [GT_TIMED]: their readings are missing */
    bool uncalibrated;                          /* some spans rest on default constants */
    enum gt_timing_mode mode;
    enum gt_backtrace backtrace;
    uint64_t inferred_by_cause[GT_TIMING_COUNT];
    uint64_t outlying_samples; /* timed work that no inferred time rests on */
    uint64_t chained_ops;      /* those of the grouped ones that are dependent launches */
    /* Graph launches that are one span each. [GT_NODES_TIMED]: readings are missing. */
    uint64_t whole_graphs_by_cause[GT_NODE_TIMING_COUNT];
    /* Launches of graphs with work that is in no count. */
    uint64_t conditional_graphs, opaque_graphs;
    /* The kernels that have spans of their own, and what was taken off their readings. */
    struct {
        uint64_t count;
        uint64_t ungatable; /* in graphs, launched blocking, or HIP's */
        double total_ns, corrections_ns;
    } kernels;

    /* What it defined. Threads, streams and domains are at their index. */
    const struct gt_device **devices;
    const struct gt_context **contexts;
    const struct gt_stream **streams;
    const struct gt_thread **threads;
    const struct gt_domain **domains;
    struct gt_category *categories;
    size_t device_count, context_count, stream_count, thread_count, domain_count, category_count;

    uint64_t windows; /* times that recording began, if it did not cover the whole run */
    bool ends_outside_window;
    uint64_t range_count;    /* marks too */
    uint64_t unended_ranges; /* among them */
    uint64_t unmatched_ends; /* pops and ends of ranges whose starts it lacks */

    struct gt_unseen *unseen;
    size_t unseen_count;

    struct gt_call *open_calls; /* never returned; `end_ns` is `last_ns` */
    size_t open_call_count;
    struct gt_call first_error;        /* `result` is NULL if no call failed */
    const struct gt_result *fault;     /* NULL if the GPU did not fault */
    struct gt_stream_end *stream_ends; /* by stream number */
    size_t stream_end_count;

    /* Private: */
    struct gt_definitions *definitions;
    struct gt_user_names *given_names;
};

bool gt_trace_is_simulated(const struct gt_trace *trace);

#endif
