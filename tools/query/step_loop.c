#include "tools/query/step_loop.h"

#include <stdlib.h>

#include "tools/base/numbers.h"

enum {
    MOST_PAIRS = 1 << 17,
    FEWEST_BEATS = 3,
    /* With fewer beats than this, periods are often alike by chance, so they must be equal. */
    MANY_BEATS = 12,
    MOST_LEVELS = 8,
};

/* A possible beat: `symbol`, when it comes directly after `before`. A pair finds the loop in which
 * every kernel runs several times. */
struct beat {
    uint32_t symbol;
    int32_t before;
    bool is_named; /* it is known to mark a step, so its periods may differ */
    uint64_t count, first;
    struct point {
        uint64_t position; /* counts operations only, as the ranges around them may vary */
        uint64_t items, clock_ns, launches, first_launches;
    } last;
    uint64_t last_period, last_ns;
    /* Periods that have a launch, and are about as long as the one before. */
    uint64_t regular, regular_ops, regular_items, equal;
    /* The time of the regular periods in which no kernel is new: in all, in the latest unbroken run
     * of them, and in the longest run. */
    uint64_t total_ns;
    struct run {
        uint64_t ns;
        uint64_t from, to;              /* positions */
        uint64_t first_beat, last_beat; /* counted from 0 */
    } run, longest;
};

struct search {
    struct gt_step_events *events;
    int64_t thread;     /* the only thread to look at, or GT_ANY_THREAD */
    struct beat *beats; /* first one for each symbol, and then the pairs */
    size_t count, capacity;
    struct gt_idmap pairs; /* each one's index in `beats` */
};

static void count_beat(struct beat *beat, const struct point *now) {
    if (beat->count++) {
        uint64_t period = now->position - beat->last.position;
        uint64_t ns = now->clock_ns - beat->last.clock_ns;
        uint64_t longer = gt_max(period, beat->last_period);
        uint64_t change = longer - gt_min(period, beat->last_period);
        bool is_regular =
            now->launches > beat->last.launches && (beat->is_named || change <= longer / 4);
        if (is_regular) {
            beat->regular++;
            beat->regular_ops += period;
            beat->regular_items += now->items - beat->last.items;
            beat->equal += change <= longer / 64;
        }
        if (now->first_launches > beat->last.first_launches) {
            beat->run = (struct run){.from = now->position, .first_beat = beat->count - 1};
        } else if (is_regular) {
            /* The shorter of two periods, so that one long pause counts for nothing. */
            uint64_t weight_ns = gt_min(ns, beat->last_ns) + 1;
            beat->total_ns += weight_ns;
            beat->run.ns += weight_ns;
            beat->run.to = now->position;
            beat->run.last_beat = beat->count - 1;
        }
        beat->longest = beat->run.ns > beat->longest.ns ? beat->run : beat->longest;
        beat->last_period = period;
        beat->last_ns = ns;
    } else {
        beat->first = beat->run.from = now->position;
    }
    beat->last = *now;
}

static void count_pair(struct search *search, int32_t before, uint32_t symbol,
                       const struct point *now) {
    uint64_t key = (uint64_t)(uint32_t)before << 32 | symbol;
    size_t *index = gt_idmap_get(&search->pairs, key);
    if (!index && search->pairs.count < MOST_PAIRS) {
        index = gt_item_for(&search->pairs, key, sizeof *index);
        *index = search->count++;
        search->beats =
            gt_reserve(search->beats, &search->capacity, search->count, sizeof *search->beats);
        search->beats[*index] = (struct beat){
            .symbol = symbol, .before = before, .is_named = before == GT_AFTER_NO_OPTIMIZER};
    }
    if (index) {
        count_beat(&search->beats[*index], now);
    }
}

static unsigned traits_of(const struct search *search, uint32_t symbol) {
    return search->events->symbols[symbol]->traits;
}

static bool is_looked_at(const struct search *search, const struct gt_sequence_item *item) {
    return search->thread == GT_ANY_THREAD || item->thread == search->thread;
}

static void count_beats(struct search *search) {
    struct gt_spill_array *sequence = &search->events->sequence;
    search->count = search->events->symbol_count;
    search->beats = gt_reserve(NULL, &search->capacity, search->count, sizeof *search->beats);
    for (uint32_t i = 0; i < search->count; i++) {
        search->beats[i] = (struct beat){.symbol = i,
                                         .before = GT_AFTER_ANYTHING,
                                         .is_named = traits_of(search, i) & GT_IS_CALLED_STEP};
    }
    struct point now = {0};
    struct gt_optimizer_watch watch = {0};
    uint32_t before = 0;
    for (uint64_t at = 0; at < sequence->count; at++) {
        const struct gt_sequence_item *item = gt_spill_array_get(sequence, at);
        now.clock_ns += item->pace_ns;
        if (!is_looked_at(search, item)) {
            continue;
        }
        unsigned traits = traits_of(search, item->symbol);
        now.items = at;
        if (traits & GT_IS_RANGE) {
            if (traits & (GT_IS_ENCLOSING | GT_IS_CHOSEN)) {
                count_beat(&search->beats[item->symbol], &now);
            }
            continue;
        }
        now.position++;
        now.launches += traits & GT_IS_LAUNCH;
        now.first_launches += item->is_first;
        if (item->symbol) {
            count_beat(&search->beats[item->symbol], &now);
        }
        if (item->symbol && before) {
            count_pair(search, (int32_t)before, item->symbol, &now);
        }
        if (gt_begins_optimizer(&watch, traits)) {
            count_pair(search, GT_AFTER_NO_OPTIMIZER, item->symbol, &now);
        }
        before = item->symbol;
    }
}

static bool is_regular(const struct beat *beat) {
    if (beat->count < FEWEST_BEATS || !beat->regular) {
        return false;
    }
    return beat->is_named || beat->count >= MANY_BEATS
               ? 2 * beat->regular + 2 >= beat->count
               : beat->equal && 2 * beat->equal + 3 >= beat->count;
}

static uint64_t period_of(const struct beat *beat) {
    return beat->regular ? gt_div_round_up(beat->regular_ops, beat->regular) : 1;
}

/* Autotuning repeats launches too, but keeps turning to new kernels. So what counts most is the
 * longest time without a new one. A loop that compiles in every iteration is the last choice. */
static uint64_t weight_of(const struct beat *beat) {
    return beat->longest.ns + beat->total_ns / 16 + (beat->count >= MANY_BEATS ? beat->regular : 0);
}

/* Whether `beat` belongs to a loop that is inside or around that of `main`, or to the same one. */
static bool is_related(const struct beat *beat, const struct beat *main) {
    return is_regular(beat) && 4 * weight_of(beat) >= weight_of(main) &&
           beat->first <= (main->longest.ns ? main->longest.to : main->last.position) &&
           beat->last.position >= (main->longest.ns ? main->longest.from : main->first);
}

/* Of two beats of one loop, the better misses fewer iterations and occurs less outside them. */
static bool is_better(const struct beat *beat, const struct beat *other) {
    return !other || 3 * beat->regular + other->count > 3 * other->regular + beat->count;
}

/* Returns the best beat of the outermost related loop whose period is below `limit`, or NULL. */
static const struct beat *next_level(const struct search *search, const struct beat *main,
                                     uint64_t limit) {
    uint64_t longest = 0;
    const struct beat *best = NULL;
    for (const struct beat *beat = search->beats; beat < search->beats + search->count; beat++) {
        if (is_related(beat, main) && period_of(beat) < limit) {
            longest = gt_max(longest, period_of(beat));
        }
    }
    for (const struct beat *beat = search->beats; beat < search->beats + search->count; beat++) {
        if (is_related(beat, main) && period_of(beat) < limit &&
            3 * period_of(beat) > 2 * longest && is_better(beat, best)) {
            best = beat;
        }
    }
    return best;
}

/* Returns the beat of the busiest optimizer or of the outermost range that is called a step,
 * whichever is further out; or NULL. */
static const struct beat *named_beat(const struct search *search, const struct beat *main) {
    const struct beat *optimizer = NULL;
    const struct beat *range = NULL;
    for (const struct beat *beat = search->beats; beat < search->beats + search->count; beat++) {
        if (!beat->is_named || !is_related(beat, main)) {
            continue;
        }
        if (beat->before == GT_AFTER_NO_OPTIMIZER) {
            optimizer = !optimizer || beat->count > optimizer->count ? beat : optimizer;
        } else if (!range || beat->count < range->count ||
                   (beat->count == range->count && beat->first < range->first)) {
            range = beat;
        }
    }
    return optimizer && (!range || 2 * period_of(optimizer) > 3 * period_of(range)) ? optimizer
                                                                                    : range;
}

/* How often a symbol has occurred in the periods so far. */
struct tally {
    uint64_t period, count, earlier_count; /* the latest period that has it, counted from 1 */
    uint64_t periods, equal_periods;
};

static void close_period(struct tally *tally) {
    tally->periods += tally->count > 0;
    tally->equal_periods += tally->count && tally->count == tally->earlier_count;
    tally->earlier_count = tally->count;
    tally->count = 0;
}

static void describe_loop(struct gt_loop *loop, const struct search *search,
                          const struct beat *beat) {
    struct gt_step_events *events = search->events;
    struct tally *tallies = gt_alloc(events->symbol_count * sizeof *tallies);
    struct gt_optimizer_watch watch = {0};
    uint32_t before = 0;
    /* Start-up may have the beat too, so what is usual comes from the longest run if it can. */
    bool has_run = beat->longest.last_beat - beat->longest.first_beat >= MANY_BEATS;
    uint64_t first = has_run ? beat->longest.first_beat : 0;
    uint64_t periods =
        has_run ? beat->longest.last_beat - first : gt_saturating_sub(beat->count, 1);
    *loop = (struct gt_loop){.beat = {beat->symbol, beat->before, search->thread},
                             .beats.row_bytes = sizeof(uint64_t),
                             .presence = gt_alloc(events->symbol_count),
                             .middle = first + (periods + 1) / 2,
                             .is_even = beat->equal + FEWEST_BEATS + 1 >= beat->count &&
                                        beat->count >= MANY_BEATS,
                             .ops = period_of(beat),
                             .items = beat->regular_items / gt_max(beat->regular, 1)};
    for (uint64_t at = 0; at < events->sequence.count; at++) {
        const struct gt_sequence_item *item = gt_spill_array_get(&events->sequence, at);
        if (!is_looked_at(search, item)) {
            continue;
        }
        bool begins = gt_begins_optimizer(&watch, traits_of(search, item->symbol));
        if (item->symbol == beat->symbol &&
            (beat->before == GT_AFTER_ANYTHING || beat->before == (int32_t)before ||
             (beat->before == GT_AFTER_NO_OPTIMIZER && begins))) {
            gt_spill_array_add(&loop->beats, &at);
        }
        before = traits_of(search, item->symbol) & GT_IS_RANGE ? before : item->symbol;
        struct tally *tally = &tallies[item->symbol];
        if (loop->beats.count > first && loop->beats.count <= first + periods) {
            if (tally->period != loop->beats.count) {
                close_period(tally);
                tally->period = loop->beats.count;
            }
            tally->count++;
        }
    }
    for (size_t i = 1; i < events->symbol_count; i++) {
        struct tally *tally = &tallies[i];
        close_period(tally);
        if (tally->periods && 4 * tally->periods >= 3 * periods) {
            loop->presence[i] = 4 * (tally->equal_periods + 1) >= 3 * periods ? GT_FIXED : GT_USUAL;
            loop->traits |= traits_of(search, (uint32_t)i);
        }
    }
    free(tallies);
}

/* Whether the outer of two loops is only what a program does every so many steps, such as logging,
 * evaluation or a new epoch. Otherwise the inner one is a part of a step, such as its layers. */
static bool is_occasional(const struct search *search, const struct gt_loop *outer,
                          const struct gt_loop *inner) {
    enum {
        MANY_TRIPS = 10
    };
    unsigned own = 0;
    bool has_fixed_trips = false;
    for (uint32_t i = 0; i < search->events->symbol_count; i++) {
        own |= outer->presence[i] && !inner->presence[i] ? traits_of(search, i) : 0;
        has_fixed_trips |= outer->presence[i] == GT_FIXED && inner->presence[i];
    }
    /* If all inner iterations are equally long, the outer loop only takes turns among shapes or
     * buffers. */
    bool takes_turns =
        inner->is_even && inner->traits & (GT_IS_UPLOAD | GT_IS_DOWNLOAD) && own & GT_IS_LAUNCH;
    if (!has_fixed_trips || takes_turns) {
        return true;
    }
    uint64_t trips = outer->ops / inner->ops;
    bool is_rare = trips > outer->beats.count;
    if (!(own & (GT_IS_LAUNCH | GT_IS_UPLOAD))) {
        return is_rare || !(own & GT_IS_ENCLOSING);
    }
    /* A layer seldom has an input or a graph of its own, or returns a result. */
    return trips >= MANY_TRIPS * outer->beats.count ||
           (trips >= MANY_TRIPS && (inner->traits & (GT_IS_UPLOAD | GT_IS_GRAPH) ||
                                    (is_rare && inner->traits & GT_IS_DOWNLOAD)));
}

static void choose_loop(struct gt_loop *loop, const struct search *search) {
    const struct beat *main = NULL;
    for (const struct beat *beat = search->beats; beat < search->beats + search->count; beat++) {
        if (is_regular(beat) && (!main || weight_of(beat) > weight_of(main))) {
            main = beat;
        }
    }
    if (!main || !weight_of(main)) {
        return;
    }
    const struct beat *named = named_beat(search, main);
    describe_loop(loop, search, named ? named : next_level(search, main, UINT64_MAX));
    for (int level = 0; !named && level < MOST_LEVELS; level++) {
        const struct beat *beat = next_level(search, main, gt_div_round_up(2 * loop->ops, 3));
        if (!beat) {
            break;
        }
        struct gt_loop inner;
        describe_loop(&inner, search, beat);
        if (!is_occasional(search, loop, &inner)) {
            gt_loop_free(&inner);
            break;
        }
        struct gt_loop outer = *loop;
        *loop = inner;
        gt_loop_free(&outer);
    }
}

static void search_thread(struct gt_loop *loop, struct gt_step_events *events, int64_t thread,
                          bool is_chosen) {
    struct search search = {.events = events, .thread = thread};
    count_beats(&search);
    for (uint32_t i = 0; is_chosen && i < events->symbol_count; i++) {
        if (traits_of(&search, i) & GT_IS_CHOSEN) {
            describe_loop(loop, &search, &search.beats[i]);
        }
    }
    if (!is_chosen) {
        choose_loop(loop, &search);
    }
    gt_idmap_clear(&search.pairs, free);
    free(search.beats);
}

/* Returns the thread with the most items, or GT_ANY_THREAD if it has them all. */
static int64_t busiest_thread(struct gt_spill_array *sequence) {
    struct gt_idmap counts = {0};
    int64_t busiest = GT_ANY_THREAD;
    uint64_t most = 0;
    for (uint64_t at = 0; at < sequence->count; at++) {
        const struct gt_sequence_item *item = gt_spill_array_get(sequence, at);
        uint64_t *count = gt_item_for(&counts, item->thread, sizeof *count);
        if (++*count > most) {
            most = *count;
            busiest = item->thread;
        }
    }
    gt_idmap_clear(&counts, free);
    return most < sequence->count ? busiest : GT_ANY_THREAD;
}

void gt_loop_find(struct gt_loop *loop, struct gt_step_events *events, bool is_chosen) {
    *loop = (struct gt_loop){0};
    search_thread(loop, events, GT_ANY_THREAD, is_chosen);
    /* Threads that each run a loop at their own pace have no rhythm together. */
    int64_t thread =
        loop->presence || is_chosen ? GT_ANY_THREAD : busiest_thread(&events->sequence);
    if (thread != GT_ANY_THREAD) {
        search_thread(loop, events, thread, false);
    }
}

void gt_loop_free(struct gt_loop *loop) {
    gt_spill_array_free(&loop->beats);
    free(loop->presence);
    *loop = (struct gt_loop){0};
}
