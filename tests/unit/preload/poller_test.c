/* What the poller puts into the trace in each of its passes, and how a drain waits for it. */
#include "tests/unit/preload/timing_rig.h"

static unsigned count_records(enum gt_record_type type) {
    unsigned count = 0;
    for (size_t i = 0; i < trace.count; i++) {
        count += trace.records[i].type == type;
    }
    return count;
}

static void run_poller(void) {
    run_thread_once(POLLER);
}

static void a_mark_has_its_events_time_on_the_clock_of_the_anchor(void) {
    start_timing(GT_MODE_EVENTS);
    launch(stream);
    assert_string_equal(finished_marks(), "1 end");
    assert_int_equal(trace.records[0].type, GT_REC_ANCHOR);
    const struct gt_rec_anchor *anchor = &trace.records[0].anchor;
    assert_int_equal(anchor->context, context->id);
    /* An anchor's host time is read after its event has finished, so it is CLOCK_READ_NS later than
     * the event. */
    assert_int_equal(trace.records[1].mark.gpu_ns - anchor->gpu_ns + anchor->host_ns,
                     fake_of(stream)->free_ns + CLOCK_READ_NS);
}

static void a_stream_that_is_behind_does_not_hold_up_the_marks_of_another(void) {
    start_timing(GT_MODE_EVENTS);
    struct gt_stream *slow = new_stream(GT_STREAM_NON_BLOCKING);
    fake_of(slow)->free_ns = os.now_ns + GT_SECOND;
    launch(slow);
    launch(stream);
    launch(slow);
    launch(stream);
    assert_string_equal(finished_marks(), "2 end, 4 end");
    launch(stream);
    os.now_ns += GT_SECOND;
    assert_string_equal(poll_marks(), "1 end, 3 end, 5 end");
}

static void finished_marks_are_found_by_a_search_and_not_queried_one_by_one(void) {
    start_timing(GT_MODE_EVENTS);
    launch(stream);
    finished_marks(); /* takes the anchor, whose queries would be counted below */
    for (int i = 0; i < 100; i++) {
        fake_of(stream)->free_ns += i == 37 ? GT_SECOND : 0;
        launch(stream);
    }
    gpu.queries = 0;
    finished_marks();
    assert_int_equal(count_records(GT_REC_MARK), 37);
    /* The search queries the last three marks, and then bisects the other 97 in up to seven
     * queries. The poller then queries the first pending mark once more. */
    assert_in_range(gpu.queries, 1, 3 + 7 + 1);
}

static void no_mark_is_lost_while_the_buffer_is_full(void) {
    start_timing(GT_MODE_EVENTS);
    launch(stream);
    launch(stream);
    trace.is_full = true;
    assert_string_equal(finished_marks(), "");
    trace.is_full = false;
    assert_string_equal(finished_marks(), "1 end, 2 end");
    assert_int_equal(count_records(GT_REC_ANCHOR), 1);
}

static void an_anchor_follows_the_last_mark_within_100_ms_and_then_there_are_none(void) {
    start_timing(GT_MODE_EVENTS);
    launch(stream);
    finished_marks();
    uint64_t anchored_ns = trace.records[0].anchor.host_ns;
    os.now_ns = anchored_ns + 100 * GT_MS - CLOCK_READ_NS;
    poll_marks();
    assert_int_equal(count_records(GT_REC_ANCHOR), 0);
    poll_marks();
    assert_int_equal(count_records(GT_REC_ANCHOR), 1);
    os.now_ns += GT_SECOND;
    poll_marks();
    assert_int_equal(count_records(GT_REC_ANCHOR), 0);
}

static void the_poller_sleeps_for_less_time_while_marks_are_pending(void) {
    start_timing(GT_MODE_EVENTS);
    assert_int_equal(run_thread_once(POLLER), 10 * GT_MS);
    launch(stream);
    assert_int_equal(run_thread_once(POLLER), 2 * GT_MS);
}

static void a_fault_is_recorded_once_and_ends_timing_in_its_context(void) {
    start_timing(GT_MODE_EVENTS);
    launch(stream);
    gpu.is_broken = true;
    finished_marks();
    assert_int_equal(trace.count, 1);
    assert_int_equal(trace.records[0].type, GT_REC_FAULT);
    assert_int_equal(trace.records[0].fault.context, context->id);
    assert_int_equal(trace.records[0].fault.result, FAULT_RESULT);
    gpu.is_broken = false;
    assert_int_equal(launch(stream).timing, GT_UNTIMED_REFUSED);
    finished_marks();
    assert_int_equal(trace.count, 0);
}

static void a_fault_is_found_even_if_no_mark_is_pending(void) {
    start_timing(GT_MODE_EVENTS);
    gpu.is_broken = true;
    launch(stream);
    finished_marks();
    assert_int_equal(count_records(GT_REC_FAULT), 1);
}

static void the_poller_keeps_out_of_a_context_that_is_held(void) {
    start_timing(GT_MODE_EVENTS);
    launch(stream);
    gt_timing_hold(context, false, 0);
    assert_string_equal(finished_marks(), "");
    assert_int_equal(gpu.queries, 0);
    gt_timing_release(context);
    assert_string_equal(finished_marks(), "1 end");
}

static void a_drain_waits_for_the_marks_and_for_an_anchor_after_them(void) {
    start_timing(GT_MODE_EVENTS);
    launch(stream);
    os.after_sleep = run_poller;
    gt_timing_hold(context, true, os.now_ns + GT_SECOND);
    assert_int_equal(os.sleeps, 1);
    assert_int_equal(trace.records[trace.count - 2].type, GT_REC_MARK);
    assert_int_equal(trace.records[trace.count - 1].type, GT_REC_ANCHOR);
}

static void a_drain_gives_up_at_its_deadline(void) {
    start_timing(GT_MODE_EVENTS);
    launch(stream);
    os.clock_read_ns = 0;
    uint64_t began_ns = os.now_ns;
    gt_timing_drain_all(false);
    assert_int_equal(os.now_ns - began_ns, GT_DRAIN_DEADLINE_NS);
}

static void after_the_last_drain_nothing_is_timed_and_the_thread_ends(void) {
    start_timing(GT_MODE_EVENTS);
    gt_timing_drain_all(true);
    assert_int_equal(launch(stream).timing, GT_UNTIMED_CLOSING);
    assert_int_equal(run_thread_once(POLLER), 0);
}

static void freeing_a_contexts_objects_destroys_every_event(void) {
    start_timing(GT_MODE_EVENTS);
    launch(stream);
    launch(stream);
    gt_timing_hold(context, false, 0);
    gt_timing_free_gpu_objects(context);
    gt_timing_release(context);
    assert_int_equal(gpu.destroyed_events, gpu.created_events);
    assert_string_equal(finished_marks(), "");
    assert_int_equal(launch(stream).timing, GT_UNTIMED_CLOSING);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ISOLATED_TEST(a_mark_has_its_events_time_on_the_clock_of_the_anchor),
        ISOLATED_TEST(a_stream_that_is_behind_does_not_hold_up_the_marks_of_another),
        ISOLATED_TEST(finished_marks_are_found_by_a_search_and_not_queried_one_by_one),
        ISOLATED_TEST(no_mark_is_lost_while_the_buffer_is_full),
        ISOLATED_TEST(an_anchor_follows_the_last_mark_within_100_ms_and_then_there_are_none),
        ISOLATED_TEST(the_poller_sleeps_for_less_time_while_marks_are_pending),
        ISOLATED_TEST(a_fault_is_recorded_once_and_ends_timing_in_its_context),
        ISOLATED_TEST(a_fault_is_found_even_if_no_mark_is_pending),
        ISOLATED_TEST(the_poller_keeps_out_of_a_context_that_is_held),
        ISOLATED_TEST(a_drain_waits_for_the_marks_and_for_an_anchor_after_them),
        ISOLATED_TEST(a_drain_gives_up_at_its_deadline),
        ISOLATED_TEST(after_the_last_drain_nothing_is_timed_and_the_thread_ends),
        ISOLATED_TEST(freeing_a_contexts_objects_destroys_every_event),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
