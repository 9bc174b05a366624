/* The steps that every hook goes through. */
#ifndef GT_PRELOAD_CUDA_CALL_H
#define GT_PRELOAD_CUDA_CALL_H

#include "preload/core/timer.h"
#include "preload/cuda/resolve.h"

/* What a hook returns when no library in the process has its function. */
#define GT_CU_NO_TARGET CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND

enum gt_cu_work {
    GT_CU_NO_WORK, /* or only captured into a graph */
    GT_CU_WORK_ON_KNOWN_STREAM,
    GT_CU_WORK_ON_NEW_STREAM,
};

struct gt_cu_call {
    struct gt_cu_entry *entry;
    bool recording;
    uint64_t early_init_ns; /* the start of a cuInit that comes before the trace does */
    CUresult result;

    enum gt_cu_work work;
    CUstream stream;
    uint64_t work_flags, operations;
    struct gt_timer timer; /* its stream is NULL unless it has begun */

    /* From `before` to `after`: */
    struct gt_rec_copy copy;
    uint64_t ended_stream;
    struct gt_context **held;
    size_t held_count;
    struct gt_lock *locked;

    struct gt_scope scope;
};

/* Returns the function to forward to. */
void *gt_cu_enter(struct gt_cu_call *c, struct gt_cu_entry *entry, enum gt_cu_route route,
                  const void *frame);
void gt_cu_forward(struct gt_cu_call *c);

/* Returns whether the call is being recorded and succeeded. */
bool gt_cu_returned(struct gt_cu_call *c, CUresult result);
CUresult gt_cu_leave(struct gt_cu_call *c);

/* Before the call: it will queue this many operations on the stream. */
void gt_cu_queue(struct gt_cu_call *c, CUstream stream, uint64_t flags, uint64_t operations);

/* After it: room for one of them, or NULL if they were only captured. */
struct gt_record *gt_cu_add_operation(struct gt_cu_call *c, enum gt_record_type type);

/* After the call: it queued something untimed that the stream has to wait for. */
void gt_cu_add_wait(struct gt_cu_call *c, CUstream stream, enum gt_wait_kind kind, uint64_t handle);

void gt_cu_add_life(struct gt_cu_call *c, enum gt_object object, bool ended, const void *handle,
                    uint64_t definition);

/* After the call: the stream that it used, or NULL if that is being captured. */
struct gt_stream *gt_cu_live_stream(struct gt_cu_call *c, CUstream stream);

#endif
