/* Kernels, graphs, and the modules that kernels come from. */
#include <stdlib.h>

#include "preload/cuda/hook.h"

/* The driver has read the variable by the first launch, so it is read once here too. */
static uint64_t launch_flags(void) {
    static _Atomic int blocking = -1;
    if (blocking < 0) {
        const char *value = getenv("CUDA_LAUNCH_BLOCKING");
        blocking = value && strtol(value, NULL, 10) == 1;
    }
    return blocking ? GT_WORK_STARTS_IN_CALL | GT_WORK_ENDS_IN_CALL : 0;
}

static void queue_launch(struct gt_hook_call *c, CUstream stream) {
    gt_hook_queue(c, stream, launch_flags(), 1);
}

static uint64_t attribute(CUfunction handle, bool is_kernel, CUdevice device,
                          CUfunction_attribute which) {
    int value = 0;
    CUresult result = is_kernel ? gt_cu.kernel_attribute(&value, which, (CUkernel)handle, device)
                                : gt_cu.function_attribute(&value, which, handle);
    return result == CUDA_SUCCESS && value > 0 ? (uint64_t)value : 0;
}

/* A launch takes a CUfunction or a CUkernel, and only a query tells which this is. */
static const char *describe(void *handle, unsigned ordinal, struct gt_rec_kernel *kernel) {
    CUdevice device = (CUdevice)ordinal;
    const char *name = NULL;
    int value;
    bool is_function =
        gt_cu.function_name
            ? gt_cu.function_name(&name, handle) == CUDA_SUCCESS
            : gt_cu.function_attribute(&value, CU_FUNC_ATTRIBUTE_NUM_REGS, handle) == CUDA_SUCCESS;
    bool is_kernel = !is_function && gt_cu.kernel_attribute;
    if (!is_function &&
        (!gt_cu.kernel_name || gt_cu.kernel_name(&name, (CUkernel)handle) != CUDA_SUCCESS)) {
        name = NULL;
    }
    *kernel = (struct gt_rec_kernel){
        .registers = attribute(handle, is_kernel, device, CU_FUNC_ATTRIBUTE_NUM_REGS),
        .static_shared_bytes =
            attribute(handle, is_kernel, device, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
        .local_bytes = attribute(handle, is_kernel, device, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
    };
    return name;
}

static void add_launch(struct gt_hook_call *c, CUfunction function, struct gt_rec_launch launch) {
    gt_hook_add_launch(c, function, describe, launch);
}

static struct gt_rec_launch shape_of(const CUlaunchConfig *config) {
    struct gt_rec_launch launch =
        gt_launch_shape(config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
                        config->blockDimY, config->blockDimZ, config->sharedMemBytes, 0);
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++) {
        const CUlaunchAttribute *attribute = &config->attrs[i];
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && attribute->value.cooperative) {
            launch.flags |= GT_LAUNCH_COOPERATIVE;
        } else if (attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
                   attribute->value.programmaticStreamSerializationAllowed) {
            launch.flags |= GT_LAUNCH_DEPENDENT;
        } else if (attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
            launch.cluster_x = attribute->value.clusterDim.x;
            launch.cluster_y = attribute->value.clusterDim.y;
            launch.cluster_z = attribute->value.clusterDim.z;
        }
    }
    return launch;
}

/* One call's work is on one stream in a trace, so these launches are only noted as unseen. */
static void add_launch_on_many(struct gt_hook_call *c, const CUDA_LAUNCH_PARAMS *list,
                               unsigned count) {
    gt_api_note_unseen(c->entry->name, 0);
    for (unsigned i = 0; i < count; i++) {
        gt_hook_add_wait(c, list[i].hStream, GT_WAIT_OTHER, 0);
    }
}

static CUcontext current_handle(void) {
    CUcontext context;
    return gt_cu.current_context(&context) == CUDA_SUCCESS ? context : NULL;
}

/* Before CUDA 12.3 a name shows only in the look-up. */
static void note_name(const void *handle, const void *owner, bool in_context, const char *name) {
    if (!gt_cu.function_name) {
        gt_kernels_name(handle, owner, in_context ? current_handle() : NULL, name);
    }
}

static void note_function_of(CUfunction function, CUkernel kernel) {
    if (!gt_cu.function_name) {
        gt_kernels_name_like(function, kernel, current_handle());
    }
}

#define SHAPE unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz

/* clang-format off */
GT_CU_HOOK_PTSZ(LaunchKernel, , 4000, LAUNCH, "cudaLaunch",
    (CUfunction f, SHAPE, unsigned shared, CUstream stream, void **params, void **extra),
    (f, gx, gy, gz, bx, by, bz, shared, stream, params, extra),
    queue_launch(c, stream), add_launch(c, f, gt_launch_shape(gx, gy, gz, bx, by, bz, shared, 0)))
GT_CU_HOOK_PTSZ(LaunchKernelEx, , 11060, LAUNCH, "cudaLaunch",
    (const CUlaunchConfig *config, CUfunction f, void **params, void **extra),
    (config, f, params, extra),
    config ? queue_launch(c, config->hStream) : NOTHING,
    config ? add_launch(c, f, shape_of(config)) : NOTHING)
GT_CU_HOOK_PTSZ(LaunchCooperativeKernel, , 9000, LAUNCH, "cudaLaunch",
    (CUfunction f, SHAPE, unsigned shared, CUstream stream, void **params),
    (f, gx, gy, gz, bx, by, bz, shared, stream, params),
    queue_launch(c, stream),
    add_launch(c, f, gt_launch_shape(gx, gy, gz, bx, by, bz, shared, GT_LAUNCH_COOPERATIVE)))
GT_CU_HOOK(LaunchCooperativeKernelMultiDevice, , 9000, LAUNCH, "cudaLaunch",
    (CUDA_LAUNCH_PARAMS *list, unsigned count, unsigned flags), (list, count, flags),
    NOTHING, add_launch_on_many(c, list, count))

/* The first launch API set the block's shape in other calls; it is recorded as 0, unknown. */
GT_CU_HOOK(Launch, , 2000, LAUNCH, NULL, (CUfunction f), (f),
    queue_launch(c, NULL), add_launch(c, f, gt_launch_shape(1, 1, 1, 0, 0, 0, 0, 0)))
GT_CU_HOOK(LaunchGrid, , 2000, LAUNCH, NULL, (CUfunction f, int x, int y), (f, x, y),
    queue_launch(c, NULL), add_launch(c, f, gt_launch_shape(x, y, 1, 0, 0, 0, 0, 0)))
GT_CU_HOOK(LaunchGridAsync, , 2000, LAUNCH, NULL,
    (CUfunction f, int x, int y, CUstream stream), (f, x, y, stream),
    queue_launch(c, stream), add_launch(c, f, gt_launch_shape(x, y, 1, 0, 0, 0, 0, 0)))

/* A graph's first nodes run while the call is still queueing its last. */
GT_CU_HOOK_PTSZ(GraphLaunch, , 10000, GRAPH, "cudaGraphLaunch",
    (CUgraphExec graph, CUstream stream), (graph, stream),
    gt_hook_queue(c, stream, GT_WORK_STARTS_IN_CALL, 1), gt_hook_add_graph(c, graph))
GT_CU_HOOK_PTSZ(GraphUpload, , 11010, WAIT, "cudaGraphUpload",
    (CUgraphExec graph, CUstream stream), (graph, stream),
    NOTHING, gt_hook_add_wait(c, stream, GT_WAIT_OTHER, (uintptr_t)graph))
GT_CU_HOOK(GraphInstantiate, , 10000, LIFE, "cudaGraphInstantiate",
    (CUgraphExec *out, CUgraph graph, CUgraphNode *bad, char *log, size_t log_bytes),
    (out, graph, bad, log, log_bytes), NOTHING, MADE(GRAPH, *out))
GT_CU_HOOK(GraphInstantiate, _v2, 11000, LIFE, "cudaGraphInstantiate",
    (CUgraphExec *out, CUgraph graph, CUgraphNode *bad, char *log, size_t log_bytes),
    (out, graph, bad, log, log_bytes), NOTHING, MADE(GRAPH, *out))
GT_CU_HOOK(GraphInstantiateWithFlags, , 11040, LIFE, "cudaGraphInstantiate",
    (CUgraphExec *out, CUgraph graph, unsigned long long flags), (out, graph, flags),
    NOTHING, MADE(GRAPH, *out))
GT_CU_HOOK_PTSZ(GraphInstantiateWithParams, , 12000, LIFE, "cudaGraphInstantiate",
    (CUgraphExec *out, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *params), (out, graph, params),
    NOTHING,
    (MADE(GRAPH, *out), params->flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD
        ? gt_hook_add_wait(c, params->hUploadStream, GT_WAIT_OTHER, (uintptr_t)*out) : NOTHING))
GT_CU_HOOK(GraphExecUpdate, , 10020, OTHER, "cudaGraphExecUpdate",
    (CUgraphExec exec, CUgraph graph, CUgraphNode *bad, CUgraphExecUpdateResult *outcome),
    (exec, graph, bad, outcome), NOTHING, NOTHING)
GT_CU_HOOK(GraphExecUpdate, _v2, 12000, OTHER, "cudaGraphExecUpdate",
    (CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *outcome),
    (exec, graph, outcome), NOTHING, NOTHING)
GT_CU_HOOK(GraphExecDestroy, , 10000, LIFE, "cudaGraphExecDestroy", (CUgraphExec graph), (graph),
    NOTHING, ENDED(GRAPH, graph))
GT_CU_HOOK(GraphDestroy, , 10000, OTHER, "cudaGraphDestroy", (CUgraph graph), (graph),
    NOTHING, NOTHING)

GT_CU_HOOK(ModuleLoad, , 2000, LIFE, NULL, (CUmodule *out, const char *path), (out, path),
    NOTHING, MADE(MODULE, *out))
GT_CU_HOOK(ModuleLoadData, , 2000, LIFE, NULL, (CUmodule *out, const void *image), (out, image),
    NOTHING, MADE(MODULE, *out))
GT_CU_HOOK(ModuleLoadDataEx, , 2010, LIFE, NULL,
    (CUmodule *out, const void *image, unsigned count, CUjit_option *options, void **values),
    (out, image, count, options, values), NOTHING, MADE(MODULE, *out))
GT_CU_HOOK(ModuleLoadFatBinary, , 2000, LIFE, NULL, (CUmodule *out, const void *image),
    (out, image), NOTHING, MADE(MODULE, *out))
GT_CU_HOOK(ModuleUnload, , 2000, LIFE, NULL, (CUmodule module), (module),
    gt_kernels_forget(module), ENDED(MODULE, module))
GT_CU_HOOK(ModuleGetFunction, , 2000, OTHER, NULL,
    (CUfunction *out, CUmodule module, const char *name), (out, module, name),
    NOTHING, note_name(*out, module, true, name))

#define LIBRARY_OPTIONS CUjit_option *jit, void **jit_values, unsigned jit_count, \
    CUlibraryOption *options, void **values, unsigned count
GT_CU_HOOK(LibraryLoadData, , 12000, LIFE, "cudaLibraryLoad",
    (CUlibrary *out, const void *image, LIBRARY_OPTIONS),
    (out, image, jit, jit_values, jit_count, options, values, count), NOTHING, MADE(MODULE, *out))
GT_CU_HOOK(LibraryLoadFromFile, , 12000, LIFE, "cudaLibraryLoad",
    (CUlibrary *out, const char *path, LIBRARY_OPTIONS),
    (out, path, jit, jit_values, jit_count, options, values, count), NOTHING, MADE(MODULE, *out))
GT_CU_HOOK(LibraryUnload, , 12000, LIFE, "cudaLibraryUnload", (CUlibrary library), (library),
    gt_kernels_forget(library), ENDED(MODULE, library))
GT_CU_HOOK(LibraryGetKernel, , 12000, OTHER, "cudaLibraryGetKernel",
    (CUkernel *out, CUlibrary library, const char *name), (out, library, name),
    NOTHING, note_name(*out, library, false, name))
GT_CU_HOOK(KernelGetFunction, , 12000, OTHER, NULL, (CUfunction *out, CUkernel kernel),
    (out, kernel), NOTHING, note_function_of(*out, kernel))
/* clang-format on */
