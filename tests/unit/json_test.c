/* The streaming JSON writer. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "tools/base/json.h"

static void expect_and_free(struct gt_json *json, const char *expected) {
    assert_string_equal(gt_builder_text(&json->text), expected);
    gt_json_free(json);
}

static void add_nested_values(struct gt_json *json) {
    gt_json_begin_object(json, NULL);
    gt_json_begin_array(json, "a");
    gt_json_begin_object(json, NULL);
    gt_json_end(json);
    gt_json_begin_array(json, NULL);
    gt_json_end(json);
    gt_json_bool(json, NULL, true);
    gt_json_end(json);
    gt_json_null(json, "b");
    gt_json_bool(json, "c", false);
    gt_json_end(json);
}

static void commas_and_brackets_follow_the_nesting(void **state) {
    (void)state;
    struct gt_json compact = {0}, spaced = {.spaced = true};
    add_nested_values(&compact);
    add_nested_values(&spaced);
    expect_and_free(&compact, "{\"a\":[{},[],true],\"b\":null,\"c\":false}");
    expect_and_free(&spaced, "{\"a\": [{}, [], true], \"b\": null, \"c\": false}");
}

static void a_line_break_follows_the_comma_and_replaces_its_space(void **state) {
    (void)state;
    struct gt_json json = {.spaced = true};
    gt_json_begin_array(&json, NULL);
    gt_json_unsigned(&json, NULL, 1);
    gt_json_break(&json, "\n ");
    gt_json_unsigned(&json, NULL, 2);
    gt_json_unsigned(&json, NULL, 3);
    gt_json_break(&json, "\n");
    gt_json_end(&json);
    expect_and_free(&json, "[1,\n 2, 3\n]");
}

static void a_document_continues_after_its_text_is_emptied(void **state) {
    (void)state;
    struct gt_json json = {0};
    gt_json_begin_array(&json, NULL);
    gt_json_unsigned(&json, NULL, 1);
    gt_builder_clear(&json.text);
    gt_builder_put(gt_json_raw(&json, NULL), "2.50");
    gt_json_end(&json);
    expect_and_free(&json, ",2.50]");
}

static void items_move_into_an_open_array(void **state) {
    (void)state;
    struct gt_json json = {0}, items = {0};
    gt_json_begin_array(&json, NULL);
    gt_json_move_items(&json, &items);
    gt_json_unsigned(&items, NULL, 1);
    gt_json_unsigned(&items, NULL, 2);
    gt_json_move_items(&json, &items);
    gt_json_unsigned(&items, NULL, 3);
    gt_json_move_items(&json, &items);
    gt_json_move_items(&json, &items);
    gt_json_end(&json);
    expect_and_free(&json, "[1,2,3]");
    expect_and_free(&items, "");
}

static void integers_and_fixed_point_numbers_are_exact(void **state) {
    (void)state;
    struct gt_json json = {0};
    gt_json_unsigned(&json, NULL, 0);
    gt_json_unsigned(&json, NULL, UINT64_MAX);
    gt_json_signed(&json, NULL, INT64_MIN);
    gt_json_fixed(&json, NULL, 7, 3);
    gt_json_fixed(&json, NULL, 12000, 3);
    gt_json_fixed(&json, NULL, UINT64_MAX, 19);
    expect_and_free(&json, "0,18446744073709551615,-9223372036854775808,0.007,12.000,"
                           "1.8446744073709551615");
}

static void reals_that_are_not_finite_become_strings(void **state) {
    (void)state;
    struct gt_json json = {0};
    gt_json_real(&json, NULL, 0.1);
    gt_json_rounded(&json, NULL, -2.0 / 3, 2);
    gt_json_real(&json, NULL, NAN);
    gt_json_real(&json, NULL, INFINITY);
    gt_json_rounded(&json, NULL, -INFINITY, 2);
    expect_and_free(&json, "0.10000000000000001,-0.67,\"NaN\",\"Infinity\",\"-Infinity\"");
}

static void quoted_strings_hold_any_bytes(void **state) {
    (void)state;
    static const char bytes[] = "a\0\"\\\n\033\377é<";
    struct gt_json json = {0};
    gt_json_quote(&json.text, bytes, sizeof bytes - 1);
    expect_and_free(&json, "\"a\\u0000\\\"\\\\\\n\\u001b\\ufffdé<\"");
}

/* Strings are scanned 8 bytes at a time, so each character is tried at every offset. */
static void strings_are_escaped_at_every_offset(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"\"", "\\\""},      {"\\", "\\\\"},          {"<", "\\u003c"},
        {"\t", "\\t"},       {"\r", "\\r"},           {"\x1f", "\\u001f"},
        {"\x7f", "\\u007f"}, {"\xc2\x85", "\\u0085"}, {"\xe2\x80\xa8", "\\u2028"},
        {"\xff", "\\ufffd"}, {"\xc3", "\\ufffd"},     {"😀", "😀"},
    };
    enum {
        PADDING = 20
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        for (int before = 0; before <= PADDING; before++) {
            char text[32], expected[40];
            int after = PADDING - before;
            snprintf(text, sizeof text, "%*s%s%*s", before, "", cases[i][0], after, "");
            snprintf(expected, sizeof expected, "\"%*s%s%*s\"", before, "", cases[i][1], after, "");
            struct gt_json json = {.escapes_tags = true};
            gt_json_string(&json, NULL, text);
            expect_and_free(&json, expected);
        }
    }
}

static void names_are_written_as_they_are_displayed(void **state) {
    (void)state;
    struct gt_json json = {0};
    gt_json_name(&json, NULL, "f<int>\n\377");
    gt_json_name(&json, NULL, "");
    gt_json_name(&json, NULL, NULL);
    expect_and_free(&json, "\"f<int>\\\\n\\\\xff\",\"\",null");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commas_and_brackets_follow_the_nesting),
        cmocka_unit_test(a_line_break_follows_the_comma_and_replaces_its_space),
        cmocka_unit_test(a_document_continues_after_its_text_is_emptied),
        cmocka_unit_test(items_move_into_an_open_array),
        cmocka_unit_test(integers_and_fixed_point_numbers_are_exact),
        cmocka_unit_test(reals_that_are_not_finite_become_strings),
        cmocka_unit_test(quoted_strings_hold_any_bytes),
        cmocka_unit_test(strings_are_escaped_at_every_offset),
        cmocka_unit_test(names_are_written_as_they_are_displayed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
