/* Follows one process's trace: feeds its new records to the model, and keeps a gt_live_process. */
#ifndef GT_TOOLS_LIVE_FOLLOWER_H
#define GT_TOOLS_LIVE_FOLLOWER_H

#include "tools/live/figures.h"
#include "tools/live/live_steps.h"
#include "tools/live/monitor_options.h"

enum {
    GT_TYPICAL_STEPS = 31
};

struct gt_follower {
    struct gt_figures figures; /* first, so that its `shown` can be used as its follower */
    struct gt_member member;
    uint64_t ended_ns; /* for the monitor */

    /* Private: */
    const struct gt_monitor_options *options;
    struct gt_reader *reader;
    struct gt_visitor visitor;
    struct gt_model *model; /* NULL once the trace has been read to its end */
    struct gt_live_steps steps;
    uint64_t latest_steps_ns[GT_TYPICAL_STEPS], step_count;
    bool is_in_gap; /* data frames were missed, and no call has come since */
    struct gt_rec_wall_clock wall_clock;
    struct gt_names stream_names;
};

/* Takes over `member`, which must be described, and must have a `job` and a path that outlive the
 * follower. Reads no records yet. Returns NULL on failure. */
struct gt_follower *gt_follower_new(const struct gt_member *member,
                                    const struct gt_monitor_options *options,
                                    struct gt_error *error);
void gt_follower_free(struct gt_follower *follower);

/* Reads what is new. With `is_last`, it reads the trace as if it ended now. `walker` is the cache
 * of binaries, which the ranks of a job share. */
void gt_follower_refresh(struct gt_follower *follower, struct gt_walker *walker, bool is_last);

#endif
