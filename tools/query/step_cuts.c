#include "tools/query/step_cuts.h"

#include <stdlib.h>

#include "tools/base/numbers.h"

struct cutter {
    struct gt_step_cuts *cuts;
    struct gt_step_events *events;
    struct gt_loop *loop;
    uint64_t count;       /* of the sequence's items */
    uint64_t first, last; /* the beats that are in the loop */
    uint64_t from, to;    /* the model: a usual period, from its beat to the next */
    uint64_t lead;        /* how many items of a step come before its beat */
    /* How often `first_symbol` comes in a step: up to its beat, and after it. */
    uint64_t leading, trailing;
    /* For each symbol, the number of the latest search that met it. */
    uint64_t *met, searches;
};

static struct gt_sequence_item item_at(const struct cutter *cutter, uint64_t at) {
    return *(const struct gt_sequence_item *)gt_spill_array_get(&cutter->events->sequence, at);
}

static uint32_t symbol_at(const struct cutter *cutter, uint64_t at) {
    return item_at(cutter, at).symbol;
}

static enum gt_presence presence_at(const struct cutter *cutter, uint64_t at) {
    return cutter->loop->presence[symbol_at(cutter, at)];
}

static unsigned traits_at(const struct cutter *cutter, uint64_t at) {
    return cutter->events->symbols[symbol_at(cutter, at)]->traits;
}

static uint64_t beat_at(const struct cutter *cutter, uint64_t index) {
    return gt_loop_beat(cutter->loop, index);
}

/* Returns how many of the loop's usual symbols are in [from, to). */
static uint64_t count_usual(struct cutter *cutter, uint64_t from, uint64_t to) {
    uint64_t count = 0;
    cutter->searches++;
    for (uint64_t at = from; at < to; at++) {
        uint32_t symbol = symbol_at(cutter, at);
        count += cutter->loop->presence[symbol] && cutter->met[symbol] != cutter->searches;
        cutter->met[symbol] = cutter->searches;
    }
    return count;
}

/* Chooses the model: from the middle of the loop on, the period that is nearest to the usual. */
static void find_model(struct cutter *cutter) {
    uint64_t least = UINT64_MAX;
    uint64_t usual = cutter->loop->period;
    for (uint64_t i = (cutter->last + 1) / 2; i <= cutter->last && least; i++) {
        uint64_t from = beat_at(cutter, i - 1);
        uint64_t to = beat_at(cutter, i);
        uint64_t difference = gt_max(to - from, usual) - gt_min(to - from, usual);
        if (difference < least) {
            least = difference;
            cutter->from = from;
            cutter->to = to;
        }
    }
}

/* Leaves out the beats at either end that are not in the loop: start-up may use the same kernel. */
static void trim(struct cutter *cutter) {
    uint64_t usual = count_usual(cutter, cutter->from, cutter->to);
    while (beat_at(cutter, cutter->first) < cutter->from) {
        uint64_t beat = beat_at(cutter, cutter->first);
        uint64_t next = beat_at(cutter, cutter->first + 1);
        if (2 * count_usual(cutter, beat, next) > usual) {
            break;
        }
        cutter->first++;
    }
    while (beat_at(cutter, cutter->last) > cutter->to) {
        uint64_t before = beat_at(cutter, cutter->last - 1);
        if (2 * count_usual(cutter, before + 1, beat_at(cutter, cutter->last) + 1) > usual) {
            break;
        }
        cutter->last--;
    }
}

/* How far the items on one side of a beat agree with the model. */
struct match {
    uint64_t model, own; /* the furthest positions that agree */
};

/* Compares outwards from `beat`; `way` is 1 or -1. Symbols that vary may be passed over. */
static struct match match_model(const struct cutter *cutter, uint64_t beat, uint64_t way) {
    struct match match = {way == 1 ? cutter->from : cutter->to, beat};
    uint64_t model = match.model + way;
    uint64_t own = beat + way;
    while (model > cutter->from && model < cutter->to && own < cutter->count) {
        enum gt_presence expected = presence_at(cutter, model);
        enum gt_presence found = presence_at(cutter, own);
        if (expected && symbol_at(cutter, model) == symbol_at(cutter, own)) {
            match = (struct match){model, own};
            model += way;
            own += way;
        } else if (found != GT_FIXED && found <= expected) {
            own += way;
        } else if (expected != GT_FIXED) {
            model += way;
        } else {
            break;
        }
        /* Far from the last match, a symbol is the same only by chance. */
        if ((own - match.own) * way > cutter->to - cutter->from) {
            break;
        }
    }
    return match;
}

static uint64_t next_usual(const struct cutter *cutter, uint64_t at) {
    while (at < cutter->to && !presence_at(cutter, at)) {
        at++;
    }
    return at;
}

/* Returns the position in the model, after `from` and up to `to`, at which a step begins. */
static uint64_t find_beginning(const struct cutter *cutter) {
    const struct gt_step_cuts *cuts = cutter->cuts;
    if (cuts->lacks_start && cuts->lacks_end) {
        /* Neither end tells. A host usually pauses longest between steps. */
        uint64_t best = cutter->to;
        for (uint64_t at = cutter->from + 1; at < cutter->to; at++) {
            best = item_at(cutter, at).pause_ns > item_at(cutter, best).pause_ns ? at : best;
        }
        return traits_at(cutter, cutter->to) & GT_IS_CALLED_STEP ? cutter->to
                                                                 : next_usual(cutter, best);
    }
    struct match tail = match_model(cutter, beat_at(cutter, cutter->last), 1);
    uint64_t by_tail = next_usual(cutter, tail.model + 1);
    uint64_t by_head = match_model(cutter, beat_at(cutter, cutter->first), UINT64_MAX).model;
    if (cuts->lacks_end) {
        return by_head;
    }
    /* If the two overlap by more than chance would give, the program went on to do the first part
     * of a step again, as a final evaluation does. */
    bool goes_on = !cuts->lacks_start && by_head + 2 < by_tail && tail.own + 1 < cutter->count;
    return goes_on && !(traits_at(cutter, by_tail) & GT_IS_RANGE) ? by_head : by_tail;
}

/* Goes back from `end` to `limit` at most, until it has passed `wanted` of the step's first symbol.
 * Returns the position of the last that it passed, or `end` if there was none. */
static uint64_t go_back(const struct cutter *cutter, uint64_t end, uint64_t limit,
                        uint64_t wanted) {
    uint64_t start = end;
    for (uint64_t at = end; wanted && at-- > limit;) {
        if (symbol_at(cutter, at) == cutter->cuts->first_symbol) {
            start = at;
            wanted--;
        }
    }
    return start;
}

static void add_start(struct cutter *cutter, uint64_t at) {
    gt_spill_array_add(&cutter->cuts->starts, &at);
}

/* Adds the first step. The very first iteration often lacks the beat, as it does things its own
 * way, so one more is looked for before it. */
static void cut_head(struct cutter *cutter) {
    uint64_t beat = beat_at(cutter, cutter->first);
    uint64_t start = gt_min(go_back(cutter, beat + 1, 0, cutter->leading), beat);
    uint64_t earlier = go_back(cutter, start, 0, cutter->leading + cutter->trailing);
    if (cutter->cuts->lacks_start) {
        uint64_t period = cutter->to - cutter->from;
        if (start && start < 2 * period) {
            add_start(cutter, 0);
        }
        cutter->cuts->is_first_partial =
            start < 2 * period && (start ? start < period : beat < cutter->lead);
    } else if (4 * count_usual(cutter, earlier, start) >
               3 * count_usual(cutter, cutter->from, cutter->to)) {
        add_start(cutter, earlier);
    }
    add_start(cutter, start);
}

/* Finds where the last step ends, and adds the step that the trace breaks off in. */
static void cut_tail(struct cutter *cutter, uint64_t beginning) {
    struct gt_step_cuts *cuts = cutter->cuts;
    uint64_t beat = beat_at(cutter, cutter->last);
    uint64_t period = cutter->to - cutter->from;
    count_usual(cutter, beat_at(cutter, gt_min(cutter->first + 1, cutter->last)), beat);
    struct cutter within_step = *cutter;
    within_step.to = beginning;
    struct match match = match_model(&within_step, beat, 1);
    /* What some earlier steps did too, such as saving a checkpoint, is a part of the last. */
    cuts->end = match.own + 1;
    while (cuts->end < cutter->count && !presence_at(cutter, cuts->end) &&
           cutter->met[symbol_at(cutter, cuts->end)] == cutter->searches) {
        cuts->end++;
    }
    if (cuts->lacks_end && cutter->count - cuts->end < 2 * period) {
        bool is_whole = next_usual(cutter, match.model + 1) >= beginning;
        bool has_next = is_whole && count_usual(cutter, cuts->end, cutter->count);
        if (has_next) {
            add_start(cutter, cuts->end);
        }
        cuts->is_last_partial = has_next || !is_whole;
        cuts->end = cuts->is_last_partial ? cutter->count : cuts->end;
    }
}

static void cut_loop(struct cutter *cutter) {
    struct gt_step_cuts *cuts = cutter->cuts;
    find_model(cutter);
    trim(cutter);
    uint64_t beginning = find_beginning(cutter);
    cuts->first_symbol = symbol_at(cutter, beginning);
    cutter->lead = cutter->to - beginning;
    for (uint64_t at = cutter->from + 1; at <= cutter->to; at++) {
        *(at < beginning ? &cutter->trailing : &cutter->leading) +=
            symbol_at(cutter, at) == cuts->first_symbol;
    }
    cut_head(cutter);
    /* A step may begin with an inner loop whose length varies. */
    bool takes_all = cutter->loop->presence[cuts->first_symbol] != GT_FIXED && !cutter->trailing;
    for (uint64_t i = cutter->first + 1; i <= cutter->last; i++) {
        uint64_t limit = beat_at(cutter, i - 1) + 1;
        uint64_t beat = beat_at(cutter, i);
        uint64_t start = go_back(cutter, beat + 1, limit, takes_all ? UINT64_MAX : cutter->leading);
        add_start(cutter,
                  start <= beat ? start : gt_max(limit, gt_saturating_sub(beat, cutter->lead)));
    }
    cut_tail(cutter, beginning);
    cutter->from = beginning;
}

/* Each instance of the user's range begins a step. step_times.c ends the last one with its range.
 */
static void cut_at_beats(struct cutter *cutter) {
    for (uint64_t i = 0; i <= cutter->last; i++) {
        add_start(cutter, beat_at(cutter, i));
    }
    cutter->from = beat_at(cutter, cutter->last / 2);
    cutter->cuts->first_symbol = symbol_at(cutter, cutter->from);
    cutter->cuts->end = cutter->count;
}

void gt_step_cuts_find(struct gt_step_cuts *cuts, struct gt_step_events *events,
                       struct gt_loop *loop) {
    struct cutter cutter = {.cuts = cuts,
                            .events = events,
                            .loop = loop,
                            .count = events->sequence.count,
                            .last = loop->beats.count - 1,
                            .met = gt_alloc(events->symbol_count * sizeof(uint64_t))};
    cuts->starts.row_bytes = sizeof(uint64_t);
    if (!cutter.last || traits_at(&cutter, beat_at(&cutter, 0)) & GT_IS_CHOSEN) {
        cut_at_beats(&cutter);
    } else {
        cut_loop(&cutter);
    }
    for (uint64_t at = cutter.from; at < cutter.count && !cuts->first_op; at++) {
        cuts->first_op = traits_at(&cutter, at) & GT_IS_RANGE ? 0 : symbol_at(&cutter, at);
    }
    free(cutter.met);
}
