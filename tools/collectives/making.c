#include "tools/collectives/making.h"

#include <stdlib.h>

#include "tools/base/numbers.h"
#include "tools/base/text.h"
#include "tools/collectives/words.h"
#include "tools/query/stuck.h"

static uint64_t waited_ns(const struct gt_whereabouts *where) {
    return gt_saturating_sub(where->making_until_ns, where->making_since_ns);
}

static int rank_worth(const struct gt_whereabouts *where) {
    return where->making ? 2 : where->uses_nccl;
}

/* A rank's helper processes have its number too, but seldom use NCCL. */
static bool stands_for_rank(const struct gt_job *job, const struct gt_whereabouts *where,
                            const struct gt_attempts *attempts, size_t index) {
    int64_t rank = job->members[index].rank;
    size_t other = index;
    while (rank >= 0 && other && job->members[other - 1].rank == rank) {
        other--;
    }
    for (; rank >= 0 && other < job->count && job->members[other].rank == rank; other++) {
        int lead = rank_worth(&where[other]) - rank_worth(&where[index]);
        if (attempts->of_member[other] == attempts->failed &&
            (lead > 0 || (!lead && other < index))) {
            return false;
        }
    }
    return attempts->of_member[index] == attempts->failed;
}

static void add_heading(struct gt_builder *out, const struct gt_whereabouts *longest) {
    struct gt_builder line = {0};
    bool goes_on = longest->is_running && !longest->has_making_failed;
    gt_builder_printf(&line,
                      "The job %s in %s, which waits for all ranks of a new communicator. It was "
                      "called %s %s.",
                      !gt_is_stuck_after(waited_ns(longest)) ? "stopped"
                      : goes_on                              ? "hangs"
                                                             : "hung",
                      longest->making, gt_duration_of(waited_ns(longest)).text,
                      goes_on ? "ago" : "before the end");
    gt_text_add_safe(out, gt_builder_text(&line));
    gt_builder_put(out, "\n");
    gt_builder_free(&line);
}

bool gt_making_add(struct gt_builder *out, bool *suspects, const struct gt_job *job,
                   const struct gt_whereabouts *where, const struct gt_attempts *attempts) {
    const struct gt_whereabouts *longest = NULL;
    for (size_t i = 0; i < job->count; i++) {
        if (where[i].making && attempts->of_member[i] == attempts->failed &&
            (!longest || waited_ns(&where[i]) > waited_ns(longest))) {
            longest = &where[i];
        }
    }
    if (!longest) {
        return false;
    }
    struct gt_comm_rank *processes = gt_alloc(job->count * sizeof *processes);
    struct gt_rank_groups groups = {0};
    struct gt_builder text = {0};
    bool has_suspect = false;
    for (size_t i = 0; i < job->count; i++) {
        /* In a job that numbers its ranks, a process without a number is none of them. */
        if (!stands_for_rank(job, where, attempts, i) ||
            (!where[i].making && job->members[i].rank < 0 &&
             job->members[longest - where].rank >= 0)) {
            continue;
        }
        bool is_suspect = !where[i].making && !where[i].lacks_end;
        gt_builder_clear(&text);
        if (where[i].making) {
            gt_builder_printf(&text, "in %s%s, called at %s", where[i].making,
                              where[i].has_making_failed ? " until it failed or was aborted" : "",
                              where[i].making_site->text);
        } else if (is_suspect) {
            gt_builder_printf(&text, "not in it; %s", where[i].text);
        } else {
            gt_builder_put(&text, "unknown, since its trace ends before the process did");
        }
        processes[i].member = &job->members[i];
        gt_rank_groups_add(&groups, &processes[i], gt_builder_text(&text), is_suspect);
        suspects[i] |= is_suspect;
        has_suspect |= is_suspect;
    }
    add_heading(out, longest);
    gt_rank_groups_add_lines(out, &groups);
    if (!has_suspect) {
        gt_builder_put(out, "Look for a rank that has no trace here, or for hosts that "
                            "cannot reach each other.\n");
    }
    gt_rank_groups_free(&groups);
    gt_builder_free(&text);
    free(processes);
    return true;
}
