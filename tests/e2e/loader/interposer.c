/* Stands in for another tool's preloaded library. It counts the launches that pass through it. */
#include <dlfcn.h>
#include <stdio.h>

#include <cuda.h>

static int launches;

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra) {
    /* Tools find the real function either with RTLD_NEXT or through a handle to the driver, so
     * alternate between the two. */
    void *scope = launches++ % 2 ? RTLD_NEXT : dlopen("libcuda.so.1", RTLD_NOW);
    __typeof__(cuLaunchKernel) *next = dlsym(scope, "cuLaunchKernel");
    return next(f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes,
                hStream, kernelParams, extra);
}

__attribute__((destructor)) static void report(void) {
    printf("interposer saw %d launches\n", launches);
}
