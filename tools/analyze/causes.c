#include "tools/analyze/causes.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/numbers.h"

/* A finding is dropped if its gain is below either limit: a fraction of the base, or a number of
 * nanoseconds. So small a gain is not worth a change, and could be caused by tracing itself. */
static const double least_share = 0.05;
static const uint64_t least_gain_ns = 1000000;
/* The share that is enough for a cause, if other causes of its kind make up the rest. */
static const double least_part = 0.01;

enum {
    /* A site is no part of a cause if another has this many times its gain. */
    DWARFED = 100
};

static double share_of(const struct gt_base *base, uint64_t gain_ns) {
    return base->ns ? (double)gain_ns / (double)base->ns : 0;
}

static bool reaches(const struct gt_base *base, const struct gt_finding_kind *kind,
                    uint64_t gain_ns, double share) {
    return (gain_ns >= least_gain_ns || kind->is_exact) && share_of(base, gain_ns) >= share;
}

bool gt_gain_matters(const struct gt_base *base, const struct gt_finding_kind *kind,
                     uint64_t gain_ns) {
    return reaches(base, kind, gain_ns,
                   base->steps && kind->least_step_share ? kind->least_step_share : least_share);
}

void gt_causes_add(struct gt_causes *causes, struct gt_finding finding) {
    if (!finding.site_count) {
        gt_finding_add_site(&finding, finding.site, finding.gain_ns);
    }
    causes->items = gt_reserve(causes->items, &causes->capacity, causes->count + 1, sizeof finding);
    causes->items[causes->count++] = finding;
}

static int by_gain(const void *left, const void *right) {
    return gt_finding_compare(left, right);
}

static int by_kind(const struct gt_finding *a, const struct gt_finding *b) {
    return a->kind != b->kind ? strcmp(a->kind->id, b->kind->id)
                              : gt_compare(a->variant, b->variant);
}

static int by_cause(const struct gt_finding *a, const struct gt_finding *b) {
    int order = by_kind(a, b);
    return order ? order : strcmp(a->remedy, b->remedy);
}

static int by_cause_and_gain(const void *left, const void *right) {
    int order = by_cause(left, right);
    return order ? order : by_gain(left, right);
}

/* Makes the first of `count` findings, which are sorted by gain, stand for them all. */
static void merge(struct gt_finding *items, size_t count) {
    struct gt_finding *first = items;
    const uint64_t least_ns = first->gain_ns / DWARFED;
    size_t others = 0;
    for (size_t i = 1; i < count; i++) {
        if (items[i].gain_ns >= least_ns) {
            first->gain_ns = gt_saturating_add(first->gain_ns, items[i].gain_ns);
            others += gt_finding_add_site(first, items[i].site, items[i].gain_ns);
        }
        gt_finding_free(&items[i]);
    }
    if (others) {
        struct gt_builder evidence = {0};
        gt_builder_printf(&evidence, "%s The gain includes that of %zu more line%s like it.",
                          first->evidence, others, others == 1 ? "" : "s");
        free(first->evidence);
        first->evidence = gt_builder_take(&evidence);
    }
}

static void merge_causes(struct gt_causes *causes, const struct gt_base *base) {
    struct gt_finding *items = causes->items;
    size_t kept = 0;
    qsort(items, causes->count, sizeof *items, by_cause_and_gain);
    for (size_t first = 0, end; first < causes->count; first = end) {
        const struct gt_finding *head = &items[first];
        bool stands_alone =
            head->kind->has_many_causes && gt_gain_matters(base, head->kind, head->gain_ns);
        for (end = first + 1; !stands_alone && end < causes->count && !by_cause(head, &items[end]);
             end++) {
        }
        merge(items + first, end - first);
        items[kept++] = items[first];
    }
    causes->count = kept;
}

/* Drops the causes that are too small. They must be sorted by kind. */
static void drop_small(struct gt_causes *causes, const struct gt_base *base) {
    struct gt_finding *items = causes->items;
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < causes->count; first = end) {
        const struct gt_finding_kind *kind = items[first].kind;
        uint64_t sum_ns = 0;
        for (; end < causes->count && !by_kind(&items[first], &items[end]); end++) {
            sum_ns = gt_saturating_add(sum_ns, items[end].gain_ns);
        }
        bool is_habit = !kind->has_many_causes && gt_gain_matters(base, kind, sum_ns);
        for (size_t i = first; i < end; i++) {
            if (gt_gain_matters(base, kind, items[i].gain_ns) ||
                (is_habit && reaches(base, kind, items[i].gain_ns, least_part))) {
                items[kept++] = items[i];
            } else {
                gt_finding_free(&items[i]);
            }
        }
    }
    causes->count = kept;
}

/* Takes a gain out of the shares that it can come from, and returns as much as there was. */
static uint64_t take(uint64_t left_ns[GT_SHARE_COUNT], const struct gt_finding *finding) {
    unsigned shares = finding->kind->saves ? finding->kind->saves | 1U << GT_SHARE_UNKNOWN : ~0U;
    uint64_t taken_ns = 0;
    for (int share = 0; share < GT_SHARE_COUNT; share++) {
        uint64_t ns = shares >> share & 1 ? gt_min(left_ns[share], finding->gain_ns - taken_ns) : 0;
        left_ns[share] -= ns;
        taken_ns += ns;
    }
    return taken_ns;
}

void gt_causes_report(struct gt_causes *causes, const struct gt_base *base,
                      struct gt_findings *findings) {
    struct gt_base left = *base;
    if (causes->count) {
        merge_causes(causes, base);
        drop_small(causes, base);
        qsort(causes->items, causes->count, sizeof *causes->items, by_gain);
    }
    for (size_t i = 0; i < causes->count; i++) {
        struct gt_finding *finding = &causes->items[i];
        finding->gain_ns = gt_min(take(left.shares_ns, finding), left.ns);
        left.ns -= finding->gain_ns;
        finding->share = share_of(base, finding->gain_ns);
        finding->steps = base->steps;
        if (reaches(base, finding->kind, finding->gain_ns, least_part)) {
            gt_findings_add(findings, *finding, finding->variant);
        } else {
            gt_finding_free(finding);
        }
    }
    free(causes->items);
    *causes = (struct gt_causes){0};
}
