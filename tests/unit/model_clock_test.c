/* How the model maps the GPU's clock to the host's. */
#include "tests/unit/model_rig.h"
#include "tools/model/spans/clock.h"

static void the_clock_follows_drift_and_distrusts_a_wide_anchor(void **state) {
    (void)state;
    struct gt_clock clock = {0};
    gt_clock_add(&clock, &(struct gt_rec_anchor){0, MS(1000), MS(5000), 100});
    gt_clock_add(&clock, &(struct gt_rec_anchor){0, MS(2000), MS(6000) + 8000, 100});
    assert_int_equal(gt_clock_to_host(&clock, MS(1500)), MS(5500) + 4000);
    assert_in_range(gt_clock_to_host(&clock, MS(3000)), MS(7000) + 15999, MS(7000) + 16001);
    assert_false(gt_clock_covers(&clock, MS(3000)));
    gt_clock_add(&clock, &(struct gt_rec_anchor){0, MS(3000), MS(7003), MS(4)});
    assert_true(gt_clock_covers(&clock, MS(3000)));
    assert_in_range(gt_clock_to_host(&clock, MS(3000)), MS(7000) + 15999, MS(7000) + 16001);
    gt_clock_free(&clock);
}

static void an_anchor_wider_than_the_calibrations_is_taken_as_late(void **state) {
    (void)state;
    struct gt_clock clock = {.usual_width_ns = 6000};
    gt_clock_add(&clock, &(struct gt_rec_anchor){0, MS(1), MS(5), 7000});
    assert_int_equal(gt_clock_to_host(&clock, MS(1)), MS(5) - 500);
    gt_clock_free(&clock);
}

static void a_sharp_anchor_corrects_the_held_up_ones_before_it(void **state) {
    (void)state;
    begin();
    launch(1, STREAM, GT_TIMED);
    launch(2, STREAM, GT_TIMED);
    finish_at(1, MS(3));
    PUT(ANCHOR, anchor, CONTEXT, MS(4) - GPU_BEHIND_NS, MS(5), MS(2));
    finish_at(2, MS(6));
    anchor_at(MS(8));
    read_trace();
    assert_int_equal(trace->ops_by_quality[GT_MEASURED], 2);
    assert_near(op_of(1).end_ns, MS(3));
    assert_near(op_of(2).end_ns - op_of(2).start_ns, MS(3));
}

int main(void) {
    craft_open(&craft);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_clock_follows_drift_and_distrusts_a_wide_anchor),
        cmocka_unit_test(an_anchor_wider_than_the_calibrations_is_taken_as_late),
        cmocka_unit_test(a_sharp_anchor_corrects_the_held_up_ones_before_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
