#include "tools/query/filter.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/alloc.h"
#include "tools/base/demangle.h"
#include "tools/base/numbers.h"
#include "tools/base/text.h"
#include "tools/model/load/read_trace.h"
#include "tools/model/times.h"

enum match {
    NOT_TRIED,
    MATCHES,
    DIFFERS,
};

struct instance {
    uint64_t id, start_ns, end_ns, only_tid;
};

struct search {
    struct gt_filter *filter;
    struct instance *earliest;
    size_t count, capacity;
    uint64_t instances;
};

void gt_filter_narrow(struct gt_filter *filter, struct gt_period period) {
    filter->period = filter->has_period ? gt_period_overlap(filter->period, period) : period;
    filter->has_period = true;
}

bool gt_filter_set_range(struct gt_filter *filter, const char *text) {
    const char *slash = strrchr(text, '/');
    bool has_index = slash && slash[1] && !slash[1 + strspn(slash + 1, "0123456789")];
    char *range = gt_copy_text(text, has_index ? (size_t)(slash - text) : strlen(text));
    uint64_t index = has_index ? strtoull(slash + 1, NULL, 10) : 0;
    bool agrees =
        !filter->range || (strcmp(filter->range, range) == 0 && filter->range_index == index);
    free(filter->range);
    filter->range = range;
    filter->range_index = index;
    gt_filter_narrow(filter, (struct gt_period){INT64_MIN, INT64_MAX});
    return agrees;
}

static bool parse_pattern(struct gt_filter *filter, const char *pattern, struct gt_error *error) {
    char cause[GT_REGEX_ERROR_BYTES];
    if (!gt_regex_compile(&filter->regex, pattern, cause)) {
        return gt_fail(error, GT_ERROR_USAGE, "-k takes a regular expression, and '%s' is none: %s",
                       pattern, cause);
    }
    filter->pattern = pattern;
    return true;
}

bool gt_filter_parse(struct gt_filter *filter, const struct gt_filter_options *options,
                     struct gt_error *error) {
    *filter = (struct gt_filter){.options = *options, .rule_period = {INT64_MIN, INT64_MAX}};
    if (options->range) {
        gt_filter_set_range(filter, options->range);
    }
    const struct gt_time_filter *time = &filter->time;
    if (!gt_time_filter_parse(&filter->time, options, error)) {
        return false;
    }
    if (gt_time_filter_is_set(time)) {
        gt_filter_narrow(filter,
                         (struct gt_period){
                             time->since.kind == GT_END_AFTER_START ? time->since.ns : INT64_MIN,
                             time->until.kind == GT_END_AFTER_START ? time->until.ns : INT64_MAX});
    }
    return !options->kernels || parse_pattern(filter, options->kernels, error);
}

void gt_filter_free(struct gt_filter *filter) {
    if (filter->pattern) {
        regfree(&filter->regex);
    }
    gt_time_filter_free(&filter->time);
    free(filter->range);
    free(filter->other_domain);
    free(filter->spanning_call);
    free(filter->kernel_matches);
}

static void add_option(struct gt_builder *path, const char *label, const char *value) {
    gt_builder_put(path, value ? label : "");
    for (const char *at = value; at && *at; at++) {
        gt_builder_add(path, strchr("/\\:", *at) ? "-" : at, 1);
    }
}

void gt_filter_add_to_path(const struct gt_filter *filter, struct gt_builder *path) {
    const struct gt_filter_options *options = &filter->options;
    add_option(path, "_nvtx=", options->range);
    if (!gt_time_filter_is_from_start(&filter->time)) {
        add_option(path, "_last=", options->last);
        add_option(path, "_since=", options->since);
        add_option(path, "_until=", options->until);
        add_option(path, "_time=", options->time);
    } else if (filter->has_period && !options->range && !filter->is_only_saved) {
        gt_builder_printf(path, "_start=%" PRId64 "_end=%" PRId64, filter->period.start_ns,
                          filter->period.end_ns);
    }
}

static int by_start(const void *left, const void *right) {
    const struct instance *a = left;
    const struct instance *b = right;
    if (a->start_ns != b->start_ns) {
        return a->start_ns < b->start_ns ? -1 : 1;
    }
    return (a->id > b->id) - (a->id < b->id);
}

static bool is_wanted(struct gt_filter *filter, const struct gt_range *range) {
    const char *domain = range->domain->name;
    size_t length = strlen(range->text);
    if (range->style == GT_RANGE_MARKER || strncmp(filter->range, range->text, length) != 0) {
        return false;
    }
    const char *rest = filter->range + length;
    if (*domain && !*rest && !filter->other_domain) {
        filter->other_domain = gt_copy_text(domain, strlen(domain));
    }
    return *domain ? *rest == '@' && strcmp(rest + 1, domain) == 0 : !*rest;
}

static void collect_instance(void *user, const struct gt_range *range) {
    struct search *search = user;
    if (!is_wanted(search->filter, range)) {
        return;
    }
    /* Only the earliest range_index + 1 instances matter, so the rest are dropped to bound
     * memory. */
    if (search->count / 2 > search->filter->range_index) {
        qsort(search->earliest, search->count, sizeof *search->earliest, by_start);
        search->count = search->filter->range_index + 1;
    }
    search->earliest = gt_reserve(search->earliest, &search->capacity, search->count + 1,
                                  sizeof *search->earliest);
    /* As in nsys, a range on the main thread selects every thread of the process. */
    const struct gt_thread *thread = range->thread;
    bool is_main = thread->tid == search->filter->member->pid;
    search->earliest[search->count++] = (struct instance){
        .id = range->id,
        .start_ns = range->start_ns,
        .end_ns = range->end_ns,
        .only_tid = is_main ? 0 : thread->tid,
    };
    search->instances++;
}

static bool find_range(struct gt_filter *filter, struct gt_member *member, struct gt_error *error) {
    struct search search = {.filter = filter};
    struct gt_trace *trace = gt_trace_read(
        member, &(struct gt_visitor){.range = collect_instance, .user = &search}, error);
    bool ok = trace != NULL;
    gt_trace_free(trace);
    filter->lacks_range = search.count <= filter->range_index;
    if (filter->lacks_range) {
        filter->kept = (struct gt_period){INT64_MAX, INT64_MIN};
    } else {
        qsort(search.earliest, search.count, sizeof *search.earliest, by_start);
        const struct instance *found = &search.earliest[filter->range_index];
        filter->kept = gt_period_overlap(
            filter->kept, (struct gt_period){(int64_t)found->start_ns, (int64_t)found->end_ns});
        filter->only_tid = found->only_tid;
    }
    if (search.instances > filter->most_instances) {
        filter->most_instances = search.instances;
    }
    free(search.earliest);
    return ok;
}

bool gt_filter_begin_job(struct gt_filter *filter, const struct gt_job *job,
                         struct gt_error *error) {
    filter->kept_any = false;
    free(filter->spanning_call);
    filter->spanning_call = NULL;
    filter->most_instances = 0;
    for (size_t i = 0; i < job->count && !filter->has_period; i++) {
        if (gt_member_has_period(&job->members[i])) {
            gt_filter_narrow(filter, (struct gt_period){INT64_MIN, INT64_MAX});
            filter->is_only_saved = true;
        }
    }
    return !gt_time_filter_is_set(&filter->time) ||
           gt_time_filter_resolve(&filter->time, job, error);
}

bool gt_filter_choose_saved_time(struct gt_filter *filter, const struct gt_job *job,
                                 struct gt_error *error) {
    if (!filter->is_only_saved) {
        return true;
    }
    filter->time.since = (struct gt_period_end){.kind = GT_END_AFTER_START, .ns = INT64_MIN};
    return gt_time_filter_resolve(&filter->time, job, error);
}

bool gt_filter_begin_trace(struct gt_filter *filter, struct gt_member *member,
                           struct gt_error *error) {
    free(filter->kernel_matches);
    filter->kernel_matches = NULL;
    filter->kernel_match_capacity = 0;
    filter->member = member;
    filter->kept_graph = filter->dropped_graph = false;
    filter->unplaced_ops = filter->kept_ns = filter->unexplained_ns = 0;
    filter->kept = (struct gt_period){gt_time_in_member(member, filter->period.start_ns),
                                      gt_time_in_member(member, filter->period.end_ns)};
    filter->kept = gt_period_overlap(filter->kept, gt_member_period(member));
    if (gt_time_filter_is_set(&filter->time)) {
        filter->kept =
            gt_period_overlap(filter->kept, gt_time_filter_period(&filter->time, member));
    }
    return !filter->range || find_range(filter, member, error);
}

bool gt_filter_check(const struct gt_filter *filter, struct gt_error *error) {
    if (!filter->range || filter->most_instances > filter->range_index) {
        return true;
    }
    if (filter->most_instances) {
        return gt_fail(error, GT_ERROR_FILE,
                       "--filter-nvtx: the range '%s' has no instance %" PRIu64
                       "; they count from 0 to %" PRIu64,
                       filter->range, filter->range_index, filter->most_instances - 1);
    }
    if (filter->other_domain) {
        return gt_fail(error, GT_ERROR_FILE,
                       "--filter-nvtx: the default domain has no range '%s'; try '%s@%s'",
                       filter->range, filter->range, filter->other_domain);
    }
    return gt_fail(error, GT_ERROR_FILE,
                   "--filter-nvtx: no range '%s' was traced; -r nvtx_sum lists those that were",
                   filter->range);
}

static void note_period(const struct gt_filter *filter, const char *label) {
    struct gt_builder period = {0};
    struct gt_builder cover = {0};
    gt_time_filter_describe(&filter->time, &period);
    gt_time_filter_describe_cover(&filter->time, &cover);
    if (!gt_time_filter_shows_any(&filter->time)) {
        gt_note("--filter-time is outside the run: %s", cover.data);
    } else if (!filter->kept_any) {
        gt_note("there is no GPU call or work from %s; %s", period.data, cover.data);
    } else if (label) {
        gt_note("%s %s", label, period.data);
    }
    if (filter->spanning_call && label) {
        gt_note("a call of %s was in progress all that time; tables count a call once it returns",
                filter->spanning_call);
    }
    gt_builder_free(&period);
    gt_builder_free(&cover);
    gt_time_filter_note_losses(&filter->time);
}

void gt_filter_note(const struct gt_filter *filter) {
    gt_filter_note_as(filter, "showing");
}

void gt_filter_note_as(const struct gt_filter *filter, const char *label) {
    if (gt_time_filter_is_set(&filter->time)) {
        note_period(filter, label);
    }
    if (filter->pattern && !filter->matched) {
        gt_note("no kernel%s matches '%s'", filter->has_period ? " of that time" : "",
                filter->pattern);
    }
}

static bool overlaps(const struct gt_filter *filter, uint64_t start_ns, uint64_t end_ns) {
    return !filter->has_period ||
           ((int64_t)end_ns >= filter->kept.start_ns && (int64_t)start_ns < filter->kept.end_ns);
}

static bool keeps(struct gt_filter *filter, uint64_t start_ns, uint64_t end_ns) {
    bool is_within = overlaps(filter, start_ns, end_ns);
    filter->kept_any |= is_within;
    return is_within;
}

void gt_filter_end_trace(struct gt_filter *filter, const struct gt_trace *trace) {
    if (!trace || !gt_time_filter_is_set(&filter->time)) {
        return;
    }
    for (size_t i = 0; i < trace->open_call_count; i++) {
        const struct gt_call *call = &trace->open_calls[i];
        if (keeps(filter, call->start_ns, call->end_ns) && !filter->spanning_call &&
            (int64_t)call->start_ns <= filter->kept.start_ns) {
            filter->spanning_call =
                gt_copy_text(call->function->name, strlen(call->function->name));
        }
    }
    if (trace->poll.function) {
        keeps(filter, trace->poll.start_ns, trace->poll.end_ns);
    }
}

/* Work that never finished overlaps all the time from its call to the end of its process. */
static uint64_t end_of(const struct gt_filter *filter, const struct gt_op *op) {
    if (op->quality != GT_UNFINISHED || filter->range) {
        return op->end_ns;
    }
    return gt_time_filter_is_set(&filter->time)
               ? gt_max(op->end_ns, (uint64_t)filter->time.traces[filter->member->index].end_ns)
               : GT_MAX_TIME_NS;
}

static int place(const struct gt_filter *filter, uint64_t start_ns, uint64_t end_ns) {
    if (overlaps(filter, start_ns, end_ns)) {
        return 0;
    }
    return overlaps(filter, start_ns, GT_MAX_TIME_NS) ? -1 : 1;
}

int gt_filter_place(const struct gt_filter *filter, uint64_t time_ns) {
    return place(filter, time_ns, time_ns);
}

int gt_filter_place_op(const struct gt_filter *filter, const struct gt_op *op) {
    return place(filter, op->start_ns, end_of(filter, op));
}

static bool keeps_thread(const struct gt_filter *filter, const struct gt_thread *thread) {
    return !filter->only_tid || thread->tid == filter->only_tid;
}

bool gt_filter_keeps_call(struct gt_filter *filter, const struct gt_call *call) {
    return keeps(filter, call->start_ns, call->end_ns) &&
           (keeps_thread(filter, call->thread) ||
            (call->outer_thread && keeps_thread(filter, call->outer_thread)));
}

bool gt_filter_keeps_range(struct gt_filter *filter, const struct gt_range *range) {
    return overlaps(filter, range->start_ns, range->end_ns) && keeps_thread(filter, range->thread);
}

bool gt_filter_keeps_op(struct gt_filter *filter, const struct gt_op *op) {
    /* A node of a graph whose launches are not itemized arrives once, at the end of the trace, and
     * stands for its runs in all those launches. So it is kept only if the filter dropped no such
     * launch at all. */
    if (op->quality == GT_IN_GRAPH && !op->is_within_launch) {
        if (filter->kept_graph && filter->dropped_graph) {
            filter->unplaced_ops += op->repeats;
        }
        return !filter->dropped_graph;
    }
    bool kept = keeps(filter, op->start_ns, end_of(filter, op));
    if (kept && !op->is_within_launch) {
        filter->kept_ns += op->end_ns - op->start_ns + op->inferred_ns;
    }
    if (kept && op->quality == GT_INFERRED) {
        filter->unexplained_ns +=
            gt_saturating_sub(op->inferred_end_ns - op->inferred_start_ns, op->inferred_ns);
    }
    if (op->kind == GT_OP_GRAPH && !op->is_itemized) {
        filter->kept_graph |= kept;
        filter->dropped_graph |= !kept;
    }
    return kept;
}

static bool matches(const struct gt_filter *filter, const char *mangled) {
    char *full = gt_demangle_full(mangled);
    char *base = gt_demangle_base(mangled);
    bool found = gt_regex_matches(&filter->regex, full) || gt_regex_matches(&filter->regex, base) ||
                 gt_regex_matches(&filter->regex, mangled);
    free(full);
    free(base);
    return found;
}

bool gt_filter_keeps_kernel(struct gt_filter *filter, const struct gt_kernel *kernel) {
    if (!filter->pattern) {
        return true;
    }
    filter->kernel_matches =
        gt_reserve(filter->kernel_matches, &filter->kernel_match_capacity, kernel->index + 1, 1);
    uint8_t *match = &filter->kernel_matches[kernel->index];
    if (*match == NOT_TRIED) {
        *match = matches(filter, kernel->name) ? MATCHES : DIFFERS;
        filter->matched |= *match == MATCHES;
    }
    return *match == MATCHES;
}
