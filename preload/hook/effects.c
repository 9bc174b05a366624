#include "preload/hook/effects.h"

#include <stdlib.h>

#include "formats/util/hash.h"
#include "preload/base/config.h"
#include "preload/collectives/captured.h"
#include "preload/gpu/teardown.h"
#include "preload/hook/kernels.h"
#include "preload/timing/control.h"
#include "preload/timing/idle.h"

struct gt_rec_copy gt_copy_between(struct gt_operand to, struct gt_operand from, uint64_t bytes) {
    return (struct gt_rec_copy){.bytes = bytes,
                                .from_kind = from.kind,
                                .to_kind = to.kind,
                                .from = from.address,
                                .to = to.address,
                                .from_device_plus_1 = from.device_plus_1,
                                .to_device_plus_1 = to.device_plus_1};
}

static bool on_device(uint64_t kind) {
    return kind == GT_MEMORY_DEVICE || kind == GT_MEMORY_ARRAY;
}

bool gt_copy_is_within_device(const struct gt_rec_copy *copy) {
    return on_device(copy->from_kind) && on_device(copy->to_kind) &&
           (!copy->from_device_plus_1 || !copy->to_device_plus_1 ||
            copy->from_device_plus_1 == copy->to_device_plus_1);
}

void gt_hook_queue_copy(struct gt_hook_call *c, struct gt_operand to, struct gt_operand from,
                        uint64_t bytes, void *stream, bool blocking_call) {
    c->copy = gt_copy_between(to, from, bytes);
    c->request.key = gt_hash_mix(gt_hash_mix(bytes, to.kind), from.kind);
    if (blocking_call || !on_device(from.kind) || !on_device(to.kind)) {
        gt_hook_add_stack(c);
    }
    gt_hook_queue(c, stream, c->entry->api->copy_flags(&c->copy, blocking_call), bytes > 0);
}

void gt_hook_queue_fill(struct gt_hook_call *c, struct gt_operand to, uint64_t bytes, void *stream,
                        uint64_t flags) {
    c->copy = gt_copy_between(to, to, bytes);
    c->request.key = bytes;
    gt_hook_queue(c, stream, flags, bytes > 0);
}

static void note_wait(const struct gt_hook_call *c) {
    if (GT_LOAD_RELAXED(gt_config.mode) == GT_MODE_SAMPLED) {
        gt_sampler_note_wait(c->record.id, c->record.start_ns, c->record.end_ns);
    }
}

void gt_hook_add_copy(struct gt_hook_call *c) {
    struct gt_record *record = gt_hook_add_operation(c, GT_REC_COPY);
    if (record) {
        record->copy = c->copy;
        record->copy.call = c->record.id;
    }
    /* A copy to the host may be how the program waits for its results. */
    if (record && c->request.may_block && !on_device(c->copy.to_kind)) {
        note_wait(c);
    }
}

void gt_hook_add_fill(struct gt_hook_call *c, uint64_t value) {
    struct gt_record *record = gt_hook_add_operation(c, GT_REC_FILL);
    if (record) {
        record->fill = (struct gt_rec_fill){.call = c->record.id,
                                            .bytes = c->copy.bytes,
                                            .kind = c->copy.to_kind,
                                            .address = c->copy.to,
                                            .value = value};
    }
}

void gt_hook_queue_batch(struct gt_hook_call *c, struct gt_batch batch, void *stream) {
    uint64_t flags = 0;
    uint64_t operations = 0;
    gt_hook_add_stack(c);
    for (size_t i = 0; i < batch.count; i++) {
        struct gt_rec_copy copy = batch.copy_at(&batch, i, false);
        flags |= c->entry->api->copy_flags(&copy, false) & GT_WORK_STARTS_IN_CALL;
        operations += copy.bytes > 0;
        c->request.key = gt_hash_mix(c->request.key, copy.bytes);
    }
    gt_hook_queue(c, stream, flags, operations);
}

void gt_hook_add_batch(struct gt_hook_call *c, struct gt_batch batch) {
    for (size_t i = 0; c->work != GT_HOOK_NO_WORK && i < batch.count; i++) {
        c->copy = batch.copy_at(&batch, i, true);
        if (c->copy.bytes) {
            gt_hook_add_copy(c);
        }
    }
}

void gt_hook_add_prefetch(struct gt_hook_call *c, uint64_t address, uint64_t bytes, int device) {
    struct gt_record *record = gt_hook_add_operation(c, GT_REC_PREFETCH);
    if (record) {
        record->prefetch =
            (struct gt_rec_prefetch){.call = c->record.id,
                                     .bytes = bytes,
                                     .address = address,
                                     .device_plus_1 = device >= 0 ? (uint64_t)device + 1 : 0};
    }
}

void gt_hook_add_graph(struct gt_hook_call *c, const void *graph, uint64_t plan,
                       enum gt_node_timing node_timing) {
    struct gt_record *record = gt_hook_add_operation(c, GT_REC_GRAPH);
    if (record) {
        gt_captured_launched(plan, &c->record);
        record->graph = (struct gt_rec_graph){.call = c->record.id,
                                              .handle = (uintptr_t)graph,
                                              .plan = plan,
                                              .node_timing = node_timing};
    }
}

/* Returns the stream that the call used, or NULL if that stream is part of a graph capture or
 * cannot be tracked. */
static struct gt_stream *uncaptured_stream(struct gt_hook_call *c, void *stream) {
    struct gt_stream *valid = c->entry->api->valid_stream(c, stream);
    return valid && !c->entry->api->is_captured(valid) ? valid : NULL;
}

static uint64_t id_of_stream(struct gt_hook_call *c, void *stream) {
    struct gt_stream *valid = c->entry->api->valid_stream(c, stream);
    return valid ? valid->id : 0;
}

void gt_hook_add_alloc(struct gt_hook_call *c, enum gt_memory_kind kind, uint64_t address,
                       uint64_t bytes, const struct gt_context *context) {
    if (address) {
        gt_call_record_add(&c->record, GT_REC_ALLOC)->alloc =
            (struct gt_rec_alloc){.call = c->record.id,
                                  .kind = kind,
                                  .address = address,
                                  .bytes = bytes,
                                  .context = context ? context->id : 0,
                                  .device_plus_1 = context ? context->device->ordinal + 1 : 0};
    }
}

void gt_hook_add_free(struct gt_hook_call *c, enum gt_memory_kind kind, uint64_t address,
                      uint64_t bytes) {
    if (address) {
        gt_call_record_add(&c->record, GT_REC_FREE)->free = (struct gt_rec_free){
            .call = c->record.id, .kind = kind, .address = address, .bytes = bytes};
    }
}

/* The allocation counts as taking time on its stream: to reuse a block, the driver may make this
 * stream wait for the stream that freed the block. */
void gt_hook_add_ordered_alloc(struct gt_hook_call *c, struct gt_operand operand, uint64_t bytes,
                               void *stream) {
    struct gt_stream *uncaptured = uncaptured_stream(c, stream);
    if (uncaptured && operand.address) {
        bool keeps_kind = operand.kind == GT_MEMORY_PINNED || operand.kind == GT_MEMORY_MANAGED;
        gt_timer_note_untimed(uncaptured, true);
        gt_call_record_add(&c->record, GT_REC_ALLOC)->alloc = (struct gt_rec_alloc){
            .call = c->record.id,
            .kind = keeps_kind ? operand.kind : GT_MEMORY_DEVICE,
            .address = operand.address,
            .bytes = bytes,
            .stream = uncaptured->id,
            .device_plus_1 = operand.device_plus_1 ? operand.device_plus_1
                                                   : uncaptured->context->device->ordinal + 1};
    }
}

void gt_hook_add_ordered_free(struct gt_hook_call *c, uint64_t address, void *stream) {
    struct gt_stream *uncaptured = uncaptured_stream(c, stream);
    if (uncaptured && address) {
        gt_timer_note_untimed(uncaptured, false);
        gt_call_record_add(&c->record, GT_REC_FREE)->free =
            (struct gt_rec_free){.call = c->record.id,
                                 .kind = GT_MEMORY_DEVICE,
                                 .address = address,
                                 .stream = uncaptured->id};
    }
}

static uint64_t at_least_1(uint64_t extent) {
    return extent ? extent : 1;
}

uint64_t gt_array_elements(uint64_t width, uint64_t height, uint64_t depth, bool layered,
                           unsigned levels) {
    uint64_t elements = 0;
    /* Stop at the level where every extent that halves has reached 0, even if `levels` is
     * larger. */
    uint64_t extent_bits = width | height | (layered ? 0 : depth);
    for (unsigned level = 0; level < at_least_1(levels) && level < 64 && extent_bits >> level;
         level++) {
        elements += at_least_1(width >> level) * at_least_1(height >> level) *
                    at_least_1(layered ? depth : depth >> level);
    }
    return elements;
}

void gt_hook_add_wait(struct gt_hook_call *c, void *stream, enum gt_wait_kind kind,
                      uint64_t handle) {
    struct gt_stream *uncaptured = uncaptured_stream(c, stream);
    if (uncaptured) {
        gt_timer_note_untimed(uncaptured, true);
        gt_idle_note_hold(uncaptured, kind == GT_WAIT_EVENT ? (const void *)handle : NULL);
        gt_call_record_add(&c->record, GT_REC_WAIT)->wait = (struct gt_rec_wait){
            .call = c->record.id, .stream = uncaptured->id, .kind = kind, .handle = handle};
    }
}

void gt_hook_add_signal(struct gt_hook_call *c, void *stream, const void *event) {
    struct gt_stream *uncaptured = uncaptured_stream(c, stream);
    if (uncaptured) {
        gt_timer_note_untimed(uncaptured, false);
        gt_idle_note_event(uncaptured, event);
        gt_call_record_add(&c->record, GT_REC_SIGNAL)->signal = (struct gt_rec_signal){
            .call = c->record.id, .stream = uncaptured->id, .event = (uintptr_t)event};
    }
}

static void add_sync(struct gt_hook_call *c, uint64_t context, uint64_t stream, const void *event) {
    gt_call_record_add(&c->record, GT_REC_SYNC)->sync = (struct gt_rec_sync){
        .call = c->record.id, .context = context, .stream = stream, .event = (uintptr_t)event};
    if (c->entry->kind == GT_CALL_SYNC) {
        note_wait(c);
    }
}

void gt_hook_add_stream_sync(struct gt_hook_call *c, void *stream) {
    struct gt_stream *valid = c->entry->api->valid_stream(c, stream);
    add_sync(c, 0, valid ? valid->id : 0, NULL);
    if (valid) {
        gt_idle_note_stream_wait(valid, c->record.start_ns);
    }
}

void gt_hook_add_event_sync(struct gt_hook_call *c, const void *event) {
    add_sync(c, 0, 0, event);
}

void gt_hook_add_context_sync(struct gt_hook_call *c, struct gt_context *context) {
    add_sync(c, context ? context->id : 0, 0, NULL);
    if (context) {
        gt_idle_note_context_wait(context, c->record.start_ns);
    }
}

void gt_hook_add_lifetime(struct gt_hook_call *c, enum gt_object object, bool ended,
                          const void *handle, uint64_t definition) {
    gt_call_record_add(&c->record, GT_REC_LIFE)->life =
        (struct gt_rec_life){.call = c->record.id,
                             .object = object,
                             .ended = ended,
                             .handle = (uintptr_t)handle,
                             .definition = definition};
}

void gt_hook_add_stream(struct gt_hook_call *c, void *stream) {
    /* An earlier stream with this handle may have been destroyed by a call that gtrace did not
     * see. */
    gt_stream_end(stream);
    gt_hook_add_lifetime(c, GT_OBJECT_STREAM, false, stream, id_of_stream(c, stream));
}

/* The count stays at 0 if a capture ends whose beginning gtrace did not see. */
void gt_hook_add_capture(struct gt_hook_call *c, void *stream, bool ended) {
    _Atomic long *captures = &c->entry->api->captures;
    int change = ended ? -1 : 1;
    long count = *captures;
    while (count + change >= 0 && !atomic_compare_exchange_weak(captures, &count, count + change)) {
    }
    gt_api_watch_work(c->entry->api, count + change >= 0 ? change : 0);
    struct gt_stream *valid = c->entry->api->valid_stream(c, stream);
    gt_hook_add_lifetime(c, GT_OBJECT_CAPTURE, ended, stream, valid ? valid->id : 0);
    /* A stream that is kept for captures may never be waited for. */
    if (valid && ended) {
        gt_idle_check_stream(valid);
    }
}

void gt_hook_hold(struct gt_hook_call *c, struct gt_context *context, bool drain,
                  uint64_t deadline_ns) {
    struct gt_context **held =
        reallocarray(c->held, c->held_count + 1, sizeof(struct gt_context *));
    gt_timing_hold(context, drain, deadline_ns);
    if (!held) {
        /* There is no memory to remember the hold, so it cannot be released later. End the
         * gt_context and release it now instead. If the driver's context survives the call, gtrace
         * creates another gt_context at its next use. */
        gt_context_end(context);
        gt_timing_release(context);
        return;
    }
    held[c->held_count++] = context;
    c->held = held;
    c->finally = gt_hook_release_held;
}

void gt_hook_release_held(struct gt_hook_call *c) {
    for (size_t i = 0; i < c->held_count; i++) {
        gt_timing_release(c->held[i]);
    }
    free(c->held);
    if (c->locked) {
        gt_unlock(c->locked);
    }
}

void gt_hook_end_context(struct gt_hook_call *c, struct gt_context *context) {
    const void *handle = context->handle;
    uint64_t id = gt_context_end(context);
    if (id) {
        gt_kernels_forget(handle);
        gt_hook_add_lifetime(c, GT_OBJECT_CONTEXT, true, handle, id);
    }
}

void gt_hook_end_held(struct gt_hook_call *c) {
    for (size_t i = 0; i < c->held_count; i++) {
        gt_hook_end_context(c, c->held[i]);
    }
}
