/* A stand-in for the CUDA runtime, with the structure of the real one. Its public functions call
 * shared inner functions whose names are not those of the API, and it initialises itself inside the
 * first cudaMalloc. */
#include "tests/e2e/loader/runtime.h"

#include "tests/e2e/programs/scenario.h"

#define INNER __attribute__((noinline)) static

static CUfunction kernel;
static CUdeviceptr symbol;

INNER void libcudart_static_start(void) {
    CUcontext context;
    CUmodule module;
    if (!kernel) {
        CHECK(cuInit(0));
        CHECK(cuDevicePrimaryCtxRetain(&context, 0));
        CHECK(cuCtxSetCurrent(context));
        CHECK(cuModuleLoadData(&module, "any image"));
        CHECK(cuModuleGetFunction(&kernel, module, "chevrons"));
        CHECK(cuModuleGetGlobal(&symbol, NULL, module, "table"));
        CHECK(cuMemsetD8(symbol, 0, 1));
    }
}

INNER CUresult libcudart_static_allocate(void **address, size_t bytes) {
    libcudart_static_start();
    return cuMemAlloc((CUdeviceptr *)address, bytes);
}

INNER CUresult libcudart_static_pin(void **address, size_t bytes) {
    return cuMemHostAlloc(address, bytes, 0);
}

/* With FRAME_POINTER_IS_FREE on x86-64, clobbers the frame pointer register, as optimised code
 * without frame pointers does. On aarch64 that register is always reserved. */
INNER CUresult libcudart_static_copy(CUdeviceptr to, const void *from, size_t bytes) {
#if defined(FRAME_POINTER_IS_FREE) && defined(__x86_64__)
    __asm__ volatile("xor %%ebp, %%ebp" ::: "rbp");
#endif
    return cuMemcpyHtoD(to, from, bytes);
}

/* The variable-length array gives this function a frame pointer in every build. */
INNER CUresult libcudart_static_stage(CUdeviceptr to, const void *from, size_t bytes) {
    char staged[bytes];
    memcpy(staged, from, bytes);
    return libcudart_static_copy(to, staged, bytes);
}

INNER CUresult libcudart_static_launch(void) {
    return cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL);
}

void cudaMalloc(void **address, size_t bytes) {
    CHECK(libcudart_static_allocate(address, bytes));
}

void cudaMallocHost(void **address, size_t bytes) {
    CHECK(libcudart_static_pin(address, bytes));
}

void cudaHostAlloc(void **address, size_t bytes) {
    CHECK(libcudart_static_pin(address, bytes));
}

void cudaMemcpy_ptds(void *to, const void *from, size_t bytes) {
    CHECK(libcudart_static_stage((uintptr_t)to, from, bytes));
}

void cudaMemcpyToSymbol(const void *from, size_t bytes) {
    CHECK(libcudart_static_stage(symbol, from, bytes));
}

void __cudaLaunchKernel(void) {
    CHECK(libcudart_static_launch());
}

void cudaDeviceSynchronize(void) {
    CHECK(cuCtxSynchronize());
}
