/* named_kernels exit|abort COUNT NAME...
 *
 * Launches each named kernel COUNT times, prints "launched", waits for the GPU, and then exits or
 * aborts. The simulator accepts any name. A kernel with "forever" in its name hangs, and one with
 * "fault" faults. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cuda.h>

#define CHECK(call) check((call), #call)

static void check(CUresult result, const char *call) {
    if (result != CUDA_SUCCESS) {
        fprintf(stderr, "%s: error %d\n", call, result);
        exit(3);
    }
}

int main(int argc, char **argv) {
    if (argc < 4) {
        return 2;
    }
    CUcontext context;
    CUmodule module;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, "any image"));
    for (int i = 3; i < argc; i++) {
        CUfunction kernel;
        CHECK(cuModuleGetFunction(&kernel, module, argv[i]));
        for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
            CHECK(cuLaunchKernel(kernel, 2, 1, 1, 64, 1, 1, 0, NULL, NULL, NULL));
        }
    }
    puts("launched");
    fflush(stdout);
    CHECK(cuStreamSynchronize(NULL));
    if (strcmp(argv[1], "abort") == 0) {
        abort();
    }
    return 0;
}
