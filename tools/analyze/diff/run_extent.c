#include "tools/analyze/diff/run_extent.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tools/query/notes.h"

__attribute__((format(printf, 2, 3))) static void set_once(char **text, const char *format, ...) {
    if (*text) {
        return;
    }
    struct gt_builder builder = {0};
    va_list arguments;
    va_start(arguments, format);
    gt_builder_vprintf(&builder, format, arguments);
    va_end(arguments);
    *text = gt_builder_take(&builder);
}

void gt_run_extent_add_job(struct gt_run_extent *extent, const struct gt_job *job) {
    if (job->unreadable_count) {
        set_once(&extent->gap, "%s cannot be read", job->first_unreadable);
    }
}

void gt_run_extent_add_trace(struct gt_run_extent *extent, const struct gt_trace *trace) {
    const char *path = trace->member->path;
    const struct gt_status *status = &trace->file.status;
    struct gt_notes losses = {0};
    gt_notes_add_losses(&losses, trace);
    if (losses.kinds.count) {
        set_once(&extent->gap, "%s: %s", path, gt_notes_first_text(&losses, 0));
    } else if (trace->fault) {
        set_once(&extent->gap, "%s: the GPU faulted", path);
    } else if (!trace->file.has_status || status->ending == GT_ENDING_NONE ||
               status->ending == GT_ENDING_SIGNAL) {
        set_once(&extent->gap, "%s: the process was killed or crashed", path);
    } else if (status->ending == GT_ENDING_EXIT && status->code) {
        set_once(&extent->failure, "%s: the process exited with status %" PRIu32, path,
                 status->code);
    }
    gt_notes_free(&losses);
    extent->processes++;
    if (trace->rank >= 0) {
        char rank[24];
        snprintf(rank, sizeof rank, "%" PRId64, trace->rank);
        gt_names_add(&extent->ranks, rank);
    }
}

void gt_run_extent_compare(struct gt_run_extent extents[2]) {
    static const char *const runs[] = {"first", "second"};
    const size_t rank_counts[] = {extents[0].ranks.count, extents[1].ranks.count};
    /* Two single traces may be of different ranks, to compare one rank with another. */
    bool compares_ranks =
        rank_counts[0] && rank_counts[1] && extents[0].processes + extents[1].processes > 2;
    for (int side = 0; side < 2; side++) {
        struct gt_run_extent *extent = &extents[side];
        const struct gt_run_extent *other = &extents[!side];
        for (size_t i = 0; compares_ranks && i < rank_counts[!side]; i++) {
            const char *rank = other->ranks.items[i]->text;
            if (gt_names_add(&extent->ranks, rank)->index >= rank_counts[side]) {
                set_once(&extent->gap, "the %s run lacks rank %s", runs[side], rank);
            }
        }
        if (extent->processes < other->processes) {
            set_once(&extent->gap, "the %s run has %zu processes, and the %s only %zu", runs[!side],
                     other->processes, runs[side], extent->processes);
        }
        if (extent->failure && !other->failure) {
            set_once(&extent->gap, "%s", extent->failure);
        }
    }
}

void gt_run_extent_free(struct gt_run_extent *extent) {
    free(extent->gap);
    free(extent->failure);
    gt_names_free(&extent->ranks);
}
