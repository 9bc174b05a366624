/* The hardware counters of a launch that was replayed to read them. */
#ifndef GT_TOOLS_MODEL_MEASUREMENT_H
#define GT_TOOLS_MODEL_MEASUREMENT_H

#include "formats/counters/figures.h"
#include "tools/model/trace.h"

struct gt_metric {
    char *name, *unit; /* CUPTI's */
    enum gt_metric_wish wish;
    enum gt_figure figure; /* GT_FIGURE_COUNT for a counter */
};

struct gt_value {
    const struct gt_metric *metric;
    double number; /* NAN if it is not known */
};

/* It lives only for the visit. */
struct gt_measurement {
    const struct gt_op *launch;
    unsigned sections;
    const struct gt_value *values; /* by name; none if reading them failed */
    size_t count;
};

/* NULL, and NAN, if it has no such metric. */
const struct gt_value *gt_measurement_find(const struct gt_measurement *measurement,
                                           const char *name);
double gt_measurement_number(const struct gt_measurement *measurement, const char *name);

/* Gathers the records of one at a time, since a process replays one launch at a time. Set the first
 * two, and zero the rest. */
struct gt_measuring {
    struct gt_trace *trace;
    const struct gt_visitor *visitor;
    struct gt_rec_replay replay; /* its call is 0 between them */
    struct gt_value *values;
    size_t count, capacity;
    uint64_t stream;
};

static inline bool gt_measuring_is_of(const struct gt_measuring *measuring, uint64_t call) {
    return call == measuring->replay.call && call;
}

/* For a REPLAY, and then for every record until `replay.call` is 0 again. */
void gt_measuring_add(struct gt_measuring *measuring, const struct gt_record *record,
                      const struct gt_call *call);
void gt_measuring_free(struct gt_measuring *measuring);

#endif
