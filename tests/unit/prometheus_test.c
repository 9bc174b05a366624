/* The parts of the Prometheus export that take a long job to show: the top lists, and slow steps.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "tools/export/prometheus/top_list.h"

#define MS UINT64_C(1000000)
#define S (1000 * MS)

static uint64_t sum_of_times(const struct gt_counters *counters, size_t *series) {
    uint64_t sum = 0;
    *series = 0;
    for (size_t i = 0; i < counters->keys.count; i++) {
        if (strstr(counters->items[i]->key, "seconds")) {
            sum += counters->items[i]->value;
            ++*series;
        }
    }
    return sum;
}

static void a_program_that_keeps_making_kernels_gets_a_limited_number_of_series(void **state) {
    (void)state;
    struct gt_counter_state all = {0};
    struct gt_counters *counters = gt_counter_state_get(&all, 1);
    const struct gt_top_list list = {
        GT_FAMILY_KERNEL_TIME, GT_FAMILY_KERNEL_RUNS, ",gpu=\"0\"", "kernel", 2, 5 * S};
    char name[32];
    struct gt_live_row row = {.name = name, .total = {1, S}};
    struct gt_live_row *rows[] = {&row};
    struct gt_live_table table = {.rows = rows, .count = 1};
    size_t series;
    for (row.serial = 1; row.serial <= 1000; row.serial++) {
        snprintf(name, sizeof name, "kernel_%d", (int)row.serial);
        table.total = (struct gt_amount){row.serial, row.serial * S};
        struct gt_exposition out = {0};
        gt_label_add(&out.shared_labels, "rank", "0");
        gt_top_list_update(&list, &table, counters, &out);
        gt_top_lists_sweep(counters);
        gt_exposition_free(&out);
        assert_int_equal(sum_of_times(counters, &series), table.total.ns);
    }
    assert_int_equal(series, 5 * 2 + 1);
    assert_int_equal(counters->rows.count, 1);
    gt_counter_state_free(&all);
}

static void add_steps(struct gt_step_history *history, int count, uint64_t ns, uint64_t active_ns) {
    for (int i = 0; i < count; i++) {
        gt_step_history_add(history, ns, active_ns, history->last_end_ns + ns);
    }
}

static void two_slow_seconds_are_an_excess_however_many_steps_they_hold(void **state) {
    (void)state;
    for (uint64_t slow_ns = 4 * MS; slow_ns <= 2 * S; slow_ns *= 2) {
        struct gt_step_history history = {0};
        add_steps(&history, 200, MS, MS);
        add_steps(&history, (int)gt_div_round_up(2 * S, slow_ns), slow_ns, slow_ns);
        assert_in_range(history.excess_ns, 1400 * MS, 2100 * MS);
    }
}

static void warm_up_waits_for_requests_and_usual_long_steps_are_no_excess(void **state) {
    (void)state;
    struct gt_step_history history = {0};
    add_steps(&history, 3, 5 * S, 5 * S);
    for (int request = 0; request < 100; request++) {
        add_steps(&history, 1, 20 * S, 300 * MS);
        add_steps(&history, 4, 10 * MS, 10 * MS);
    }
    assert_int_equal(history.excess_ns, 0);
}

static void a_short_pause_is_an_excess_only_in_a_loop_that_has_long_had_none(void **state) {
    (void)state;
    struct gt_step_history history = {0};
    for (int request = 0; request < 10; request++) {
        add_steps(&history, 3000, 10 * MS, 10 * MS);
        add_steps(&history, 1, 2 * S, 10 * MS);
    }
    add_steps(&history, 7000, 10 * MS, 10 * MS);
    add_steps(&history, 1, 11 * S, 10 * MS);
    assert_int_equal(history.excess_ns, 0);
    add_steps(&history, 7000, 10 * MS, 10 * MS);
    add_steps(&history, 1, 2 * S, 10 * MS);
    assert_int_equal(history.excess_ns, 1990 * MS);
}

static void a_lasting_change_becomes_usual(void **state) {
    (void)state;
    struct gt_step_history history = {0};
    add_steps(&history, 200, 10 * MS, 10 * MS);
    add_steps(&history, 600, 100 * MS, 100 * MS);
    uint64_t excess_ns = history.excess_ns;
    add_steps(&history, 600, 100 * MS, 100 * MS);
    assert_int_equal(history.excess_ns, excess_ns);
}

static void a_loop_that_stands_still_has_no_pace(void **state) {
    (void)state;
    struct gt_step_history history = {0};
    struct gt_step_pace pace;
    add_steps(&history, 15, 10 * MS, 4 * MS);
    assert_false(gt_step_history_pace(&history, history.last_end_ns, &pace));
    add_steps(&history, 5, 50 * MS, 4 * MS);
    assert_true(gt_step_history_pace(&history, history.last_end_ns + 29 * S, &pace));
    assert_int_equal(pace.median_ns, 10 * MS);
    assert_int_equal(pace.p90_ns, 50 * MS);
    assert_int_equal(pace.active_median_ns, 4 * MS);
    assert_false(gt_step_history_pace(&history, history.last_end_ns + 31 * S, &pace));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_that_keeps_making_kernels_gets_a_limited_number_of_series),
        cmocka_unit_test(two_slow_seconds_are_an_excess_however_many_steps_they_hold),
        cmocka_unit_test(warm_up_waits_for_requests_and_usual_long_steps_are_no_excess),
        cmocka_unit_test(a_short_pause_is_an_excess_only_in_a_loop_that_has_long_had_none),
        cmocka_unit_test(a_lasting_change_becomes_usual),
        cmocka_unit_test(a_loop_that_stands_still_has_no_pace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
