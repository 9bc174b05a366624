#include "tools/report/tally.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"

void *gt_tally_create(struct gt_naming naming, struct gt_spill *spill) {
    struct gt_tally *tally = gt_alloc(sizeof *tally);
    tally->namer.naming = naming;
    tally->spill = spill;
    return tally;
}

void gt_tally_end_trace(void *tally, const struct gt_trace *trace) {
    (void)trace;
    gt_namer_end_trace(&((struct gt_tally *)tally)->namer);
}

void gt_tally_destroy(void *tally) {
    struct gt_tally *self = tally;
    for (size_t i = 0; i < self->count; i++) {
        gt_sample_free(&self->groups[i].measured);
        gt_sample_free(&self->groups[i].inferred);
    }
    free(self->groups);
    free(self->places);
    gt_namer_free(&self->namer);
    free(self);
}

__attribute__((noinline)) static void add_group(struct gt_tally *tally, const struct gt_name *name,
                                                enum gt_vendor vendor) {
    tally->places =
        gt_reserve(tally->places, &tally->place_capacity,
                   gt_vendor_slot(name->index, GT_VENDOR_HIP) + 1, sizeof *tally->places);
    tally->groups =
        gt_reserve(tally->groups, &tally->capacity, tally->count + 1, sizeof *tally->groups);
    tally->groups[tally->count++] = (struct gt_group){
        .name = name, .measured.spill = tally->spill, .inferred.spill = tally->spill};
    tally->places[gt_vendor_slot(name->index, vendor)] = tally->count;
}

static inline struct gt_group *count_under(struct gt_tally *tally, const struct gt_name *name,
                                           enum gt_vendor vendor, uint64_t count) {
    size_t slot = gt_vendor_slot(name->index, vendor);
    if (slot >= tally->place_capacity || !tally->places[slot]) {
        add_group(tally, name, vendor);
    }
    struct gt_group *group = &tally->groups[tally->places[slot] - 1];
    group->count = gt_capped_sum(group->count, count);
    return group;
}

static uint64_t runs_of(const struct gt_op *op) {
    return op->quality == GT_IN_GRAPH ? op->repeats : 1;
}

static inline struct gt_group *count_op(struct gt_tally *tally, const struct gt_op *op) {
    return count_under(tally, gt_namer_op(&tally->namer, op), gt_op_vendor(op), runs_of(op));
}

void gt_tally_call_time(struct gt_tally *tally, const struct gt_call *call) {
    const struct gt_name *name = gt_namer_call(&tally->namer, call);
    gt_sample_add(&count_under(tally, name, call->function->vendor, 1)->measured,
                  call->end_ns - call->start_ns);
}

void gt_tally_op_time(struct gt_tally *tally, const struct gt_op *op) {
    if (!runs_of(op)) {
        return;
    }
    struct gt_group *group = count_op(tally, op);
    if (gt_op_has_span(op)) {
        gt_sample_add(&group->measured, op->end_ns - op->start_ns);
    } else if (op->quality == GT_INFERRED) {
        /* With anything measured, only their count and total will be asked for. */
        group->inferred.spill = group->measured.count ? NULL : tally->spill;
        gt_sample_add(&group->inferred, op->inferred_ns);
    }
}

void gt_tally_op_bytes(struct gt_tally *tally, const struct gt_op *op) {
    if (op->quality != GT_IN_GRAPH) {
        gt_sample_add(&count_op(tally, op)->measured, op->bytes);
    } else if (op->repeats) {
        gt_sample_add_repeats(&count_op(tally, op)->measured, op->bytes, op->repeats);
    }
}

uint64_t gt_group_valued(const struct gt_group *group) {
    return gt_capped_sum(group->measured.count, group->inferred.count);
}

uint64_t gt_group_total(const struct gt_group *group) {
    return gt_capped_sum(group->measured.total, group->inferred.total);
}

double gt_group_mean(const struct gt_group *group) {
    uint64_t count = gt_group_valued(group);
    return count ? (double)gt_group_total(group) / (double)count : 0;
}

const struct gt_sample *gt_group_spread(const struct gt_group *group) {
    return group->measured.count ? &group->measured : &group->inferred;
}

static void add_vendor(struct gt_tally *tally, struct gt_group *group, enum gt_vendor vendor) {
    struct gt_builder text = {0};
    gt_builder_printf(&text, "%s [%s]", group->name->text, gt_vendor_name(vendor));
    group->name = gt_names_add(&tally->namer.names, gt_builder_text(&text));
    gt_builder_free(&text);
}

static void tell_vendors_apart(struct gt_tally *tally) {
    for (size_t i = 0; gt_vendor_slot(i, GT_VENDOR_HIP) < tally->place_capacity; i++) {
        size_t cuda = tally->places[gt_vendor_slot(i, GT_VENDOR_CUDA)];
        size_t hip = tally->places[gt_vendor_slot(i, GT_VENDOR_HIP)];
        if (cuda && hip) {
            add_vendor(tally, &tally->groups[cuda - 1], GT_VENDOR_CUDA);
            add_vendor(tally, &tally->groups[hip - 1], GT_VENDOR_HIP);
        }
    }
}

static int by_total(const void *left, const void *right) {
    const struct gt_group *a = left;
    const struct gt_group *b = right;
    if (gt_group_total(a) != gt_group_total(b)) {
        return gt_group_total(a) > gt_group_total(b) ? -1 : 1;
    }
    if (a->count != b->count) {
        return a->count > b->count ? -1 : 1;
    }
    return strcmp(a->name->text, b->name->text);
}

double gt_tally_sort(struct gt_tally *tally) {
    tell_vendors_apart(tally);
    double sum = 0;
    for (size_t i = 0; i < tally->count; i++) {
        sum += (double)gt_group_total(&tally->groups[i]);
    }
    if (tally->count) {
        qsort(tally->groups, tally->count, sizeof *tally->groups, by_total);
    }
    return sum;
}

double gt_tally_percent(const struct gt_group *group, double sum) {
    return sum > 0 ? 100 * (double)gt_group_total(group) / sum : 0;
}

void gt_tally_print_group(const struct gt_group *group, struct gt_table *table) {
    const struct gt_sample *sample = gt_group_spread(group);
    if (sample->count) {
        gt_table_integer(table, gt_group_total(group));
        gt_table_integer(table, group->count);
        gt_table_real(table, gt_group_mean(group));
        gt_table_real(table, gt_sample_median(sample));
        gt_table_integer(table, sample->min);
        gt_table_integer(table, sample->max);
        gt_table_real(table, gt_sample_deviation(sample));
    } else {
        gt_table_skip(table, 1);
        gt_table_integer(table, group->count);
        gt_table_skip(table, 5);
    }
    gt_table_text(table, group->name->text);
}

void gt_tally_print_times(struct gt_tally *tally, struct gt_table *table, const char *count_title,
                          const char *name_title) {
    const struct gt_column columns[] = {
        {"Time (%)", GT_COLUMN_NUMBER},  {"Total Time", GT_COLUMN_TIME},
        {count_title, GT_COLUMN_NUMBER}, {"Avg", GT_COLUMN_TIME},
        {"Med", GT_COLUMN_TIME},         {"Min", GT_COLUMN_TIME},
        {"Max", GT_COLUMN_TIME},         {"StdDev", GT_COLUMN_TIME},
        {name_title, GT_COLUMN_TEXT},    {0},
    };
    double sum = gt_tally_sort(tally);
    gt_table_begin(table, columns);
    for (size_t i = 0; i < tally->count; i++) {
        const struct gt_group *group = &tally->groups[i];
        if (gt_group_valued(group)) {
            gt_table_real(table, gt_tally_percent(group, sum));
        } else {
            gt_table_skip(table, 1);
        }
        gt_tally_print_group(group, table);
    }
    gt_table_end(table);
}
