/*
 * The post-mortem of a job of several processes that hung or died. It groups the ranks by their
 * last state, and names the group that differs from the rest, which is the likely cause.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "tools/base/text.h"
#include "tools/collectives/hang.h"
#include "tools/query/namer.h"
#include "tools/query/postmortem.h"
#include "tools/report/ranks.h"

enum {
    MOST_IN_DETAIL = 8,
    MOST_NAMED = 16,
    GROUPS_AT_EACH_END = 6,
};

struct group {
    const struct gt_name *state;
    const struct gt_rank *first;
    size_t size;
    bool in_collective, faulted;
    bool is_suspect; /* the recorded collectives show that the job hangs because of these ranks */
    /*
     * The group is in the minority: it waits in a collective while most ranks do not, or the
     * reverse.
     */
    bool is_outnumbered;
};

struct grouping {
    const struct gt_rank *ranks;
    size_t count;
    const struct gt_hang *hang;
    bool by_count; /* the ranks' numbers of collectives can be compared: no trace is partial */
    struct gt_names states;
    /* For each process, its index in `states`; SIZE_MAX if it is not a rank. */
    size_t *state_of;
    struct group *groups; /* one for each state; in by_size order once they are sorted */
    size_t members;
};

static bool is_collective(const struct gt_op *op) {
    return op && (op->is_communication || (op->kernel && op->kernel->is_collective));
}

/* Returns the function of NCCL or RCCL that a thread is in, or NULL. */
static const char *collective_call(const struct gt_trace *trace) {
    for (size_t i = 0; i < trace->open_call_count; i++) {
        if (trace->open_calls[i].function->is_of_collectives) {
            return trace->open_calls[i].function->name;
        }
    }
    return NULL;
}

/*
 * Returns the unfinished operation that best describes where a process is stuck, or NULL. A
 * collective is preferred, since other streams are usually waiting for it. Among equals, the one
 * that was queued first is chosen.
 */
static const struct gt_op *unfinished_op(const struct gt_trace *trace) {
    const struct gt_op *found = NULL;
    bool found_collective = false;
    for (size_t i = 0; i < trace->stream_end_count; i++) {
        const struct gt_op *op = &trace->stream_ends[i].open;
        bool collective = is_collective(op);
        if (trace->stream_ends[i].has_open &&
            (!found || collective > found_collective ||
             (collective == found_collective && op->call.id < found->call.id))) {
            found = op;
            found_collective = collective;
        }
    }
    return found;
}

/*
 * Returns how many collectives a rank finished, which is how its progress is measured. The number
 * queued would mislead: ranks that are stuck in the same collective may have queued different
 * numbers, depending on how far each host thread ran ahead.
 */
static uint64_t finished_collectives(const struct gt_rank *rank) {
    return rank->all_collectives - rank->unfinished_collectives;
}

/* Once one rank is stuck, a rank that seems healthy may be the one that it waits for. */
static bool has_postmortem(const struct gt_trace *trace) {
    return trace->file.running || gt_postmortem_wanted(trace) ||
           (trace->file.status.ending == GT_ENDING_SAVED && !trace->member->part.ends_early);
}

/* Describes a rank's last state. Ranks with the same description form a group. */
static void add_state(struct gt_builder *out, const struct gt_rank *rank, bool by_count) {
    const struct gt_trace *trace = rank->trace;
    const struct gt_op *op = unfinished_op(trace);
    struct gt_namer namer = {.naming = {GT_NAMING_BASE, .nvprof = true}};
    if (trace->fault) {
        gt_builder_printf(out, "GPU fault %s, ", trace->fault->name);
    } else if (!has_postmortem(trace)) {
        gt_builder_printf(out, "exited with status %" PRIu32 ", ", trace->file.status.code);
    }
    if (collective_call(trace)) {
        gt_builder_printf(out, "in %s, ", collective_call(trace));
    }
    if (!op) {
        gt_builder_put(out, "no unfinished GPU work");
    } else if (op->quality == GT_UNTIMED) {
        gt_builder_put(out, "untimed work that may not have finished");
    } else {
        gt_builder_printf(out, "%s not finished", gt_namer_op(&namer, op)->text);
    }
    if (by_count) {
        gt_builder_printf(out, ", after %" PRIu64 " collective%s", finished_collectives(rank),
                          finished_collectives(rank) == 1 ? "" : "s");
    }
    gt_namer_free(&namer);
}

/*
 * Orders groups so that the likely cause comes last: a suspect, else a group with a GPU fault, else
 * one in the minority, else the smallest, else the one that finished the fewest collectives.
 */
static int by_size(const void *left, const void *right) {
    const struct group *a = left;
    const struct group *b = right;
    if (a->is_suspect != b->is_suspect) {
        return a->is_suspect ? 1 : -1;
    }
    if (a->faulted != b->faulted) {
        return a->faulted ? 1 : -1;
    }
    if (a->is_outnumbered != b->is_outnumbered) {
        return a->is_outnumbered ? 1 : -1;
    }
    if (a->size != b->size) {
        return a->size > b->size ? -1 : 1;
    }
    if (finished_collectives(a->first) != finished_collectives(b->first)) {
        return finished_collectives(a->first) > finished_collectives(b->first) ? -1 : 1;
    }
    return a->first < b->first ? -1 : 1;
}

/*
 * Tells whether a process takes part in the comparison. A rank's helper processes, such as data
 * loaders, inherit its rank number. So among processes with the same number, those that ran
 * collectives count. If none did, only the one with the most GPU operations counts. A process
 * without a rank number counts only if it used the GPU and the job ran collectives. A process that
 * ended outside the recording window never counts, since its last state is unknown.
 */
static bool is_rank(const struct grouping *grouping, size_t index, bool any_collective) {
    const struct gt_rank *self = &grouping->ranks[index];
    const struct gt_rank *other = self;
    int64_t number = self->trace->rank;
    if (self->trace->ends_outside_window || number < 0) {
        return !self->trace->ends_outside_window && any_collective && self->ops;
    }
    while (other > grouping->ranks && other[-1].trace->rank == number) {
        other--;
    }
    for (; other < grouping->ranks + grouping->count && other->trace->rank == number; other++) {
        if (!self->all_collectives && (other->all_collectives || other->ops > self->ops ||
                                       (other->ops == self->ops && other < self))) {
            return false;
        }
    }
    return true;
}

static void sort_groups(struct grouping *grouping) {
    size_t waiting = 0;
    for (size_t i = 0; i < grouping->states.count; i++) {
        waiting += grouping->groups[i].in_collective ? grouping->groups[i].size : 0;
    }
    bool waiting_is_minority = 2 * waiting < grouping->members;
    for (size_t i = 0; i < grouping->states.count; i++) {
        grouping->groups[i].is_outnumbered =
            grouping->groups[i].in_collective == waiting_is_minority;
    }
    qsort(grouping->groups, grouping->states.count, sizeof *grouping->groups, by_size);
}

static void make_groups(struct grouping *grouping) {
    bool any_collective = false;
    grouping->by_count = true;
    for (size_t i = 0; i < grouping->count; i++) {
        any_collective |= grouping->ranks[i].all_collectives > 0;
        grouping->by_count &= !gt_trace_is_partial(grouping->ranks[i].trace);
    }
    for (size_t i = 0; i < grouping->count; i++) {
        const struct gt_rank *rank = &grouping->ranks[i];
        grouping->state_of[i] = SIZE_MAX;
        if (!is_rank(grouping, i, any_collective)) {
            continue;
        }
        struct gt_builder text = {0};
        add_state(&text, rank, any_collective && grouping->by_count && !grouping->hang->has_cause);
        bool is_suspect = grouping->hang->is_suspect && grouping->hang->is_suspect[i];
        gt_builder_put(&text, is_suspect ? "; see below" : "");
        const struct gt_name *state = gt_names_add(&grouping->states, gt_builder_text(&text));
        grouping->state_of[i] = state->index;
        struct group *group = &grouping->groups[state->index];
        const struct gt_op *op = unfinished_op(rank->trace);
        if (!group->size) {
            *group =
                (struct group){.state = state,
                               .first = rank,
                               .in_collective = is_collective(op) || collective_call(rank->trace),
                               .is_suspect = is_suspect,
                               .faulted = rank->trace->fault != NULL};
        }
        group->size++;
        grouping->members++;
        gt_builder_free(&text);
    }
    grouping->by_count |= !any_collective;
    sort_groups(grouping);
}

/* Tells whether the next process has the same state and the next rank number, as in "ranks 0-3". */
static bool extends_rank_range(const struct grouping *grouping, size_t index, size_t state) {
    return index + 1 < grouping->count && grouping->state_of[index + 1] == state &&
           grouping->ranks[index].trace->rank >= 0 &&
           grouping->ranks[index + 1].trace->rank == grouping->ranks[index].trace->rank + 1;
}

static void add_members(struct gt_builder *out, const struct grouping *grouping,
                        const struct group *group) {
    size_t named = 0;
    for (size_t i = 0; i < grouping->count; i++) {
        size_t first = i;
        if (grouping->state_of[i] != group->state->index) {
            continue;
        }
        if (named++ == MOST_NAMED) {
            gt_builder_put(out, " and others");
            return;
        }
        while (extends_rank_range(grouping, i, group->state->index)) {
            i++;
        }
        gt_builder_put(out, named > 1 ? ", " : "");
        if (i == first) {
            gt_builder_put(out, grouping->ranks[i].trace->member->label);
        } else {
            gt_builder_printf(out, "ranks %" PRId64 "-%" PRId64, grouping->ranks[first].trace->rank,
                              grouping->ranks[i].trace->rank);
        }
    }
}

static void print_verdict(FILE *file, const struct grouping *grouping) {
    size_t count = grouping->states.count;
    const struct group *first = &grouping->groups[0];
    const struct group *last = &grouping->groups[count - 1];
    struct gt_builder names = {0};
    add_members(&names, grouping, last);
    if (count == 1) {
        gt_text_line(file, "All stand at the same place, so none is the odd one out.%s",
                     first->in_collective && !grouping->hang->text.size
                         ? " Look for a rank that has no trace here, a broken "
                           "link, or collectives whose sizes or groups differ."
                         : "");
    } else if (!last->faulted && last->size == first->size &&
               last->in_collective == first->in_collective &&
               (!grouping->by_count ||
                finished_collectives(last->first) == finished_collectives(first->first))) {
        gt_text_line(file, "No group is smaller or further behind than the others.");
    } else {
        gt_text_line(file, "The odd one%s out: %s", last->size > 1 ? "s" : "",
                     gt_builder_text(&names));
    }
    if (!grouping->by_count) {
        gt_text_line(file, "Collectives are not counted, since a trace lacks a part of its run.");
    }
    gt_builder_free(&names);
}

static void print_suspects(FILE *file, const struct grouping *grouping) {
    struct gt_builder names = {0};
    size_t groups = 0;
    size_t ranks = 0;
    for (size_t i = 0; i < grouping->states.count; i++) {
        const struct group *group = &grouping->groups[i];
        if (group->is_suspect && groups++ < GROUPS_AT_EACH_END) {
            gt_builder_put(&names, ranks ? ", " : "");
            add_members(&names, grouping, group);
            ranks += group->size;
        }
    }
    if (ranks) {
        gt_text_line(file, "The odd one%s out: %s%s", ranks > 1 ? "s" : "", gt_builder_text(&names),
                     groups > GROUPS_AT_EACH_END ? " and others" : "");
    }
    gt_builder_free(&names);
}

static void print_groups(FILE *file, const struct grouping *grouping) {
    size_t unlisted = 0;
    fprintf(file, "\n======== Post-mortem of %zu ranks:\n", grouping->members);
    for (size_t i = 0; i < grouping->states.count; i++) {
        const struct group *group = &grouping->groups[i];
        if (i >= GROUPS_AT_EACH_END && i + GROUPS_AT_EACH_END < grouping->states.count) {
            unlisted += group->size;
            continue;
        }
        struct gt_builder names = {0};
        add_members(&names, grouping, group);
        gt_text_line(file, "%6zu  %s: %s", group->size, gt_builder_text(&names),
                     group->state->text);
        gt_builder_free(&names);
    }
    if (unlisted) {
        gt_text_line(file, "%6zu  more, not listed", unlisted);
    }
    if (grouping->hang->has_cause) {
        print_suspects(file, grouping);
    } else {
        print_verdict(file, grouping);
    }
}

static bool print_one(FILE *file, const struct gt_trace *trace) {
    bool wanted = has_postmortem(trace);
    if (wanted) {
        gt_postmortem_print(file, trace->member->path, trace);
    }
    return wanted;
}

/*
 * Prints at most MOST_IN_DETAIL of the `wanted` post-mortems. If there are more, each group's first
 * rank stands for the group, starting with the likely cause.
 */
static void print_details(FILE *file, const struct grouping *grouping, size_t wanted) {
    size_t printed = 0;
    if (wanted > MOST_IN_DETAIL && grouping->members > 1) {
        for (size_t i = grouping->states.count; i-- && printed < MOST_IN_DETAIL;) {
            printed += print_one(file, grouping->groups[i].first->trace);
        }
    } else {
        for (size_t i = 0; i < grouping->count && printed < MOST_IN_DETAIL; i++) {
            printed += print_one(file, grouping->ranks[i].trace);
        }
    }
    if (printed < wanted) {
        fprintf(file,
                "\nFor one of the other %zu post-mortems, give gtrace stats that trace alone.\n",
                wanted - printed);
    }
}

bool gt_ranks_print_postmortems(FILE *file, const struct gt_rank *ranks, struct gt_job *job,
                                struct gt_error *error) {
    size_t count = job->count;
    struct gt_hang hang = {0};
    bool has_communicators = false;
    size_t wanted = 0;
    bool has_trouble = false;
    for (size_t i = 0; i < count; i++) {
        wanted += has_postmortem(ranks[i].trace);
        has_trouble |= gt_postmortem_wanted(ranks[i].trace);
        has_communicators |= gt_hang_may_be_in(ranks[i].trace);
    }
    if (!has_trouble) {
        return true;
    }
    if (has_communicators && !gt_hang_find(&hang, job, error)) {
        gt_hang_free(&hang);
        return false;
    }
    struct grouping grouping = {.ranks = ranks,
                                .count = count,
                                .hang = &hang,
                                .state_of = gt_alloc(count * sizeof(size_t)),
                                .groups = gt_alloc(count * sizeof(struct group))};
    make_groups(&grouping);
    if (grouping.members > 1) {
        print_groups(file, &grouping);
    }
    if (hang.text.size) {
        fprintf(file, "\n======== Post-mortem of the collectives:\n%s", hang.text.data);
    }
    print_details(file, &grouping, wanted);
    gt_hang_free(&hang);
    gt_names_free(&grouping.states);
    free(grouping.state_of);
    free(grouping.groups);
    return true;
}
