/* The model of a trace that reports use: API calls, GPU operations with their spans, and ranges.
 * load/read_trace.h reads a file into it.
 *
 * Calls and operations are passed to a visitor one by one, and are not kept. The definitions that
 * they point to live until gt_trace_free. A pointer is never NULL unless its comment says so. Times
 * are nanoseconds of the traced host's CLOCK_MONOTONIC_RAW. Names hold whatever bytes the program
 * used, so escape them (tools/base/text.h) before printing. */
#ifndef GT_TOOLS_MODEL_TRACE_H
#define GT_TOOLS_MODEL_TRACE_H

#include "formats/read/reader.h"
#include "tools/model/job.h"

struct gt_function {
    size_t index; /* numbers the trace's functions from 0; two functions may have the same name */
    char *name;
    enum gt_call_kind kind;
    enum gt_vendor vendor;
    bool is_of_collectives; /* a function of NCCL or RCCL */
};

/* Whether a call of the function can last until the GPU has finished something. */
static inline bool gt_function_may_wait(const struct gt_function *function) {
    return !function->is_of_collectives &&
           (function->kind == GT_CALL_SYNC || function->kind == GT_CALL_COPY ||
            function->kind == GT_CALL_FREE);
}

struct gt_kernel {
    size_t index; /* numbers the trace's kernels from 0; two kernels may have the same name */
    char *name;   /* mangled */
    uint64_t registers, static_shared_bytes, local_bytes;
    /* NULL in the trace's own kernels. To count launches by range, the tool makes a copy of the
     * kernel for each range, and sets this to the range's name. */
    const char *range;
    bool is_collective; /* a kernel of NCCL, RCCL or MSCCL */
    /* The four fields below are copied from the KERNEL record; see docs/format.md. */
    uint64_t carveout_plus_1, cache_config_plus_1, most_blocks, cluster_blocks;
    /* The AMD target that the kernel was built for, such as "gfx90a"; NULL if unknown. */
    const char *target;
};

struct gt_result {
    uint64_t code;
    enum gt_meaning meaning;
    char *name;
};

struct gt_thread {
    uint64_t tid;
    char *name; /* final only once the whole trace is read, as the program may rename the thread */
    uint64_t pid;
    size_t index; /* numbers the trace's threads from 0; a reused tid gets a new index */
};

struct gt_device {
    uint64_t ordinal;
    char *name, *uuid;
    enum gt_vendor vendor;
    /* The GPU's number within the job, the same in every process that used it. It is the ordinal in
     * the first such process, unless another GPU already has that number. */
    uint64_t number;
    const struct gt_rec_device *properties;
};

/* Returns the rate that pinned copies usually reach over the PCIe generation of such a GPU, in
 * bytes per nanosecond. */
double gt_usual_link_rate(const struct gt_device *device);

struct gt_context {
    uint64_t number;
    enum gt_context_kind kind;
    const struct gt_device *device;
    uint64_t event_ns; /* the time that one of gtrace's marks adds to a busy stream */
};

struct gt_stream {
    uint64_t number;
    const struct gt_context *context;
    const char *name; /* NULL if unnamed; set only once the whole trace is read */
    enum gt_stream_kind kind;
    int64_t priority;
    size_t index; /* numbers the trace's streams from 0 */
};

/* An executable or shared library. If it has no build id, its size and modification time identify
 * the build. */
struct gt_module {
    char *path, *build_id;
    uint64_t file_bytes, modified_unix_ns;
};

struct gt_frame {
    const struct gt_frame *caller;  /* NULL for the outermost */
    const struct gt_module *module; /* NULL for code outside any module, such as JIT code */
    uint64_t offset;                /* the return address, less the module's load bias */
};

/* A Python function, or the body of a module or class. */
struct gt_code {
    char *file, *name;
};

struct gt_python_frame {
    const struct gt_python_frame *caller; /* NULL for the outermost */
    const struct gt_code *code;
    unsigned line;                         /* 0 if it has none */
    const struct gt_python_frame *earlier; /* the frame that the trace defined before, or NULL */
};

/* What Python and PyTorch were doing when a call was made. Any member may be NULL. A Python stack
 * is given by its innermost frame. */
struct gt_origin {
    const struct gt_python_frame *python; /* the calling thread's own stack */
    const char *torch_operator;           /* the innermost operator, such as "aten::mm" */
    /* The rest are set only in a backward pass. */
    const char *node;                        /* the kind of autograd node, such as "MmBackward0" */
    const struct gt_python_frame *forward;   /* the stack that made the node */
    const struct gt_python_frame *backward;  /* the stack that called backward() */
    const struct gt_thread *backward_thread; /* the thread of that stack */
};

/* Where a call was made. A place and its frames live until gt_trace_free. */
struct gt_place {
    const struct gt_frame *stack;   /* the innermost frame; NULL if the call has no stack */
    const char *ranges;             /* the thread's open push/pop ranges, as "step/log", or NULL */
    const struct gt_origin *origin; /* NULL if the call has none */
    /* NULL, except for a graph's node whose `stack` and `origin` are those of the call that made
     * the node. This is then the place of the graph's launch, which has the same `ranges`. */
    const struct gt_place *launch;
};

struct gt_call {
    uint64_t id; /* the correlation id, which links the call to its operations */
    const struct gt_function *function;
    const struct gt_thread *thread;
    const struct gt_result *result; /* NULL for success */
    uint64_t start_ns, end_ns;
    /* Unless the visitor wants places, it has only the origin, and is NULL if there is none. */
    const struct gt_place *place;
    /* For a call of autograd's thread: the thread that called backward(), if it has a range open.
     * The call counts in those ranges too. */
    const struct gt_thread *outer_thread;
    bool has_freed;       /* it is a free that succeeded, and its address was not NULL */
    bool may_be_in_range; /* the thread had an open range */
    /* A hash of its stack, and of its open ranges and `outer_thread`'s. It is there whether or not
     * the visitor wants places. A range counts by its name, unless `tells_ranges_apart` is set. */
    uint32_t surroundings;
};

enum gt_op_kind {
    GT_OP_KERNEL,
    GT_OP_COPY,
    GT_OP_FILL,
    GT_OP_PREFETCH,
    GT_OP_GRAPH,
};

/* The direction of a copy. The values are in the order of nsys's ENUM_CUDA_MEMCPY_OPER. */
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

/* How much is known about an operation's time. spans/timeline.h says when each quality is given.
 * The qualities before GT_UNTIMED have a span. */
enum gt_quality {
    GT_MEASURED,
    GT_GROUPED,    /* its span is a share of a measured span that covers several operations */
    GT_ESTIMATED,  /* its readings were disturbed, or cannot show all of its span */
    GT_UNTIMED,    /* it has neither a span nor a duration */
    GT_UNFINISHED, /* it was never seen to finish, and has no span */
    GT_INFERRED,   /* it has no span, but has `inferred_ns` from similar timed operations */
    /* Like graph nodes that ran `repeats` times, in launches not timed node by node. Each
     * run is estimated to have taken `inferred_ns`, unless that is 0. */
    GT_IN_GRAPH,
    GT_QUALITY_COUNT,
};

/* One kernel, copy, memset (a "fill"), prefetch or graph launch. */
struct gt_op {
    enum gt_op_kind kind;
    enum gt_quality quality;
    /* Without a span, both are the end of the call. For a GT_IN_GRAPH operation that
     * `is_within_launch`, they enclose its launches, and `call` made the first of those. */
    uint64_t start_ns, end_ns;
    uint64_t inferred_ns, repeats;
    /* Where untimed work probably ran, if the visitor has `infers_spans`; otherwise 0. Use
     * gt_op_start_ns and gt_op_end_ns. */
    uint64_t inferred_start_ns, inferred_end_ns;
    struct gt_call call;
    const struct gt_stream *stream;
    uint64_t bytes;                         /* set for copies, fills and prefetches */
    enum gt_memory_kind from_kind, to_kind; /* set for copies; a fill has only `to_kind` */
    enum gt_direction direction;            /* set for copies */
    bool is_cooperative;                    /* set for cooperative kernel launches */
    bool is_blocking_call;                  /* the call was not one of the asynchronous forms */
    bool
        call_may_have_waited; /* the call may have waited for this operation, or for earlier work */
    bool is_replayed; /* the kernel was replayed to read counters, which also lengthened its call */
    /* The readings left no time for the operation, so its span is the shortest that work takes. */
    bool is_at_floor;
    /* Only in a saved part: its kernel or graph had run before, perhaps outside the part. */
    bool has_run_before;
    /* A graph launch that `is_itemized` is visited as well as its nodes, each of which
     * `is_within_launch`. They stand for the same time, so a sum must leave one of them out. */
    bool is_itemized, is_within_launch;
    int8_t launch_class;   /* for GT_IN_GRAPH, what gt_visitor.classify said of its launches */
    bool is_communication; /* it runs collectives whose calls were recorded (collective.h) */
    /* A kernel's blocks in each cluster; 0 if the launch gave no cluster size. */
    uint8_t cluster_blocks;
    uint8_t mode; /* the gt_timing_mode at its call; 0 for a graph's node */
    /* It is sampled in a process that began with full timing, or the reverse. */
    bool is_apart;
    bool is_in_incident;            /* see GT_WORK_IN_INCIDENT */
    const struct gt_kernel *kernel; /* NULL unless it is a kernel */
    uint32_t grid[3], block[3];
    union {
        uint64_t dynamic_shared_bytes;
        uint64_t fill_value;
        uint64_t graph_handle;
    };
    uint64_t from_address, to_address; /* set for copies, except those in a graph */
    /* These are set for a copy of pageable memory that has a span, if its staging is known. The
     * first is the time that its call spent staging. The second is the part of that by which the
     * copy held its stream for longer than its span: before a copy to the device, or after one to
     * the host. A copy with an inferred span has only the second. */
    uint64_t staging_ns, staging_delay_ns;
};

static inline bool gt_op_has_span(const struct gt_op *op) {
    return op->quality < GT_UNTIMED;
}

/* Whether the operation has `inferred_ns` in place of a span. */
static inline bool gt_op_is_inferred(const struct gt_op *op) {
    return op->quality == GT_INFERRED || (op->quality == GT_IN_GRAPH && op->inferred_ns);
}

static inline uint64_t gt_op_runs(const struct gt_op *op) {
    return op->quality == GT_IN_GRAPH ? op->repeats : 1;
}

/* Returns the length of the operation's span, or the inferred duration of all its runs, or 0 if it
 * has neither. */
static inline uint64_t gt_op_ns(const struct gt_op *op) {
    return gt_op_has_span(op)      ? op->end_ns - op->start_ns
           : gt_op_is_inferred(op) ? op->inferred_ns * gt_op_runs(op)
                                   : 0;
}

static inline bool gt_op_has_time(const struct gt_op *op) {
    return gt_op_has_span(op) || gt_op_is_inferred(op);
}

/* Whether the operation has a span, or an inferred span (see gt_visitor.infers_spans). */
static inline bool gt_op_is_on_timeline(const struct gt_op *op) {
    return gt_op_has_span(op) || (op->quality == GT_INFERRED && op->inferred_end_ns);
}

/* These two give the span or the inferred span. For an operation that has neither, both are the
 * earliest time at which it can have started. */
static inline uint64_t gt_op_start_ns(const struct gt_op *op) {
    return op->inferred_end_ns ? op->inferred_start_ns : op->start_ns;
}

static inline uint64_t gt_op_end_ns(const struct gt_op *op) {
    return op->inferred_end_ns ? op->inferred_end_ns : op->end_ns;
}

/* These two also take in the staging of a pageable copy, for which the program waits too. */
static inline uint64_t gt_op_held_from_ns(const struct gt_op *op) {
    return gt_op_start_ns(op) - (gt_is_host_memory(op->to_kind) ? 0 : op->staging_delay_ns);
}

static inline uint64_t gt_op_held_until_ns(const struct gt_op *op) {
    return gt_op_end_ns(op) + (gt_is_host_memory(op->to_kind) ? op->staging_delay_ns : 0);
}

/* For a copy between host and device, returns the kind of the host's memory. For any other
 * operation, returns GT_MEMORY_UNKNOWN. */
static inline enum gt_memory_kind gt_op_host_kind(const struct gt_op *op) {
    if (op->kind != GT_OP_COPY ||
        gt_is_host_memory(op->from_kind) == gt_is_host_memory(op->to_kind)) {
        return GT_MEMORY_UNKNOWN;
    }
    return gt_is_host_memory(op->from_kind) ? op->from_kind : op->to_kind;
}

/* An NVTX or ROCTx domain. */
struct gt_domain {
    size_t index; /* numbers the trace's domains from 0 */
    char *name;   /* empty for the default domain */
    enum gt_vendor vendor;
};

enum gt_range_style {
    GT_RANGE_PUSH_POP,
    GT_RANGE_START_END,
    GT_RANGE_MARKER, /* a marker: an instant, with no length */
};

struct gt_range {
    uint64_t id; /* unique within the job; counts from 1, in the order of the ranges' starts */
    enum gt_range_style style;
    /* The trace has no end for the range; `end_ns` is the trace's `last_ns`, or when the end was
     * found to be missing. */
    bool never_ended;
    uint64_t start_ns, end_ns;
    const struct gt_thread *thread, *end_thread;
    const struct gt_domain *domain;
    const char *text; /* valid only during the visitor's call */
    const char *path; /* like gt_place.ranges, for a push/pop range if the visitor wants places */
    uint64_t category;
    int64_t color; /* ARGB, or -1 */
    enum gt_payload_kind payload_kind;
    uint64_t payload;
};

/* A call that waited for the GPU, or made a stream wait for an event. */
struct gt_sync {
    enum {
        GT_SYNC_EVENT = 1, /* the values are those of nsys's ENUM_CUPTI_SYNC_TYPE */
        GT_SYNC_STREAM_WAIT,
        GT_SYNC_STREAM,
        GT_SYNC_CONTEXT,
    } kind;
    const struct gt_call *call;
    const struct gt_context *context; /* NULL if unknown */
    const struct gt_stream *stream;   /* NULL if unknown, or if the wait was not for a stream */
    uint64_t event;                   /* the event's handle, or 0 */
};

enum gt_pool_kind {
    GT_POOL_DEVICE, /* device memory, including arrays and physical allocations */
    GT_POOL_MANAGED,
    GT_POOL_PINNED, /* pinned host memory, including registered memory */
};

/* How much memory of one kind (a pool) the process has allocated and not freed. The visitor gets
 * this after each change. */
struct gt_memory_use {
    uint64_t time_ns; /* never decreases from one change to the next */
    enum gt_pool_kind pool;
    const struct gt_device *device; /* NULL unless the pool is GT_POOL_DEVICE */
    uint64_t bytes;

    /* The fields below describe the allocation that was made or released. */
    enum {
        GT_ALLOCATED,
        GT_FREED,
        GT_FREED_WITH_CONTEXT, /* released because its context was destroyed */
    } change;
    uint64_t changed_bytes;
    uint64_t allocated_ns; /* the `time_ns` of the change that made the allocation */
    /* Where the allocation was made; NULL unless the visitor wants places. */
    const struct gt_place *origin;
    const struct gt_call *call; /* the call that made this change; NULL if it was not recorded */
};

struct gt_collective;
struct gt_communicator;
struct gt_graph_samples;
struct gt_measurement;
struct gt_tensors;

/* The callbacks that gt_trace_read calls. Any of them may be NULL. Calls are visited in the order
 * in which they returned, and ranges in the order in which they ended. An operation is visited some
 * time after its call, and there is no order between streams. A launch that was replayed to read
 * counters is visited as an operation without a span and as a measurement, but not as a call. */
struct gt_visitor {
    void (*call)(void *user, const struct gt_call *call);
    void (*op)(void *user, const struct gt_op *op);
    void *user;
    void (*range)(void *user, const struct gt_range *range);
    /* Gets each range when it begins too, as one that `never_ended`. */
    void (*range_begins)(void *user, const struct gt_range *range);
    /* Called by gt_model_flush, for the operation that each stream seems to be running. The
     * operation has no span yet, and is visited later. */
    void (*running)(void *user, const struct gt_op *op, uint64_t since_ns);
    void (*sync)(void *user, const struct gt_sync *sync);
    /* Gets each call that records an event in a stream. */
    void (*signal)(void *user, const struct gt_call *call, const struct gt_stream *stream,
                   uint64_t event);
    void (*memory)(void *user, const struct gt_memory_use *use);
    void (*window)(void *user, bool opened, uint64_t time_ns);
    void (*measurement)(void *user, const struct gt_measurement *measurement);
    /* Called after the last record and at each snapshot, for each GPU with PyTorch's tensors. Needs
     * `wants_places`. */
    void (*tensors)(void *user, const struct gt_tensors *tensors);
    /* Gets each collective once: when all its work has been visited, or else at the end of the
     * trace. So they are not in order. See collective.h. */
    void (*collective)(void *user, const struct gt_collective *collective);
    /* Gets the calls of NCCL and RCCL that returned, which `call` does not. */
    void (*collective_call)(void *user, const struct gt_call *call);
    /* These two are for `gtrace save`. The first gets each record, before the model does. The
     * second gets a graph's samples (spans/saved_work.h) before each of its launches is taken in,
     * and again after a launch that is itself a sample. */
    void (*record)(void *user, const struct gt_record *record);
    void (*graph_samples)(void *user, const struct gt_op *launch,
                          const struct gt_graph_samples *samples, bool is_after_sample);
    bool wants_places;
    /* Keeps the memory flat for a program that makes threads, streams or graphs without end. Those
     * that have long been out of use are then overwritten by new ones, which take their `index`. */
    bool forgets_definitions;
    /* Gives each GT_INFERRED operation an inferred span, from its call, its stream and the waits
     * around it (spans/inferred_spans.h). A visitor that asks when the GPU was busy needs this. */
    bool infers_spans;
    /* One GT_IN_GRAPH operation stands for several launches of a graph. They have the same stream,
     * thread, place and surroundings, so that `wants_places` does not change the estimates. They
     * also have the same open ranges if `tells_ranges_apart` is set, and get the same result from
     * `classify` if that is set. */
    bool tells_ranges_apart;
    int8_t (*classify)(void *user, const struct gt_op *launch);
};

/* A name that the program gave to a category of its ranges. */
struct gt_category {
    const struct gt_domain *domain;
    uint64_t number;
    const char *name;
};

/* The state of a stream when the trace ended. */
struct gt_stream_end {
    const struct gt_stream *stream;
    bool has_finished, has_open;
    struct gt_op finished; /* the last operation seen to finish */
    /* The first operation that was not seen to finish. Its quality is GT_UNFINISHED, or GT_UNTIMED
     * if it was not timed and so may have finished. */
    struct gt_op open;
    uint64_t open_count;
    /* When the first timed operation that is unfinished was queued, or 0 if there is none. It may
     * be behind `open`. */
    uint64_t timed_open_ns;
    /* When the untimed work from `open` up to that operation should be over, going by similar work;
     * 0 if there is none. */
    uint64_t due_ns;
};

/* A driver or runtime entry point that the library did not know well enough to trace. */
struct gt_unseen {
    char *name;
    uint64_t version;
};

/* The settings from some time on, after `gtrace control` changed them or a change ran out. */
struct gt_mode_change {
    uint64_t from_ns;
    enum gt_timing_mode mode;
    enum gt_backtrace backtrace;
    bool has_python, is_paused;
    unsigned changed; /* the bit 1 << gt_setting for each that is not as the process began */
};

/* The summary of a trace, which is complete once the whole trace has been read. */
struct gt_trace {
    const struct gt_member *member; /* this trace's entry in its job */
    struct gt_file_state file;
    char *command; /* quoted as for a shell */
    char *host;
    uint64_t pid;
    int64_t rank;       /* -1 if none */
    uint64_t origin_ns; /* when the process started */
    uint64_t last_ns;   /* the latest time at which the process is known to have lived */
    uint64_t max_bytes; /* the --max-size that the trace was recorded with, or 0 */

    uint64_t ops_by_quality[GT_QUALITY_COUNT];
    /* GT_UNTIMED operations, by the reason; [GT_TIMED] counts those whose readings are missing. */
    uint64_t untimed_by_cause[GT_TIMING_COUNT];
    bool uncalibrated;        /* some spans were estimated with default constants */
    enum gt_timing_mode mode; /* these two are as the process began */
    enum gt_backtrace backtrace;
    struct gt_mode_change *changes; /* in the order of time; see modes.h */
    size_t change_count, change_capacity;
    uint64_t inferred_by_cause[GT_TIMING_COUNT]; /* GT_INFERRED operations, likewise */
    /* Timed work that was so slow that it was not used to infer durations. */
    uint64_t outlying_samples;
    /* The GT_ESTIMATED copies whose readings were sound, but could not show their spans. */
    uint64_t modelled_copies;
    uint64_t chained_ops; /* the GT_GROUPED operations that are members of chains */
    /* Graph launches that were not timed node by node, by the reason. [GT_NODES_TIMED] counts those
     * with missing readings. */
    uint64_t whole_graphs_by_cause[GT_NODE_TIMING_COUNT];
    /* The runs of GT_IN_GRAPH operations that have estimated times, and those of them whose times
     * are only shares of what was left of their launches. */
    uint64_t estimated_nodes, guessed_nodes;
    uint64_t sampled_nodes; /* the operations with a span that are `is_within_launch` */
    /* Graph launches that ran work which the trace does not list, so that no report counts it. In
     * `conditional_graphs` that work is the bodies of conditional nodes; in `opaque_graphs` it is
     * anything else. */
    uint64_t conditional_graphs, opaque_graphs;
    /* Totals over the kernels that have spans of their own. `corrections_ns` is the calibrated
     * overhead that was subtracted from their readings. */
    struct {
        uint64_t count;
        /* Those that were timed with events, and that another mode would time better: `precise` on
         * an idle stream, and `stamps` on a busy one. */
        uint64_t gatable, stampable;
        double total_ns, corrections_ns;
    } kernels;

    /* The trace's definitions. A thread, stream or domain is found at its `index`. */
    const struct gt_device **devices;
    const struct gt_context **contexts;
    const struct gt_stream **streams;
    const struct gt_thread **threads;
    const struct gt_domain **domains;
    struct gt_category *categories;
    size_t device_count, context_count, stream_count, thread_count, domain_count, category_count;

    const struct gt_communicator **communicators; /* each is at its `index` */
    size_t communicator_count;

    uint64_t windows; /* the number of recording windows; 0 if the whole run was recorded */
    bool ends_outside_window;
    uint64_t range_count;    /* includes markers */
    uint64_t unended_ranges; /* ranges that never ended; included in `range_count` */
    uint64_t unmatched_ends; /* pops and ends whose range has no start in the trace */

    struct gt_unseen *unseen;
    size_t unseen_count;
    unsigned python_problems; /* a bit for each gt_python_problem that the process had */
    uint32_t python_version;  /* as in PY_VERSION_HEX, if a problem gives it; otherwise 0 */

    /* Calls that never returned; their `end_ns` is `last_ns`. A thread may have two: one of NCCL or
     * RCCL, and one of the driver's inside it. */
    struct gt_call *open_calls;
    size_t open_call_count;
    /* The latest query, if it found work unfinished and no call has queued or waited for anything
     * since; else its `function` is NULL. Its `start_ns` is that of the first such query in a row.
     */
    struct gt_call poll;
    /* The longest call of NCCL that failed, or wait that ncclCommAbort ended, since a collective
     * was last launched. `function` is NULL if there is none. */
    struct gt_call failed_wait;
    struct gt_call first_error;        /* `result` is NULL if no call failed */
    const struct gt_result *fault;     /* NULL if the GPU did not fault */
    struct gt_stream_end *stream_ends; /* sorted by stream number */
    size_t stream_end_count;

    /* Only the code in tools/model uses the fields below. */
    struct gt_definitions *definitions;
    struct gt_places *places;
    struct gt_user_names *user_names;
};

bool gt_trace_is_simulated(const struct gt_trace *trace);

/* Whether any launch was replayed to read hardware counters. */
static inline bool gt_trace_has_replays(const struct gt_trace *trace) {
    return trace->untimed_by_cause[GT_UNTIMED_REPLAYED] ||
           trace->inferred_by_cause[GT_UNTIMED_REPLAYED];
}

#endif
