#include "tools/query/meetings.h"

#include <math.h>
#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/base/numbers.h"

enum {
    MOST_VISITS = 4096, /* a position is judged by this many of its visits */
    LEAST_VISITS = 4,
};

/* Shorter pauses than this share of a step are not looked at. */
static const double least_share = 0.02;
/* The wall clock can tell whether two hosts went on together only if they came further apart than
 * this, plus what their clocks may have drifted since the start. */
static const double wall_clock_ns = 10e6;
static const double drift = 1e-4;

/* One rank's first steady visits to a position. Times are those of the job. */
struct visits {
    int64_t first, steady, all; /* the number of the first steady visit, and two counts */
    size_t count;
    struct visit {
        double arrives, leaves;
    } items[MOST_VISITS];
};

/* How the visits of two ranks go together. The times are means over pairs of visits. A jitter is
 * how much a difference between the ranks changes from one visit to the next, so it does not depend
 * on how well their clocks agree. */
struct fit {
    int64_t shift;
    size_t count;
    bool shares_clock;
    double arrivals_apart, departures_apart, pauses_apart;
    double leaves_later; /* by how much the second rank does; may be negative */
    double longer_pause; /* of the two */
    double release;      /* from the later arrival to the earlier departure */
    double early;        /* by how much that departure precedes that arrival, if it does */
    double departure_jitter, pause_jitter, release_jitter;
    double last_ns;
};

struct search {
    struct gt_rank_logs *logs;
    struct gt_peer *peers;
    size_t peer_count;
    uint32_t positions[GT_MOST_MEETINGS]; /* the candidates */
    size_t count;
    struct candidate {
        struct fit *fits; /* of each peer with the first */
        int64_t first, end;
        double per_step;
    } candidates[GT_MOST_MEETINGS];
};

/* The candidates are the fixed positions, and those at which some rank pauses longest. */
static void choose_candidates(struct search *search) {
    size_t positions = gt_position_count(search->logs);
    double *longest = gt_alloc(positions * sizeof *longest);
    for (size_t i = 0; i < search->peer_count; i++) {
        const struct gt_rank_log *log = search->peers[i].log;
        struct gt_log_cursor cursor = {.logs = search->logs, .log = log};
        double *sums = gt_alloc(positions * sizeof *sums);
        for (const struct gt_log_entry *entry; (entry = gt_log_next(&cursor));) {
            if (entry->is_steady) {
                double *sum = &sums[entry->position];
                *sum += (double)(entry->pause_end_ns - entry->pause_start_ns) / (double)log->steps;
                longest[entry->position] = fmax(longest[entry->position], *sum);
            }
        }
        free(sums);
    }
    for (; search->count < GT_FIXED_POSITIONS; search->count++) {
        search->positions[search->count] = (uint32_t)search->count;
    }
    while (search->count < GT_MOST_MEETINGS) {
        size_t best = GT_FIXED_POSITIONS;
        for (size_t i = best; i < positions; i++) {
            best = longest[i] > longest[best] ? i : best;
        }
        if (longest[best] <= least_share * search->peers->log->mean_step_ns) {
            break;
        }
        search->positions[search->count++] = (uint32_t)best;
        longest[best] = 0;
    }
    free(longest);
}

static void read_visits(const struct search *search, const struct gt_rank_log *log,
                        struct visits *all) {
    struct gt_log_cursor cursor = {.logs = search->logs, .log = log};
    for (struct visits *visits = all; visits < all + search->count; visits++) {
        visits->first = visits->steady = visits->all = 0;
        visits->count = 0;
    }
    for (const struct gt_log_entry *entry; (entry = gt_log_next(&cursor));) {
        size_t i = 0;
        while (i < search->count && search->positions[i] != entry->position) {
            i++;
        }
        if (i == search->count) {
            continue;
        }
        struct visits *visits = &all[i];
        bool on_gpu = entry->position == GT_AT_COLLECTIVE;
        visits->first = visits->steady ? visits->first : visits->all;
        visits->all++;
        visits->steady = entry->is_steady ? visits->all - visits->first : visits->steady;
        if (entry->is_steady && visits->steady == (int64_t)visits->count + 1 &&
            visits->count < MOST_VISITS) {
            visits->items[visits->count++] = (struct visit){
                (double)gt_member_time(log->member,
                                       on_gpu ? entry->start_ns : entry->pause_start_ns),
                (double)gt_member_time(log->member, on_gpu ? entry->end_ns : entry->pause_end_ns)};
        }
    }
}

static struct fit fit_at(const struct visits *ours, const struct visits *theirs, int64_t shift,
                         bool shares_clock) {
    struct fit fit = {.shift = shift, .shares_clock = shares_clock};
    int64_t offset = ours->first + shift - theirs->first;
    int64_t first = offset < 0 ? -offset : 0;
    int64_t end = (int64_t)theirs->count - offset;
    end = end < (int64_t)ours->count ? end : (int64_t)ours->count;
    if (end - first < LEAST_VISITS) {
        return fit;
    }
    fit.count = (size_t)(end - first);
    double weight = 1 / (double)fit.count;
    double last_later = 0;
    double last_longer = 0;
    double last_release = 0;
    for (int64_t i = first; i < end; i++) {
        struct visit a = ours->items[i];
        struct visit b = theirs->items[i + offset];
        double later = b.leaves - a.leaves;
        double longer = later - (b.arrives - a.arrives);
        double release = fmin(a.leaves, b.leaves) - fmax(a.arrives, b.arrives);
        fit.arrivals_apart += weight * fabs(b.arrives - a.arrives);
        fit.departures_apart += weight * fabs(later);
        fit.pauses_apart += weight * fabs(longer);
        fit.leaves_later += weight * later;
        fit.longer_pause += weight * fmax(a.leaves - a.arrives, b.leaves - b.arrives);
        fit.release += weight * fabs(release);
        fit.early += weight * fmax(-release, 0);
        if (i > first) {
            fit.departure_jitter += weight * fabs(later - last_later);
            fit.pause_jitter += weight * fabs(longer - last_longer);
            fit.release_jitter += weight * fabs(release - last_release);
        }
        last_later = later;
        last_longer = longer;
        last_release = release;
        fit.last_ns = a.leaves;
    }
    return fit;
}

/* Returns the shift that pairs a visit in the middle of ours with theirs that ends nearest to it.
 */
static int64_t shift_by_clock(const struct visits *ours, const struct visits *theirs) {
    size_t middle = ours->count / 2;
    double leaves = ours->items[middle].leaves;
    size_t best = 0;
    for (size_t i = 1; i < theirs->count; i++) {
        if (fabs(theirs->items[i].leaves - leaves) < fabs(theirs->items[best].leaves - leaves)) {
            best = i;
        }
    }
    return theirs->first + (int64_t)best - ours->first - (int64_t)middle;
}

/* Two ranks that come to a position equally often are paired visit by visit. Otherwise they may go
 * together from their starts, from their ends, or by the clock, and the closest fit wins. */
static struct fit best_fit(const struct gt_rank_log *our_log, const struct visits *ours,
                           const struct gt_rank_log *their_log, const struct visits *theirs) {
    bool shares_clock = gt_members_share_time(our_log->member, their_log->member);
    struct fit best = fit_at(ours, theirs, 0, shares_clock);
    if (!ours->count || !theirs->count ||
        (our_log->is_whole && their_log->is_whole && ours->all == theirs->all)) {
        return best;
    }
    const int64_t shifts[] = {theirs->all - ours->all, shift_by_clock(ours, theirs)};
    for (size_t i = 0; i < 2; i++) {
        struct fit fit = fit_at(ours, theirs, shifts[i], shares_clock);
        bool is_closer = shares_clock ? fit.departures_apart < best.departures_apart
                                      : fit.departure_jitter < best.departure_jitter / 2;
        best = fit.count && (is_closer || !best.count) ? fit : best;
    }
    return best;
}

/* Returns the number of the log's arrival at a recorded collective, or -1 if it has none. */
static int64_t arrival_at(const struct search *search, const struct gt_rank_log *log,
                          uint64_t collective) {
    struct gt_log_cursor cursor = {.logs = search->logs, .log = log};
    int64_t arrivals = 0;
    for (const struct gt_log_entry *entry; collective && (entry = gt_log_next(&cursor));) {
        if (entry->collective == collective) {
            return arrivals;
        }
        arrivals += entry->position == GT_AT_COLLECTIVE;
    }
    return -1;
}

/* A recorded collective that both logs have pairs their visits, whatever the times are. */
static bool fit_by_sequence(const struct search *search, const struct gt_rank_log *theirs,
                            struct fit *fit) {
    const struct gt_rank_log *ours = search->peers->log;
    int64_t our_arrival = arrival_at(search, ours, theirs->landmark);
    int64_t their_arrival = (int64_t)theirs->landmark_arrival;
    if (our_arrival < 0) {
        our_arrival = (int64_t)ours->landmark_arrival;
        their_arrival = arrival_at(search, theirs, ours->landmark);
    }
    *fit = (struct fit){.shift = their_arrival - our_arrival, .count = 1};
    return their_arrival >= 0;
}

static void fit_candidates(struct search *search) {
    const struct gt_rank_log *first_log = search->peers->log;
    struct visits *ours = gt_alloc(2 * search->count * sizeof *ours);
    struct visits *theirs = ours + search->count;
    read_visits(search, first_log, ours);
    for (size_t i = 0; i < search->count; i++) {
        search->candidates[i] =
            (struct candidate){.fits = gt_alloc(search->peer_count * sizeof(struct fit)),
                               .end = INT64_MAX,
                               .per_step = (double)ours[i].steady / (double)first_log->steps};
    }
    for (size_t peer = 0; peer < search->peer_count; peer++) {
        const struct gt_rank_log *log = search->peers[peer].log;
        read_visits(search, log, theirs);
        for (size_t i = 0; i < search->count; i++) {
            struct candidate *candidate = &search->candidates[i];
            if (i != GT_AT_COLLECTIVE || !fit_by_sequence(search, log, &candidate->fits[peer])) {
                candidate->fits[peer] = best_fit(first_log, &ours[i], log, &theirs[i]);
            }
            int64_t first = theirs[i].first - candidate->fits[peer].shift;
            int64_t end = first + theirs[i].steady;
            candidate->first = first > candidate->first ? first : candidate->first;
            candidate->end = end < candidate->end ? end : candidate->end;
        }
    }
    free(ours);
}

/* Whether ranks whose pauses differ by `lag_ns` go on at the same moment. On different clocks, the
 * sign of that is that their pauses vary more than their departures do. */
static bool leave_together(const struct fit *fit, double lag_ns) {
    if (fit->shares_clock) {
        return fit->departures_apart <= lag_ns / 4 && fit->early <= lag_ns / 20;
    }
    bool wall_clocks_agree =
        lag_ns >= wall_clock_ns + drift * fit->last_ns && fit->departures_apart <= lag_ns / 4;
    return fit->departure_jitter < (wall_clocks_agree ? 0.75 : 0.25) * fit->pause_jitter;
}

/* Whether one rank always goes on just when the other arrives, and that other goes on later. The
 * pause then holds both a meeting and, after it, what makes the other rank late. */
static bool hands_over(const struct fit *fit) {
    return fit->shares_clock && fit->release <= fit->arrivals_apart / 20 &&
           fit->release_jitter < fit->pause_jitter / 4 &&
           fabs(fit->leaves_later) >= 0.9 * fit->departures_apart;
}

static double largest_lag_ns(const struct search *search, const struct candidate *candidate) {
    double lag_ns = 0;
    for (size_t i = 1; i < search->peer_count; i++) {
        const struct fit *fit = &candidate->fits[i];
        if (hands_over(fit)) {
            lag_ns = fmax(lag_ns, fit->arrivals_apart);
        } else if (fit->pauses_apart >= fit->longer_pause / 3) {
            lag_ns = fmax(lag_ns, fit->pauses_apart);
        }
    }
    return lag_ns;
}

/* Whether the times show a meeting: some ranks arrive well apart, and yet no rank falls behind.
 * With `trusts_steps`, ranks on different clocks need only keep in step. */
static bool absorbs_lag(const struct search *search, const struct candidate *candidate,
                        bool trusts_steps) {
    double lag_ns = largest_lag_ns(search, candidate);
    if (lag_ns * candidate->per_step <= least_share * search->peers->log->mean_step_ns) {
        return false;
    }
    for (size_t i = 1; i < search->peer_count; i++) {
        const struct fit *fit = &candidate->fits[i];
        bool keeps_step = !fit->shares_clock && fit->departure_jitter <= lag_ns / 4;
        bool needs_proof = !trusts_steps && fit->pauses_apart >= lag_ns / 2;
        if (!leave_together(fit, lag_ns) && !hands_over(fit) && (!keeps_step || needs_proof)) {
            return false;
        }
    }
    return true;
}

static bool all_visit(const struct search *search, const struct candidate *candidate) {
    for (size_t i = 0; i < search->peer_count; i++) {
        if (!candidate->fits[i].count) {
            return false;
        }
    }
    return true;
}

static void add_meeting(struct gt_meetings *meetings, const struct search *search, size_t index) {
    const struct candidate *candidate = &search->candidates[index];
    double earliest = 0;
    bool has_hand_over = false;
    for (size_t i = 1; index != GT_AT_COLLECTIVE && i < search->peer_count; i++) {
        const struct fit *fit = &candidate->fits[i];
        earliest = fit->shares_clock ? fmin(earliest, fit->leaves_later) : earliest;
        has_hand_over |= index != GT_AT_EXCHANGE && hands_over(fit);
    }
    for (size_t i = 0; i < search->peer_count; i++) {
        const struct fit *fit = &candidate->fits[i];
        if (has_hand_over && fit->shares_clock) {
            search->peers[i].own_ns[meetings->count] = (uint64_t)(fit->leaves_later - earliest);
        }
        if (!meetings->count) {
            search->peers[i].shift = fit->shift;
        }
    }
    if (!meetings->count) {
        meetings->first = candidate->first;
        meetings->end = candidate->end;
        meetings->per_step = candidate->per_step;
    }
    meetings->positions[meetings->count++] = search->positions[index];
}

void gt_meetings_find(struct gt_meetings *meetings, struct gt_rank_logs *logs,
                      struct gt_peer *peers, size_t count, bool has_roles) {
    struct search search = {.logs = logs, .peers = peers, .peer_count = count};
    /* Processes without ranks may be unrelated ones that something else keeps in step. */
    bool has_ranks = peers->log->member->rank >= 0;
    bool trusts_pauses = has_ranks && !has_roles;
    *meetings = (struct gt_meetings){0};
    choose_candidates(&search);
    fit_candidates(&search);
    for (size_t i = 0; i < search.count; i++) {
        const struct candidate *candidate = &search.candidates[i];
        bool is_meeting = i == GT_AT_COLLECTIVE ? true
                          : i == GT_AT_EXCHANGE
                              ? has_ranks || absorbs_lag(&search, candidate, true)
                              : trusts_pauses && absorbs_lag(&search, candidate, false);
        if (is_meeting && all_visit(&search, candidate)) {
            add_meeting(meetings, &search, i);
        }
    }
    const struct candidate *copy_back = &search.candidates[GT_AT_COPY_BACK];
    if (!meetings->count && trusts_pauses && all_visit(&search, copy_back) &&
        absorbs_lag(&search, copy_back, true)) {
        add_meeting(meetings, &search, GT_AT_COPY_BACK);
    }
    for (size_t i = 0; i < search.count; i++) {
        free(search.candidates[i].fits);
    }
}

uint64_t gt_meeting_pause_ns(const struct gt_meetings *meetings, const struct gt_peer *peer,
                             const struct gt_log_entry *entry) {
    for (size_t i = 0; entry->position != GT_AT_COLLECTIVE && i < meetings->count; i++) {
        if (meetings->positions[i] == entry->position) {
            return gt_saturating_sub(entry->pause_end_ns - entry->pause_start_ns, peer->own_ns[i]);
        }
    }
    return 0;
}
