/* Names communicators, collectives and sets of ranks, in the same words for every output. */
#ifndef GT_TOOLS_COLLECTIVES_WORDS_H
#define GT_TOOLS_COLLECTIVES_WORDS_H

#include "tools/base/duration.h"
#include "tools/collectives/log.h"

/* Returns eight hexadecimal digits, or "unknown". */
struct gt_short_text gt_comm_name(uint64_t identity);

/* Appends numbers in ascending order, as "0-3,6" or "0,8,...,56". A long list is cut short. */
void gt_add_numbers(struct gt_builder *out, uint64_t *numbers, size_t count);

/* Appends "rank 3" or "ranks 0-2,5". Those are the job's ranks; a process that has none, or that
 * has several of a communicator, gets its label and its rank in the communicator. An end
 * without a `comm` stands for its process. */
void gt_add_ranks(struct gt_builder *out, const struct gt_comm_rank *const *ends, size_t count);

/* Whether the communicator's traced ranks have the same numbers as in the job. */
bool gt_comm_is_numbered_as_job(const struct gt_comm *comm);

/* Appends the ranks of a communicator that have no trace, as "ranks 2-3" or "the communicator's
 * rank 1". */
void gt_add_missing_ranks(struct gt_builder *out, const struct gt_comm *comm, uint64_t *ranks,
                          size_t count);

/* Appends "AllReduce 11 of communicator 3f9a12c0" or "Send 4 from rank 0 to rank 1 of ...". */
void gt_add_collective(struct gt_builder *out, const struct gt_collective_share *share);

/* Appends what the ranks must agree on, as "1024 x float32 (4096 bytes), sum". */
void gt_add_arguments(struct gt_builder *out, const struct gt_collective_share *share);

/* Some ranks of which one thing is said. */
struct gt_rank_group {
    const struct gt_name *text;
    const struct gt_comm_rank **ends;
    size_t count, capacity;
    bool is_suspect;
};

/* A zeroed gt_rank_groups is empty. */
struct gt_rank_groups {
    struct gt_names texts;
    struct gt_rank_group *items;
    size_t capacity;
};

void gt_rank_groups_add(struct gt_rank_groups *groups, const struct gt_comm_rank *end,
                        const char *text, bool is_suspect);
/* Sorts the groups, the largest first and the suspects last. No rank may be added afterwards. */
void gt_rank_groups_sort(struct gt_rank_groups *groups);
/* Sorts them, and appends a line for each. Of many groups, only some at each end are given. */
void gt_rank_groups_add_lines(struct gt_builder *out, struct gt_rank_groups *groups);
void gt_rank_groups_free(struct gt_rank_groups *groups);

#endif
