#include "tools/export/prometheus/collector.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "formats/trace/record.h"
#include "tools/export/prometheus/top_list.h"
#include "tools/query/steps.h"

enum {
    /* The counters of a process whose trace is out of reach are kept for this long. */
    KEPT_FOR_S = 24 * 3600,
    NS_PER_S = 1000 * 1000 * 1000,
};

static const char *const class_names[GT_CLASS_COUNT] = {
    [GT_CLASS_KERNEL] = "kernel",
    [GT_CLASS_COPY] = "copy",
    [GT_CLASS_MEMSET] = "memset",
    [GT_CLASS_COLLECTIVE] = "collective",
};

/* The causes of idleness have the names of the fields in the JSON of `gtrace analyze`. */
static const struct {
    enum gt_use use;
    enum gt_family family;
    const char *label, *name;
} uses[] = {
    {GT_USE_KERNELS, GT_FAMILY_BUSY, "class", "kernel"},
    {GT_USE_COMMUNICATION, GT_FAMILY_BUSY, "class", "collective"},
    {GT_USE_COPIES, GT_FAMILY_BUSY, "class", "copy"},
    {GT_USE_STARTUP, GT_FAMILY_IDLE, "cause", "startup"},
    {GT_USE_HOST, GT_FAMILY_IDLE, "cause", "host_busy"},
    {GT_USE_IN_COPY, GT_FAMILY_IDLE, "cause", "host_in_copy"},
    {GT_USE_IN_ALLOC, GT_FAMILY_IDLE, "cause", "host_in_alloc"},
    {GT_USE_IN_SYNC, GT_FAMILY_IDLE, "cause", "host_in_sync"},
    {GT_USE_QUEUED, GT_FAMILY_IDLE, "cause", "queued"},
};

/* An array is in device memory. `directions` has a bit for each gt_direction. */
static const struct {
    const char *name;
    unsigned directions;
} copies[] = {
    {"host_to_device", 1 << GT_COPY_HOST_TO_DEVICE | 1 << GT_COPY_HOST_TO_ARRAY},
    {"device_to_host", 1 << GT_COPY_DEVICE_TO_HOST | 1 << GT_COPY_ARRAY_TO_HOST},
    {"device_to_device", 1 << GT_COPY_DEVICE_TO_DEVICE | 1 << GT_COPY_ARRAY_TO_ARRAY |
                             1 << GT_COPY_ARRAY_TO_DEVICE | 1 << GT_COPY_DEVICE_TO_ARRAY},
    {"peer_to_peer", 1 << GT_COPY_PEER_TO_PEER},
    {"other", 1 << GT_COPY_HOST_TO_HOST | 1 << GT_COPY_UNKNOWN},
};

/* Tells a process from every other, and stays the same from one command to the next. A pid or a
 * rank is used again, and a copy of a trace has the same trace id. */
static uint64_t id_of(const struct gt_member *member) {
    char *path = realpath(member->path, NULL);
    const char *name = path ? path : member->path;
    uint64_t words[] = {member->trace_id, member->pid, member->origin_unix_ns};
    uint64_t id =
        gt_hash_bytes(gt_hash_bytes(GT_HASH_START, name, strlen(name)), words, sizeof words);
    free(path);
    return id;
}

static uint64_t resume(void *user, struct gt_live_process *process) {
    struct gt_collector *collector = user;
    uint64_t id = id_of(process->member);
    /* Two processes must never share counters, not even two readings of one file. */
    while (gt_counter_state_get(&collector->state, id)->is_followed) {
        id = gt_hash_bytes(id, "", 1);
    }
    struct gt_counters *counters = gt_counter_state_get(&collector->state, id);
    counters->is_followed = true;
    process->user = counters;
    return counters->until_ns;
}

static void add_step(void *user, struct gt_live_process *process, uint64_t ns) {
    (void)user;
    struct gt_counters *counters = process->user;
    /* An earlier command may have counted the step, perhaps with slightly other ends. */
    uint64_t middle_ns = gt_saturating_sub(process->last_step_end_ns, ns / 2);
    if (counters && middle_ns >= counters->steps.last_end_ns) {
        uint64_t active_ns = process->mode == GT_MODE_OFF
                                 ? GT_ACTIVE_UNKNOWN
                                 : gt_saturating_sub(ns, process->last_step_host_ns);
        gt_step_history_add(&counters->steps, ns, active_ns, process->last_step_end_ns);
    }
}

static void forget(void *user, struct gt_live_process *process) {
    struct gt_collector *collector = user;
    gt_counter_state_remove(&collector->state, process->user);
    process->user = NULL;
}

void gt_collector_start(struct gt_collector *collector,
                        void (*list)(void *list_user, struct gt_names *paths), void *list_user) {
    collector->monitor = gt_monitor_new(&(struct gt_monitor_options){
        .list = list,
        .list_user = list_user,
        .step_range = collector->step_range,
        .step = add_step,
        .forget = forget,
        .resume = resume,
        .user = collector,
    });
}

size_t gt_collector_count_running(const struct gt_collector *collector) {
    size_t count = 0;
    for (size_t i = 0; i < gt_monitor_count(collector->monitor); i++) {
        count += !gt_live_has_ended(gt_monitor_process(collector->monitor, i));
    }
    return count;
}

bool gt_collector_check_range(const struct gt_collector *collector, struct gt_error *error) {
    bool has_steps = false;
    for (size_t i = 0; i < gt_monitor_count(collector->monitor); i++) {
        has_steps = has_steps || gt_monitor_process(collector->monitor, i)->total.steps.count;
    }
    return gt_steps_check_range(collector->step_range, has_steps, error);
}

/* Where the samples of one process go. */
struct sink {
    struct gt_exposition *out;
    struct gt_counters *counters;
    struct gt_builder gpu_label; /* empty for the samples of the process itself */
    struct gt_builder labels;    /* for the next sample alone */
};

static struct sink *with(struct sink *sink, const char *label, const char *value) {
    if (!sink->labels.size) {
        gt_builder_put(&sink->labels, gt_builder_text(&sink->gpu_label));
    }
    gt_label_add(&sink->labels, label, value);
    return sink;
}

static const char *next_labels(const struct sink *sink) {
    return gt_builder_text(sink->labels.size ? &sink->labels : &sink->gpu_label);
}

static void gauge(struct sink *sink, enum gt_family family, uint64_t value) {
    gt_exposition_add(sink->out, family, next_labels(sink), value);
    gt_builder_clear(&sink->labels);
}

/* `total` is what this command has counted. */
static void count_part(struct sink *sink, enum gt_family family, const char *part, uint64_t total) {
    char name[64];
    snprintf(name, sizeof name, "%s%s", gt_family_name(family), part);
    struct gt_counter *counter = gt_counters_get(sink->counters, name, next_labels(sink));
    gt_exposition_add_part(sink->out, family, part, next_labels(sink),
                           gt_counter_follow(counter, total));
    gt_builder_clear(&sink->labels);
}

static void count(struct sink *sink, enum gt_family family, uint64_t total) {
    count_part(sink, family, "", total);
}

static void add_steps(struct sink *sink, const struct gt_live_process *process) {
    const struct gt_step_history *steps = &sink->counters->steps;
    for (size_t i = 0; i < GT_STEP_BUCKETS; i++) {
        count_part(with(sink, "le", gt_step_buckets[i].text), GT_FAMILY_STEPS, "_bucket",
                   steps->buckets[i]);
    }
    count_part(sink, GT_FAMILY_STEPS, "_sum", steps->total_ns);
    count_part(sink, GT_FAMILY_STEPS, "_count", steps->buckets[GT_STEP_BUCKETS - 1]);
    count(sink, GT_FAMILY_STEP_EXCESS, steps->excess_ns);
    struct gt_step_pace pace;
    if (gt_step_history_pace(steps, process->until_ns, &pace)) {
        gauge(sink, GT_FAMILY_STEP_MEDIAN, pace.median_ns);
        gauge(sink, GT_FAMILY_STEP_P90, pace.p90_ns);
        if (process->mode != GT_MODE_OFF) {
            gauge(sink, GT_FAMILY_STEP_ACTIVE, pace.active_median_ns);
        }
    }
}

static void add_totals(struct sink *sink, const struct gt_gpu_figures *total) {
    count(sink, GT_FAMILY_OBSERVED, gt_figures_period_ns(total));
    for (size_t i = 0; i < sizeof uses / sizeof *uses; i++) {
        count(with(sink, uses[i].label, uses[i].name), uses[i].family, total->use_ns[uses[i].use]);
    }
    for (size_t i = 0; i < GT_CLASS_COUNT; i++) {
        count(with(sink, "class", class_names[i]), GT_FAMILY_OPERATIONS, total->work[i].count);
        count(with(sink, "class", class_names[i]), GT_FAMILY_WORK, total->work[i].ns);
    }
    count(sink, GT_FAMILY_ESTIMATED, total->estimated_ns);
    for (size_t i = 0; i < sizeof copies / sizeof *copies; i++) {
        uint64_t bytes = 0;
        for (unsigned direction = 0; direction < GT_DIRECTION_COUNT; direction++) {
            bytes += copies[i].directions >> direction & 1 ? total->copy_bytes[direction] : 0;
        }
        count(with(sink, "direction", copies[i].name), GT_FAMILY_COPY_BYTES, bytes);
    }
    count(sink, GT_FAMILY_COLLECTIVE_CALLS, total->collective_calls);
    count(sink, GT_FAMILY_COLLECTIVE_BYTES, total->collective_bytes);
    gauge(sink, GT_FAMILY_MEMORY, total->memory_bytes);
    if (total->tensor_bytes) {
        gauge(sink, GT_FAMILY_TENSORS, total->tensor_bytes);
    }
}

static void add_unfinished(struct sink *sink, const struct gt_live_gpu *gpu) {
    gauge(sink, GT_FAMILY_OLDEST, gpu->stream_count ? gpu->streams[0].age_ns : 0);
    for (size_t i = 0; i < gpu->stream_count; i++) {
        const struct gt_live_stream *stream = &gpu->streams[i];
        if (stream->is_stuck) {
            with(sink, "operation", stream->operation);
            gauge(with(sink, "line", stream->site ? stream->site->text : ""), GT_FAMILY_STUCK_INFO,
                  1);
            return;
        }
    }
}

static void add_gpus(struct sink *sink, const struct gt_live_process *process, size_t top) {
    size_t twins = 0;
    for (size_t i = 0; i < process->gpu_count; i++) {
        const struct gt_live_gpu *gpu = process->gpus[i];
        /* A process that uses both CUDA and HIP has two GPUs of each ordinal. */
        twins = i && process->gpus[i - 1]->ordinal == gpu->ordinal ? twins + 1 : 0;
        gt_builder_clear(&sink->gpu_label);
        gt_builder_printf(&sink->gpu_label, ",gpu=\"%" PRIu64, gpu->ordinal);
        if (twins) {
            gt_builder_printf(&sink->gpu_label, ".%zu", twins);
        }
        gt_builder_put(&sink->gpu_label, "\"");

        gauge(with(with(sink, "model", gpu->name), "uuid", gpu->uuid), GT_FAMILY_GPU_INFO, 1);
        gauge(sink, GT_FAMILY_CAPACITY, gpu->capacity_bytes);
        add_totals(sink, &gpu->total);
        add_unfinished(sink, gpu);
        struct gt_top_list list = {
            .time_family = GT_FAMILY_KERNEL_TIME,
            .count_family = GT_FAMILY_KERNEL_RUNS,
            .gpu_label = sink->gpu_label.data,
            .label = "kernel",
            .length = top,
            .passed_ns = gt_saturating_sub(process->until_ns, sink->counters->until_ns),
        };
        gt_top_list_update(&list, &gpu->kernels, sink->counters, sink->out);
        list.time_family = GT_FAMILY_LINE_TIME;
        list.count_family = GT_FAMILY_LINE_RUNS;
        list.label = "line";
        gt_top_list_update(&list, &gpu->lines, sink->counters, sink->out);
    }
    gt_top_lists_sweep(sink->counters);
}

/* Prometheus gives the labels `job` and `instance` to all that it scrapes, and renames ours. */
static void share_labels(struct gt_builder *labels, const struct gt_live_process *process,
                         const char *job_name, uint64_t id) {
    const struct gt_member *member = process->member;
    /* Only the job id is the same on all the hosts of a job. */
    uint64_t run = member->rank >= 0 && member->job_id ? member->job_id : member->run_id;
    gt_builder_clear(labels);
    gt_label_add(labels, "gpu_job", job_name ? job_name : process->job);
    gt_builder_printf(labels, ",run=\"%08" PRIx32 "\",rank=\"", (uint32_t)run);
    if (member->rank >= 0) {
        gt_builder_printf(labels, "%" PRId64, member->rank);
    }
    gt_builder_printf(labels, "\",process=\"%016" PRIx64 "\"", id);
}

static void add_process(const struct gt_collector *collector, const struct gt_live_process *process,
                        struct gt_exposition *out) {
    struct sink sink = {.out = out, .counters = process->user};
    share_labels(&out->shared_labels, process, collector->job_name, sink.counters->id);
    char pid[24];
    snprintf(pid, sizeof pid, "%" PRIu64, process->member->pid);
    with(with(&sink, "host", process->member->host), "pid", pid);
    gauge(with(&sink, "program", process->member->program), GT_FAMILY_PROCESS_INFO, 1);
    gauge(&sink, GT_FAMILY_RUNNING, !gt_live_has_ended(process));
    gauge(&sink, GT_FAMILY_PAUSED, process->is_paused);
    gauge(&sink, GT_FAMILY_SILENT, process->state == GT_LIVE_SILENT);
    gauge(&sink, GT_FAMILY_STUCK, process->is_stuck);
    gauge(&sink, GT_FAMILY_FAULTED, process->fault != NULL);
    count(&sink, GT_FAMILY_ERRORS, process->total.errors);
    count(&sink, GT_FAMILY_WAITS, process->total.waits.ns);
    gauge(&sink, GT_FAMILY_OPEN_CALL, process->open_call.function ? process->open_call.age_ns : 0);
    gauge(&sink, GT_FAMILY_PINNED, process->pinned_bytes);
    gauge(&sink, GT_FAMILY_MANAGED, process->managed_bytes);
    add_steps(&sink, process);
    add_gpus(&sink, process, collector->top ? collector->top : GT_USUAL_TOP);
    sink.counters->until_ns = gt_max(sink.counters->until_ns, process->until_ns);
    gt_builder_free(&sink.gpu_label);
    gt_builder_free(&sink.labels);
}

void gt_collector_add_running(struct gt_collector *collector, uint64_t valid_ns,
                              struct gt_exposition *out) {
    uint64_t now_s = (uint64_t)time(NULL);
    for (size_t i = 0; i < gt_monitor_count(collector->monitor); i++) {
        struct gt_live_process *process = gt_monitor_process(collector->monitor, i);
        struct gt_counters *counters = process->user;
        if (gt_live_has_ended(process)) {
            forget(collector, process);
        } else if (counters) {
            add_process(collector, process, out);
            gt_exposition_add(out, GT_FAMILY_EXPIRY, "", now_s * NS_PER_S + valid_ns);
            counters->seen_unix_s = now_s;
        }
    }
    for (size_t i = collector->state.count; i-- > 0;) {
        struct gt_counters *counters = collector->state.processes[i];
        if (!counters->is_followed &&
            gt_saturating_sub(now_s, counters->seen_unix_s) > KEPT_FOR_S) {
            gt_counter_state_remove(&collector->state, counters);
        }
    }
}

void gt_collector_add_all(struct gt_collector *collector, struct gt_exposition *out) {
    for (size_t i = 0; i < gt_monitor_count(collector->monitor); i++) {
        add_process(collector, gt_monitor_process(collector->monitor, i), out);
    }
}

void gt_collector_free(struct gt_collector *collector) {
    if (collector->monitor) {
        gt_monitor_free(collector->monitor);
    }
    gt_counter_state_free(&collector->state);
}
