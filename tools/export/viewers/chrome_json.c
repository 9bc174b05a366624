/* Chrome's trace event format, as PyTorch's profiler writes it: a GPU is a process, and its streams
 * are its threads. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/text.h"
#include "tools/export/viewers/slices.h"

enum {
    FLUSH_BYTES = 256 << 10,
    FIRST_MADE_UP_ID = 1 << 24, /* above every real pid and tid */
};

struct json {
    struct gt_export *export;
    struct gt_builder out, scratch;
    struct gt_builder devices; /* the items of deviceProperties */
    struct gt_idmap described; /* their numbers */
    bool has_events;
    uint64_t made_up_ids;
    uint64_t sort_index;

    const struct gt_member *member;
    struct gt_builder label;
    struct gt_idmap gpu_pids; /* the member's, by the GPU's number */
    uint64_t pid;             /* the current track's */
};

static void add_number(struct gt_builder *out, uint64_t number) {
    char digits[20];
    char *first = digits + sizeof digits;
    do {
        *--first = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    gt_builder_add(out, first, (size_t)(digits + sizeof digits - first));
}

/* `units` with its last `decimals` digits after a point. printf would take most of the time. */
static void add_fixed(struct gt_builder *out, uint64_t units, size_t decimals) {
    char fraction[8] = ".";
    for (size_t i = decimals; i > 0; i--, units /= 10) {
        fraction[i] = (char)('0' + units % 10);
    }
    add_number(out, units);
    gt_builder_add(out, fraction, decimals + 1);
}

/* Safe text has only these two to escape. */
static void add_string(struct gt_builder *out, const char *safe) {
    gt_builder_put(out, "\"");
    for (size_t plain; safe[plain = strcspn(safe, "\"\\")]; safe += plain + 1) {
        gt_builder_add(out, safe, plain);
        gt_builder_put(out, safe[plain] == '"' ? "\\\"" : "\\\\");
    }
    gt_builder_put(out, safe);
    gt_builder_put(out, "\"");
}

static void add_raw_string(struct json *json, struct gt_builder *out, const char *text) {
    gt_builder_clear(&json->scratch);
    gt_text_add_safe(&json->scratch, text);
    add_string(out, gt_builder_text(&json->scratch));
}

static void add_real(struct gt_builder *out, double real) {
    if (isfinite(real)) {
        gt_builder_printf(out, "%.17g", real);
    } else { /* JSON has no number for these */
        add_string(out, isnan(real) ? "NaN" : real > 0 ? "Infinity" : "-Infinity");
    }
}

static void add_value(struct gt_builder *out, const struct gt_arg *arg) {
    switch (arg->type) {
    case GT_VALUE_UNSIGNED:
        add_number(out, arg->number);
        break;
    case GT_VALUE_SIGNED:
        gt_builder_printf(out, "%" PRId64, arg->integer);
        break;
    case GT_VALUE_RATIO:
    case GT_VALUE_REAL:
        if (arg->type == GT_VALUE_RATIO && arg->real < 1e12) {
            add_fixed(out, (uint64_t)llround(arg->real * 1e6), 6);
        } else {
            add_real(out, arg->real);
        }
        break;
    case GT_VALUE_TEXT:
        add_string(out, arg->text);
        break;
    case GT_VALUE_TRIPLE:
        for (size_t i = 0; i < 3; i++) {
            gt_builder_put(out, i ? "," : "[");
            add_number(out, arg->triple[i]);
        }
        gt_builder_put(out, "]");
        break;
    }
}

/* The caller adds what else it has, and the brace. */
static void open_event(struct json *json, const char *phase, uint64_t pid, uint64_t tid,
                       uint64_t time_ns) {
    struct gt_builder *out = &json->out;
    if (out->size >= FLUSH_BYTES) {
        gt_export_write(json->export, out);
    }
    gt_builder_put(out, json->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
    json->has_events = true;
    gt_builder_put(out, phase);
    gt_builder_put(out, "\",\"pid\":");
    add_number(out, pid);
    gt_builder_put(out, ",\"tid\":");
    add_number(out, tid);
    gt_builder_put(out, ",\"ts\":");
    add_fixed(out, time_ns, 3);
}

static void write_metadata(struct json *json, uint64_t pid, uint64_t tid, const char *name,
                           const char *key, const char *safe) {
    open_event(json, "M", pid, tid, 0);
    gt_builder_printf(&json->out, ",\"name\":\"%s\",\"args\":{\"%s\":", name, key);
    add_string(&json->out, safe);
    gt_builder_put(&json->out, "}}");
}

static void write_sort_index(struct json *json, uint64_t pid, uint64_t tid, const char *name,
                             uint64_t index) {
    open_event(json, "M", pid, tid, 0);
    gt_builder_printf(&json->out, ",\"name\":\"%s\",\"args\":{\"sort_index\":%" PRIu64 "}}", name,
                      index);
}

static void write_process(struct json *json, uint64_t pid, const char *labels) {
    write_metadata(json, pid, 0, "process_name", "name", gt_builder_text(&json->label));
    write_metadata(json, pid, 0, "process_labels", "labels", labels);
    write_sort_index(json, pid, 0, "process_sort_index", json->sort_index++);
}

static void begin_process(void *user, const struct gt_member *member, const char *label) {
    struct json *json = user;
    json->member = member;
    gt_idmap_clear(&json->gpu_pids, free);
    gt_builder_clear(&json->label);
    gt_builder_put(&json->label, label);
    write_process(json, member->number, "CPU");
}

static void write_memory(void *user, size_t counter, const char *name, uint64_t time_ns,
                         uint64_t bytes) {
    struct json *json = user;
    (void)counter;
    open_event(json, "C", json->member->number, 0, time_ns);
    gt_builder_printf(&json->out,
                      ",\"cat\":\"memory_use\",\"name\":\"%s\",\"args\":{\"bytes\":%" PRIu64 "}}",
                      name, bytes);
}

/* Its number, unless another process may have that: several can share a GPU. */
static uint64_t pid_of_gpu(struct json *json, const struct gt_device *device) {
    uint64_t *pid = gt_idmap_get(&json->gpu_pids, device->number);
    if (!pid) {
        bool is_free = json->export->job.count == 1 && device->number != json->member->number;
        char labels[32];
        pid = gt_alloc(sizeof *pid);
        *pid = is_free ? device->number : FIRST_MADE_UP_ID + json->made_up_ids++;
        gt_put(&json->gpu_pids, device->number, pid);
        snprintf(labels, sizeof labels, "GPU %" PRIu64, device->number);
        write_process(json, *pid, labels);
    }
    return *pid;
}

static uint64_t begin_lane(void *user, const struct gt_track *track, size_t number) {
    struct json *json = user;
    bool is_ranges = track->kind == GT_TRACK_THREAD_RANGES;
    uint64_t owner = track->thread ? track->thread->tid : track->stream->number;
    json->pid =
        track->thread ? json->member->number : pid_of_gpu(json, track->stream->context->device);
    uint64_t tid = number || is_ranges ? FIRST_MADE_UP_ID + json->made_up_ids++ : owner;
    struct gt_builder *name = &json->scratch;
    gt_builder_clear(name);
    gt_builder_printf(name, "%s %" PRIu64, track->thread ? "thread" : "stream", owner);
    if (*track->name) {
        gt_builder_printf(name, " (%s)", track->name);
    }
    gt_builder_put(name, is_ranges ? " ranges" : "");
    if (number) {
        gt_builder_printf(name, ", lane %zu", number + 1);
    }
    write_metadata(json, json->pid, tid, "thread_name", "name", gt_builder_text(name));
    write_sort_index(json, json->pid, tid, "thread_sort_index", owner);
    return tid;
}

static void write_arrow(struct json *json, const char *phase, uint64_t tid, uint64_t time_ns,
                        uint64_t id) {
    open_event(json, phase, json->pid, tid, time_ns);
    gt_builder_put(&json->out, ",\"id\":");
    add_number(&json->out, id);
    gt_builder_put(&json->out, ",\"cat\":\"ac2g\",\"name\":\"ac2g\"");
    gt_builder_put(&json->out, *phase == 'f' ? ",\"bp\":\"e\"}" : "}");
}

static void write_slice(void *user, uint64_t tid, const struct gt_slice *slice) {
    struct json *json = user;
    struct gt_builder *out = &json->out;
    open_event(json, slice->is_instant ? "i" : "X", json->pid, tid, slice->start_ns);
    if (slice->is_instant) {
        gt_builder_put(out, ",\"s\":\"t\"");
    } else {
        gt_builder_put(out, ",\"dur\":");
        add_fixed(out, slice->end_ns - slice->start_ns, 3);
    }
    gt_builder_put(out, ",\"cat\":\"");
    gt_builder_put(out, gt_slice_categories[slice->category]);
    gt_builder_put(out, "\",\"name\":");
    add_string(out, slice->name);
    gt_builder_put(out, ",\"args\":{");
    for (size_t i = 0; i < slice->arg_count; i++) {
        gt_builder_put(out, i ? ",\"" : "\"");
        gt_builder_put(out, gt_arg_names[slice->args[i].name]);
        gt_builder_put(out, "\":");
        add_value(out, &slice->args[i]);
    }
    gt_builder_put(out, "}}");
    for (size_t i = 0; i < slice->arrow_count; i++) {
        write_arrow(json, "s", tid, slice->start_ns, slice->arrows_out[i]);
    }
    if (slice->arrow_in) {
        write_arrow(json, "f", tid, slice->start_ns, slice->arrow_in);
    }
}

static void describe_device(struct json *json, const struct gt_device *device) {
    const struct gt_rec_device *gpu = device->properties;
    const struct {
        const char *key;
        uint64_t value;
    } properties[] = {
        {"totalGlobalMem", gpu->memory_bytes},
        {"computeMajor", gpu->arch_major},
        {"computeMinor", gpu->arch_minor},
        {"maxThreadsPerBlock", gpu->block_threads},
        {"maxThreadsPerMultiprocessor", gpu->processor_threads},
        {"regsPerBlock", gpu->block_registers},
        {"warpSize", gpu->warp_threads},
        {"sharedMemPerBlock", gpu->block_shared_bytes},
        {"numSms", gpu->processors},
        {"regsPerMultiprocessor", gpu->processor_registers},
        {"sharedMemPerBlockOptin", gpu->block_shared_optin_bytes},
        {"sharedMemPerMultiprocessor", gpu->processor_shared_bytes},
    };
    struct gt_builder *out = &json->devices;
    gt_builder_printf(out, "%s\n{\"id\":%" PRIu64 ",\"name\":", out->size ? "," : "",
                      device->number);
    add_raw_string(json, out, device->name);
    for (size_t i = 0; i < sizeof properties / sizeof *properties; i++) {
        gt_builder_printf(out, ",\"%s\":%" PRIu64, properties[i].key, properties[i].value);
    }
    gt_builder_put(out, "}");
}

static void end_process(void *user, const struct gt_trace *trace) {
    struct json *json = user;
    for (size_t i = 0; i < trace->device_count; i++) {
        if (!gt_idmap_get(&json->described, trace->devices[i]->number)) {
            gt_put(&json->described, trace->devices[i]->number, json);
            describe_device(json, trace->devices[i]);
        }
    }
}

static void write_head(struct json *json) {
    const struct gt_job *job = &json->export->job;
    gt_builder_put(&json->out, "{\"schemaVersion\": 1,\n");
    /* Some tools search the text for the rank, and expect the blank before it. */
    if (job->count == 1 && job->members[0].rank >= 0) {
        gt_builder_printf(&json->out, "\"distributedInfo\": {\"rank\": %" PRId64 "},\n",
                          job->members[0].rank);
    }
    gt_builder_printf(&json->out,
                      "\"displayTimeUnit\": \"ms\",\n\"baseTimeNanoseconds\": %" PRIu64
                      ",\n\"traceEvents\": [",
                      job->origin_unix_ns);
}

static void write_tail(struct json *json) {
    gt_builder_printf(&json->out, "\n],\n\"deviceProperties\": [%s\n],\n\"traceName\": ",
                      gt_builder_text(&json->devices));
    add_raw_string(json, &json->out, json->export->job.members[0].path);
    gt_builder_put(&json->out, "}\n");
    gt_export_write(json->export, &json->out);
}

static bool write_json(struct gt_export *export, struct gt_error *error) {
    struct json json = {.export = export};
    const struct gt_slice_writer writer = {
        .ranges_on_streams = true,
        .begin_process = begin_process,
        .memory = write_memory,
        .lane = begin_lane,
        .begin = write_slice,
        .end_process = end_process,
        .user = &json,
    };
    write_head(&json);
    bool ok = gt_slices_write(export, &writer, error);
    if (ok) {
        write_tail(&json);
    }
    gt_builder_free(&json.out);
    gt_builder_free(&json.scratch);
    gt_builder_free(&json.devices);
    gt_builder_free(&json.label);
    gt_idmap_clear(&json.described, NULL);
    gt_idmap_clear(&json.gpu_pids, free);
    return ok;
}

const struct gt_exporter gt_export_json = {
    .name = "json",
    .extension = ".json",
    .summary = "Chrome's trace events, as PyTorch's profiler writes them",
    .without_span = GT_SLICES_WITHOUT_SPAN,
    .write = write_json,
};
