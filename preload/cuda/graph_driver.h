/* The driver's functions for graphs, as we call them ourselves. */
#ifndef GT_PRELOAD_CUDA_GRAPH_DRIVER_H
#define GT_PRELOAD_CUDA_GRAPH_DRIVER_H

#include <stdbool.h>

#include "preload/cuda/driver_table.h"

/* X(member, Name, variant, version). Without all of these, a graph's nodes are not known. */
#define GT_CU_GRAPH_READING(X)                                \
    X(nodes, GraphGetNodes, , 10000)                          \
    X(type, GraphNodeGetType, , 10000)                        \
    X(dependencies, GraphNodeGetDependencies, , 10000)        \
    X(kernel, GraphKernelNodeGetParams, , 10000)              \
    X(kernel_attribute, GraphKernelNodeGetAttribute, , 11000) \
    X(copy, GraphMemcpyNodeGetParams, , 10000)                \
    X(fill, GraphMemsetNodeGetParams, , 10000)                \
    X(child, GraphChildGraphNodeGetGraph, , 10000)

/* Without all of these, they are not timed. */
#define GT_CU_GRAPH_TIMING(X)                               \
    X(create, GraphCreate, , 10000)                         \
    X(clone, GraphClone, , 10000)                           \
    X(find_in_clone, GraphNodeFindInClone, , 10000)         \
    X(destroy, GraphDestroy, , 10000)                       \
    X(add_kernel, GraphAddKernelNode, , 10000)              \
    X(add_event, GraphAddEventRecordNode, , 11010)          \
    X(add_edges, GraphAddDependencies, , 10000)             \
    X(remove_edges, GraphRemoveDependencies, , 10000)       \
    X(instantiate, GraphInstantiateWithFlags, , 11040)      \
    X(set_event, GraphExecEventRecordNodeSetEvent, , 11010) \
    X(set_child, GraphExecChildGraphNodeSetParams, , 11010) \
    X(set_enabled, GraphNodeSetEnabled, , 11060)            \
    X(launch, GraphLaunch, , 10000)                         \
    X(destroy_exec, GraphExecDestroy, , 10000)              \
    X(wait_event, StreamWaitEvent, , 3020)

/* These may be NULL, in a driver that has nothing for them to add. */
#define GT_CU_GRAPH_OPTIONAL(X)                              \
    X(kernel_v2, GraphKernelNodeGetParams, _v2, 12000)       \
    X(dependencies_v2, GraphNodeGetDependencies, _v2, 12030) \
    X(remove_edges_v2, GraphRemoveDependencies, _v2, 12030)

struct gt_cu_graph_driver {
    bool can_read, can_time;
    GT_CU_GRAPH_READING(GT_CU_MEMBER)
    GT_CU_GRAPH_TIMING(GT_CU_MEMBER)
    GT_CU_GRAPH_OPTIONAL(GT_CU_MEMBER)
};

/* Valid wherever gt_cu is. */
extern struct gt_cu_graph_driver gt_cu_graph;

struct gt_cu_graph_driver gt_cu_graph_find(void *handle);

#endif
