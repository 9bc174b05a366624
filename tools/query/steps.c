#include "tools/query/steps.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/settings/settings.h"
#include "tools/base/distribution.h"
#include "tools/base/duration.h"
#include "tools/model/load/read_trace.h"
#include "tools/query/namer.h"
#include "tools/query/step_times.h"

struct gt_step_list {
    struct gt_spill_array steps;
    uint64_t latest; /* the index that a search last found */
    char *text;      /* `why_none` or `beginning` */
    int failure;
};

struct gt_step_finder *gt_step_finder_new(const char *range, struct gt_sites *sites) {
    struct gt_step_finder *finder = gt_alloc(sizeof *finder);
    finder->range = range;
    finder->sites = sites;
    gt_step_events_begin(&finder->events, range);
    return finder;
}

void gt_step_finder_narrow(struct gt_step_finder *finder, struct gt_period period,
                           bool ends_within) {
    finder->period = period;
    finder->ends_within = ends_within;
    finder->of_period = gt_step_finder_new(finder->range, finder->sites);
    finder->of_period->is_of_period = true;
}

static bool is_in_period(const struct gt_step_finder *finder, uint64_t time_ns) {
    return finder->of_period && (int64_t)time_ns >= finder->period.start_ns &&
           (int64_t)time_ns < finder->period.end_ns;
}

void gt_step_finder_add_call(struct gt_step_finder *finder, const struct gt_call *call) {
    gt_step_events_add_call(&finder->events, call);
    if (is_in_period(finder, call->start_ns)) {
        gt_step_events_add_call(&finder->of_period->events, call);
    }
}

void gt_step_finder_add_op(struct gt_step_finder *finder, const struct gt_op *op) {
    gt_step_events_add_op(&finder->events, op);
    if (is_in_period(finder, op->call.start_ns)) {
        gt_step_events_add_op(&finder->of_period->events, op);
    }
}

void gt_step_finder_add_range(struct gt_step_finder *finder, const struct gt_range *range) {
    gt_step_events_add_range(&finder->events, range);
    if (is_in_period(finder, range->start_ns)) {
        gt_step_events_add_range(&finder->of_period->events, range);
    }
}

void gt_step_finder_add_window(struct gt_step_finder *finder, bool opened, uint64_t time_ns) {
    /* If a closing comes first, the process recorded from its start until a pause. */
    finder->has_window |= opened && !finder->has_closed;
    finder->has_closed |= !opened;
    if (opened) {
        gt_step_events_add_opening(&finder->events, time_ns);
    }
    if (opened && is_in_period(finder, time_ns)) {
        gt_step_events_add_opening(&finder->of_period->events, time_ns);
    }
}

void gt_step_finder_free(struct gt_step_finder *finder) {
    if (finder) {
        gt_step_finder_free(finder->of_period);
        gt_step_events_free(&finder->events);
        gt_loop_free(&finder->loop);
        free(finder);
    }
}

static void note_failure(struct gt_step_list *list, int failure) {
    list->failure = list->failure ? list->failure : failure;
}

const struct gt_loop_step *gt_steps_get(const struct gt_steps *steps, uint64_t index) {
    return index < steps->count ? gt_spill_array_get(&steps->list->steps, index) : NULL;
}

/* Warm-up lasts while the steps launch new kernels, or are far slower than the later ones. A quiet
 * step does not end it if a slow one with new kernels comes soon after, as when a framework
 * captures a graph. In a trace that lacks the program's start, every kernel looks new. */
static void mark_warm_up(struct gt_steps *steps, bool lacks_start) {
    enum {
        LOOK_AHEAD = 3
    };
    struct gt_spill spill = {.memory_bytes = 8 << 20};
    struct gt_distribution later = {.spill = &spill};
    uint64_t whole = 0;
    for (uint64_t i = 0; i < steps->count; i++) {
        whole = gt_steps_get(steps, i)->phase == GT_STEP_STEADY ? i + 1 : whole;
    }
    for (uint64_t i = whole / 2; i < whole; i++) {
        gt_distribution_add(&later, gt_steps_get(steps, i)->figures.ns);
    }
    double usual_ns = whole ? gt_distribution_median(&later) : 0;
    uint64_t end = 0;
    for (uint64_t i = 0; i < whole / 2 && i < end + LOOK_AHEAD; i++) {
        const struct gt_step_figures *figures = &gt_steps_get(steps, i)->figures;
        bool is_new = figures->first_launches && !lacks_start;
        bool is_slow = (double)figures->ns > 2 * usual_ns;
        end = (i == end ? is_new || is_slow : is_new && is_slow) ? i + 1 : end;
    }
    for (uint64_t i = 0; i < end; i++) {
        struct gt_loop_step *step = gt_spill_array_edit(&steps->list->steps, i);
        steps->warm_up_count += step->phase == GT_STEP_STEADY;
        step->phase = step->phase == GT_STEP_STEADY ? GT_STEP_WARM_UP : step->phase;
    }
    note_failure(steps->list, spill.failure);
    gt_distribution_free(&later);
    gt_spill_free(&spill);
}

/* In what is left of a long run, no step is warm-up, and a kernel that looks new is not. */
static void forget_first_launches(struct gt_steps *steps) {
    for (uint64_t i = 0; i < steps->count; i++) {
        struct gt_loop_step *step = gt_spill_array_edit(&steps->list->steps, i);
        step->figures.first_launches = 0;
    }
}

static void keep_period(struct gt_steps *steps, const struct gt_step_finder *finder) {
    struct gt_spill_array *all = &steps->list->steps;
    struct gt_spill_array kept = {.row_bytes = all->row_bytes};
    steps->warm_up_count = 0;
    for (uint64_t i = 0; i < all->count; i++) {
        const struct gt_loop_step *step = gt_spill_array_get(all, i);
        if ((int64_t)step->end_ns > finder->period.start_ns &&
            (int64_t)(finder->ends_within ? step->end_ns : step->start_ns) <
                finder->period.end_ns) {
            steps->warm_up_count += step->phase == GT_STEP_WARM_UP;
            gt_spill_array_add(&kept, step);
        }
    }
    note_failure(steps->list, all->spill.failure);
    gt_spill_array_free(all);
    *all = kept;
    steps->count = all->count;
}

static void add_figures(struct gt_step_figures *sums, const struct gt_step_figures *figures) {
    sums->ns += figures->ns;
    for (int share = 0; share < GT_SHARE_COUNT; share++) {
        sums->shares_ns[share] += figures->shares_ns[share];
    }
    sums->launches += figures->launches;
    sums->first_launches += figures->first_launches;
    sums->copies += figures->copies;
    sums->waits += figures->waits;
    sums->wait_ns += figures->wait_ns;
    sums->allocation_ns += figures->allocation_ns;
    sums->extra_ops += figures->extra_ops;
}

struct ranked {
    uint64_t ns, index;
};

static int slowest_first(const void *left, const void *right) {
    const struct ranked *a = left;
    const struct ranked *b = right;
    return a->ns != b->ns ? gt_compare(b->ns, a->ns) : gt_compare(a->index, b->index);
}

static void rank_steps(struct gt_steps *steps, struct gt_sorter *sorter) {
    uint64_t count = steps->steady_count;
    uint64_t rank = 0;
    gt_sorter_sort(sorter, slowest_first, NULL, NULL);
    for (const struct ranked *row; (row = gt_sorter_next(sorter)); rank++) {
        if (rank < GT_SLOWEST_STEPS) {
            steps->slowest[steps->slowest_count++] = *gt_steps_get(steps, row->index);
        }
        if (rank == count / 2) {
            steps->typical = *gt_steps_get(steps, row->index);
        }
        steps->max_ns = gt_max(steps->max_ns, row->ns);
        steps->p90_ns = rank == count / 10 ? row->ns : steps->p90_ns;
        steps->p10_ns = rank == count - 1 - count / 10 ? row->ns : steps->p10_ns;
        steps->min_ns = row->ns;
    }
}

static void summarize(struct gt_steps *steps) {
    struct gt_spill spill = {.memory_bytes = 8 << 20};
    struct gt_sorter *sorter = gt_sorter_new(&spill, sizeof(struct ranked), 1 << 17);
    uint64_t estimates = 0;
    for (uint64_t i = 0; i < steps->count; i++) {
        const struct gt_loop_step *step = gt_steps_get(steps, i);
        steps->start_ns = i ? steps->start_ns : step->start_ns;
        steps->end_ns = step->end_ns;
        if (step->phase != GT_STEP_STEADY) {
            continue;
        }
        if (!steps->steady_count++) {
            steps->steady_start_ns = step->start_ns;
            steps->steady_host_start_ns = step->host_start_ns;
        }
        estimates += step->certainty != GT_CERTAIN;
        add_figures(&steps->sums, &step->figures);
        *(struct ranked *)gt_sorter_add(sorter) = (struct ranked){step->figures.ns, i};
    }
    steps->certainty = estimates > steps->steady_count / 20 ? GT_ESTIMATE : GT_CERTAIN;
    rank_steps(steps, sorter);
    note_failure(steps->list, spill.failure);
    gt_sorter_free(sorter);
    gt_spill_free(&spill);
}

static void describe_beginning(struct gt_steps *steps, const struct gt_step_finder *finder,
                               const struct gt_step_cuts *cuts) {
    const struct gt_symbol *first = finder->events.symbols[cuts->first_symbol];
    const struct gt_op *op = &finder->events.symbols[cuts->first_op]->op;
    struct gt_namer namer = {.naming.kernels = GT_NAMING_BASE};
    struct gt_builder text = {0};
    if (first->range) {
        gt_builder_printf(&text, "range %s", first->range);
    } else {
        gt_builder_put(&text, op->stream ? gt_namer_op(&namer, op)->text : "a launch");
    }
    steps->beginning = steps->list->text = gt_builder_take(&text);
    if (finder->sites && op->stream) {
        const struct gt_site *site = gt_sites_find(finder->sites, op->call.place, op->kernel);
        steps->site = site->is_in_code ? site : NULL;
    }
    gt_namer_free(&namer);
}

bool gt_steps_lack_start(const struct gt_trace *trace) {
    return trace->file.first_frame || trace->member->part.start_ns;
}

bool gt_steps_lack_end(const struct gt_trace *trace) {
    const struct gt_file_state *file = &trace->file;
    return file->cut || file->running || !file->has_status || trace->ends_outside_window ||
           trace->fault || file->status.ending == GT_ENDING_NONE ||
           file->status.ending == GT_ENDING_SIGNAL || file->status.ending == GT_ENDING_SAVED ||
           (file->status.ending == GT_ENDING_EXIT && file->status.code);
}

/* Returns why there are no steps, or NULL if there are some. */
static const char *measure_loop(struct gt_steps *steps, struct gt_step_finder *finder,
                                const struct gt_trace *trace, struct gt_loop *loop) {
    bool is_mid_run = gt_steps_lack_start(trace) || finder->is_of_period;
    struct gt_step_cuts cuts = {.lacks_start = is_mid_run || finder->has_window,
                                .lacks_end = finder->is_of_period || gt_steps_lack_end(trace)};
    struct gt_step_times times = {.trace = trace,
                                  .events = &finder->events,
                                  .loop = loop,
                                  .cuts = &cuts,
                                  .sites = finder->sites};
    gt_step_cuts_find(&cuts, &finder->events, loop);
    gt_step_times_measure(&times, &steps->list->steps);
    steps->count = steps->list->steps.count;
    if (is_mid_run) {
        forget_first_launches(steps);
    } else {
        mark_warm_up(steps, cuts.lacks_start);
    }
    if (finder->of_period) {
        keep_period(steps, finder);
    }
    summarize(steps);
    note_failure(steps->list, times.failure);
    note_failure(steps->list, cuts.starts.spill.failure);
    gt_spill_array_free(&cuts.starts);
    if (!finder->range && times.after_ns > times.within_ns) {
        return "most of the GPU's work comes after the only loop that stands out";
    }
    if (!steps->steady_count) {
        return "no step was recorded whole";
    }
    describe_beginning(steps, finder, &cuts);
    finder->cuts = cuts;
    return NULL;
}

struct gt_steps *gt_step_finder_finish(struct gt_step_finder *finder,
                                       const struct gt_trace *trace) {
    struct gt_steps *steps = gt_alloc(sizeof *steps);
    struct gt_step_list *list = steps->list = gt_alloc(sizeof *list);
    struct gt_sites own_sites = {0};
    struct gt_loop *loop = &finder->loop;
    list->steps.row_bytes = sizeof(struct gt_loop_step);
    if (!finder->sites) {
        gt_sites_begin_trace(&own_sites, trace->member);
    }
    gt_step_events_sort(&finder->events, finder->sites ? finder->sites : &own_sites);
    gt_loop_find(loop, &finder->events, finder->range != NULL);
    note_failure(list, gt_step_events_failure(&finder->events));
    note_failure(list, loop->beats.spill.failure);
    if (finder->range && !loop->beats.count) {
        struct gt_builder text = {0};
        gt_builder_printf(&text, "no range is named '%s'", finder->range);
        list->text = gt_builder_take(&text);
    }
    const char *why_none = list->failure             ? "a temporary file failed"
                           : loop->beats.count       ? measure_loop(steps, finder, trace, loop)
                           : finder->range           ? list->text
                           : finder->events.launches ? "no launches repeat regularly"
                                                     : "nothing was launched";
    if (why_none) {
        *steps = (struct gt_steps){.why_none = why_none, .list = list};
    }
    note_failure(list, gt_step_events_failure(&finder->events));
    gt_sites_free(&own_sites);
    if (why_none && finder->of_period && !list->failure) {
        gt_steps_free(steps);
        return gt_step_finder_finish(finder->of_period, trace);
    }
    return steps;
}

static void read_call(void *finder, const struct gt_call *call) {
    gt_step_finder_add_call(finder, call);
}

static void read_op(void *finder, const struct gt_op *op) {
    gt_step_finder_add_op(finder, op);
}

static void read_range(void *finder, const struct gt_range *range) {
    gt_step_finder_add_range(finder, range);
}

static void read_window(void *finder, bool opened, uint64_t time_ns) {
    gt_step_finder_add_window(finder, opened, time_ns);
}

struct gt_steps *gt_steps_read(struct gt_member *member, const char *range, struct gt_sites *sites,
                               struct gt_error *error) {
    return gt_step_finder_read(gt_step_finder_new(range, sites), member, error);
}

struct gt_steps *gt_step_finder_read(struct gt_step_finder *finder, struct gt_member *member,
                                     struct gt_error *error) {
    const struct gt_visitor visitor = {.call = read_call,
                                       .op = read_op,
                                       .range = read_range,
                                       .window = read_window,
                                       .user = finder,
                                       .wants_places = true,
                                       .infers_spans = true};
    if (finder->sites) {
        gt_sites_begin_trace(finder->sites, member);
    }
    struct gt_trace *trace = gt_trace_read(member, &visitor, error);
    struct gt_steps *steps = trace ? gt_step_finder_finish(finder, trace) : NULL;
    if (steps && !gt_steps_check(steps, error)) {
        gt_steps_free(steps);
        steps = NULL;
    }
    gt_step_finder_free(finder);
    gt_trace_free(trace);
    return steps;
}

bool gt_steps_check_range(const char *range, bool has_steps, struct gt_error *error) {
    return !range || has_steps ||
           gt_fail(error, GT_ERROR_FILE,
                   "--step-range: the range '%s' begins no steps; gtrace stats -r nvtx_sum lists "
                   "the ranges",
                   range);
}

bool gt_steps_check(const struct gt_steps *steps, struct gt_error *error) {
    return gt_spill_check(&(struct gt_spill){.failure = steps->list->failure}, error) &&
           gt_spill_check(&steps->list->steps.spill, error);
}

void gt_steps_free(struct gt_steps *steps) {
    if (steps) {
        gt_spill_array_free(&steps->list->steps);
        free(steps->list->text);
        free(steps->list);
        free(steps);
    }
}

/* Whether the step at `index` ends on the host after `time_ns`. So does one that does not exist. */
static bool ends_after(const struct gt_steps *steps, uint64_t index, uint64_t time_ns) {
    const struct gt_loop_step *step = gt_steps_get(steps, index);
    return !step || step->host_end_ns > time_ns;
}

/* The search widens from the last result. */
const struct gt_loop_step *gt_steps_of_call(const struct gt_steps *steps, uint64_t call_start_ns) {
    uint64_t low = steps->list->latest;
    uint64_t high = low;
    for (uint64_t reach = 1; low && ends_after(steps, low - 1, call_start_ns); reach *= 2) {
        high = low - 1;
        low = gt_saturating_sub(low, reach);
    }
    for (uint64_t reach = 1; !ends_after(steps, high, call_start_ns); reach *= 2) {
        low = high + 1;
        high = gt_min(high + reach, steps->count);
    }
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (ends_after(steps, middle, call_start_ns)) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    steps->list->latest = low;
    const struct gt_loop_step *step = gt_steps_get(steps, low);
    return step && step->host_start_ns <= call_start_ns ? step : NULL;
}

const char *gt_step_phase_name(enum gt_step_phase phase) {
    return phase == GT_STEP_WARM_UP ? "warm-up" : phase == GT_STEP_STEADY ? "steady" : "partial";
}

void gt_steps_add_difference(struct gt_builder *out, const struct gt_steps *steps,
                             const struct gt_loop_step *step) {
    static const char *const shares[] = {"in kernels", "in communication", "in copies", NULL,
                                         "idle"};
    const struct gt_step_figures *own = &step->figures;
    const struct gt_step_figures *usual = &steps->typical.figures;
    uint64_t extra_ns = gt_saturating_sub(own->ns, usual->ns);
    uint64_t notable_ns = gt_max(extra_ns / 5, usual->ns / 50);
    const char *separator = "";
    if (extra_ns <= usual->ns / 20) {
        return;
    }
    for (int share = 0; share < GT_SHARE_COUNT; share++) {
        uint64_t ns = gt_saturating_sub(own->shares_ns[share], usual->shares_ns[share]);
        if (ns > notable_ns && shares[share]) {
            gt_builder_printf(out, "%s%s more %s", separator, gt_duration_of(ns).text,
                              shares[share]);
            separator = "; ";
        }
    }
    uint64_t allocation_ns = gt_saturating_sub(own->allocation_ns, usual->allocation_ns);
    if (allocation_ns > notable_ns) {
        gt_builder_printf(out, "%s%s more allocating and freeing", separator,
                          gt_duration_of(allocation_ns).text);
        separator = "; ";
    }
    uint64_t ops = gt_saturating_sub(own->launches + own->copies, usual->launches + usual->copies);
    if (own->first_launches) {
        gt_builder_printf(out, "%s%" PRIu64 " new kernel%s", separator, own->first_launches,
                          own->first_launches > 1 ? "s" : "");
    } else if (ops) {
        gt_builder_printf(out, "%s%" PRIu64 " more operation%s", separator, ops,
                          ops > 1 ? "s" : "");
        if (step->extra_site && 2 * gt_saturating_sub(own->extra_ops, usual->extra_ops) >= ops) {
            gt_builder_printf(out, " from %s", step->extra_site->text);
        }
    }
    separator = own->first_launches || ops ? "; " : separator;
    if (step->mode != steps->typical.mode) {
        gt_builder_printf(out, "%srecorded with --timing=%s", separator,
                          gt_setting_word(GT_SETTING_TIMING, step->mode));
    } else if (step->backtrace != steps->typical.backtrace) {
        gt_builder_printf(out, "%srecorded with --backtrace=%s", separator,
                          gt_setting_word(GT_SETTING_BACKTRACE, step->backtrace));
    }
}
