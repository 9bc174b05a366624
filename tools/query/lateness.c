#include "tools/query/lateness.h"

#include <math.h>
#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/base/numbers.h"

enum {
    MOST_STEPS = 1 << 20, /* later ones are not compared */
};

/* Ranks always differ a little by chance, so a straggler that changes must cost more of a step. */
static const double notable_change = 0.1;

struct gt_step_waits {
    double least_ns, sum_ns;
    size_t last; /* the peer that waited least */
};

struct comparison {
    struct gt_lateness *lateness;
    struct gt_rank_logs *logs;
    const struct gt_meetings *meetings;
    const struct gt_peer *peers;
    size_t count;
    struct gt_rank_wait *waits;
    bool is_exact; /* every wait was measured, and is a wait for all the peers */
};

/* Where one peer's time goes in a step. */
struct profile {
    double wait_ns;
    double *host_ns; /* by position */
    double *work_ns; /* by kind */
};

static int by_wait(const void *left, const void *right) {
    const struct gt_rank_wait *a = left;
    const struct gt_rank_wait *b = right;
    if (a->wait_ns != b->wait_ns) {
        return a->wait_ns < b->wait_ns ? -1 : 1;
    }
    return gt_compare(a->member->index, b->member->index);
}

const struct gt_rank_wait *gt_sort_by_wait(struct gt_rank_wait *ranks, size_t count, size_t *late) {
    qsort(ranks, count, sizeof *ranks, by_wait);
    double halfway_ns = (ranks[0].wait_ns + ranks[count - 1].wait_ns) / 2;
    *late = 1;
    while (*late + 1 < count && ranks[*late].wait_ns < halfway_ns) {
        ++*late;
    }
    return &ranks[(*late + count - 1) / 2];
}

/* The first steady step is left out, since its waits may be for the end of another's warm-up. */
static uint64_t count_steps(const struct gt_meetings *meetings) {
    if (!meetings->count || meetings->end <= meetings->first) {
        return 0;
    }
    double steps = (double)(meetings->end - meetings->first) / meetings->per_step + 1e-6;
    return gt_min(gt_saturating_sub((uint64_t)steps, 1), MOST_STEPS);
}

/* An entry goes with the next arrival at the main meeting, where its delay will show. So all peers
 * have the same steps here, wherever each one's own steps were found to begin. */
const struct gt_log_entry *gt_step_cursor_next(struct gt_step_cursor *cursor) {
    const struct gt_meetings *meetings = cursor->meetings;
    const struct gt_log_entry *entry = gt_log_next(&cursor->entries);
    cursor->step = -1;
    if (entry && meetings->count) {
        int64_t arrival = cursor->arrivals - cursor->peer->shift - meetings->first;
        double step = floor((double)arrival / meetings->per_step + 1e-6) - 1;
        if (entry->is_steady && step >= 0 && step < (double)count_steps(meetings)) {
            cursor->step = (int64_t)step;
        }
        cursor->arrivals += entry->position == meetings->positions[0];
    }
    return entry;
}

static struct gt_step_cursor cursor_of(const struct comparison *comparison, size_t peer) {
    return (struct gt_step_cursor){
        .meetings = comparison->meetings,
        .peer = &comparison->peers[peer],
        .entries = {.logs = comparison->logs, .log = comparison->peers[peer].log}};
}

static double meeting_ns(const struct gt_step_cursor *cursor, const struct gt_log_entry *entry) {
    return (double)gt_meeting_pause_ns(cursor->meetings, cursor->peer, entry);
}

static void add_waits(struct comparison *comparison, size_t peer) {
    struct gt_lateness *lateness = comparison->lateness;
    struct gt_step_cursor cursor = cursor_of(comparison, peer);
    struct gt_rank_wait *total = &comparison->waits[peer];
    double *waits_ns = gt_alloc(lateness->steps * sizeof *waits_ns);
    *total = (struct gt_rank_wait){.member = cursor.peer->log->member, .index = peer};
    for (const struct gt_log_entry *entry; (entry = gt_step_cursor_next(&cursor));) {
        if (cursor.step >= 0) {
            waits_ns[cursor.step] += (double)entry->collective_ns + meeting_ns(&cursor, entry);
            total->work_ns += (double)entry->work_ns / (double)lateness->steps;
        }
    }
    for (uint64_t i = 0; i < lateness->steps; i++) {
        struct gt_step_waits *step = &lateness->by_step[i];
        if (!peer || waits_ns[i] < step->least_ns) {
            step->least_ns = waits_ns[i];
            step->last = peer;
        }
        step->sum_ns += waits_ns[i];
        total->wait_ns += waits_ns[i] / (double)lateness->steps;
    }
    comparison->is_exact &= !cursor.peer->log->has_estimated_waits && !cursor.peer->log->may_send;
    free(waits_ns);
}

/* Returns by how much the other peers wait longer in a step than the last one does. */
static double lead_in(const struct comparison *comparison, uint64_t index) {
    const struct gt_step_waits *step = &comparison->lateness->by_step[index];
    return (step->sum_ns - step->least_ns) / (double)(comparison->count - 1) - step->least_ns;
}

static bool counts(const struct gt_lateness *lateness, size_t peer, int64_t step) {
    return step >= 0 && (!lateness->changes || lateness->by_step[step].last == peer);
}

static struct profile profile_of(const struct comparison *comparison, size_t peer) {
    const struct gt_lateness *lateness = comparison->lateness;
    struct gt_step_cursor cursor = cursor_of(comparison, peer);
    struct profile profile = {.host_ns =
                                  gt_alloc(gt_position_count(comparison->logs) * sizeof(double)),
                              .work_ns = gt_alloc(comparison->logs->kinds.count * sizeof(double))};
    double steps = (double)(lateness->changes ? lateness->late_steps : lateness->steps);
    for (const struct gt_log_entry *entry; (entry = gt_step_cursor_next(&cursor));) {
        if (counts(lateness, lateness->least.index, cursor.step)) {
            double paused_ns = meeting_ns(&cursor, entry);
            profile.wait_ns += ((double)entry->collective_ns + paused_ns) / steps;
            profile.host_ns[entry->position] += ((double)entry->host_ns - paused_ns) / steps;
            profile.work_ns[entry->kind] += (double)entry->work_ns / steps;
        }
    }
    return profile;
}

struct excess {
    double net_ns, gross_ns; /* with and without what is shorter */
    double largest_ns;
    size_t largest;
};

static struct excess excess_of(const double *ours, const double *theirs, size_t count) {
    struct excess excess = {0};
    for (size_t i = 0; i < count; i++) {
        double ns = ours[i] - theirs[i];
        excess.net_ns += ns;
        excess.gross_ns += fmax(ns, 0);
        if (ns > excess.largest_ns) {
            excess.largest_ns = ns;
            excess.largest = i;
        }
    }
    return excess;
}

/* The example is the longest pause at a position, or the longest operation of a kind. */
static void find_example(const struct comparison *comparison, size_t position_or_kind) {
    struct gt_lateness *lateness = comparison->lateness;
    struct gt_step_cursor cursor = cursor_of(comparison, lateness->least.index);
    bool of_host = lateness->cause <= GT_LATE_BY_HOST;
    const struct gt_site *last_site = NULL;
    uint64_t longest_ns = 0;
    for (const struct gt_log_entry *entry; (entry = gt_step_cursor_next(&cursor));) {
        uint64_t ns = of_host ? entry->host_ns : entry->work_ns;
        if ((of_host ? entry->position : entry->kind) == position_or_kind && ns >= longest_ns &&
            counts(lateness, lateness->least.index, cursor.step)) {
            longest_ns = ns;
            lateness->example = *entry;
            lateness->last_site = last_site;
        }
        last_site = entry->site;
    }
}

/* A rank whose GPU is idle while the others' are in a collective is late by its host, even if the
 * host loses that time inside its calls. With sends and receives, its role may leave it idle. */
static double extra_idle_ns(const struct comparison *comparison) {
    const struct gt_lateness *lateness = comparison->lateness;
    const struct gt_rank_log *late = comparison->peers[lateness->least.index].log;
    const struct gt_rank_log *typical = comparison->peers[lateness->typical.index].log;
    return gt_meets_all_on_gpu(late)
               ? lateness->step_ns * (late->idle_ns / fmax(late->mean_step_ns, 1) -
                                      typical->idle_ns / fmax(typical->mean_step_ns, 1))
               : 0;
}

/* Finds what the late rank does for longer than a typical one. Returns which share of its lead that
 * explains. A lead without a cause comes from the ranks' roles, as with a broadcast's root. */
static double explain(const struct comparison *comparison) {
    struct gt_lateness *lateness = comparison->lateness;
    struct profile late = profile_of(comparison, lateness->least.index);
    struct profile typical = profile_of(comparison, lateness->typical.index);
    struct excess host =
        excess_of(late.host_ns, typical.host_ns, gt_position_count(comparison->logs));
    struct excess gpu = excess_of(late.work_ns, typical.work_ns, comparison->logs->kinds.count);
    double lead_ns = typical.wait_ns - late.wait_ns;
    host.gross_ns = fmax(host.gross_ns, extra_idle_ns(comparison));
    /* A host that runs ahead of its GPU can hide a pause, but longer GPU work always delays. */
    bool is_gpu = gpu.net_ns >= lead_ns / 2 || gpu.net_ns > host.gross_ns;
    const struct excess *excess = is_gpu ? &gpu : &host;
    lateness->least.wait_ns = late.wait_ns;
    lateness->typical.wait_ns = typical.wait_ns;
    lateness->excess_ns = is_gpu ? gpu.net_ns : host.gross_ns;
    lateness->part_ns = fmin(excess->largest_ns, lateness->excess_ns);
    if (is_gpu) {
        /* A kernel stands out if it grew by far more than the rest of the work did. */
        double rest_ns = lateness->typical.work_ns - typical.work_ns[gpu.largest];
        double rest_growth = (gpu.net_ns - gpu.largest_ns) / fmax(rest_ns, 1);
        bool stands_out = 2 * gpu.largest_ns >= gpu.net_ns &&
                          gpu.largest_ns > 2 * rest_growth * typical.work_ns[gpu.largest];
        lateness->cause = stands_out ? GT_LATE_BY_KERNEL : GT_LATE_BY_GPU;
    } else if (2 * host.largest_ns >= host.gross_ns) {
        lateness->cause = GT_LATE_BY_PAUSE;
        lateness->pause_share = host.largest_ns / fmax(late.host_ns[host.largest], 1);
    } else {
        lateness->cause = GT_LATE_BY_HOST;
    }
    find_example(comparison, excess->largest);
    free(late.host_ns);
    free(late.work_ns);
    free(typical.host_ns);
    free(typical.work_ns);
    double explained_ns = fmax(gpu.net_ns, 0) + host.gross_ns;
    return lead_ns > 0 && lateness->example.site ? fmin(explained_ns / lead_ns, 1) : 0;
}

/* No step can be shorter than a typical rank's kernels, for each rank that shares its GPU. */
static double shortest_step_ns(const struct comparison *comparison) {
    const struct gt_rank_wait *typical = &comparison->lateness->typical;
    const struct gt_rank_log *log = comparison->peers[typical->index].log;
    double sharers = 0;
    for (size_t i = 0; i < comparison->count; i++) {
        sharers += comparison->peers[i].log->gpu == log->gpu;
    }
    double kernels_ns =
        log->kernels_ns / fmax(log->mean_step_ns, 1) * comparison->lateness->step_ns;
    return sharers * fmin(kernels_ns, typical->work_ns);
}

/* Makes the peer that costs most the one to explain, and returns the mean lead of the last peer. */
static double choose_changing(struct comparison *comparison) {
    struct gt_lateness *lateness = comparison->lateness;
    double *costs_ns = gt_alloc(comparison->count * sizeof *costs_ns);
    double lead_ns = 0;
    for (uint64_t i = 0; i < lateness->steps; i++) {
        costs_ns[lateness->by_step[i].last] += lead_in(comparison, i);
        lead_ns += lead_in(comparison, i) / (double)lateness->steps;
    }
    for (size_t i = 0; i < comparison->count; i++) {
        const struct gt_rank_wait *rank = &comparison->waits[i];
        lateness->is_late[rank->index] = false;
        if (costs_ns[rank->index] > costs_ns[lateness->least.index]) {
            lateness->least = *rank;
        }
    }
    if (lateness->typical.index == lateness->least.index) {
        lateness->typical = comparison->waits[0];
    }
    /* A step in which the last peer is hardly late has none. */
    lateness->late_ranks = 0;
    for (uint64_t i = 0; i < lateness->steps; i++) {
        struct gt_step_waits *step = &lateness->by_step[i];
        if (lead_in(comparison, i) < lead_ns / 4) {
            step->last = SIZE_MAX;
        } else if (!lateness->is_late[step->last]) {
            lateness->is_late[step->last] = true;
            lateness->late_ranks++;
        }
        lateness->late_steps += step->last == lateness->least.index;
    }
    free(costs_ns);
    return lead_ns;
}

/* Whether the ranks lose more to one that is last by turns than to one that is last as a rule. */
static bool changes(const struct comparison *comparison) {
    const struct gt_lateness *lateness = comparison->lateness;
    double lead_ns = 0;
    for (uint64_t i = 0; i < lateness->steps; i++) {
        lead_ns += lead_in(comparison, i) / (double)lateness->steps;
    }
    return comparison->is_exact && lead_ns >= notable_change * lateness->step_ns &&
           lead_ns >= 2 * (lateness->typical.wait_ns - lateness->least.wait_ns);
}

static uint64_t count_late_steps(const struct comparison *comparison, double lead_ns) {
    const struct gt_lateness *lateness = comparison->lateness;
    double share = (double)(comparison->count - lateness->late_ranks) / (double)comparison->count;
    uint64_t steps = 0;
    for (uint64_t i = 0; i < lateness->steps; i++) {
        steps += lateness->is_late[lateness->by_step[i].last] &&
                 lead_in(comparison, i) >= share * lead_ns / 4;
    }
    return steps;
}

static double find_gain_ns(struct comparison *comparison) {
    struct gt_lateness *lateness = comparison->lateness;
    double lead_ns = lateness->typical.wait_ns - lateness->least.wait_ns;
    for (size_t i = 0; i < lateness->late_ranks; i++) {
        lateness->is_late[comparison->waits[i].index] = true;
    }
    lateness->changes = changes(comparison);
    if (lateness->changes) {
        lead_ns = choose_changing(comparison);
    } else {
        lateness->late_steps = count_late_steps(comparison, lead_ns);
        lateness->next_late = lateness->late_ranks > 1 ? comparison->waits[1].member : NULL;
    }
    if (lateness->late_steps < (lateness->changes ? 1 : GT_LEAST_COMPARED_STEPS)) {
        return 0;
    }
    double explained = explain(comparison);
    /* GPU work that varies from rank to rank can only be spread evenly, not removed. */
    if (lateness->changes && lateness->cause >= GT_LATE_BY_KERNEL) {
        lead_ns *= (double)(comparison->count - 1) / (double)comparison->count;
    }
    double gain_ns = fmin(lead_ns * explained, lateness->step_ns - shortest_step_ns(comparison));
    return explained >= 0.5 && gain_ns > gt_notable_lead * lateness->step_ns ? gain_ns : 0;
}

void gt_lateness_find(struct gt_lateness *lateness, struct gt_rank_logs *logs,
                      const struct gt_meetings *meetings, const struct gt_peer *peers,
                      size_t count) {
    *lateness = (struct gt_lateness){0};
    uint64_t steps = count_steps(meetings);
    if (count < 2 || steps < GT_LEAST_COMPARED_STEPS) {
        return;
    }
    *lateness = (struct gt_lateness){.steps = steps,
                                     .step_ns = peers->log->mean_step_ns,
                                     .by_step = gt_alloc(steps * sizeof *lateness->by_step),
                                     .is_late = gt_alloc(count * sizeof *lateness->is_late)};
    struct comparison comparison = {.lateness = lateness,
                                    .logs = logs,
                                    .meetings = meetings,
                                    .peers = peers,
                                    .count = count,
                                    .waits = gt_alloc(count * sizeof *comparison.waits),
                                    .is_exact = true};
    for (size_t i = 0; i < count; i++) {
        add_waits(&comparison, i);
    }
    lateness->typical = *gt_sort_by_wait(comparison.waits, count, &lateness->late_ranks);
    lateness->least = comparison.waits[0];
    lateness->gain_ns = find_gain_ns(&comparison);
    free(comparison.waits);
}

void gt_lateness_free(struct gt_lateness *lateness) {
    free(lateness->by_step);
    free(lateness->is_late);
}

uint64_t gt_lateness_of_pause(const struct gt_lateness *lateness, size_t peer, int64_t step,
                              const struct gt_log_entry *entry) {
    if (entry->position != lateness->example.position ||
        (lateness->changes && !counts(lateness, peer, step))) {
        return 0;
    }
    return (uint64_t)(lateness->pause_share *
                      (double)(entry->pause_end_ns - entry->pause_start_ns));
}
