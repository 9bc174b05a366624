/* Chooses a process's main loop from its sequence of symbols (step_events.h). A loop is known by
 * its beat: a symbol, or a pair of them, that comes once in each iteration. */
#ifndef GT_TOOLS_QUERY_STEP_LOOP_H
#define GT_TOOLS_QUERY_STEP_LOOP_H

#include "tools/query/step_events.h"

/* How a symbol occurs in the periods of a loop, which run from one beat to the next. */
enum gt_presence {
    GT_OCCASIONAL, /* many periods lack it */
    GT_USUAL,      /* nearly all have it */
    GT_FIXED,      /* and most have it equally often */
};

enum {
    /* Values of gt_beat.before that are no symbol: */
    GT_AFTER_ANYTHING = -1,
    GT_AFTER_NO_OPTIMIZER = -2,
    GT_ANY_THREAD = -1,
};

/* The beat is `symbol`, when it comes directly after the operation `before` among those of
 * `thread`. */
struct gt_beat {
    uint32_t symbol;
    int32_t before;
    int64_t thread;
};

/* Follows a sequence, and tells where an optimizer begins its work. A zeroed one is at the start.
 */
struct gt_optimizer_watch {
    uint64_t other_launches;
};

static inline bool gt_begins_optimizer(struct gt_optimizer_watch *watch, unsigned traits) {
    enum {
        FEWEST_OTHERS = 4 /* a forward and a backward pass have at least so many launches */
    };
    bool begins = traits & GT_IS_OPTIMIZER && watch->other_launches >= FEWEST_OTHERS;
    watch->other_launches =
        traits & GT_IS_OPTIMIZER ? 0 : watch->other_launches + (traits & GT_IS_LAUNCH);
    return begins;
}

struct gt_loop {
    struct gt_beat beat;
    struct gt_spill_array beats; /* their positions in the sequence, each a uint64_t */
    uint8_t *presence;           /* a gt_presence for each symbol */
    unsigned traits;             /* of all the symbols that are not occasional */
    uint64_t items, ops;         /* the usual length of a period, with and without ranges */
    uint64_t middle;             /* the index of a beat that is well inside the loop */
    bool is_even;                /* all its periods have as many operations */
};

static inline uint64_t gt_loop_beat(struct gt_loop *loop, uint64_t index) {
    return *(const uint64_t *)gt_spill_array_get(&loop->beats, index);
}

/* Fills in `loop`, which has no beats if nothing repeats. If `is_chosen` is set, its beat is the
 * range that the user named. */
void gt_loop_find(struct gt_loop *loop, struct gt_step_events *events, bool is_chosen);
void gt_loop_free(struct gt_loop *loop);

#endif
