// Finds driver functions for a program that links only the CUDA runtime.
#pragma once

#include <cstdio>
#include <cstdlib>

#include <cuda.h>

#include "examples/check.cuh"

template <typename Function> static Function driverFunction(const char *name) {
    void *function = nullptr;
    CHECK(cudaGetDriverEntryPointByVersion(name, &function, CUDA_VERSION, cudaEnableDefault));
    if (!function) {
        std::fprintf(stderr, "the driver has no %s\n", name);
        std::exit(EXIT_FAILURE);
    }
    return reinterpret_cast<Function>(function);
}
