#include "preload/hook/capturing.h"

#include "preload/base/config.h"
#include "preload/collectives/batches.h"
#include "preload/hook/origin.h"
#include "preload/python/interpreter.h"
#include "preload/stack/known_stacks.h"

/* Rises whenever a capture may end. It is never 0, which a stream has that was never captured. */
static _Atomic uint64_t epoch = 1;

static bool wants_places(void) {
    return gt_config.backtrace != GT_BACKTRACE_NONE || gt_config.tracks_python ||
           gt_communicators_were_made();
}

static bool makes_placed_node(const struct gt_hook_call *c) {
    enum gt_call_kind kind = c->entry->kind;
    return (kind == GT_CALL_LAUNCH || kind == GT_CALL_COPY || kind == GT_CALL_FILL) &&
           wants_places();
}

/* The place is taken outside the recording window too, because the graph may be launched inside. A
 * call from Python needs no native stack, which would differ as the interpreter warms up. */
static struct gt_node_place place_of(const struct gt_hook_call *c, enum gt_node_kind kind) {
    struct gt_node_place place = {.kind = kind, .origin = c->record.records[0].call.origin};
    if (!place.origin && (c->record.muted || c->entry->kind == GT_CALL_OTHER)) {
        place.origin = gt_origin_current(c->record.thread);
    }
    if (gt_config.backtrace == GT_BACKTRACE_ALL ||
        (gt_config.backtrace == GT_BACKTRACE_AUTO && !(place.origin && gt_python_find()))) {
        place.stack = gt_known_stacks_take();
    }
    return place;
}

__attribute__((noinline)) bool gt_capturing_enter(struct gt_hook_call *c,
                                                  struct gt_stream *stream) {
    bool has_place = makes_placed_node(c);
    if (!(has_place && GT_LOAD_RELAXED(stream->capture_epoch) == GT_LOAD_RELAXED(epoch)) &&
        !c->entry->api->is_captured(stream)) {
        return false;
    }
    c->work = has_place ? GT_HOOK_WORK_CAPTURED : GT_HOOK_NO_WORK;
    if (has_place) {
        c->captured = stream;
        GT_STORE_RELAXED(stream->last_captured_call, c->record.id);
    }
    return true;
}

bool gt_capturing_leave(struct gt_hook_call *c, struct gt_stream *stream) {
    uint64_t epoch_before = GT_LOAD_RELAXED(epoch);
    struct gt_capture capture = {0};
    bool is_captured = makes_placed_node(c) ? c->entry->api->read_capture(stream, &capture)
                                            : c->entry->api->is_captured(stream);
    GT_STORE_RELAXED(stream->capture_epoch, capture.graph ? epoch_before : 0);
    if (!is_captured) {
        return false;
    }
    /* If another thread has queued on the stream meanwhile, each may have seen the other's node. */
    if (capture.graph && c->work == GT_HOOK_WORK_CAPTURED &&
        GT_LOAD_RELAXED(stream->last_captured_call) != c->record.id) {
        gt_node_places_distrust(capture.graph);
    } else if (capture.graph && capture.last_node) {
        struct gt_node_place place = place_of(c, c->entry->kind == GT_CALL_LAUNCH ? GT_NODE_KERNEL
                                                 : c->entry->kind == GT_CALL_COPY ? GT_NODE_COPY
                                                                                  : GT_NODE_FILL);
        place.capture_plus_1 = capture.id + 1;
        place.collectives = gt_batches_tie_node(stream);
        gt_node_places_set(capture.graph, capture.last_node, place);
    }
    c->work = GT_HOOK_NO_WORK;
    return true;
}

void gt_capturing_begun(struct gt_hook_call *c, void *stream, bool is_new_graph) {
    const struct gt_stream *valid = wants_places() ? c->entry->api->valid_stream(c, stream) : NULL;
    struct gt_capture capture = {0};
    if (!valid) {
        return;
    }
    gt_known_stacks_check();
    if (is_new_graph && c->entry->api->read_capture(valid, &capture) && capture.graph) {
        gt_node_places_begin(capture.graph, NULL);
    }
}

void gt_capturing_may_end(void) {
    epoch++;
}

void gt_capturing_add_node(struct gt_hook_call *c, const void *graph, const void *node,
                           enum gt_node_kind kind) {
    if (wants_places()) {
        gt_known_stacks_check();
        gt_node_places_set(graph, node, place_of(c, kind));
    }
}
