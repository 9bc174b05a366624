/* The things that a trace defines, by id. A reference to one that is missing, because its frame
 * was damaged, gets a stand-in, so that no look-up fails. */
#ifndef GT_TOOLS_MODEL_SPANS_DEFINITIONS_H
#define GT_TOOLS_MODEL_SPANS_DEFINITIONS_H

#include "formats/util/idmap.h"
#include "tools/model/measurement.h"
#include "tools/model/spans/clock.h"
#include "tools/model/spans/estimate.h"
#include "tools/model/spans/plan.h"

struct gt_thread_entry {
    struct gt_thread thread;
    uint64_t last_call;  /* the newest that returned */
    struct gt_call open; /* in flight if its id is above `last_call` */
    uint64_t open_ranges, pushed_ranges;
    const char *path; /* of the pushed ones, if places are wanted */
};

struct gt_work_queue {
    struct gt_work *first, *last;
    size_t count;
};

struct gt_context_entry {
    struct gt_context context;
    struct gt_constants constants;
    struct gt_clock clock;
    /* The timeline's: */
    struct gt_work_queue marked;            /* finished, and waiting for an anchor */
    struct gt_work_queue unsampled;         /* waiting for the samples before them */
    struct gt_stream_entry *first_unwaited; /* streams with work that no call has waited for */
};

struct gt_stream_entry {
    struct gt_stream stream;
    struct gt_context_entry *context;
    struct gt_stream_work *lane; /* the timeline's; NULL until the stream has work */
    struct gt_stream_entry *next_unwaited;
};

struct gt_definitions *gt_definitions_new(struct gt_member *member);
void gt_definitions_free(struct gt_definitions *definitions);

/* A definition restated by a later segment is ignored, unless only its stand-in was there. */
void gt_definitions_add(struct gt_definitions *definitions, const struct gt_record *record);

const struct gt_function *gt_definitions_function(struct gt_definitions *definitions, uint64_t id);
const struct gt_kernel *gt_definitions_kernel(struct gt_definitions *definitions, uint64_t id);
const struct gt_metric *gt_definitions_metric(struct gt_definitions *definitions, uint64_t id);
struct gt_thread_entry *gt_definitions_thread(struct gt_definitions *definitions, uint64_t id);
struct gt_context_entry *gt_definitions_context(struct gt_definitions *definitions, uint64_t id);
struct gt_stream_entry *gt_definitions_stream(struct gt_definitions *definitions, uint64_t id);
const struct gt_domain *gt_definitions_domain(struct gt_definitions *definitions, uint64_t id);

/* NULL if it is missing. */
struct gt_plan *gt_definitions_plan(struct gt_definitions *definitions, uint64_t id);

/* NULL for id 0, which is success. */
const struct gt_result *gt_definitions_result(struct gt_definitions *definitions, uint64_t id);

/* Steps through the entries of one type. Start `*position` at 0; NULL follows the last. */
void *gt_definitions_next(const struct gt_definitions *definitions, enum gt_record_type type,
                          size_t *position);

/* Makes the trace's lists of what it defined. */
void gt_definitions_list(const struct gt_definitions *definitions, struct gt_trace *trace);

/* Copies a name into zeroed room. A NUL inside it would hide the rest, and becomes a `?`. */
void gt_name_fill(char *name, struct gt_text text);

#endif
