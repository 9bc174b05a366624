#include "tools/analyze/analysis.h"

#include <stdlib.h>

#include "tools/analyze/judged_part.h"
#include "tools/analyze/rule.h"
#include "tools/model/load/read_trace.h"
#include "tools/model/tensors.h"
#include "tools/query/postmortem.h"

/* The state of the analysis of one trace. */
struct reading {
    struct gt_subject subject;
    struct gt_filter *filter;
    const struct gt_rule *rules[GT_MAX_FINDING_KINDS];
    void *states[GT_MAX_FINDING_KINDS];
    size_t rule_count;
    struct gt_time_order *time_order;
    struct gt_warmup warmup;
    struct gt_framework_votes votes;
    struct gt_usages usages;
    uint64_t first_call_ns;
    struct gt_step_finder *step_finder;
    struct gt_judged_part part; /* in the time-ordered pass, the rules see only this */
    struct gt_overview overview;
    /* What the time-ordered pass covers: the filter's period, with the steps at its ends whole. */
    struct gt_period visited;
    bool is_mid_run; /* the program was already at work when the period or the trace began */
    bool has_timed_work, has_untimed_work; /* in the period */
};

#define FOR_EACH_RULE(reading, hook, ...)                                                      \
    for (size_t i = 0; i < (reading)->rule_count; i++) {                                       \
        if ((reading)->rules[i]->hook) {                                                       \
            (reading)->rules[i]->hook((reading)->states[i], &(reading)->subject, __VA_ARGS__); \
        }                                                                                      \
    }

/* Allocates one state for each rule. Several finding kinds may share a rule. */
static void begin_rules(struct reading *reading) {
    for (const struct gt_finding_kind *const *kind = gt_finding_kinds; *kind; kind++) {
        size_t i = 0;
        while (i < reading->rule_count && reading->rules[i] != (*kind)->rule) {
            i++;
        }
        if (i == reading->rule_count) {
            reading->rules[i] = (*kind)->rule;
            reading->states[reading->rule_count++] = gt_alloc((*kind)->rule->state_bytes);
        }
    }
}

static void read_call(void *user, const struct gt_call *call) {
    struct reading *reading = user;
    reading->first_call_ns = reading->first_call_ns ? reading->first_call_ns : call->start_ns;
    reading->subject.vendor = call->function->vendor;
    bool is_launch =
        call->function->kind == GT_CALL_LAUNCH || call->function->kind == GT_CALL_GRAPH;
    gt_step_finder_add_call(reading->step_finder, call);
    gt_time_order_add_call(reading->time_order, call);
    if (gt_filter_keeps_call(reading->filter, call)) {
        reading->subject.launches += is_launch;
        FOR_EACH_RULE(reading, call, call)
    }
    reading->is_mid_run |= is_launch && gt_filter_place(reading->filter, call->end_ns) < 0;
}

static void read_op(void *user, const struct gt_op *op) {
    struct reading *reading = user;
    /* Few launches have stacks, and fewer are samples, so a node that has no place of its own takes
     * the site of any launch. */
    if (op->is_within_launch && op->kernel && op->call.place->stack && !op->call.place->launch) {
        const struct gt_site *site =
            gt_sites_find(reading->subject.sites, op->call.place, op->kernel);
        if (site->is_in_code) {
            gt_put(&reading->subject.kernel_sites, (uintptr_t)op->kernel, (void *)site);
        }
    }
    if (!gt_filter_place_op(reading->filter, op)) {
        reading->has_timed_work |= gt_op_has_span(op);
        reading->has_untimed_work |= op->quality == GT_UNTIMED;
    }
    gt_framework_votes_add(&reading->votes, op->call.place);
    gt_step_finder_add_op(reading->step_finder, op);
    gt_time_order_add_op(reading->time_order, op, gt_warmup_add(&reading->warmup, op));
    if (gt_filter_keeps_op(reading->filter, op)) {
        gt_judged_part_add_op(&reading->part, op);
        FOR_EACH_RULE(reading, op, op)
    }
}

static int8_t place_launch(void *user, const struct gt_op *launch) {
    return (int8_t)gt_filter_place_op(((struct reading *)user)->filter, launch);
}

static void read_collective(void *user, const struct gt_collective *collective) {
    gt_collective_log_add(((struct reading *)user)->subject.collectives, collective);
}

static void read_measurement(void *user, const struct gt_measurement *measurement) {
    struct reading *reading = user;
    if (!gt_filter_place_op(reading->filter, measurement->launch)) {
        FOR_EACH_RULE(reading, measurement, measurement)
    }
}

/* The rules see what was allocated before the period too, and when any of it was freed. Otherwise
 * a program that replaces old blocks would seem to leak. */
static void read_memory(void *user, const struct gt_memory_use *use) {
    struct reading *reading = user;
    gt_time_order_add_memory(reading->time_order, use);
    if (gt_filter_place(reading->filter, use->allocated_ns) <= 0) {
        FOR_EACH_RULE(reading, memory, use)
    }
}

static void read_range(void *user, const struct gt_range *range) {
    struct reading *reading = user;
    gt_step_finder_add_range(reading->step_finder, range);
    FOR_EACH_RULE(reading, range, range)
}

static void read_tensors(void *user, const struct gt_tensors *tensors) {
    struct reading *reading = user;
    struct gt_tensors in_period = *tensors;
    if (gt_filter_place(reading->filter, tensors->error.record.host_ns)) {
        in_period.error = (struct gt_snapshot){0};
    }
    FOR_EACH_RULE(reading, tensors, &in_period)
}

static void read_window(void *user, bool opened, uint64_t time_ns) {
    struct reading *reading = user;
    gt_step_finder_add_window(reading->step_finder, opened, time_ns);
    gt_time_order_add_window(reading->time_order, opened, time_ns);
}

/* A copy that a framework's own thread made has no line, so it takes the program's latest. Returns
 * `activity`, or else `copy`, which it fills in. */
static const struct gt_activity *with_line(const struct gt_subject *subject,
                                           const struct gt_activity *activity,
                                           struct gt_activity *copy) {
    if (activity->kind != GT_ACTIVITY_COPY || !gt_is_from_framework(subject, activity)) {
        return activity;
    }
    const struct gt_site *latest = gt_host_site_of(subject, &subject->latest_launch);
    *copy = *activity;
    copy->site = latest->is_in_code ? gt_sites_find_after(subject->sites, latest) : copy->site;
    return copy;
}

static void note_launch(struct gt_subject *subject, const struct gt_activity *launch) {
    struct gt_activity *latest = &subject->latest_launch;
    if (!latest->site || latest->thread != launch->thread) {
        gt_put(&subject->launchers, launch->thread, subject);
    }
    if (launch->call_start_ns >= latest->call_start_ns) {
        *latest = *launch;
    }
}

static void note_kernel_site(struct gt_subject *subject, const struct gt_activity *op) {
    bool is_launch = op->kind == GT_ACTIVITY_KERNEL || op->kind == GT_ACTIVITY_COLLECTIVE;
    if (is_launch && op->site->is_in_code) {
        gt_put(&subject->kernel_sites, (uintptr_t)op->kernel, (void *)op->site);
    }
}

static void start_op(struct reading *reading, const struct gt_activity *op, struct gt_gap *gap) {
    struct gt_subject *subject = &reading->subject;
    bool is_launch = op->kind <= GT_ACTIVITY_COLLECTIVE;
    note_kernel_site(subject, op);
    struct gt_activity copy;
    if (gt_judged_part_has(&reading->part, op)) {
        gt_overview_add_op(&reading->overview, op, gap);
        op = with_line(subject, op, &copy);
        FOR_EACH_RULE(reading, op_starts, op, gap)
        if (is_launch) {
            note_launch(subject, op);
        }
    }
    subject->launches += is_launch;
    subject->kernel_ns += is_launch ? gt_activity_ns(op) : 0;
}

static bool is_visited(const struct reading *reading, const struct gt_activity *activity) {
    return (int64_t)activity->end_ns >= reading->visited.start_ns &&
           (int64_t)activity->start_ns < reading->visited.end_ns;
}

static void start_activity(void *user, const struct gt_activity *activity) {
    struct reading *reading = user;
    struct gt_gap gap;
    struct gt_activity copy;
    if (!is_visited(reading, activity)) {
        note_kernel_site(&reading->subject, activity);
        return;
    }
    /* In a trace that lacks its start, every kernel looks new. */
    if (activity->is_first && gt_steps_lack_start(reading->subject.trace)) {
        copy = *activity;
        copy.is_first = false;
        activity = &copy;
    }
    gt_usages_add(&reading->usages, activity, &gap);
    if (gt_activity_has_span(activity)) {
        start_op(reading, activity, &gap);
    } else if (gt_activity_is_call(activity) && gt_judged_part_has(&reading->part, activity)) {
        FOR_EACH_RULE(reading, call_starts, activity)
    }
}

static void start_node(void *user, const struct gt_activity *kernel) {
    struct reading *reading = user;
    if (is_visited(reading, kernel) && gt_judged_part_has(&reading->part, kernel)) {
        FOR_EACH_RULE(reading, node_starts, kernel)
    }
}

static void end_activity(void *user, const struct gt_activity *activity,
                         const struct gt_overlap *overlap) {
    struct reading *reading = user;
    if (is_visited(reading, activity) && gt_judged_part_has(&reading->part, activity)) {
        struct gt_activity copy;
        activity = with_line(&reading->subject, activity, &copy);
        FOR_EACH_RULE(reading, ends, activity, overlap)
    }
}

/* These two give the start and the end of what the time-ordered pass covers. */
static uint64_t first_ns(const struct reading *reading) {
    const struct gt_trace *trace = reading->subject.trace;
    uint64_t ns = trace->file.first_frame ? reading->first_call_ns : trace->origin_ns;
    return reading->visited.start_ns > (int64_t)ns ? (uint64_t)reading->visited.start_ns : ns;
}

static uint64_t last_ns(const struct reading *reading) {
    int64_t end_ns = reading->visited.end_ns;
    return gt_min(reading->subject.trace->last_ns, end_ns > 0 ? (uint64_t)end_ns : 0);
}

/* Finds the steps, and chooses the part of the run to judge and the base of its percentages. */
static void choose_part(struct reading *reading, struct gt_analysis *analysis,
                        const struct gt_trace *trace) {
    struct gt_subject *subject = &reading->subject;
    const struct gt_steps *steps = analysis->steps =
        gt_step_finder_finish(reading->step_finder, trace);
    bool is_python = analysis->sites.is_python;
    bool by_step =
        steps->count && !gt_trace_has_replays(trace) &&
        (analysis->step_range || gt_steps_stand_for_run(&reading->part, steps, is_python));
    gt_step_finder_free(reading->step_finder);
    reading->step_finder = NULL;
    analysis->has_steps |= steps->count > 0;
    if (by_step) {
        gt_judged_part_set_steps(&reading->part, steps, trace);
        subject->steps = steps;
        if ((int64_t)reading->part.from_ns < reading->visited.start_ns) {
            reading->visited.start_ns = (int64_t)reading->part.from_ns;
        }
        if ((int64_t)steps->end_ns >= reading->visited.end_ns) {
            reading->visited.end_ns = (int64_t)steps->end_ns + 1;
        }
    } else if (is_python) {
        reading->part.from_ns = subject->warm.time_ns;
    }
    gt_overview_begin(&reading->overview, trace, steps, by_step);
    subject->base = reading->overview.base;
    reading->overview.is_of_period = reading->filter->has_period;
    reading->overview.is_mid_run = reading->is_mid_run;
    reading->overview.run_ns = gt_saturating_sub(last_ns(reading), first_ns(reading));
}

static void visit_in_time_order(struct reading *reading, struct gt_analysis *analysis,
                                const struct gt_trace *trace) {
    struct gt_subject *subject = &reading->subject;
    const struct gt_steps *steps = reading->part.steps;
    subject->launches = 0;
    reading->usages = (struct gt_usages){
        .stragglers = &analysis->stragglers,
        .member = trace->member,
        .begin_ns = first_ns(reading),
        .is_mid_run = reading->is_mid_run,
        .warm_ns = steps && (steps->warm_up_count || !reading->is_mid_run) ? steps->steady_start_ns
                                                                           : subject->warm.time_ns,
        .warms_up_slowly = steps || analysis->sites.is_python};
    gt_time_order_visit(
        reading->time_order,
        &(struct gt_time_order_visitor){
            .start = start_activity, .end = end_activity, .node = start_node, .user = reading});
    subject->gpus_ns = gt_overview_end(&reading->overview, reading->usages.closed_ns);
    subject->base = reading->overview.base;
    for (size_t i = 0; i < reading->usages.gpu_count; i++) {
        analysis->usages = gt_reserve(analysis->usages, &analysis->usage_capacity,
                                      analysis->usage_count + 1, sizeof *analysis->usages);
        analysis->usages[analysis->usage_count++] =
            gt_usages_take(&reading->usages, i, last_ns(reading));
        reading->overview.is_estimate |= analysis->usages[analysis->usage_count - 1].is_estimate;
    }
}

/* Runs the time-ordered pass if the trace's times allow it, and then lets each rule report. */
static void judge(struct reading *reading, struct gt_analysis *analysis,
                  const struct gt_trace *trace) {
    struct gt_subject *subject = &reading->subject;
    subject->trace = trace;
    reading->is_mid_run |= gt_steps_lack_start(trace);
    subject->warm =
        reading->is_mid_run ? (struct gt_milestone){0} : gt_warmup_end(&reading->warmup);
    subject->all_launches = subject->launches;
    subject->framework =
        analysis->sites.is_python ? gt_framework_votes_winner(&reading->votes) : GT_FRAMEWORK_NONE;
    choose_part(reading, analysis, trace);
    if (gt_unjudged_add_trace(&analysis->unjudged, trace, gt_filter_has_start(reading->filter),
                              reading->has_timed_work && !reading->has_untimed_work)) {
        visit_in_time_order(reading, analysis, trace);
        gt_unjudged_add_unknown_time(&analysis->unjudged, trace, &subject->base);
    }
    for (size_t i = 0; i < reading->rule_count; i++) {
        reading->rules[i]->finish(reading->states[i], subject);
    }
    gt_causes_report(&subject->causes, &subject->base, subject->findings);
    gt_notes_add(&analysis->notes, trace);
    gt_notes_add_filter(&analysis->notes, reading->filter);
    if (gt_time_filter_is_set(&reading->filter->time) && gt_postmortem_wanted(trace)) {
        gt_notes_add_text(
            &analysis->notes, trace->member->path,
            "the process is stuck or did not end well; gtrace stats gives its post-mortem");
    }
    analysis->overviews = gt_reserve(analysis->overviews, &analysis->overview_capacity,
                                     analysis->overview_count + 1, sizeof *analysis->overviews);
    analysis->overviews[analysis->overview_count++] = reading->overview;
}

bool gt_analysis_add(struct gt_analysis *analysis, struct gt_member *member,
                     struct gt_error *error) {
    struct gt_filter *filter = analysis->filter;
    if (member->index == 0 && !gt_filter_choose_saved_time(filter, member->job, error)) {
        return false;
    }
    if (member->index == 0 &&
        !gt_stragglers_find(&analysis->stragglers, member->job, &analysis->sites,
                            filter->has_period ? filter : NULL, analysis->step_range, error)) {
        return false;
    }
    if (!gt_filter_begin_trace(filter, member, error) ||
        (gt_time_filter_is_set(&filter->time) &&
         !gt_changes_add(&analysis->changes, member, filter, &analysis->sites, error))) {
        return false;
    }
    gt_steps_free(analysis->steps);
    analysis->steps = NULL;
    struct gt_spill spill = {.memory_bytes = GT_SPILL_MEMORY_BYTES};
    struct reading reading = {.subject = {.sites = &analysis->sites,
                                          .findings = &analysis->findings,
                                          .unjudged = &analysis->unjudged,
                                          .stragglers = &analysis->stragglers,
                                          .collectives = &analysis->collectives,
                                          .bounds = &analysis->bounds,
                                          .notes = &analysis->notes,
                                          .filter = filter,
                                          .spill = &spill},
                              .filter = filter,
                              .visited = gt_filter_period(filter),
                              .step_finder =
                                  gt_step_finder_new(analysis->step_range, &analysis->sites),
                              .time_order = gt_time_order_new(&spill, &analysis->sites)};
    const struct gt_visitor visitor = {.call = read_call,
                                       .op = read_op,
                                       .memory = read_memory,
                                       .range = read_range,
                                       .tensors = read_tensors,
                                       .window = read_window,
                                       .measurement = read_measurement,
                                       .collective = read_collective,
                                       .user = &reading,
                                       .wants_places = true,
                                       .infers_spans = true,
                                       .classify = filter->has_period ? place_launch : NULL};
    if (filter->has_period) {
        gt_step_finder_narrow(reading.step_finder, filter->kept, false);
    }
    begin_rules(&reading);
    gt_sites_begin_trace(&analysis->sites, member);
    analysis->collectives.sites = &analysis->sites;
    analysis->collectives.filter = filter;
    gt_collective_log_begin_trace(&analysis->collectives, member);
    struct gt_trace *trace = gt_trace_read(member, &visitor, error);
    gt_filter_end_trace(filter, trace);
    if (trace) {
        gt_collective_log_end_trace(&analysis->collectives, trace);
        judge(&reading, analysis, trace);
    }
    bool ok = trace && gt_spill_check(&spill, error) && gt_steps_check(analysis->steps, error) &&
              gt_collective_log_check(&analysis->collectives, error) &&
              (member->index + 1 < member->job->count ||
               gt_steps_check_range(analysis->step_range, analysis->has_steps, error));
    for (size_t i = 0; i < reading.rule_count; i++) {
        free(reading.states[i]);
    }
    gt_idmap_clear(&reading.subject.kernel_sites, NULL);
    gt_idmap_clear(&reading.subject.launchers, NULL);
    gt_framework_votes_free(&reading.votes);
    gt_usages_free(&reading.usages);
    gt_warmup_free(&reading.warmup);
    gt_step_finder_free(reading.step_finder);
    gt_time_order_free(reading.time_order);
    gt_spill_free(&spill);
    gt_trace_free(trace);
    return ok;
}

void gt_analysis_finish(struct gt_analysis *analysis) {
    gt_changes_sort(&analysis->changes);
    gt_findings_sort(&analysis->findings);
    gt_unjudged_finish(&analysis->unjudged, analysis->findings.unwanted);
    gt_bounds_sort(&analysis->bounds);
}

void gt_analysis_free(struct gt_analysis *analysis) {
    for (size_t i = 0; i < analysis->usage_count; i++) {
        free(analysis->usages[i].name);
    }
    free(analysis->usages);
    for (size_t i = 0; i < analysis->overview_count; i++) {
        gt_overview_free(&analysis->overviews[i]);
    }
    free(analysis->overviews);
    gt_steps_free(analysis->steps);
    gt_changes_free(&analysis->changes);
    gt_findings_free(&analysis->findings);
    gt_unjudged_free(&analysis->unjudged);
    gt_stragglers_free(&analysis->stragglers);
    gt_collective_log_free(&analysis->collectives);
    gt_bounds_free(&analysis->bounds);
    gt_sites_free(&analysis->sites);
    gt_notes_free(&analysis->notes);
}
