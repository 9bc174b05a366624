/* Holds items that arrive roughly in time order, and hands them on in exact order. */
#ifndef GT_TOOLS_LIVE_QUEUE_H
#define GT_TOOLS_LIVE_QUEUE_H

#include <stddef.h>
#include <stdint.h>

/* Set the first three fields, and zero the rest. */
struct gt_time_queue {
    size_t item_bytes;
    void (*take)(void *user, const void *item); /* it must not use the queue */
    void *user;
    char *items;
    uint64_t *times;
    size_t count, capacity;
};

/* Returns room for an item, which the caller fills before the next call. To bound the memory, a
 * very long queue first hands on its older half. */
void *gt_time_queue_add(struct gt_time_queue *queue, uint64_t time_ns);

/* Hands on the items from before `until_ns`. Those of equal time keep their order. */
void gt_time_queue_drain(struct gt_time_queue *queue, uint64_t until_ns);

void gt_time_queue_free(struct gt_time_queue *queue);

#endif
