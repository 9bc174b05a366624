// The fake of HIP 7 has one GPU, takes a kernel's name for its handle, and runs nothing.
#include "tests/fakes/nccl/internal.h"

#include <stdlib.h>

struct dim3 {
    unsigned x, y, z;
};

enum {
    DEVICE_TO_DEVICE = 3
};

int hipLaunchKernel(const void *kernel, struct dim3 grid, struct dim3 block, void **parameters,
                    size_t shared_bytes, void *stream);
int hipMemcpyAsync(void *to, const void *from, size_t bytes, int kind, void *stream);

int gpu_current_device(void) {
    return 0;
}

bool gpu_is_capturing(int device, cudaStream_t stream) {
    (void)device;
    (void)stream;
    return false;
}

bool gpu_launch(int device, const char *kind, cudaStream_t stream, void *parameter) {
    (void)device;
    (void)kind;
    free(parameter);
    return !hipLaunchKernel("ncclDevKernel_Generic", (struct dim3){2, 1, 1},
                            (struct dim3){256, 1, 1}, NULL, 0, stream);
}

bool gpu_copy(int device, void *to, const void *from, size_t bytes, cudaStream_t stream) {
    (void)device;
    return !hipMemcpyAsync(to, from, bytes, DEVICE_TO_DEVICE, stream);
}
