/* Launches the graph with which calibration measures the cost of event nodes. Its event nodes are
 * placed as in a shadow graph. */
#ifndef GT_PRELOAD_CUDA_GRAPH_SPINS_H
#define GT_PRELOAD_CUDA_GRAPH_SPINS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Launches a graph that runs events[0], kernel, events[1], ..., kernel, events[count - 1] in order,
 * and does not wait for it. `duration_ns` is the kernel's only argument. The stream's context must
 * be current. Returns false on failure. */
bool gt_cu_graph_launch_spins(void *kernel, void *stream, uint64_t duration_ns, void **events,
                              size_t count);

#endif
