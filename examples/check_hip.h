// Error checking for the HIP examples.
#pragma once

#include <cstdio>
#include <cstdlib>

#include <hip/hip_runtime.h>

#define CHECK(call) check((call), #call, __FILE__, __LINE__)

inline void check(hipError_t error, const char *call, const char *file, int line) {
    if (error != hipSuccess) {
        std::fprintf(stderr, "%s:%d: %s: %s\n", file, line, call, hipGetErrorString(error));
        std::exit(EXIT_FAILURE);
    }
}
