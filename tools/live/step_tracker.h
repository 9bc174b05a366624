/* Cuts a process's events into steps as they come, once the step finder has shown how its loop is
 * known. It applies the rules of tools/query/step_cuts.c and step_times.c to the middle of a loop,
 * and keeps only what it needs of the present step. */
#ifndef GT_TOOLS_LIVE_STEP_TRACKER_H
#define GT_TOOLS_LIVE_STEP_TRACKER_H

#include "tools/query/steps.h"

/* `finder` has found the steps in a copy of `events`, which must outlive the tracker. The tracker
 * is given those events again, and later ones. From `first` on, it passes each step to `take`,
 * with only its times, its waits and `has_spans` set. */
struct gt_step_tracker *gt_step_tracker_new(const struct gt_step_finder *finder,
                                            const struct gt_step_events *events,
                                            const struct gt_loop_step *first,
                                            void (*take)(void *user, const struct gt_loop_step *),
                                            void *user);
void gt_step_tracker_free(struct gt_step_tracker *tracker);

/* Events come in the order of their calls. A range comes when it begins, and its end apart. */
void gt_step_tracker_add(struct gt_step_tracker *tracker, const struct gt_step_event *event);
void gt_step_tracker_end_range(struct gt_step_tracker *tracker, const struct gt_step_event *range);

/* Ends the last step of a program that has finished. */
void gt_step_tracker_finish(struct gt_step_tracker *tracker);

#endif
