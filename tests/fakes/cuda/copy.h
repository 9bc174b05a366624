// The common description to which every kind of copy call is converted.
#ifndef GT_TESTS_FAKES_CUDA_COPY_H
#define GT_TESTS_FAKES_CUDA_COPY_H

#include "tests/fakes/cuda/internal.h"

enum {
    SIM_TRANSFER_SETUP_NS = 2000,
    SIM_PAGEABLE_BYTES_PER_NS = 10,
    SIM_PINNED_BYTES_PER_NS = 25,
    SIM_DEVICE_BYTES_PER_NS = 200,
};

// The source or destination of a copy, as the caller gave it.
struct sim_place {
    CUmemorytype type;
    uintptr_t address;
    CUarray array;
    size_t x; // in bytes
    size_t y;
    size_t z;
    size_t pitch;
    size_t height;
};

struct sim_copy {
    struct sim_place to;
    struct sim_place from;
    size_t width; // in bytes
    size_t height;
    size_t depth;
};

enum sim_call_style {
    SIM_SYNC,
    SIM_ASYNC,
};

int64_t sim_transfer_ns(size_t bytes, unsigned bytes_per_ns);
CUresult sim_copy_make_op(const struct sim_copy *copy, struct sim_op *op);
CUresult sim_copy_make_op_3d(const CUDA_MEMCPY3D *params, struct sim_op *op);
CUresult sim_copy_check(const struct sim_copy *copy);
CUresult sim_copy_submit(const struct sim_copy *copy, CUstream stream,
                         enum sim_call_style style); // may wait

#endif
