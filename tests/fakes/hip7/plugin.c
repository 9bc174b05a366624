/* Links a copy of the runtime of its own, as a Python wheel does. */
#include <stddef.h>

int hipMalloc(void **out, size_t bytes);
int allocate(void);

int allocate(void) {
    void *memory;
    return hipMalloc(&memory, 64);
}
