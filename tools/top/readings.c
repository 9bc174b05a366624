#include "tools/top/readings.h"

#include <math.h>
#include <stdio.h>

#include "tools/base/alloc.h"

#define SECOND_NS 1000000000

const char *const gt_metric_names[GT_METRIC_COUNT] = {"Busy",   "Comm",   "Step",   "Kern/s",
                                                      "HtoD/s", "DtoH/s", "DtoD/s", "Memory"};

struct gt_top_entries gt_top_entries_list(const struct gt_monitor *monitor,
                                          struct gt_seconds window, uint64_t *newest_unix_ns) {
    struct gt_top_entries entries = {0};
    size_t capacity = 0;
    *newest_unix_ns = 0;
    for (size_t i = 0; i < gt_monitor_count(monitor); i++) {
        *newest_unix_ns = gt_max(*newest_unix_ns, gt_monitor_process(monitor, i)->until_unix_ns);
    }
    for (size_t i = 0; i < gt_monitor_count(monitor); i++) {
        const struct gt_live_process *process = gt_monitor_process(monitor, i);
        /* Running processes count as level, whatever their hosts' clocks say. */
        uint64_t lag_ns =
            process->state == GT_LIVE_RUNNING ? 0 : *newest_unix_ns - process->until_unix_ns;
        for (size_t gpu = 0; gpu < gt_max(process->gpu_count, 1); gpu++) {
            entries.items =
                gt_reserve(entries.items, &capacity, entries.count + 1, sizeof *entries.items);
            struct gt_top_entry *entry = &entries.items[entries.count++];
            *entry =
                (struct gt_top_entry){.process = process,
                                      .gpu = process->gpu_count ? process->gpus[gpu] : NULL,
                                      .is_first = gpu == 0,
                                      .lag_s = (unsigned)gt_min(lag_ns / SECOND_NS, INT32_MAX)};
            entry->reading = gt_read_window((struct gt_top_entries){entry, 1}, window);
        }
    }
    return entries;
}

struct gt_seconds gt_top_entry_seconds(const struct gt_top_entry *entry,
                                       struct gt_seconds seconds) {
    uint64_t ago_s = gt_saturating_sub(seconds.ago_s, entry->lag_s);
    uint64_t from_s = gt_saturating_sub(seconds.ago_s + seconds.length_s, entry->lag_s);
    return (struct gt_seconds){(unsigned)ago_s, (unsigned)(from_s - ago_s)};
}

uint64_t gt_top_entry_recorded_ns(const struct gt_top_entry *entry, struct gt_seconds own) {
    uint64_t ns = gt_live_recent_ns(entry->process, own.ago_s, own.length_s);
    if (!ns || !entry->gpu) {
        return ns;
    }
    struct gt_gpu_figures figures = gt_live_gpu_recent(entry->gpu, own.ago_s, own.length_s);
    return gt_min(ns, gt_figures_period_ns(&figures));
}

enum gt_certainty gt_certainty_of_time(uint64_t ns, uint64_t estimated_ns) {
    return estimated_ns > ns / 20 ? GT_ESTIMATE : GT_CERTAIN;
}

static enum gt_metric metric_of(enum gt_direction direction) {
    switch (direction) {
    case GT_COPY_HOST_TO_DEVICE:
    case GT_COPY_HOST_TO_ARRAY:
        return GT_METRIC_HTOD;
    case GT_COPY_DEVICE_TO_HOST:
    case GT_COPY_ARRAY_TO_HOST:
        return GT_METRIC_DTOH;
    case GT_COPY_UNKNOWN:
    case GT_COPY_HOST_TO_HOST:
        return GT_METRIC_COUNT;
    default:
        return GT_METRIC_DTOD;
    }
}

static void add_gpu(struct gt_reading *reading, const struct gt_gpu_figures *figures,
                    double seconds) {
    uint64_t work_ns = 0;
    for (int use = 0; use < GT_USE_COUNT; use++) {
        reading->use_ns[use] += figures->use_ns[use];
    }
    for (int work = 0; work < GT_CLASS_COUNT; work++) {
        work_ns += figures->work[work].ns;
    }
    for (int direction = 0; direction < GT_DIRECTION_COUNT; direction++) {
        enum gt_metric metric = metric_of((enum gt_direction)direction);
        if (metric != GT_METRIC_COUNT) {
            reading->values[metric] += (double)figures->copy_bytes[direction] / seconds;
        }
    }
    reading->values[GT_METRIC_KERNELS] += (double)figures->work[GT_CLASS_KERNEL].count / seconds;
    reading->values[GT_METRIC_MEMORY] += (double)figures->memory_bytes;
    enum gt_certainty certainty =
        figures->untimed_ops || figures->use_ns[GT_USE_UNTIMED] > gt_figures_period_ns(figures) / 20
            ? GT_AT_LEAST
            : gt_certainty_of_time(work_ns, figures->estimated_ns);
    reading->of_times = certainty > reading->of_times ? certainty : reading->of_times;
    reading->has_estimates |= figures->estimated_ns > 0;
}

/* An operation that has not finished counts as running, though it may not have begun. This is
 * notable only if it has lasted into the seconds from well before they were read. */
static bool has_open_work(const struct gt_live_gpu *gpu, struct gt_seconds seconds) {
    const unsigned delay_s = 2;
    return gpu->stream_count && gpu->streams[0].age_ns / SECOND_NS > seconds.ago_s + delay_s;
}

struct overlapping_steps {
    double covered_ns, weighted;
};

/* Returns how much of the seconds a running process spent in the step that has not ended yet. */
static uint64_t in_open_step_ns(const struct gt_live_process *process, struct gt_seconds seconds) {
    if (!process->last_step_ns || process->is_paused || gt_live_has_ended(process)) {
        return 0;
    }
    uint64_t end_ns = gt_saturating_sub(process->until_ns / SECOND_NS, seconds.ago_s) * SECOND_NS;
    return gt_min(gt_saturating_sub(end_ns, process->last_step_end_ns),
                  (uint64_t)seconds.length_s * SECOND_NS);
}

/* The step in progress is taken to be like the one before, until it has lasted longer. */
static void add_process(struct gt_reading *reading, struct overlapping_steps *steps,
                        const struct gt_live_process *process, struct gt_seconds seconds) {
    struct gt_process_figures figures =
        gt_live_process_recent(process, seconds.ago_s, seconds.length_s);
    uint64_t part_ns = in_open_step_ns(process, seconds);
    uint64_t open_ns = gt_saturating_sub(process->until_ns, process->last_step_end_ns);
    uint64_t step_ns = part_ns ? gt_max(open_ns, process->last_step_ns) : 0;
    reading->errors += figures.errors;
    reading->steps.count += figures.steps.count;
    reading->steps.ns += figures.steps.ns;
    steps->covered_ns += (double)(figures.in_steps_ns + part_ns);
    steps->weighted += figures.weighted_steps + (double)part_ns * (double)step_ns;
    reading->longest_step_ns = gt_max(reading->longest_step_ns, figures.longest_step_ns);
    if (step_ns > process->last_step_ns && step_ns > reading->longest_step_ns) {
        reading->longest_step_ns = step_ns;
        reading->of_step = GT_AT_LEAST;
    }
}

static struct gt_reading read_seconds(struct gt_top_entries entries, struct gt_seconds seconds) {
    struct gt_reading reading = {0};
    struct overlapping_steps steps = {0};
    uint64_t period_ns = 0;
    uint64_t busy_ns = 0;
    for (size_t i = 0; i < entries.count; i++) {
        const struct gt_top_entry *entry = &entries.items[i];
        struct gt_seconds own = gt_top_entry_seconds(entry, seconds);
        uint64_t ns = gt_live_recent_ns(entry->process, own.ago_s, own.length_s);
        uint64_t recorded_ns = gt_top_entry_recorded_ns(entry, own);
        reading.covered_ns += recorded_ns;
        if (ns && entry->gpu) {
            struct gt_gpu_figures figures = gt_live_gpu_recent(entry->gpu, own.ago_s, own.length_s);
            add_gpu(&reading, &figures, (double)gt_max(recorded_ns, 1) / SECOND_NS);
            if (!reading.of_times && has_open_work(entry->gpu, own)) {
                reading.of_times = GT_ESTIMATE;
            }
            period_ns += gt_figures_period_ns(&figures);
            busy_ns += gt_figures_busy_ns(&figures);
        }
        if (ns && (i == 0 || entry->is_first)) {
            add_process(&reading, &steps, entry->process, own);
        }
    }
    /* With nothing recorded, as in a pause, the rates are not 0 but unknown. */
    for (int metric = 0; !period_ns && metric < GT_METRIC_COUNT; metric++) {
        reading.values[metric] = NAN;
    }
    bool is_timed = period_ns && (busy_ns || reading.use_ns[GT_USE_UNTIMED] <= period_ns / 2);
    reading.values[GT_METRIC_BUSY] = is_timed ? (double)busy_ns / (double)period_ns : NAN;
    reading.values[GT_METRIC_COMMUNICATION] =
        is_timed ? (double)reading.use_ns[GT_USE_COMMUNICATION] / (double)period_ns : NAN;
    reading.values[GT_METRIC_STEP] = steps.covered_ns > 0 ? steps.weighted / steps.covered_ns : NAN;
    return reading;
}

/* A window gives the mean of the steps that ended in it, unless there are none, or the step in
 * progress has stalled. */
struct gt_reading gt_read_window(struct gt_top_entries entries, struct gt_seconds window) {
    struct gt_reading reading = read_seconds(entries, window);
    double mean_ns = (double)reading.steps.ns / (double)gt_max(reading.steps.count, 1);
    if (reading.of_step == GT_AT_LEAST &&
        (double)reading.longest_step_ns > 2 * mean_ns + SECOND_NS) {
        reading.values[GT_METRIC_STEP] = (double)reading.longest_step_ns;
    } else if (reading.steps.count) {
        reading.values[GT_METRIC_STEP] = mean_ns;
        reading.of_step = GT_CERTAIN;
    }
    return reading;
}

struct gt_reading *gt_read_history(struct gt_top_entries entries, struct gt_seconds last,
                                   size_t count) {
    struct gt_reading *readings = gt_alloc((count + 1) * sizeof *readings);
    for (size_t i = 0; i < count; i++) {
        unsigned ago_s = last.ago_s + (unsigned)(count - 1 - i) * last.length_s;
        readings[i] = read_seconds(entries, (struct gt_seconds){ago_s, last.length_s});
    }
    return readings;
}

/* Formats three digits and the first of `units`, which rise by thousands, that can hold them. */
static struct gt_short_text scaled(double value, enum gt_certainty sign, const char *const *units) {
    struct gt_short_text out = {"-"};
    size_t unit = 0;
    for (; value >= 999.5 && units[unit + 1]; unit++) {
        value /= 1000;
    }
    int places = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    if (!isnan(value)) {
        snprintf(out.text, sizeof out.text, "%s%.*f%s", gt_certainty_sign(sign), places, value,
                 value > 0 ? units[unit] : "");
    }
    return out;
}

struct gt_short_text gt_time_text(double ns, enum gt_certainty sign) {
    return scaled(ns, sign, (const char *const[]){"ns", "us", "ms", "s", NULL});
}

struct gt_short_text gt_metric_text(enum gt_metric metric, double value, enum gt_certainty sign) {
    switch (metric) {
    case GT_METRIC_BUSY:
    case GT_METRIC_COMMUNICATION: {
        struct gt_short_text out = {"-"};
        if (!isnan(value)) {
            snprintf(out.text, sizeof out.text, "%s%.*f%%", gt_certainty_sign(sign),
                     value >= 0.0005 && value < 0.0095, 100 * value);
        }
        return out;
    }
    case GT_METRIC_STEP:
        return gt_time_text(value, sign);
    case GT_METRIC_KERNELS:
        return scaled(value, sign, (const char *const[]){"", "k", "M", "G", NULL});
    default:
        return scaled(value, sign, (const char *const[]){"B", "KB", "MB", "GB", "TB", "PB", NULL});
    }
}

struct gt_short_text gt_reading_text(const struct gt_reading *reading, enum gt_metric metric) {
    enum gt_certainty sign = metric < GT_METRIC_STEP    ? reading->of_times
                             : metric == GT_METRIC_STEP ? reading->of_step
                                                        : GT_CERTAIN;
    return gt_metric_text(metric, reading->values[metric], sign);
}
