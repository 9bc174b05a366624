/* Hooks for launching kernels, and for the modules and libraries that hold them. cuda/hook.h
 * explains the rows. */
#include "preload/cuda/hook.h"
#include "preload/cuda/kernels.h"

/* `config` may be NULL, in which case the driver fails the launch. */
static struct gt_rec_launch shape_of(const CUlaunchConfig *config) {
    if (!config) {
        return (struct gt_rec_launch){0};
    }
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

/* The trace format allows a call to queue work on only one stream. So for a multi-device launch,
 * this records only a warning that gtrace missed work, and a wait on each of the launch's
 * streams. */
static void add_multi_device_launch(struct gt_hook_call *c, const CUDA_LAUNCH_PARAMS *list,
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

/* A driver older than CUDA 12.3 cannot be asked for a kernel's name, so save the name by which the
 * program looked the kernel up. */
static void note_name(const void *handle, const void *owner, bool in_context, const char *name) {
    if (!gt_cu.function_name) {
        gt_kernels_set_name(handle, owner, in_context ? current_handle() : NULL, name);
    }
}

static void note_function_of(CUfunction function, CUkernel kernel) {
    if (!gt_cu.function_name) {
        gt_kernels_copy_name(function, kernel, current_handle());
    }
}

#define SHAPE unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz

/* clang-format off */
/* Expands to the `before` and `after` columns of a launch's row. The arguments after `stream` are
 * passed to gt_launch_shape. */
#define LAUNCHES(stream, ...) \
    (c->launch = gt_launch_shape(__VA_ARGS__), gt_hook_queue_launch(c, f, stream)), \
    gt_hook_add_launch(c, f, gt_cu_kernel_describe)

GT_CU_LAUNCH_HOOK(LaunchKernel, , 4000, LAUNCH, "cudaLaunch",
    (CUfunction f, SHAPE, unsigned shared, CUstream stream, void **params, void **extra),
    (f, gx, gy, gz, bx, by, bz, shared, stream, params, extra),
    gt_launch_shape(gx, gy, gz, bx, by, bz, shared, 0), stream, gt_cu_kernel_describe)
GT_CU_LAUNCH_HOOK(LaunchKernelEx, , 11060, LAUNCH, "cudaLaunch",
    (const CUlaunchConfig *config, CUfunction f, void **params, void **extra),
    (config, f, params, extra),
    shape_of(config), config ? config->hStream : NULL, gt_cu_kernel_describe)
GT_CU_HOOK_PTSZ(LaunchCooperativeKernel, , 9000, LAUNCH, "cudaLaunch",
    (CUfunction f, SHAPE, unsigned shared, CUstream stream, void **params),
    (f, gx, gy, gz, bx, by, bz, shared, stream, params),
    LAUNCHES(stream, gx, gy, gz, bx, by, bz, shared, GT_LAUNCH_COOPERATIVE))
GT_CU_HOOK(LaunchCooperativeKernelMultiDevice, , 9000, LAUNCH, "cudaLaunch",
    (CUDA_LAUNCH_PARAMS *list, unsigned count, unsigned flags), (list, count, flags),
    NOTHING, add_multi_device_launch(c, list, count))

/* In the legacy launch API, the block's shape is set by separate calls, which gtrace does not hook.
 * So it is recorded as 0, which means unknown. */
GT_CU_HOOK(Launch, , 2000, LAUNCH, NULL, (CUfunction f), (f),
    LAUNCHES(NULL, 1, 1, 1, 0, 0, 0, 0, 0))
GT_CU_HOOK(LaunchGrid, , 2000, LAUNCH, NULL, (CUfunction f, int x, int y), (f, x, y),
    LAUNCHES(NULL, x, y, 1, 0, 0, 0, 0, 0))
GT_CU_HOOK(LaunchGridAsync, , 2000, LAUNCH, NULL,
    (CUfunction f, int x, int y, CUstream stream), (f, x, y, stream),
    LAUNCHES(stream, x, y, 1, 0, 0, 0, 0, 0))

GT_CU_HOOK(ModuleLoad, , 2000, LIFE, NULL, (CUmodule *out, const char *path), (out, path),
    NOTHING, CREATES(MODULE, *out))
GT_CU_HOOK(ModuleLoadData, , 2000, LIFE, NULL, (CUmodule *out, const void *image), (out, image),
    NOTHING, CREATES(MODULE, *out))
GT_CU_HOOK(ModuleLoadDataEx, , 2010, LIFE, NULL,
    (CUmodule *out, const void *image, unsigned count, CUjit_option *options, void **values),
    (out, image, count, options, values), NOTHING, CREATES(MODULE, *out))
GT_CU_HOOK(ModuleLoadFatBinary, , 2000, LIFE, NULL, (CUmodule *out, const void *image),
    (out, image), NOTHING, CREATES(MODULE, *out))
GT_CU_HOOK(ModuleUnload, , 2000, LIFE, NULL, (CUmodule module), (module),
    gt_kernels_forget(module), DESTROYS(MODULE, module))
GT_CU_HOOK(ModuleGetFunction, , 2000, OTHER, NULL,
    (CUfunction *out, CUmodule module, const char *name), (out, module, name),
    NOTHING, note_name(*out, module, true, name))

#define LIBRARY_OPTIONS CUjit_option *jit, void **jit_values, unsigned jit_count, \
    CUlibraryOption *options, void **values, unsigned count
GT_CU_HOOK(LibraryLoadData, , 12000, LIFE, "cudaLibraryLoad",
    (CUlibrary *out, const void *image, LIBRARY_OPTIONS),
    (out, image, jit, jit_values, jit_count, options, values, count),
    NOTHING, CREATES(MODULE, *out))
GT_CU_HOOK(LibraryLoadFromFile, , 12000, LIFE, "cudaLibraryLoad",
    (CUlibrary *out, const char *path, LIBRARY_OPTIONS),
    (out, path, jit, jit_values, jit_count, options, values, count), NOTHING, CREATES(MODULE, *out))
GT_CU_HOOK(LibraryUnload, , 12000, LIFE, "cudaLibraryUnload", (CUlibrary library), (library),
    gt_kernels_forget(library), DESTROYS(MODULE, library))
GT_CU_HOOK(LibraryGetKernel, , 12000, OTHER, "cudaLibraryGetKernel",
    (CUkernel *out, CUlibrary library, const char *name), (out, library, name),
    NOTHING, note_name(*out, library, false, name))
GT_CU_HOOK(KernelGetFunction, , 12000, OTHER, NULL, (CUfunction *out, CUkernel kernel),
    (out, kernel), NOTHING, note_function_of(*out, kernel))
/* clang-format on */
