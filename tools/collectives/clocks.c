#include "tools/collectives/clocks.h"

#include <math.h>
#include <stdlib.h>

#include "formats/util/hash.h"
#include "tools/base/numbers.h"
#include "tools/collectives/mismatch.h"
#include "tools/model/times.h"

enum {
    MOST_SAMPLES = 256, /* for each pair of clocks */
    LEAST_SAMPLES = 3,
    LEAST_FOR_DRIFT = 8,
};

static const double most_drift = 1e-3; /* far more than that of any working clock */

/* One collective on two clocks. Times are on the job's timeline, as the wall clocks gave it. */
struct sample {
    double at_ns;       /* its end on the second clock */
    double behind_ns;   /* how much later the first clock has that end */
    double transfer_ns; /* the shortest of its ranks' durations */
};

/* Two clocks that share collectives. Adding `offset_ns` + `drift` * t to a time t of the second
 * gives that of the first. */
struct link {
    size_t first, second;
    uint64_t seen;
    struct sample *samples;
    size_t count, capacity;
    double offset_ns, drift, spread_ns, transfer_ns;
};

/* The processes that share one monotonic clock. */
struct clock {
    struct gt_member *speaker; /* the one that is read first */
    /* As in a link, towards the clock `root`, which is 1 more than its index; 0 until known. */
    size_t root;
    double offset_ns, drift, spread_ns, transfer_ns;
};

struct aligning {
    struct gt_job *job;
    struct clock *clocks;
    size_t count;
    size_t *clock_of; /* for each member; SIZE_MAX if its start is unknown */
    struct gt_idmap links;
    bool has_communicators;
};

/* The ranks at the same place on each host tend to share a communicator. Among processes of one
 * rank, the largest trace is not that of a helper. */
static void list_clocks(struct aligning *aligning) {
    struct gt_idmap by_id = {0};
    for (size_t i = 0; i < aligning->job->count; i++) {
        struct gt_member *member = &aligning->job->members[i];
        struct clock *clock = member->clock ? gt_idmap_get(&by_id, member->clock) : NULL;
        aligning->clock_of[i] = SIZE_MAX;
        if (!member->origin_unix_ns) {
            continue;
        }
        clock = clock ? clock : &aligning->clocks[aligning->count++];
        gt_put(&by_id, member->clock, clock);
        if (!clock->speaker ||
            (member->rank == clock->speaker->rank && member->bytes > clock->speaker->bytes)) {
            clock->speaker = member;
        }
        aligning->clock_of[i] = (size_t)(clock - aligning->clocks);
    }
    gt_idmap_clear(&by_id, NULL);
}

/* Keeps a sample that is spread evenly over the run, and is the same every time. */
static void add_sample(struct aligning *aligning, size_t first, size_t second,
                       struct sample sample) {
    struct link *link = gt_item_for(&aligning->links, (uint64_t)first << 32 | second, sizeof *link);
    link->first = first;
    link->second = second;
    uint64_t slot = link->count < MOST_SAMPLES
                        ? link->count++
                        : (gt_hash_mix(GT_HASH_START, link->seen) >> 16) % (link->seen + 1);
    link->seen++;
    link->samples = gt_reserve(link->samples, &link->capacity, link->count, sizeof sample);
    if (slot < link->count) {
        link->samples[slot] = sample;
    }
}

static double end_of(const struct gt_collective_share *share) {
    return (double)gt_member_time(share->end->member, share->end_ns);
}

static double transfer_of(const struct gt_match *match) {
    uint64_t ns = UINT64_MAX;
    for (size_t i = 0; i < match->count; i++) {
        ns = gt_share_has_span(&match->shares[i]) ? gt_min(ns, match->shares[i].ns) : ns;
    }
    return (double)ns;
}

/* Compares each clock with that of the lowest rank. A kernel that has other work may end later. */
static void add_match(struct aligning *aligning, const struct gt_match *match) {
    const struct gt_collective_share *first = NULL;
    size_t first_clock = SIZE_MAX;
    size_t last_clock = SIZE_MAX;
    if (!gt_kind_joins_all(match->shares->kind) || gt_match_differs(match)) {
        return;
    }
    double transfer_ns = transfer_of(match);
    for (const struct gt_collective_share *each = match->shares;
         each < match->shares + match->count; each++) {
        size_t clock = aligning->clock_of[each->end->member->index];
        if (!gt_share_has_span(each) || each->quality != GT_MEASURED || !each->is_alone ||
            clock == SIZE_MAX || clock == first_clock || clock == last_clock) {
            continue;
        }
        if (first) {
            add_sample(aligning, first_clock, clock,
                       (struct sample){end_of(each), end_of(first) - end_of(each), transfer_ns});
        } else {
            first = each;
            first_clock = clock;
        }
        last_clock = clock;
    }
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static int by_transfer(const void *a, const void *b) {
    return ascending(&((const struct sample *)a)->transfer_ns,
                     &((const struct sample *)b)->transfer_ns);
}

static double quantile(double *values, size_t count, double share) {
    qsort(values, count, sizeof *values, ascending);
    return values[(size_t)(share * (double)(count - 1) + 0.5)];
}

static void fit_offset(struct link *link, double drift) {
    double values[MOST_SAMPLES];
    for (size_t i = 0; i < link->count; i++) {
        values[i] = link->samples[i].behind_ns - drift * link->samples[i].at_ns;
    }
    link->drift = drift;
    link->offset_ns = quantile(values, link->count, 0.5);
    for (size_t i = 0; i < link->count; i++) {
        values[i] = fabs(values[i] - link->offset_ns);
    }
    link->spread_ns = quantile(values, link->count, 0.9);
}

/* Medians keep a few late ends from counting. A drift counts only if it explains most of the
 * differences, since a wrong one would grow outside the time that the samples cover. */
static void fit(struct link *link) {
    double slopes[MOST_SAMPLES];
    size_t slope_count = 0;
    /* The ends of short collectives lie closest together. */
    qsort(link->samples, link->count, sizeof *link->samples, by_transfer);
    double short_ns = 4 * link->samples[link->count / 4].transfer_ns;
    while (link->count > LEAST_FOR_DRIFT && link->samples[link->count - 1].transfer_ns > short_ns) {
        link->count--;
    }
    link->transfer_ns = link->samples[link->count / 2].transfer_ns;
    qsort(link->samples, link->count, sizeof *link->samples, ascending);
    for (size_t i = 0, half = link->count / 2; i + half < link->count; i++) {
        const struct sample *early = &link->samples[i];
        const struct sample *late = early + half;
        if (late->at_ns > early->at_ns) {
            slopes[slope_count++] =
                (late->behind_ns - early->behind_ns) / (late->at_ns - early->at_ns);
        }
    }
    fit_offset(link, 0);
    double drift =
        slope_count && link->count >= LEAST_FOR_DRIFT ? quantile(slopes, slope_count, 0.5) : 0;
    struct link drifting = *link;
    fit_offset(&drifting, drift);
    if (fabs(drift) <= most_drift && 2 * drifting.spread_ns < link->spread_ns) {
        *link = drifting;
    }
}

static bool fit_links(struct aligning *aligning, bool reads_all, struct gt_error *error) {
    struct gt_collective_log log = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < aligning->job->count; i++) {
        struct gt_member *member = &aligning->job->members[i];
        size_t clock = aligning->clock_of[i];
        if (clock != SIZE_MAX && (reads_all || aligning->clocks[clock].speaker == member)) {
            ok = gt_collective_log_read(&log, member, error);
        }
    }
    for (struct gt_match match; ok && gt_collective_log_next(&log, &match);) {
        add_match(aligning, &match);
    }
    size_t position = 0;
    for (struct link *link; (link = gt_next_item(&aligning->links, &position));) {
        fit(link);
    }
    aligning->has_communicators = log.comm_count;
    ok = ok && gt_collective_log_check(&log, error);
    gt_collective_log_free(&log);
    return ok;
}

/* Gives the clock at one end of a link the root of the other, if only that has one. */
static bool follow(struct aligning *aligning, const struct link *link) {
    struct clock *first = &aligning->clocks[link->first];
    struct clock *second = &aligning->clocks[link->second];
    if (link->count < LEAST_SAMPLES || !first->root == !second->root) {
        return false;
    }
    const struct clock *known = first->root ? first : second;
    struct clock *other = first->root ? second : first;
    double drift = first->root ? link->drift : -link->drift / (1 + link->drift);
    double offset_ns = first->root ? link->offset_ns : -link->offset_ns / (1 + link->drift);
    other->offset_ns = known->offset_ns + (1 + known->drift) * offset_ns;
    other->drift = known->drift + (1 + known->drift) * drift;
    other->spread_ns = known->spread_ns + link->spread_ns;
    other->transfer_ns = fmax(known->transfer_ns, link->transfer_ns);
    other->root = known->root;
    return true;
}

/* Returns how many sets of clocks there are that no collective joins. */
static size_t join_clocks(struct aligning *aligning) {
    size_t sets = 0;
    for (size_t i = 0; i < aligning->count; i++) {
        aligning->clocks[i] = (struct clock){.speaker = aligning->clocks[i].speaker};
    }
    for (size_t i = 0; i < aligning->count; i++) {
        bool has_grown = !aligning->clocks[i].root;
        sets += has_grown;
        aligning->clocks[i].root = has_grown ? i + 1 : aligning->clocks[i].root;
        while (has_grown) {
            size_t position = 0;
            has_grown = false;
            for (const struct link *link; (link = gt_next_item(&aligning->links, &position));) {
                has_grown |= follow(aligning, link);
            }
        }
    }
    return sets;
}

static double corrected_start_ns(const struct aligning *aligning, size_t member) {
    const struct clock *clock = &aligning->clocks[aligning->clock_of[member]];
    return clock->offset_ns + (1 + clock->drift) * (double)aligning->job->members[member].start_ns;
}

static void correct_members(const struct aligning *aligning) {
    struct gt_job *job = aligning->job;
    double first_ns = INFINITY;
    for (size_t i = 0; i < job->count; i++) {
        if (aligning->clock_of[i] != SIZE_MAX) {
            first_ns = fmin(first_ns, round(corrected_start_ns(aligning, i)));
        }
    }
    for (size_t i = 0; i < job->count; i++) {
        if (aligning->clock_of[i] != SIZE_MAX) {
            const struct clock *clock = &aligning->clocks[aligning->clock_of[i]];
            double start_ns = round(corrected_start_ns(aligning, i)) - first_ns;
            job->members[i].start_ns = (uint64_t)fmin(start_ns, (double)GT_MAX_TIME_NS);
            job->members[i].drift = fmax(fmin(clock->drift, 0.5), -0.5);
            job->members[i].timeline = clock->root;
            job->alignment.spread_ns = fmax(job->alignment.spread_ns, clock->spread_ns);
            job->alignment.transfer_ns = fmax(job->alignment.transfer_ns, clock->transfer_ns);
        }
    }
    job->origin_unix_ns += (uint64_t)(int64_t)fmax(fmin(first_ns, 0x1p62), -0x1p62);
}

static void free_link(void *link) {
    free(((struct link *)link)->samples);
    free(link);
}

static bool align(struct gt_job *job, struct gt_error *error) {
    struct aligning aligning = {.job = job,
                                .clocks = gt_alloc(job->count * sizeof *aligning.clocks),
                                .clock_of = gt_alloc(job->count * sizeof *aligning.clock_of)};
    list_clocks(&aligning);
    bool ok = fit_links(&aligning, false, error);
    size_t sets = join_clocks(&aligning);
    if (ok && sets > 1 && aligning.has_communicators && aligning.count < job->count) {
        gt_idmap_clear(&aligning.links, free_link);
        ok = fit_links(&aligning, true, error);
        sets = join_clocks(&aligning);
    }
    if (ok && sets < aligning.count) {
        job->alignment = (struct gt_alignment){.clocks = aligning.count, .sets = sets};
        job->uses_wall_clock = sets > 1;
        correct_members(&aligning);
    }
    gt_job_forget_gpus(job);
    gt_idmap_clear(&aligning.links, free_link);
    free(aligning.clocks);
    free(aligning.clock_of);
    return ok;
}

bool gt_job_open_aligned(struct gt_job *job, const struct gt_names *paths, struct gt_error *error) {
    return gt_job_open(job, paths, error) && (!job->uses_wall_clock || align(job, error));
}
