#include "preload/cuda/graph_driver.h"

struct gt_cu_graph_driver gt_cu_graph;

#define FIND(member, ...) GT_CU_FIND(member, __VA_ARGS__) all &= found.member != NULL;

struct gt_cu_graph_driver gt_cu_graph_find(void *handle) {
    struct gt_cu_graph_driver found;
    bool all = true;
    GT_CU_GRAPH_READING(FIND)
    found.can_read = all;
    GT_CU_GRAPH_TIMING(FIND)
    found.can_time = all;
    GT_CU_GRAPH_OPTIONAL(GT_CU_FIND)
    return found;
}
