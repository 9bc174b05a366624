/* Finds the steps of a process while it runs.
 *
 * It collects a sample of the process's events, and tries the step finder on that as it grows. Once
 * a loop is convincing, a tracker (step_tracker.h) goes on from there. A new sample is taken now
 * and then, and when the steps stop, in case the program has moved on to another loop. */
#ifndef GT_TOOLS_LIVE_LIVE_STEPS_H
#define GT_TOOLS_LIVE_LIVE_STEPS_H

#include "tools/live/queue.h"
#include "tools/live/step_tracker.h"

struct gt_live_step {
    uint64_t start_ns, end_ns;
};

struct gt_live_steps {
    /* Add the calls, operations and openings of windows to this (step_events.h). */
    struct gt_step_events events;
    /* The steps that have been found. The caller may remove any. */
    struct gt_live_step *found;
    size_t found_count;
    const char *beginning; /* NULL until a loop has been found */

    /* Private: */
    const char *range;
    struct gt_sites *sites;
    struct gt_names beginnings;
    struct gt_time_queue queue;
    const struct gt_range *ending; /* the range whose end is being added, or NULL */
    size_t found_capacity;
    uint64_t event_count, newest_ns;

    struct gt_step_sample {
        bool is_open;
        struct gt_spill spill;
        struct gt_step_event *block; /* the events that are not in the spill yet */
        uint64_t count, start_ns;
        uint64_t most; /* it is full with this many events */
        bool lacks_start;
        bool is_check; /* it is tried only once, when it is full */
        /* At the last try: `count`, the sample's age, and the length of the loop that was found. */
        uint64_t tried_count, tried_ns, tried_ops;
        uint64_t tracked_steps;
    } sample;
    uint64_t next_sample; /* a value of `event_count` */
    bool has_searched;    /* a sample has been opened since the steps stopped */

    struct gt_step_tracker *tracker;
    uint64_t loop_ops, usual_ns;
    bool is_named; /* the loop is an optimizer's or a range's, and so beyond doubt */
    uint64_t last_end_ns, last_event; /* of the last step, and `event_count` then */
    struct gt_spill_array unpaced;    /* steps without times, before the next wait */
};

/* `range` and `sites` are as for gt_step_finder_new. `*steps` must not be moved. */
void gt_live_steps_begin(struct gt_live_steps *steps, const char *range, struct gt_sites *sites);
void gt_live_steps_free(struct gt_live_steps *steps);

/* Takes each range when it begins, as one that `never_ended`, and when it ends. */
void gt_live_steps_add_range(struct gt_live_steps *steps, const struct gt_range *range);

/* Goes through the events whose calls began before `until_ns`. `is_latest` says that the trace has
 * no more for now. Returns whether gt_live_steps_search is due. */
bool gt_live_steps_advance(struct gt_live_steps *steps, uint64_t until_ns, bool is_latest);

/* Looks for the loop. `trace` must be a snapshot from after the last gt_live_steps_advance. */
void gt_live_steps_search(struct gt_live_steps *steps, const struct gt_trace *trace);

/* Finds the last steps of a trace that has been read to its end. */
void gt_live_steps_finish(struct gt_live_steps *steps, const struct gt_trace *trace);

#endif
