/* The allocator holds its lock for the GPU during these calls, so they must not take the dynamic
 * loader's: a library's constructor may be waiting for the allocator. */
#include "preload/torch/tensors.h"
#include "preload/torch/backward.h"

#include <errno.h>
#include <stdlib.h>

#include "preload/base/config.h"
#include "preload/base/phase.h"
#include "preload/python/definitions.h"
#include "preload/python/interpreter.h"
#include "preload/python/stacks.h"
#include "preload/torch/tensor_pool.h"

enum {
    /* Values of c10::DeviceType. PyTorch for ROCm uses either. */
    DEVICE_CUDA = 1,
    DEVICE_HIP = 6,
    /* A program has survived an error once the thread that had it gets a tensor, or other threads
     * get this many. They may get a few while the process is ending. */
    SURVIVING_TENSORS = 100,
};

/* Only its address matters, which tells threads apart. */
static GT_THREAD_LOCAL char this_thread;

/* Returns the pool of a c10::Device, or NULL if its tensors are not tracked. That type is passed in
 * a register, with the device's type in the low byte and its index in the next. */
static struct gt_tensor_pool *pool_of(uint64_t device) {
    int8_t type = (int8_t)device;
    int8_t ordinal = (int8_t)(device >> 8);
    bool is_tracked = (type == DEVICE_CUDA || type == DEVICE_HIP) && ordinal >= 0 &&
                      gt_phase == GT_PHASE_RECORDING && GT_LOAD_RELAXED(gt_config.follows_torch);
    return is_tracked ? gt_tensor_pool_of(ordinal) : NULL;
}

/* This never starts the search for the interpreter, which takes the loader's lock. The allocator's
 * first call to the driver has done that. */
static uint64_t find_origin(void) {
    if (gt_reentry_depth) {
        return 0;
    }
    gt_reentry_depth++;
    struct gt_rec_origin origin = {.python = gt_python_search.usable ? gt_python_stack() : 0};
    gt_torch_add_backward(&origin);
    uint64_t id = gt_origin_id(&origin);
    gt_reentry_depth--;
    return id;
}

/* Returns whether a new tensor shows that the program survived the latest error, and notes that if
 * so. Needs the pool's lock. */
static bool note_survival(struct gt_tensor_pool *pool) {
    struct gt_rec_tensor_totals *totals = &pool->ledger.totals;
    bool has_survived = pool->failed_thread &&
                        (pool->failed_thread == &this_thread ||
                         totals->allocations - pool->error.record.allocations >= SURVIVING_TENSORS);
    if (has_survived) {
        pool->failed_thread = NULL;
        totals->survived_errors = totals->errors;
    }
    return has_survived;
}

static void add_tensor(struct gt_tensor_pool *pool, const struct gt_tensor_change *tensor) {
    gt_spinlock_acquire(&pool->lock);
    if (gt_ledger_needs_origin(&pool->ledger, tensor)) {
        gt_spinlock_release(&pool->lock);
        uint64_t origin = find_origin();
        gt_spinlock_acquire(&pool->lock);
        gt_ledger_add(&pool->ledger, tensor, origin);
    } else {
        gt_ledger_add_small(&pool->ledger, tensor);
    }
    bool has_survived = note_survival(pool);
    gt_spinlock_release(&pool->lock);
    if (has_survived) {
        gt_tensor_pool_write(pool);
    }
}

static void remove_tensor(struct gt_tensor_pool *pool, const struct gt_tensor_change *tensor) {
    gt_spinlock_acquire(&pool->lock);
    gt_ledger_remove(&pool->ledger, tensor);
    gt_spinlock_release(&pool->lock);
}

/* The process may be about to end, so the error is written from this thread. */
static void add_error(struct gt_tensor_pool *pool, const struct gt_tensor_change *request) {
    uint64_t origin = find_origin();
    gt_spinlock_acquire(&pool->lock);
    free(pool->error.holders);
    pool->error = gt_ledger_refuse(&pool->ledger, request, origin);
    pool->failed_thread = &this_thread;
    gt_spinlock_release(&pool->lock);
    gt_tensor_pool_write(pool);
}

/* `bytes` is negative for a tensor that was freed. */
static void report_memory(void *address, int64_t bytes, size_t total_bytes, size_t reserved_bytes,
                          uint64_t device) {
    int saved_errno = errno;
    struct gt_tensor_pool *pool = pool_of(device);
    struct gt_tensor_change tensor = {(uintptr_t)address,
                                      bytes < 0 ? -(uint64_t)bytes : (uint64_t)bytes, total_bytes,
                                      reserved_bytes};
    if (pool && bytes > 0) {
        add_tensor(pool, &tensor);
    } else if (pool && bytes < 0) {
        remove_tensor(pool, &tensor);
    }
    errno = saved_errno;
    GT_TORCH_REAL(gt_torch_report_memory, report_memory)
    (address, bytes, total_bytes, reserved_bytes, device);
}

static void report_out_of_memory(int64_t bytes, size_t total_bytes, size_t reserved_bytes,
                                 uint64_t device) {
    int saved_errno = errno;
    struct gt_tensor_pool *pool = pool_of(device);
    if (pool) {
        add_error(pool,
                  &(struct gt_tensor_change){0, (uint64_t)bytes, total_bytes, reserved_bytes});
    }
    errno = saved_errno;
    GT_TORCH_REAL(gt_torch_report_out_of_memory, report_out_of_memory)
    (bytes, total_bytes, reserved_bytes, device);
}

struct gt_torch_hook gt_torch_report_memory = {
    .symbol = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE",
    .replacement = report_memory,
};

struct gt_torch_hook gt_torch_report_out_of_memory = {
    .symbol = "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE",
    .replacement = report_out_of_memory,
};
