#include "preload/hip/captures.h"

#include "formats/util/idmap.h"
#include "preload/timing/control.h"

/* The longest that a capture waits for gt_hip_captures_allow. */
#define DEFERRAL_NS (5 * GT_SECOND)

static _Atomic unsigned deferrers; /* threads between gt_hip_captures_defer and _allow */
static struct gt_lock lock;
static struct gt_idmap open_captures; /* each capture's context, by its stream's id */
static size_t beginning;              /* captures that are announced but not in the table */
static _Atomic size_t count; /* open_captures.count + beginning, readable without the lock */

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

void gt_hip_captures_announce(void) {
    gt_lock(&lock);
    beginning++;
    count_and_unlock();
    for (uint64_t until = gt_now_ns() + DEFERRAL_NS; deferrers && gt_now_ns() < until;) {
        gt_sleep_ns(GT_MS);
    }
    /* Hold each context for a moment, because gt_timing_hold waits for the poller to finish its
     * calls there. */
    for (struct gt_context *context = gt_context_newest(); context; context = context->older) {
        if (context->handle && context->device->vendor == GT_VENDOR_HIP) {
            gt_timing_hold(context, false, 0);
            gt_timing_release(context);
        }
    }
}

/* A capture that cannot be put in the table counts as open for ever. That only leaves work untimed,
 * whereas querying an event during the capture could make it fail. */
void gt_hip_captures_confirm(const struct gt_stream *stream) {
    gt_lock(&lock);
    if (stream && gt_idmap_put(&open_captures, stream->id, stream->context)) {
        beginning--;
    }
    count_and_unlock();
}

void gt_hip_captures_withdraw(void) {
    gt_lock(&lock);
    beginning--;
    count_and_unlock();
}

void gt_hip_captures_remove(uint64_t stream_id) {
    gt_lock(&lock);
    gt_idmap_take(&open_captures, stream_id);
    count_and_unlock();
}

static bool is_in(void *value, void *context) {
    return value == context;
}

void gt_hip_captures_forget(const struct gt_context *context) {
    gt_lock(&lock);
    gt_idmap_remove_if(&open_captures, is_in, (void *)context);
    count_and_unlock();
}
