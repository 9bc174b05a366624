#include "preload/cuda/driver.h"

#include "preload/base/loader.h"
#include "preload/base/os.h"
#include "preload/cuda/graph_driver.h"
#include "preload/hook/resolve.h"

struct gt_cu_driver gt_cu;

#define FIND_NEEDED(member, Name, variant, version) \
    found.member = gt_resolve_needed(handle, "cu" #Name #variant, &missing);

const char *gt_cu_driver_bind(void *handle) {
    static struct gt_lock lock;
    struct gt_cu_driver found;
    const char *missing = NULL;
    /* Outside the lock: a thread inside dlopen holds the loader's, and may come here too. */
    GT_CU_NEEDED(FIND_NEEDED)
    GT_CU_OPTIONAL(GT_CU_FIND)
    /* From CUDA 12.8. The first variant also polls both events, which on a busy stream takes 4 us
     * for 0.2, and holds up the program's launches meanwhile. */
    PFN_cuEventElapsedTime_v12080 quicker = gt_loader_find(handle, "cuEventElapsedTime_v2");
    found.elapsed = quicker ? quicker : found.elapsed;
    struct gt_cu_graph_driver graph = gt_cu_graph_find(handle);
    gt_lock(&lock);
    if (!missing && !gt_cu.error_name) {
        gt_cu_graph = graph;
        gt_cu = found;
    }
    gt_unlock(&lock);
    return missing;
}

enum gt_meaning gt_cu_meaning_of(int code) {
    switch ((CUresult)code) {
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

struct gt_rec_result gt_cu_describe_result(int code) {
    return (struct gt_rec_result){0, (unsigned)code, gt_cu_meaning_of(code),
                                  gt_text_of(gt_cu_result_name(code))};
}
