/* When a running process counts as stuck. */
#include "tests/unit/report_rig.h"
#include "tools/query/stuck.h"

#define SECONDS(count) (UINT64_C(1000000000) * (count))

static struct gt_member elsewhere = {.path = "", .host = "no such host"};

static enum gt_health health_of(struct gt_stream_end *ends, size_t count, uint64_t call_ns) {
    struct gt_call call = {.start_ns = call_ns, .end_ns = SECONDS(100)};
    return gt_diagnose(&(struct gt_trace){.member = &elsewhere,
                                          .file.running = true,
                                          .last_ns = SECONDS(100),
                                          .stream_ends = ends,
                                          .stream_end_count = count,
                                          .open_calls = &call,
                                          .open_call_count = call_ns != 0})
        .health;
}

static struct gt_stream_end stream_end(uint64_t called_ns, uint64_t finished_ns, uint64_t open_ns) {
    return (struct gt_stream_end){.has_finished = true,
                                  .finished = {.call.start_ns = called_ns, .end_ns = finished_ns},
                                  .has_open = true,
                                  .timed_open_ns = open_ns};
}

static void a_stream_is_stuck_after_five_seconds_without_progress(void **state) {
    (void)state;
    struct gt_stream_end end = stream_end(SECONDS(1), SECONDS(2), SECONDS(96));
    assert_int_equal(health_of(&end, 1, 0), GT_HEALTHY);
    end.timed_open_ns = SECONDS(95);
    assert_int_equal(health_of(&end, 1, 0), GT_STUCK_STREAM);
}

static void untimed_work_is_stuck_only_if_a_call_waits(void **state) {
    (void)state;
    struct gt_stream_end end = stream_end(SECONDS(1), SECONDS(2), 0);
    assert_int_equal(health_of(&end, 1, 0), GT_HEALTHY);
    assert_int_equal(health_of(&end, 1, SECONDS(96)), GT_HEALTHY);
    assert_int_equal(health_of(&end, 1, SECONDS(3)), GT_STUCK_CALL);
}

static void only_progress_of_earlier_work_excuses_a_long_wait(void **state) {
    (void)state;
    struct gt_stream_end ends[] = {stream_end(SECONDS(1), SECONDS(2), SECONDS(20)),
                                   stream_end(SECONDS(10), SECONDS(99), SECONDS(11))};
    assert_int_equal(health_of(ends, 2, SECONDS(21)), GT_HEALTHY);
    ends[1] = stream_end(SECONDS(98), SECONDS(99), SECONDS(99));
    assert_int_equal(health_of(ends, 2, SECONDS(21)), GT_STUCK_STREAM);
}

static void untimed_work_gets_the_time_that_it_usually_takes(void **state) {
    (void)state;
    struct gt_stream_end end = stream_end(SECONDS(1), SECONDS(2), SECONDS(4));
    end.due_ns = SECONDS(96);
    assert_int_equal(health_of(&end, 1, SECONDS(5)), GT_HEALTHY);
    end.due_ns = SECONDS(95);
    assert_int_equal(health_of(&end, 1, SECONDS(5)), GT_STUCK_STREAM);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_is_stuck_after_five_seconds_without_progress),
        cmocka_unit_test(untimed_work_is_stuck_only_if_a_call_waits),
        cmocka_unit_test(untimed_work_gets_the_time_that_it_usually_takes),
        cmocka_unit_test(only_progress_of_earlier_work_excuses_a_long_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
