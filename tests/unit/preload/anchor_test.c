/* Taking anchors, and reading events against the base event, on a fake GPU. */
#include "preload/timing/events/anchor.h"

#include "tests/unit/preload/fake_gpu.h"

enum {
    /* The width of an anchor when nothing delays its event: the event's latency, plus one reading
     * of the clock. */
    NARROWEST_NS = EVENT_LATENCY_NS + CLOCK_READ_NS,
    HELD_UP_NS = 50000,
};

static struct gt_anchors anchors;
static struct gt_rec_anchor anchor;
static uint64_t result;
/* The extra delay of each trial (attempt at an anchor), in turn. */
static const uint64_t *delays_ns;

static uint64_t next_delay_ns(void) {
    return *delays_ns++;
}

static void open_anchors(void) {
    os.clock_read_ns = CLOCK_READ_NS;
    assert_true(gt_anchors_open(&anchors, &fake_ops));
}

static enum gt_progress take_with_delays(const uint64_t trial_delays_ns[6]) {
    delays_ns = trial_delays_ns;
    gpu.event_delay_ns = next_delay_ns;
    gpu.records = 0;
    enum gt_progress progress = gt_anchors_take(&anchors, &anchor, &result);
    gpu.event_delay_ns = NULL;
    return progress;
}

static enum gt_progress take(void) {
    return take_with_delays((uint64_t[6]){0});
}

/* Sets up `event` as having finished at `done_ns`, and advances the clock to that time if it is
 * still earlier. */
static void *finish_at(void *event, uint64_t done_ns) {
    *(struct fake_event *)event = (struct fake_event){&gpu.own_stream, done_ns};
    os.now_ns = later_of(os.now_ns, done_ns);
    return event;
}

static int64_t read_event(void **event) {
    int64_t gpu_ns;
    assert_true(gt_anchors_read(&anchors, event, &gpu_ns));
    return gpu_ns;
}

static void opening_fails_if_the_driver_refuses_the_stream_or_an_event(void) {
    gpu.refuses_streams = true;
    assert_false(gt_anchors_open(&anchors, &fake_ops));
    gpu.refuses_streams = false;
    gpu.refuses_events = true;
    assert_false(gt_anchors_open(&anchors, &fake_ops));
}

static void the_quickest_of_six_trials_gives_the_anchor(void) {
    open_anchors();
    assert_int_equal(take_with_delays((uint64_t[6]){900, 700, 200, 500, 300, 800}), GT_DONE);
    assert_int_equal(gpu.records, 6);
    assert_int_equal(anchor.width_ns, NARROWEST_NS + 200);
    /* The third trial is the quickest, so the anchor's host time is its end. Each trial takes a
     * reading of the clock, NARROWEST_NS and its delay, and the first three delays add up to 1800
     * ns. */
    assert_int_equal(anchor.host_ns,
                     START_NS + UINT64_C(3) * (CLOCK_READ_NS + NARROWEST_NS) + 1800);
    assert_int_equal(anchor.gpu_ns, 0);
}

static void both_times_of_an_anchor_come_from_the_same_trial(void) {
    open_anchors();
    assert_int_equal(take(), GT_DONE);
    uint64_t first_host_ns = anchor.host_ns;
    for (int quickest = 0; quickest < 6; quickest++) {
        uint64_t delays[6] = {500, 500, 500, 500, 500, 500};
        delays[quickest] = 0;
        os.now_ns += GT_MS;
        assert_int_equal(take_with_delays(delays), GT_DONE);
        assert_int_equal(anchor.width_ns, NARROWEST_NS);
        assert_int_equal(anchor.gpu_ns, anchor.host_ns - first_host_ns);
    }
}

static void trials_stop_once_two_were_held_up(void) {
    const uint64_t at_limit = HELD_UP_NS - NARROWEST_NS;
    const uint64_t over = at_limit + CLOCK_READ_NS;
    open_anchors();
    assert_int_equal(take_with_delays((uint64_t[6]){over, at_limit, at_limit, over}), GT_DONE);
    assert_int_equal(gpu.records, 4);
    assert_int_equal(anchor.width_ns, HELD_UP_NS);
}

static void a_later_call_carries_on_with_a_trial_that_took_over_5_ms(void) {
    const uint64_t started_ns = START_NS + CLOCK_READ_NS;
    open_anchors();
    assert_int_equal(take_with_delays((uint64_t[6]){GT_SECOND}), GT_PENDING);
    assert_int_equal(os.now_ns, started_ns + 5 * GT_MS);

    assert_int_equal(take(), GT_PENDING);
    assert_int_equal(gpu.records, 0);
    assert_int_equal(os.now_ns, started_ns + 5 * GT_MS + CLOCK_READ_NS);

    os.now_ns += GT_SECOND;
    assert_int_equal(take(), GT_DONE);
    assert_int_equal(gpu.records, 5);
    assert_int_equal(anchor.width_ns, NARROWEST_NS);
}

static void a_finished_trial_gives_an_anchor_although_the_next_is_stuck(void) {
    open_anchors();
    assert_int_equal(take_with_delays((uint64_t[6]){400, GT_SECOND}), GT_DONE);
    assert_int_equal(anchor.width_ns, NARROWEST_NS + 400);
}

static void a_broken_context_gives_its_error(void) {
    open_anchors();
    assert_int_equal(take(), GT_DONE);
    gpu.is_broken = true;
    assert_int_equal(take(), GT_BROKEN);
    assert_int_equal(result, FAULT_RESULT);
}

static uint64_t break_in_third_trial(void) {
    gpu.is_broken = gpu.records == 2;
    return 0;
}

static void a_fault_after_good_trials_gives_no_anchor(void) {
    open_anchors();
    gpu.event_delay_ns = break_in_third_trial;
    assert_int_equal(gt_anchors_take(&anchors, &anchor, &result), GT_BROKEN);
    assert_int_equal(result, FAULT_RESULT);
}

static void an_event_becomes_the_base_if_it_is_the_first_or_over_a_second_later(void) {
    open_anchors();
    void *first = finish_at(fake_create_event(), START_NS);
    void *event = first;
    assert_int_equal(read_event(&event), 0);
    assert_ptr_not_equal(event, first);

    void *spare = finish_at(event, START_NS - 1234);
    assert_int_equal(read_event(&event), -1234);
    finish_at(event, START_NS + GT_SECOND);
    assert_int_equal(read_event(&event), GT_SECOND);
    assert_ptr_equal(event, spare);

    finish_at(event, START_NS + GT_SECOND + GT_MS);
    assert_int_equal(read_event(&event), GT_SECOND + GT_MS);
    assert_ptr_equal(event, first);
}

/* If events were still measured from the first event, the driver's float would resolve only a
 * quarter of a millisecond after an hour. */
static void events_an_hour_in_are_still_read_to_the_nanosecond(void) {
    open_anchors();
    void *event = fake_create_event();
    for (uint64_t since_ns = 0; since_ns <= 3600 * GT_SECOND; since_ns += 2 * GT_SECOND) {
        finish_at(event, START_NS + since_ns);
        assert_int_equal(read_event(&event), since_ns);
        finish_at(event, START_NS + since_ns + 1001);
        assert_int_equal(read_event(&event), since_ns + 1001);
    }
}

static void an_event_that_the_driver_cannot_read_stays_with_the_caller(void) {
    int64_t gpu_ns;
    open_anchors();
    assert_int_equal(take(), GT_DONE);
    void *own = finish_at(fake_create_event(), START_NS + 5 * GT_SECOND);
    void *event = own;
    gpu.is_broken = true;
    assert_false(gt_anchors_read(&anchors, &event, &gpu_ns));
    assert_ptr_equal(event, own);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ISOLATED_TEST(opening_fails_if_the_driver_refuses_the_stream_or_an_event),
        ISOLATED_TEST(the_quickest_of_six_trials_gives_the_anchor),
        ISOLATED_TEST(both_times_of_an_anchor_come_from_the_same_trial),
        ISOLATED_TEST(trials_stop_once_two_were_held_up),
        ISOLATED_TEST(a_later_call_carries_on_with_a_trial_that_took_over_5_ms),
        ISOLATED_TEST(a_finished_trial_gives_an_anchor_although_the_next_is_stuck),
        ISOLATED_TEST(a_broken_context_gives_its_error),
        ISOLATED_TEST(a_fault_after_good_trials_gives_no_anchor),
        ISOLATED_TEST(an_event_becomes_the_base_if_it_is_the_first_or_over_a_second_later),
        ISOLATED_TEST(events_an_hour_in_are_still_read_to_the_nanosecond),
        ISOLATED_TEST(an_event_that_the_driver_cannot_read_stays_with_the_caller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
