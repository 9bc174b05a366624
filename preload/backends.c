/* Lists the back ends that this build includes. The Makefile defines GT_WITH_<name> for each name
 * in BACKENDS. */
#include <stddef.h>

#include "preload/hook/backend.h"

extern const struct gt_backend gt_cu_backend, gt_hip_backend, gt_hip_mangled_backend,
    gt_hip_internal_backend, gt_hsa_backend, gt_roctx_backend, gt_roctx_sdk_backend;

const struct gt_backend *const gt_backends[] = {
#ifdef GT_WITH_cuda
    &gt_cu_backend,
#endif
#ifdef GT_WITH_hip
    &gt_hip_backend,
    &gt_hip_mangled_backend,
    &gt_hip_internal_backend,
    &gt_hsa_backend,
    &gt_roctx_backend,
    &gt_roctx_sdk_backend,
#endif
    NULL,
};
