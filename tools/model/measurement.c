#include "tools/model/measurement.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int by_name(const void *a, const void *b) {
    return strcmp(((const struct gt_value *)a)->metric->name,
                  ((const struct gt_value *)b)->metric->name);
}

void gt_values_sort(struct gt_value *values, size_t count) {
    if (count) {
        qsort(values, count, sizeof *values, by_name);
    }
}

const struct gt_value *gt_measurement_find(const struct gt_measurement *measurement,
                                           const char *name) {
    const struct gt_value key = {&(struct gt_metric){.name = (char *)name}, 0};
    return measurement->count
               ? bsearch(&key, measurement->values, measurement->count, sizeof key, by_name)
               : NULL;
}

double gt_measurement_number(const struct gt_measurement *measurement, const char *name) {
    const struct gt_value *value = gt_measurement_find(measurement, name);
    return value ? value->number : NAN;
}
