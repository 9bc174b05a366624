/* Keeps our own calls out of what hipGetLastError and hipPeekAtLastError tell the program.
 *
 * Before HIP 7 every call overwrites the thread's last error. Ours come either before the
 * program's, which overwrites them, or after it has succeeded, so they need only leave success.
 * From HIP 7 an error stays until it is taken. One of ours would replace the program's, which no
 * call can put back, so we then keep the program's and hand it over ourselves. */
#ifndef GT_PRELOAD_HIP_ERRORS_H
#define GT_PRELOAD_HIP_ERRORS_H

#include "preload/hip/runtime.h"

/* Before our first call within one of the program's. */
void gt_hip_errors_remember(void);

/* Every call of ours goes through this. Returns whether it succeeded. */
bool gt_hip_ok(hipError_t result);

#endif
