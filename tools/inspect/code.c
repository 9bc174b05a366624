#include "tools/inspect/code.h"

#include <stdlib.h>

#include "tools/base/alloc.h"

struct gt_code_kernel *gt_code_add_kernel(struct gt_code *code, const char *name, size_t size) {
    code->kernels = gt_reserve(code->kernels, &code->kernel_capacity, code->kernel_count + 1,
                               sizeof *code->kernels);
    struct gt_code_kernel *kernel = &code->kernels[code->kernel_count++];
    kernel->name = gt_copy_text(name, size);
    gt_code_kernel_reset(kernel);
    return kernel;
}

void gt_code_kernel_reset(struct gt_code_kernel *kernel) {
    *kernel = (struct gt_code_kernel){.name = kernel->name};
    for (size_t i = 0; i < GT_RESOURCE_COUNT; i++) {
        kernel->figures[i] = GT_UNKNOWN;
    }
}

void gt_code_free(struct gt_code *code) {
    for (size_t i = 0; i < code->kernel_count; i++) {
        free(code->kernels[i].name);
    }
    free(code->kernels);
    free(code->bytes.data);
}
