// Launches whose occupancy depends on more than their shape. Each has a different grid size.
#include <initializer_list>

#include "examples/check.cuh"

__global__ void withCarveout() {
}
__global__ void withCacheConfig() {
}
__global__ void withNeither() {
}

// A kernel is allocated every barrier up to the highest one that it names.
__global__ void withBarriers() {
    asm volatile("bar.sync 9;");
}

static void launch(void (*kernel)(), int threads, size_t shared) {
    static int blocks;
    kernel<<<++blocks, threads, shared>>>();
    CHECK(cudaGetLastError());
}

static void launchEachShape(void (*kernel)()) {
    launch(kernel, 32, 0);
    launch(kernel, 100, 5000);
    launch(kernel, 256, 40 << 10);
}

int main() {
    launchEachShape(withBarriers);
    launchEachShape(withCarveout);
    for (const int percent : {0, 25, 50, 100}) {
        CHECK(cudaFuncSetAttribute(withCarveout, cudaFuncAttributePreferredSharedMemoryCarveout,
                                   percent));
        launchEachShape(withCarveout);
    }
    CHECK(cudaFuncSetAttribute(withNeither, cudaFuncAttributeMaxDynamicSharedMemorySize, 60 << 10));
    launch(withNeither, 128, 60 << 10);
    for (const auto config : {cudaFuncCachePreferL1, cudaFuncCachePreferEqual,
                              cudaFuncCachePreferShared, cudaFuncCachePreferNone}) {
        CHECK(cudaFuncSetCacheConfig(withCacheConfig, config));
        launchEachShape(withCacheConfig);
    }
    CHECK(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
    launchEachShape(withNeither);
    CHECK(cudaDeviceSynchronize());
}
