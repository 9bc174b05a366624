#include "preload/cuda/graph_driver.h"

#include "preload/core/loader.h"
#include "preload/core/os.h"

struct gt_cu_graph_driver gt_cu_graph;

#define FIND(member, Name, variant, version)                    \
    found.member = gt_loader_find(handle, "cu" #Name #variant); \
    all &= found.member != NULL;
#define FIND_LATER(member, Name, variant, version) \
    found.member = gt_loader_find(handle, "cu" #Name #variant);

void gt_cu_graph_bind(void *handle) {
    static struct gt_lock lock;
    static bool bound;
    struct gt_cu_graph_driver found;
    bool all = true;
    /* Outside the lock: a thread inside dlopen holds the loader's, and may come here too. */
    GT_CU_GRAPH_READING(FIND)
    found.can_read = all;
    GT_CU_GRAPH_TIMING(FIND)
    found.can_time = all;
    GT_CU_GRAPH_LATER(FIND_LATER)
    gt_lock(&lock);
    if (!bound) {
        bound = true;
        gt_cu_graph = found;
    }
    gt_unlock(&lock);
}
