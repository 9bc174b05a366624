#include "preload/cuda/nvtx_path.h"

#include <errno.h>
#include <stdlib.h>

#include "formats/settings/settings.h"
#include "preload/base/config.h"
#include "preload/base/loader.h"
#include "preload/base/log.h"
#include "preload/process/lifecycle.h"

static _Atomic bool taken;

__attribute__((constructor)) static void claim(void) {
    int saved_errno = errno;
    gt_lifecycle_prepare();
    if (gt_config.annotates || gt_config.capture.trigger == GT_TRIGGER_RANGE) {
        taken = gt_nvtx_is_taken(secure_getenv(GT_ENV_NVTX));
        /* bash has a setenv of its own, which does not work before its main. */
        __typeof__(&setenv) set = taken ? NULL : gt_loader_find(RTLD_NEXT, "setenv");
        if (set) {
            set(GT_ENV_NVTX, GT_SONAME, 1);
        }
    }
    errno = saved_errno;
}

void gt_cu_nvtx_path_explain(void) {
    if (atomic_exchange(&taken, false)) {
        gt_log(GT_ENV_NVTX " names another tool, which gets the NVTX annotations; unset it to "
                           "record them");
    }
}
