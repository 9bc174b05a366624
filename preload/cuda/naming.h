/* Names a driver call as the programmer wrote it. */
#ifndef GT_PRELOAD_CUDA_NAMING_H
#define GT_PRELOAD_CUDA_NAMING_H

#include "preload/hook/api.h"

/* The definition of the runtime function whose principal call this is, or else of the driver's.
 * `frame` is the hook's. */
uint64_t gt_cu_function_id(struct gt_entry *entry, const void *frame);

#endif
