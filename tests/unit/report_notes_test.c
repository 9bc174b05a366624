/* The exact text of the notes and the post-mortem that accompany a trace's reports. */
#include "tests/unit/report_rig.h"
#include "tools/query/notes.h"
#include "tools/query/postmortem.h"

static void notes_state_every_gap(void **state) {
    (void)state;
    struct gt_trace flawed = trace;
    flawed.file = (struct gt_file_state){.has_status = true,
                                         .status.lost = 3,
                                         .running = true,
                                         .cut = true,
                                         .buffers_missing = true,
                                         .damaged_chunks = 1,
                                         .first_frame = 9};
    flawed.max_bytes = 262144;
    flawed.ops_by_quality[GT_GROUPED] = 4;
    flawed.ops_by_quality[GT_ESTIMATED] = 5;
    flawed.ops_by_quality[GT_UNFINISHED] = 6;
    flawed.untimed_by_cause[GT_UNTIMED_OFF] = 7;
    flawed.untimed_by_cause[GT_UNTIMED_REFUSED] = 8;
    flawed.inferred_by_cause[GT_UNTIMED_UNSAMPLED] = 90;
    flawed.inferred_by_cause[GT_UNTIMED_POOL] = 9;
    flawed.outlying_samples = 2;
    flawed.uncalibrated = true;
    flawed.unseen = &(struct gt_unseen){"cuNew\033", 14000};
    flawed.unseen_count = 1;
    const struct gt_device *simulator = &(struct gt_device){.name = "Simulated GPU"};
    struct gt_trace simulated = trace;
    simulated.member = &(struct gt_member){.path = "b"};
    flawed.member = &(struct gt_member){.path = "a"};
    flawed.devices = simulated.devices = &simulator;
    flawed.device_count = simulated.device_count = 1;
    struct gt_notes notes = {.are_whole = true};
    struct capture capture;
    gt_notes_add(&notes, &trace);
    gt_notes_add(&notes, &flawed);
    gt_notes_add(&notes, &simulated);
    gt_notes_print(&notes, begin(&capture));
    gt_notes_free(&notes);
    expect(
        &capture,
        "gtrace: a: the process is still running; this is its trace so far\n"
        "gtrace: a: the file is cut short; what came after the cut is missing\n"
        "gtrace: a: 1 damaged chunk: skipped, with the records in them\n"
        "gtrace: a: the newest records are missing: their buffers lay in another file, on host "
        "node\n"
        "gtrace: a: an older part was dropped to stay within the max-size of 262144 bytes\n"
        "gtrace: a: 3 lost calls: not recorded, and in no count\n"
        "gtrace: a: 7 untimed operations: timing was off\n"
        "gtrace: a: 9 untimed operations: too many were in flight for the pool of marks; totals "
        "have estimates for them, from the timed ones like them\n"
        "gtrace: a: 8 untimed operations: the driver refused a mark\n"
        "gtrace: a: 6 unfinished operations: counted, but never seen to finish\n"
        "gtrace: a: 5 estimated durations: a thread was interrupted, a launch blocked, a stream or "
        "the GPU was "
        "shared, or a span was cut to fit its call and its wait\n"
        "gtrace: a: 4 grouped operations: each has a share of a span that covers several\n"
        "gtrace: a: 90 unsampled operations: totals and averages are estimates, from the timed "
        "ones like them\n"
        "gtrace: a: 2 outlying samples: far longer than those like them, so counted once and left "
        "out of the estimates; if the work really varies so, its totals are too low\n"
        "gtrace: a: default calibration: short operations may be off by a few microseconds\n"
        "gtrace: a: 1 unseen entry point: calls went untraced through cuNew\\x1b (version 14000)\n"
        "gtrace: a and 1 more, each: the device is simulated; these are no real GPU's times\n");
}

static void expect_notes(const struct gt_trace *traces, size_t count, const char *text) {
    struct gt_notes notes = {0};
    struct capture capture;
    for (size_t i = 0; i < count; i++) {
        gt_notes_add(&notes, &traces[i]);
    }
    gt_notes_print(&notes, begin(&capture));
    gt_notes_free(&notes);
    expect(&capture, text);
}

static void a_job_has_one_note_for_each_cause_of_untimed_work(void **state) {
    (void)state;
    struct gt_trace job[] = {trace, trace};
    job[0].member = job[1].member = &(struct gt_member){.path = "a"};
    job[0].untimed_by_cause[GT_UNTIMED_HELD] = 3;
    job[1].untimed_by_cause[GT_UNTIMED_HELD] = 1;
    job[1].inferred_by_cause[GT_UNTIMED_HELD] = 5;
    expect_notes(job, 2,
                 "gtrace: a and 1 more, in all: 9 untimed operations: their stream may have been "
                 "held, and marks would have filled its queue; totals have estimates for 5 of "
                 "them, from the timed ones like them\n");
}

static void every_cause_of_untimed_work_has_a_note_of_its_own(void **state) {
    (void)state;
    struct gt_trace flawed = trace;
    struct gt_notes notes = {0};
    for (size_t cause = 0; cause < GT_TIMING_COUNT; cause++) {
        flawed.untimed_by_cause[cause] = 1;
    }
    gt_notes_add(&notes, &flawed);
    assert_int_equal(notes.kinds.count, GT_TIMING_COUNT);
    gt_notes_free(&notes);
}

static void postmortem_is_for_abnormal_ends_only(void **state) {
    (void)state;
    struct gt_trace ended = trace;
    assert_true(gt_postmortem_wanted(&ended));
    ended.file.status.ending = GT_ENDING_SIGNAL;
    assert_true(gt_postmortem_wanted(&ended));
    ended.file.status.ending = GT_ENDING_EXEC;
    assert_false(gt_postmortem_wanted(&ended));
    ended.file.status.ending = GT_ENDING_EXIT;
    assert_false(gt_postmortem_wanted(&ended));
    ended.fault = &no_memory;
    assert_true(gt_postmortem_wanted(&ended));
}

static void postmortem_names_calls_errors_and_streams(void **state) {
    (void)state;
    struct gt_stream_end ends[] = {{&stream, true, true, ops[0], ops[5], 3, 0, 0},
                                   {&stream, false, true, ops[0], ops[4], 1, 0, 0}};
    ends[0].finished.call = ends[0].open.call = ends[1].open.call = calls[0];
    struct gt_trace killed = trace;
    killed.file.status = (struct gt_status){.ending = GT_ENDING_SIGNAL, .code = 9};
    killed.rank = 3;
    killed.last_ns = 2000001000;
    killed.first_error = calls[1];
    killed.open_calls =
        &(struct gt_call){12, &allocate, &thread, NULL, 500001000, 2000001000, .place = NULL};
    killed.open_call_count = 1;
    killed.stream_ends = ends;
    killed.stream_end_count = COUNT(ends);
    struct capture capture;
    gt_postmortem_print(begin(&capture), "a", &killed);
    expect(
        &capture,
        "\n======== Post-mortem of a:\n"
        "Process 40 (rank 3) on node was killed by signal 9 (Killed). "
        "It was last seen 2.00000s after its start.\n"
        "Command: ./app\n"
        "First error: cudaMalloc returned CUDA_ERROR_OUT_OF_MEMORY (2) in thread 41 at 165.97us\n"
        "Thread 41 (main) was in cudaMalloc for 1.50000s\n"
        "Stream 7 (device 0, context 1):\n"
        "  last finished: add(float*, int), queued by cudaLaunchKernel (call 2) at 2.0000us\n"
        "  first not finished: idle, queued by cudaLaunchKernel (call 2) at 2.0000us\n"
        "  2 more queued behind it\n"
        "Stream 7 (device 0, context 1):\n"
        "  nothing was seen to finish\n"
        "  unknown whether finished (not timed): add(float*, int), "
        "queued by cudaLaunchKernel (call 2) at 2.0000us\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(notes_state_every_gap),
        cmocka_unit_test(a_job_has_one_note_for_each_cause_of_untimed_work),
        cmocka_unit_test(every_cause_of_untimed_work_has_a_note_of_its_own),
        cmocka_unit_test(postmortem_is_for_abnormal_ends_only),
        cmocka_unit_test(postmortem_names_calls_errors_and_streams),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
