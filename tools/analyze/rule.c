#include "tools/analyze/rule.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/analyze/library_call.h"

static char *remedy_of(const struct gt_subject *subject, const struct gt_finding *finding) {
    if (finding->own_remedy) {
        return gt_copy_text(finding->own_remedy, strlen(finding->own_remedy));
    }
    /* The line of a native extension gets the native remedy. */
    bool is_native = finding->site->is_in_code && !finding->site->is_python;
    char *usual = gt_finding_kind_remedy(finding->kind, subject->vendor,
                                         is_native ? GT_FRAMEWORK_NONE : subject->framework);
    struct gt_builder text = {0};
    gt_builder_printf(&text, "%s%s", usual,
                      finding->library_call ? " The call is inside a library function, so this may "
                                              "take one of that library's options."
                                            : "");
    free(usual);
    return gt_builder_take(&text);
}

bool gt_report_finding(struct gt_subject *subject, struct gt_finding finding, uint64_t variant,
                       const char *format, ...) {
    const struct gt_finding_kind *kind = finding.kind;
    if (kind->cost == GT_COSTS_GPU_TIME && subject->gpus_ns > subject->base.ns) {
        finding.gain_ns = (uint64_t)((double)finding.gain_ns * (double)subject->base.ns /
                                     (double)subject->gpus_ns);
    }
    if (kind->cost != GT_COSTS_NO_TIME && !finding.gain_ns) {
        return false;
    }
    struct gt_builder evidence = {0};
    va_list arguments;
    va_start(arguments, format);
    gt_builder_vprintf(&evidence, format, arguments);
    va_end(arguments);
    finding.evidence = gt_builder_take(&evidence);
    const struct gt_origin *origin = finding.example.origin;
    finding.example.origin = NULL;
    if (origin && origin->torch_operator) {
        finding.torch_operator = gt_names_add(&subject->sites->words, origin->torch_operator)->text;
    }
    if (finding.site->is_python || finding.before) {
        finding.library_call = gt_library_call_name(subject->sites, origin);
    }
    finding.remedy = remedy_of(subject, &finding);
    finding.variant = variant;
    finding.member = finding.member ? finding.member : subject->trace->member;
    finding.is_held_up = kind->cost != GT_COSTS_NO_TIME &&
                         gt_stragglers_hold_up(subject->stragglers, finding.member);
    if (kind->cost == GT_COSTS_NO_TIME) {
        gt_findings_add(subject->findings, finding, variant);
        return true;
    }
    gt_causes_add(&subject->causes, finding);
    return gt_gain_matters(&subject->base, kind, finding.gain_ns);
}

const struct gt_site *gt_site_of_op(const struct gt_subject *subject,
                                    const struct gt_activity *op) {
    const struct gt_site *sampled =
        op->kind <= GT_ACTIVITY_COLLECTIVE && !op->site->is_in_code
            ? gt_idmap_get(&subject->kernel_sites, (uintptr_t)op->kernel)
            : NULL;
    return sampled ? sampled : op->site;
}

const struct gt_site *gt_host_site_of(const struct gt_subject *subject,
                                      const struct gt_activity *op) {
    const struct gt_origin *origin = op->place->origin;
    return op->place->launch            ? gt_sites_find(subject->sites, op->place->launch, NULL)
           : origin && origin->backward ? gt_sites_find_python(subject->sites, origin->backward)
                                        : gt_site_of_op(subject, op);
}

bool gt_is_from_framework(const struct gt_subject *subject, const struct gt_activity *activity) {
    bool is_launch =
        activity->kind == GT_ACTIVITY_KERNEL || activity->kind == GT_ACTIVITY_COLLECTIVE;
    return activity->site->after ||
           (subject->framework && !is_launch && !activity->site->is_in_code &&
            subject->launchers.count && !gt_idmap_get(&subject->launchers, activity->thread));
}

struct gt_times_text gt_times_of(const struct gt_subject *subject, uint64_t count) {
    struct gt_times_text out;
    uint64_t steps = subject->base.steps;
    uint64_t each = steps ? (count + steps / 2) / steps : 0;
    bool is_regular =
        each && gt_max(count, each * steps) - gt_min(count, each * steps) <= count / 10;
    uint64_t times = is_regular ? each : count;
    size_t size =
        (size_t)(times == 1 || times == 2
                     ? snprintf(out.text, sizeof out.text, "%s", times == 1 ? "once" : "twice")
                     : snprintf(out.text, sizeof out.text, "%" PRIu64 " times", times));
    if (is_regular) {
        snprintf(out.text + size, sizeof out.text - size, " a step");
    } else if (steps) {
        snprintf(out.text + size, sizeof out.text - size, " in %" PRIu64 " steps", steps);
    }
    return out;
}

struct gt_short_text gt_size_of(uint64_t bytes) {
    static const char *const units[] = {"KB", "MB", "GB", "TB"};
    struct gt_short_text out;
    double size = (double)bytes / 1000;
    size_t unit = 0;
    for (; size >= 999.95 && unit + 1 < sizeof units / sizeof *units; unit++) {
        size /= 1000;
    }
    if (bytes < 1000) {
        snprintf(out.text, sizeof out.text, "%u B", (unsigned)bytes);
    } else {
        snprintf(out.text, sizeof out.text, "%.1f %s", size, units[unit]);
    }
    return out;
}
