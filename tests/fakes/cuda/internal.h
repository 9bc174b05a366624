// Declarations that the simulator's files share. One lock guards all of the simulator's state. The
// SIM_API macros take it, and every function here needs it unless its comment says otherwise. A
// function marked "may wait" releases the lock while it waits, so its caller must look up its
// objects again afterwards.
#ifndef GT_TESTS_FAKES_CUDA_INTERNAL_H
#define GT_TESTS_FAKES_CUDA_INTERNAL_H

// This macro makes cuda.h declare the old variants too, and stops it from renaming functions.
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if CUDA_VERSION < 13000
#error "The simulator needs CUDA 13's headers. `make test` fetches them if CUDA_INCLUDE is not set."
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and parameter lists.
#define SIM_DEFINE(name, params, prologue, call)    \
    CUresult name params;                           \
    CUresult name params {                          \
        prologue;                                   \
        CUresult entered = sim_enter(__func__);     \
        return entered ? entered : sim_leave(call); \
    }

// Defines an entry point that evaluates `call` with the lock held.
#define SIM_API(name, params, call) SIM_DEFINE(name, params, , call)

// Like SIM_API, but also defines the _ptsz variant. `params` must include one named `stream`.
#define SIM_API_PTSZ(name, params, call) \
    SIM_DEFINE(name, params, , call)     \
    SIM_DEFINE(name##_ptsz, params, stream = stream ? stream : CU_STREAM_PER_THREAD, call)

// Like SIM_API, but also defines the _ptds variant, for an entry point with no stream parameter.
// `call` can use `stream`, which is the variant's default stream.
#define SIM_API_PTDS(name, params, call)                               \
    SIM_DEFINE(name, params, CUstream stream = CU_STREAM_LEGACY, call) \
    SIM_DEFINE(name##_ptds, params, CUstream stream = CU_STREAM_PER_THREAD, call)
// NOLINTEND(bugprone-macro-parentheses)

#define SIM_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SIM_NEVER INT64_MAX

enum {
    SIM_HEADER_VERSION = 13030,
    SIM_MAX_DEVICES = 16,
    SIM_MAX_CONNECTIONS = 32,
    SIM_DEPENDENT_LAUNCH_ARCH = 90,
    SIM_MULTIPROCESSORS = 132,
    SIM_THREADS_PER_MULTIPROCESSOR = 2048,
    SIM_BLOCKS_PER_MULTIPROCESSOR = 32,
    SIM_THREADS_PER_BLOCK = 1024,
    SIM_SHARED_BYTES = 48 * 1024,
    SIM_SHARED_OPT_IN_BYTES = 227 * 1024,
    SIM_HIGHEST_PRIORITY = -5,
};
#define SIM_DEVICE_BYTES ((size_t)80 << 30)

static inline int64_t sim_later(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t sim_earlier(int64_t a, int64_t b) {
    return a < b ? a : b;
}

// config.c: the environment, read once. Needs no lock.

struct sim_config {
    int devices;
    int driver_version;
    int arch;           // The compute capability, such as 90.
    int connections;    // The number of hardware queues, or 0 if streams never share one.
    size_t stream_room; // The most items that one stream can hold.
    int64_t slice_ns;
    int64_t kernel_ns;
    int64_t load_ns;
    double drift_ppm;
    bool private_entry;
    bool no_jit, mig, no_binary;
    size_t most_graph_nodes;
    bool launch_blocking;
    char log_path[4096]; // absolute, or empty
};

const struct sim_config *sim_config(void);
// Called by cuInit. A program may set CUDA's own variables at any time before that.
void sim_config_read_cuda_variables(void);

// driver.c

extern pthread_mutex_t sim_lock;
extern _Thread_local bool sim_in_host_function;

int64_t sim_now_ns(void);
CUresult sim_enter(const char *call); // Takes the lock, unless it returns an error.
CUresult sim_leave(CUresult result);  // Releases the lock and returns `result`.
// Sleeps without the lock, or yields if `ns` is not positive. Fails once the driver has shut down.
CUresult sim_pause(int64_t ns);
bool sim_start_thread(void *(*run)(void *));
uint64_t sim_next_id(void);

// log.c

void sim_log_work(const char *kind, const char *name, size_t bytes, int64_t start_ns,
                  int64_t end_ns);
void sim_log_misuse(const char *call, const char *reason);
void sim_log_flush(void);

// pool.c: the objects behind handles. Slots are never unmapped, so any handle can be validated
// without dereferencing it. As with a real heap, the slot freed last is reused first.

struct sim_object {
    bool live;   // The object's handle is valid.
    uint64_t id; // Unique, unlike the address, which is reused.
    struct sim_context *context;
    struct sim_object *next_free;
};

struct sim_pool {
    size_t slot_bytes;
    uintptr_t first_address; // where to map the first chunk, or 0 for anywhere
    size_t used;
    char *chunks[24]; // Blocks of slots. Each is twice the size of the one before.
    struct sim_object *free;
};

void *sim_pool_new(struct sim_pool *pool, struct sim_context *context);
void sim_pool_free(struct sim_pool *pool, struct sim_object *object);
void *sim_pool_at(const struct sim_pool *pool, size_t index);
// Returns the handle's slot even if its object is not live, or NULL if the handle is not a slot.
void *sim_pool_slot(const struct sim_pool *pool, const void *handle);
// Returns the handle's object if it is live, and otherwise NULL.
void *sim_pool_find(const struct sim_pool *pool, const void *handle);

// device.c

CUresult sim_device_check(CUdevice device);

// context.c

struct sim_hardware_queue {
    size_t streams;           // How many busy streams use the queue.
    struct sim_item *blocker; // The latest item that can block the items behind it.
};

struct sim_context {
    struct sim_object object;
    CUdevice device;
    unsigned flags;
    int references;
    bool primary;
    // False for a primary context that was released or reset. Such a context's handle stays valid.
    bool active;
    CUresult error; // The sticky error of a GPU fault.
    CUgreenCtx green;
    struct sim_stream *legacy;
    struct sim_hardware_queue queues[SIM_MAX_CONNECTIONS];
    uint64_t graph_stamps;               // How many have ended.
    size_t graph_nodes, graph_node_room; // In its executable graphs, and how many fit so far.
    size_t limits[CU_LIMIT_MAX];
    CUfunc_cache cache_config;
    uint32_t peers; // a bit for each device
};

CUresult sim_context_current(struct sim_context **context);
CUresult sim_context_find(CUcontext handle, struct sim_context **context);
CUresult sim_context_new(CUdevice device, unsigned flags, struct sim_context **context);
void sim_context_destroy(struct sim_context *context);    // may wait
struct sim_context *sim_primary_context(CUdevice device); // NULL if never retained

// memory.c

enum sim_memory_kind {
    SIM_PAGEABLE,
    SIM_PINNED,
    SIM_DEVICE,
    SIM_MANAGED,
    SIM_ARRAY,
};

enum sim_origin {
    SIM_FROM_ALLOC,
    SIM_FROM_REGISTER, // The program owns the memory.
    SIM_FROM_MAP,      // The virtual-memory API owns the memory.
    SIM_FROM_MODULE,
};

struct sim_allocation {
    char *base;
    size_t bytes;
    enum sim_memory_kind kind;
    enum sim_origin origin;
    struct sim_context *context; // NULL if the allocation belongs to no context.
    CUdevice device;
    uint64_t id;
    unsigned flags;
    void *owner;       // The allocation's memory pool, module or physical handle.
    bool inaccessible; // mapped, with no access granted yet
    bool freeing;      // a stream-ordered free is queued
};

// A pointer to a sim_allocation is valid only until the next allocation or release.
struct sim_allocation *sim_memory_find(const void *address);
bool sim_memory_covers(const void *address, size_t bytes);
CUresult sim_memory_insert(struct sim_allocation record);
CUresult sim_memory_allocate(struct sim_allocation record, char **base);
void sim_memory_release(struct sim_allocation *allocation);
void sim_memory_release_all(const void *context_or_owner);
size_t sim_memory_owned_bytes(const void *owner);
bool sim_memory_charge(CUdevice device, size_t bytes);
void sim_memory_refund(CUdevice device, size_t bytes);

// array.c

struct sim_array {
    struct sim_object object;
    CUDA_ARRAY3D_DESCRIPTOR descriptor;
    char *base;
    size_t element_bytes;
    size_t row_bytes;
    size_t rows;
    size_t layers;
};

struct sim_array *sim_array_find(CUarray handle);
void sim_arrays_kill(const struct sim_context *context);

// operation.c: the operations that a stream can run. A struct sim_op is a plain value, so that a
// graph can keep a copy.

enum sim_op_kind {
    SIM_OP_NOTHING,
    SIM_OP_KERNEL,
    SIM_OP_COPY,
    SIM_OP_MEMSET,
    SIM_OP_PREFETCH,
    SIM_OP_FREE,
    SIM_OP_GRAPH_MEMORY, // A captured allocation, or a captured free if `range` is set.
    SIM_OP_EVENT,
    SIM_OP_WAIT, // Waits for an item of another stream.
    SIM_OP_HOST,
    SIM_OP_WAIT_VALUE,
    SIM_OP_WRITE_VALUE,
};

struct sim_side {
    char *base;
    size_t pitch;
    size_t layer_pitch;
    enum sim_memory_kind kind;
    CUdevice device;
};

struct sim_box {
    struct sim_side to;
    struct sim_side from;
    size_t width; // in bytes
    size_t height;
    size_t depth;
    uint32_t pattern; // A memset's value.
    unsigned pattern_bytes;
};

struct sim_vector_add {
    const float *a;
    const float *b;
    float *c;
    unsigned n;
};

enum sim_stamp_kind {
    SIM_STAMP_NONE,
    SIM_STAMP_STREAM,
    SIM_STAMP_GRAPH,
};

struct sim_stamp {
    enum sim_stamp_kind kind;
    uint32_t holds;   // Nonzero for an opener, which waits for the host to release it.
    uint64_t address; // The slot, or a graph stamp's log.
    uint64_t tag;
};

enum sim_engine {
    SIM_ENGINE_NONE,
    SIM_ENGINE_TO_DEVICE,
    SIM_ENGINE_TO_HOST,
    SIM_ENGINES,
};

struct sim_shape {
    CUfunction function;
    unsigned grid[3];
    unsigned block[3];
    unsigned shared_bytes;
};

struct sim_op {
    enum sim_op_kind kind;
    const char *name; // lives as long as the process
    int64_t duration_ns;
    enum sim_engine engine; // The copy engine that the operation needs.
    bool in_graph;
    union {
        struct sim_box box;
        struct {
            struct sim_shape shape;
            // A programmatic dependent launch, which may overlap the previous kernel.
            bool dependent;
            bool faults;
            bool fills_gpu;
            bool has_waves; // It leaves no room for its stamp until it ends.
            struct sim_stamp stamp;
            struct gt_sim_meeting *meeting; // NULL for most kernels.
            struct sim_vector_add add;      // add.n is 0 unless the kernel is vector_add.
        } kernel;
        struct {
            char *base;
            size_t bytes;
            uint64_t id;
        } range;
        struct {
            CUhostFn function;
            CUstreamCallback callback;
            CUstream stream;
            void *data;
        } host;
        struct {
            void *address;
            uint64_t value;
            unsigned bytes;
            unsigned comparison;
            bool internal; // The word is a semaphore's counter, and is not in any allocation.
        } value;
        struct {
            CUevent handle; // This and `id` are set only in graphs.
            uint64_t id;
            bool timed;
        } event;
    };
};

// Returns how many bytes of address space one side of the box covers, or SIZE_MAX on overflow.
size_t sim_box_span(const struct sim_box *box, const struct sim_side *side);
void sim_box_copy(const struct sim_box *box);
bool sim_op_wait_is_over(const struct sim_op *op);
CUresult sim_op_execute(struct sim_context *context, const struct sim_op *op, int64_t start_ns,
                        int64_t end_ns);

// timeline.c

struct sim_item {
    struct sim_op op;
    struct sim_item *next;
    struct sim_item *after;   // what a SIM_OP_WAIT waits for
    struct sim_item *blocker; // The item that this one is behind in its hardware queue.
    void *staging;            // freed when the item is done
    uint64_t id;
    _Atomic int64_t submit_ns; // 0 until the submitting call returns
    int64_t start_ns;
    int64_t end_ns;
    // For a value wait: when its condition was first seen to hold, if that was before the stream
    // reached the wait. For an opener: when it was released. Otherwise 0.
    int64_t opened_ns;
    int64_t closed_ns;  // When an opener was last seen not to be released.
    int64_t passed_ns;  // When the item stops blocking its hardware queue, or 0 if not known yet.
    int64_t overlap_ns; // The stream's overlap_ns after this item.
    // The streams that wait for this item. Valid only during the scan numbered `waiters_scan`.
    struct sim_stream *waiters;
    uint64_t waiters_scan;
    size_t room; // How much of its stream's room the item takes.
    int references;
    CUresult result;
    bool begun; // The start is final.
    bool done;
    bool programmatic;  // A SIM_OP_WAIT that stands for a programmatic edge.
    bool watched;       // See sim_stamp_watch.
    bool handed_over;   // The item was passed to the host-function thread.
    bool host_finished; // The host function has returned, and end_ns is set.
};

struct sim_stream {
    struct sim_object object;
    unsigned flags;
    int priority;
    struct sim_item *head;
    struct sim_item *tail;
    size_t depth;
    size_t room_used;
    int64_t last_end_ns;
    // The start of the kernel that a dependent launch would overlap, or 0 if there is none.
    int64_t overlap_ns;
    bool last_was_stamp, last_had_waves;
    struct sim_item *opener;          // The latest opener, until it is released or ends.
    struct sim_hardware_queue *queue; // NULL while the stream is idle.
    uint64_t last_work_id;            // The latest kernel, copy or memset that was queued.
    bool last_work_uses_engine;
    uint64_t tail_awaited_by_legacy; // the id of the last item that the legacy stream waits for
    struct sim_stream *next_busy;
    struct sim_stream *next_in_scan;
    struct sim_capture *capture;
    size_t capture_tip; // The number of the stream's last node in the capture, counting from 1.
    CUgraphNode capture_last; // The list that cuStreamGetCaptureInfo last returned.
};

bool sim_timeline_start(void);
void sim_timeline_advance(void);
void sim_timeline_changed(void);
struct sim_item *sim_timeline_push(struct sim_stream *stream, const struct sim_op *op);
CUresult sim_timeline_push_wait(struct sim_stream *stream, struct sim_item *after);
bool sim_timeline_call_has_queued(void); // Whether the current call queued more than waits.
void sim_timeline_stamp(void);           // Call this just after releasing the lock.
struct sim_stream *sim_timeline_busy_streams(void);
CUresult sim_timeline_await(struct sim_item *item);               // may wait
CUresult sim_timeline_await_context(struct sim_context *context); // may wait
void sim_timeline_drain(const struct sim_context *context);       // may wait
void sim_timeline_discard(const struct sim_context *context);
struct sim_item *sim_item_hold(struct sim_item *item);
void sim_item_drop(struct sim_item *item);

// schedule.c. Each `item` is the first of its stream.

// Calculates the item's times, and returns its end. If the end is not known yet, returns the time
// after `now_ns` at which to check again.
int64_t sim_schedule(const struct sim_stream *stream, struct sim_item *item, int64_t now_ns);
// Returns the item of another stream without which this one cannot be scheduled, or NULL.
struct sim_item *sim_schedule_awaited(const struct sim_item *item);
// Returns whether the item has a start that other streams' work can still delay.
bool sim_schedule_must_begin(const struct sim_item *item);
// Makes the start final, and takes what the item needs of its device. Call it in order of starts.
void sim_schedule_begin(const struct sim_stream *stream, struct sim_item *item);
void sim_schedule_end(struct sim_stream *stream, struct sim_item *item);

// hardware_queue.c

void sim_hardware_queue_enter(struct sim_stream *stream, struct sim_item *item);
void sim_hardware_queue_leave(struct sim_stream *stream);

// stamp.c

bool sim_op_is_stamp(const struct sim_op *op);
CUresult sim_stamp_store(struct sim_context *context, const struct sim_op *op, int64_t end_ns);
// Has the stamp's word stored as soon as the stamp ends, even if nobody calls the driver.
void sim_stamp_watch(struct sim_item *stamp);
// Returns whether the opener is released. Sets opened_ns when it first sees that.
bool sim_opener_look(struct sim_item *opener);

// host_function.c

void sim_host_functions_wake(void);
CUresult sim_host_make_op(CUhostFn function, void *data, struct sim_op *op);

// memset.c

CUresult sim_memset_make_op(const CUDA_MEMSET_NODE_PARAMS_v2 *params, struct sim_op *op);

// stream.c

CUresult sim_stream_create(struct sim_context *context, CUstream *handle, unsigned flags,
                           int priority);
CUresult sim_stream_find(CUstream handle, struct sim_stream **stream);
CUresult sim_stream_inspect(const char *call, CUstream handle, struct sim_stream **stream);
CUresult sim_stream_for_work(CUstream handle, struct sim_stream **stream); // may wait
CUresult sim_stream_submit(struct sim_stream *stream, const struct sim_op *op);
CUresult sim_stream_wait_for(struct sim_stream *stream, struct sim_item *item);
CUresult sim_stream_drain(struct sim_stream *stream); // may wait
bool sim_stream_is_legacy(const struct sim_stream *stream);
bool sim_stream_is_blocking(const struct sim_stream *stream);
void sim_stream_close(struct sim_stream *stream);
void sim_stream_went_idle(struct sim_stream *stream);
void sim_streams_kill(const struct sim_context *context);

// event.c

CUresult sim_event_make_op(enum sim_op_kind kind, CUevent handle, struct sim_op *op);
CUresult sim_event_replay(struct sim_stream *stream, const struct sim_op *op);
void sim_events_kill(const struct sim_context *context);

// capture.c

CUresult sim_capture_add(struct sim_stream *stream, const struct sim_op *op);
CUresult sim_capture_join(struct sim_stream *stream, uint64_t capture_id, size_t tip);
uint64_t sim_capture_id(const struct sim_capture *capture);
CUresult sim_capture_fail(struct sim_capture *capture, CUresult error);
CUresult sim_capture_fail_by_id(uint64_t capture_id, CUresult error);
CUresult sim_capture_check_unsafe_call(void);
CUresult sim_capture_check_legacy(const struct sim_stream *stream);
CUresult sim_capture_check_context(const struct sim_context *context);
void sim_capture_leave(struct sim_stream *stream);

// graph_exec.c

void sim_graphs_kill(const struct sim_context *context);

// module.c

struct sim_function {
    struct sim_object object; // A CUkernel's object has no context.
    struct sim_module *module;
    struct sim_name *entry;
    struct sim_function *next_namesake;
    const char *name; // Stays valid after the function is unloaded.
    // A copy that is freed with the function, so that ASan catches a caller who keeps the pointer.
    char *public_name;
    bool is_kernel;
    bool loaded;
    int attributes[CU_FUNC_ATTRIBUTE_MAX];
    int barriers;
    CUfunc_cache cache_config;
};

struct sim_function *sim_function_find(const void *function_or_kernel);
void sim_modules_kill(const struct sim_context *context);

// launch.c

CUresult sim_kernel_make_op(const CUDA_KERNEL_NODE_PARAMS_v3 *params, struct sim_op *op);

// The entry points for gt_sim_future_launch_fn (see sim.h). They take the lock themselves.
struct gt_sim_future_launch;
CUresult sim_future_launch(const struct gt_sim_future_launch *launch);
CUresult sim_future_launch_ptsz(const struct gt_sim_future_launch *launch);

// private_entry.c. Needs no lock.

typedef void (*sim_entry)(void);
sim_entry sim_private_entry(sim_entry exported);

#endif
