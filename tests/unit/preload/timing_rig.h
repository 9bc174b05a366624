/* Drives timing through timer.h and control.h, as a hook does, on a fake GPU. The real poller reads
 * the marks, one pass at a time. Calls have the ids 1, 2, 3 and so on. */
#ifndef GT_TESTS_UNIT_PRELOAD_TIMING_RIG_H
#define GT_TESTS_UNIT_PRELOAD_TIMING_RIG_H

#include <inttypes.h>

#include "preload/base/config.h"
#include "preload/timing/control.h"
#include "preload/timing/timer.h"
#include "tests/unit/preload/fake_gpu.h"
#include "tests/unit/preload/fake_trace.h"

enum {
    POLLER = 0, /* the poller's thread number for run_thread_once */
    WORK_NS = 10000,
};

static struct gt_context *context;
static struct gt_stream *stream; /* a non-blocking stream */
static struct gt_thread thread;
static uint64_t last_call_id;

/* A call that is in progress. */
struct call {
    struct gt_call_record record;
    struct gt_timer timer;
};

static inline struct gt_stream *new_stream(enum gt_stream_kind kind) {
    static struct fake_stream handles[8];
    static size_t count;
    assert_true(count < COUNT(handles));
    struct gt_stream *made = gt_stream_add(context, &handles[count++], kind, 0);
    assert_non_null(made);
    return made;
}

static inline void start_timing(enum gt_timing_mode mode) {
    static struct gt_device device = {.vendor = GT_VENDOR_CUDA};
    gt_config.mode = gt_config.started_mode = mode;
    os.clock_read_ns = CLOCK_READ_NS;
    context = gt_timing_adopt_context(&gpu, GT_CONTEXT_PRIMARY, &device, &fake_ops, false);
    assert_non_null(context);
    stream = new_stream(GT_STREAM_NON_BLOCKING);
}

static inline struct fake_stream *fake_of(const struct gt_stream *on) {
    return on->handle;
}

/* Does what a hook does before it forwards the program's call. */
static inline void begin_call(struct call *call, struct gt_stream *on,
                              struct gt_work_request request) {
    call->record =
        (struct gt_call_record){.thread = &thread, .id = ++last_call_id, .start_ns = gt_now_ns()};
    enum gt_timing_status status = gt_timer_choose(on, &call->record, &request);
    gt_timer_begin(&call->timer, on, status, &call->record, &request);
}

/* Queues a kernel, as the program's call would, and then does what a hook does after a successful
 * call. Returns the call's WORK record. */
static inline struct gt_rec_work finish_call(struct call *call) {
    fake_launch(NULL, fake_of(call->timer.work.stream), WORK_NS);
    call->record.end_ns = gt_now_ns();
    struct gt_rec_work work = gt_timer_queued(&call->timer, &call->record, 1);
    gt_timer_end(&call->timer, &call->record);
    assert_int_equal(gpu.entered, 0);
    return work;
}

static inline struct gt_rec_work queue_work(struct gt_stream *on, struct gt_work_request request) {
    struct call call;
    begin_call(&call, on, request);
    return finish_call(&call);
}

static inline struct gt_rec_work launch(struct gt_stream *on) {
    return queue_work(on, (struct gt_work_request){0});
}

/* Runs one pass of the poller. Returns the marks that it read, as in "1 start, 1 end", where the
 * number is the call's id. The trace is left with only the records of this pass. */
static inline const char *poll_marks(void) {
    static const char *const roles[] = {[GT_MARK_END] = "end",
                                        [GT_MARK_START] = "start",
                                        [GT_MARK_START_ONLY] = "start-only",
                                        [GT_MARK_NODE] = "node"};
    static struct list marks;
    marks = (struct list){""};
    trace.count = 0;
    run_thread_once(POLLER);
    assert_int_equal(gpu.entered, 0);
    for (const struct gt_record *record = trace.records; record < trace.records + trace.count;
         record++) {
        if (record->type == GT_REC_MARK) {
            list_add(&marks, "%" PRIu64 " %s", record->mark.call, roles[record->mark.role]);
        }
    }
    return marks.text;
}

/* Like poll_marks, but first advances the clock by a millisecond, so that the GPU finishes its
 * work. */
static inline const char *finished_marks(void) {
    os.now_ns += GT_MS;
    return poll_marks();
}

#endif
