#include "tools/collectives/blocked.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/numbers.h"
#include "tools/collectives/mismatch.h"

enum {
    /* Beyond this many shares, only collectives that lack a rank or differ are kept, up to as many
     * again. */
    MOST_SHARES = 1 << 18,
    /* Of a channel's collectives that cannot have finished, later ones are behind these. */
    MOST_CERTAIN_IN_CHANNEL = 4,
    /* A process that dies may not have read the marks of work that ended so long before. */
    UNREAD_MARK_NS = 500 * 1000 * 1000,
};

size_t gt_participant_count(const struct gt_match *match) {
    const struct gt_collective_share *share = match->shares;
    return !match->channel ? match->comm->traced_count
                           : 1 + ((uint32_t)share->peer != share->end->rank);
}

uint32_t gt_participant(const struct gt_match *match, size_t index) {
    return !match->channel ? match->comm->traced[index]->rank
           : index         ? (uint32_t)match->shares->peer
                           : match->shares->end->rank;
}

static int has_rank(const void *rank, const void *share) {
    return gt_compare(*(const uint32_t *)rank,
                      ((const struct gt_collective_share *)share)->end->rank);
}

static const struct gt_collective_share *share_of(const struct gt_match *match, uint32_t rank) {
    return bsearch(&rank, match->shares, match->count, sizeof *match->shares, has_rank);
}

static const struct gt_whereabouts *where_of(const struct gt_blocked *blocked,
                                             const struct gt_comm_rank *end) {
    return &blocked->where[end->member->index];
}

/* A rank whose trace has a later one made this call too, in a part that the trace lacks. */
static bool has_passed(const struct gt_comm_rank *end, const struct gt_match *match) {
    const uint64_t *count = gt_idmap_get(&end->counts, match->channel);
    return count && *count > match->sequence;
}

static bool lacks_a_call(const struct gt_blocked *blocked, const struct gt_match *match) {
    for (size_t i = 0; match->count < match->needed && i < gt_participant_count(match); i++) {
        const struct gt_comm_rank *end = gt_comm_rank_of(match->comm, gt_participant(match, i));
        if (end && !has_passed(end, match) && !where_of(blocked, end)->lacks_end) {
            return true;
        }
    }
    return false;
}

static bool is_open(const struct gt_blocked *blocked, const struct gt_collective_share *share) {
    return share->progress != GT_SHARE_FINISHED && !where_of(blocked, share->end)->lacks_end;
}

/* Whether the share is surely unfinished. `ended_ns` is when another rank finished it, or 0. */
static bool is_held(const struct gt_blocked *blocked, const struct gt_collective_share *share,
                    uint64_t ended_ns) {
    uint64_t last_ns = gt_member_time(share->end->member, where_of(blocked, share->end)->last_ns);
    return is_open(blocked, share) && share->progress != GT_SHARE_UNSEEN &&
           (!ended_ns || last_ns > ended_ns + UNREAD_MARK_NS);
}

static bool has_room(struct gt_blocked *blocked, const struct gt_pending *pending,
                     bool is_telling) {
    const struct gt_match *match = &pending->match;
    const struct gt_match *last =
        blocked->count ? &blocked->items[blocked->count - 1]->match : NULL;
    if (!last || last->comm != match->comm || last->channel != match->channel) {
        blocked->certain_in_channel = 0;
    }
    if (blocked->certain_in_channel == MOST_CERTAIN_IN_CHANNEL ||
        blocked->shares > (size_t)MOST_SHARES << is_telling) {
        return false;
    }
    blocked->certain_in_channel += pending->is_certain;
    blocked->shares += match->count;
    return true;
}

void gt_blocked_add(struct gt_blocked *blocked, const struct gt_match *match) {
    const struct gt_collective_share *shares = match->shares;
    struct gt_pending pending = {.match = *match};
    uint64_t ended_ns = 0;
    bool has_open = false;
    for (const struct gt_collective_share *each = shares; each < shares + match->count; each++) {
        has_open |= is_open(blocked, each);
        if (each->progress == GT_SHARE_FINISHED && gt_kind_joins_all(each->kind)) {
            pending.has_finished_somewhere = true;
            if (gt_share_has_span(each)) {
                ended_ns = gt_max(ended_ns, gt_member_time(each->end->member, each->end_ns));
            }
        }
    }
    if (!has_open) {
        return;
    }
    pending.differs = gt_match_differs(match);
    pending.is_certain = pending.differs || lacks_a_call(blocked, match);
    bool is_telling = pending.is_certain;
    for (size_t i = 0; i < match->count; i++) {
        pending.is_certain |= is_held(blocked, &shares[i], ended_ns);
    }
    if ((pending.is_certain || !pending.has_finished_somewhere) &&
        has_room(blocked, &pending, is_telling)) {
        size_t bytes = match->count * sizeof *shares;
        struct gt_pending *kept = gt_alloc(sizeof pending + bytes);
        *kept = pending;
        kept->match.shares = memcpy(kept + 1, shares, bytes);
        blocked->items = gt_reserve(blocked->items, &blocked->capacity, blocked->count + 1,
                                    sizeof(struct gt_pending *));
        blocked->items[blocked->count++] = kept;
    }
}

static void fill_queues(struct gt_blocked *blocked) {
    for (size_t i = 0; i < blocked->count; i++) {
        struct gt_pending *pending = blocked->items[i];
        for (size_t k = 0; k < pending->match.count; k++) {
            const struct gt_collective_share *share = &pending->match.shares[k];
            if (is_open(blocked, share)) {
                gt_queues_add(&blocked->queues, where_of(blocked, share->end), &pending->queued,
                              share);
            }
        }
    }
    gt_queues_link(&blocked->queues);
}

static void play(struct gt_blocked *blocked, bool retires) {
    for (size_t i = 0; i < blocked->count; i++) {
        struct gt_pending *pending = blocked->items[i];
        *pending = (struct gt_pending){.queued.may_retire = retires && !pending->is_certain,
                                       .match = pending->match,
                                       .differs = pending->differs,
                                       .is_certain = pending->is_certain};
        for (size_t k = 0; k < pending->match.count; k++) {
            pending->queued.away += is_open(blocked, &pending->match.shares[k]);
        }
    }
    gt_queues_play(&blocked->queues);
}

static const struct gt_queue_entry *front_of(const struct gt_blocked *blocked,
                                             const struct gt_match *match,
                                             const struct gt_collective_share *share) {
    const struct gt_queue_entry *beside =
        blocked->blames_other_streams && match->count == match->needed
            ? gt_queues_beside(&blocked->queues, share)
            : NULL;
    return beside ? beside : gt_queues_ahead_of(&blocked->queues, share);
}

struct gt_standing gt_standing_of(const struct gt_blocked *blocked,
                                  const struct gt_pending *pending, uint32_t rank) {
    const struct gt_match *match = &pending->match;
    const struct gt_comm_rank *end = gt_comm_rank_of(match->comm, rank);
    const struct gt_collective_share *share = share_of(match, rank);
    struct gt_standing standing = {.end = end, .share = share};
    const struct gt_queue_entry *front = share ? front_of(blocked, match, share)
                                         : end ? gt_queues_holding(&blocked->queues, end)
                                               : NULL;
    if (!end) {
        standing.place = GT_STANDS_UNTRACED;
    } else if (share ? share->progress == GT_SHARE_FINISHED : has_passed(end, match)) {
        standing.place = GT_STANDS_PAST_IT;
    } else if (where_of(blocked, end)->lacks_end) {
        standing.place = GT_STANDS_UNKNOWN;
    } else if (!front || (!share && front->collective == &pending->queued)) {
        standing.place = GT_STANDS_BEFORE_IT;
    } else if (front->work) {
        standing.work = front->work;
        standing.place = GT_STANDS_BEHIND_WORK;
    } else if (share && gt_shares_run_together(front->share, share)) {
        standing.place = GT_STANDS_IN_IT;
    } else {
        standing.place = GT_STANDS_ELSEWHERE;
        standing.other = (struct gt_pending *)front->collective;
        standing.other_share = front->share;
    }
    return standing;
}

static void add_waiter(const struct gt_blocked *blocked, struct gt_pending *pending,
                       const struct gt_collective_share *share) {
    uint64_t since_ns = gt_member_time(share->end->member, share->call_start_ns);
    uint64_t until_ns = share->progress == GT_SHARE_ABORTED || share->progress == GT_SHARE_FAILED
                            ? share->end_ns
                            : where_of(blocked, share->end)->last_ns;
    pending->waited_ns = gt_max(pending->waited_ns, gt_saturating_sub(until_ns, share->queued_ns));
    if (!pending->waiter || since_ns < pending->since_ns) {
        pending->waiter = share;
        pending->since_ns = since_ns;
    }
}

static void judge(const struct gt_blocked *blocked, struct gt_pending *pending) {
    size_t inside = 0;
    size_t behind_work = 0;
    bool lacks_rank = false;
    for (size_t i = 0; i < gt_participant_count(&pending->match); i++) {
        struct gt_standing standing =
            gt_standing_of(blocked, pending, gt_participant(&pending->match, i));
        inside += standing.place == GT_STANDS_IN_IT;
        behind_work += standing.place == GT_STANDS_BEHIND_WORK;
        lacks_rank |= standing.place == GT_STANDS_BEFORE_IT;
        pending->awaited = pending->awaited ? pending->awaited : standing.other;
        if (standing.place == GT_STANDS_IN_IT) {
            add_waiter(blocked, pending, standing.share);
        }
    }
    pending->is_unseen = !pending->is_certain && !pending->awaited;
    pending->blockage = pending->differs                        ? GT_BLOCKED_BY_MISMATCH
                        : lacks_rank || (inside && behind_work) ? GT_BLOCKED_BY_RANK
                        : pending->awaited                      ? GT_BLOCKED_BY_ANOTHER
                                                                : GT_BLOCKED_BY_NOTHING_SEEN;
}

/* Follows each chain of collectives that wait for one another, until it ends or meets itself. */
static void find_cycles(const struct gt_blocked *blocked) {
    for (size_t i = 0; i < blocked->count; i++) {
        struct gt_pending *at = blocked->items[i];
        for (; at->waiter && at->blockage == GT_BLOCKED_BY_ANOTHER && !at->visit;
             at = at->awaited) {
            at->visit = i + 1;
        }
        for (; at->visit == i + 1 && at->blockage == GT_BLOCKED_BY_ANOTHER; at = at->awaited) {
            at->blockage = GT_BLOCKED_IN_CYCLE;
        }
    }
}

static int by_blockage(const void *left, const void *right) {
    const struct gt_pending *a = *(struct gt_pending *const *)left;
    const struct gt_pending *b = *(struct gt_pending *const *)right;
    int order = gt_compare(!a->waiter, !b->waiter);
    order = order ? order : gt_compare(a->blockage, b->blockage);
    order = order ? order : gt_compare(!b->awaited, !a->awaited);
    order = order ? order : gt_compare(a->since_ns, b->since_ns);
    order = order ? order : gt_compare(a->match.comm->index, b->match.comm->index);
    return order ? order : gt_compare(a->match.channel, b->match.channel);
}

/* Returns whether it found a cause. */
static bool find(struct gt_blocked *blocked, bool retires) {
    play(blocked, retires);
    blocked->occupied = 0;
    for (size_t i = 0; i < blocked->count; i++) {
        if (!blocked->items[i]->queued.is_retired) {
            judge(blocked, blocked->items[i]);
            blocked->occupied += blocked->items[i]->waiter != NULL;
        }
    }
    find_cycles(blocked);
    qsort(blocked->items, blocked->count, sizeof(struct gt_pending *), by_blockage);
    return blocked->occupied && blocked->items[0]->blockage < GT_BLOCKED_BY_NOTHING_SEEN;
}

/* If the order of the work shows no cause, a kernel that never ends in another stream may leave no
 * room on its GPU. Failing that too, as with a broken link or a rank that has no trace, the job may
 * as well be in any collective that was not seen to finish. The first is then named. */
void gt_blocked_find(struct gt_blocked *blocked) {
    fill_queues(blocked);
    if (blocked->count && !find(blocked, true)) {
        blocked->blames_other_streams = true;
        if (!find(blocked, true)) {
            blocked->blames_other_streams = false;
            find(blocked, false);
        }
    }
}

void gt_blocked_free(struct gt_blocked *blocked) {
    for (size_t i = 0; i < blocked->count; i++) {
        free(blocked->items[i]);
    }
    free(blocked->items);
    gt_queues_free(&blocked->queues);
}
