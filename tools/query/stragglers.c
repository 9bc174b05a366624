#include "tools/query/stragglers.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tools/base/alloc.h"
#include "tools/base/duration.h"
#include "tools/base/numbers.h"
#include "tools/base/span_list.h"

enum {
    MOST_GROUPS = 64, /* further processes are compared with none */
    MEMORY_BYTES = 16 << 20,
    LEAST_PAUSE_NS = 20 * 1000,
};

/* By how much the steps of ranks that wait for each other may differ. */
static const double pace_tolerance = 0.05;
/* Ranks do different work if the launches that one has and the other lacks take this share. */
static const double work_tolerance = 0.02;
/* A rank without a trace is a suspect if all the others wait for this share of a step. */
static const double suspect_share = 0.2;

struct gt_rank_pauses {
    struct gt_span_list of_kind[GT_PAUSE_KINDS];
    bool is_held_up;
};

/* What a process runs in a step, by kind of operation. */
struct work {
    struct kind_work {
        double count, ns;
        bool is_kernel;
    } * kinds;
    size_t kind_count;
    double ns;
};

/* Ranks that do the same work at the same pace. */
struct group {
    struct gt_peer *peers;
    size_t count, capacity;
    struct work work; /* of the first */
    struct gt_meetings meetings;
};

struct search {
    struct gt_stragglers *stragglers;
    struct gt_rank_logs logs;
    struct gt_rank_log *members;
    struct group groups[MOST_GROUPS];
    size_t group_count, with_steps;
    const struct group *judged; /* the group that the result is about */
    int64_t missing_rank;       /* the lowest that has no trace, or -1 */
    bool has_roles, has_peers, lacks_waits, lacks_steps;
};

static struct work work_of(struct gt_rank_logs *logs, const struct gt_rank_log *log) {
    struct gt_log_cursor cursor = {.logs = logs, .log = log};
    struct work work = {.kinds = gt_alloc(logs->kinds.count * sizeof *work.kinds),
                        .kind_count = logs->kinds.count};
    for (const struct gt_log_entry *entry; (entry = gt_log_next(&cursor));) {
        if (entry->is_steady) {
            struct kind_work *kind = &work.kinds[entry->kind];
            kind->count += 1 / (double)log->steps;
            kind->ns += (double)entry->work_ns / (double)log->steps;
            kind->is_kernel = entry->is_kernel;
            work.ns += (double)entry->work_ns / (double)log->steps;
        }
    }
    return work;
}

static bool is_whole_number(double count) {
    return fabs(count - round(count)) < 0.05;
}

/* Only what runs equally often in every step counts. So ranks do the same work although the sizes
 * of their inputs choose different kernels, or although one of them writes the checkpoints. */
static bool is_same_work(const struct gt_rank_logs *logs, const struct work *ours,
                         const struct work *theirs) {
    double different_ns = 0;
    for (size_t i = 0; i < theirs->kind_count; i++) {
        struct kind_work a = i < ours->kind_count ? ours->kinds[i] : (struct kind_work){0};
        struct kind_work b = theirs->kinds[i];
        double more = fabs(round(a.count) - round(b.count));
        if (more == 0 || !is_whole_number(a.count) || !is_whole_number(b.count)) {
            continue;
        }
        if (a.is_kernel || b.is_kernel) {
            different_ns += more * (a.ns + b.ns) / (a.count + b.count);
        } else if (gt_kind_is_transfer(logs, i)) {
            return false;
        }
    }
    return different_ns <= work_tolerance * fmax(ours->ns, theirs->ns);
}

static bool is_near(double a, double b) {
    return fabs(a - b) <= pace_tolerance * a;
}

static double collective_rate(const struct gt_rank_log *log) {
    return (double)log->collectives / (log->mean_step_ns * (double)log->steps);
}

/* Collectives show the pace even if one rank's step was found to be several of another's. */
static bool is_same_pace(const struct gt_rank_log *a, const struct gt_rank_log *b) {
    return is_near(a->mean_step_ns, b->mean_step_ns) ||
           is_near(a->median_step_ns, b->median_step_ns) ||
           (a->collectives && is_near(collective_rate(a), collective_rate(b)));
}

/* Ranks that all meet on their GPUs are peers whatever else they do. Others may be the stages of a
 * pipeline. */
static void add_to_group(struct search *search, const struct gt_rank_log *log) {
    struct work work = work_of(&search->logs, log);
    struct group *group = search->groups;
    for (; group < search->groups + search->group_count; group++) {
        const struct gt_rank_log *first = group->peers->log;
        if (!is_same_pace(first, log)) {
            continue;
        }
        if ((gt_meets_all_on_gpu(first) && gt_meets_all_on_gpu(log)) ||
            (!first->collectives == !log->collectives &&
             is_same_work(&search->logs, &group->work, &work))) {
            break;
        }
        search->has_roles = true;
    }
    if (group == search->groups + search->group_count && search->group_count < MOST_GROUPS) {
        search->group_count++;
        group->work = work;
    } else {
        free(work.kinds);
    }
    if (group < search->groups + search->group_count) {
        group->peers =
            gt_reserve(group->peers, &group->capacity, group->count + 1, sizeof *group->peers);
        group->peers[group->count++].log = log;
    }
}

static int64_t find_missing_rank(const struct gt_job *job) {
    int64_t next = 0;
    for (const struct gt_member *member = job->members; member < job->members + job->count;
         member++) {
        if (member->rank > next) {
            return next;
        }
        next += member->rank == next;
    }
    return -1;
}

static bool has_several_ranks(const struct gt_job *job) {
    int64_t lowest = INT64_MAX;
    int64_t highest = -1;
    for (const struct gt_member *member = job->members; member < job->members + job->count;
         member++) {
        lowest = member->rank >= 0 && member->rank < lowest ? member->rank : lowest;
        highest = member->rank > highest ? member->rank : highest;
    }
    return highest > lowest;
}

static void write_pauses(struct search *search, const struct group *group, size_t peer,
                         enum gt_pause_kind kind) {
    const struct gt_meetings *meetings = &group->meetings;
    struct gt_spill *spill = &search->stragglers->spill;
    const struct gt_rank_log *log = group->peers[peer].log;
    struct gt_rank_pauses *pauses = &search->stragglers->pauses[log->member->index];
    struct gt_step_cursor cursor = {.meetings = meetings,
                                    .peer = &group->peers[peer],
                                    .entries = {.logs = &search->logs, .log = log}};
    for (const struct gt_log_entry *entry; (entry = gt_step_cursor_next(&cursor));) {
        uint64_t start_ns = entry->pause_start_ns;
        uint64_t end_ns = start_ns + gt_meeting_pause_ns(meetings, cursor.peer, entry);
        if (kind == GT_PAUSE_DELAYS) {
            uint64_t late_ns =
                gt_lateness_of_pause(&search->stragglers->lateness, peer, cursor.step, entry);
            start_ns = gt_max(end_ns, entry->pause_end_ns - late_ns);
            end_ns = entry->pause_end_ns;
        }
        if (end_ns - start_ns >= LEAST_PAUSE_NS) {
            gt_span_list_add(&pauses->of_kind[kind], spill, start_ns, end_ns);
        }
    }
}

static bool suspects_missing_rank(const struct search *search, const struct gt_lateness *lateness) {
    return search->missing_rank >= 0 && lateness->steps &&
           lateness->least.wait_ns > suspect_share * lateness->step_ns;
}

static void compare(struct search *search, struct group *group) {
    struct gt_lateness *best = &search->stragglers->lateness;
    struct gt_meetings *meetings = &group->meetings;
    struct gt_lateness lateness = {0};
    bool lacks_waits = false;
    gt_meetings_find(meetings, &search->logs, group->peers, group->count, search->has_roles);
    for (size_t i = 0; i < group->count; i++) {
        lacks_waits |= group->peers[i].log->lacks_waits;
        if (meetings->count) {
            write_pauses(search, group, i, GT_PAUSE_WAITS);
        }
    }
    if (group->count == 1) {
        return;
    }
    search->has_peers = true;
    if (lacks_waits) {
        search->lacks_waits = true;
        return;
    }
    gt_lateness_find(&lateness, &search->logs, meetings, group->peers, group->count);
    search->lacks_steps |= !lateness.steps && (meetings->count || group->peers->log->collectives);
    lateness.gain_ns = suspects_missing_rank(search, &lateness) ? 0 : lateness.gain_ns;
    if (lateness.gain_ns > best->gain_ns || !best->steps) {
        gt_lateness_free(best);
        *best = lateness;
        search->judged = group;
    } else {
        gt_lateness_free(&lateness);
    }
}

static void note_delays(struct search *search) {
    struct gt_stragglers *stragglers = search->stragglers;
    const struct gt_lateness *lateness = &stragglers->lateness;
    const struct group *group = search->judged;
    /* A straggler that is seldom late leaves the others to set the pace of most steps. */
    bool sets_pace = !lateness->changes && 2 * lateness->late_steps > lateness->steps &&
                     lateness->gain_ns >= pace_tolerance * lateness->step_ns;
    for (size_t i = 0; group && i < group->count; i++) {
        if (lateness->is_late[i]) {
            write_pauses(search, group, i, GT_PAUSE_DELAYS);
        } else {
            stragglers->pauses[group->peers[i].log->member->index].is_held_up = sets_pace;
        }
    }
}

static struct gt_short_text duration_of(double ns) {
    return gt_duration_of((uint64_t)fmax(ns, 0));
}

static void add_who(struct gt_builder *out, const struct gt_lateness *lateness) {
    const char *label = lateness->least.member->label;
    if (lateness->changes) {
        gt_builder_printf(out,
                          "The straggler changes from step to step: %zu ranks are last by turns. "
                          "The one that costs most is %s, in %" PRIu64 " of %" PRIu64
                          " steps. It then waits %s",
                          lateness->late_ranks, label, lateness->late_steps, lateness->steps,
                          duration_of(lateness->least.wait_ns).text);
    } else {
        gt_builder_printf(out,
                          "The straggler is %s: it is late in %" PRIu64 " of %" PRIu64
                          " steps. It waits %s a step",
                          label, lateness->late_steps, lateness->steps,
                          duration_of(lateness->least.wait_ns).text);
    }
    gt_builder_printf(out, " for the others, against %s for %s.",
                      duration_of(lateness->typical.wait_ns).text, lateness->typical.member->label);
}

static void add_pause(struct gt_builder *out, const struct gt_lateness *lateness) {
    const struct gt_log_entry *example = &lateness->example;
    gt_builder_printf(out, " Its host spends %s longer ", duration_of(lateness->part_ns).text);
    if (example->range) {
        gt_builder_printf(out, "in the %s", example->range->text);
    } else {
        gt_builder_put(out, "outside any GPU call");
    }
    if (lateness->last_site && lateness->last_site != example->site &&
        lateness->last_site->is_in_code && example->site->is_in_code) {
        gt_builder_printf(out, ", between the GPU work of %s and that of %s.",
                          lateness->last_site->text, example->site->text);
    } else if (example->site->is_in_code || !example->range) {
        gt_builder_printf(out, ", before the GPU work of %s.", example->site->text);
    } else {
        gt_builder_put(out, ".");
    }
}

static void add_why(struct gt_builder *out, const struct search *search) {
    const struct gt_lateness *lateness = &search->stragglers->lateness;
    const char *kind = search->logs.kinds.items[lateness->example.kind]->text;
    struct gt_short_text excess = duration_of(lateness->excess_ns);
    switch (lateness->cause) {
    case GT_LATE_BY_PAUSE:
        add_pause(out, lateness);
        break;
    case GT_LATE_BY_HOST:
        gt_builder_printf(out, " Its host takes %s longer, at no single place in the step.",
                          excess.text);
        break;
    case GT_LATE_BY_KERNEL:
        gt_builder_printf(out, " Its GPU work takes %s longer, %s of that in ", excess.text,
                          duration_of(lateness->part_ns).text);
        if (*kind == '[') {
            gt_builder_put(out, kind);
        } else {
            gt_add_function_name(out, kind);
        }
        gt_builder_put(out, ".");
        break;
    case GT_LATE_BY_GPU:
        gt_builder_printf(out, " Its GPU work takes %s longer, spread over its kernels.",
                          excess.text);
        break;
    }
}

static void add_verdict(struct gt_builder *out, const struct search *search) {
    struct gt_stragglers *stragglers = search->stragglers;
    const struct gt_lateness *lateness = &stragglers->lateness;
    if (lateness->gain_ns) {
        const struct gt_log_entry *example = &lateness->example;
        bool is_range = lateness->cause == GT_LATE_BY_PAUSE && example->range;
        stragglers->site = is_range ? example->range : example->site;
        add_who(out, lateness);
        add_why(out, search);
        if (lateness->next_late) {
            gt_builder_printf(out, " %zu ranks are late like this; next is %s.",
                              lateness->late_ranks, lateness->next_late->label);
        }
        if (search->missing_rank >= 0) {
            gt_builder_printf(out, " There is no trace of rank %" PRId64 " to compare.",
                              search->missing_rank);
        }
    } else if (suspects_missing_rank(search, lateness)) {
        gt_builder_printf(out,
                          "No straggler can be named: every traced rank waits at least %s a step, "
                          "perhaps for rank %" PRId64 ", which has no trace.",
                          duration_of(lateness->least.wait_ns).text, search->missing_rank);
    } else if (lateness->steps) {
        gt_builder_printf(out, "No straggler stands out in %" PRIu64 " steps%s.", lateness->steps,
                          search->group_count > 1
                              ? ", among the ranks that do the same work at the same pace"
                              : "");
    } else if (search->lacks_waits) {
        gt_builder_put(out, "No straggler can be named, since the collectives have no times; the "
                            "notes say why.");
    } else if (search->has_roles) {
        gt_builder_put(out, "No straggler can be named, since the ranks do different work, as the "
                            "stages of a pipeline do.");
    } else {
        gt_builder_printf(out, "No straggler can be named, since the processes %s.",
                          search->has_peers ? "are not seen to wait for each other"
                                            : "do not keep in step");
    }
}

bool gt_stragglers_find(struct gt_stragglers *stragglers, struct gt_job *job,
                        struct gt_sites *sites, struct gt_filter *filter, const char *step_range,
                        struct gt_error *error) {
    *stragglers = (struct gt_stragglers){.spill.memory_bytes = MEMORY_BYTES};
    if (job->count == 1 && job->members->rank < 0) {
        return true;
    }
    struct search search = {.stragglers = stragglers,
                            .logs = {.sites = sites,
                                     .filter = filter,
                                     .step_range = step_range,
                                     .spill.memory_bytes = MEMORY_BYTES},
                            .members = gt_alloc(job->count * sizeof *search.members),
                            .missing_rank = find_missing_rank(job)};
    stragglers->pauses = gt_alloc(job->count * sizeof *stragglers->pauses);
    bool ok = true;
    for (size_t i = 0; ok && i < job->count; i++) {
        struct gt_rank_log *log = &search.members[i];
        ok = gt_rank_log_read(&search.logs, &job->members[i], log, error);
        if (ok && log->count && log->steps > GT_LEAST_COMPARED_STEPS) {
            search.with_steps++;
            add_to_group(&search, log);
        }
    }
    for (size_t i = 0; ok && i < search.group_count; i++) {
        compare(&search, &search.groups[i]);
    }
    if (stragglers->lateness.gain_ns) {
        note_delays(&search);
    }
    for (size_t i = 0; i < search.group_count; i++) {
        free(search.groups[i].peers);
        free(search.groups[i].work.kinds);
    }
    ok = ok && gt_spill_check(&search.logs.spill, error) &&
         gt_spill_check(&stragglers->spill, error);
    if (ok && search.with_steps > 1 && (stragglers->lateness.steps || !search.lacks_steps)) {
        struct gt_builder verdict = {0};
        add_verdict(&verdict, &search);
        stragglers->verdict = gt_builder_take(&verdict);
    }
    const struct gt_lateness *lateness = &stragglers->lateness;
    stragglers->is_in_doubt = lateness->steps ? suspects_missing_rank(&search, lateness)
                                              : search.lacks_waits || has_several_ranks(job);
    gt_rank_logs_free(&search.logs);
    free(search.members);
    return ok;
}

void gt_stragglers_free(struct gt_stragglers *stragglers) {
    gt_lateness_free(&stragglers->lateness);
    free(stragglers->verdict);
    free(stragglers->pauses);
    gt_spill_free(&stragglers->spill);
}

bool gt_stragglers_hold_up(const struct gt_stragglers *stragglers, const struct gt_member *member) {
    return stragglers->pauses && stragglers->pauses[member->index].is_held_up;
}

uint64_t gt_stragglers_pause_ns(struct gt_stragglers *stragglers, const struct gt_member *member,
                                enum gt_pause_kind kind, uint64_t from_ns, uint64_t to_ns) {
    if (!stragglers->pauses || to_ns < from_ns + LEAST_PAUSE_NS) {
        return 0;
    }
    return gt_span_list_covered_ns(&stragglers->pauses[member->index].of_kind[kind],
                                   &stragglers->spill, from_ns, to_ns);
}
