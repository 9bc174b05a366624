#include "preload/hip/captures.h"

#include "formats/idmap.h"
#include "preload/core/poller.h"
#include "preload/hip/ops.h"
#include "preload/hip/streams.h"

static struct gt_lock lock;
static struct gt_idmap open_captures; /* the context of each, by its stream's id */
static size_t beginning;              /* calls that may be about to add one */
static _Atomic size_t count;          /* of both */

bool gt_hip_captures_none(void) {
    return count == 0;
}

bool gt_hip_captures_defer(void) {
    gt_lock(&lock);
    return count == 0;
}

void gt_hip_captures_allow(void) {
    count = open_captures.count + beginning;
    gt_unlock(&lock);
}

static void finish_beginning(struct gt_hook_call *c) {
    struct gt_stream *stream = c->result == hipSuccess ? gt_hip_stream_valid(c, c->stream) : NULL;
    gt_hip_captures_defer();
    /* One that cannot be remembered counts as open for ever: untimed work does no harm. */
    if (c->result != hipSuccess ||
        (stream && gt_idmap_put(&open_captures, stream->id, stream->context))) {
        beginning--;
    }
    gt_hip_captures_allow();
}

void gt_hip_captures_begin(struct gt_hook_call *c, void *stream) {
    gt_hip_stream_known(c, stream); /* a device's first use calibrates it, which cannot wait */
    gt_hip_captures_defer();
    beginning++;
    gt_hip_captures_allow();
    for (struct gt_context *context = gt_context_newest(); context; context = context->older) {
        if (context->handle && context->ops == &gt_hip_ops) {
            gt_poller_hold(context, false, 0);
            gt_poller_release(context);
        }
    }
    c->stream = stream;
    c->finally = finish_beginning;
}

/* A capture that went wrong ends all the same. */
static void finish_ending(struct gt_hook_call *c) {
    if (c->result == hipSuccess || c->result == hipErrorStreamCaptureInvalidated ||
        c->result == hipErrorStreamCaptureUnjoined) {
        gt_hip_captures_defer();
        gt_idmap_take(&open_captures, c->stream_id);
        gt_hip_captures_allow();
    }
}

void gt_hip_captures_end(struct gt_hook_call *c, void *stream) {
    struct gt_stream *known = count ? gt_hip_stream_known(c, stream) : NULL;
    if (known) {
        c->stream_id = known->id;
        c->finally = finish_ending;
    }
}

static bool is_in(void *value, void *context) {
    return value == context;
}

void gt_hip_captures_forget(const struct gt_context *context) {
    gt_hip_captures_defer();
    gt_idmap_remove_if(&open_captures, is_in, (void *)context);
    gt_hip_captures_allow();
}
