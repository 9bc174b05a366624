#include "tools/analyze/rooflines.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"
#include "tools/base/demangle.h"

void gt_kernel_roofline_add(struct gt_kernel_roofline **kernel,
                            const struct gt_measurement *measurement, uint64_t ns) {
    struct gt_roofline launch;
    if (!gt_roofline_of(measurement, &launch)) {
        return;
    }
    if (!*kernel) {
        *kernel = gt_allocated(calloc(1, sizeof **kernel));
    }
    (*kernel)->launches++;
    (*kernel)->ns += ns;
    gt_roofline_blend(&(*kernel)->mean, &launch, (double)ns / (double)(*kernel)->ns);
}

void gt_rooflines_add(struct gt_rooflines *list, struct gt_kernel_roofline *kernel,
                      const struct gt_member *member, const char *mangled) {
    kernel->member = member;
    kernel->kernel = gt_demangle_full(mangled);
    list->items = (struct gt_kernel_roofline **)gt_reserve((void *)list->items, &list->capacity,
                                                           list->count + 1, sizeof(void *));
    list->items[list->count++] = kernel;
}

static void add_roofs(struct gt_json *json, const struct gt_roofline *roofline) {
    gt_json_begin_array(json, "arithmetic");
    for (size_t i = 0; i < GT_ARITHMETIC_COUNT; i++) {
        if (gt_roofline_shows(roofline, i)) {
            gt_json_begin_object(json, NULL);
            gt_json_string(json, "kind", gt_arithmetics[i].label);
            gt_json_string(json, "unit", gt_arithmetics[i].is_integer ? "OP" : "FLOP");
            gt_json_real(json, "per_second", roofline->arithmetic[i].achieved);
            gt_json_real(json, "peak", roofline->arithmetic[i].peak);
            gt_json_end(json);
        }
    }
    gt_json_end(json);
    if (roofline->dram.peak == 0) {
        gt_json_null(json, "dram");
        return;
    }
    gt_json_begin_object(json, "dram");
    gt_json_real(json, "per_second", roofline->dram.achieved);
    gt_json_real(json, "peak", roofline->dram.peak);
    gt_json_end(json);
}

static void add_kernel(struct gt_json *json, const struct gt_kernel_roofline *item) {
    const struct gt_nearest_roof nearest = gt_roofline_nearest(&item->mean);
    struct gt_builder verdict = {0};
    gt_roofline_describe(&item->mean, &verdict);
    gt_json_begin_object(json, NULL);
    gt_json_name(json, "kernel", item->kernel);
    gt_json_name(json, "process", item->member->label);
    gt_json_unsigned(json, "launches", item->launches);
    gt_json_unsigned(json, "time_ns", item->ns);
    if (nearest.label) {
        gt_json_string(json, "nearest_roof", nearest.label);
    } else {
        gt_json_null(json, "nearest_roof");
    }
    gt_json_rounded(json, "nearest_percent", nearest.percent, 2);
    gt_json_string(json, "verdict", gt_builder_text(&verdict));
    add_roofs(json, &item->mean);
    gt_json_end(json);
    gt_builder_free(&verdict);
}

void gt_rooflines_add_json(const struct gt_rooflines *list, struct gt_json *json,
                           const char *newline) {
    if (!list->count) {
        return;
    }
    gt_json_break(json, newline);
    gt_json_begin_array(json, "rooflines");
    for (size_t i = 0; i < list->count; i++) {
        gt_json_break(json, newline);
        add_kernel(json, list->items[i]);
    }
    gt_json_end(json);
}

static int by_time(const void *left, const void *right) {
    const struct gt_kernel_roofline *a = *(const struct gt_kernel_roofline *const *)left;
    const struct gt_kernel_roofline *b = *(const struct gt_kernel_roofline *const *)right;
    if (a->ns != b->ns) {
        return a->ns > b->ns ? -1 : 1;
    }
    if (a->member != b->member) {
        return a->member->index < b->member->index ? -1 : 1;
    }
    return strcmp(a->kernel, b->kernel);
}

void gt_rooflines_sort(struct gt_rooflines *list) {
    if (list->count) {
        qsort((void *)list->items, list->count, sizeof(void *), by_time);
    }
}

void gt_rooflines_free(struct gt_rooflines *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i]->kernel);
        free(list->items[i]);
    }
    free((void *)list->items);
}
