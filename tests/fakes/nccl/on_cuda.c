#include "tests/fakes/nccl/internal.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include <cuda.h>

enum {
    MOST_DEVICES = 16,
    MOST_KERNELS = 16,
};

static struct device {
    CUcontext context;
    CUmodule module;
    const char *kinds[MOST_KERNELS];
    CUfunction kernels[MOST_KERNELS];
} devices[MOST_DEVICES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

int gpu_current_device(void) {
    CUdevice device = 0;
    return cuCtxGetDevice(&device) == CUDA_SUCCESS ? device : 0;
}

static void enter(int ordinal) {
    struct device *device = &devices[ordinal];
    pthread_mutex_lock(&lock);
    if (!device->context && cuInit(0) == CUDA_SUCCESS) {
        cuDevicePrimaryCtxRetain(&device->context, ordinal);
    }
    pthread_mutex_unlock(&lock);
    cuCtxPushCurrent(device->context);
}

static bool leave(CUresult result) {
    CUcontext context;
    return cuCtxPopCurrent(&context) == CUDA_SUCCESS && result == CUDA_SUCCESS;
}

static CUfunction kernel_for(struct device *device, const char *kind) {
    char name[64];
    char mangled[128];
    size_t i = 0;
    pthread_mutex_lock(&lock);
    while (device->kinds[i] && strcmp(device->kinds[i], kind) != 0) {
        i++;
    }
    if (!device->kinds[i] && (device->module || !cuModuleLoadData(&device->module, "nccl"))) {
        int length = snprintf(name, sizeof name, "ncclDevKernel_%s%s", kind,
                              strcmp(kind, "SendRecv") == 0 ? ""
                              : strstr(kind, "Reduce")      ? "_Sum_f32_RING_LL"
                                                            : "_RING_LL");
        snprintf(mangled, sizeof mangled, "_Z%d%sP14gt_sim_meeting", length, name);
        device->kinds[i] = kind;
        cuModuleGetFunction(&device->kernels[i], device->module, mangled);
    }
    pthread_mutex_unlock(&lock);
    return device->kernels[i];
}

bool gpu_is_capturing(int device, cudaStream_t stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    enter(device);
    return leave(cuStreamIsCapturing(stream, &status)) && status != CU_STREAM_CAPTURE_STATUS_NONE;
}

bool gpu_launch(int device, const char *kind, cudaStream_t stream, void *parameter) {
    enter(device);
    return leave(cuLaunchKernel(kernel_for(&devices[device], kind), 2, 1, 1, 512, 1, 1, 0, stream,
                                (void *[]){&parameter}, NULL));
}

bool gpu_copy(int device, void *to, const void *from, size_t bytes, cudaStream_t stream) {
    enter(device);
    return leave(cuMemcpyDtoDAsync((CUdeviceptr)to, (CUdeviceptr)from, bytes, stream));
}
