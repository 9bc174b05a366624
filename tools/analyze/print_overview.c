/* Prints each process's steps, and where its time went, as text or as JSON. */
#include <inttypes.h>

#include "tools/analyze/overview.h"
#include "tools/base/duration.h"
#include "tools/base/text.h"

enum {
    MOST_IN_FULL = 4, /* more divisions of time than this are printed as one table */
    MOST_SLOW_STEPS = 3,
};

static const struct {
    const char *key, *heading, *words;
} uses[GT_USE_COUNT] = {
    [GT_USE_KERNELS] = {"kernels_ns", "Kernels", "kernels"},
    [GT_USE_COMMUNICATION] = {"communication_ns", "Comm.",
                              "communication kernels, with no other kernel"},
    [GT_USE_COPIES] = {"copies_ns", "Copies", "copies and memsets, with no kernel"},
    [GT_USE_STARTUP] = {"startup_ns", "Loading", "loading kernels"},
    [GT_USE_HOST] = {"host_busy_ns", "Host", "host busy between launches"},
    [GT_USE_IN_COPY] = {"host_in_copy_ns", "In copy", "host blocked in a copy"},
    [GT_USE_IN_ALLOC] = {"host_in_alloc_ns", "In alloc", "host blocked in an allocation or free"},
    [GT_USE_IN_SYNC] = {"host_in_sync_ns", "In sync", "host blocked in a synchronisation"},
    [GT_USE_WAITING] = {"waiting_ns", "Waiting", "waiting for other ranks"},
    [GT_USE_QUEUED] = {"queued_ns", "Queued", "between queued work, gtrace's events included"},
    [GT_USE_AFTER] = {"after_ns", "Unused", "before its first work or after its last"},
    [GT_USE_UNTIMED] = {"unknown_ns", "Unknown", "unknown, beside work that was not timed"},
};

static uint64_t sum_of(const struct gt_usage *usage, enum gt_use first, enum gt_use last) {
    uint64_t ns = 0;
    for (enum gt_use use = first; use <= last; use++) {
        ns += usage->ns[use];
    }
    return ns;
}

static uint64_t total_ns(const struct gt_usage *usage) {
    return sum_of(usage, GT_USE_KERNELS, GT_USE_UNTIMED);
}

static uint64_t idle_ns(const struct gt_usage *usage) {
    return sum_of(usage, GT_USE_STARTUP, GT_USE_AFTER);
}

static double percent(const struct gt_usage *usage, uint64_t ns) {
    return ns ? 100 * (double)ns / (double)total_ns(usage) : 0;
}

/* The shares of the mean step are those of `-r steps`. Its idle time is divided as the gaps in the
 * steps were, on all GPUs together. */
static struct gt_usage mean_step(const struct gt_overview *overview) {
    const uint64_t *shares_ns = overview->steps.sums.shares_ns;
    uint64_t count = overview->steps.steady_count;
    struct gt_usage gaps = {0};
    struct gt_usage step = {
        .is_estimate = overview->is_estimate || overview->steps.certainty != GT_CERTAIN,
        .ns = {[GT_USE_KERNELS] = shares_ns[GT_SHARE_KERNELS] / count,
               [GT_USE_COMMUNICATION] = shares_ns[GT_SHARE_COMMUNICATION] / count,
               [GT_USE_COPIES] = shares_ns[GT_SHARE_COPIES] / count,
               [GT_USE_UNTIMED] = shares_ns[GT_SHARE_UNKNOWN] / count}};
    for (size_t i = 0; overview->base.steps && i < overview->gpu_count; i++) {
        for (enum gt_use use = GT_USE_STARTUP; use <= GT_USE_QUEUED; use++) {
            gaps.ns[use] += overview->gpus[i].usage.ns[use];
        }
    }
    uint64_t step_idle_ns = shares_ns[GT_SHARE_IDLE] / count;
    for (enum gt_use use = GT_USE_STARTUP; use <= GT_USE_QUEUED; use++) {
        step.ns[use] = (uint64_t)(percent(&gaps, gaps.ns[use]) / 100 * (double)step_idle_ns);
    }
    step.ns[GT_USE_HOST] += gt_saturating_sub(step_idle_ns, idle_ns(&step));
    return step;
}

/* A GPU's part in its process's working time. */
static struct gt_usage working_time(const struct gt_overview *overview, size_t gpu) {
    struct gt_usage usage = overview->gpus[gpu].usage;
    usage.is_estimate = overview->is_estimate;
    usage.ns[GT_USE_STARTUP] = 0;
    usage.ns[GT_USE_AFTER] = gt_saturating_sub(overview->base.ns, total_ns(&usage));
    return usage;
}

static void print_share(FILE *file, const struct gt_usage *usage, uint64_t ns, int indent,
                        const char *words) {
    char time[sizeof(struct gt_short_text) + 1];
    snprintf(time, sizeof time, "%s%s", usage->is_estimate ? "~" : "", gt_duration_of(ns).text);
    fprintf(file, "%*s%6.1f%% %9s  %s\n", indent, "", percent(usage, ns), time, words);
}

static void print_shares(FILE *file, const struct gt_usage *usage) {
    for (enum gt_use use = GT_USE_KERNELS; use < GT_USE_COUNT; use++) {
        if (use == GT_USE_STARTUP && idle_ns(usage)) {
            print_share(file, usage, idle_ns(usage), 0, "idle:");
        }
        if (percent(usage, usage->ns[use]) >= 0.05) {
            print_share(file, usage, usage->ns[use],
                        use >= GT_USE_STARTUP && use <= GT_USE_AFTER ? 4 : 0, uses[use].words);
        }
    }
}

static const char *basis_of(const struct gt_overview *overview) {
    return overview->is_estimate ? ", estimated from the work that was timed" : "";
}

static const char *whole_of(const struct gt_overview *overview) {
    return overview->is_of_period ? "period" : overview->is_mid_run ? "trace" : "run";
}

static void print_slowest(FILE *file, const struct gt_overview *overview, const char *label) {
    const struct gt_steps *steps = &overview->steps;
    for (size_t i = 0;
         i < gt_min(steps->slowest_count, label ? 1 : MOST_SLOW_STEPS) && *overview->differences[i];
         i++) {
        const struct gt_loop_step *step = &steps->slowest[i];
        fputs(i || label ? "" : "The slowest steps, beside the typical one:\n", file);
        gt_text_line(file, "  %s%sstep %" PRIu64 " takes %s%s: %s", label ? label : "",
                     label ? ", " : "", step->index + 1, gt_certainty_sign(step->certainty),
                     gt_duration_of(step->figures.ns).text, overview->differences[i]);
    }
}

static void print_steps(FILE *file, const struct gt_overview *overview) {
    const struct gt_steps *steps = &overview->steps;
    const char *sign = gt_certainty_sign(steps->certainty);
    uint64_t count = steps->steady_count;
    const struct gt_usage step = mean_step(overview);
    /* Steps that were estimated by dividing one period evenly only seem to be alike. */
    if (*sign && count > 1 && steps->max_ns - steps->min_ns <= steps->min_ns / 10000) {
        gt_text_line(
            file,
            "The mean step of %s takes %s%s. The trace lacks the times that would show the spread.",
            overview->member->label, sign, gt_duration_of(steps->sums.ns / count).text);
    } else {
        gt_text_line(
            file,
            "The typical step of %s takes %s%s. Four in five take %s to %s, and the slowest %s.",
            overview->member->label, sign, gt_duration_of(steps->typical.figures.ns).text,
            gt_duration_of(steps->p10_ns).text, gt_duration_of(steps->p90_ns).text,
            gt_duration_of(steps->max_ns).text);
    }
    /* A step at either end of a period counts whole, so the steps may be longer than the period. */
    struct gt_builder part = {0};
    if (steps->sums.ns < overview->run_ns - overview->run_ns / 1000) {
        gt_builder_printf(&part, " of the %s's %s; the rest is left out", whole_of(overview),
                          gt_duration_of(overview->run_ns).text);
    } else {
        gt_builder_printf(&part, ", and cover the whole %s", whole_of(overview));
    }
    gt_text_line(file, "A step begins %s %s. The %" PRIu64 " steady steps take %s%s.",
                 steps->site ? "at" : "with", steps->site ? steps->site->text : steps->beginning,
                 count, gt_duration_of(steps->sums.ns).text, part.data);
    gt_builder_free(&part);
    fprintf(file, "Percentages are of the mean step, %s%s, on ", sign,
            gt_duration_of(steps->sums.ns / count).text);
    if (overview->gpu_count == 1) {
        gt_text_line(file, "GPU %" PRIu64 " (%s)%s:", overview->gpus->usage.gpu,
                     overview->gpus->usage.name, basis_of(overview));
    } else {
        fprintf(file, "the %sGPU%s:\n", overview->gpu_count ? "average " : "", basis_of(overview));
    }
    print_shares(file, &step);
    for (size_t i = 0; overview->gpu_count > 1 && i < overview->gpu_count; i++) {
        const struct gt_gpu_period *gpu = &overview->gpus[i];
        gt_text_line(file, "GPU %" PRIu64 " (%s) is busy for %s%s a step.", gpu->usage.gpu,
                     gpu->usage.name, sign, gt_duration_of(gpu->all.total_ns / count).text);
    }
    print_slowest(file, overview, NULL);
}

static void print_working_time(FILE *file, const struct gt_overview *overview) {
    const struct gt_steps *steps = &overview->steps;
    const char *label = overview->member->label;
    if (steps->count) {
        gt_text_line(file,
                     "%s has %" PRIu64 " steady step%s, typically of %s%s, but they are too little "
                     "of its work to judge it by.",
                     label, steps->steady_count, steps->steady_count == 1 ? "" : "s",
                     gt_certainty_sign(steps->certainty),
                     gt_duration_of(steps->typical.figures.ns).text);
    } else {
        gt_text_line(file, "%s has no steps: %s.", label, steps->why_none);
    }
    fprintf(file, "Percentages are of the working time: %s of the %s's %s, %s.\n",
            gt_duration_of(overview->base.ns).text, whole_of(overview),
            gt_duration_of(overview->run_ns).text,
            overview->is_mid_run ? "from its first work to its last" : "without start-up and exit");
    for (size_t i = 0; i < overview->gpu_count; i++) {
        const struct gt_usage usage = working_time(overview, i);
        gt_text_line(file, "GPU %" PRIu64 " (%s)%s:", usage.gpu, usage.name, basis_of(overview));
        print_shares(file, &usage);
    }
}

static size_t divisions_of(const struct gt_overview *overview) {
    return overview->base.steps ? 1 : overview->gpu_count;
}

static void print_row(FILE *file, const struct gt_overview *overview, size_t gpu) {
    const struct gt_steps *steps = &overview->steps;
    bool has_steps = overview->base.steps;
    const struct gt_usage usage = has_steps ? mean_step(overview) : working_time(overview, gpu);
    const uint64_t times_ns[] = {steps->typical.figures.ns, steps->p10_ns, steps->p90_ns};
    for (size_t i = 0; i < sizeof times_ns / sizeof *times_ns; i++) {
        fprintf(file, "%9s ", has_steps ? gt_duration_of(times_ns[i]).text : "-");
    }
    fprintf(file, "%1s%8s", usage.is_estimate ? "~" : "",
            gt_duration_of(overview->base.ns / gt_max(overview->base.steps, 1)).text);
    for (int use = 0; use < GT_USE_COUNT; use++) {
        fprintf(file, "%8.1f%%", percent(&usage, usage.ns[use]));
    }
    if (has_steps) {
        gt_text_line(file, "  %s", overview->member->label);
    } else {
        gt_text_line(file, "  %s, GPU %" PRIu64, overview->member->label, usage.gpu);
    }
}

static void print_table(FILE *file, const struct gt_overview *overviews, size_t count) {
    const struct gt_overview *slowest = NULL;
    fputs("Percentages are of the base: a process's mean step, or else its working time.\n"
          "     Step       p10       p90      Base",
          file);
    for (int use = 0; use < GT_USE_COUNT; use++) {
        fprintf(file, "%9s", uses[use].heading);
    }
    fputs("  Process\n", file);
    for (const struct gt_overview *one = overviews; one < overviews + count; one++) {
        for (size_t gpu = 0; gpu < divisions_of(one); gpu++) {
            print_row(file, one, gpu);
        }
        if (one->base.steps && *one->differences[0] &&
            (!slowest || one->steps.max_ns > slowest->steps.max_ns)) {
            slowest = one;
        }
    }
    if (slowest) {
        fputs("The slowest step, beside its process's typical one:\n", file);
        print_slowest(file, slowest, slowest->member->label);
    }
}

void gt_overviews_print(const struct gt_overview *overviews, size_t count, FILE *file) {
    size_t divisions = 0;
    for (size_t i = 0; i < count; i++) {
        divisions += divisions_of(&overviews[i]);
    }
    fputs("======== Where the time went:\n", file);
    if (!divisions) {
        fputs("No GPU work with times.\n", file);
    } else if (divisions > MOST_IN_FULL) {
        print_table(file, overviews, count);
        return;
    }
    const char *separator = "";
    for (const struct gt_overview *one = overviews; one < overviews + count; one++) {
        if (divisions_of(one)) {
            fputs(separator, file);
            (one->base.steps ? print_steps : print_working_time)(file, one);
            separator = "\n";
        }
    }
}

static void add_uses(struct gt_json *json, const struct gt_usage *usage, enum gt_use first,
                     enum gt_use last) {
    for (enum gt_use use = first; use <= last; use++) {
        gt_json_unsigned(json, uses[use].key, usage->ns[use]);
    }
}

static void add_division(struct gt_json *json, const struct gt_usage *usage) {
    gt_json_unsigned(json, "idle_ns", idle_ns(usage));
    add_uses(json, usage, GT_USE_KERNELS, GT_USE_COPIES);
    gt_json_begin_object(json, "idle");
    add_uses(json, usage, GT_USE_STARTUP, GT_USE_AFTER);
    gt_json_end(json);
    add_uses(json, usage, GT_USE_UNTIMED, GT_USE_UNTIMED);
    gt_json_bool(json, "estimated", usage->is_estimate);
}

void gt_usage_add_json(const struct gt_usage *usage, struct gt_json *json) {
    gt_json_begin_object(json, NULL);
    gt_json_unsigned(json, "gpu", usage->gpu);
    gt_json_name(json, "name", usage->name);
    gt_json_name(json, "process", usage->member->label);
    gt_json_unsigned(json, "wall_ns", total_ns(usage));
    add_division(json, usage);
    gt_json_end(json);
}

static void add_slowest(struct gt_json *json, const struct gt_overview *overview) {
    gt_json_begin_array(json, "slowest");
    for (size_t i = 0; i < overview->steps.slowest_count; i++) {
        const struct gt_loop_step *step = &overview->steps.slowest[i];
        gt_json_begin_object(json, NULL);
        gt_json_unsigned(json, "step", step->index + 1);
        gt_json_unsigned(json, "start_ns", gt_member_time(overview->member, step->start_ns));
        gt_json_unsigned(json, "time_ns", step->figures.ns);
        gt_json_name(json, "difference",
                     *overview->differences[i] ? overview->differences[i] : NULL);
        gt_json_end(json);
    }
    gt_json_end(json);
}

static void add_steps(struct gt_json *json, const struct gt_overview *overview) {
    const struct gt_steps *steps = &overview->steps;
    const struct gt_usage step = mean_step(overview);
    gt_json_begin_object(json, "steps");
    gt_json_unsigned(json, "steady", steps->steady_count);
    gt_json_unsigned(json, "warm_up", steps->warm_up_count);
    gt_json_name(json, "beginning", steps->beginning);
    gt_json_name(json, "site", steps->site ? steps->site->text : NULL);
    gt_json_unsigned(json, "median_ns", steps->typical.figures.ns);
    gt_json_unsigned(json, "min_ns", steps->min_ns);
    gt_json_unsigned(json, "p10_ns", steps->p10_ns);
    gt_json_unsigned(json, "p90_ns", steps->p90_ns);
    gt_json_unsigned(json, "max_ns", steps->max_ns);
    gt_json_unsigned(json, "mean_ns", steps->sums.ns / steps->steady_count);
    add_division(json, &step);
    add_slowest(json, overview);
    gt_json_end(json);
}

void gt_overview_add_json(const struct gt_overview *overview, struct gt_json *json) {
    gt_json_begin_object(json, NULL);
    gt_json_name(json, "process", overview->member->label);
    gt_json_unsigned(json, "trace", overview->member->index);
    gt_json_string(json, "base", overview->base.steps ? "steps" : "working time");
    gt_json_unsigned(json, "base_ns", overview->base.ns);
    gt_json_name(json, "no_steps", overview->steps.why_none);
    if (overview->steps.count) {
        add_steps(json, overview);
    } else {
        gt_json_null(json, "steps");
    }
    gt_json_begin_array(json, "working_time");
    for (size_t i = 0; !overview->base.steps && i < overview->gpu_count; i++) {
        struct gt_usage usage = working_time(overview, i);
        gt_usage_add_json(&usage, json);
    }
    gt_json_end(json);
    gt_json_end(json);
}
