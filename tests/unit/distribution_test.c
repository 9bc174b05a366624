/* The statistics of a distribution, whether its values are in memory or in the spill file. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "tests/support/craft.h"
#include "tools/base/distribution.h"

/* The memory limit is small, so that part of each large distribution goes to the spill file. */
static struct gt_spill spill = {.memory_bytes = 10000};

static int ascending(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Checks the distribution's statistics against `values`. It sorts `values` and frees the
 * distribution. */
static void expect_statistics(struct gt_distribution *sample, uint64_t *values, size_t count) {
    qsort(values, count, sizeof *values, ascending);
    size_t lower = (count - 1) / 2;
    size_t upper = count / 2;
    assert_true(gt_distribution_median(sample) ==
                ((double)values[lower] + (double)values[upper]) / 2);
    assert_int_equal(sample->count, count);
    assert_int_equal(sample->min, values[0]);
    assert_int_equal(sample->max, values[count - 1]);
    gt_distribution_free(sample);
}

static void the_median_is_what_sorting_gives(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (size_t round = 0; round < 4096; round++) {
        uint64_t values[256];
        size_t count = 1 + craft_random(&seed) % (round % 2 ? COUNT(values) : 6);
        struct gt_distribution sample = {.spill = &spill};
        for (size_t i = 0; i < count; i++) {
            /* In every third round, each value has a random bit length. In the other rounds, all
             * values have the same upper limit. */
            values[i] = craft_random(&seed) >> (round % 3 ? round : craft_random(&seed)) % 64;
            gt_distribution_add(&sample, values[i]);
        }
        expect_statistics(&sample, values, count);
    }
}

static void spilled_samples_keep_their_own_values(void **state) {
    (void)state;
    static uint64_t values[3][50000];
    struct gt_distribution samples[] = {{.spill = &spill}, {.spill = &spill}, {.spill = &spill}};
    uint64_t seed = 2;
    for (size_t i = 0; i < COUNT(*values); i++) {
        values[0][i] = i;
        values[1][i] = craft_random(&seed) >> 20;
        values[2][i] = i % 2 ? 1000000007 : 3;
        for (size_t j = 0; j < COUNT(samples); j++) {
            gt_distribution_add(&samples[j], values[j][i]);
        }
    }
    assert_true(spill.has_file);
    assert_true(fabs(gt_distribution_deviation(&samples[0]) - sqrt(50000.0 * 50001 / 12)) < 1e-6);
    for (size_t j = 0; j < COUNT(samples); j++) {
        assert_in_range(samples[j].capacity, 1, 4096);
        expect_statistics(&samples[j], values[j], COUNT(*values));
    }
}

static void repeats_count_as_that_many_values(void **state) {
    (void)state;
    uint64_t seed = 3;
    for (int round = 0; round < 200; round++) {
        uint64_t values[100] = {5};
        size_t count = 1;
        struct gt_distribution repeated = {.spill = &spill};
        struct gt_distribution single = {.spill = &spill};
        gt_distribution_add(&repeated, 5);
        gt_distribution_add(&single, 5);
        for (int i = 0; i < 10; i++) {
            uint64_t value = craft_random(&seed) % 30;
            uint64_t repeats = craft_random(&seed) % 10;
            gt_distribution_add_repeats(&repeated, value, repeats);
            for (; repeats; repeats--) {
                gt_distribution_add(&single, values[count++] = value);
            }
        }
        assert_int_equal(repeated.total, single.total);
        assert_true(
            fabs(gt_distribution_deviation(&repeated) - gt_distribution_deviation(&single)) < 1e-9);
        expect_statistics(&repeated, values, count);
        gt_distribution_free(&single);
    }
}

static void the_deviation_is_exact_far_from_zero(void **state) {
    (void)state;
    struct gt_distribution sample = {.spill = &spill};
    gt_distribution_add(&sample, 1000000000000);
    assert_true(gt_distribution_deviation(&sample) == 0);
    gt_distribution_add(&sample, 1000000000002);
    gt_distribution_add(&sample, 1000000000004);
    assert_true(gt_distribution_deviation(&sample) == 2);
    gt_distribution_free(&sample);
}

static void totals_and_counts_do_not_wrap(void **state) {
    (void)state;
    struct gt_distribution sample = {.spill = &spill};
    gt_distribution_add(&sample, UINT64_MAX - 1);
    gt_distribution_add(&sample, 5);
    assert_int_equal(sample.total, UINT64_MAX);
    gt_distribution_free(&sample);
    sample.spill = &spill;
    gt_distribution_add_repeats(&sample, 4, UINT64_C(1) << 62);
    assert_int_equal(sample.total, UINT64_MAX);
    gt_distribution_add_repeats(&sample, 9, UINT64_MAX);
    assert_int_equal(sample.count, UINT64_MAX);
    assert_true(gt_distribution_median(&sample) == 9);
    gt_distribution_free(&sample);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_median_is_what_sorting_gives),
        cmocka_unit_test(spilled_samples_keep_their_own_values),
        cmocka_unit_test(repeats_count_as_that_many_values),
        cmocka_unit_test(the_deviation_is_exact_far_from_zero),
        cmocka_unit_test(totals_and_counts_do_not_wrap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
