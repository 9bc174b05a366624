/* A graph for calibration, with event nodes where a shadow has them. */
#ifndef GT_PRELOAD_CUDA_GRAPH_SPINS_H
#define GT_PRELOAD_CUDA_GRAPH_SPINS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Launches the chain events[0], kernel, events[1], ... kernel, events[count - 1] and does not wait
 * for it. The kernel's one parameter is `duration_ns`. The stream's context must be current. */
bool gt_cu_graph_launch_spins(void *kernel, void *stream, uint64_t duration_ns, void **events,
                              size_t count);

#endif
