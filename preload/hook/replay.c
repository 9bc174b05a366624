#include "preload/hook/replay.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "preload/base/config.h"
#include "preload/base/log.h"
#include "preload/hook/replay_filter.h"
#include "preload/hook/replay_status.h"
#include "preload/timing/control.h"

enum {
    /* For other threads to leave their calls. One may be waiting for this very launch. */
    MOST_WAIT_SECONDS = 60,
    /* For earlier work to end, while another thread is held. It may be waiting for that thread. */
    MOST_SETTLE_SECONDS = 15,
};

enum stage {
    NOT_SETTLING,
    SETTLING,
    ABANDONED
};

static pthread_rwlock_t gpu = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static _Atomic enum stage settling;
static _Atomic uint64_t settling_since_ns;

/* These belong to the thread that has the GPU alone. */
static uint64_t done_count;
static int cancel_state, run_fd = -1;
static struct gt_context *held;

static struct timespec seconds_from_now(time_t seconds) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += seconds;
    return deadline;
}

static bool abandons_settling(void) {
    enum stage expected = SETTLING;
    if (settling == SETTLING &&
        gt_now_ns() > settling_since_ns + MOST_SETTLE_SECONDS * UINT64_C(1000000000) &&
        atomic_compare_exchange_strong(&settling, &expected, ABANDONED)) {
        gt_replay_give_up(
            "the work before a chosen launch did not end while other threads were held, and may "
            "need them; choose other launches with -k or -s");
    }
    return settling == ABANDONED;
}

static bool share_gpu(void) {
    int result = pthread_rwlock_tryrdlock(&gpu);
    while ((result == EBUSY || result == ETIMEDOUT) && !abandons_settling()) {
        const struct timespec deadline = seconds_from_now(1);
        result = pthread_rwlock_timedrdlock(&gpu, &deadline);
    }
    return !result;
}

/* A wait queues nothing, and may last until some later launch. */
GT_COLD void gt_replay_enter(struct gt_hook_call *c) {
    enum gt_call_kind kind = c->entry->kind;
    if (gt_replay_is_over() || kind == GT_CALL_SYNC || kind == GT_CALL_QUERY) {
        return;
    }
    if (c->entry->api->profiler) {
        c->claim = share_gpu() ? GT_CLAIM_SHARED : GT_CLAIM_NONE;
    } else if (kind == GT_CALL_LAUNCH) {
        gt_replay_give_up("this is a HIP program, and gtrace reads only NVIDIA's; use `rocprofv3 "
                          "--pmc` or rocprof-compute for AMD's");
    }
}

GT_COLD void gt_replay_leave(struct gt_hook_call *c) {
    if (c->claim) {
        c->claim = GT_CLAIM_NONE;
        pthread_rwlock_unlock(&gpu);
    }
}

static bool take_gpu_alone(struct gt_hook_call *c) {
    const struct timespec deadline = seconds_from_now(MOST_WAIT_SECONDS);
    gt_replay_leave(c);
    if (pthread_rwlock_timedwrlock(&gpu, &deadline)) {
        gt_replay_give_up(
            "another thread stayed in one GPU call for a minute, and a kernel must be "
            "replayed alone; choose other launches with -k or -s");
        return false;
    }
    c->claim = GT_CLAIM_SHARED; /* until there is a replay to end */
    return true;
}

/* A GPU's counters serve one process at a time, so those of a run take turns. */
static void take_turn_in_run(void) {
    const char *path = gt_config_launcher_file();
    run_fd = *path ? open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
    while (run_fd >= 0 && flock(run_fd, LOCK_EX) != 0 && errno == EINTR) {
    }
}

/* A child that was forked meanwhile shares the lock, so closing would not be enough. */
static void let_go(void) {
    if (run_fd >= 0) {
        flock(run_fd, LOCK_UN);
        close(run_fd);
    }
    gt_timing_release(held);
    pthread_setcancelstate(cancel_state, NULL);
}

static void count_done(void) {
    if (gt_replay_filter_is_complete(++done_count)) {
        gt_replay_finish();
    }
}

/* Waiting for the GPU would ruin a capture. */
static bool is_capturing(const struct gt_api *api) {
    static _Atomic bool logged;
    bool captures = api->captures > 0;
    if (captures && !atomic_exchange(&logged, true)) {
        gt_log("launches are not measured while a graph is being captured");
    }
    return captures;
}

static bool settle(const struct gt_api *api, const struct gt_context *context) {
    enum stage expected = SETTLING;
    settling_since_ns = gt_now_ns();
    settling = SETTLING;
    bool settled = api->profiler->settle(context);
    return atomic_compare_exchange_strong(&settling, &expected, NOT_SETTLING) && settled;
}

/* Earlier work may be waiting for another process's, so it ends before this one takes its turn. */
static bool start(const struct gt_api *api, struct gt_context *context, const void *kernel) {
    if (gt_replay_is_over() || is_capturing(api) || !settle(api, context)) {
        return false;
    }
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    gt_timing_hold(held = context, false, 0);
    take_turn_in_run();
    if (!api->profiler->start(context, gt_replay_filter_sections(), kernel)) {
        let_go();
        return false;
    }
    return true;
}

GT_COLD bool gt_replay_begin(struct gt_hook_call *c, struct gt_stream *stream, const void *kernel) {
    const struct gt_api *api = c->entry->api;
    if (!kernel || c->record.muted || is_capturing(api) || api->is_captured(stream) ||
        !gt_replay_filter_takes(c->launch.kernel, kernel, api->profiler->name_of)) {
        return false;
    }
    if (!take_gpu_alone(c) || !start(api, stream->context, kernel)) {
        if (c->claim) {
            count_done();
        }
        c->record.start_ns = gt_now_ns();
        return false;
    }
    c->claim = GT_CLAIM_ALONE;
    c->request.flags = GT_WORK_STARTS_IN_CALL | GT_WORK_ENDS_IN_CALL;
    gt_timer_begin(&c->timer, stream, GT_UNTIMED_REPLAYED, &c->record, &c->request);
    return true;
}

static void put(const struct gt_hook_call *c, const struct gt_record *record) {
    if (!gt_queue_put(c->record.thread->queue, c->record.end_ns, record, 1)) {
        gt_queue_count_loss();
    }
}

/* They come before the call, so that a reader knows by then to leave its time out. */
static void put_counts(const struct gt_hook_call *c, const struct gt_counts *counts) {
    uint64_t call = c->record.id;
    put(c,
        &(struct gt_record){GT_REC_REPLAY, .replay = {call, counts->passes,
                                                      gt_replay_filter_sections(), counts->count}});
    for (size_t i = 0; i < counts->count; i++) {
        struct gt_record record = {GT_REC_VALUE, .value = {call, counts->metrics[i], 0}};
        memcpy(&record.value.bits, &counts->values[i], sizeof record.value.bits);
        put(c, &record);
    }
}

GT_COLD void gt_replay_end(struct gt_hook_call *c) {
    struct gt_counts counts = c->entry->api->profiler->stop(held, !c->result);
    if (!c->result) {
        int program_errno = c->record.saved_errno;
        gt_call_record_stop(&c->record);
        c->record.saved_errno = program_errno;
        gt_call_record_add_stack(&c->record);
        put_counts(c, &counts);
    }
    count_done();
    let_go();
}
