#include "preload/cuda/driver.h"

#include "preload/core/loader.h"
#include "preload/core/queue.h"

enum {
    RESULT_SLOTS = 1024
};

struct gt_cu_driver gt_cu;

static void *find_needed(void *handle, const char *name, const char **missing) {
    void *found = gt_loader_find(handle, name);
    if (!found) {
        *missing = name;
    }
    return found;
}

#define FIND_NEEDED(member, Name, variant, version) \
    found.member = find_needed(handle, "cu" #Name #variant, &missing);
#define FIND_OPTIONAL(member, Name, variant, version) \
    found.member = gt_loader_find(handle, "cu" #Name #variant);

const char *gt_cu_driver_bind(void *handle) {
    static struct gt_lock lock;
    struct gt_cu_driver found;
    const char *missing = NULL;
    /* Outside the lock: a thread inside dlopen holds the loader's, and may come here too. */
    GT_CU_NEEDED(FIND_NEEDED)
    GT_CU_OPTIONAL(FIND_OPTIONAL)
    found.green_context = gt_loader_find(handle, "cuCtxFromGreenCtx");
    gt_lock(&lock);
    if (!missing && !gt_cu.error_name) {
        gt_cu = found;
    }
    gt_unlock(&lock);
    return missing;
}

static enum gt_meaning meaning_of(CUresult result) {
    switch (result) {
    case CUDA_ERROR_NOT_READY:
    case CUDA_ERROR_NOT_FOUND:
    case CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED:
    case CUDA_ERROR_DEINITIALIZED: /* to a destructor that ran after the driver's */
        return GT_MEANS_ANSWER;
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
        return GT_MEANS_FAULT;
    default:
        return GT_MEANS_ERROR;
    }
}

const char *gt_cu_result_name(CUresult result) {
    const char *name = NULL;
    return gt_cu.error_name(result, &name) == CUDA_SUCCESS && name ? name : "an unnamed error";
}

uint64_t gt_cu_result_id(CUresult result) {
    static _Atomic uint64_t ids[RESULT_SLOTS];
    if (result == CUDA_SUCCESS) {
        return 0;
    }
    bool has_slot = (unsigned)result < RESULT_SLOTS;
    uint64_t id = has_slot ? ids[result] : 0;
    if (!gt_is_defined(id)) {
        id = gt_define(
            &(struct gt_record){GT_REC_RESULT, .result = {0, (unsigned)result, meaning_of(result),
                                                          gt_text_of(gt_cu_result_name(result))}});
    }
    if (has_slot) {
        ids[result] = id;
    }
    return id;
}
