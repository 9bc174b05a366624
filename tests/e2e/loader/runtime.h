/* A stand-in for the CUDA runtime, which cannot start on the simulator. */
#ifndef GT_TESTS_E2E_LOADER_RUNTIME_H
#define GT_TESTS_E2E_LOADER_RUNTIME_H

#include <stddef.h>

void cudaMalloc(void **address, size_t bytes);
void cudaMallocHost(void **address, size_t bytes);
void cudaHostAlloc(void **address, size_t bytes);
void cudaMemcpy_ptds(void *to, const void *from, size_t bytes);
void cudaMemcpyToSymbol(const void *from, size_t bytes);
void __cudaLaunchKernel(void);
void cudaDeviceSynchronize(void);

#endif
