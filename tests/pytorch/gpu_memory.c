/* Gives each tensor of PyTorch's CPU build a block of the fake caching allocator too
 * (tests/fakes/libc10), so that the real libc10.so is told of it as of a GPU's. It is preloaded,
 * and does so once a program has set the two pointers below through ctypes. */
#include "tests/e2e/programs/scenario.h"

enum {
    HEADER_BYTES = 64 /* holds the block, and keeps the tensor aligned */
};

void *alloc_cpu(size_t bytes) __asm__("_ZN3c109alloc_cpuEm");
void free_cpu(void *memory) __asm__("_ZN3c108free_cpuEPv");

void *(*gpu_memory_malloc)(int gpu, size_t bytes);
void (*gpu_memory_free)(int gpu, void *block);

void *alloc_cpu(size_t bytes) {
    void *header = NULL;
    if (!bytes) {
        return NULL;
    }
    CHECK(posix_memalign(&header, HEADER_BYTES, HEADER_BYTES + bytes));
    *(void **)header = gpu_memory_malloc ? gpu_memory_malloc(0, bytes) : NULL;
    return (char *)header + HEADER_BYTES;
}

void free_cpu(void *memory) {
    if (memory) {
        void **header = (void **)((char *)memory - HEADER_BYTES);
        if (*header) {
            gpu_memory_free(0, *header);
        }
        free(header);
    }
}
