// The fake of HIP 7 has one GPU, takes a kernel's name for its handle, and runs nothing.
#include "tests/fakes/nccl/internal.h"

#include <stdlib.h>

struct launch_config {
    unsigned grid[3], block[3];
    size_t shared_bytes;
    void *stream, *attributes;
    unsigned attribute_count;
};

int hipLaunchKernelExC(const struct launch_config *config, const void *kernel, void **parameters);
int hipMemcpyBatchAsync(void **to, const void **from, size_t *bytes, size_t count, void *attributes,
                        size_t *indexes, size_t attribute_count, size_t *failed, void *stream);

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
    return !hipLaunchKernelExC(&(struct launch_config){{2, 1, 1}, {256, 1, 1}, .stream = stream},
                               "ncclDevKernel_Generic", NULL);
}

bool gpu_copy(int device, void *to, const void *from, size_t bytes, cudaStream_t stream) {
    (void)device;
    return !hipMemcpyBatchAsync(&to, &from, &bytes, 1, NULL, NULL, 0, NULL, stream);
}
