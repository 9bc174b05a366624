#include "tools/analyze/overview.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_GPUS = 256 /* only a damaged trace has more; they share the last period */
};

void gt_overview_begin(struct gt_overview *overview, const struct gt_trace *trace,
                       const struct gt_steps *steps, bool is_base) {
    *overview = (struct gt_overview){.member = trace->member, .steps = *steps};
    overview->steps.list = NULL;
    const char *words = steps->count ? steps->beginning : steps->why_none;
    overview->words = gt_copy_text(words, strlen(words));
    *(steps->count ? &overview->steps.beginning : &overview->steps.why_none) = overview->words;
    for (size_t i = 0; i < steps->slowest_count; i++) {
        struct gt_builder text = {0};
        gt_steps_add_difference(&text, steps, &steps->slowest[i]);
        overview->differences[i] = gt_builder_take(&text);
    }
    if (is_base) {
        overview->base = (struct gt_base){.ns = steps->sums.ns, .steps = steps->steady_count};
        memcpy(overview->base.shares_ns, steps->sums.shares_ns, sizeof steps->sums.shares_ns);
    }
}

static struct gt_gpu_period *period_of(struct gt_overview *overview, const struct gt_activity *op) {
    const struct gt_device *device = op->stream->context->device;
    size_t at = 0;
    while (at < overview->gpu_count && at + 1 < MOST_GPUS &&
           overview->gpus[at].usage.gpu != device->number) {
        at++;
    }
    if (at == overview->gpu_count) {
        overview->gpus = gt_reserve(overview->gpus, &overview->gpu_capacity, ++overview->gpu_count,
                                    sizeof *overview->gpus);
        overview->gpus[at] = (struct gt_gpu_period){
            .usage = {.member = overview->member,
                      .gpu = device->number,
                      .name = gt_copy_text(device->name, strlen(device->name))},
            .first_ns = op->start_ns};
    }
    return &overview->gpus[at];
}

void gt_overview_add_op(struct gt_overview *overview, const struct gt_activity *op,
                        const struct gt_gap *gap) {
    struct gt_gpu_period *period = period_of(overview, op);
    for (int use = GT_USE_STARTUP; gap->ns && period->last_ns && use < GT_USE_COUNT; use++) {
        period->usage.ns[use] += gap->by_use[use];
    }
    period->last_ns = gt_max(period->last_ns, op->end_ns);
    if (op->kind == GT_ACTIVITY_KERNEL) {
        gt_span_union_add(&period->kernels, op->start_ns, op->end_ns);
    }
    if (op->kind <= GT_ACTIVITY_COLLECTIVE) {
        gt_span_union_add(&period->with_collectives, op->start_ns, op->end_ns);
    }
    gt_span_union_add(&period->all, op->start_ns, op->end_ns);
}

static uint64_t working_ns(const struct gt_gpu_period *period, uint64_t closed_ns) {
    return gt_saturating_sub(gt_saturating_sub(period->last_ns, period->first_ns),
                             period->usage.ns[GT_USE_STARTUP] + closed_ns);
}

static void add_shares(struct gt_base *base, const uint64_t ns[GT_USE_COUNT]) {
    base->shares_ns[GT_SHARE_KERNELS] += ns[GT_USE_KERNELS];
    base->shares_ns[GT_SHARE_COMMUNICATION] += ns[GT_USE_COMMUNICATION];
    base->shares_ns[GT_SHARE_COPIES] += ns[GT_USE_COPIES];
    base->shares_ns[GT_SHARE_UNKNOWN] += ns[GT_USE_UNTIMED];
    for (enum gt_use use = GT_USE_HOST; use <= GT_USE_QUEUED; use++) {
        base->shares_ns[GT_SHARE_IDLE] += ns[use];
    }
}

uint64_t gt_overview_end(struct gt_overview *overview, uint64_t closed_ns) {
    struct gt_base *base = &overview->base;
    struct gt_gpu_period all = {.first_ns = UINT64_MAX};
    uint64_t gpus_ns = 0;
    for (size_t i = 0; i < overview->gpu_count; i++) {
        struct gt_gpu_period *period = &overview->gpus[i];
        uint64_t *ns = period->usage.ns;
        ns[GT_USE_KERNELS] = period->kernels.total_ns;
        ns[GT_USE_COMMUNICATION] = period->with_collectives.total_ns - period->kernels.total_ns;
        ns[GT_USE_COPIES] = period->all.total_ns - period->with_collectives.total_ns;
        gpus_ns += gt_min(working_ns(period, closed_ns), base->steps ? base->ns : UINT64_MAX);
        all.first_ns = gt_min(all.first_ns, period->first_ns);
        all.last_ns = gt_max(all.last_ns, period->last_ns);
        all.usage.ns[GT_USE_STARTUP] = gt_max(all.usage.ns[GT_USE_STARTUP], ns[GT_USE_STARTUP]);
        if (!base->steps) {
            add_shares(base, ns);
        }
    }
    base->ns = base->steps ? base->ns : gt_min(working_ns(&all, closed_ns), gpus_ns);
    return gpus_ns;
}

void gt_overview_free(struct gt_overview *overview) {
    for (size_t i = 0; i < overview->gpu_count; i++) {
        free(overview->gpus[i].usage.name);
    }
    for (size_t i = 0; i < GT_SLOWEST_STEPS; i++) {
        free(overview->differences[i]);
    }
    free(overview->gpus);
    free(overview->words);
}
