/* Kernels, graphs, and the modules that kernels come from. */
#include <stdlib.h>

#include "preload/cuda/hook.h"
#include "preload/cuda/kernels.h"

/* The driver has read the variable by the first launch, so it is read once here too. */
static uint64_t launch_flags(void) {
    static _Atomic int blocking = -1;
    if (blocking < 0) {
        const char *value = getenv("CUDA_LAUNCH_BLOCKING");
        blocking = value && strtol(value, NULL, 10) == 1;
    }
    return blocking ? GT_WORK_STARTS_IN_CALL | GT_WORK_ENDS_IN_CALL : 0;
}

static void queue_launch(struct gt_cu_call *c, CUstream stream) {
    gt_cu_queue(c, stream, launch_flags(), 1);
}

static void add_launch(struct gt_cu_call *c, CUfunction function, struct gt_rec_launch launch) {
    struct gt_record *record = gt_cu_add_operation(c, GT_REC_LAUNCH);
    if (record) {
        launch.call = c->scope.id;
        launch.kernel = gt_cu_kernel_id(
            c->scope.thread, c->timer.stream ? c->timer.stream->context : NULL, function);
        record->launch = launch;
    }
}

static struct gt_rec_launch shape(unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                                  unsigned bz, unsigned shared_bytes, uint64_t flags) {
    return (struct gt_rec_launch){0, 0, gx, gy, gz, bx, by, bz, shared_bytes, flags, 0, 0, 0};
}

static struct gt_rec_launch shape_of(const CUlaunchConfig *config) {
    struct gt_rec_launch launch =
        shape(config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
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
static void add_launch_on_many(struct gt_cu_call *c, const CUDA_LAUNCH_PARAMS *list,
                               unsigned count) {
    gt_cu_note_unseen(c->entry->name, 0);
    for (unsigned i = 0; i < count; i++) {
        gt_cu_add_wait(c, list[i].hStream, GT_WAIT_OTHER, 0);
    }
}

static void add_graph(struct gt_cu_call *c, CUgraphExec graph) {
    struct gt_record *record = gt_cu_add_operation(c, GT_REC_GRAPH);
    if (record) {
        record->graph = (struct gt_rec_graph){c->scope.id, (uintptr_t)graph};
    }
}

static CUcontext current_handle(void) {
    CUcontext context;
    return gt_cu.current_context(&context) == CUDA_SUCCESS ? context : NULL;
}

#define SHAPE unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz
#define MADE(OBJECT, handle) gt_cu_add_life(c, GT_OBJECT_##OBJECT, false, handle, 0)
#define ENDED(OBJECT, handle) gt_cu_add_life(c, GT_OBJECT_##OBJECT, true, handle, 0)

/* clang-format off */
GT_CU_HOOK_PTSZ(LaunchKernel, , 4000, LAUNCH, "cudaLaunch",
    (CUfunction f, SHAPE, unsigned shared, CUstream stream, void **params, void **extra),
    (f, gx, gy, gz, bx, by, bz, shared, stream, params, extra),
    queue_launch(c, stream), add_launch(c, f, shape(gx, gy, gz, bx, by, bz, shared, 0)))
GT_CU_HOOK_PTSZ(LaunchKernelEx, , 11060, LAUNCH, "cudaLaunch",
    (const CUlaunchConfig *config, CUfunction f, void **params, void **extra),
    (config, f, params, extra),
    config ? queue_launch(c, config->hStream) : NOTHING,
    config ? add_launch(c, f, shape_of(config)) : NOTHING)
GT_CU_HOOK_PTSZ(LaunchCooperativeKernel, , 9000, LAUNCH, "cudaLaunch",
    (CUfunction f, SHAPE, unsigned shared, CUstream stream, void **params),
    (f, gx, gy, gz, bx, by, bz, shared, stream, params),
    queue_launch(c, stream),
    add_launch(c, f, shape(gx, gy, gz, bx, by, bz, shared, GT_LAUNCH_COOPERATIVE)))
GT_CU_HOOK(LaunchCooperativeKernelMultiDevice, , 9000, LAUNCH, "cudaLaunch",
    (CUDA_LAUNCH_PARAMS *list, unsigned count, unsigned flags), (list, count, flags),
    NOTHING, add_launch_on_many(c, list, count))

/* The first launch API set the block's shape in other calls; it is recorded as 0, unknown. */
GT_CU_HOOK(Launch, , 2000, LAUNCH, NULL, (CUfunction f), (f),
    queue_launch(c, NULL), add_launch(c, f, shape(1, 1, 1, 0, 0, 0, 0, 0)))
GT_CU_HOOK(LaunchGrid, , 2000, LAUNCH, NULL, (CUfunction f, int x, int y), (f, x, y),
    queue_launch(c, NULL), add_launch(c, f, shape(x, y, 1, 0, 0, 0, 0, 0)))
GT_CU_HOOK(LaunchGridAsync, , 2000, LAUNCH, NULL,
    (CUfunction f, int x, int y, CUstream stream), (f, x, y, stream),
    queue_launch(c, stream), add_launch(c, f, shape(x, y, 1, 0, 0, 0, 0, 0)))

/* A graph's first nodes run while the call is still queueing its last. */
GT_CU_HOOK_PTSZ(GraphLaunch, , 10000, GRAPH, "cudaGraphLaunch",
    (CUgraphExec graph, CUstream stream), (graph, stream),
    gt_cu_queue(c, stream, GT_WORK_STARTS_IN_CALL, 1), add_graph(c, graph))
GT_CU_HOOK_PTSZ(GraphUpload, , 11010, WAIT, "cudaGraphUpload",
    (CUgraphExec graph, CUstream stream), (graph, stream),
    NOTHING, gt_cu_add_wait(c, stream, GT_WAIT_OTHER, (uintptr_t)graph))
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
        ? gt_cu_add_wait(c, params->hUploadStream, GT_WAIT_OTHER, (uintptr_t)*out) : NOTHING))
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
    gt_cu_kernels_forget(module), ENDED(MODULE, module))
GT_CU_HOOK(ModuleGetFunction, , 2000, OTHER, NULL,
    (CUfunction *out, CUmodule module, const char *name), (out, module, name),
    NOTHING, gt_cu_kernel_looked_up(*out, module, current_handle(), name))

#define LIBRARY_OPTIONS CUjit_option *jit, void **jit_values, unsigned jit_count, \
    CUlibraryOption *options, void **values, unsigned count
GT_CU_HOOK(LibraryLoadData, , 12000, LIFE, "cudaLibraryLoad",
    (CUlibrary *out, const void *image, LIBRARY_OPTIONS),
    (out, image, jit, jit_values, jit_count, options, values, count), NOTHING, MADE(MODULE, *out))
GT_CU_HOOK(LibraryLoadFromFile, , 12000, LIFE, "cudaLibraryLoad",
    (CUlibrary *out, const char *path, LIBRARY_OPTIONS),
    (out, path, jit, jit_values, jit_count, options, values, count), NOTHING, MADE(MODULE, *out))
GT_CU_HOOK(LibraryUnload, , 12000, LIFE, "cudaLibraryUnload", (CUlibrary library), (library),
    gt_cu_kernels_forget(library), ENDED(MODULE, library))
GT_CU_HOOK(LibraryGetKernel, , 12000, OTHER, "cudaLibraryGetKernel",
    (CUkernel *out, CUlibrary library, const char *name), (out, library, name),
    NOTHING, gt_cu_kernel_looked_up(*out, library, NULL, name))
GT_CU_HOOK(KernelGetFunction, , 12000, OTHER, NULL, (CUfunction *out, CUkernel kernel),
    (out, kernel), NOTHING, gt_cu_kernel_converted(*out, kernel, current_handle()))
/* clang-format on */
