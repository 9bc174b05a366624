#include "tools/collectives/words.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tools/base/numbers.h"
#include "tools/base/text.h"

enum {
    MOST_PIECES = 8,
    MOST_LABELS = 3,
    LINES_AT_EACH_END = 4,
};

struct gt_short_text gt_comm_name(uint64_t identity) {
    struct gt_short_text name = {"unknown"};
    if (identity) {
        snprintf(name.text, sizeof name.text, "%08" PRIx32, (uint32_t)(identity ^ identity >> 32));
    }
    return name;
}

static int ascending(const void *a, const void *b) {
    return gt_compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

void gt_add_numbers(struct gt_builder *out, uint64_t *numbers, size_t count) {
    qsort(numbers, count, sizeof *numbers, ascending);
    for (size_t first = 0, pieces = 0; first < count; pieces++) {
        if (pieces == MOST_PIECES) {
            gt_builder_printf(out, " and %zu more", count - first);
            return;
        }
        size_t last = first;
        uint64_t step = first + 1 < count ? numbers[first + 1] - numbers[first] : 0;
        while (last + 1 < count && numbers[last + 1] - numbers[last] == step) {
            last++;
        }
        gt_builder_printf(out, "%s%" PRIu64, first ? "," : "", numbers[first]);
        if (step == 1) {
            gt_builder_printf(out, "-%" PRIu64, numbers[last]);
        } else if (last - first >= 4) {
            gt_builder_printf(out, ",%" PRIu64 ",...,%" PRIu64, numbers[first + 1], numbers[last]);
        } else {
            last = first;
        }
        first = last + 1;
    }
}

static bool has_job_rank(const struct gt_comm_rank *end) {
    return end->member->rank >= 0 && !end->has_twin;
}

void gt_add_ranks(struct gt_builder *out, const struct gt_comm_rank *const *ends, size_t count) {
    uint64_t *numbers = gt_alloc(count * sizeof *numbers);
    size_t numbered = 0;
    size_t labelled = 0;
    for (size_t i = 0; i < count; i++) {
        if (has_job_rank(ends[i])) {
            numbers[numbered++] = (uint64_t)ends[i]->member->rank;
        }
    }
    if (numbered == 1 && count == 1) {
        gt_builder_put(out, ends[0]->member->label);
    } else if (numbered) {
        gt_builder_put(out, numbered > 1 ? "ranks " : "rank ");
        gt_add_numbers(out, numbers, numbered);
    }
    for (size_t i = 0; i < count && labelled < MOST_LABELS; i++) {
        if (!has_job_rank(ends[i])) {
            gt_builder_printf(out, "%s%s", numbered + labelled++ ? ", " : "",
                              ends[i]->member->label);
            if (ends[i]->comm) {
                gt_builder_printf(out, " (the communicator's rank %" PRIu32 ")", ends[i]->rank);
            }
        }
    }
    if (numbered + labelled < count) {
        gt_builder_printf(out, " and %zu more", count - numbered - labelled);
    }
    free(numbers);
}

bool gt_comm_is_numbered_as_job(const struct gt_comm *comm) {
    const struct gt_job *job = comm->traced[0]->member->job;
    bool is_same = true;
    for (size_t i = 0; i < comm->traced_count; i++) {
        is_same &= comm->traced[i]->member->rank == comm->traced[i]->rank;
    }
    for (size_t i = 0; is_same && i < job->count; i++) {
        is_same = job->members[i].rank < comm->ranks;
    }
    return is_same;
}

void gt_add_missing_ranks(struct gt_builder *out, const struct gt_comm *comm, uint64_t *ranks,
                          size_t count) {
    /* One trace cannot show that its communicator has the whole job. */
    bool is_whole_job = comm->traced_count > 1 && gt_comm_is_numbered_as_job(comm);
    gt_builder_printf(out, "%srank%s ", is_whole_job ? "" : "the communicator's ",
                      count > 1 ? "s" : "");
    gt_add_numbers(out, ranks, count);
}

static void add_rank(struct gt_builder *out, const struct gt_comm *comm, uint32_t rank) {
    const struct gt_comm_rank *end = gt_comm_rank_of(comm, rank);
    if (end && has_job_rank(end)) {
        gt_builder_printf(out, "rank %" PRId64, end->member->rank);
    } else {
        gt_add_missing_ranks(out, comm, &(uint64_t){rank}, 1);
    }
}

void gt_add_collective(struct gt_builder *out, const struct gt_collective_share *share) {
    const struct gt_comm *comm = share->end->comm;
    bool is_send = share->kind == GT_COLLECTIVE_SEND;
    gt_builder_printf(out, "%s %" PRIu64, gt_collective_kind_name(share->kind), share->sequence);
    if (gt_share_channel(share)) {
        gt_builder_put(out, " from ");
        add_rank(out, comm, is_send ? share->end->rank : (uint32_t)share->peer);
        gt_builder_put(out, " to ");
        add_rank(out, comm, is_send ? (uint32_t)share->peer : share->end->rank);
    }
    gt_builder_printf(out, " of communicator %s", gt_comm_name(comm->identity).text);
}

void gt_add_arguments(struct gt_builder *out, const struct gt_collective_share *share) {
    gt_builder_printf(out, "%" PRIu64 " x %s (%" PRIu64 " byte%s)", share->count,
                      gt_collective_type_name(share->data_type), share->bytes,
                      share->bytes == 1 ? "" : "s");
    if (gt_collective_reduces(share->kind)) {
        gt_builder_printf(out, ", %s", gt_collective_reduction_name(share->reduction));
    }
    if (share->peer >= 0 && !gt_share_channel(share)) {
        gt_builder_printf(out, ", root %" PRId32, share->peer);
    }
}

void gt_rank_groups_add(struct gt_rank_groups *groups, const struct gt_comm_rank *end,
                        const char *text, bool is_suspect) {
    const struct gt_name *name = gt_names_add(&groups->texts, text);
    groups->items =
        gt_reserve(groups->items, &groups->capacity, name->index + 1, sizeof *groups->items);
    struct gt_rank_group *group = &groups->items[name->index];
    group->text = name;
    group->is_suspect |= is_suspect;
    group->ends = gt_reserve((void *)group->ends, &group->capacity, group->count + 1,
                             sizeof(struct gt_comm_rank *));
    group->ends[group->count++] = end;
}

static int by_suspicion(const void *left, const void *right) {
    const struct gt_rank_group *a = left;
    const struct gt_rank_group *b = right;
    int order = gt_compare(a->is_suspect, b->is_suspect);
    order = order ? order : gt_compare(b->count, a->count);
    return order ? order : gt_compare(a->text->index, b->text->index);
}

void gt_rank_groups_sort(struct gt_rank_groups *groups) {
    if (groups->items) {
        qsort(groups->items, groups->texts.count, sizeof *groups->items, by_suspicion);
    }
}

void gt_rank_groups_add_lines(struct gt_builder *out, struct gt_rank_groups *groups) {
    size_t count = groups->texts.count;
    size_t skipped = 0;
    gt_rank_groups_sort(groups);
    for (size_t i = 0; i < count; i++) {
        const struct gt_rank_group *group = &groups->items[i];
        if (i >= LINES_AT_EACH_END && i + LINES_AT_EACH_END < count) {
            skipped += group->count;
            continue;
        }
        struct gt_builder line = {0};
        gt_builder_printf(&line, "%6zu  ", group->count);
        gt_add_ranks(&line, group->ends, group->count);
        gt_builder_printf(&line, ": %s", group->text->text);
        gt_text_add_safe(out, gt_builder_text(&line));
        gt_builder_put(out, "\n");
        gt_builder_free(&line);
    }
    if (skipped) {
        gt_builder_printf(out, "%6zu  more, not listed\n", skipped);
    }
}

void gt_rank_groups_free(struct gt_rank_groups *groups) {
    for (size_t i = 0; i < groups->texts.count; i++) {
        free((void *)groups->items[i].ends);
    }
    free(groups->items);
    gt_names_free(&groups->texts);
}
