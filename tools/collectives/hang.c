#include "tools/collectives/hang.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tools/base/numbers.h"
#include "tools/base/text.h"
#include "tools/collectives/attempts.h"
#include "tools/collectives/blocked.h"
#include "tools/collectives/making.h"
#include "tools/collectives/mismatch.h"
#include "tools/query/stuck.h"

enum {
    MOST_SHOWN = 3,       /* of the collectives that ranks are in, and of the mismatches */
    MOST_IN_CYCLE = 4,    /* that are shown */
    MOST_RANKS = 1 << 20, /* only a damaged trace has a larger communicator */
};

struct printer {
    struct gt_hang *hang;
    struct gt_builder *out;
    struct gt_blocked blocked;
    struct gt_mismatches mismatches;
    size_t shown;
    const struct gt_collective_share *named; /* the call that heads the collective being shown */
};

static const struct gt_whereabouts *where_of(const struct printer *printer,
                                             const struct gt_comm_rank *end) {
    return &printer->blocked.where[end->member->index];
}

/* If one rank made a call too many, the ranks that never reach its last one are not to blame. */
static bool mismatch_has_culprit(const struct printer *printer) {
    return printer->mismatches.count && printer->mismatches.items->usual;
}

static void add_mismatches(struct printer *printer) {
    const struct gt_mismatches *mismatches = &printer->mismatches;
    for (size_t i = 0; i < mismatches->count && i < MOST_SHOWN; i++) {
        const struct gt_mismatch *mismatch = &mismatches->items[i];
        struct gt_rank_groups groups = {0};
        gt_mismatch_add_heading(printer->out, mismatch);
        gt_builder_put(printer->out, ":\n");
        gt_mismatch_group(mismatch, &groups);
        gt_rank_groups_add_lines(printer->out, &groups);
        gt_rank_groups_free(&groups);
        for (size_t k = 0; !i && mismatch->usual && k < mismatch->count; k++) {
            printer->hang->is_suspect[mismatch->shares[k].end->member->index] |=
                gt_mismatch_blames(mismatch, &mismatch->shares[k]);
        }
    }
    if (mismatches->count > MOST_SHOWN) {
        gt_builder_printf(printer->out, "They disagree later in %zu more communicator%s.\n",
                          mismatches->count - MOST_SHOWN,
                          mismatches->count > MOST_SHOWN + 1 ? "s" : "");
    }
}

static void add_share_in_it(struct gt_builder *out, const struct gt_collective_share *share) {
    gt_builder_printf(
        out, "%s at %s",
        share->progress == GT_SHARE_NOT_LAUNCHED ? "on the host, not yet launched, called"
        : share->progress == GT_SHARE_FAILED  ? "on the host until it failed or was aborted, called"
        : share->progress == GT_SHARE_ABORTED ? "in it until it was aborted, called"
                                              : "in it, called",
        share->site->text);
}

static void add_absence(struct gt_builder *out, const struct printer *printer,
                        const struct gt_pending *pending, const struct gt_standing *standing) {
    const struct gt_comm_rank *end = standing->end;
    const uint64_t *count = gt_idmap_get(&end->counts, pending->match.channel);
    if (standing->share) {
        gt_builder_printf(out, "called it at %s, but ", standing->share->site->text);
    } else if (where_of(printer, end)->lacks_calls && !count) {
        gt_builder_put(out, "never reached it in the part that its trace has; ");
    } else {
        gt_builder_put(out, "never reached it; ");
    }
}

static void add_standing(struct gt_builder *out, const struct printer *printer,
                         const struct gt_pending *pending, const struct gt_standing *standing) {
    const struct gt_whereabouts *where = where_of(printer, standing->end);
    switch (standing->place) {
    case GT_STANDS_IN_IT:
        add_share_in_it(out, standing->share);
        gt_builder_put(out,
                       gt_shares_agree(standing->share, printer->named) ? "" : ", but differently");
        break;
    case GT_STANDS_PAST_IT:
        gt_builder_put(out, "finished it");
        break;
    case GT_STANDS_BEHIND_WORK:
        add_absence(out, printer, pending, standing);
        gt_builder_printf(out, "it has not finished the earlier %s", standing->work);
        break;
    case GT_STANDS_ELSEWHERE:
        add_absence(out, printer, pending, standing);
        gt_builder_put(out, "it waits in ");
        gt_add_collective(out, standing->other_share);
        gt_builder_printf(out, ", called at %s", standing->other_share->site->text);
        break;
    case GT_STANDS_BEFORE_IT:
        add_absence(out, printer, pending, standing);
        gt_builder_put(out, where->text);
        break;
    default:
        gt_builder_put(out, "unknown, since its trace ends before the process did");
    }
}

static bool is_culprit(const struct gt_standing *standing) {
    return standing->place == GT_STANDS_BEFORE_IT || standing->place == GT_STANDS_BEHIND_WORK;
}

/* Returns whether any rank has no trace. */
static bool add_untraced(struct gt_builder *out, const struct gt_match *match) {
    size_t candidates =
        match->channel ? gt_participant_count(match) : gt_min(match->comm->ranks, MOST_RANKS);
    uint64_t *ranks = gt_alloc((candidates + 1) * sizeof *ranks);
    size_t count = 0;
    for (size_t i = 0; i < candidates; i++) {
        ranks[count] = match->channel ? gt_participant(match, i) : i;
        count += !gt_comm_rank_of(match->comm, (uint32_t)ranks[count]);
    }
    if (count) {
        gt_builder_printf(out, "%6zu  ", count);
        gt_add_missing_ranks(out, match->comm, ranks, count);
        gt_builder_put(out, match->comm->identity
                                ? ": no trace here\n"
                                : ": unknown, since gtrace did not see the communicator made\n");
    }
    free(ranks);
    return count;
}

static void add_heading(const struct printer *printer, const struct gt_pending *pending) {
    struct gt_builder *out = printer->out;
    bool is_running = where_of(printer, pending->waiter->end)->is_running &&
                      pending->waiter->progress != GT_SHARE_FAILED;
    gt_builder_put(out, printer->shown       ? "Other ranks are in "
                        : pending->is_unseen ? "The first not seen to finish is "
                        : !gt_is_stuck_after(pending->waited_ns) ? "The job stopped in "
                        : is_running                             ? "The job hangs in "
                                                                 : "The job hung in ");
    gt_add_collective(out, printer->named);
    gt_builder_put(out, ": ");
    gt_add_arguments(out, printer->named);
    gt_builder_printf(out, ". It was called %s %s.\n", gt_duration_of(pending->waited_ns).text,
                      is_running ? "ago" : "before the end");
}

static void add_pending(struct printer *printer, const struct gt_pending *pending) {
    const struct gt_match *match = &pending->match;
    struct gt_rank_groups groups = {0};
    struct gt_builder text = {0};
    bool lacks_traces = false;
    const struct gt_collective_share *usual = pending->differs ? gt_match_usual(match) : NULL;
    printer->named = usual ? usual : pending->waiter;
    add_heading(printer, pending);
    for (size_t i = 0; i < gt_participant_count(match); i++) {
        struct gt_standing standing =
            gt_standing_of(&printer->blocked, pending, gt_participant(match, i));
        lacks_traces |= standing.place == GT_STANDS_UNKNOWN;
        if (standing.end) {
            gt_builder_clear(&text);
            add_standing(&text, printer, pending, &standing);
            gt_rank_groups_add(&groups, standing.end, gt_builder_text(&text),
                               is_culprit(&standing));
            printer->hang->is_suspect[standing.end->member->index] |=
                is_culprit(&standing) && !mismatch_has_culprit(printer);
        }
    }
    gt_rank_groups_add_lines(printer->out, &groups);
    lacks_traces |= add_untraced(printer->out, match);
    if (pending->is_unseen) {
        gt_builder_put(printer->out, "It was not timed, so the ranks may be in a later one.\n");
    } else if (pending->blockage == GT_BLOCKED_BY_NOTHING_SEEN && !lacks_traces &&
               !printer->mismatches.count && gt_is_stuck_after(pending->waited_ns)) {
        gt_builder_put(printer->out, "No rank is seen to hold it up. Look for a broken link, or a "
                                     "rank that was stopped or killed.\n");
    }
    printer->shown++;
    gt_rank_groups_free(&groups);
    gt_builder_free(&text);
}

/* Many collectives may wait for one rank, as do the sends and receives of an all-to-all. */
static bool has_new_culprit(const struct printer *printer, const struct gt_pending *pending) {
    for (size_t i = 0; i < gt_participant_count(&pending->match); i++) {
        struct gt_standing standing =
            gt_standing_of(&printer->blocked, pending, gt_participant(&pending->match, i));
        if (is_culprit(&standing) && !printer->hang->is_suspect[standing.end->member->index]) {
            return true;
        }
    }
    return false;
}

static void add_cycle(struct printer *printer, const struct gt_pending *first) {
    const struct gt_pending *at = first;
    size_t length = 0;
    do {
        if (length++ < MOST_IN_CYCLE) {
            add_pending(printer, at);
        }
        at = at->awaited;
    } while (at != first);
    gt_builder_printf(printer->out,
                      "That is a deadlock: %zu collectives wait for each other in a cycle. Make "
                      "all ranks call them in the same order.\n",
                      length);
}

static void add_blocked(struct printer *printer) {
    const struct gt_blocked *blocked = &printer->blocked;
    const struct gt_pending *first = blocked->items[0];
    printer->hang->has_cause |= first->blockage < GT_BLOCKED_BY_NOTHING_SEEN;
    if (first->blockage == GT_BLOCKED_IN_CYCLE) {
        add_cycle(printer, first);
    } else {
        add_pending(printer, first);
    }
    for (size_t i = 1; i < blocked->occupied && printer->shown < MOST_SHOWN; i++) {
        if (first->blockage == GT_BLOCKED_BY_RANK && !mismatch_has_culprit(printer) &&
            has_new_culprit(printer, blocked->items[i])) {
            add_pending(printer, blocked->items[i]);
        }
    }
    size_t more = blocked->occupied - printer->shown;
    if (more) {
        gt_builder_printf(printer->out, "Ranks also wait in %zu more collective%s.\n", more,
                          more > 1 ? "s" : "");
    }
}

bool gt_hang_may_be_in(const struct gt_trace *trace) {
    return trace->communicator_count || trace->failed_wait.function ||
           (trace->open_call_count && trace->open_calls->function->is_of_collectives);
}

bool gt_hang_find(struct gt_hang *hang, struct gt_job *job, struct gt_error *error) {
    struct gt_sites sites = {0};
    struct gt_collective_log log = {.sites = &sites, .keeps_failed_hangs = true};
    struct gt_whereabouts *where = gt_alloc(job->count * sizeof *where);
    *hang = (struct gt_hang){.is_suspect = gt_alloc(job->count * sizeof *hang->is_suspect)};
    struct printer printer = {.hang = hang, .out = &hang->text, .blocked.where = where};
    bool ok = true;
    for (size_t i = 0; ok && i < job->count; i++) {
        ok = gt_whereabouts_read(&where[i], &log, &job->members[i], error);
    }
    struct gt_attempts attempts = gt_attempts_find(job, where);
    for (struct gt_match match; ok && gt_collective_log_next(&log, &match);) {
        if (gt_attempt_of_match(&attempts, &match) == attempts.failed) {
            gt_blocked_add(&printer.blocked, &match);
            gt_mismatches_add(&printer.mismatches, &match);
        }
    }
    ok = ok && gt_collective_log_check(&log, error);
    if (ok) {
        gt_blocked_find(&printer.blocked);
        gt_mismatches_sort(&printer.mismatches);
        hang->has_cause = printer.mismatches.count;
        const struct gt_pending *first = printer.blocked.occupied ? printer.blocked.items[0] : NULL;
        bool is_making = (!first || first->blockage >= GT_BLOCKED_BY_NOTHING_SEEN) &&
                         gt_making_add(&hang->text, hang->is_suspect, job, where, &attempts);
        for (size_t i = 0; i < job->count; i++) {
            hang->has_cause |= hang->is_suspect[i];
        }
        if (first && !(is_making && first->is_unseen)) {
            add_blocked(&printer);
        }
        add_mismatches(&printer);
    }
    if (hang->text.size && attempts.count > 1) {
        gt_builder_printf(&hang->text, "The job was restarted. This is its attempt %zu of %zu.\n",
                          attempts.failed + 1, attempts.count);
    }
    gt_attempts_free(&attempts);
    gt_blocked_free(&printer.blocked);
    gt_mismatches_free(&printer.mismatches);
    for (size_t i = 0; i < job->count; i++) {
        gt_whereabouts_free(&where[i]);
    }
    free(where);
    gt_collective_log_free(&log);
    gt_sites_free(&sites);
    return ok;
}

void gt_hang_free(struct gt_hang *hang) {
    gt_builder_free(&hang->text);
    free(hang->is_suspect);
}
