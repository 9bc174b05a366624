/* Which calls, operations and ranges reach the reports: --filter-time, --filter-nvtx and -k. */
#ifndef GT_TOOLS_QUERY_FILTER_H
#define GT_TOOLS_QUERY_FILTER_H

#include "formats/util/regex.h"
#include "tools/base/builder.h"
#include "tools/base/period.h"
#include "tools/model/trace.h"

/* All zeros keeps everything. */
struct gt_filter {
    bool has_period;
    struct gt_period period; /* in the job's time */

    const char *given_range;
    char *range; /* NAME[@DOMAIN], or NULL */
    uint64_t range_index;
    uint64_t most_instances; /* in any one trace */
    char *other_domain;      /* one that has a range of that name, or NULL */

    const char *pattern; /* or NULL */
    regex_t regex;
    bool matched;

    /* Of the trace being read. */
    const struct gt_member *member;
    bool lacks_range;
    uint64_t only_tid; /* or 0 */
    uint8_t *verdicts; /* by kernel */
    size_t verdict_capacity;
    bool kept_graph, dropped_graph;
    uint64_t unplaced_ops; /* in graphs of which only some launches were kept */
};

/* Each text may be NULL, and must outlive the filter. Free it either way. */
bool gt_filter_parse(struct gt_filter *filter, const char *time, const char *range,
                     const char *pattern, struct gt_error *error);
void gt_filter_set_range(struct gt_filter *filter, const char *text);
void gt_filter_free(struct gt_filter *filter);

static inline bool gt_filter_is_set(const struct gt_filter *filter) {
    return filter->has_period || filter->pattern;
}

/* What nsys puts in the name of a filtered report's file. */
void gt_filter_add_to_path(const struct gt_filter *filter, struct gt_builder *path);

/* Before each trace is read. To find a range, it reads the trace itself. */
bool gt_filter_begin_trace(struct gt_filter *filter, struct gt_member *member,
                           struct gt_error *error);

/* After the last. Fails if none had the range. */
bool gt_filter_check(const struct gt_filter *filter, struct gt_error *error);

/* These three go by time. */
bool gt_filter_keeps_call(const struct gt_filter *filter, const struct gt_call *call);
bool gt_filter_keeps_range(const struct gt_filter *filter, const struct gt_range *range);
bool gt_filter_keeps_op(struct gt_filter *filter, const struct gt_op *op);

bool gt_filter_keeps_kernel(struct gt_filter *filter, const struct gt_kernel *kernel);

#endif
