#include "tools/live/step_tracker.h"

#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/base/numbers.h"
#include "tools/query/step_times.h"

/* What a symbol is to the loop. */
enum role {
    KNOWN = 1,
    USUAL = 2,
    BEAT = 4,
    BEFORE_BEAT = 8,
    FIRST = 16,
};

/* A point at which a step may end and the next begin. The counts are those since the start. */
struct cut {
    uint64_t call_ns; /* of the next step's first event */
    uint64_t host_ns, gpu_ns;
    uint64_t waits, wait_ns, spans, untimed;
};

struct gt_step_tracker {
    const struct gt_step_events *events;
    struct gt_sites *sites;
    void (*take)(void *user, const struct gt_loop_step *step);
    void *user;

    struct gt_beat beat;
    uint64_t leading;
    struct gt_idmap roles_by_key;
    uint8_t new_graph_roles; /* if the program builds its graph anew in each step */
    uint8_t *roles;          /* by symbol */
    bool *in_loop;           /* by stream */
    size_t role_capacity, stream_capacity;

    struct gt_optimizer_watch watch;
    unsigned previous_roles;
    struct cut now;
    /* A ring of the points before the step's first symbol, in its latest instances. */
    struct cut *cuts;
    size_t cut_capacity;
    uint64_t cut_count; /* since the last beat */

    struct cut begun; /* where the present step began */
    uint64_t start_ns;
    uint64_t ignored_until_ns; /* the end of the first step's calls */
    uint64_t opened_ns;        /* when recording last began again */
    /* Where the present step would end if it were the last. */
    struct cut last;
    bool awaits_last_wait;
};

struct gt_step_tracker *gt_step_tracker_new(const struct gt_step_finder *finder,
                                            const struct gt_step_events *events,
                                            const struct gt_loop_step *first,
                                            void (*take)(void *user, const struct gt_loop_step *),
                                            void *user) {
    struct gt_step_tracker *tracker = gt_alloc(sizeof *tracker);
    const struct gt_loop *loop = &finder->loop;
    *tracker = (struct gt_step_tracker){.events = events,
                                        .sites = finder->sites,
                                        .take = take,
                                        .user = user,
                                        .beat = loop->beat,
                                        .leading = gt_max(finder->cuts.leading, 1),
                                        .start_ns = first->start_ns,
                                        .begun.host_ns = first->host_start_ns,
                                        .ignored_until_ns = first->host_end_ns};
    for (uint32_t i = 1; i < finder->events.symbol_count; i++) {
        const struct gt_symbol *symbol = events->symbols[i];
        unsigned roles = (loop->presence[i] ? USUAL : 0) | (i == loop->beat.symbol ? BEAT : 0) |
                         ((int32_t)i == loop->beat.before ? BEFORE_BEAT : 0) |
                         (i == finder->cuts.first_symbol ? FIRST : 0);
        if (roles) {
            *(uint8_t *)gt_item_for(&tracker->roles_by_key, gt_symbol_key(symbol, finder->sites),
                                    1) |= (uint8_t)roles;
        }
        if (symbol->traits & GT_IS_GRAPH && symbol->count == 1) {
            tracker->new_graph_roles |= (uint8_t)roles;
        }
    }
    return tracker;
}

void gt_step_tracker_free(struct gt_step_tracker *tracker) {
    if (tracker) {
        gt_idmap_clear(&tracker->roles_by_key, free);
        free(tracker->roles);
        free(tracker->in_loop);
        free(tracker->cuts);
        free(tracker);
    }
}

static unsigned roles_of(struct gt_step_tracker *tracker, uint32_t index) {
    if (index >= tracker->role_capacity || !tracker->roles[index]) {
        const struct gt_symbol *symbol = tracker->events->symbols[index];
        const uint8_t *roles =
            gt_idmap_get(&tracker->roles_by_key, gt_symbol_key(symbol, tracker->sites));
        tracker->roles = gt_reserve(tracker->roles, &tracker->role_capacity, index + 1, 1);
        tracker->roles[index] = KNOWN | (roles ? *roles : 0);
        tracker->roles[index] |= symbol->traits & GT_IS_GRAPH ? tracker->new_graph_roles : 0;
    }
    return tracker->roles[index];
}

/* A step in which recording began again is partial, and is not passed on. */
static void end_step(struct gt_step_tracker *tracker, const struct cut *cut) {
    const struct cut *begun = &tracker->begun;
    struct gt_loop_step step = {
        .start_ns = tracker->start_ns,
        .end_ns = gt_max(tracker->start_ns, gt_max(cut->host_ns, cut->gpu_ns)),
        .has_spans = cut->spans > begun->spans,
        .figures = {.waits = cut->waits - begun->waits, .wait_ns = cut->wait_ns - begun->wait_ns}};
    step.figures.ns = step.end_ns - step.start_ns;
    step.figures.shares_ns[GT_SHARE_UNKNOWN] = cut->untimed > begun->untimed ? step.figures.ns : 0;
    if (tracker->opened_ns <= begun->host_ns) {
        tracker->take(tracker->user, &step);
    }
    tracker->start_ns = step.end_ns;
}

static void add_cut(struct gt_step_tracker *tracker, struct cut cut) {
    if (tracker->leading == UINT64_MAX && tracker->cut_count) {
        return;
    }
    size_t index = tracker->cut_count++ % tracker->leading;
    tracker->cuts = gt_reserve(tracker->cuts, &tracker->cut_capacity, index + 1, sizeof cut);
    tracker->cuts[index] = cut;
}

/* The beat shows that a new step has begun, at the instance of its first symbol that usually begins
 * it. `here` is the point before the beat. */
static void add_beat(struct gt_step_tracker *tracker, struct cut here) {
    uint64_t count = tracker->cut_count;
    const struct cut *cut = !count                      ? &here
                            : count <= tracker->leading ? tracker->cuts
                                                        : &tracker->cuts[count % tracker->leading];
    if (cut->call_ns >= tracker->ignored_until_ns) {
        end_step(tracker, cut);
    }
    tracker->begun = *cut;
    tracker->cut_count = 0;
}

static bool is_beat(struct gt_step_tracker *tracker, const struct gt_step_event *event,
                    unsigned roles) {
    int32_t before = tracker->beat.before;
    bool begins_optimizer =
        before == GT_AFTER_NO_OPTIMIZER &&
        gt_begins_optimizer(&tracker->watch, tracker->events->symbols[event->symbol]->traits);
    bool follows =
        before == GT_AFTER_ANYTHING || begins_optimizer || tracker->previous_roles & BEFORE_BEAT;
    tracker->previous_roles = event->kind == GT_EVENT_RANGE ? tracker->previous_roles : roles;
    return roles & BEAT && follows;
}

/* The host's work before a step's first operation is a part of that step. */
static void look_for_cut(struct gt_step_tracker *tracker, const struct gt_step_event *event,
                         unsigned roles) {
    bool beats = (tracker->beat.thread == GT_ANY_THREAD || tracker->beat.thread == event->thread) &&
                 is_beat(tracker, event, roles);
    if (!beats && !(roles & FIRST)) {
        return;
    }
    struct cut here = tracker->now;
    here.call_ns = event->call_start_ns;
    here.host_ns =
        event->kind == GT_EVENT_RANGE ? here.call_ns : gt_min(here.host_ns, here.call_ns);
    if (roles & FIRST) {
        add_cut(tracker, here);
    }
    if (beats) {
        add_beat(tracker, here);
    }
}

static void end_call(struct gt_step_tracker *tracker, const struct gt_step_event *event) {
    tracker->now.host_ns = gt_max(tracker->now.host_ns, event->call_end_ns);
    tracker->now.waits += event->is_wait;
    tracker->now.wait_ns += event->is_wait ? event->call_end_ns - event->call_start_ns : 0;
}

static void add_op(struct gt_step_tracker *tracker, const struct gt_step_event *event,
                   unsigned roles) {
    if (event->stream >= tracker->stream_capacity) {
        tracker->in_loop = gt_reserve(tracker->in_loop, &tracker->stream_capacity,
                                      (size_t)event->stream + 1, sizeof(bool));
    }
    end_call(tracker, event);
    tracker->now.spans += event->end_ns > 0;
    tracker->now.untimed += !event->end_ns;
    tracker->in_loop[event->stream] |= (roles & USUAL) != 0;
    if (tracker->in_loop[event->stream]) {
        tracker->now.gpu_ns = gt_max(tracker->now.gpu_ns, event->end_ns);
    }
    tracker->awaits_last_wait = roles & USUAL;
    if (roles & USUAL) {
        tracker->last = tracker->now;
    }
}

/* After the last step's work, only a wait for that work belongs to it. */
static void add_wait(struct gt_step_tracker *tracker, const struct gt_step_event *event) {
    const struct cut *last = &tracker->last;
    bool is_prompt = event->call_start_ns <= gt_max(last->host_ns, last->gpu_ns) + GT_LATE_WAIT_NS;
    bool finds_work = last->untimed > tracker->begun.untimed && event->kind == GT_EVENT_SYNC &&
                      event->call_end_ns - event->call_start_ns > GT_LATE_WAIT_NS;
    end_call(tracker, event);
    if (tracker->awaits_last_wait && (is_prompt || finds_work)) {
        tracker->last = tracker->now;
    }
    tracker->awaits_last_wait = false;
}

void gt_step_tracker_add(struct gt_step_tracker *tracker, const struct gt_step_event *event) {
    if (gt_step_event_has_symbol(event)) {
        unsigned roles = roles_of(tracker, event->symbol);
        look_for_cut(tracker, event, roles);
        if (event->kind != GT_EVENT_RANGE) {
            add_op(tracker, event, roles);
        }
    } else if (event->kind == GT_EVENT_WINDOW_OPENS) {
        tracker->opened_ns = tracker->now.host_ns = event->call_start_ns;
    } else if (event->is_wait) {
        add_wait(tracker, event);
    }
}

void gt_step_tracker_end_range(struct gt_step_tracker *tracker, const struct gt_step_event *range) {
    if (roles_of(tracker, range->symbol) & FIRST) {
        tracker->last = tracker->now;
        tracker->last.host_ns = gt_max(tracker->now.host_ns, range->call_end_ns);
    }
}

void gt_step_tracker_finish(struct gt_step_tracker *tracker) {
    if (tracker->last.spans + tracker->last.untimed >
        tracker->begun.spans + tracker->begun.untimed) {
        end_step(tracker, &tracker->last);
    }
}
