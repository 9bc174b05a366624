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
    bool has_varied_lead; /* a step begins with an inner loop whose length varies */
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
    uint64_t usual = cutter->loop->items;
    for (uint64_t i = gt_min(gt_max(cutter->loop->middle, 1), cutter->last);
         i <= cutter->last && least; i++) {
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

/* Each of the next three returns a position in the model, after `from` and up to `to`. This one is
 * where the host paused longest, which is usually between steps. */
static uint64_t beginning_by_pause(const struct cutter *cutter) {
    uint64_t best = cutter->to;
    uint32_t longest_ns = 0;
    for (uint64_t at = cutter->from + 1; at <= cutter->to; at++) {
        uint32_t ns = item_at(cutter, at).pause_ns;
        best = ns > longest_ns ? at : best;
        longest_ns = ns > longest_ns ? ns : longest_ns;
    }
    return next_usual(cutter, best);
}

/* Where the first step began. Start-up seldom runs the loop's own Python lines, so the first of
 * those is enough. But it may well use the same kernels. */
static uint64_t beginning_by_head(const struct cutter *cutter) {
    uint64_t beat = beat_at(cutter, cutter->first);
    uint64_t first = 0;
    while (first < beat && !presence_at(cutter, first)) {
        first++;
    }
    const struct gt_symbol *symbol = cutter->events->symbols[symbol_at(cutter, first)];
    bool has_line = symbol->range || (symbol->index && symbol->op.call.place->origin);
    for (uint64_t at = cutter->from + 1; has_line && at <= cutter->to; at++) {
        if (symbol_at(cutter, at) == symbol->index) {
            return at;
        }
    }
    struct match match = match_model(cutter, beat, UINT64_MAX);
    /* If a whole period agrees, an iteration that lacks the beat may have come before. */
    if (match.model == cutter->from + 1 && match.own &&
        symbol_at(cutter, match.own - 1) == symbol_at(cutter, cutter->from)) {
        match = match_model(cutter, match.own - 1, UINT64_MAX);
    }
    return match.model;
}

static uint64_t find_beginning(const struct cutter *cutter) {
    const struct gt_step_cuts *cuts = cutter->cuts;
    if (cuts->lacks_end) {
        return traits_at(cutter, cutter->to) & GT_IS_CALLED_STEP ? cutter->to
               : cuts->lacks_start                               ? beginning_by_pause(cutter)
                                                                 : beginning_by_head(cutter);
    }
    struct match tail = match_model(cutter, beat_at(cutter, cutter->last), 1);
    uint64_t by_tail = next_usual(cutter, tail.model + 1);
    if (cuts->lacks_start || traits_at(cutter, by_tail) & GT_IS_ENCLOSING) {
        return by_tail;
    }
    /* The two ends disagree if the first step began in another way, as before a graph is captured;
     * or if the program went on to do the first part of a step again, as a final evaluation does.
     */
    uint64_t by_head = beginning_by_head(cutter);
    unsigned again = 0;
    unsigned rest = 0;
    uint64_t again_count = 0;
    for (uint64_t at = cutter->from + 1; at <= cutter->to; at++) {
        bool is_again =
            by_head <= by_tail ? at >= by_head && at < by_tail : at >= by_head || at < by_tail;
        *(is_again ? &again : &rest) |= traits_at(cutter, at);
        again_count += is_again;
    }
    bool goes_on = tail.own + 1 < cutter->count && rest & GT_IS_LAUNCH && !(rest & GT_IS_GRAPH);
    bool is_evaluation =
        again_count > 2 && !(again & GT_IS_OPTIMIZER) && (rest & GT_IS_OPTIMIZER || goes_on);
    return is_evaluation ? by_head : by_tail;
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

/* Looks before `end` for the fixed operations that the model has in [from, to), and returns the
 * start of the step in which they are. Returns `end` unless most are there, with a kernel among
 * them. Graphs and optimizers are not looked for, as they start in their own ways. */
static uint64_t reach_back(struct cutter *cutter, uint64_t end, uint64_t from, uint64_t to) {
    uint64_t wanted = 0;
    uint64_t search = ++cutter->searches;
    for (uint64_t at = from; at < to; at++) {
        uint32_t symbol = symbol_at(cutter, at);
        if (presence_at(cutter, at) == GT_FIXED &&
            !(traits_at(cutter, at) & (GT_IS_RANGE | GT_IS_GRAPH | GT_IS_OPTIMIZER))) {
            wanted += cutter->met[symbol] != search;
            cutter->met[symbol] = search;
        }
    }
    uint64_t found = 0;
    uint64_t earliest = end;
    unsigned traits = 0;
    for (uint64_t at = end; found < wanted && at-- > 0;) {
        uint32_t symbol = symbol_at(cutter, at);
        if (cutter->met[symbol] == search) {
            cutter->met[symbol] = 0;
            traits |= traits_at(cutter, at);
            earliest = at;
            found++;
        }
    }
    /* What is missing may be the kernels of an optimizer that was not recognized. */
    bool is_enough =
        cutter->loop->traits & GT_IS_OPTIMIZER ? found == wanted : 3 * found > 2 * wanted;
    if (!(traits & GT_IS_LAUNCH) || !is_enough) {
        return end;
    }
    uint64_t start = go_back(cutter, earliest + 1, 0, 1);
    return start <= earliest ? start : end;
}

/* Adds the first step, which autotuning may make far longer than the others. The very first
 * iteration may also lack the beat, so one more is looked for before it. */
static void cut_head(struct cutter *cutter) {
    uint64_t period = cutter->to - cutter->from;
    uint64_t beat = beat_at(cutter, cutter->first);
    uint64_t start = gt_min(go_back(cutter, beat + 1, 0, cutter->leading),
                            reach_back(cutter, beat, cutter->to - cutter->lead, cutter->to));
    while (cutter->has_varied_lead && start && presence_at(cutter, start - 1) == GT_USUAL) {
        start--;
    }
    if (cutter->cuts->lacks_start) {
        start = beat < cutter->lead ? 0 : start;
        if (start && start < 2 * period) {
            add_start(cutter, 0);
        }
        cutter->cuts->is_first_partial = start ? start < period : beat < cutter->lead;
    } else {
        uint64_t earlier = reach_back(cutter, start, cutter->from, cutter->to);
        if (earlier < start) {
            add_start(cutter, gt_min(earlier, go_back(cutter, start, 0,
                                                      cutter->leading + cutter->trailing)));
        }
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
    bool is_whole = next_usual(cutter, match.model + 1) >= beginning;
    if (!cuts->lacks_end && !is_whole && cuts->starts.count > 1) {
        cuts->end = *(const uint64_t *)gt_spill_array_get(&cuts->starts, --cuts->starts.count);
    } else if (cuts->lacks_end && cutter->count - cuts->end < 2 * period) {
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
    cutter->has_varied_lead =
        cutter->loop->presence[cuts->first_symbol] != GT_FIXED && !cutter->trailing;
    /* A beat that comes before any step's beginning is start-up's, such as a launch that warms the
     * GPU up. */
    uint64_t first = beat_at(cutter, cutter->first);
    cutter->first += !cuts->lacks_start && !(traits_at(cutter, beginning) & GT_IS_RANGE) &&
                     first < cutter->from && go_back(cutter, first + 1, 0, 1) > first;
    cuts->leading = cutter->has_varied_lead ? UINT64_MAX : cutter->leading;
    cut_head(cutter);
    for (uint64_t i = cutter->first + 1; i <= cutter->last; i++) {
        uint64_t limit = beat_at(cutter, i - 1) + 1;
        uint64_t beat = beat_at(cutter, i);
        uint64_t start = go_back(cutter, beat + 1, limit, cuts->leading);
        /* The first step may have the beat twice. */
        if (start <= beat || i > cutter->first + 1) {
            add_start(cutter,
                      start <= beat ? start : gt_max(limit, gt_saturating_sub(beat, cutter->lead)));
        }
    }
    cut_tail(cutter, beginning);
    cutter->from = beginning;
}

/* Each instance of the user's range begins a step. If the range holds only a part of the work, the
 * last step is taken to have as many operations as the one before. step_times.c goes on to the end
 * of the range in any case. */
static void cut_at_beats(struct cutter *cutter) {
    for (uint64_t i = 0; i <= cutter->last; i++) {
        add_start(cutter, beat_at(cutter, i));
    }
    cutter->from = beat_at(cutter, cutter->last / 2);
    cutter->cuts->first_symbol = symbol_at(cutter, cutter->from);
    cutter->cuts->leading = 1;
    uint64_t last = beat_at(cutter, cutter->last);
    cutter->cuts->end = traits_at(cutter, last) & GT_IS_ENCLOSING ? last + 1
                        : cutter->last ? 2 * last - beat_at(cutter, cutter->last - 1)
                                       : cutter->count;
    cutter->cuts->is_last_partial = cutter->cuts->end > cutter->count;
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
