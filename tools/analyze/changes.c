#include "tools/analyze/changes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/util/hash.h"
#include "tools/analyze/awaited.h"
#include "tools/base/numbers.h"
#include "tools/model/load/read_trace.h"
#include "tools/query/namer.h"
#include "tools/query/stuck.h"

#define BASELINE_NS INT64_C(60000000000)

enum {
    /* Durations are counted in buckets, four for each doubling. */
    SHORTEST_BITS = 8,
    BUCKETS = 4 * 32,
    /* An occurrence is slow if it is this many buckets above the median: about 1.5 times as long.
     * Without a baseline to show how much it varies, it must be about 8 times as long. */
    SLOW_BUCKETS = 3,
    SLOW_BUCKETS_ALONE = 12,
    FEWEST_FOR_MEDIAN = 5,
    FEWEST_IN_BASELINE = 20, /* calls */
    MORE_OFTEN = 3,
    DWARFED = 20,
    /* A change must cost this long, and this part of the period, up to ENOUGH_NS. */
    LEAST_NS = 1000 * 1000,
    LEAST_PART = 30,
    ENOUGH_NS = 500 * 1000 * 1000,
    POLLS = 10, /* a thread that asks this often whether work is done is waiting for it */
    MOST_ITEMS = 1 << 14,
    MOST_WAITS = 1 << 20,
};

enum side {
    BEFORE,
    WITHIN,
};

/* Some occurrences of one item. */
struct sum {
    double count, ns, squares;
};

struct bucket {
    struct sum sums[2];
    /* The rest describe those within the period. */
    uint64_t start_ns, end_ns;
    const struct gt_site *site, *after;
    const char *ranges;
};

/* What recurs in a program: a call, the host's time before a call, or some work. */
struct item {
    enum gt_change_kind kind;
    const char *name;
    bool is_launch_call;
    bool is_node; /* of a graph; only some of its runs are seen */
    struct sum sums[2];
    double untimed[2];
    struct bucket *buckets[BUCKETS];
};

/* A wait in the period that is long enough to matter. */
struct wait {
    const struct item *item;
    uint64_t start_ns, end_ns;
};

struct reading {
    struct gt_period period;
    struct gt_period whole; /* outside this, a saved part has only a few of the calls */
    bool lacks_start;       /* the trace does not reach back to the start of the process */
    struct gt_sites *sites;
    struct gt_namer namer;
    struct gt_idmap items;
    /* By side: the calls, the operations, and those of them that have no span. */
    double calls[2], ops[2], untimed_ops[2];
    uint64_t first_ns;     /* of the baseline */
    uint64_t open_end_ns;  /* where the unfinished calls and work end, or 0 without any */
    uint64_t last_work_ns; /* the end of the trace's last operation */
    /* The call that returned last, apart from queries, and the queries since then. Its `function`
     * is NULL if there is none. */
    struct gt_call previous, query;
    uint64_t queries;
    struct wait *waits;
    size_t wait_count, wait_capacity;
    /* The listed wait that has grown most: its item or NULL, and its place among the changes. */
    const struct item *worst_wait;
    size_t worst_wait_index;
};

static size_t bucket_of(uint64_t ns) {
    if (!(ns >> SHORTEST_BITS)) {
        return 0;
    }
    unsigned bits = 63 - (unsigned)__builtin_clzll(ns);
    return gt_min(UINT64_C(4) * (bits - SHORTEST_BITS) + (ns >> (bits - 2) & 3), BUCKETS - 1);
}

static bool is_in_trace(const struct reading *reading, uint64_t start_ns, uint64_t end_ns) {
    return (int64_t)end_ns >= reading->whole.start_ns && (int64_t)start_ns < reading->whole.end_ns;
}

/* Returns false if something is neither in the period nor in its baseline. */
static bool side_of(const struct reading *reading, uint64_t start_ns, uint64_t end_ns,
                    enum side *side) {
    *side = (int64_t)end_ns >= reading->period.start_ns ? WITHIN : BEFORE;
    if (!is_in_trace(reading, start_ns, end_ns)) {
        return false;
    }
    return *side == WITHIN ? (int64_t)start_ns < reading->period.end_ns
                           : (int64_t)start_ns + BASELINE_NS >= reading->period.start_ns;
}

static const struct gt_site *line_of(const struct reading *reading, const struct gt_call *call,
                                     const struct gt_kernel *kernel) {
    const struct gt_site *site = gt_sites_find(reading->sites, call->place, kernel);
    return site->is_in_code ? site : NULL;
}

/* Items of one name differ by `variant`. Returns NULL if there are too many items. */
static struct item *item_of(struct reading *reading, enum gt_change_kind kind, const char *name,
                            uint64_t variant) {
    uint64_t key = gt_hash_mix(gt_hash_mix(kind, (uintptr_t)name), variant);
    struct item *item = gt_idmap_get(&reading->items, key);
    if (!item && reading->items.count < MOST_ITEMS) {
        item = gt_item_for(&reading->items, key, sizeof *item);
        item->kind = kind;
        item->name = name;
    }
    return item;
}

static void add_to(struct sum *sum, struct sum more) {
    sum->count += more.count;
    sum->ns += more.ns;
    sum->squares += more.squares;
}

/* Returns the occurrence's bucket if it is within the period, and otherwise NULL. */
static struct bucket *count(struct item *item, enum side side, uint64_t start_ns, uint64_t end_ns) {
    if (!item) {
        return NULL;
    }
    double ns = (double)gt_saturating_sub(end_ns, start_ns);
    struct bucket **slot = &item->buckets[bucket_of((uint64_t)ns)];
    struct bucket *bucket = *slot = *slot ? *slot : gt_alloc(sizeof *bucket);
    add_to(&item->sums[side], (struct sum){1, ns, ns * ns});
    add_to(&bucket->sums[side], (struct sum){1, ns, ns * ns});
    if (side == BEFORE) {
        return NULL;
    }
    bucket->start_ns = bucket->start_ns ? gt_min(bucket->start_ns, start_ns) : start_ns;
    bucket->end_ns = gt_max(bucket->end_ns, end_ns);
    return bucket;
}

static void note_line(const struct gt_site **known, const struct gt_site *site) {
    *known = site ? site : *known;
}

static void count_call(struct reading *reading, enum gt_change_kind kind,
                       const struct gt_call *call, uint64_t start_ns, uint64_t end_ns) {
    enum side side;
    if (!side_of(reading, start_ns, end_ns, &side)) {
        return;
    }
    /* Only some launches have native stacks, so those cannot tell one launch from another. */
    const struct gt_site *site = line_of(reading, call, NULL);
    bool has_stack = kind != GT_CHANGE_HOST && call->function->kind != GT_CALL_LAUNCH &&
                     call->function->kind != GT_CALL_GRAPH;
    struct item *item = item_of(reading, kind, gt_namer_call(&reading->namer, call)->text,
                                site && (site->is_python || has_stack) ? (uintptr_t)site : 0);
    struct bucket *bucket = count(item, side, start_ns, end_ns);
    if (bucket) {
        item->is_launch_call = kind == GT_CHANGE_CALL && !has_stack;
        note_line(&bucket->site, site);
        bucket->ranges = call->place->ranges;
    }
    if (bucket && kind == GT_CHANGE_WAIT && end_ns >= start_ns + LEAST_NS &&
        reading->wait_count < MOST_WAITS) {
        reading->waits = gt_reserve(reading->waits, &reading->wait_capacity,
                                    reading->wait_count + 1, sizeof *reading->waits);
        reading->waits[reading->wait_count++] = (struct wait){item, start_ns, end_ns};
    }
    if (bucket && kind == GT_CHANGE_HOST) {
        note_line(&bucket->after, line_of(reading, &reading->previous, NULL));
    }
    reading->calls[side] += kind != GT_CHANGE_HOST;
    if (side == BEFORE && !reading->first_ns) {
        reading->first_ns = start_ns;
    }
}

/* The host's time is that in which no thread is in a GPU call. A thread in the background may ask
 * now and then whether work is done, so a query does not end that time. */
static void add_call(void *user, const struct gt_call *call) {
    struct reading *reading = user;
    const struct gt_call *previous = &reading->previous;
    if (!is_in_trace(reading, call->start_ns, call->end_ns)) {
        return;
    }
    if (call->function->kind == GT_CALL_QUERY) {
        reading->query = *call;
        reading->queries += call->thread == previous->thread;
        return;
    }
    if (previous->function && call->start_ns > previous->end_ns) {
        bool polls = reading->queries >= POLLS;
        count_call(reading, polls ? GT_CHANGE_WAIT : GT_CHANGE_HOST, polls ? &reading->query : call,
                   previous->end_ns, call->start_ns);
    }
    count_call(reading, call->function->kind == GT_CALL_SYNC ? GT_CHANGE_WAIT : GT_CHANGE_CALL,
               call, call->start_ns, call->end_ns);
    reading->queries = 0;
    if (call->end_ns >= previous->end_ns) {
        reading->previous = *call;
    }
}

static void add_op(void *user, const struct gt_op *op) {
    struct reading *reading = user;
    enum side side;
    reading->last_work_ns = gt_max(reading->last_work_ns, op->end_ns);
    if (op->quality == GT_IN_GRAPH || op->quality == GT_UNFINISHED ||
        !side_of(reading, op->start_ns, op->end_ns, &side)) {
        return;
    }
    bool is_kernel = op->kind == GT_OP_KERNEL || op->kind == GT_OP_GRAPH;
    struct item *item =
        item_of(reading, is_kernel ? GT_CHANGE_KERNEL : GT_CHANGE_COPY,
                gt_namer_op(&reading->namer, op)->text,
                UINT64_C(2) * (is_kernel ? 0 : bucket_of(op->bytes) / 8) + op->is_within_launch);
    if (item) {
        item->is_node = op->is_within_launch;
    }
    reading->ops[side] += !op->is_within_launch;
    if (!gt_op_has_span(op)) {
        reading->untimed_ops[side]++;
        if (item) {
            item->untimed[side]++;
        }
        return;
    }
    struct bucket *bucket = count(item, side, gt_op_held_from_ns(op), gt_op_held_until_ns(op));
    if (bucket) {
        note_line(&bucket->site, line_of(reading, &op->call, op->kernel));
        bucket->ranges = op->call.place->ranges;
    }
}

/* A stream's first timed work that has not finished counts as running since it could start. */
static void add_unfinished(struct reading *reading, const struct gt_stream_end *end,
                           uint64_t now_ns) {
    struct gt_op op = end->open;
    if (end->has_open && op.quality == GT_UNFINISHED) {
        op.quality = GT_MEASURED;
        op.start_ns = gt_max(op.call.end_ns, end->has_finished ? end->finished.end_ns : 0);
        op.end_ns = reading->open_end_ns = gt_max(op.start_ns, now_ns);
        add_op(reading, &op);
    }
}

/* What the host did while recording was off is unknown. */
static void add_window(void *user, bool opened, uint64_t time_ns) {
    (void)opened;
    (void)time_ns;
    ((struct reading *)user)->previous = (struct gt_call){0};
}

static bool has_baseline(const struct reading *reading) {
    return reading->calls[BEFORE] >= FEWEST_IN_BASELINE;
}

static size_t median_bucket(const struct item *item, enum side side) {
    size_t at = 0;
    for (double seen = 0; at + 1 < BUCKETS; at++) {
        seen += item->buckets[at] ? item->buckets[at]->sums[side].count : 0;
        if (2 * seen >= item->sums[side].count) {
            break;
        }
    }
    return at;
}

static struct sum sum_from(const struct item *item, enum side side, size_t first) {
    struct sum sum = {0};
    for (size_t i = first; i < BUCKETS; i++) {
        add_to(&sum, item->buckets[i] ? item->buckets[i]->sums[side] : (struct sum){0});
    }
    return sum;
}

/* Returns by how much `within` exceeds `before` times `scale`, or 0 if chance could explain it. */
static double beyond_chance(struct sum within, struct sum before, double scale) {
    double expected_ns = before.ns * scale;
    double extra_ns = within.ns - expected_ns;
    return extra_ns > expected_ns && extra_ns > 4 * sqrt(before.squares * scale * (1 + scale))
               ? extra_ns
               : 0;
}

/* Returns by how much a bucket's time in the period exceeds twice what is expected. */
static double surplus_ns(const struct bucket *bucket, double scale) {
    return bucket ? bucket->sums[WITHIN].ns - 2 * scale * bucket->sums[BEFORE].ns : 0;
}

/* Fills in what the period's occurrences from bucket `first` on were like. It leaves out the
 * buckets that add little, since ordinary occurrences would hide when and where it was. The lines
 * are those of the bucket with the most time that has any. */
static void describe(struct gt_change *change, const struct reading *reading,
                     const struct item *item, size_t first, double scale) {
    struct sum sum = {0};
    double most_ns = 0;
    double least_ns = 0;
    for (size_t i = first; i < BUCKETS; i++) {
        least_ns = fmax(least_ns, surplus_ns(item->buckets[i], scale) / DWARFED);
    }
    change->start_ns = UINT64_MAX;
    for (size_t i = first; i < BUCKETS; i++) {
        const struct bucket *bucket = item->buckets[i];
        if (!bucket || bucket->sums[WITHIN].count < 1 || surplus_ns(bucket, scale) < least_ns) {
            continue;
        }
        double ns = bucket->sums[WITHIN].ns;
        add_to(&sum, bucket->sums[WITHIN]);
        change->start_ns = gt_min(change->start_ns, bucket->start_ns);
        change->end_ns = gt_max(change->end_ns, bucket->end_ns);
        if (ns > most_ns && (bucket->site || !change->site)) {
            most_ns = ns;
            change->site = bucket->site;
            change->after = bucket->after;
            change->range =
                bucket->ranges ? gt_sites_find_range(reading->sites, bucket->ranges) : NULL;
        }
    }
    change->count = (uint64_t)sum.count;
    change->mean_ns = (uint64_t)(sum.ns / fmax(sum.count, 1));
}

static bool find_slower(struct gt_change *change, const struct reading *reading,
                        const struct item *item) {
    enum side usual = item->sums[BEFORE].count >= FEWEST_FOR_MEDIAN ? BEFORE : WITHIN;
    if (item->sums[usual].count < FEWEST_FOR_MEDIAN) {
        return false;
    }
    size_t median = median_bucket(item, usual);
    size_t first = median + (usual == BEFORE ? SLOW_BUCKETS : SLOW_BUCKETS_ALONE);
    struct sum slow = sum_from(item, WITHIN, first);
    struct sum before = usual == BEFORE ? sum_from(item, BEFORE, first) : (struct sum){0};
    double scale = item->sums[WITHIN].count / item->sums[usual].count;
    double extra_ns = beyond_chance(slow, before, scale);
    if (extra_ns <= 0) {
        return false;
    }
    const struct sum *middle = &item->buckets[median]->sums[usual];
    double usual_ns = middle->ns / middle->count;
    change->usual_ns = gt_max((uint64_t)usual_ns, 1);
    change->extra_ns = (uint64_t)fmax(extra_ns - usual_ns * (slow.count - before.count * scale), 0);
    change->is_sample = item->untimed[WITHIN] > item->sums[WITHIN].count;
    describe(change, reading, item, first, usual == BEFORE ? scale : 0);
    return true;
}

static double runs_of(const struct item *item, enum side side) {
    return item->sums[side].count + item->untimed[side];
}

/* The amount of the program's usual work in the period, as a part of that in the baseline. It
 * counts the launches that both have, since the baseline may reach back to start-up. */
static double work_scale(const struct reading *reading) {
    double runs[2] = {0};
    size_t at = 0;
    for (const struct item *item; (item = gt_next_item(&reading->items, &at));) {
        if (item->kind == GT_CHANGE_KERNEL && !item->is_node && runs_of(item, BEFORE) > 0 &&
            runs_of(item, WITHIN) > 0) {
            runs[BEFORE] += runs_of(item, BEFORE);
            runs[WITHIN] += runs_of(item, WITHIN);
        }
    }
    return runs[BEFORE] > 0 ? runs[WITHIN] / runs[BEFORE]
                            : reading->calls[WITHIN] / reading->calls[BEFORE];
}

/* Returns how much longer than expected the host's time was, alone or with that of all calls. */
static double growth_of(const struct reading *reading, bool only_host, double scale) {
    double ns = 0;
    size_t at = 0;
    for (const struct item *item; (item = gt_next_item(&reading->items, &at));) {
        if (item->kind <= (only_host ? GT_CHANGE_HOST : GT_CHANGE_CALL)) {
            ns += item->sums[WITHIN].ns - scale * item->sums[BEFORE].ns;
        }
    }
    return fmax(ns, 0);
}

struct norm {
    double scale, host_growth_ns, growth_ns;
};

/* A new wait takes over the time of the next one, and a new call the host's time before the next
 * one. So these count only as far as the whole has grown. */
static bool find_more_frequent(struct gt_change *change, const struct reading *reading,
                               const struct item *item, const struct norm *norm) {
    double runs = runs_of(item, WITHIN);
    double expected = runs_of(item, BEFORE) * norm->scale;
    if (item->is_node || runs < MORE_OFTEN * expected + 4 * sqrt(expected)) {
        return false;
    }
    double extra_ns = item->sums[WITHIN].ns * (1 - expected / runs);
    change->extra_ns = (uint64_t)fmin(extra_ns, item->kind == GT_CHANGE_HOST ? norm->host_growth_ns
                                                : item->kind <= GT_CHANGE_CALL ? norm->growth_ns
                                                                               : extra_ns);
    change->usual_count = (uint64_t)round(expected);
    change->is_sample = item->untimed[WITHIN] > item->sums[WITHIN].count;
    describe(change, reading, item, 0, 0);
    change->count = change->is_sample ? (uint64_t)runs : change->count;
    return true;
}

/* Without a baseline, a wait that is too rare to have a median is compared with the other waits.
 * That is left out at a program's start, where much happens only once. */
static bool find_rare_wait(struct gt_change *change, const struct reading *reading,
                           const struct item *item) {
    const struct sum *own = &item->sums[WITHIN];
    if (item->kind != GT_CHANGE_WAIT || own->count >= FEWEST_FOR_MEDIAN || !reading->lacks_start) {
        return false;
    }
    const struct item *commonest = item;
    size_t at = 0;
    for (const struct item *other; (other = gt_next_item(&reading->items, &at));) {
        if (other->kind == GT_CHANGE_WAIT &&
            other->sums[WITHIN].count > commonest->sums[WITHIN].count) {
            commonest = other;
        }
    }
    size_t first = median_bucket(commonest, WITHIN) + SLOW_BUCKETS_ALONE;
    change->extra_ns = (uint64_t)sum_from(item, WITHIN, first).ns;
    if (commonest->sums[WITHIN].count < FEWEST_IN_BASELINE || !change->extra_ns) {
        change->extra_ns = 0;
        return false;
    }
    describe(change, reading, item, first, 0);
    return true;
}

/* What is stuck needs nothing to be compared with. */
static bool find_stuck(struct gt_change *change, const struct reading *reading,
                       const struct item *item) {
    size_t longest = BUCKETS - 1;
    while (!item->buckets[longest]) {
        longest--;
    }
    const struct bucket *bucket = item->buckets[longest];
    const struct sum *sum = &bucket->sums[WITHIN];
    if (sum->count != 1 || bucket->end_ns != reading->open_end_ns ||
        !gt_is_stuck_after((uint64_t)sum->ns)) {
        return false;
    }
    change->extra_ns = (uint64_t)sum->ns;
    describe(change, reading, item, longest, 0);
    return true;
}

/* Returns the longest time before the period for which the host recurrently made no call. */
static uint64_t longest_usual_pause_ns(const struct reading *reading) {
    double ns = 0;
    size_t at = 0;
    for (const struct item *item; (item = gt_next_item(&reading->items, &at));) {
        for (size_t i = 0; item->kind == GT_CHANGE_HOST && i < BUCKETS; i++) {
            const struct sum *sum = item->buckets[i] ? &item->buckets[i]->sums[BEFORE] : NULL;
            if (sum && sum->count > 0 && item->sums[BEFORE].count >= FEWEST_FOR_MEDIAN) {
                ns = fmax(ns, sum->ns / sum->count);
            }
        }
    }
    return (uint64_t)ns;
}

static bool has_exited(const struct gt_trace *trace) {
    return trace->file.status.ending == GT_ENDING_EXIT ||
           trace->file.status.ending == GT_ENDING_EXEC;
}

/* A stall that has not ended yet has no call after it. */
static bool find_silence(struct gt_change *change, const struct reading *reading,
                         const struct gt_trace *trace, uint64_t end_ns) {
    const struct gt_call *last = &reading->previous;
    uint64_t ns = gt_saturating_sub(end_ns, last->end_ns);
    if (!last->function || has_exited(trace) || ns <= 2 * longest_usual_pause_ns(reading)) {
        return false;
    }
    bool polls = reading->queries >= POLLS;
    *change = (struct gt_change){.kind = polls ? GT_CHANGE_WAIT : GT_CHANGE_SILENCE,
                                 .site = line_of(reading, polls ? &reading->query : last, NULL),
                                 .extra_ns = ns,
                                 .count = 1,
                                 .mean_ns = ns,
                                 .start_ns = last->end_ns,
                                 .end_ns = end_ns};
    return true;
}

struct judging {
    struct gt_changes *changes;
    const struct gt_member *member;
    const struct gt_trace_times *times;
    double least_ns;
    uint64_t exit_ns; /* what begins after this is the program's way out, and no incident */
};

static void keep(const struct judging *judging, struct gt_change change, const char *name) {
    struct gt_changes *changes = judging->changes;
    change.member = judging->member;
    change.name = gt_copy_text(name, strlen(name));
    change.on_wall =
        (struct gt_period){gt_trace_times_unix_ns(judging->times, (int64_t)change.start_ns),
                           gt_trace_times_unix_ns(judging->times, (int64_t)change.end_ns)};
    changes->items =
        gt_reserve(changes->items, &changes->capacity, changes->count + 1, sizeof change);
    changes->items[changes->count++] = change;
}

static void judge_item(const struct judging *judging, struct reading *reading,
                       const struct item *item, const struct norm *norm) {
    struct gt_change slower = {.kind = item->kind};
    struct gt_change more = {.kind = item->kind};
    if (item->sums[WITHIN].count < 1) {
        return;
    }
    bool is_slower = find_slower(&slower, reading, item);
    bool is_more = has_baseline(reading) ? find_more_frequent(&more, reading, item, norm)
                                         : find_rare_wait(&more, reading, item);
    is_more = is_more || (!is_slower && find_stuck(&more, reading, item));
    struct gt_change *change = more.extra_ns > slower.extra_ns ? &more : &slower;
    change->is_launch_call = item->is_launch_call;
    change->is_unfinished = change->count == 1 && change->end_ns == reading->open_end_ns;
    change->has_untimed_work = 2 * reading->untimed_ops[WITHIN] > reading->ops[WITHIN];
    /* A sample stands for the work that was not timed, if it is not just a little slow. */
    double weight = change->mean_ns >= gt_max(LEAST_NS, 4 * change->usual_ns)
                        ? runs_of(item, WITHIN) / item->sums[WITHIN].count
                        : 1;
    if ((is_slower || is_more) && change->start_ns < judging->exit_ns &&
        weight * (double)change->extra_ns >= judging->least_ns) {
        const struct gt_changes *changes = judging->changes;
        /* A wait that has only become more frequent is for the same work as before. */
        if (item->kind == GT_CHANGE_WAIT &&
            (change->usual_ns || change->count < FEWEST_FOR_MEDIAN) &&
            (!reading->worst_wait ||
             change->extra_ns > changes->items[reading->worst_wait_index].extra_ns)) {
            reading->worst_wait = item;
            reading->worst_wait_index = changes->count;
        }
        keep(judging, *change, item->name);
    }
}

static struct gt_long_waits list_long_waits(const struct reading *reading,
                                            const struct gt_change *change) {
    struct gt_long_waits waits = {.items =
                                      gt_alloc((reading->wait_count + 1) * sizeof *waits.items)};
    uint64_t least_ns = gt_max(change->mean_ns / DWARFED, change->usual_ns / 2 * 3);
    for (size_t i = 0; i < reading->wait_count; i++) {
        const struct wait *wait = &reading->waits[i];
        if (wait->item == reading->worst_wait && wait->start_ns >= change->start_ns &&
            wait->end_ns <= change->end_ns && wait->end_ns - wait->start_ns >= least_ns) {
            waits.items[waits.count++] =
                (struct gt_period){(int64_t)wait->start_ns, (int64_t)wait->end_ns};
        }
    }
    waits.others = reading->worst_wait->sums[WITHIN].count - (double)waits.count;
    return waits;
}

/* Returns the extra time of the listed GPU work that has this name, or with NULL of all. */
static uint64_t listed_work_ns(const struct judging *judging, const char *name) {
    uint64_t ns = 0;
    for (size_t i = 0; i < judging->changes->count; i++) {
        const struct gt_change *change = &judging->changes->items[i];
        if (change->member == judging->member && change->kind >= GT_CHANGE_KERNEL &&
            (!name || strcmp(change->name, name) == 0)) {
            ns += change->extra_ns;
        }
    }
    return ns;
}

/* Lists the work that the worst wait was for, unless what is listed explains it already. */
static bool explain_wait(const struct judging *judging, const struct reading *reading,
                         struct gt_member *member, struct gt_error *error) {
    struct gt_change *wait = &judging->changes->items[reading->worst_wait_index];
    uint64_t extra_ns = wait->extra_ns;
    if (2 * listed_work_ns(judging, NULL) >= extra_ns) {
        return true;
    }
    struct gt_long_waits waits = list_long_waits(reading, wait);
    struct gt_changes work = {0};
    uint64_t timed_ns = 0;
    bool ok =
        gt_awaited_find(&work, &timed_ns, waits, member, reading->period, reading->sites, error);
    wait->has_untimed_work &= 2 * timed_ns < wait->count * wait->mean_ns;
    for (size_t i = 0; i < work.count; i++) {
        const struct gt_change *change = &work.items[i];
        if (change->extra_ns >= gt_max(LEAST_NS, extra_ns / DWARFED) &&
            !listed_work_ns(judging, change->name)) {
            keep(judging, *change, change->name);
        }
    }
    gt_changes_free(&work);
    free(waits.items);
    return ok;
}

static bool judge(struct gt_changes *changes, struct reading *reading, struct gt_member *member,
                  const struct gt_trace *trace, const struct gt_trace_times *times,
                  struct gt_error *error) {
    struct gt_period period =
        gt_period_overlap(reading->period, (struct gt_period){times->start_ns, times->end_ns});
    const struct judging judging = {
        changes, trace->member, times,
        fmax(LEAST_NS, fmin((double)(period.end_ns - period.start_ns) / LEAST_PART, ENOUGH_NS)),
        has_exited(trace) ? reading->last_work_ns : UINT64_MAX};
    struct norm norm = {0};
    reading->lacks_start = times->lacks_start || member->part.start_ns;
    for (size_t i = 0; i < trace->open_call_count; i++) {
        add_call(reading, &trace->open_calls[i]);
        reading->open_end_ns = trace->open_calls[i].end_ns;
    }
    for (size_t i = 0; !has_exited(trace) && i < trace->stream_end_count; i++) {
        add_unfinished(reading, &trace->stream_ends[i], trace->last_ns);
    }
    if (has_baseline(reading)) {
        norm.scale = work_scale(reading);
        norm.host_growth_ns = growth_of(reading, true, norm.scale);
        norm.growth_ns = growth_of(reading, false, norm.scale);
        changes->baseline_ns = gt_max(
            changes->baseline_ns, gt_saturating_sub((uint64_t)period.start_ns, reading->first_ns));
    }
    size_t at = 0;
    for (const struct item *item; (item = gt_next_item(&reading->items, &at));) {
        judge_item(&judging, reading, item, &norm);
    }
    struct gt_change silence;
    if (period.end_ns > period.start_ns &&
        find_silence(&silence, reading, trace, (uint64_t)period.end_ns) &&
        (double)silence.extra_ns >= judging.least_ns) {
        const struct gt_call *call =
            silence.kind == GT_CHANGE_WAIT ? &reading->query : &reading->previous;
        keep(&judging, silence, call->function->name);
    }
    return !reading->worst_wait || explain_wait(&judging, reading, member, error);
}

static void free_item(void *value) {
    struct item *item = value;
    for (size_t i = 0; i < BUCKETS; i++) {
        free(item->buckets[i]);
    }
    free(item);
}

bool gt_changes_add(struct gt_changes *changes, struct gt_member *member,
                    const struct gt_filter *filter, struct gt_sites *sites,
                    struct gt_error *error) {
    struct reading reading = {.period = filter->kept,
                              .whole = gt_member_period(member),
                              .sites = sites,
                              .namer.naming = {GT_NAMING_BASE, .nvprof = true}};
    const struct gt_visitor visitor = {.call = add_call,
                                       .collective_call = add_call,
                                       .op = add_op,
                                       .window = add_window,
                                       .user = &reading,
                                       .wants_places = true};
    gt_sites_begin_trace(sites, member);
    struct gt_trace *trace = gt_trace_read(member, &visitor, error);
    bool ok = trace &&
              judge(changes, &reading, member, trace, &filter->time.traces[member->index], error);
    free(reading.waits);
    gt_idmap_clear(&reading.items, free_item);
    gt_namer_free(&reading.namer);
    gt_trace_free(trace);
    return ok;
}

static int by_size(const void *left, const void *right) {
    const struct gt_change *a = left;
    const struct gt_change *b = right;
    if (a->extra_ns != b->extra_ns) {
        return gt_compare(b->extra_ns, a->extra_ns);
    }
    return a->start_ns != b->start_ns ? gt_compare(a->start_ns, b->start_ns)
                                      : gt_compare(a->kind, b->kind);
}

void gt_changes_sort(struct gt_changes *changes) {
    if (changes->count) {
        qsort(changes->items, changes->count, sizeof *changes->items, by_size);
    }
}

void gt_changes_free(struct gt_changes *changes) {
    for (size_t i = 0; i < changes->count; i++) {
        free(changes->items[i].name);
    }
    free(changes->items);
}
