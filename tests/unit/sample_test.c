#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "tools/base/sample.h"

static int ascending(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void the_median_is_what_sorting_gives(void **state) {
    (void)state;
    uint64_t random = 1;
    for (size_t count = 1; count <= 256; count++) {
        uint64_t values[256];
        struct gt_sample sample = {0};
        for (size_t i = 0; i < count; i++) {
            random = random * 6364136223846793005U + 1442695040888963407U;
            values[i] = random >> count % 64;
            gt_sample_add(&sample, values[i], true);
        }
        qsort(values, count, sizeof *values, ascending);
        size_t lower = (count - 1) / 2;
        size_t upper = count / 2;
        assert_true(gt_sample_median(&sample) ==
                    ((double)values[lower] + (double)values[upper]) / 2);
        assert_int_equal(sample.min, values[0]);
        assert_int_equal(sample.max, values[count - 1]);
        gt_sample_free(&sample);
    }
}

static void the_deviation_is_exact_far_from_zero(void **state) {
    (void)state;
    struct gt_sample sample = {0};
    gt_sample_add(&sample, 1000000000000, true);
    assert_true(gt_sample_deviation(&sample) == 0);
    gt_sample_add(&sample, 1000000000002, true);
    gt_sample_add(&sample, 1000000000004, true);
    assert_true(gt_sample_deviation(&sample) == 2);
    gt_sample_free(&sample);
}

static void the_total_does_not_wrap(void **state) {
    (void)state;
    struct gt_sample sample = {0};
    gt_sample_add(&sample, UINT64_MAX - 1, false);
    gt_sample_add(&sample, 5, false);
    assert_int_equal(sample.total, UINT64_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_median_is_what_sorting_gives),
        cmocka_unit_test(the_deviation_is_exact_far_from_zero),
        cmocka_unit_test(the_total_does_not_wrap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
