#include "tools/report/by_range.h"

#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/base/struct_map.h"
#include "tools/model/projector.h"

struct key {
    const struct gt_kernel *kernel;
    const struct gt_name *range;
};

/* A copy of a kernel that stands for its launches inside ranges of one name. */
struct renamed {
    struct key key;
    struct gt_kernel kernel;
};

struct gt_by_range {
    void (*op)(void *state, const struct gt_op *op);
    void *state;
    struct gt_projector *projector;
    struct gt_names texts;
    struct gt_struct_map kernels;
    size_t earlier_kernels; /* how many of `kernels` belong to earlier traces */
};

struct gt_by_range *gt_by_range_new(struct gt_spill *spill,
                                    void (*op)(void *state, const struct gt_op *op), void *state) {
    struct gt_by_range *self = gt_alloc(sizeof *self);
    *self = (struct gt_by_range){.op = op,
                                 .state = state,
                                 .projector = gt_projector_new(spill),
                                 .kernels = GT_STRUCT_MAP(struct renamed)};
    return self;
}

void gt_by_range_free(struct gt_by_range *by_range) {
    if (by_range) {
        gt_projector_free(by_range->projector);
        gt_names_free(&by_range->texts);
        gt_struct_map_free(&by_range->kernels);
        free(by_range);
    }
}

static void forward_renamed(void *by_range, const struct gt_op *op,
                            const struct gt_nested *const *ranges, size_t count) {
    struct gt_by_range *self = by_range;
    const struct key key = {
        op->kernel, count ? gt_names_add(&self->texts, ranges[count - 1]->range.text) : NULL};
    struct renamed *renamed = gt_struct_map_find_or_add(&self->kernels, &key);
    if (!renamed->kernel.name) {
        renamed->kernel = *op->kernel;
        renamed->kernel.index = self->kernels.count - 1 - self->earlier_kernels;
        renamed->kernel.range = key.range ? key.range->text : NULL;
    }
    struct gt_op copy = *op;
    copy.kernel = &renamed->kernel;
    self->op(self->state, &copy);
}

void gt_by_range_add_op(void *by_range, const struct gt_op *op) {
    struct gt_by_range *self = by_range;
    if (!op->kernel) {
        self->op(self->state, op);
    } else if (!gt_projector_add_op(self->projector, op)) {
        forward_renamed(self, op, NULL, 0);
    }
}

void gt_by_range_add_range(void *by_range, const struct gt_range *range) {
    gt_projector_add_range(((struct gt_by_range *)by_range)->projector, range);
}

void gt_by_range_end_trace(struct gt_by_range *by_range) {
    gt_projector_finish(by_range->projector,
                        &(struct gt_projector_visitor){.op = forward_renamed, .user = by_range});
    by_range->earlier_kernels = by_range->kernels.count;
}
