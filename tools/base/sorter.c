#include "tools/base/sorter.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"

struct run {
    uint64_t offset; /* the spill offset of the rows not yet read back */
    size_t left;
    char *window; /* while merging, this run's part of the sorter's `rows` buffer */
    const char *at, *end;
};

struct gt_sorter {
    struct gt_spill *spill;
    size_t row_bytes, run_rows;
    char *rows;
    size_t count, capacity;
    struct run *runs; /* while merging, a min-heap ordered by each run's next row */
    size_t run_count, run_capacity;
    size_t window_rows;
    int (*compare)(const void *, const void *);
    /* gt_sorter_next has returned the current row of runs[0], and must step past it next time. */
    bool gave_row;
};

struct gt_sorter *gt_sorter_new(struct gt_spill *spill, size_t row_bytes, size_t run_rows) {
    struct gt_sorter *sorter = gt_alloc(sizeof *sorter);
    sorter->spill = spill;
    sorter->row_bytes = row_bytes;
    sorter->run_rows = run_rows;
    return sorter;
}

void gt_sorter_free(struct gt_sorter *sorter) {
    free(sorter->rows);
    free(sorter->runs);
    free(sorter);
}

static void end_run(struct gt_sorter *sorter) {
    sorter->runs = gt_reserve(sorter->runs, &sorter->run_capacity, sorter->run_count + 1,
                              sizeof *sorter->runs);
    sorter->runs[sorter->run_count++] = (struct run){
        .offset = gt_spill_append(sorter->spill, sorter->rows, sorter->count * sorter->row_bytes),
        .left = sorter->count,
    };
    sorter->count = 0;
}

void *gt_sorter_add(struct gt_sorter *sorter) {
    if (sorter->count == sorter->run_rows) {
        end_run(sorter);
    }
    sorter->rows =
        gt_reserve(sorter->rows, &sorter->capacity, sorter->count + 1, sorter->row_bytes);
    return memset(sorter->rows + sorter->count++ * sorter->row_bytes, 0, sorter->row_bytes);
}

static void sort_run(struct gt_sorter *sorter, const struct run *run,
                     void (*prepare)(void *row, void *user), void *user) {
    size_t bytes = run->left * sorter->row_bytes;
    if (!gt_spill_read(sorter->spill, run->offset, sorter->rows, bytes)) {
        return;
    }
    bool sorted = true;
    for (char *row = sorter->rows; row < sorter->rows + bytes; row += sorter->row_bytes) {
        if (prepare) {
            prepare(row, user);
        }
        sorted =
            sorted && (row == sorter->rows || sorter->compare(row - sorter->row_bytes, row) <= 0);
    }
    if (!sorted) {
        qsort(sorter->rows, run->left, sorter->row_bytes, sorter->compare);
    }
    if (!sorted || prepare) {
        gt_spill_rewrite(sorter->spill, run->offset, sorter->rows, bytes);
    }
}

static void fill_window(struct gt_sorter *sorter, struct run *run) {
    size_t rows = run->left < sorter->window_rows ? run->left : sorter->window_rows;
    size_t bytes = rows * sorter->row_bytes;
    gt_spill_read(sorter->spill, run->offset, run->window, bytes);
    run->offset += bytes;
    run->left -= rows;
    run->at = run->window;
    run->end = run->window + bytes;
}

static void sift_down(struct gt_sorter *sorter, size_t parent) {
    struct run *runs = sorter->runs;
    for (size_t child; (child = 2 * parent + 1) < sorter->run_count; parent = child) {
        child += child + 1 < sorter->run_count &&
                 sorter->compare(runs[child + 1].at, runs[child].at) < 0;
        if (sorter->compare(runs[parent].at, runs[child].at) <= 0) {
            return;
        }
        struct run lower = runs[child];
        runs[child] = runs[parent];
        runs[parent] = lower;
    }
}

bool gt_sorter_sort(struct gt_sorter *sorter, int (*compare)(const void *, const void *),
                    void (*prepare)(void *row, void *user), void *user) {
    if (!sorter->count) {
        return !sorter->spill->failure;
    }
    sorter->compare = compare;
    end_run(sorter);
    for (size_t i = 0; i < sorter->run_count; i++) {
        sort_run(sorter, &sorter->runs[i], prepare, user);
    }
    sorter->rows =
        gt_reserve(sorter->rows, &sorter->capacity, sorter->run_count, sorter->row_bytes);
    sorter->window_rows = sorter->capacity / sorter->run_count;
    for (size_t i = 0; i < sorter->run_count; i++) {
        sorter->runs[i].window = sorter->rows + i * sorter->window_rows * sorter->row_bytes;
        fill_window(sorter, &sorter->runs[i]);
    }
    for (size_t i = sorter->run_count / 2; i > 0 && !sorter->spill->failure; i--) {
        sift_down(sorter, i - 1);
    }
    return !sorter->spill->failure;
}

static void step(struct gt_sorter *sorter) {
    struct run *first = &sorter->runs[0];
    first->at += sorter->row_bytes;
    if (first->at == first->end && first->left) {
        fill_window(sorter, first);
    } else if (first->at == first->end) {
        *first = sorter->runs[--sorter->run_count];
    }
    if (!sorter->spill->failure) {
        sift_down(sorter, 0);
    }
}

const void *gt_sorter_next(struct gt_sorter *sorter) {
    if (sorter->gave_row) {
        step(sorter);
    }
    sorter->gave_row = sorter->run_count && !sorter->spill->failure;
    return sorter->gave_row ? sorter->runs[0].at : NULL;
}
