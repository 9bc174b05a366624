#include "preload/core/pool.h"

#include <stddef.h>

/* The count makes an exchange fail if the first mark was taken and given back meanwhile. */
static uint64_t successor(uint64_t spare, uint32_t first) {
    return ((spare >> 32) + 1) << 32 | first;
}

struct gt_mark *gt_pool_take(struct gt_pool *pool) {
    for (uint64_t spare = pool->spare; (uint32_t)spare;) {
        struct gt_mark *mark = &pool->marks[(uint32_t)spare - 1];
        if (atomic_compare_exchange_weak(&pool->spare, &spare,
                                         successor(spare, mark->next_spare))) {
            return mark;
        }
    }
    for (uint32_t used = pool->used; used < GT_POOL_MARKS;) {
        if (atomic_compare_exchange_weak(&pool->used, &used, used + 1)) {
            pool->marks[used].event = NULL;
            return &pool->marks[used];
        }
    }
    return NULL;
}

void gt_pool_give(struct gt_pool *pool, struct gt_mark *mark) {
    uint32_t index_plus_1 = (uint32_t)(mark - pool->marks) + 1;
    uint64_t spare = pool->spare;
    do {
        atomic_store_explicit(&mark->next_spare, (uint32_t)spare, memory_order_relaxed);
    } while (!atomic_compare_exchange_weak(&pool->spare, &spare, successor(spare, index_plus_1)));
}

void gt_pool_reset(struct gt_pool *pool) {
    pool->spare = 0;
    pool->used = 0;
}
