/* The `after` columns of the functions of NCCL and RCCL that make communicators. Each works out the
 * identity that the new communicator's ranks agree on. The parameters are the call's own. */
#ifndef GT_PRELOAD_HOOK_NCCL_INIT_H
#define GT_PRELOAD_HOOK_NCCL_INIT_H

#include "preload/hook/nccl_call.h"

/* ncclUniqueId. It holds a network address, so gtrace keeps only a hash. */
struct gt_nccl_id {
    char bytes[128];
};

/* The start of ncclConfig_t, which is the same in all versions. */
struct gt_nccl_config {
    size_t size;
    unsigned magic, version;
    int blocking;
};

void gt_nccl_made_rank(const struct gt_nccl_call *c, void *const *made, int ranks, int rank,
                       const struct gt_nccl_id *ids, int id_count,
                       const struct gt_nccl_config *config);
void gt_nccl_made_all(const struct gt_nccl_call *c, void *const *made, int ranks);
void gt_nccl_made_split(const struct gt_nccl_call *c, void *const *made, void *parent, int color,
                        const struct gt_nccl_config *config);
void gt_nccl_made_shrunk(const struct gt_nccl_call *c, void *const *made, void *parent,
                         const int *excluded, int count, const struct gt_nccl_config *config);
void gt_nccl_made_grown(const struct gt_nccl_call *c, void *const *made, void *parent,
                        const struct gt_nccl_id *id, const struct gt_nccl_config *config);

#endif
