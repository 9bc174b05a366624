#include "preload/cuda/kernels.h"

#include "preload/cuda/driver.h"

static uint64_t attribute(CUfunction handle, bool is_kernel, CUdevice device,
                          CUfunction_attribute which) {
    int value = 0;
    CUresult result = is_kernel ? gt_cu.kernel_attribute(&value, which, (CUkernel)handle, device)
                                : gt_cu.function_attribute(&value, which, handle);
    return result == CUDA_SUCCESS && value > 0 ? (uint64_t)value : 0;
}

/* A launch takes a CUfunction or a CUkernel, and only a query tells which this is. */
const char *gt_cu_kernel_describe(void *handle, unsigned ordinal, struct gt_rec_kernel *kernel) {
    CUdevice device = (CUdevice)ordinal;
    const char *name = NULL;
    int value;
    bool is_function =
        gt_cu.function_name
            ? gt_cu.function_name(&name, handle) == CUDA_SUCCESS
            : gt_cu.function_attribute(&value, CU_FUNC_ATTRIBUTE_NUM_REGS, handle) == CUDA_SUCCESS;
    bool is_kernel = !is_function && gt_cu.kernel_attribute;
    if (!is_function &&
        (!gt_cu.kernel_name || gt_cu.kernel_name(&name, (CUkernel)handle) != CUDA_SUCCESS)) {
        name = NULL;
    }
    *kernel = (struct gt_rec_kernel){
        .registers = attribute(handle, is_kernel, device, CU_FUNC_ATTRIBUTE_NUM_REGS),
        .static_shared_bytes =
            attribute(handle, is_kernel, device, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
        .local_bytes = attribute(handle, is_kernel, device, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
    };
    return name;
}

/* A kernel's attributes are known only once it is loaded. */
void gt_cu_kernel_load(void *handle) {
    CUfunction function = handle;
    int value;
    if (gt_cu.function_attribute(&value, CU_FUNC_ATTRIBUTE_NUM_REGS, function) != CUDA_SUCCESS &&
        gt_cu.kernel_function && gt_cu.kernel_function(&function, handle) == CUDA_SUCCESS) {
        gt_cu.function_attribute(&value, CU_FUNC_ATTRIBUTE_NUM_REGS, function);
    }
}
