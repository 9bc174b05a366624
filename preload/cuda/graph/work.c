#include "preload/cuda/graph/work.h"

#include <string.h>

#include "preload/cuda/kernels.h"
#include "preload/cuda/memory.h"

/* Every version of CUDA_KERNEL_NODE_PARAMS begins with the members of version 1, so this reads
 * `params` as that version. */
struct gt_rec_node gt_cu_work_of_kernel(struct gt_cu_kernel_lookup lookup, const void *params,
                                        CUkernel kernel) {
    CUDA_KERNEL_NODE_PARAMS_v1 p;
    memcpy(&p, params, sizeof p);
    const void *handle = p.func ? (const void *)p.func : kernel;
    if (!handle) {
        return (struct gt_rec_node){0};
    }
    return (struct gt_rec_node){
        .kind = GT_NODE_KERNEL,
        .kernel = gt_kernels_id(lookup.thread, lookup.context, handle, gt_cu_kernel_describe),
        .grid_x = p.gridDimX,
        .grid_y = p.gridDimY,
        .grid_z = p.gridDimZ,
        .block_x = p.blockDimX,
        .block_y = p.blockDimY,
        .block_z = p.blockDimZ,
        .dynamic_shared_bytes = p.sharedMemBytes,
    };
}

/* Describes one operand of a copy or memset node. Memory that a graph allocates for itself is not
 * mapped until the graph runs, so the driver reports it as pageable host memory. This function
 * reports such memory as device memory instead. */
static struct gt_operand operand_of(bool allocates, CUmemorytype type, const void *host,
                                    uint64_t device, CUarray array) {
    struct gt_operand operand = gt_cu_typed_operand(type, host, device, array);
    if (operand.kind == GT_MEMORY_PAGEABLE &&
        (type == CU_MEMORYTYPE_DEVICE || (type == CU_MEMORYTYPE_UNIFIED && allocates))) {
        operand.kind = GT_MEMORY_DEVICE;
    }
    return operand;
}

struct gt_rec_node gt_cu_work_of_copy(bool graph_allocates, const CUDA_MEMCPY3D *p) {
    struct gt_operand from =
        operand_of(graph_allocates, p->srcMemoryType, p->srcHost, p->srcDevice, p->srcArray);
    struct gt_operand to =
        operand_of(graph_allocates, p->dstMemoryType, p->dstHost, p->dstDevice, p->dstArray);
    return (struct gt_rec_node){
        .kind = GT_NODE_COPY,
        .bytes = (uint64_t)p->WidthInBytes * p->Height * p->Depth,
        .from_kind = from.kind,
        .to_kind = to.kind,
        .from_device_plus_1 = from.device_plus_1,
        .to_device_plus_1 = to.device_plus_1,
    };
}

struct gt_rec_node gt_cu_work_of_fill(const void *params) {
    CUDA_MEMSET_NODE_PARAMS_v1 p;
    memcpy(&p, params, sizeof p);
    return (struct gt_rec_node){
        .kind = GT_NODE_FILL,
        .bytes = (uint64_t)p.width * p.height * p.elementSize,
        .to_kind = operand_of(false, CU_MEMORYTYPE_DEVICE, NULL, p.dst, NULL).kind,
    };
}

struct gt_rec_node gt_cu_work_of_any(struct gt_cu_kernel_lookup lookup, bool graph_allocates,
                                     const CUgraphNodeParams *params) {
    switch (params->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return gt_cu_work_of_kernel(lookup, &params->kernel, params->kernel.kern);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return gt_cu_work_of_copy(graph_allocates, &params->memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return gt_cu_work_of_fill(&params->memset);
    default:
        return (struct gt_rec_node){0};
    }
}
