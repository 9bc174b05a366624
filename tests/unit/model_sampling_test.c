/* What the model infers for unsampled work, on crafted traces. */
#include "tests/unit/model_rig.h"
#include "tools/model/spans/typical.h"

static void unsampled_work_waits_for_its_samples_and_drops_the_first(void **state) {
    (void)state;
    begin();
    PUT(PROCESS, process, 99, .timing_mode = GT_MODE_SAMPLED);
    launch(1, STREAM, GT_TIMED);
    launch(20, OTHER_STREAM, GT_UNTIMED_UNSAMPLED);
    launch(21, OTHER_STREAM, GT_UNTIMED_UNSAMPLED);
    launch(30, STREAM, GT_TIMED);
    call(40, 0);
    PUT(WORK, work, 40, STREAM, 1, .timing = GT_UNTIMED_UNSAMPLED);
    PUT(FILL, fill, 40, .bytes = 64);
    finish_at(1, MS(10));
    finish_at(30, MS(32));
    anchor_at(MS(60));
    read_trace();
    assert_int_equal(op_of(21).quality, GT_INFERRED);
    assert_near(op_of(21).inferred_ns, MS(2));
    assert_int_equal(op_of(40).quality, GT_UNTIMED);
}

/* Returns the duration that the model infers for unsampled work, given the durations of the sampled
 * work of its kind. All durations are in microseconds. */
static uint64_t inferred_after(const uint64_t *samples_us, size_t count, bool doubtful) {
    struct gt_typical typical = {0};
    const struct gt_likeness likeness = {.keys = {1, 2, 3}};
    for (size_t i = 0; i < count; i++) {
        gt_typical_add(&typical, &likeness, 1000 * samples_us[i], doubtful);
    }
    uint64_t ns = gt_typical_ns(&typical, &likeness);
    gt_typical_free(&typical);
    return ns / 1000;
}

static void an_outlying_sample_stands_for_others_only_among_many(void **state) {
    (void)state;
    assert_int_equal(inferred_after((uint64_t[]){50, 9000, 40, 9000, 60}, 5, false), 50);
    assert_int_equal(inferred_after((uint64_t[]){50, 40, 40, 40, 120}, 5, false), 60);
    uint64_t uneven[100];
    for (size_t i = 0; i < COUNT(uneven); i++) {
        uneven[i] = i % 4 ? 10 : 970;
    }
    assert_int_equal(inferred_after(uneven, COUNT(uneven), false), 250);
}

static void where_all_samples_are_doubtful_the_newest_serve(void **state) {
    (void)state;
    assert_int_equal(inferred_after((uint64_t[]){90, 50, 50, 50, 50}, 5, true), 50);
}

/* Crafts a trace in which OTHER_STREAM gets calls 2 to 6, of which only call 3 is sampled. A
 * sampled launch on STREAM then finishes first, so the model reports the four unsampled calls while
 * call 3 is still running. */
static void run_ahead_of_a_sample(void) {
    begin();
    PUT(PROCESS, process, 99, .timing_mode = GT_MODE_SAMPLED);
    for (uint64_t id = 2; id <= 6; id++) {
        launch(id, OTHER_STREAM, id == 3 ? GT_TIMED : GT_UNTIMED_UNSAMPLED);
    }
    launch(7, STREAM, GT_TIMED);
    finish_at(7, MS(8));
    anchor_at(MS(9));
}

static void a_sampled_stream_ends_at_the_work_after_its_last_sample(void **state) {
    (void)state;
    run_ahead_of_a_sample();
    finish_at(3, MS(10));
    read_trace();
    assert_int_equal(trace->stream_ends[1].finished.call.id, 3);
    assert_int_equal(trace->stream_ends[1].open.call.id, 4);
    assert_int_equal(trace->stream_ends[1].open_count, 3);

    run_ahead_of_a_sample();
    call(11, 0);
    PUT(SYNC, sync, 11, .context = CONTEXT);
    finish_at(3, MS(10));
    read_trace();
    assert_int_equal(trace->stream_ends[1].finished.call.id, 6);
    assert_false(trace->stream_ends[1].has_open);
}

static void no_time_is_inferred_for_work_behind_a_hang(void **state) {
    (void)state;
    begin();
    PUT(PROCESS, process, 99, .timing_mode = GT_MODE_SAMPLED);
    for (uint64_t id = 1; id <= 4; id++) {
        launch(id, STREAM, id % 2 ? GT_TIMED : GT_UNTIMED_UNSAMPLED);
    }
    finish_at(1, MS(2));
    anchor_at(MS(9));
    read_trace();
    assert_int_equal(op_of(2).quality, GT_INFERRED);
    assert_int_equal(op_of(4).quality, GT_UNFINISHED);
    assert_int_equal(trace->stream_ends[0].open.call.id, 2);
    assert_int_equal(trace->stream_ends[0].open_count, 3);
}

struct backlog {
    uint64_t now, most;
};

static void lengthen(void *user, const struct gt_call *seen) {
    struct backlog *backlog = user;
    (void)seen;
    backlog->now++;
    backlog->most = backlog->now > backlog->most ? backlog->now : backlog->most;
}

static void shorten(void *backlog, const struct gt_op *seen) {
    (void)seen;
    ((struct backlog *)backlog)->now--;
}

static void many_contexts_keep_no_more_unsampled_work_than_one(void **state) {
    (void)state;
    enum {
        CONTEXTS = 8,
        FIRST_ID = 100,
        LAUNCHES = 200000
    };
    uint64_t seed = 1;
    begin();
    for (uint64_t id = FIRST_ID; id < FIRST_ID + 2 * CONTEXTS; id += 2) {
        PUT(CONTEXT, context, id, DEVICE, .number = id);
        PUT(STREAM, stream, id + 1, id, .number = id);
    }
    for (uint64_t id = 1; id <= LAUNCHES; id++) {
        launch(id, FIRST_ID + 1 + 2 * (craft_random(&seed) >> 32) % (2 * (uint64_t)CONTEXTS),
               GT_UNTIMED_UNSAMPLED);
        if (id % 5000 == 0) {
            craft_frame(&craft);
        }
    }
    struct backlog backlog = {0};
    visit_trace(&(struct gt_visitor){lengthen, shorten, .user = &backlog});
    assert_int_equal(trace->untimed_by_cause[GT_UNTIMED_UNSAMPLED], LAUNCHES);
    assert_in_range(backlog.most, 1, 140000);
}

int main(void) {
    craft_open(&craft);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unsampled_work_waits_for_its_samples_and_drops_the_first),
        cmocka_unit_test(an_outlying_sample_stands_for_others_only_among_many),
        cmocka_unit_test(where_all_samples_are_doubtful_the_newest_serve),
        cmocka_unit_test(a_sampled_stream_ends_at_the_work_after_its_last_sample),
        cmocka_unit_test(no_time_is_inferred_for_work_behind_a_hang),
        cmocka_unit_test(many_contexts_keep_no_more_unsampled_work_than_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
