/* Launches an executable graph, or its shadow in its place. */
#ifndef GT_PRELOAD_CUDA_GRAPH_LAUNCH_H
#define GT_PRELOAD_CUDA_GRAPH_LAUNCH_H

#include "preload/cuda/driver.h"
#include "preload/hook/call.h"

/* The whole hook, since it may have to call the driver twice. `frame` is the hook's. */
CUresult gt_cu_graph_launch(struct gt_entry *entry, struct gt_route route, const void *frame,
                            CUgraphExec handle, CUstream stream);

/* After an upload, which the driver orders behind earlier launches. */
void gt_cu_graph_uploaded(struct gt_hook_call *c, CUgraphExec handle, CUstream stream);

#endif
