#include "preload/hook/nccl_call.h"

#include <errno.h>

#include "preload/base/config.h"
#include "preload/collectives/batches.h"
#include "preload/collectives/captured.h"
#include "preload/hook/abandon.h"
#include "preload/hook/backend.h"
#include "preload/hook/origin.h"
#include "preload/process/lifecycle.h"
#include "preload/python/interpreter.h"
#include "preload/record/window.h"
#include "preload/stack/known_stacks.h"

#define POLL_RECORD_NS (250 * GT_MS)
#define POLL_GAP_NS (1000 * GT_MS) /* a thread that polls less often is not waiting */

enum {
    ABANDONED = -1 /* the result of a call that its thread left without returning */
};

struct gt_nccl_group {
    gt_nccl_query *library;
    unsigned depth;
};

/* A thread's wait for a non-blocking communicator, which has answered ncclInProgress each time. */
struct polling {
    const void *handle; /* NULL if there is no wait */
    uint64_t start_ns, polled_ns, recorded_ns;
};

static GT_THREAD_LOCAL struct polling polling;
static GT_THREAD_LOCAL struct gt_nccl_call *current;
static GT_THREAD_LOCAL struct gt_nccl_group groups[GT_NCCL_COPIES];

bool gt_nccl_is_nested(void) {
    return current || gt_reentry_depth;
}

static uint64_t result_id(int code) {
    static const char *const names[] = {
        NULL,
        "ncclUnhandledCudaError",
        "ncclSystemError",
        "ncclInternalError",
        "ncclInvalidArgument",
        "ncclInvalidUsage",
        "ncclRemoteError",
        "ncclInProgress",
        "ncclTimeout",
    };
    static _Atomic uint64_t ids[sizeof names / sizeof *names];
    bool is_known = (size_t)code < sizeof names / sizeof *names;
    if (code == GT_NCCL_SUCCESS || code == ABANDONED) {
        return code ? gt_abandoned_result() : 0;
    }
    struct gt_record record = {
        GT_REC_RESULT,
        .result = {.code = (uint32_t)code,
                   .meaning = code == GT_NCCL_IN_PROGRESS ? GT_MEANS_ANSWER : GT_MEANS_ERROR,
                   .name = gt_text_of(is_known ? names[code] : "unknown NCCL error")}};
    return is_known ? gt_define_once(&ids[code], &record) : gt_define(&record);
}

static uint64_t error_id(int code) {
    return code == GT_NCCL_IN_PROGRESS ? 0 : result_id(code);
}

static struct gt_api *api_of(enum gt_vendor vendor) {
    const struct gt_backend *const *backend = gt_backends;
    while (*backend && (*backend)->api->vendor != vendor) {
        backend++;
    }
    return *backend ? (*backend)->api : NULL;
}

/* A call that makes a communicator may hang before its first call of the driver. The child of a
 * process that had a trace cannot use the GPU, and the locks of collectives/ may be held there. */
static bool admit(enum gt_nccl_role role) {
    return !gt_lifecycle_inherited() &&
           (gt_phase == GT_PHASE_RECORDING ||
            (gt_phase == GT_PHASE_DORMANT && role == GT_NCCL_MAKES && gt_api_begin_trace()));
}

/* A call from Python needs no native stack, which would differ as the interpreter warms up. */
static void add_place(struct gt_nccl_call *c) {
    c->record.origin = gt_origin_current(c->thread);
    if (gt_config.backtrace == GT_BACKTRACE_ALL ||
        (gt_config.backtrace == GT_BACKTRACE_AUTO && !(c->record.origin && gt_python_find()))) {
        gt_known_stacks_check();
        c->record.stack = gt_known_stacks_take();
    }
}

static void begin_record(struct gt_nccl_call *c) {
    uint64_t now_ns = gt_now_ns();
    c->is_muted = now_ns >= GT_LOAD_RELAXED(gt_window.open_until_ns) && !gt_window_poll(now_ns);
    c->record.thread = c->thread->id;
    c->record.function = c->target->function_id;
    c->record.start_ns = now_ns;
    if (!c->record.function) {
        c->record.function = gt_define_once(
            &c->target->function_id,
            &(struct gt_record){GT_REC_FUNCTION, .function = {.vendor = c->target->vendor,
                                                              .layer = GT_LAYER_COLLECTIVES,
                                                              .name = gt_text_of(c->name)}});
    }
    if (!c->is_muted && c->role != GT_NCCL_STARTS_GROUP) {
        add_place(c);
        c->record.start_ns = gt_now_ns();
    }
}

static void abandon(void *call) {
    struct gt_nccl_call *c = call;
    if (current == c) {
        gt_nccl_returned(c, ABANDONED);
        gt_nccl_leave(c);
    }
}

void gt_nccl_unwind(void) {
    if (current) {
        gt_cleanup_pop(&current->cleanup, 1);
    }
}

/* A copy of the library is known by a function that interposers seldom replace. */
static struct gt_nccl_group *group_for(const struct gt_nccl_target *target) {
    struct gt_nccl_group *group = groups;
    while (group < groups + GT_NCCL_COPIES - 1 && group->library &&
           group->library != target->device) {
        group++;
    }
    group->library = target->device;
    return group;
}

bool gt_nccl_enter(struct gt_nccl_call *c, struct gt_nccl_target *target, const char *name,
                   enum gt_nccl_role role) {
    *c = (struct gt_nccl_call){.target = target, .name = name, .role = role, .saved_errno = errno};
    c->group = group_for(target);
    bool ends_group = role == GT_NCCL_ENDS_GROUP || role == GT_NCCL_SIMULATES_GROUP;
    c->group->depth += role == GT_NCCL_STARTS_GROUP;
    c->group->depth -= ends_group && c->group->depth;
    c->is_in_group = c->group->depth;
    c->is_launching = ends_group && !c->group->depth;
    c->api = api_of(target->vendor);
    c->thread = admit(role) ? gt_thread_current() : NULL;
    c->is_muted = true;
    c->record.id = gt_collectives_next_id();
    if (c->thread && role != GT_NCCL_POLLS) {
        polling.handle = NULL;
        begin_record(c);
    }
    return c->thread;
}

void gt_nccl_before_forward(struct gt_nccl_call *c) {
    if (c->thread && c->is_launching) {
        gt_batches_enter(c->group, c->communicator, !c->is_in_group);
        gt_api_watch_work(c->api, 1);
    }
    if (c->thread && !c->is_muted) {
        gt_buffer_open_outer_call(c->thread->queue->buffer, &c->record);
    }
    gt_cleanup_push(&c->cleanup, abandon, c);
    current = c;
    gt_reentry_depth--;
    errno = c->saved_errno;
}

/* Another thread may queue the work of a non-blocking communicator at any time. */
static void watch_other_threads(struct gt_api *api) {
    static _Atomic bool is_watched[GT_VENDOR_HIP + 1];
    if (api && !is_watched[api->vendor] && !atomic_exchange(&is_watched[api->vendor], true)) {
        gt_api_watch_work(api, 1);
    }
}

static void meet_made_in_group(const struct gt_nccl_call *c) {
    struct gt_communicator_facts facts;
    for (void *handle; (handle = gt_communicators_take_arrived(c->group));) {
        if (c->role == GT_NCCL_ENDS_GROUP && c->result == GT_NCCL_SUCCESS) {
            gt_nccl_describe(c, handle, &facts);
        }
    }
}

bool gt_nccl_returned(struct gt_nccl_call *c, int result) {
    c->saved_errno = errno;
    c->result = result;
    gt_reentry_depth++;
    if (current != c) {
        c->thread = NULL; /* a library of coroutines has jumped back into an abandoned call */
        return false;
    }
    current = NULL;
    if (result != ABANDONED) {
        gt_cleanup_pop(&c->cleanup, 0);
    }
    if (gt_lifecycle_inherited()) {
        c->thread = NULL; /* the call has forked */
    }
    if (!c->thread) {
        return false;
    }
    c->record.duration_ns = gt_now_ns() - c->record.start_ns;
    c->record.result = c->is_muted ? 0 : result_id(result);
    if (c->is_launching) {
        if (result == GT_NCCL_IN_PROGRESS) {
            watch_other_threads(c->api);
        }
        bool drops = c->role == GT_NCCL_SIMULATES_GROUP;
        gt_batches_leave(c->thread, error_id(drops ? ABANDONED : result),
                         result == GT_NCCL_IN_PROGRESS && !drops);
        gt_api_watch_work(c->api, -1);
    }
    if (c->is_launching && c->role != GT_NCCL_COLLECTIVE) {
        meet_made_in_group(c);
    }
    return result == GT_NCCL_SUCCESS || result == GT_NCCL_IN_PROGRESS;
}

int gt_nccl_leave(struct gt_nccl_call *c) {
    if (c->thread && !c->is_muted) {
        struct gt_queue *queue = c->thread->queue;
        if (!gt_queue_put(queue, gt_now_ns(),
                          &(struct gt_record){GT_REC_COLLECTIVE_CALL, .collective_call = c->record},
                          1)) {
            queue->buffer->lost++;
        }
        gt_buffer_close_outer_call(queue->buffer);
    }
    gt_reentry_depth--;
    errno = c->saved_errno;
    return c->result;
}

static void meet_arrived(void) {
    while (gt_communicators_take_arrived(NULL)) {
    }
}

bool gt_nccl_describe(const struct gt_nccl_call *c, void *handle,
                      struct gt_communicator_facts *facts) {
    int ranks = 0;
    int rank = 0;
    int version = 0;
    if (!gt_communicators_get(handle, facts) && handle) {
        meet_arrived();
        gt_communicators_get(handle, facts);
    }
    if (facts->record.id || !handle || c->target->count(handle, &ranks) != GT_NCCL_SUCCESS ||
        c->target->user_rank(handle, &rank) != GT_NCCL_SUCCESS || rank < 0 || rank >= ranks) {
        return facts->record.id;
    }
    c->target->version(&version);
    facts->record.ranks = (uint64_t)ranks;
    facts->record.rank = (uint64_t)rank;
    facts->record.vendor = c->target->vendor;
    facts->record.version = (uint32_t)version;
    gt_communicators_complete(handle, facts);
    return facts->record.id;
}

/* The legacy stream is never captured. Any other that is captured is known to gtrace. */
static bool is_captured(const struct gt_nccl_call *c, uint64_t handle) {
    struct gt_api *api = c->api;
    if (handle <= 1 || !api || !api->usable || (api->captures <= 0 && !api->may_hide_captures)) {
        return false;
    }
    struct gt_hook_call call = {.entry = &(struct gt_entry){.api = api},
                                .record.thread = c->thread};
    if (api->entered) {
        api->entered();
    }
    const struct gt_stream *stream = api->known_stream(&call, (void *)(uintptr_t)handle);
    return stream && api->is_captured(stream);
}

void gt_nccl_collective(struct gt_nccl_call *c, void *handle, struct gt_rec_collective record) {
    struct gt_communicator_facts facts;
    int device = 0;
    if (!gt_nccl_describe(c, handle, &facts)) {
        return;
    }
    if (gt_is_default_stream(record.stream) && !facts.device_plus_1 &&
        c->target->device(handle, &device) == GT_NCCL_SUCCESS) {
        facts.device_plus_1 = (unsigned)device + 1;
        gt_communicators_complete(handle, &facts);
    }
    if (facts.is_nonblocking) {
        watch_other_threads(c->api);
    }
    struct gt_new_collective added = {record, &facts, c->group, is_captured(c, record.stream),
                                      c->is_muted};
    if (added.is_captured && c->is_muted) {
        add_place(c); /* the graph may be launched inside the window */
    }
    added.record.id = c->record.id;
    added.record.communicator = c->communicator = facts.record.id;
    added.record.thread = c->record.thread;
    added.record.function = c->record.function;
    added.record.start_ns = c->record.start_ns;
    added.record.stack = c->record.stack;
    added.record.origin = c->record.origin;
    c->is_launching = true;
    gt_batches_add(c->thread, &added);
}

/* A long wait is recorded again and again, as one call from its first poll to its latest. An open
 * call would not do, since nothing tells gtrace that the program has stopped polling. */
static void record_wait(struct gt_nccl_call *c, const void *handle, int state) {
    bool goes_on = state == GT_NCCL_IN_PROGRESS;
    uint64_t now_ns = gt_now_ns();
    if (!polling.handle || now_ns - polling.polled_ns > POLL_GAP_NS) {
        polling = (struct polling){goes_on ? handle : NULL, now_ns, now_ns, now_ns};
    }
    if (polling.handle != handle) {
        return;
    }
    polling.polled_ns = now_ns;
    polling.handle = goes_on ? handle : NULL;
    if (goes_on ? now_ns - polling.recorded_ns >= POLL_RECORD_NS
                : polling.recorded_ns != polling.start_ns) {
        begin_record(c);
        c->record.start_ns = polling.start_ns;
        c->record.duration_ns = now_ns - polling.start_ns;
        c->record.result = c->is_muted ? 0 : result_id(state);
        polling.recorded_ns = now_ns;
    }
}

/* A program polls either a new communicator or its parent. An unknown one may be ending. */
void gt_nccl_polled(struct gt_nccl_call *c, void *handle, int state) {
    struct gt_communicator_facts facts;
    record_wait(c, handle, state);
    if (state == GT_NCCL_SUCCESS) {
        meet_arrived();
    }
    if (state == GT_NCCL_IN_PROGRESS || !gt_communicators_get(handle, &facts)) {
        return;
    }
    if (facts.record.id) {
        gt_batches_finish(c->thread, facts.record.id, c->record.id, error_id(state));
    } else if (state == GT_NCCL_SUCCESS) {
        gt_nccl_describe(c, handle, &facts);
    }
}

void gt_nccl_end_communicator(const struct gt_nccl_call *c, void *handle) {
    struct gt_communicator_facts facts;
    meet_arrived();
    if (gt_communicators_get(handle, &facts)) {
        gt_batches_drop(c->thread, facts.record.id);
        gt_communicators_end(handle);
    }
}
