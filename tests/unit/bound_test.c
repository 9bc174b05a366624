/* Checks that the advice for a kernel that is bound by latency follows from its figures. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <string.h>

#include "tools/analyze/bound.h"

static const struct gt_bound full = {.launches = 2,
                                     .ns = 200000,
                                     .compute = 1,
                                     .memory = 2,
                                     .first_wave = 100,
                                     .occupancy = 100,
                                     .achieved = 77,
                                     .stalls = {NAN, NAN, NAN, NAN}};

static void assert_advice(const struct gt_bound *bound, const char *words) {
    const struct gt_verdict verdict = gt_verdict_of(bound);
    assert_string_equal(verdict.id, "latency");
    assert_non_null(strstr(verdict.advice, words));
    assert_int_equal(!strstr(verdict.advice, "more blocks"), !strstr(words, "more blocks"));
    assert_int_equal(!strstr(verdict.advice, "occupancy"), !strstr(words, "occupancy"));
}

static void a_full_gpu_is_told_what_its_warps_wait_for(void **state) {
    static const char *const words[GT_STALL_COUNT] = {"writes", "global memory", "shared memory",
                                                      "barriers"};
    struct gt_bound bound = full;
    (void)state;
    assert_advice(&bound, "--section WarpStateStats");
    for (int most = 0; most <= GT_STALL_COUNT; most++) {
        for (int stall = 0; stall < GT_STALL_COUNT; stall++) {
            bound.stalls[stall] = stall == most ? 55 : 15;
        }
        assert_advice(&bound, most < GT_STALL_COUNT ? words[most] : "several things");
    }
}

static void few_threads_are_blamed_on_what_limits_them(void **state) {
    struct gt_bound bound = full;
    (void)state;
    bound.achieved = 12;
    assert_advice(&bound, "more evenly");
    bound.occupancy = 12.5;
    assert_advice(&bound, "higher occupancy");
    bound.first_wave = 20;
    assert_advice(&bound, "more blocks");
    bound.occupancy = 100;
    assert_advice(&bound, "more blocks");
}

static void nothing_is_claimed_of_a_short_kernel_or_an_unknown_gpu(void **state) {
    struct gt_bound bound = full;
    (void)state;
    bound.first_wave = bound.occupancy = NAN;
    assert_advice(&bound, "Check that its grid");
    bound.launches = 100;
    assert_advice(&bound, "ends too soon");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_gpu_is_told_what_its_warps_wait_for),
        cmocka_unit_test(few_threads_are_blamed_on_what_limits_them),
        cmocka_unit_test(nothing_is_claimed_of_a_short_kernel_or_an_unknown_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
