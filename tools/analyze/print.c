/* Prints an analysis as text or as JSON. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/analyze/analysis.h"
#include "tools/base/duration.h"
#include "tools/base/json.h"
#include "tools/base/shorten.h"
#include "tools/base/text.h"

enum {
    MOST_BOUNDS = 10,
    NAME_WIDTH = 96,
};

/* Returns the words after "Where:". The caller frees them. */
static char *where_of(const struct gt_finding *finding) {
    const struct gt_site *after = finding->after;
    struct gt_builder text = {0};
    if (!finding->before || !after || after == finding->before) {
        gt_builder_put(&text, (finding->before ? finding->before : finding->site)->text);
    } else {
        gt_builder_printf(&text, "between %s and %s", after->text, finding->before->text);
    }
    if (finding->range && finding->before) {
        gt_builder_printf(&text, ", in %s", finding->range->text);
    }
    return gt_builder_take(&text);
}

static uint64_t gain_at(const struct gt_finding *finding, const struct gt_finding_site *site) {
    return (uint64_t)((double)finding->gain_ns * (double)site->ns /
                      (double)gt_max(finding->sites_ns, 1));
}

static void print_main_sites(FILE *file, const struct gt_finding *finding) {
    size_t count = gt_min(finding->site_count, GT_MAIN_SITES);
    for (size_t i = 0; i < count; i++) {
        const struct gt_finding_site *site = &finding->main_sites[i];
        gt_text_line(file, "   %-6s %9s  %s", i ? "" : "Lines:",
                     gt_duration_of(gain_at(finding, site) / gt_max(finding->steps, 1)).text,
                     site->site->text);
    }
    if (finding->site_count > count) {
        fprintf(file, "%21sand %" PRIu64 " more\n", "", finding->site_count - count);
    }
}

static void print_callees(FILE *file, const struct gt_finding *finding) {
    const char *library = finding->library_call ? finding->library_call : "";
    const char *name = finding->torch_operator ? finding->torch_operator : "";
    if (*library || *name) {
        gt_text_line(file, "   In:    %s%s%s%s", library,
                     *library && *name ? ", and there in " : "", name,
                     strcmp(name, "aten::_local_scalar_dense") == 0
                         ? ", which reads one value, as .item() does"
                         : "");
    }
}

/* Whether the finding's gain rests on inferred spans. */
static bool is_estimate(const struct gt_analysis *analysis, const struct gt_finding *finding) {
    for (size_t i = 0; finding->gain_ns && i < analysis->usage_count; i++) {
        if (analysis->usages[i].member == finding->member && analysis->usages[i].is_estimate) {
            return true;
        }
    }
    return false;
}

static void print_finding(FILE *file, const struct gt_analysis *analysis, size_t number) {
    const struct gt_finding *finding = &analysis->findings.items[number - 1];
    const char *basis = is_estimate(analysis, finding) ? " (from estimated times)" : "";
    const struct gt_member *member = finding->member;
    fputc('\n', file);
    if (finding->gain_ns && finding->steps) {
        fprintf(file, "%zu. %s: about %s a step to gain, %.0f%% of the mean step%s\n", number,
                finding->kind->id, gt_duration_of(finding->gain_ns / finding->steps).text,
                100 * finding->share, basis);
    } else if (finding->gain_ns) {
        fprintf(file, "%zu. %s: about %s to gain, %.0f%% of the working time%s\n", number,
                finding->kind->id, gt_duration_of(finding->gain_ns).text, 100 * finding->share,
                basis);
    } else {
        fprintf(file, "%zu. %s\n", number, finding->kind->id);
    }
    char *where = where_of(finding);
    gt_text_line(file, "   Where: %s", where);
    free(where);
    print_callees(file, finding);
    if (member->job->count > 1) {
        gt_text_line(file, "   Who:   %zu of %zu processes; these figures are of %s",
                     finding->processes, member->job->count, member->label);
    }
    gt_text_line(file, "   What:  %s", finding->evidence);
    if (finding->site_count > 1) {
        print_main_sites(file, finding);
    }
    gt_text_line(file, "   Fix:   %s", finding->remedy);
}

static void print_bound(FILE *file, const struct gt_bound *bound, const char *name) {
    const struct gt_verdict verdict = gt_verdict_of(bound);
    bool has_peers = bound->member->job->count > 1;
    fprintf(file, "\n%s\n", name);
    gt_text_line(file, "   Time:  %s in %" PRIu64 " launch%s%s%s", gt_duration_of(bound->ns).text,
                 bound->launches, bound->launches == 1 ? "" : "es", has_peers ? " of " : "",
                 has_peers ? bound->member->label : "");
    fprintf(file, "   Bound: by %s; memory is at %.0f%% of its peak, and compute at %.0f%%.\n",
            verdict.words, bound->memory, bound->compute);
    if (bound->roofline) {
        struct gt_builder roof = {0};
        gt_roofline_describe(bound->roofline, &roof);
        fprintf(file, "   Roof:  %s\n", gt_builder_text(&roof));
        gt_builder_free(&roof);
    }
    fprintf(file, "   Try:   %s\n", verdict.advice);
}

static void print_bounds(const struct gt_bounds *bounds, FILE *file) {
    struct gt_shortener shortener = {.width = NAME_WIDTH};
    struct gt_builder names[MOST_BOUNDS] = {{0}};
    size_t count = bounds->count < MOST_BOUNDS ? bounds->count : MOST_BOUNDS;
    fputs("======== Measured kernels:\n", file);
    for (size_t i = 0; i < count; i++) {
        gt_text_add_safe(&names[i], bounds->items[i].kernel);
        gt_shortener_expect(&shortener, gt_builder_text(&names[i]));
    }
    for (size_t i = 0; i < count; i++) {
        print_bound(file, &bounds->items[i],
                    gt_shortener_fit(&shortener, gt_builder_text(&names[i])));
        gt_builder_free(&names[i]);
    }
    if (bounds->count > count) {
        fprintf(file, "\nAnd %zu shorter ones, which -f json lists.\n", bounds->count - count);
    }
    gt_shortener_free(&shortener);
}

void gt_analysis_print(const struct gt_analysis *analysis, FILE *file) {
    const struct gt_time_filter *time = &analysis->filter->time;
    if (gt_time_filter_shows_any(time)) {
        struct gt_builder period = {0};
        gt_time_filter_describe(time, &period);
        fprintf(file, "Period: %s\n\n", period.data);
        gt_builder_free(&period);
        gt_changes_print(&analysis->changes, file);
    }
    if (analysis->usage_count || !analysis->bounds.count) {
        gt_overviews_print(analysis->overviews, analysis->overview_count, file);
    }
    if (analysis->bounds.count) {
        fputs(analysis->usage_count ? "\n" : "", file);
        print_bounds(&analysis->bounds, file);
    }
    fprintf(file, "\n======== Findings:%s\n",
            analysis->findings.count   ? ""
            : analysis->unjudged.count ? " not all were judged; see below."
                                       : " none.");
    for (size_t i = 0; i < analysis->findings.count; i++) {
        print_finding(file, analysis, i + 1);
    }
    gt_unjudged_print(&analysis->unjudged, file);
}

static void add_nonzero_or_null(struct gt_json *json, const char *key, uint64_t number) {
    if (number) {
        gt_json_unsigned(json, key, number);
    } else {
        gt_json_null(json, key);
    }
}

static void add_site(struct gt_json *json, const struct gt_site *site) {
    gt_json_name(json, "site", site->text);
    gt_json_name(json, "file", site->file);
    add_nonzero_or_null(json, "line", site->line);
    gt_json_name(json, "function", site->function);
}

static void add_site_or_null(struct gt_json *json, const char *key, const struct gt_site *site) {
    if (site) {
        gt_json_begin_object(json, key);
        add_site(json, site);
        gt_json_end(json);
    } else {
        gt_json_null(json, key);
    }
}

static void add_gain(struct gt_json *json, const struct gt_finding *finding, uint64_t ns) {
    add_nonzero_or_null(json, "gain_ns", ns);
    add_nonzero_or_null(json, "step_gain_ns", finding->steps ? ns / finding->steps : 0);
}

static void add_places(struct gt_json *json, const struct gt_finding *finding) {
    char *where = where_of(finding);
    gt_json_name(json, "where", where);
    free(where);
    add_site_or_null(json, "after", finding->after ? finding->after : finding->site->after);
    add_site_or_null(json, "before", finding->before);
    gt_json_unsigned(json, "site_count", gt_max(finding->site_count, 1));
    gt_json_begin_array(json, "main_sites");
    for (size_t i = 0; i < gt_min(finding->site_count, GT_MAIN_SITES); i++) {
        gt_json_begin_object(json, NULL);
        add_site(json, finding->main_sites[i].site);
        add_gain(json, finding, gain_at(finding, &finding->main_sites[i]));
        gt_json_end(json);
    }
    gt_json_end(json);
}

static void add_finding(struct gt_json *json, const struct gt_analysis *analysis,
                        const struct gt_finding *finding) {
    const struct gt_member *member = finding->member;
    gt_json_begin_object(json, NULL);
    gt_json_string(json, "id", finding->kind->id);
    add_gain(json, finding, finding->gain_ns);
    gt_json_rounded(json, "share", finding->share, 4);
    gt_json_bool(json, "estimated", is_estimate(analysis, finding));
    gt_json_unsigned(json, "count", finding->count);
    add_nonzero_or_null(json, "bytes", finding->bytes);
    add_site(json, finding->site);
    add_places(json, finding);
    gt_json_name(json, "library_call", finding->library_call);
    gt_json_name(json, "operator", finding->torch_operator);
    gt_json_name(json, "evidence", finding->evidence);
    gt_json_name(json, "remedy", finding->remedy);
    gt_json_name(json, "process", member->label);
    gt_json_unsigned(json, "processes", finding->processes);
    gt_json_begin_object(json, "example");
    gt_json_unsigned(json, "trace", member->index);
    gt_json_unsigned(json, "call", finding->example.call_id);
    gt_json_unsigned(json, "start_ns", gt_member_time(member, finding->example.start_ns));
    gt_json_unsigned(json, "end_ns", gt_member_time(member, finding->example.end_ns));
    gt_json_end(json);
    gt_json_end(json);
}

static void add_bound(struct gt_json *json, const struct gt_bound *bound) {
    const struct gt_verdict verdict = gt_verdict_of(bound);
    gt_json_begin_object(json, NULL);
    gt_json_name(json, "kernel", bound->kernel);
    gt_json_name(json, "process", bound->member->label);
    gt_json_string(json, "bound", verdict.id);
    gt_json_string(json, "advice", verdict.advice);
    gt_json_unsigned(json, "launches", bound->launches);
    gt_json_unsigned(json, "time_ns", bound->ns);
    gt_json_rounded(json, "memory_percent", bound->memory, 2);
    gt_json_rounded(json, "compute_percent", bound->compute, 2);
    gt_json_end(json);
}

static void add_period(struct gt_json *json, const struct gt_analysis *analysis) {
    const struct gt_time_filter *time = &analysis->filter->time;
    struct gt_period shown = gt_time_filter_shown(time);
    gt_json_begin_object(json, "period");
    gt_json_unsigned(json, "start_ns", gt_member_time(time->reference, (uint64_t)shown.start_ns));
    gt_json_unsigned(json, "end_ns", gt_member_time(time->reference, (uint64_t)shown.end_ns));
    gt_json_string(json, "when", gt_wall_text_of_period(gt_time_filter_on_wall(time, shown)).text);
    gt_changes_add_json(&analysis->changes, json);
    gt_json_end(json);
}

void gt_analysis_add_json(const struct gt_analysis *analysis, struct gt_builder *out,
                          const char *newline) {
    struct gt_json json = {.spaced = true, .escapes_tags = true};
    gt_json_begin_object(&json, NULL);
    if (gt_time_filter_shows_any(&analysis->filter->time)) {
        add_period(&json, analysis);
        gt_json_break(&json, newline);
    }
    gt_json_begin_array(&json, "processes");
    for (size_t i = 0; i < analysis->overview_count; i++) {
        gt_json_break(&json, newline);
        gt_overview_add_json(&analysis->overviews[i], &json);
    }
    gt_json_end(&json);
    gt_json_break(&json, newline);
    gt_json_begin_array(&json, "gpus");
    for (size_t i = 0; i < analysis->usage_count; i++) {
        gt_json_break(&json, newline);
        gt_usage_add_json(&analysis->usages[i], &json);
    }
    gt_json_end(&json);
    gt_json_break(&json, newline);
    gt_json_begin_array(&json, "kernels");
    for (size_t i = 0; i < analysis->bounds.count; i++) {
        gt_json_break(&json, newline);
        add_bound(&json, &analysis->bounds.items[i]);
    }
    gt_json_end(&json);
    gt_rooflines_add_json(&analysis->bounds.rooflines, &json, newline);
    gt_json_break(&json, newline);
    gt_json_begin_array(&json, "findings");
    for (size_t i = 0; i < analysis->findings.count; i++) {
        gt_json_break(&json, newline);
        add_finding(&json, analysis, &analysis->findings.items[i]);
    }
    gt_json_end(&json);
    gt_json_break(&json, newline);
    gt_unjudged_add_json(&analysis->unjudged, &json, newline);
    gt_json_end(&json);
    gt_builder_add(out, json.text.data, json.text.size);
    gt_json_free(&json);
}
