#include "preload/timing/events/mark_pool.h"

#include <stddef.h>

#include "preload/base/os.h"

/* Returns the value of `free_list` that makes `first` the head. It increments the count in the high
 * bits, which prevents the ABA problem: a compare-and-swap fails if the head was taken and given
 * back meanwhile. */
static uint64_t next_head(uint64_t free_list, uint32_t first) {
    return ((free_list >> 32) + 1) << 32 | first;
}

struct gt_mark *gt_mark_pool_take(struct gt_mark_pool *pool) {
    for (uint64_t free_list = pool->free_list; (uint32_t)free_list;) {
        struct gt_mark *mark = &pool->marks[(uint32_t)free_list - 1];
        uint32_t next = mark->next_free;
        if (atomic_compare_exchange_weak(&pool->free_list, &free_list,
                                         next_head(free_list, next))) {
            __builtin_prefetch(&pool->marks[next ? next - 1 : 0], 1);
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

static uint32_t index_plus_1(const struct gt_mark_pool *pool, const struct gt_mark *mark) {
    return (uint32_t)(mark - pool->marks) + 1;
}

void gt_mark_pool_gather(struct gt_mark_pool *pool, struct gt_mark_batch *batch,
                         struct gt_mark *mark) {
    if (batch->last) {
        GT_STORE_RELAXED(batch->last->next_free, index_plus_1(pool, mark));
    } else {
        batch->first = mark;
    }
    batch->last = mark;
    batch->count++;
}

void gt_mark_pool_give_batch(struct gt_mark_pool *pool, struct gt_mark_batch *batch) {
    uint64_t free_list = pool->free_list;
    while (batch->last) {
        GT_STORE_RELAXED(batch->last->next_free, (uint32_t)free_list);
        if (atomic_compare_exchange_weak(&pool->free_list, &free_list,
                                         next_head(free_list, index_plus_1(pool, batch->first)))) {
            *batch = (struct gt_mark_batch){0};
        }
    }
}

void gt_mark_pool_give(struct gt_mark_pool *pool, struct gt_mark *mark) {
    gt_mark_pool_give_batch(pool, &(struct gt_mark_batch){mark, mark, 1});
}

void gt_mark_pool_reset(struct gt_mark_pool *pool) {
    pool->free_list = 0;
    pool->used = 0;
}
