/* Launches an executable graph. When the graph's nodes are to be timed, it launches the shadow
 * graph instead if it can. */
#ifndef GT_PRELOAD_CUDA_GRAPH_LAUNCH_H
#define GT_PRELOAD_CUDA_GRAPH_LAUNCH_H

#include "preload/cuda/driver.h"
#include "preload/hook/call.h"

/* The whole hook for cuGraphLaunch. GT_CU_HOOK cannot generate it, because it calls the driver a
 * second time if the shadow graph's launch fails. `frame` is the hook's stack frame. */
CUresult gt_cu_graph_launch(struct gt_entry *entry, struct gt_route route, const void *frame,
                            CUgraphExec handle, CUstream stream);

/* Call it after a successful cuGraphUpload. If the executable's last launch used the shadow graph,
 * it makes the stream wait for that launch. Without gtrace, the driver would likewise order the
 * upload after the executable's earlier launches. */
void gt_cu_graph_uploaded(struct gt_hook_call *c, CUgraphExec handle, CUstream stream);

#endif
