/* Keeps gtrace's own HIP calls from changing what hipGetLastError and hipPeekAtLastError return to
 * the program.
 *
 * Before HIP 7, every call overwrites the thread's last error. gtrace's calls come either before
 * the program's call, which overwrites their result, or after it has succeeded. So it is enough to
 * clear any error that they cause.
 *
 * From HIP 7, an error stays until hipGetLastError takes it. An error from one of gtrace's calls
 * would replace the program's, and no call can put that back. In that case gtrace saves the
 * program's error, and its hooks for the two functions return it. */
#ifndef GT_PRELOAD_HIP_ERRORS_H
#define GT_PRELOAD_HIP_ERRORS_H

#include "preload/hip/runtime.h"

/* Notes the program's last error. Each hook must call it before it makes HIP calls of its own. */
void gt_hip_errors_remember(void);

/* Pass the result of each of gtrace's own HIP calls to this. It clears the error that a failure
 * left, and returns whether the call succeeded. */
bool gt_hip_ok(hipError_t result);

#endif
