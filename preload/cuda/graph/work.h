/* A graph node's parameters, as a plan states them. They must be ones that the driver accepted. */
#ifndef GT_PRELOAD_CUDA_GRAPH_WORK_H
#define GT_PRELOAD_CUDA_GRAPH_WORK_H

#include "preload/cuda/driver_abi.h"
#include "preload/gpu/context.h"
#include "preload/record/thread.h"

/* Who asks, and where the graph's kernels run. The context may be NULL. */
struct gt_cu_kernel_lookup {
    struct gt_thread *thread;
    const struct gt_context *context;
};

/* `params` is any variant of CUDA_KERNEL_NODE_PARAMS, and `kernel` its `kern` if it has one. */
struct gt_rec_node gt_cu_work_of_kernel(struct gt_cu_kernel_lookup lookup, const void *params,
                                        CUkernel kernel);
struct gt_rec_node gt_cu_work_of_copy(bool graph_allocates, const CUDA_MEMCPY3D *params);

/* `params` is any variant of CUDA_MEMSET_NODE_PARAMS. */
struct gt_rec_node gt_cu_work_of_fill(const void *params);

/* All zeros for a type that is none of those. */
struct gt_rec_node gt_cu_work_of_any(struct gt_cu_kernel_lookup lookup, bool graph_allocates,
                                     const CUgraphNodeParams *params);

#endif
