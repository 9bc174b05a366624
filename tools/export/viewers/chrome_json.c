/* The JSON export: Chrome's trace event format, as PyTorch's profiler writes it. Each GPU appears
 * as a process, and its streams as that process's threads. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/json.h"
#include "tools/export/viewers/write_slices.h"

enum {
    FLUSH_BYTES = 256 << 10,
    FIRST_MADE_UP_ID = 1 << 24, /* above every real pid and tid */
};

struct chrome {
    struct gt_export *export;
    struct gt_json json;
    struct gt_json devices;            /* The items of deviceProperties, which is written last. */
    struct gt_idmap described_devices; /* The set of GPU numbers that are in `devices`. */
    struct gt_builder lane_name;
    uint64_t made_up_ids; /* How many pids and tids have been invented. */
    uint64_t sort_index;  /* The position of the next process in the viewer. */

    /* The fields below describe the traced process that is being written. */
    const struct gt_member *member;
    struct gt_builder label;
    struct gt_idmap gpu_pids; /* Maps a GPU's number to the pid that stands for that GPU. */
    uint64_t pid;             /* The pid of the current track. */
};

static void add_arg(struct gt_json *json, const struct gt_arg *arg) {
    const char *key = gt_arg_names[arg->name];
    switch (arg->type) {
    case GT_VALUE_UNSIGNED:
        gt_json_unsigned(json, key, arg->number);
        break;
    case GT_VALUE_SIGNED:
        gt_json_signed(json, key, arg->integer);
        break;
    case GT_VALUE_RATIO:
    case GT_VALUE_REAL:
        if (arg->type == GT_VALUE_RATIO && arg->real < 1e12) {
            gt_json_fixed(json, key, (uint64_t)llround(arg->real * 1e6), 6);
        } else {
            gt_json_real(json, key, arg->real);
        }
        break;
    case GT_VALUE_TEXT:
        gt_json_string(json, key, arg->text);
        break;
    case GT_VALUE_TRIPLE:
        gt_json_begin_array(json, key);
        for (size_t i = 0; i < 3; i++) {
            gt_json_unsigned(json, NULL, arg->triple[i]);
        }
        gt_json_end(json);
        break;
    }
}

/* Begins an event's object on a line of its own. The caller adds other members and ends it. */
static struct gt_json *begin_event(struct chrome *chrome, const char *phase, uint64_t pid,
                                   uint64_t tid, uint64_t time_ns) {
    struct gt_json *json = &chrome->json;
    if (json->text.size >= FLUSH_BYTES) {
        gt_export_write(chrome->export, &json->text);
    }
    gt_json_break(json, "\n");
    gt_json_begin_object(json, NULL);
    gt_json_string(json, "ph", phase);
    gt_json_unsigned(json, "pid", pid);
    gt_json_unsigned(json, "tid", tid);
    gt_json_fixed(json, "ts", time_ns, 3);
    return json;
}

/* Adds an event's name and opens its arguments, which are its last member. */
static void begin_args(struct gt_json *json, const char *event_name) {
    gt_json_string(json, "name", event_name);
    gt_json_begin_object(json, "args");
}

static void end_args_and_event(struct gt_json *json) {
    gt_json_end(json);
    gt_json_end(json);
}

static void write_metadata(struct chrome *chrome, uint64_t pid, uint64_t tid, const char *name,
                           const char *key, const char *value) {
    struct gt_json *json = begin_event(chrome, "M", pid, tid, 0);
    begin_args(json, name);
    gt_json_string(json, key, value);
    end_args_and_event(json);
}

static void write_sort_index(struct chrome *chrome, uint64_t pid, uint64_t tid, const char *name,
                             uint64_t index) {
    struct gt_json *json = begin_event(chrome, "M", pid, tid, 0);
    begin_args(json, name);
    gt_json_unsigned(json, "sort_index", index);
    end_args_and_event(json);
}

static void write_process(struct chrome *chrome, uint64_t pid, const char *labels) {
    write_metadata(chrome, pid, 0, "process_name", "name", gt_builder_text(&chrome->label));
    write_metadata(chrome, pid, 0, "process_labels", "labels", labels);
    write_sort_index(chrome, pid, 0, "process_sort_index", chrome->sort_index++);
}

static void begin_process(void *user, const struct gt_member *member, const char *label) {
    struct chrome *chrome = user;
    chrome->member = member;
    gt_idmap_clear(&chrome->gpu_pids, free);
    gt_builder_clear(&chrome->label);
    gt_builder_put(&chrome->label, label);
    write_process(chrome, member->number, "CPU");
}

static void write_memory(void *user, size_t counter, const char *name, uint64_t time_ns,
                         uint64_t bytes) {
    struct chrome *chrome = user;
    (void)counter;
    struct gt_json *json = begin_event(chrome, "C", chrome->member->number, 0, time_ns);
    gt_json_string(json, "cat", "memory_use");
    begin_args(json, name);
    gt_json_unsigned(json, "bytes", bytes);
    end_args_and_event(json);
}

/* Returns the pid that stands for a GPU. Usually that is the GPU's number, as in PyTorch. A pid is
 * invented instead if the number equals the traced process's pid, or if the job has several
 * processes, since they may share a GPU. */
static uint64_t pid_of_gpu(struct chrome *chrome, const struct gt_device *device) {
    uint64_t *pid = gt_idmap_get(&chrome->gpu_pids, device->number);
    if (!pid) {
        bool is_free = chrome->export->job.count == 1 && device->number != chrome->member->number;
        char labels[32];
        pid = gt_alloc(sizeof *pid);
        *pid = is_free ? device->number : FIRST_MADE_UP_ID + chrome->made_up_ids++;
        gt_put(&chrome->gpu_pids, device->number, pid);
        snprintf(labels, sizeof labels, "GPU %" PRIu64, device->number);
        write_process(chrome, *pid, labels);
    }
    return *pid;
}

static uint64_t begin_lane(void *user, const struct gt_track *track, size_t number) {
    struct chrome *chrome = user;
    bool is_ranges = track->kind == GT_TRACK_THREAD_RANGES;
    uint64_t owner = track->thread ? track->thread->tid : track->stream->number;
    chrome->pid =
        track->thread ? chrome->member->number : pid_of_gpu(chrome, track->stream->context->device);
    uint64_t tid = number || is_ranges ? FIRST_MADE_UP_ID + chrome->made_up_ids++ : owner;
    struct gt_builder *name = &chrome->lane_name;
    gt_builder_clear(name);
    gt_builder_printf(name, "%s %" PRIu64, track->thread ? "thread" : "stream", owner);
    if (*track->name) {
        gt_builder_printf(name, " (%s)", track->name);
    }
    gt_builder_put(name, is_ranges ? " ranges" : "");
    if (number) {
        gt_builder_printf(name, ", lane %zu", number + 1);
    }
    write_metadata(chrome, chrome->pid, tid, "thread_name", "name", gt_builder_text(name));
    write_sort_index(chrome, chrome->pid, tid, "thread_sort_index", owner);
    return tid;
}

/* Writes one end of a flow arrow: phase "s" at the call, or "f" at the work. */
static void write_arrow(struct chrome *chrome, const char *phase, uint64_t tid, uint64_t time_ns,
                        uint64_t id) {
    struct gt_json *json = begin_event(chrome, phase, chrome->pid, tid, time_ns);
    gt_json_unsigned(json, "id", id);
    gt_json_string(json, "cat", "ac2g");
    gt_json_string(json, "name", "ac2g");
    if (*phase == 'f') {
        gt_json_string(json, "bp", "e"); /* Bind to the enclosing slice, not the next one. */
    }
    gt_json_end(json);
}

/* Returns the runtime's function that does the same as a CUDA function which queues work, or NULL
 * for any other function. Holistic Trace Analysis knows a launch only by one of these four names,
 * whereas Triton, XLA, CuPy and NVIDIA's libraries reach gtrace by the driver's. */
static const char *launch_name(const struct gt_function *function) {
    if (!function || function->vendor == GT_VENDOR_HIP) {
        return NULL;
    }
    switch (function->kind) {
    case GT_CALL_LAUNCH:
        return strstr(function->name, "KernelEx") ? "cudaLaunchKernelExC" : "cudaLaunchKernel";
    case GT_CALL_COPY:
        return strstr(function->name, "Async") ? "cudaMemcpyAsync" : NULL;
    case GT_CALL_FILL:
        return strstr(function->name, "Async") ? "cudaMemsetAsync" : NULL;
    default:
        return NULL;
    }
}

static void write_slice(void *user, uint64_t tid, const struct gt_slice *slice) {
    struct chrome *chrome = user;
    struct gt_json *json =
        begin_event(chrome, slice->is_instant ? "i" : "X", chrome->pid, tid, slice->start_ns);
    if (slice->is_instant) {
        gt_json_string(json, "s", "t"); /* The instant's scope is its thread. */
    } else {
        gt_json_fixed(json, "dur", slice->end_ns - slice->start_ns, 3);
    }
    gt_json_string(json, "cat", gt_slice_categories[slice->category]);
    const char *launch = launch_name(slice->function);
    begin_args(json, launch ? launch : slice->name);
    if (launch && strcmp(launch, slice->name) != 0) {
        gt_json_string(json, "function", slice->name);
    }
    for (size_t i = 0; i < slice->arg_count; i++) {
        add_arg(json, &slice->args[i]);
    }
    end_args_and_event(json);
    for (size_t i = 0; i < slice->arrow_count; i++) {
        write_arrow(chrome, "s", tid, slice->start_ns, slice->arrows_out[i]);
    }
    if (slice->arrow_in) {
        write_arrow(chrome, "f", tid, slice->start_ns, slice->arrow_in);
    }
}

static void describe_device(struct gt_json *json, const struct gt_device *device) {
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
    gt_json_break(json, "\n");
    gt_json_begin_object(json, NULL);
    gt_json_unsigned(json, "id", device->number);
    gt_json_name(json, "name", device->name);
    for (size_t i = 0; i < sizeof properties / sizeof *properties; i++) {
        gt_json_unsigned(json, properties[i].key, properties[i].value);
    }
    gt_json_end(json);
}

static void end_process(void *user, const struct gt_trace *trace) {
    struct chrome *chrome = user;
    for (size_t i = 0; i < trace->device_count; i++) {
        if (!gt_idmap_get(&chrome->described_devices, trace->devices[i]->number)) {
            gt_put(&chrome->described_devices, trace->devices[i]->number, chrome);
            describe_device(&chrome->devices, trace->devices[i]);
        }
    }
}

static void write_head(struct gt_json *json, const struct gt_job *job) {
    /* Some tools search the text for the rank, and expect a space after the colon. */
    json->spaced = true;
    gt_json_begin_object(json, NULL);
    gt_json_unsigned(json, "schemaVersion", 1);
    if (job->count == 1 && job->members[0].rank >= 0) {
        gt_json_break(json, "\n");
        gt_json_begin_object(json, "distributedInfo");
        gt_json_signed(json, "rank", job->members[0].rank);
        gt_json_end(json);
    }
    gt_json_break(json, "\n");
    gt_json_string(json, "displayTimeUnit", "ms");
    gt_json_break(json, "\n");
    gt_json_unsigned(json, "baseTimeNanoseconds", job->origin_unix_ns);
    gt_json_break(json, "\n");
    gt_json_begin_array(json, "traceEvents");
    json->spaced = false;
}

static void write_tail(struct chrome *chrome) {
    struct gt_json *json = &chrome->json;
    json->spaced = true;
    gt_json_break(json, "\n");
    gt_json_end(json);
    gt_json_break(json, "\n");
    gt_json_begin_array(json, "deviceProperties");
    gt_json_move_items(json, &chrome->devices);
    gt_json_break(json, "\n");
    gt_json_end(json);
    gt_json_break(json, "\n");
    gt_json_name(json, "traceName", chrome->export->job.members[0].path);
    gt_json_end(json);
    gt_builder_put(&json->text, "\n");
    gt_export_write(chrome->export, &json->text);
}

static bool write_json(struct gt_export *export, struct gt_error *error) {
    struct chrome chrome = {.export = export};
    const struct gt_slice_writer writer = {
        .ranges_on_streams = true,
        .begin_process = begin_process,
        .memory = write_memory,
        .lane = begin_lane,
        .begin = write_slice,
        .end_process = end_process,
        .user = &chrome,
    };
    write_head(&chrome.json, &export->job);
    bool ok = gt_slices_write(export, &writer, error);
    if (ok) {
        write_tail(&chrome);
    }
    gt_json_free(&chrome.json);
    gt_builder_free(&chrome.lane_name);
    gt_json_free(&chrome.devices);
    gt_builder_free(&chrome.label);
    gt_idmap_clear(&chrome.described_devices, NULL);
    gt_idmap_clear(&chrome.gpu_pids, free);
    return ok;
}

const struct gt_exporter gt_export_json = {
    .name = "json",
    .extension = ".json",
    .summary = "Chrome's trace events, as PyTorch's profiler writes them",
    .without_span = GT_SLICES_WITHOUT_SPAN,
    .write = write_json,
};
