#include "tools/report/ranks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tools/base/duration.h"
#include "tools/base/numbers.h"
#include "tools/base/text.h"
#include "tools/query/stragglers.h"

void gt_rank_add_op(void *user, const struct gt_op *op, bool in_period) {
    struct gt_rank *rank = user;
    bool is_collective = op->is_communication || (op->kernel && op->kernel->is_collective);
    uint64_t ns = gt_op_ns(op);
    if (op->is_itemized) {
        return;
    }
    rank->ops++;
    if (is_collective) {
        rank->unfinished_collectives += op->quality == GT_UNFINISHED;
        rank->all_collectives = gt_saturating_add(rank->all_collectives, gt_op_runs(op));
    }
    if (in_period && is_collective) {
        rank->collectives = gt_saturating_add(rank->collectives, gt_op_runs(op));
        rank->timed_collectives += gt_op_has_time(op) ? gt_op_runs(op) : 0;
        rank->collective_ns = gt_saturating_add(rank->collective_ns, ns);
        gt_coverage_add(&rank->collective_coverage, op);
    } else if (in_period) {
        rank->other_ns = gt_saturating_add(rank->other_ns, ns);
        rank->others = gt_saturating_add(rank->others, gt_op_runs(op));
        gt_coverage_add(&rank->other_coverage, op);
    }
}

void gt_rank_add_gpus(struct gt_builder *out, const struct gt_trace *trace, bool in_full) {
    for (size_t i = 0; i < trace->device_count; i++) {
        const struct gt_device *device = trace->devices[i];
        gt_builder_printf(out, "%s%" PRIu64, !i ? "" : in_full ? ", " : " ", device->number);
        if (in_full) {
            gt_builder_printf(out, " (%s%s%s)", device->name, *device->uuid ? ", " : "",
                              device->uuid);
        }
    }
}

static struct gt_short_text total_text(const struct gt_coverage *coverage, uint64_t count,
                                       uint64_t ns) {
    struct gt_short_text text;
    enum gt_certainty certainty = count ? gt_coverage_of_total(coverage, count, ns) : GT_CERTAIN;
    snprintf(text.text, sizeof text.text, "%s%.20s", gt_certainty_sign(certainty),
             gt_duration_of(ns).text);
    return text;
}

static void print_table(FILE *file, const struct gt_rank *ranks, size_t count) {
    fputs("\n======== Ranks:\n Collectives  Their time  Other work  Process and GPU\n", file);
    for (const struct gt_rank *rank = ranks; rank < ranks + count; rank++) {
        struct gt_builder gpus = {0};
        gt_rank_add_gpus(&gpus, rank->trace, true);
        gt_text_line(file, "%12" PRIu64 "%12s%12s  %s%s%s", rank->collectives,
                     rank->timed_collectives ? total_text(&rank->collective_coverage,
                                                          rank->collectives, rank->collective_ns)
                                                   .text
                                             : "-",
                     total_text(&rank->other_coverage, rank->others, rank->other_ns).text,
                     rank->trace->member->label, gpus.size ? ", GPU " : "", gt_builder_text(&gpus));
        gt_builder_free(&gpus);
    }
}

static struct gt_short_text duration_of(double ns) {
    return gt_duration_of(ns < 0x1p64 ? (uint64_t)ns : UINT64_MAX);
}

static void print_straggler(FILE *file, struct gt_rank_wait *ranks, size_t count) {
    size_t late;
    const struct gt_rank_wait *typical = gt_sort_by_wait(ranks, count, &late);
    double lead_ns = typical->wait_ns - ranks->wait_ns;
    double extra_ns = ranks->work_ns - typical->work_ns;
    const char *label = ranks->member->label;
    if (lead_ns <= gt_notable_lead * (typical->wait_ns + typical->work_ns)) {
        gt_text_line(file,
                     "No straggler stands out: %s waits least in collectives, but by only %s.",
                     label, duration_of(lead_ns).text);
        return;
    }
    gt_text_line(file, "The straggler is %s: it waits least in collectives, %s against %s for %s.",
                 label, duration_of(ranks->wait_ns).text, duration_of(typical->wait_ns).text,
                 typical->member->label);
    if (late > 1) {
        gt_text_line(file, "%zu of the %zu wait little, as it does; next is %s.", late, count,
                     ranks[1].member->label);
    }
    if (extra_ns >= lead_ns / 2) {
        gt_text_line(file, "Its other GPU work takes %s longer: compare their tables.",
                     duration_of(extra_ns).text);
    } else {
        gt_text_line(file, "Its other GPU work does not explain that: look at its host, as at the "
                           "loading of data, or at a late start.");
    }
}

/*
 * Ranks without steps are compared by their totals. Those are scaled to the smallest number of
 * timed collectives.
 */
static void print_verdict_of_totals(FILE *file, const struct gt_rank *ranks, size_t count) {
    struct gt_rank_wait *timed = gt_alloc(count * sizeof *timed);
    size_t with_times = 0;
    size_t with_any = 0;
    uint64_t fewest = UINT64_MAX;
    bool counts_differ = false;
    for (const struct gt_rank *rank = ranks; rank < ranks + count; rank++) {
        fewest = rank->timed_collectives ? gt_min(fewest, rank->timed_collectives) : fewest;
    }
    for (const struct gt_rank *rank = ranks; rank < ranks + count; rank++) {
        with_any += rank->collectives > 0;
        if (rank->timed_collectives) {
            double scale = (double)fewest / (double)rank->timed_collectives;
            timed[with_times++] =
                (struct gt_rank_wait){.member = rank->trace->member,
                                      .wait_ns = scale * (double)rank->collective_ns,
                                      .work_ns = scale * (double)rank->other_ns};
            counts_differ |= rank->timed_collectives != fewest;
        }
    }
    if (with_times >= 2) {
        print_straggler(file, timed, with_times);
    } else if (with_any >= 2) {
        fputs(
            "No straggler can be named, since the collectives have no times; the notes say why.\n",
            file);
    } else {
        fputs("No straggler can be named, since no two processes have steps or collectives.\n",
              file);
    }
    if (with_times >= 2 && (counts_differ || with_any > with_times)) {
        fputs("The ranks have different numbers of timed collectives, so their times were scaled "
              "to the fewest.\n",
              file);
    }
    free(timed);
}

bool gt_ranks_print(FILE *file, const struct gt_rank *ranks, struct gt_job *job,
                    struct gt_filter *filter, struct gt_error *error) {
    struct gt_sites sites = {0};
    struct gt_stragglers stragglers = {0};
    bool ok = job->count == 1 ||
              gt_stragglers_find(&stragglers, job, &sites, filter, filter->step_range, error);
    if (ok) {
        print_table(file, ranks, job->count);
        if (stragglers.verdict) {
            gt_text_line(file, "%s", stragglers.verdict);
        } else {
            print_verdict_of_totals(file, ranks, job->count);
        }
    }
    gt_stragglers_free(&stragglers);
    gt_sites_free(&sites);
    return ok;
}
