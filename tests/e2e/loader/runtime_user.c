/* A program that uses the stand-in CUDA runtime, and also makes one driver call directly. */
#include "tests/e2e/loader/runtime.h"
#include "tests/e2e/programs/scenario.h"

int main(void) {
    static const char data[1024];
    void *device;
    void *pinned;
    CUdeviceptr own;
    for (size_t i = 1; i <= 3; i++) {
        cudaMalloc(&device, sizeof data);
        cudaMemcpy_ptds(device, data, 100 * i);
        cudaMemcpyToSymbol(data, 300 * i);
        cudaMallocHost(&pinned, 16);
        cudaHostAlloc(&pinned, 16);
    }
    for (int i = 0; i < 301; i++) {
        __cudaLaunchKernel();
    }
    CHECK(cuMemAlloc(&own, 16));
    cudaDeviceSynchronize();
    return 0;
}
