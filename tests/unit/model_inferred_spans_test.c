/* Where the model puts untimed work on the timeline, on crafted traces. In each, the call with id N
 * starts at N milliseconds, and the kernel took 2 ms when it was sampled. */
#include "tests/unit/model_rig.h"

enum {
    SYNC_FUNCTION = 100,
    SIDE_STREAM,
    OTHER_KERNEL,
    EVENT = 77,
};

static void begin_sampled(void) {
    begin();
    PUT(PROCESS, process, 99, .timing_mode = GT_MODE_SAMPLED);
    PUT(FUNCTION, function, SYNC_FUNCTION, .kind = GT_CALL_SYNC, .name = gt_text_of("wait"));
    PUT(STREAM, stream, SIDE_STREAM, CONTEXT, .number = 9, .kind = GT_STREAM_NON_BLOCKING);
    launch(1, STREAM, GT_TIMED);
    finish_at(1, MS(3));
}

static void skip_launches(uint64_t first, uint64_t last) {
    for (uint64_t id = first; id <= last; id++) {
        launch(id, STREAM, GT_UNTIMED_UNSAMPLED);
    }
}

static void skip_on_side(uint64_t id) {
    launch(id, (enum id)SIDE_STREAM, GT_UNTIMED_UNSAMPLED);
}

static void wait_until(uint64_t id, uint64_t end_ns, struct gt_rec_sync sync) {
    PUT(CALL, call, id, THREAD, SYNC_FUNCTION, MS(id), end_ns - MS(id));
    PUT(SYNC, sync, id, sync.context, sync.stream, sync.event);
}

static void record_event(uint64_t id) {
    call(id, 0);
    PUT(SIGNAL, signal, id, .stream = STREAM, .event = EVENT);
}

static void read_inferring(void) {
    anchor_at(MS(200));
    craft_frame(&craft);
    op_count = 0;
    visit_trace(&(struct gt_visitor){.op = keep_op, .infers_spans = true});
}

#define assert_runs(id, from_ms, to_ms)                              \
    do {                                                             \
        const struct gt_op op = op_of(id);                           \
        assert_true(gt_op_is_on_timeline(&op));                      \
        assert_near(gt_op_start_ns(&op), (uint64_t)((from_ms)*1e6)); \
        assert_near(gt_op_end_ns(&op), (uint64_t)((to_ms)*1e6));     \
    } while (0)

static void work_follows_its_call_and_its_stream(void **state) {
    (void)state;
    begin_sampled();
    skip_launches(10, 12);
    skip_on_side(13);
    skip_launches(30, 30);
    read_inferring();
    assert_runs(10, 10, 12);
    assert_runs(12, 14, 16);
    assert_runs(13, 13, 15);
    assert_runs(30, 30, 32);
    assert_int_equal(op_of(12).start_ns, MS(12) + CALL_NS);
    assert_int_equal(trace->ops_by_quality[GT_INFERRED], 5);
}

static void only_a_visitor_that_asks_gets_inferred_spans(void **state) {
    (void)state;
    begin_sampled();
    skip_launches(10, 10);
    anchor_at(MS(200));
    read_trace();
    const struct gt_op op = op_of(10);
    assert_int_equal(op.quality, GT_INFERRED);
    assert_false(gt_op_is_on_timeline(&op));
}

static void a_wait_stretches_or_shrinks_only_the_last_burst(void **state) {
    (void)state;
    begin_sampled();
    skip_launches(5, 5);
    skip_launches(10, 12);
    wait_until(13, MS(19), (struct gt_rec_sync){.stream = STREAM});
    skip_launches(25, 25);
    skip_launches(30, 32);
    wait_until(33, MS(34) + MS(1) / 2, (struct gt_rec_sync){.stream = STREAM});
    read_inferring();
    assert_runs(5, 5, 7);
    assert_runs(11, 13, 16);
    assert_runs(12, 16, 19);
    assert_runs(25, 25, 27);
    assert_runs(31, 31.5, 33);
    assert_runs(32, 33, 34.5);
}

/* Kernels that seemed to leave the GPU idle had not finished long after the last was launched. */
static void a_long_wait_shows_that_there_was_no_idle_time(void **state) {
    (void)state;
    begin_sampled();
    skip_launches(10, 10);
    skip_launches(13, 13);
    skip_launches(16, 16);
    wait_until(17, MS(40), (struct gt_rec_sync){.stream = STREAM});
    read_inferring();
    assert_runs(10, 10, 20);
    assert_runs(16, 30, 40);
}

static void a_wait_that_returns_at_once_stretches_nothing(void **state) {
    (void)state;
    begin_sampled();
    skip_launches(10, 10);
    wait_until(50, MS(50) + CALL_NS, (struct gt_rec_sync){.stream = STREAM});
    read_inferring();
    assert_runs(10, 10, 12);
}

static void a_sample_that_starts_late_ends_the_work_before_it(void **state) {
    (void)state;
    begin_sampled();
    skip_launches(10, 11);
    launch(12, STREAM, GT_TIMED);
    PUT(MARK, mark, 12, GT_MARK_START, MS(20) - GPU_BEHIND_NS);
    finish_at(12, MS(22));
    skip_launches(13, 13);
    read_inferring();
    assert_runs(11, 15, 20);
    assert_runs(13, 22, 24);
}

static void a_wait_for_the_device_ends_only_its_latest_stream(void **state) {
    (void)state;
    begin_sampled();
    skip_on_side(9);
    skip_launches(10, 11);
    wait_until(12, MS(18), (struct gt_rec_sync){.context = CONTEXT});
    read_inferring();
    assert_runs(9, 9, 11);
    assert_runs(11, 14, 18);
}

static void events_order_streams_and_bound_only_the_work_before_them(void **state) {
    (void)state;
    begin_sampled();
    skip_launches(10, 15);
    record_event(16);
    call(17, 0);
    PUT(WAIT, wait, 17, SIDE_STREAM, GT_WAIT_EVENT, EVENT);
    skip_on_side(18);
    skip_launches(40, 41);
    record_event(42);
    skip_launches(43, 43);
    wait_until(44, MS(46), (struct gt_rec_sync){.event = EVENT});
    read_inferring();
    assert_runs(18, 22, 24);
    assert_runs(41, 43, 46);
    assert_runs(43, 46, 48);
}

static void a_blocking_stream_waits_for_the_default_stream(void **state) {
    (void)state;
    begin_sampled();
    PUT(STREAM, stream, 200, CONTEXT, .number = 10, .kind = GT_STREAM_BLOCKING);
    skip_launches(10, 12);
    launch(13, (enum id)200, GT_UNTIMED_UNSAMPLED);
    skip_launches(14, 14);
    read_inferring();
    assert_runs(13, 16, 18);
    assert_runs(14, 18, 20);
}

static void extra_time_goes_to_a_likelier_cause(void **state) {
    (void)state;
    begin_sampled();
    PUT(KERNEL, kernel, OTHER_KERNEL, .name = gt_text_of("never timed"));
    skip_launches(10, 10);
    call(11, 0);
    PUT(WORK, work, 11, STREAM, 1, .timing = GT_UNTIMED_UNSAMPLED);
    PUT(LAUNCH, launch, 11, .kernel = OTHER_KERNEL);
    skip_launches(12, 12);
    wait_until(13, MS(30), (struct gt_rec_sync){.stream = STREAM});
    call(40, 0);
    PUT(WAIT, wait, 40, STREAM, GT_WAIT_HOST_FUNCTION);
    skip_launches(41, 41);
    wait_until(42, MS(60), (struct gt_rec_sync){.stream = STREAM});
    read_inferring();
    const struct gt_op unknown = op_of(11);
    assert_false(gt_op_is_on_timeline(&unknown));
    assert_near(gt_op_start_ns(&unknown), MS(12));
    assert_runs(10, 10, 12);
    assert_runs(12, 28, 30);
    assert_runs(41, 58, 60);
}

static void fetch(uint64_t id, uint64_t end_ns, enum gt_timing_status timing) {
    PUT(CALL, call, id, THREAD, FUNCTION, MS(id), end_ns - MS(id));
    PUT(WORK, work, id, STREAM, 1, .timing = timing,
        .flags = GT_WORK_STARTS_IN_CALL | GT_WORK_ENDS_IN_CALL);
    PUT(COPY, copy, id, .bytes = 4, .from_kind = GT_MEMORY_DEVICE, .to_kind = GT_MEMORY_PAGEABLE);
}

static void fetching_a_result_ends_the_work_before_it(void **state) {
    (void)state;
    begin_sampled();
    fetch(5, MS(5) + 20000, GT_TIMED);
    PUT(MARK, mark, 5, GT_MARK_START_ONLY, MS(5) + 5000 - GPU_BEHIND_NS);
    skip_launches(10, 11);
    fetch(12, MS(18), GT_UNTIMED_UNSAMPLED);
    read_inferring();
    assert_runs(11, 14, 18);
    assert_runs(12, 18, 18);
}

static uint64_t visited, last_end_ns;

static void check_order(void *user, const struct gt_op *op) {
    (void)user;
    if (op->quality == GT_INFERRED) {
        assert_in_range(gt_op_start_ns(op), last_end_ns, gt_op_end_ns(op));
        last_end_ns = gt_op_end_ns(op);
        visited++;
    }
}

/* The stuck launch blocks the queue, and no reading ever bounds the backlog. */
static void nothing_is_lost_beyond_the_limits(void **state) {
    enum {
        LAUNCHES = 300000
    };
    (void)state;
    begin_sampled();
    anchor_at(MS(4));
    launch(5, (enum id)SIDE_STREAM, GT_TIMED);
    for (uint64_t id = 10; id < 10 + LAUNCHES; id += 1000) {
        skip_launches(id, id + 999);
        craft_frame(&craft);
    }
    visit_trace(&(struct gt_visitor){.op = check_order, .infers_spans = true});
    assert_int_equal(visited, LAUNCHES);
    assert_in_range(last_end_ns, MS(2) * LAUNCHES / 100 * 99, MS(2) * LAUNCHES / 100 * 101);
}

int main(void) {
    craft_open(&craft);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_follows_its_call_and_its_stream),
        cmocka_unit_test(only_a_visitor_that_asks_gets_inferred_spans),
        cmocka_unit_test(a_wait_stretches_or_shrinks_only_the_last_burst),
        cmocka_unit_test(a_long_wait_shows_that_there_was_no_idle_time),
        cmocka_unit_test(a_wait_that_returns_at_once_stretches_nothing),
        cmocka_unit_test(a_sample_that_starts_late_ends_the_work_before_it),
        cmocka_unit_test(a_wait_for_the_device_ends_only_its_latest_stream),
        cmocka_unit_test(events_order_streams_and_bound_only_the_work_before_them),
        cmocka_unit_test(a_blocking_stream_waits_for_the_default_stream),
        cmocka_unit_test(extra_time_goes_to_a_likelier_cause),
        cmocka_unit_test(fetching_a_result_ends_the_work_before_it),
        cmocka_unit_test(nothing_is_lost_beyond_the_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
