/* The external sorter, and the spill (memory that overflows to a temporary file) that holds its
 * rows. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/resource.h>

#include <cmocka.h>

#include "tests/support/craft.h"
#include "tools/base/sorter.h"

enum {
    ROWS = 1000
};

struct row {
    uint64_t key, serial, check;
};

static int by_key(const void *left, const void *right) {
    const struct row *a = left;
    const struct row *b = right;
    if (a->key != b->key) {
        return a->key < b->key ? -1 : 1;
    }
    return (a->serial > b->serial) - (a->serial < b->serial);
}

static void scramble(void *row, void *mask) {
    ((struct row *)row)->key ^= *(uint64_t *)mask;
}

/* Returns a sorter with `count` rows, and copies them to `rows`. Each row's key is its index plus a
 * random number below `disorder`. */
static struct gt_sorter *fill(struct gt_spill *spill, size_t run_rows, struct row *rows,
                              size_t count, uint64_t disorder) {
    struct gt_sorter *sorter = gt_sorter_new(spill, sizeof *rows, run_rows);
    uint64_t seed = count;
    for (size_t i = 0; i < count; i++) {
        struct row *row = gt_sorter_add(sorter);
        assert_int_equal(row->key | row->serial | row->check, 0);
        *row = rows[i] = (struct row){i + craft_random(&seed) % disorder, i, seed};
    }
    return sorter;
}

static void check_sort(size_t memory_bytes, size_t run_rows, size_t count, uint64_t disorder,
                       uint64_t mask) {
    static struct row rows[ROWS];
    struct gt_spill spill = {.memory_bytes = memory_bytes};
    struct gt_sorter *sorter = fill(&spill, run_rows, rows, count, disorder);
    assert_true(gt_sorter_sort(sorter, by_key, mask ? scramble : NULL, &mask));
    for (size_t i = 0; i < count; i++) {
        rows[i].key ^= mask;
    }
    qsort(rows, count, sizeof *rows, by_key);
    for (size_t i = 0; i < count; i++) {
        const struct row *row = gt_sorter_next(sorter);
        assert_non_null(row);
        assert_memory_equal(row, &rows[i], sizeof *row);
    }
    assert_null(gt_sorter_next(sorter));
    assert_null(gt_sorter_next(sorter));
    assert_int_equal(spill.has_file, count * sizeof *rows > memory_bytes);
    gt_sorter_free(sorter);
    gt_spill_free(&spill);
}

static void rows_come_as_qsort_gives_them(void **state) {
    (void)state;
    static const size_t counts[] = {0, 1, 64, 65, ROWS};
    static const size_t run_rows[] = {1, 7, 64, ROWS};
    /* With 1001 bytes, a row lies partly in memory and partly in the file. */
    static const size_t memory_bytes[] = {0, 1001, ROWS * sizeof(struct row)};
    for (size_t i = 0; i < COUNT(counts); i++) {
        for (size_t j = 0; j < COUNT(run_rows); j++) {
            for (size_t k = 0; k < COUNT(memory_bytes); k++) {
                check_sort(memory_bytes[k], run_rows[j], counts[i], 1, 0);
                check_sort(memory_bytes[k], run_rows[j], counts[i], 10, 0);
                check_sort(memory_bytes[k], run_rows[j], counts[i], 5000, 0);
                check_sort(memory_bytes[k], run_rows[j], counts[i], 1, 0x2aa);
            }
        }
    }
}

static void expect_failure(struct gt_spill *spill, struct gt_sorter *sorter, const char *cause) {
    struct gt_error error;
    assert_false(gt_sorter_sort(sorter, by_key, NULL, NULL));
    assert_null(gt_sorter_next(sorter));
    assert_false(gt_spill_check(spill, &error));
    assert_int_equal(error.kind, GT_ERROR_FILE);
    assert_non_null(strstr(error.message, cause));
    gt_sorter_free(sorter);
    gt_spill_free(spill);
}

static void the_file_has_no_name_and_a_missing_directory_is_named(void **state) {
    (void)state;
    static struct row rows[ROWS];
    char directory[] = "/tmp/gtrace-test-XXXXXX";
    assert_non_null(mkdtemp(directory));
    setenv("TMPDIR", directory, 1);
    struct gt_spill spill = {0};
    gt_spill_append(&spill, "x", 1);
    assert_true(spill.has_file);
    assert_int_equal(rmdir(directory), 0);
    gt_spill_free(&spill);
    expect_failure(&spill, fill(&spill, 7, rows, ROWS, 10), directory);
    unsetenv("TMPDIR");
}

static void a_limit_on_file_size_is_an_error_and_no_signal(void **state) {
    (void)state;
    static struct row rows[ROWS];
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, before.rlim_max}), 0);
    struct gt_spill spill = {0};
    struct gt_sorter *sorter = fill(&spill, 7, rows, ROWS, 10);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
    expect_failure(&spill, sorter, "ulimit -f");
}

static void rows_stop_where_the_file_cannot_be_read(void **state) {
    (void)state;
    static struct row rows[ROWS];
    struct gt_error error;
    struct gt_spill spill = {0};
    struct gt_sorter *sorter = fill(&spill, 64, rows, ROWS, 1);
    gt_sorter_sort(sorter, by_key, NULL, NULL);
    assert_int_equal(ftruncate(spill.fd, ROWS / 2 * sizeof *rows), 0);
    size_t count = 0;
    for (const struct row *row; (row = gt_sorter_next(sorter)); count++) {
        assert_memory_equal(row, &rows[count], sizeof *row);
    }
    assert_in_range(count, 1, ROWS / 2);
    assert_false(gt_spill_check(&spill, &error));
    gt_sorter_free(sorter);
    gt_spill_free(&spill);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_come_as_qsort_gives_them),
        cmocka_unit_test(the_file_has_no_name_and_a_missing_directory_is_named),
        cmocka_unit_test(a_limit_on_file_size_is_an_error_and_no_signal),
        cmocka_unit_test(rows_stop_where_the_file_cannot_be_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
