/* Copies a period of a job's traces into closed traces. docs/saving.md describes the result. The
 * job may be running, and is only read. */
#ifndef GT_TOOLS_SAVE_SAVE_H
#define GT_TOOLS_SAVE_SAVE_H

#include "tools/query/filter.h"
#include "tools/save/output_names.h"

struct gt_save_request {
    struct gt_save_output output;
    struct gt_filter *filter; /* only its time and range apply */
    bool notes_period;        /* say on stderr which period was saved */
    uint64_t since_ns;        /* leave out what is before this time on the traces' clock */
    /* The processes have been paused. Give their last work a moment to finish. */
    bool awaits_work;
};

struct gt_save_result {
    struct gt_names paths;
    uint64_t calls;
    size_t unreadable; /* the traces that were left out */
};

/* Writes all the new traces, or none. The caller frees `result->paths` either way. */
bool gt_save(const struct gt_names *traces, const struct gt_save_request *request,
             struct gt_save_result *result, struct gt_error *error);

#endif
