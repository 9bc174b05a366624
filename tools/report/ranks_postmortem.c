/* Groups the processes of a job that hung or died by where they stand. */
#include <inttypes.h>
#include <stdlib.h>

#include "tools/base/text.h"
#include "tools/query/namer.h"
#include "tools/query/postmortem.h"
#include "tools/report/ranks.h"

enum {
    MOST_IN_DETAIL = 8,
    MOST_NAMED = 16,
};

struct group {
    const struct gt_name *state;
    const struct gt_rank *first;
    size_t size;
    bool in_collective, faulted;
    bool is_outnumbered; /* by the ranks on the other side of `in_collective` */
};

struct grouping {
    const struct gt_rank *ranks;
    size_t count;
    bool by_count; /* no trace lacks a part */
    struct gt_names states;
    size_t *state_of;     /* by rank: its state's index, or SIZE_MAX if it is left out */
    struct group *groups; /* the largest first */
    size_t members;
};

/* A collective if there is one, since other streams mostly wait for it; or else the oldest. */
static const struct gt_op *unfinished_op(const struct gt_trace *trace) {
    const struct gt_op *found = NULL;
    bool found_collective = false;
    for (size_t i = 0; i < trace->stream_end_count; i++) {
        const struct gt_op *op = &trace->stream_ends[i].open;
        bool collective = op->kernel && op->kernel->is_collective;
        if (trace->stream_ends[i].has_open &&
            (!found || collective > found_collective ||
             (collective == found_collective && op->call.id < found->call.id))) {
            found = op;
            found_collective = collective;
        }
    }
    return found;
}

/* Ranks that wait together may have queued different numbers, by how far their hosts ran ahead. */
static uint64_t collectives_of(const struct gt_rank *rank) {
    return rank->all_collectives - rank->unfinished_collectives;
}

static void add_state(struct gt_builder *out, const struct gt_rank *rank, bool by_count) {
    const struct gt_trace *trace = rank->trace;
    const struct gt_op *op = unfinished_op(trace);
    struct gt_namer namer = {.naming = {GT_NAMING_BASE, .nvprof = true}};
    if (trace->fault) {
        gt_builder_printf(out, "GPU fault %s, ", trace->fault->name);
    } else if (!gt_postmortem_wanted(trace)) {
        gt_builder_printf(out, "exited with status %" PRIu32 ", ", trace->file.status.code);
    }
    if (!op) {
        gt_builder_put(out, "no unfinished GPU work");
    } else if (op->quality == GT_UNTIMED) {
        gt_builder_put(out, "untimed work that may not have finished");
    } else {
        gt_builder_printf(out, "%s not finished", gt_namer_op(&namer, op)->text);
    }
    if (by_count) {
        gt_builder_printf(out, ", after %" PRIu64 " collective%s", collectives_of(rank),
                          collectives_of(rank) == 1 ? "" : "s");
    }
    gt_namer_free(&namer);
}

static bool is_partial(const struct gt_trace *trace) {
    const struct gt_file_state *file = &trace->file;
    return file->first_frame || file->cut || file->damaged_chunks || file->buffers_missing ||
           file->status.lost || trace->windows;
}

/* Of groups of one size, the one that the others would be waiting for comes last. */
static int by_size(const void *left, const void *right) {
    const struct group *a = left;
    const struct group *b = right;
    if (a->faulted != b->faulted) {
        return a->faulted ? 1 : -1;
    }
    if (a->is_outnumbered != b->is_outnumbered) {
        return a->is_outnumbered ? 1 : -1;
    }
    if (a->size != b->size) {
        return a->size > b->size ? -1 : 1;
    }
    if (collectives_of(a->first) != collectives_of(b->first)) {
        return collectives_of(a->first) > collectives_of(b->first) ? -1 : 1;
    }
    return a->first < b->first ? -1 : 1;
}

/* A rank's helpers, such as its data loaders, inherit its number but do less on the GPU. Without
 * numbers, only collectives show that the processes are ranks at all. */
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
    for (size_t i = 0; i < grouping->states.count; i++) {
        grouping->groups[i].is_outnumbered =
            grouping->groups[i].in_collective == (2 * waiting < grouping->members);
    }
    qsort(grouping->groups, grouping->states.count, sizeof *grouping->groups, by_size);
}

static void make_groups(struct grouping *grouping) {
    bool any_collective = false;
    grouping->by_count = true;
    for (size_t i = 0; i < grouping->count; i++) {
        any_collective |= grouping->ranks[i].all_collectives > 0;
        grouping->by_count &= !is_partial(grouping->ranks[i].trace);
    }
    for (size_t i = 0; i < grouping->count; i++) {
        const struct gt_rank *rank = &grouping->ranks[i];
        grouping->state_of[i] = SIZE_MAX;
        if (!is_rank(grouping, i, any_collective)) {
            continue;
        }
        struct gt_builder text = {0};
        add_state(&text, rank, any_collective && grouping->by_count);
        const struct gt_name *state = gt_names_add(&grouping->states, gt_builder_text(&text));
        struct group *group = &grouping->groups[grouping->state_of[i] = state->index];
        const struct gt_op *op = unfinished_op(rank->trace);
        if (!group->size) {
            *group = (struct group){state,
                                    rank,
                                    0,
                                    op && op->kernel && op->kernel->is_collective,
                                    rank->trace->fault != NULL,
                                    false};
        }
        group->size++;
        grouping->members++;
        gt_builder_free(&text);
    }
    grouping->by_count |= !any_collective;
    sort_groups(grouping);
}

static bool continues(const struct grouping *grouping, size_t index, size_t state) {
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
        while (continues(grouping, i, group->state->index)) {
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
                     first->in_collective ? " Look for a rank that has no trace here, a broken "
                                            "link, or collectives whose sizes or groups differ."
                                          : "");
    } else if (!last->faulted && last->size == first->size &&
               last->in_collective == first->in_collective &&
               (!grouping->by_count ||
                collectives_of(last->first) == collectives_of(first->first))) {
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

static void print_groups(FILE *file, const struct grouping *grouping) {
    fprintf(file, "\n======== Post-mortem of %zu ranks:\n", grouping->members);
    for (size_t i = 0; i < grouping->states.count; i++) {
        const struct group *group = &grouping->groups[i];
        struct gt_builder names = {0};
        add_members(&names, grouping, group);
        gt_text_line(file, "%6zu  %s: %s", group->size, gt_builder_text(&names),
                     group->state->text);
        gt_builder_free(&names);
    }
    print_verdict(file, grouping);
}

static bool print_one(FILE *file, const struct gt_trace *trace) {
    bool wanted = gt_postmortem_wanted(trace);
    if (wanted) {
        gt_postmortem_print(file, trace->member->path, trace);
    }
    return wanted;
}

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

void gt_ranks_print_postmortems(FILE *file, const struct gt_rank *ranks, size_t count) {
    size_t wanted = 0;
    for (size_t i = 0; i < count; i++) {
        wanted += gt_postmortem_wanted(ranks[i].trace);
    }
    if (!wanted) {
        return;
    }
    struct grouping grouping = {ranks, count, .state_of = gt_alloc(count * sizeof(size_t)),
                                .groups = gt_alloc(count * sizeof(struct group))};
    make_groups(&grouping);
    if (grouping.members > 1) {
        print_groups(file, &grouping);
    }
    print_details(file, &grouping, wanted);
    gt_names_free(&grouping.states);
    free(grouping.state_of);
    free(grouping.groups);
}
