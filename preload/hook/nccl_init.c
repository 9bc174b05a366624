#include "preload/hook/nccl_init.h"

#include <stdlib.h>

#define CONFIG_MAGIC 0xcafebeefU

enum {
    NO_COLOR = -1,
    /* From this version, ncclCommInitRank stores the handle at once, even in a group. */
    FIRST_EARLY_HANDLE_VERSION = 21400,
    /* The `call` of gt_communicators_child. A shrink's depends on its excluded ranks. */
    SPLIT = 1,
    GROW = 2,
    SHRINK = 3,
};

/* NCCL_COMM_BLOCKING overrides the configuration, and a child without one has its parent's. */
static bool is_nonblocking(const struct gt_nccl_config *config, const void *parent) {
    struct gt_communicator_facts facts;
    const char *setting = getenv("NCCL_COMM_BLOCKING");
    if (setting && (*setting == '0' || *setting == '1')) {
        return *setting == '0';
    }
    if (config) {
        return config->magic == CONFIG_MAGIC && config->blocking == 0;
    }
    return parent && gt_communicators_get(parent, &facts) && facts.is_nonblocking;
}

static struct gt_communicator_facts facts_of(const struct gt_nccl_call *c,
                                             struct gt_rec_communicator record,
                                             const struct gt_nccl_config *config,
                                             const void *parent) {
    int version = 0;
    c->target->version(&version);
    record.vendor = c->target->vendor;
    record.version = (uint32_t)version;
    return (struct gt_communicator_facts){record, .is_nonblocking = is_nonblocking(config, parent)};
}

/* A non-blocking split returns ncclSuccess at once, and another thread stores the handle later. */
static void add(const struct gt_nccl_call *c, void *const *made, struct gt_communicator_facts facts,
                bool is_stored_early) {
    bool is_ready =
        c->result == GT_NCCL_SUCCESS && !c->is_in_group && __atomic_load_n(made, __ATOMIC_ACQUIRE);
    if (!is_ready && !is_stored_early) {
        gt_communicators_expect(made, c->is_in_group ? c->group : NULL, facts);
    } else if (*made) {
        gt_communicators_add(*made, facts);
        gt_nccl_describe(c, *made, &facts);
    }
}

void gt_nccl_made_rank(const struct gt_nccl_call *c, void *const *made, int ranks, int rank,
                       const struct gt_nccl_id *ids, int id_count,
                       const struct gt_nccl_config *config) {
    if (made && ids && id_count > 0 && rank >= 0 && rank < ranks) {
        uint64_t identity = gt_communicators_identity(ids, (size_t)id_count * sizeof *ids, rank);
        struct gt_communicator_facts facts =
            facts_of(c, (struct gt_rec_communicator){.identity = identity}, config, NULL);
        facts.record.ranks = (uint64_t)ranks;
        facts.record.rank = (uint64_t)rank;
        add(c, made, facts, facts.record.version >= FIRST_EARLY_HANDLE_VERSION);
    }
}

void gt_nccl_made_all(const struct gt_nccl_call *c, void *const *made, int ranks) {
    struct gt_communicator_facts facts = facts_of(
        c, (struct gt_rec_communicator){.identity = gt_communicators_local_identity()}, NULL, NULL);
    for (int rank = 0; made && rank < ranks; rank++) {
        facts.record.ranks = (uint64_t)ranks;
        facts.record.rank = (uint64_t)rank;
        add(c, &made[rank], facts, facts.record.version >= FIRST_EARLY_HANDLE_VERSION);
    }
}

void gt_nccl_made_split(const struct gt_nccl_call *c, void *const *made, void *parent, int color,
                        const struct gt_nccl_config *config) {
    struct gt_rec_communicator child = gt_communicators_child(parent, SPLIT, color);
    if (made && color != NO_COLOR) {
        add(c, made, facts_of(c, child, config, parent), false);
    }
}

/* The excluded ranks do not call, and the others may list them in any order. */
void gt_nccl_made_shrunk(const struct gt_nccl_call *c, void *const *made, void *parent,
                         const int *excluded, int count, const struct gt_nccl_config *config) {
    uint64_t call = SHRINK;
    for (int i = 0; excluded && i < count; i++) {
        call += gt_hash_bytes(GT_HASH_START, &excluded[i], sizeof *excluded) *
                (uint64_t)(excluded[i] + 1);
    }
    if (made) {
        add(c, made, facts_of(c, gt_communicators_child(parent, call, 0), config, parent), false);
    }
}

/* The old ranks have the parent, and the new ones have the id. Only the root has both. */
void gt_nccl_made_grown(const struct gt_nccl_call *c, void *const *made, void *parent,
                        const struct gt_nccl_id *id, const struct gt_nccl_config *config) {
    uint64_t of_id = id ? gt_hash_bytes(GT_HASH_START, id, sizeof *id) : 0;
    struct gt_rec_communicator record = {.identity = of_id, .seed = of_id, .scale = 1};
    if (parent) {
        record = gt_communicators_child(parent, GROW, 0);
        record.alias = of_id;
    }
    if (made) {
        add(c, made, facts_of(c, record, config, parent), false);
    }
}
