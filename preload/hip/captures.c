#include "preload/hip/captures.h"

#include "formats/util/idmap.h"
#include "preload/hip/streams.h"
#include "preload/timing/control.h"

#define DEFERRAL_NS (5 * GT_SECOND)

static _Atomic unsigned deferrers;
static struct gt_lock lock;
static struct gt_idmap open_captures; /* the context of each, by its stream's id */
static size_t beginning;              /* calls that may be about to add one */
static _Atomic size_t count;          /* of both */

bool gt_hip_captures_none(void) {
    return count == 0;
}

bool gt_hip_captures_defer(void) {
    deferrers++;
    return count == 0;
}

void gt_hip_captures_allow(void) {
    deferrers--;
}

static void count_and_unlock(void) {
    count = open_captures.count + beginning;
    gt_unlock(&lock);
}

static void remove_capture(uint64_t stream_id) {
    gt_lock(&lock);
    gt_idmap_take(&open_captures, stream_id);
    count_and_unlock();
}

void gt_hip_captures_over(const struct gt_stream *stream) {
    remove_capture(stream->id);
}

static void finish_beginning(struct gt_hook_call *c) {
    struct gt_stream *stream = c->result == hipSuccess ? gt_hip_stream_valid(c, c->stream) : NULL;
    gt_lock(&lock);
    /* One that cannot be remembered counts as open for ever: untimed work does no harm. */
    if (c->result != hipSuccess ||
        (stream && gt_idmap_put(&open_captures, stream->id, stream->context))) {
        beginning--;
    }
    count_and_unlock();
}

void gt_hip_captures_begin(struct gt_hook_call *c, void *stream) {
    gt_hip_stream_known(c, stream); /* a device's first use calibrates it, which cannot wait */
    gt_lock(&lock);
    beginning++;
    count_and_unlock();
    for (uint64_t until = gt_now_ns() + DEFERRAL_NS; deferrers && gt_now_ns() < until;) {
        gt_sleep_ns(GT_MS);
    }
    for (struct gt_context *context = gt_context_newest(); context; context = context->older) {
        if (context->handle && context->device->vendor == GT_VENDOR_HIP) {
            gt_timing_hold(context, false, 0);
            gt_timing_release(context);
        }
    }
    c->stream = stream;
    c->finally = finish_beginning;
}

/* One that was invalidated ends all the same. After any other failure it may still be open. */
static void finish_ending(struct gt_hook_call *c) {
    if (c->result == hipSuccess || c->result == hipErrorStreamCaptureInvalidated) {
        remove_capture(c->stream_id);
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
    gt_lock(&lock);
    gt_idmap_remove_if(&open_captures, is_in, (void *)context);
    count_and_unlock();
}
