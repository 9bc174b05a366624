#include "tools/query/time_filter.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/util/parse_duration.h"
#include "tools/base/alloc.h"
#include "tools/base/duration.h"
#include "tools/base/text.h"
#include "tools/model/times.h"

#define SECOND_NS INT64_C(1000000000)
#define HALF_DAY_NS (SECOND_NS * 12 * 3600)

static int64_t clamped(int64_t ns) {
    return gt_time_of((uint64_t)ns);
}

/* Parses "5m", "5m ago" or "-5m". A unit is required, so that 1403 is not taken for seconds. */
static bool parse_ago(const char *text, int64_t *ns) {
    size_t size = strlen(text);
    if (size > 3 && strcasecmp(text + size - 3, "ago") == 0) {
        size -= 3;
    }
    size_t sign = *text == '-';
    *ns = 0;
    return strcasecmp(text, "now") == 0 ||
           (size > sign && gt_parse_duration(text + sign, size - sign, 0, ns) && *ns >= 0);
}

static bool parse_bound(const char *option, const char *text, struct gt_period_end *bound,
                        struct gt_error *error) {
    if (!text) {
        return true;
    }
    if (bound->kind) {
        return gt_fail(error, GT_ERROR_USAGE,
                       "%s and --filter-time give the same end of the period; give one", option);
    }
    *bound = (struct gt_period_end){.option = option, .text = text};
    bound->kind = gt_wall_time_parse(text, &bound->wall) ? GT_END_WALL : GT_END_BEFORE_END;
    return bound->kind == GT_END_WALL || parse_ago(text, &bound->ns) ||
           gt_fail(error, GT_ERROR_USAGE,
                   "%s takes a time such as 14:03:10, '2027-01-01 14:03:10', "
                   "2027-01-01T14:03:10+01:00, @1798812190 or '5m ago', not '%s'; give a time zone "
                   "as UTC or as an offset",
                   option, text);
}

/* Parses one side of --filter-time: the first `size` bytes of `side`. */
static bool parse_side(const char *side, size_t size, struct gt_period_end *bound) {
    char *text = gt_copy_text(side, size);
    bound->kind = !size                                          ? GT_END_NONE
                  : gt_parse_duration(side, size, 1, &bound->ns) ? GT_END_AFTER_START
                                                                 : GT_END_WALL;
    bool ok = bound->kind != GT_END_WALL || gt_wall_time_parse(text, &bound->wall);
    free(text);
    return ok;
}

/* A date may have slashes too, so each slash is tried as the one between the sides. */
static bool parse_sides(struct gt_time_filter *filter, const char *text, struct gt_error *error) {
    filter->since = filter->until = (struct gt_period_end){.option = "--filter-time", .text = text};
    for (const char *slash = strchr(text, '/'); slash && text[1]; slash = strchr(slash + 1, '/')) {
        if (parse_side(text, (size_t)(slash - text), &filter->since) &&
            parse_side(slash + 1, strlen(slash + 1), &filter->until)) {
            return filter->since.kind != GT_END_AFTER_START ||
                   filter->until.kind != GT_END_AFTER_START ||
                   filter->since.ns <= filter->until.ns ||
                   gt_fail(error, GT_ERROR_USAGE, "--filter-time %s ends before it starts", text);
        }
    }
    return gt_fail(error, GT_ERROR_USAGE,
                   "--filter-time takes [START]/[END], as in 1.5s/2s, 200ms/ or 14:03:10/14:03:12, "
                   "not '%s'; the units are ns (default), us, ms, s, m and h",
                   text);
}

static bool parse_last(struct gt_time_filter *filter, const char *text, struct gt_error *error) {
    if (!gt_parse_duration(text, strlen(text), SECOND_NS, &filter->last_ns) ||
        filter->last_ns <= 0) {
        return gt_fail(error, GT_ERROR_USAGE,
                       "--last takes a duration such as 10s, 500ms or 5m, not '%s'", text);
    }
    return !filter->since.kind ||
           gt_fail(error, GT_ERROR_USAGE, "--last and %s both say when the period starts; give one",
                   filter->since.option);
}

bool gt_time_filter_parse(struct gt_time_filter *filter, const struct gt_filter_options *options,
                          struct gt_error *error) {
    *filter = (struct gt_time_filter){0};
    return (!options->time || parse_sides(filter, options->time, error)) &&
           parse_bound("--since", options->since, &filter->since, error) &&
           parse_bound("--until", options->until, &filter->until, error) &&
           (!options->last || parse_last(filter, options->last, error));
}

void gt_time_filter_free(struct gt_time_filter *filter) {
    for (size_t i = 0; i < filter->trace_count; i++) {
        gt_trace_times_free(&filter->traces[i]);
    }
    free(filter->traces);
    filter->traces = NULL;
    filter->trace_count = 0;
}

int64_t gt_time_in_member(const struct gt_member *member, int64_t job_ns) {
    if (job_ns == INT64_MIN || job_ns == INT64_MAX) {
        return job_ns;
    }
    int64_t ns = clamped(job_ns) - (int64_t)member->start_ns;
    return (int64_t)member->origin_ns + ns -
           (int64_t)((double)ns * member->drift / (1 + member->drift));
}

/* Converts a time in one member's trace to the other's. Processes that neither a monotonic clock
 * nor collectives line up go by what their wall clocks showed at that time. */
static int64_t convert(const struct gt_time_filter *filter, const struct gt_member *from,
                       const struct gt_member *to, int64_t ns) {
    if (ns == INT64_MIN || ns == INT64_MAX || from == to ||
        (from->clock && from->clock == to->clock)) {
        return ns;
    }
    if (gt_members_share_time(from, to)) {
        int64_t early_ns =
            ns < (int64_t)from->origin_ns ? (int64_t)from->origin_ns - clamped(ns) : 0;
        return gt_time_in_member(
            to, (int64_t)gt_member_time(from, (uint64_t)(clamped(ns) + early_ns)) - early_ns);
    }
    return gt_trace_times_host_ns(&filter->traces[to->index],
                                  gt_trace_times_unix_ns(&filter->traces[from->index], ns));
}

static const struct gt_trace_times *reference_times(const struct gt_time_filter *filter) {
    return &filter->traces[filter->reference->index];
}

/* A trace that was cut before its first data frame has no start, and covers nothing. */
static void find_cover(struct gt_time_filter *filter, const struct gt_job *job) {
    filter->reference = job->members;
    for (const struct gt_member *member = job->members; member < job->members + job->count;
         member++) {
        int64_t end_ns = filter->traces[member->index].end_ns;
        if (member->origin_ns &&
            (!filter->reference->origin_ns || convert(filter, member, filter->reference, end_ns) >
                                                  reference_times(filter)->end_ns)) {
            filter->reference = member;
        }
    }
    filter->covered =
        (struct gt_period){reference_times(filter)->start_ns, reference_times(filter)->end_ns};
    for (size_t i = 0; i < job->count; i++) {
        int64_t start_ns =
            convert(filter, &job->members[i], filter->reference, filter->traces[i].start_ns);
        if (job->members[i].origin_ns && start_ns < filter->covered.start_ns) {
            filter->covered.start_ns = start_ns;
        }
    }
}

static uint64_t distance(struct gt_period period, int64_t ns) {
    return ns < period.start_ns ? (uint64_t)period.start_ns - (uint64_t)ns
           : ns > period.end_ns ? (uint64_t)ns - (uint64_t)period.end_ns
                                : 0;
}

/* Takes a time on the wall clock for the instant that is within `near`, or else nearest to it. */
static bool resolve_wall(const struct gt_time_filter *filter, const struct gt_period_end *bound,
                         struct gt_period near, int64_t *ns, struct gt_error *error) {
    int64_t *instants;
    near = gt_time_filter_on_wall(filter, near);
    size_t count = gt_wall_time_instants(&bound->wall, near, &instants);
    size_t best = 0;
    for (size_t i = 1; i < count; i++) {
        best = distance(near, instants[i]) <= distance(near, instants[best]) ? i : best;
    }
    bool ok = count > 0;
    if (!ok) {
        gt_fail(error, GT_ERROR_USAGE, "%s %s: the local clock never showed that time",
                bound->option, bound->text);
    } else if (best && !distance(near, instants[best - 1])) {
        ok = gt_fail(error, GT_ERROR_USAGE,
                     "%s %s is ambiguous in these traces: give '%s' or '%s', for example",
                     bound->option, bound->text, gt_wall_text_of(instants[best - 1]).text,
                     gt_wall_text_of(instants[best]).text);
    } else {
        *ns = gt_trace_times_host_ns(reference_times(filter), instants[best]);
    }
    free(instants);
    return ok;
}

/* Leaves `*ns` unchanged if the bound was not given. */
static bool resolve_bound(const struct gt_time_filter *filter, const struct gt_period_end *bound,
                          struct gt_period near, int64_t *ns, struct gt_error *error) {
    if (bound->kind == GT_END_AFTER_START) {
        *ns = gt_time_in_member(filter->reference, bound->ns);
    } else if (bound->kind == GT_END_BEFORE_END) {
        *ns = filter->covered.end_ns + 1 - clamped(bound->ns);
    }
    return bound->kind != GT_END_WALL || resolve_wall(filter, bound, near, ns, error);
}

/* A time without a date is the one that the traces cover. At the second end of a period, it is the
 * one that is next to the first, so 23:59/00:01 passes midnight. */
static bool resolve_bounds(struct gt_time_filter *filter, struct gt_error *error) {
    struct gt_period *chosen = &filter->chosen;
    const struct gt_period_end *since = &filter->since;
    const struct gt_period_end *until = &filter->until;
    *chosen = (struct gt_period){INT64_MIN, INT64_MAX};
    if (since->kind != GT_END_WALL || until->kind != GT_END_WALL) {
        return resolve_bound(filter, since, filter->covered, &chosen->start_ns, error) &&
               resolve_bound(filter, until, filter->covered, &chosen->end_ns, error);
    }
    bool is_backward = until->wall.precision > since->wall.precision;
    int64_t *first = is_backward ? &chosen->end_ns : &chosen->start_ns;
    if (!resolve_bound(filter, is_backward ? until : since, filter->covered, first, error)) {
        return false;
    }
    /* A later time of the same day is never taken for that of the day before. */
    int64_t ahead_ns = until->wall.in_day_ns - since->wall.in_day_ns;
    ahead_ns = ahead_ns > HALF_DAY_NS ? ahead_ns : 0;
    int64_t near_ns = is_backward ? *first - ahead_ns : *first + ahead_ns;
    return resolve_bound(filter, is_backward ? since : until, (struct gt_period){near_ns, near_ns},
                         is_backward ? &chosen->start_ns : &chosen->end_ns, error);
}

static bool check_period(const struct gt_time_filter *filter, struct gt_error *error) {
    struct gt_period chosen = filter->chosen;
    if (gt_time_filter_is_from_start(filter)) {
        return true;
    }
    if (chosen.start_ns >= chosen.end_ns) {
        return gt_fail(error, GT_ERROR_USAGE, "the period %s: %s",
                       chosen.start_ns > chosen.end_ns ? "ends before it starts" : "has no length",
                       gt_wall_text_of_period(gt_time_filter_on_wall(filter, chosen)).text);
    }
    if (gt_time_filter_shows_any(filter)) {
        return true;
    }
    bool is_early = chosen.end_ns <= filter->covered.start_ns;
    struct gt_period wall = gt_time_filter_on_wall(filter, chosen);
    struct gt_builder cover = {0};
    gt_time_filter_describe_cover(filter, &cover);
    gt_fail(error, GT_ERROR_FILE, "there is nothing from %s %s: %s", is_early ? "before" : "after",
            gt_wall_text_of(is_early ? wall.end_ns : wall.start_ns).text, cover.data);
    gt_builder_free(&cover);
    return false;
}

bool gt_time_filter_resolve(struct gt_time_filter *filter, const struct gt_job *job,
                            struct gt_error *error) {
    gt_time_filter_free(filter);
    filter->traces = gt_alloc(job->count * sizeof *filter->traces);
    filter->trace_count = job->count;
    for (size_t i = 0; i < job->count; i++) {
        if (!gt_trace_times_read(&filter->traces[i], &job->members[i], error)) {
            return false;
        }
    }
    find_cover(filter, job);
    if (!resolve_bounds(filter, error)) {
        return false;
    }
    if (filter->last_ns) {
        filter->chosen.end_ns =
            filter->until.kind ? filter->chosen.end_ns : filter->covered.end_ns + 1;
        filter->chosen.start_ns = filter->chosen.end_ns - clamped(filter->last_ns);
    }
    return check_period(filter, error);
}

/* A time that counts from the job's start is on the axis that the reports print. */
static int64_t end_in(const struct gt_time_filter *filter, const struct gt_member *member,
                      const struct gt_period_end *bound, int64_t ns) {
    return bound->kind == GT_END_AFTER_START ? gt_time_in_member(member, bound->ns)
                                             : convert(filter, filter->reference, member, ns);
}

struct gt_period gt_time_filter_period(const struct gt_time_filter *filter,
                                       const struct gt_member *member) {
    return (struct gt_period){end_in(filter, member, &filter->since, filter->chosen.start_ns),
                              end_in(filter, member, &filter->until, filter->chosen.end_ns)};
}

struct gt_period gt_time_filter_shown(const struct gt_time_filter *filter) {
    return gt_period_overlap(
        filter->chosen, (struct gt_period){filter->covered.start_ns, filter->covered.end_ns + 1});
}

bool gt_time_filter_shows_any(const struct gt_time_filter *filter) {
    struct gt_period shown = gt_time_filter_shown(filter);
    return gt_time_filter_is_set(filter) && shown.start_ns < shown.end_ns;
}

struct gt_period gt_time_filter_on_wall(const struct gt_time_filter *filter,
                                        struct gt_period period) {
    return (struct gt_period){gt_trace_times_unix_ns(reference_times(filter), period.start_ns),
                              gt_trace_times_unix_ns(reference_times(filter), period.end_ns)};
}

void gt_time_filter_describe(const struct gt_time_filter *filter, struct gt_builder *out) {
    struct gt_period shown = gt_time_filter_shown(filter);
    uint64_t start_ns = shown.start_ns > 0 ? (uint64_t)shown.start_ns : 0;
    gt_builder_printf(out, "%s (%s, from %s into the run)",
                      gt_wall_text_of_period(gt_time_filter_on_wall(filter, shown)).text,
                      gt_duration_of((uint64_t)(shown.end_ns - shown.start_ns)).text,
                      gt_duration_of(gt_member_time(filter->reference, start_ns)).text);
}

void gt_time_filter_describe_cover(const struct gt_time_filter *filter, struct gt_builder *out) {
    bool lacks_start = false;
    for (size_t i = 0; i < filter->trace_count; i++) {
        lacks_start |= filter->traces[i].lacks_start;
    }
    gt_builder_printf(out, "the trace%s %s%s", filter->trace_count > 1 ? "s cover" : " covers",
                      gt_wall_text_of_period(gt_time_filter_on_wall(filter, filter->covered)).text,
                      lacks_start ? "; what came earlier was dropped, as --max-size does" : "");
}

void gt_time_filter_note_losses(const struct gt_time_filter *filter) {
    const struct gt_member *members = filter->reference->job->members;
    int64_t whole_from_ns = filter->chosen.start_ns;
    const struct gt_member *shortest = NULL;
    size_t count = 0;
    for (size_t i = 0; i < filter->trace_count; i++) {
        const struct gt_trace_times *times = &filter->traces[i];
        int64_t start_ns = convert(filter, &members[i], filter->reference, times->start_ns);
        if (times->lacks_start && start_ns > filter->chosen.start_ns) {
            count++;
            shortest = start_ns > whole_from_ns ? &members[i] : shortest;
            whole_from_ns = start_ns > whole_from_ns ? start_ns : whole_from_ns;
        }
    }
    if (shortest && filter->chosen.start_ns != INT64_MIN) {
        gt_note(
            "the period's start was dropped%s, as --max-size does: %s has nothing before %s",
            count > 1 ? " from several traces" : "", shortest->path,
            gt_wall_text_of(gt_trace_times_unix_ns(reference_times(filter), whole_from_ns)).text);
    }
}
