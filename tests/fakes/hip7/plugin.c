/* A plugin that links its own copy of the HIP runtime, as a Python wheel does. */
#include <stddef.h>

int hipMalloc(void **out, size_t bytes);
int allocate(void);

int allocate(void) {
    void *memory;
    return hipMalloc(&memory, 64);
}
