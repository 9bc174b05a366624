#include "tools/report/summary.h"

#include <stdlib.h>

#include "tools/base/alloc.h"

struct gt_summary *gt_summary_create(struct gt_naming naming, struct gt_spill *spill,
                                     struct gt_struct_map rows, size_t groups) {
    struct gt_summary *summary = gt_alloc(sizeof *summary);
    *summary =
        (struct gt_summary){.namer.naming = naming, .spill = spill, .rows = rows, .groups = groups};
    return summary;
}

struct gt_summary *gt_summary_project(struct gt_summary *summary,
                                      struct gt_projector_visitor visitor) {
    summary->projector = gt_projector_new(summary->spill);
    summary->projected = visitor;
    summary->projected.user = summary;
    return summary;
}

void gt_summary_add_op(void *summary, const struct gt_op *op) {
    struct gt_summary *self = summary;
    if (!gt_projector_add_op(self->projector, op) && self->projected.op) {
        self->projected.op(self, op, NULL, 0);
    }
}

void gt_summary_add_range(void *summary, const struct gt_range *range) {
    gt_projector_add_range(((struct gt_summary *)summary)->projector, range);
}

void gt_summary_end_trace(void *summary, const struct gt_trace *trace) {
    struct gt_summary *self = summary;
    (void)trace;
    if (self->projector) {
        gt_projector_finish(self->projector, &self->projected);
    }
    gt_namer_end_trace(&self->namer);
}

/* Returns a row's first group, which follows the key and its padding. */
static struct gt_group *groups_of(const struct gt_summary *summary, void *row) {
    size_t alignment = _Alignof(struct gt_group);
    return (void *)((char *)row +
                    (summary->rows.key_bytes + alignment - 1) / alignment * alignment);
}

void gt_summary_destroy(void *summary) {
    struct gt_summary *self = summary;
    for (size_t row = 0; row < self->rows.count; row++) {
        struct gt_group *groups = groups_of(self, self->rows.items[row]);
        for (size_t i = 0; i < self->groups; i++) {
            gt_group_free(&groups[i]);
        }
    }
    gt_struct_map_free(&self->rows);
    gt_projector_free(self->projector);
    gt_namer_free(&self->namer);
    free(self);
}

static int by_total(const void *a, const void *b, void *summary) {
    return gt_group_order(groups_of(summary, *(void *const *)a),
                          groups_of(summary, *(void *const *)b));
}

double gt_summary_sort(struct gt_summary *summary) {
    double sum = 0;
    for (size_t i = 0; i < summary->rows.count; i++) {
        sum += (double)gt_group_total(groups_of(summary, summary->rows.items[i]));
    }
    if (summary->rows.count) {
        qsort_r(summary->rows.items, summary->rows.count, sizeof(void *), by_total, summary);
    }
    return sum;
}
