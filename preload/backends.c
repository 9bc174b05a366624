/* The vendors in this build. */
#include <stddef.h>

#include "preload/core/backend.h"
#include "preload/cuda/resolve.h"

const struct gt_backend *const gt_backends[] = {&gt_cu_backend, NULL};
