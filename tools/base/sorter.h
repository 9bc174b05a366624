/* Sorts any number of equal-sized rows in bounded memory: runs of them go to a spill, are sorted
 * one by one, and are merged as they are read. If the spill fails, the rows stop early. */
#ifndef GT_TOOLS_BASE_SORTER_H
#define GT_TOOLS_BASE_SORTER_H

#include "tools/base/spill.h"

struct gt_sorter;

/* It holds one run in memory. The spill must outlive it. */
struct gt_sorter *gt_sorter_new(struct gt_spill *spill, size_t row_bytes, size_t run_rows);
void gt_sorter_free(struct gt_sorter *sorter);

/* Returns a zeroed row to fill, valid until the next is added. */
void *gt_sorter_add(struct gt_sorter *sorter) __attribute__((returns_nonnull));

/* Call it once, after the last row. `prepare`, unless NULL, sees each row before it is compared,
 * for keys that were not known when it was added. Rows that compare equal come in any order.
 * Returns false if the spill has failed. */
bool gt_sorter_sort(struct gt_sorter *sorter, int (*compare)(const void *, const void *),
                    void (*prepare)(void *row, void *user), void *user);

/* The next row in order, valid until the next call, or NULL. */
const void *gt_sorter_next(struct gt_sorter *sorter);

#endif
