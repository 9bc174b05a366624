#include "tools/model/load/measuring.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"
#include "tools/model/launch_figures.h"
#include "tools/model/spans/definitions.h"
#include "tools/model/spans/operation.h"

enum {
    /* Limits the memory that a damaged trace can take. No chip has nearly this many metrics. */
    MOST_VALUES = 1 << 20
};

static void add_value(struct gt_measuring *measuring, const struct gt_rec_value *record) {
    struct gt_value value = {gt_definitions_metric(measuring->trace->definitions, record->metric),
                             0};
    memcpy(&value.number, &record->bits, sizeof value.number);
    value.number = isfinite(value.number) ? value.number : NAN;
    if (measuring->count < measuring->replay.values && measuring->count < MOST_VALUES) {
        measuring->values =
            gt_reserve(measuring->values, &measuring->capacity, measuring->count + 1, sizeof value);
        measuring->values[measuring->count++] = value;
    }
}

static void visit(struct gt_measuring *measuring, const struct gt_record *record,
                  const struct gt_call *call) {
    struct gt_definitions *definitions = measuring->trace->definitions;
    struct gt_op launch = {.quality = GT_UNTIMED,
                           .start_ns = call->end_ns,
                           .end_ns = call->end_ns,
                           .call = *call,
                           .stream =
                               &gt_definitions_stream(definitions, measuring->stream)->stream};
    launch.kernel = gt_definitions_kernel(definitions, record->launch.kernel);
    gt_operation_of(record, &launch);
    /* The trace stores NaN for a metric that is a launch figure, so compute those values here. */
    const struct gt_launch_figures figures = gt_launch_figures_of(&launch);
    for (size_t i = 0; i < measuring->count; i++) {
        struct gt_value *value = &measuring->values[i];
        if (value->metric->figure < GT_FIGURE_COUNT) {
            value->number = figures.values[value->metric->figure];
        }
    }
    gt_values_sort(measuring->values, measuring->count);
    unsigned sections = measuring->replay.sections & ((1U << GT_SECTION_COUNT) - 1);
    const struct gt_measurement measurement = {.launch = &launch,
                                               .sections = sections,
                                               .values = measuring->values,
                                               .count = measuring->count};
    measuring->visitor->measurement(measuring->visitor->user, &measurement);
}

void gt_measuring_add(struct gt_measuring *measuring, const struct gt_record *record,
                      const struct gt_call *call) {
    if (record->type == GT_REC_REPLAY) {
        measuring->replay = record->replay;
        measuring->count = measuring->stream = 0;
    } else if (!gt_measuring_is_of(measuring, record->numbers[0])) {
        return;
    } else if (record->type == GT_REC_VALUE) {
        add_value(measuring, &record->value);
    } else if (record->type == GT_REC_WORK) {
        measuring->stream = record->work.stream;
    } else if (record->type == GT_REC_LAUNCH && call->function && call->id == record->launch.call) {
        if (measuring->visitor->measurement) {
            visit(measuring, record, call);
        }
        measuring->replay.call = 0;
    }
}

void gt_measuring_free(struct gt_measuring *measuring) {
    free(measuring->values);
}
