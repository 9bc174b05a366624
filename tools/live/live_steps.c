#include "tools/live/live_steps.h"

#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/base/numbers.h"
#include "tools/live/history.h"
#include "tools/query/step_times.h"

enum {
    BLOCK_EVENTS = 256,
    SAMPLE_MEMORY_BYTES = 512 << 10, /* the rest of a sample is in a temporary file */
    MOST_IN_SAMPLE = 1 << 19,
    /* The events between two samples, while there are steps and while there are none. */
    BETWEEN_CHECKS = 32 * MOST_IN_SAMPLE,
    BETWEEN_SEARCHES = 4 * MOST_IN_SAMPLE,
    FEWEST_STEPS = 3,
    /* The finder may be wrong about the last steps of a sample, so the tracker does those. */
    UNSURE_STEPS = 2,
    MOST_UNPACED = 256,
    NAMED_TRAITS = GT_IS_OPTIMIZER | GT_IS_CALLED_STEP | GT_IS_CHOSEN,
    /* A loop with one of these is a whole step, and not a layer of one. */
    WHOLE_STEP_TRAITS = NAMED_TRAITS | GT_IS_GRAPH | GT_IS_UPLOAD | GT_IS_DOWNLOAD,
};

#define LONGEST_UNPACED_NS (5 * GT_SECOND_NS)
#define LEAST_PAUSE_NS (2 * GT_SECOND_NS)

/* A range is there twice: for the tracker when it begins, and for the finder when it ends. */
static bool is_range_start(const struct gt_step_event *event) {
    return event->kind == GT_EVENT_RANGE && event->quality == GT_UNFINISHED;
}

static void track(struct gt_live_steps *steps, const struct gt_step_event *event) {
    if (event->kind == GT_EVENT_RANGE && !is_range_start(event)) {
        gt_step_tracker_end_range(steps->tracker, event);
    } else {
        gt_step_tracker_add(steps->tracker, event);
    }
}

static void take_event(void *user, const void *item) {
    struct gt_live_steps *steps = user;
    struct gt_step_sample *sample = &steps->sample;
    const struct gt_step_event *event = item;
    steps->event_count++;
    steps->newest_ns = gt_max(steps->newest_ns, event->call_start_ns);
    if (sample->is_open) {
        sample->start_ns = sample->count ? sample->start_ns : event->call_start_ns;
        sample->block[sample->count++ % BLOCK_EVENTS] = *event;
        if (sample->count % BLOCK_EVENTS == 0) {
            gt_spill_append(&sample->spill, sample->block, BLOCK_EVENTS * sizeof *event);
        }
    }
    if (steps->tracker) {
        track(steps, event);
    }
}

static struct gt_step_event *room_for_event(void *user, uint64_t call_start_ns) {
    struct gt_live_steps *steps = user;
    return gt_time_queue_add(&steps->queue, steps->ending ? steps->ending->end_ns : call_start_ns);
}

static void open_sample(struct gt_live_steps *steps, bool is_check) {
    steps->sample = (struct gt_step_sample){
        .is_open = true,
        .is_check = is_check,
        .most = is_check ? gt_min(steps->event_count / 4, MOST_IN_SAMPLE) : MOST_IN_SAMPLE,
        .spill.memory_bytes = SAMPLE_MEMORY_BYTES,
        .block = gt_alloc(BLOCK_EVENTS * sizeof(struct gt_step_event)),
        .lacks_start = steps->event_count > 0,
    };
}

static void close_sample(struct gt_live_steps *steps) {
    gt_spill_free(&steps->sample.spill);
    free(steps->sample.block);
    steps->sample = (struct gt_step_sample){0};
    /* An early choice rests on little, so it is checked sooner. */
    steps->next_sample =
        steps->event_count + (!steps->tracker   ? BETWEEN_SEARCHES
                              : steps->is_named ? BETWEEN_CHECKS
                                                : gt_min(3 * steps->event_count, BETWEEN_CHECKS));
}

void gt_live_steps_begin(struct gt_live_steps *steps, const char *range, struct gt_sites *sites) {
    *steps = (struct gt_live_steps){
        .range = range,
        .sites = sites,
        .queue = {.item_bytes = sizeof(struct gt_step_event), .take = take_event, .user = steps},
        .unpaced.row_bytes = sizeof(struct gt_loop_step),
    };
    gt_step_events_begin(&steps->events, range);
    steps->events.room = room_for_event;
    steps->events.user = steps;
    open_sample(steps, false);
}

void gt_live_steps_free(struct gt_live_steps *steps) {
    close_sample(steps);
    gt_step_tracker_free(steps->tracker);
    gt_step_events_free(&steps->events);
    gt_time_queue_free(&steps->queue);
    gt_spill_array_free(&steps->unpaced);
    gt_names_free(&steps->beginnings);
    free(steps->found);
}

void gt_live_steps_add_range(struct gt_live_steps *steps, const struct gt_range *range) {
    steps->ending = range->never_ended ? NULL : range;
    gt_step_events_add_range(&steps->events, range);
    steps->ending = NULL;
}

static void add_found(struct gt_live_steps *steps, const struct gt_loop_step *step) {
    steps->found = gt_reserve(steps->found, &steps->found_capacity, steps->found_count + 1,
                              sizeof *steps->found);
    steps->found[steps->found_count++] = (struct gt_live_step){step->start_ns, step->end_ns};
}

static void release_unpaced(struct gt_live_steps *steps) {
    gt_step_times_pace(&steps->unpaced);
    for (uint64_t i = 0; i < steps->unpaced.count; i++) {
        add_found(steps, gt_spill_array_get(&steps->unpaced, i));
    }
    steps->unpaced.count = 0;
}

static void take_step(void *user, const struct gt_loop_step *step) {
    struct gt_live_steps *steps = user;
    bool needs_wait = !step->has_spans && !step->figures.waits;
    steps->last_end_ns = step->end_ns;
    steps->last_event = steps->event_count;
    steps->sample.tracked_steps++;
    if (!needs_wait && !steps->unpaced.count) {
        add_found(steps, step);
        return;
    }
    gt_spill_array_add(&steps->unpaced, step);
    if (!needs_wait || steps->unpaced.count == MOST_UNPACED) {
        release_unpaced(steps);
    }
}

/* Whether the program has gone on for long, with much work and no step. */
static bool has_left_loop(const struct gt_live_steps *steps) {
    return steps->tracker && steps->event_count - steps->last_event > 4 * steps->loop_ops &&
           steps->newest_ns > steps->last_end_ns + gt_max(LEAST_PAUSE_NS, 8 * steps->usual_ns);
}

bool gt_live_steps_advance(struct gt_live_steps *steps, uint64_t until_ns, bool is_latest) {
    struct gt_step_sample *sample = &steps->sample;
    gt_time_queue_drain(&steps->queue, until_ns);
    if (is_latest && steps->unpaced.count) {
        const struct gt_loop_step *oldest = gt_spill_array_get(&steps->unpaced, 0);
        if (oldest->end_ns + LONGEST_UNPACED_NS < until_ns) {
            release_unpaced(steps);
        }
    }
    bool has_steps = steps->tracker && !has_left_loop(steps);
    if (!sample->is_open && (steps->event_count >= steps->next_sample ||
                             (steps->tracker && !has_steps && !steps->has_searched))) {
        open_sample(steps, has_steps);
    }
    steps->has_searched = !has_steps && (steps->has_searched || sample->is_open);
    /* Each try is on a sample that is larger or older by a fixed factor, so they are few. */
    uint64_t age_ns = gt_saturating_sub(until_ns, sample->start_ns);
    bool has_grown =
        has_steps ? !sample->is_check && sample->count > 4 * sample->tried_count
                  : sample->count > sample->tried_count * 5 / 4 ||
                        (sample->count > sample->tried_count && age_ns > sample->tried_ns * 5 / 4);
    if (!sample->is_open ||
        !(sample->count >= sample->most || sample->spill.failure || (is_latest && has_grown))) {
        return false;
    }
    sample->tried_count = sample->count;
    sample->tried_ns = age_ns;
    return true;
}

/* Without a temporary file, the sample is what fitted in memory. */
static void replay(struct gt_step_sample *sample,
                   void (*take)(void *user, const struct gt_step_event *event), void *user) {
    struct gt_step_event block[BLOCK_EVENTS];
    sample->spill.failure = 0;
    for (uint64_t done = 0; done < sample->count; done += BLOCK_EVENTS) {
        uint64_t count = gt_min(sample->count - done, BLOCK_EVENTS);
        const struct gt_step_event *events = count == BLOCK_EVENTS ? block : sample->block;
        if (events == block &&
            !gt_spill_read(&sample->spill, done * sizeof *block, block, sizeof block)) {
            return;
        }
        for (uint64_t i = 0; i < count; i++) {
            take(user, &events[i]);
        }
    }
}

static void give_to_finder(void *user, const struct gt_step_event *event) {
    struct gt_step_finder *finder = user;
    finder->has_window |= event->kind == GT_EVENT_WINDOW_OPENS && !finder->events.launches;
    if (!is_range_start(event)) {
        gt_step_events_add(&finder->events, event);
    }
}

static void give_to_tracker(void *steps, const struct gt_step_event *event) {
    track(steps, event);
}

static struct gt_step_finder *finder_of_sample(struct gt_live_steps *steps) {
    struct gt_step_finder *finder = gt_step_finder_new(steps->range, steps->sites);
    finder->has_window = steps->sample.lacks_start;
    gt_step_events_copy_symbols(&finder->events, &steps->events);
    replay(&steps->sample, give_to_finder, finder);
    return finder;
}

/* Takes the finder's first `count` steps, except those whose time has been counted. */
static void take_found(struct gt_live_steps *steps, const struct gt_steps *found, uint64_t count) {
    release_unpaced(steps);
    for (uint64_t i = 0; i < count; i++) {
        const struct gt_loop_step *step = gt_steps_get(found, i);
        if (step->phase != GT_STEP_PARTIAL && step->start_ns >= steps->last_end_ns) {
            add_found(steps, step);
            steps->last_end_ns = step->end_ns;
        }
    }
    steps->beginning = gt_names_add(&steps->beginnings, found->beginning)->text;
}

static void adopt(struct gt_live_steps *steps, const struct gt_step_finder *finder,
                  const struct gt_steps *found) {
    uint64_t first = found->count - UNSURE_STEPS;
    while (first + 1 < found->count && gt_steps_get(found, first)->start_ns < steps->last_end_ns) {
        first++;
    }
    take_found(steps, found, first);
    gt_step_tracker_free(steps->tracker);
    steps->tracker =
        gt_step_tracker_new(finder, &steps->events, gt_steps_get(found, first), take_step, steps);
    steps->loop_ops = finder->loop.ops;
    steps->is_named = finder->loop.traits & NAMED_TRAITS;
    steps->usual_ns = found->typical.figures.ns;
    steps->last_event = steps->event_count;
    replay(&steps->sample, give_to_tracker, steps);
}

static bool is_about(uint64_t a, uint64_t b) {
    return 4 * gt_max(a, b) <= 5 * gt_min(a, b);
}

/* Whether the finder's loop should take the place of the tracker's. A sample that holds only a few
 * steps shows the loops inside them, which should not. */
static bool is_better(const struct gt_live_steps *steps, const struct gt_loop *loop) {
    return !steps->tracker || has_left_loop(steps) ||
           (!is_about(loop->ops, steps->loop_ops) &&
            steps->sample.tracked_steps >= (uint64_t)3 * FEWEST_STEPS);
}

/* Start-up has loops too, such as those of autotuning. They keep turning to new kernels, pause to
 * compile, or are soon over. So a loop must be seen to run evenly for a while, and to be still on.
 */
static bool has_settled(const struct gt_live_steps *steps, const struct gt_steps *found) {
    enum {
        MANY_STEPS = 200,
        MOST_TIMES_USUAL = 4
    };
    uint64_t most_ns = MOST_TIMES_USUAL * found->typical.figures.ns;
    uint64_t count = 0;
    uint64_t ns = 0;
    bool follows_new = true;
    for (uint64_t i = 0; i < found->count; i++) {
        const struct gt_step_figures *figures = &gt_steps_get(found, i)->figures;
        if (!follows_new && !figures->first_launches) {
            count++;
            ns += gt_min(figures->ns, most_ns);
        }
        follows_new = figures->first_launches;
    }
    return count >= FEWEST_STEPS && (ns >= GT_SECOND_NS || count >= MANY_STEPS) &&
           found->end_ns + gt_max(most_ns, GT_SECOND_NS) >= steps->newest_ns;
}

void gt_live_steps_search(struct gt_live_steps *steps, const struct gt_trace *trace) {
    struct gt_step_sample *sample = &steps->sample;
    bool is_full = sample->count >= sample->most || sample->spill.failure;
    struct gt_trace unfinished = *trace;
    unfinished.file.running = true;
    struct gt_step_finder *finder = finder_of_sample(steps);
    struct gt_steps *found = gt_step_finder_finish(finder, &unfinished);
    const struct gt_loop *loop = &finder->loop;
    /* Any other loop may be the layers of a first step, so two tries must agree on it, and the
     * sample goes on growing. */
    bool is_whole = found->count && loop->traits & WHOLE_STEP_TRAITS;
    bool convinces = found->count >= FEWEST_STEPS &&
                     (is_full || ((is_whole || is_about(loop->ops, sample->tried_ops)) &&
                                  has_settled(steps, found)));
    sample->tried_ops = found->count ? loop->ops : 0;
    if (convinces && is_better(steps, loop)) {
        adopt(steps, finder, found);
    }
    if (is_full || (convinces && is_whole)) {
        close_sample(steps);
    }
    gt_steps_free(found);
    gt_step_finder_free(finder);
}

void gt_live_steps_finish(struct gt_live_steps *steps, const struct gt_trace *trace) {
    gt_time_queue_drain(&steps->queue, UINT64_MAX);
    if (steps->tracker && !gt_steps_lack_end(trace)) {
        gt_step_tracker_finish(steps->tracker);
    } else if (!steps->tracker && steps->sample.is_open) {
        struct gt_step_finder *finder = finder_of_sample(steps);
        struct gt_steps *found = gt_step_finder_finish(finder, trace);
        if (found->count) {
            take_found(steps, found, found->count);
        }
        gt_steps_free(found);
        gt_step_finder_free(finder);
    }
    release_unpaced(steps);
}
