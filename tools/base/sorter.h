/* An external merge sort of any number of equal-sized rows, in bounded memory. Rows go to a spill
 * in runs, which are sorted one by one and merged as they are read back. If the spill fails,
 * gt_sorter_next ends early. */
#ifndef GT_TOOLS_BASE_SORTER_H
#define GT_TOOLS_BASE_SORTER_H

#include "tools/base/spill.h"

struct gt_sorter;

/* Creates a sorter that keeps one run, of `run_rows` rows, in memory. The spill must outlive the
 * sorter. */
struct gt_sorter *gt_sorter_new(struct gt_spill *spill, size_t row_bytes, size_t run_rows);
void gt_sorter_free(struct gt_sorter *sorter);

/* Returns a zeroed row to fill, valid until the next is added. */
void *gt_sorter_add(struct gt_sorter *sorter) __attribute__((returns_nonnull));

/* Sorts the rows. Call this once, after adding the last row. `prepare`, unless NULL, is called on
 * each row before sorting, to fill in keys that were not known when the row was added. The sort is
 * not stable. Returns false if the spill has failed. */
bool gt_sorter_sort(struct gt_sorter *sorter, int (*compare)(const void *, const void *),
                    void (*prepare)(void *row, void *user), void *user);

/* Returns the next row in sorted order, or NULL after the last. It is valid until the next call. */
const void *gt_sorter_next(struct gt_sorter *sorter);

#endif
