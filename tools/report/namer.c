#include "tools/report/namer.h"

#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/base/demangle.h"

static const struct {
    const char *nsys, *nvprof;
} copy_names[GT_DIRECTION_COUNT] = {
    [GT_COPY_UNKNOWN] = {"[CUDA memcpy Unknown]", "[CUDA memcpy]"},
    [GT_COPY_HOST_TO_DEVICE] = {"[CUDA memcpy Host-to-Device]", "[CUDA memcpy HtoD]"},
    [GT_COPY_DEVICE_TO_HOST] = {"[CUDA memcpy Device-to-Host]", "[CUDA memcpy DtoH]"},
    [GT_COPY_HOST_TO_ARRAY] = {"[CUDA memcpy Host-to-Array]", "[CUDA memcpy HtoA]"},
    [GT_COPY_ARRAY_TO_HOST] = {"[CUDA memcpy Array-to-Host]", "[CUDA memcpy AtoH]"},
    [GT_COPY_ARRAY_TO_ARRAY] = {"[CUDA memcpy Array-to-Array]", "[CUDA memcpy AtoA]"},
    [GT_COPY_ARRAY_TO_DEVICE] = {"[CUDA memcpy Array-to-Device]", "[CUDA memcpy AtoD]"},
    [GT_COPY_DEVICE_TO_ARRAY] = {"[CUDA memcpy Device-to-Array]", "[CUDA memcpy DtoA]"},
    [GT_COPY_DEVICE_TO_DEVICE] = {"[CUDA memcpy Device-to-Device]", "[CUDA memcpy DtoD]"},
    [GT_COPY_HOST_TO_HOST] = {"[CUDA memcpy Host-to-Host]", "[CUDA memcpy HtoH]"},
    [GT_COPY_PEER_TO_PEER] = {"[CUDA memcpy Peer-to-Peer]", "[CUDA memcpy PtoP]"},
};

static const char *const other_names[] = {
    [GT_OP_FILL] = "[CUDA memset]",
    [GT_OP_PREFETCH] = "[CUDA prefetch]",
    [GT_OP_GRAPH] = "[CUDA graph launch]",
};

static const struct gt_name **slot_of(struct gt_name_cache *cache, size_t index) {
    if (index >= cache->capacity) {
        cache->by_index =
            gt_reserve(cache->by_index, &cache->capacity, index + 1, sizeof(struct gt_name *));
    }
    return &cache->by_index[index];
}

static const struct gt_name *cached(struct gt_namer *namer, struct gt_name_cache *cache,
                                    size_t index, const char *text) {
    const struct gt_name **slot = slot_of(cache, index);
    if (!*slot) {
        *slot = gt_names_add(&namer->names, text);
    }
    return *slot;
}

static const struct gt_name *kernel_name(struct gt_namer *namer, const struct gt_kernel *kernel) {
    if (namer->naming.kernels == GT_NAMING_MANGLED) {
        return cached(namer, &namer->kernels, kernel->index, kernel->name);
    }
    const struct gt_name **slot = slot_of(&namer->kernels, kernel->index);
    if (!*slot) {
        char *text = namer->naming.kernels == GT_NAMING_BASE ? gt_demangle_base(kernel->name)
                                                             : gt_demangle_full(kernel->name);
        *slot = gt_names_add(&namer->names, text);
        free(text);
    }
    return *slot;
}

const struct gt_name *gt_namer_op(struct gt_namer *namer, const struct gt_op *op) {
    if (op->kind == GT_OP_KERNEL) {
        return kernel_name(namer, op->kernel);
    }
    if (op->kind == GT_OP_COPY) {
        return cached(namer, &namer->others, op->direction,
                      namer->naming.nvprof ? copy_names[op->direction].nvprof
                                           : copy_names[op->direction].nsys);
    }
    return cached(namer, &namer->others, GT_DIRECTION_COUNT + op->kind, other_names[op->kind]);
}

const struct gt_name *gt_namer_call(struct gt_namer *namer, const struct gt_call *call) {
    return cached(namer, &namer->functions, call->function->index, call->function->name);
}

static void empty(struct gt_name_cache *cache) {
    free(cache->by_index);
    *cache = (struct gt_name_cache){0};
}

void gt_namer_end_trace(struct gt_namer *namer) {
    empty(&namer->kernels);
    empty(&namer->functions);
}

void gt_namer_free(struct gt_namer *namer) {
    gt_namer_end_trace(namer);
    empty(&namer->others);
    gt_names_free(&namer->names);
}
