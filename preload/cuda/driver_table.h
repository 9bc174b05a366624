/* Expands the lists of driver functions in driver.h and graph_driver.h. In a list's row,
 * X(member, Name, variant, version), the symbol is cu<Name><variant> and its type is
 * PFN_cu<Name>_v<version>. */
#ifndef GT_PRELOAD_CUDA_DRIVER_TABLE_H
#define GT_PRELOAD_CUDA_DRIVER_TABLE_H

#include "preload/base/loader.h"
#include "preload/cuda/driver_abi.h"

/* Declares a struct member that points to the function. */
#define GT_CU_MEMBER(member, Name, variant, version) PFN_cu##Name##_v##version member;

/* Sets that member of the local struct `found`, from the local library handle `handle`. */
#define GT_CU_FIND(member, Name, variant, version) \
    found.member = gt_loader_find(handle, "cu" #Name #variant);

#endif
