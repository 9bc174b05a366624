/* The round-trip, pageable-copy and no-overlap rules. They find large copies between host and
 * device that do not overlap a kernel; the time without such overlap is called "exposed". A copy
 * that is reported as a needless round trip is not also reported as slow. */
#include <inttypes.h>
#include <stdlib.h>

#include "formats/util/hash.h"
#include "tools/analyze/rule.h"
#include "tools/query/namer.h"

static const struct gt_rule rule;

const struct gt_finding_kind gt_pageable_copy = {
    .id = "pageable-copy",
    .rule = &rule,
    .cost = GT_COSTS_PROCESS_TIME,
    .saves = GT_SAVES_COPIES | GT_SAVES_IDLE,
    .remedy = "Allocate the host buffer once with cudaMallocHost, or pin it with cudaHostRegister.",
    .in_python = "Allocate the host array once in pinned memory, and reuse it.",
    .in_jax = "Keep the array on the GPU, or in pinned memory, with a sharding whose memory_kind "
              "is \"pinned_host\".",
    .in_cupy = "Allocate the host array once with cupyx.empty_pinned(), and copy with set() or "
               "get(out=...).",
    .in_pytorch = "Pin the host tensors, as with DataLoader(pin_memory=True), and copy with "
                  "non_blocking=True.",
};

const struct gt_finding_kind gt_no_overlap = {
    .id = "no-overlap",
    .rule = &rule,
    .cost = GT_COSTS_PROCESS_TIME,
    .saves = GT_SAVES_COPIES | GT_SAVES_IDLE,
    .remedy = "Copy the next piece with cudaMemcpyAsync on another stream while the kernels work "
              "on this one.",
    .in_python = "Copy the next batch on another stream while the kernels work on this one.",
    .in_jax = "Start the next batch's jax.device_put() before the step that works on this one.",
    .in_cupy =
        "Copy the next batch on another cupy.cuda.Stream while the kernels work on this one.",
    .in_pytorch =
        "Copy the next batch on another torch.cuda.Stream while the kernels work on this one.",
};

const struct gt_finding_kind gt_round_trip = {
    .id = "round-trip",
    .rule = &rule,
    .cost = GT_COSTS_PROCESS_TIME,
    .saves = GT_SAVES_COPIES | GT_SAVES_IDLE,
    .remedy = "Keep the buffer on the GPU, and do there what the host does to it.",
    .in_python = "Keep the array on the GPU, and do there what the host does to it.",
    .in_pytorch = "Keep the tensor on the GPU, and do there what the host does to it.",
};

static const char pytorch_download_remedy[] =
    "Make one tensor with pin_memory=True before the loop, and copy_() each result into it.";

enum {
    RATED_BYTES = 1 << 20, /* smaller copies are not used to measure the link's rate */
    LATENCY_NS = 2000,
    MOST_RETURNED = 1 << 12,
};

/* The approximate cost of pinning host memory. */
static const double pinning_ns_per_byte = 0.3;

/* The copies from one site with the same direction and kind of host memory. */
struct source {
    const struct gt_site *site;
    enum gt_direction direction;
    enum gt_memory_kind host_kind;
    const struct gt_device *device;
    struct gt_gain exposed;
    uint64_t bytes, ns;
    struct gt_rounds rounds;
    uint64_t round_bytes, most_round_bytes;
    /* subject->kernel_ns at the first of these copies, and at the last */
    uint64_t first_kernel_ns, last_kernel_ns;
    uint64_t last_host_address;
    uint64_t in_line; /* the copies that took turns with the kernels on one stream */
    /* `independent` counts the copies that could have overlapped the kernels (see add_copy).
     * `repeats` counts those that used the same host buffer as the copy before them. */
    uint64_t independent, repeats;

    struct gt_gain trips; /* the round trips that end with one of these copies */
    struct source *return_source;
    uint64_t trip_bytes;
    bool is_needless;
};

/* The latest copy from the device to one host address. */
struct returned {
    uint64_t call_end_ns;
    struct source *source;
    uint64_t bytes, device_address, exposed_ns;
};

/* The streams of a GPU's latest kernel, and of its latest large copy each way. */
struct latest_streams {
    const struct gt_stream *kernel, *copies[2];
};

struct state {
    /* `returned` maps a host address to a struct returned: the latest copy from the device to that
     * address. */
    struct gt_idmap sources, returned;
    struct gt_idmap streams;                /* struct latest_streams, by GPU number */
    uint64_t pinned_bytes[2], pinned_ns[2]; /* [0] is to the device, [1] to the host */
    uint64_t last_launches[2];              /* subject->launches + 1 at the latest copy each way */
};

static bool goes_to_host(enum gt_direction direction) {
    return direction == GT_COPY_DEVICE_TO_HOST || direction == GT_COPY_ARRAY_TO_HOST;
}

/* Detects a buffer that is copied to the host and then back to the same device address. In Python
 * the device address may differ, because a framework allocates new device memory for a tensor that
 * is copied back. A trip on which the process meets other ranks is how it communicates. */
static void follow_trip(struct state *self, const struct gt_subject *subject,
                        const struct gt_activity *copy, struct source *source,
                        uint64_t exposed_ns) {
    if (goes_to_host(copy->direction)) {
        if (self->returned.count >= MOST_RETURNED) {
            gt_idmap_clear(&self->returned, free);
        }
        struct returned *returned =
            gt_item_for(&self->returned, copy->host_address, sizeof *returned);
        *returned = (struct returned){.source = source,
                                      .bytes = copy->bytes,
                                      .device_address = copy->device_address,
                                      .exposed_ns = exposed_ns,
                                      .call_end_ns = copy->call_end_ns};
        return;
    }
    struct returned *returned = gt_idmap_take(&self->returned, copy->host_address);
    if (returned && copy->host_address && returned->bytes == copy->bytes &&
        (returned->device_address == copy->device_address || subject->sites->is_python) &&
        !gt_stragglers_pause_ns(subject->stragglers, subject->trace->member, GT_PAUSE_WAITS,
                                returned->call_end_ns, copy->call_start_ns)) {
        gt_gain_add(&source->trips, copy, exposed_ns + returned->exposed_ns);
        source->trip_bytes += 2 * copy->bytes;
        source->return_source = returned->source;
    }
    free(returned);
}

static struct latest_streams *streams_of(struct state *self, const struct gt_activity *op) {
    return gt_item_for(&self->streams, op->stream->context->device->number,
                       sizeof(struct latest_streams));
}

static void add_op(void *state, struct gt_subject *subject, const struct gt_activity *op,
                   struct gt_gap *gap) {
    (void)gap;
    const struct gt_activity *latest = &subject->latest_launch;
    if (op->kind == GT_ACTIVITY_KERNEL &&
        (latest->stream != op->stream || latest->kind != op->kind)) {
        streams_of(state, op)->kernel = op->stream;
    }
}

/* Whether it is the program's choice of streams that keeps a copy from overlapping the kernels. If
 * the copy has a stream of its own, or streams alternate, then something else does: a wait, or
 * another process on the GPU. */
static bool is_in_line(struct state *self, const struct gt_activity *copy) {
    struct latest_streams *latest = streams_of(self, copy);
    const struct gt_stream **previous = &latest->copies[goes_to_host(copy->direction)];
    const struct gt_stream *stream = copy->stream;
    bool alternates = *previous && *previous != stream;
    *previous = stream;
    return !alternates &&
           (!latest->kernel || latest->kernel == stream ||
            (stream->kind == GT_STREAM_LEGACY && latest->kernel->kind != GT_STREAM_NON_BLOCKING));
}

static void add_copy(void *state, struct gt_subject *subject, const struct gt_activity *copy,
                     const struct gt_overlap *overlap) {
    struct state *self = state;
    if (copy->kind != GT_ACTIVITY_COPY || !copy->host_kind || copy->bytes < GT_SMALL_COPY_BYTES) {
        return;
    }
    bool to_host = goes_to_host(copy->direction);
    uint64_t exposed_ns = gt_saturating_sub(gt_activity_ns(copy), overlap->kernel_ns);
    struct source *source =
        gt_item_for(&self->sources,
                    gt_hash_mix(gt_hash_mix(copy->site->index, copy->direction), copy->host_kind),
                    sizeof *source);
    if (!source->site) {
        *source = (struct source){.site = copy->site,
                                  .direction = copy->direction,
                                  .host_kind = copy->host_kind,
                                  .device = copy->stream->context->device,
                                  .first_kernel_ns = subject->kernel_ns};
    }
    /* A copy may carry what the host computed from the kernels' last results, and then it cannot
     * overlap them. Count it as independent only if it uses another host buffer than the last copy
     * did, or if nothing was copied the other way since then. */
    source->independent += copy->host_address != source->last_host_address ||
                           self->last_launches[!to_host] <= source->rounds.launches;
    source->in_line += is_in_line(self, copy);
    bool repeats = copy->host_address && copy->host_address == source->last_host_address;
    source->repeats += repeats;
    bool begins_round = gt_rounds_add(&source->rounds, subject);
    if (begins_round || repeats) {
        source->round_bytes = 0;
    }
    source->round_bytes += copy->bytes;
    source->most_round_bytes = gt_max(source->most_round_bytes, source->round_bytes);
    source->last_host_address = copy->host_address;
    source->last_kernel_ns = subject->kernel_ns;
    source->bytes += copy->bytes;
    source->ns += gt_activity_ns(copy);
    gt_gain_add(&source->exposed, copy, exposed_ns);
    follow_trip(self, subject, copy, source, exposed_ns);
    self->last_launches[to_host] = subject->launches + 1;
    if (copy->host_kind == GT_MEMORY_PINNED && copy->bytes >= RATED_BYTES) {
        self->pinned_bytes[to_host] += copy->bytes;
        self->pinned_ns[to_host] += gt_activity_ns(copy);
    }
}

static void report_trips(struct gt_subject *subject, struct source *source) {
    const struct gt_gain *trips = &source->trips;
    if (trips->count >= GT_LOOP_ROUNDS &&
        gt_report_finding(subject,
                          (struct gt_finding){.kind = &gt_round_trip,
                                              .site = source->site,
                                              .count = trips->count,
                                              .bytes = source->trip_bytes,
                                              .gain_ns = trips->ns,
                                              .example = trips->example},
                          source->host_kind,
                          "A buffer of %s is copied back to the GPU %" PRIu64
                          " times, each time after coming from it at %s.",
                          gt_size_of(source->trip_bytes / 2 / trips->count).text, trips->count,
                          source->return_source->site->text)) {
        source->is_needless = 2 * trips->count > source->exposed.count;
        source->return_source->is_needless |=
            2 * trips->count > source->return_source->exposed.count;
    }
}

/* Returns the rate of pinned copies, in bytes per nanosecond. It is measured from this run's large
 * pinned copies if there are any. Otherwise it is the usual PCIe rate for GPUs of that
 * generation. */
static double pinned_rate(const struct state *self, const struct source *source,
                          bool *is_measured) {
    size_t way = goes_to_host(source->direction);
    way = self->pinned_ns[way] ? way : !way;
    if ((*is_measured = self->pinned_ns[way] > 0)) {
        return (double)self->pinned_bytes[way] / (double)self->pinned_ns[way];
    }
    return gt_usual_link_rate(source->device);
}

/* Reports pageable-copy if it applies, and returns the exposed time that would remain with pinned
 * memory. Pinning a buffer takes time, so only copies that repeat in a loop are reported: they can
 * pin one buffer and reuse it. */
static uint64_t report_pageable(const struct state *self, struct gt_subject *subject,
                                const struct source *source) {
    bool is_measured;
    double rate = pinned_rate(self, source, &is_measured);
    const struct gt_gain *exposed = &source->exposed;
    double pinned_ns = (double)source->bytes / rate + (double)exposed->count * LATENCY_NS;
    if (source->host_kind != GT_MEMORY_PAGEABLE || pinned_ns >= (double)source->ns) {
        return exposed->ns;
    }
    uint64_t left_ns = (uint64_t)((double)exposed->ns * (pinned_ns / (double)source->ns));
    double pinning_ns = pinning_ns_per_byte * (double)source->most_round_bytes;
    if (gt_max(source->rounds.count, source->repeats + 1) >= GT_LOOP_ROUNDS &&
        pinning_ns < (double)exposed->ns) {
        gt_report_finding(
            subject,
            (struct gt_finding){.kind = &gt_pageable_copy,
                                .site = source->site,
                                .count = exposed->count,
                                .bytes = source->bytes,
                                .gain_ns =
                                    gt_saturating_sub(exposed->ns, left_ns + (uint64_t)pinning_ns),
                                .example = exposed->example,
                                .own_remedy = subject->framework == GT_FRAMEWORK_PYTORCH &&
                                                      goes_to_host(source->direction)
                                                  ? pytorch_download_remedy
                                                  : NULL},
            source->direction,
            "%" PRIu64
            " %s copies of pageable memory move %s at %.1f GB/s; pinned ones %s %.0f GB/s.",
            exposed->count, gt_direction_name(source->direction), gt_size_of(source->bytes).text,
            (double)source->bytes / (double)source->ns,
            is_measured ? "in this run reach" : "usually reach about", rate);
    }
    return left_ns;
}

static void report_no_overlap(struct gt_subject *subject, const struct source *source,
                              uint64_t exposed_ns) {
    uint64_t kernel_ns = source->last_kernel_ns - source->first_kernel_ns;
    uint64_t hidden_ns = source->ns - source->exposed.ns;
    if (source->rounds.count >= GT_LOOP_ROUNDS && 2 * source->independent > source->exposed.count &&
        2 * source->in_line > source->exposed.count &&
        hidden_ns < gt_min(source->ns, kernel_ns) / 4) {
        gt_report_finding(
            subject,
            (struct gt_finding){.kind = &gt_no_overlap,
                                .site = source->site,
                                .count = source->exposed.count,
                                .bytes = source->bytes,
                                .gain_ns = gt_min(exposed_ns, kernel_ns - hidden_ns),
                                .example = source->exposed.example},
            gt_hash_mix(source->direction, source->host_kind),
            "%" PRIu64
            " %s copies take %s while no kernel runs, and the kernels between them take %s.",
            source->exposed.count, gt_direction_name(source->direction),
            gt_duration_of(source->exposed.ns).text, gt_duration_of(kernel_ns).text);
    }
}

static void finish(void *state, struct gt_subject *subject) {
    struct state *self = state;
    size_t position = 0;
    for (struct source *source; (source = gt_next_item(&self->sources, &position));) {
        report_trips(subject, source);
    }
    position = 0;
    for (const struct source *source; (source = gt_next_item(&self->sources, &position));) {
        if (!source->is_needless) {
            report_no_overlap(subject, source, report_pageable(self, subject, source));
        }
    }
    gt_idmap_clear(&self->sources, free);
    gt_idmap_clear(&self->streams, free);
    gt_idmap_clear(&self->returned, free);
}

static const struct gt_rule rule = {
    .state_bytes = sizeof(struct state), .op_starts = add_op, .ends = add_copy, .finish = finish};
