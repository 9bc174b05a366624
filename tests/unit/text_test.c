/* Escaping text for safe printing, formatting durations, and demangling names. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "tools/base/demangle.h"
#include "tools/base/duration.h"
#include "tools/base/text.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

static void expect_taken(char *text, const char *expected) {
    assert_string_equal(text, expected);
    free(text);
}

static void controls_and_bad_bytes_are_escaped(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"plain, \"é\" 核 😀", "plain, \"é\" 核 😀"},
        {"a\nb\r\tc", "a\\nb\\r\\tc"},
        {"\033[2J\177", "\\x1b[2J\\x7f"},
        {"\302\233m", "\\u009bm"},
        {"\342\200\256x\342\200\254", "\\u202ex\\u202c"},
        {"\342\201\246x\342\201\251", "\\u2066x\\u2069"},
        {"\233\377", "\\x9b\\xff"},
        {"\300\212", "\\xc0\\x8a"},                   /* an overlong newline */
        {"\355\240\200", "\\xed\\xa0\\x80"},          /* a surrogate */
        {"\364\220\200\200", "\\xf4\\x90\\x80\\x80"}, /* past U+10FFFF */
        {"cut\342\200", "cut\\xe2\\x80"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct gt_builder out = {0};
        gt_text_add_safe(&out, cases[i][0]);
        expect_taken(gt_builder_take(&out), cases[i][1]);
    }
}

static void csv_fields_are_quoted_and_never_formulas(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", ""},
        {"f(int)", "f(int)"},
        {"f(a, b)", "\"f(a, b)\""},
        {"say \"x\"", "\"say \"\"x\"\"\""},
        {"=1+1", "'=1+1"},
        {"+1", "'+1"},
        {"-1", "'-1"},
        {" @SUM(1,2)", "\"' @SUM(1,2)\""},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct gt_builder out = {0};
        gt_text_add_csv(&out, cases[i][0], false);
        expect_taken(gt_builder_take(&out), cases[i][1]);
    }
}

static void shell_words_are_quoted_only_when_needed(void **state) {
    (void)state;
    struct gt_builder out = {0};
    gt_text_add_shell(&out, "out/a-1.gtrace");
    expect_taken(gt_builder_take(&out), "out/a-1.gtrace");
    gt_text_add_shell(&out, "it's $x");
    expect_taken(gt_builder_take(&out), "'it'\\''s $x'");
}

static void clipping_never_splits_a_character(void **state) {
    (void)state;
    assert_int_equal(gt_text_characters("aé核", 6), 3);
    assert_int_equal(gt_text_characters("0123456789é核0123456789", 25), 22);
    assert_int_equal(gt_text_prefix_bytes("aé核", 0), 0);
    assert_int_equal(gt_text_prefix_bytes("aé核", 2), 3);
    assert_int_equal(gt_text_prefix_bytes("aé核", 9), 6);
}

static void durations_read_as_in_nvprof(void **state) {
    (void)state;
    static const struct {
        uint64_t ns;
        const char *text;
    } cases[] = {
        {0, "0ns"},
        {886, "886ns"},
        {1718, "1.7180us"},
        {12513, "12.513us"},
        {999996, "1.0000ms"},
        {4868167, "4.8682ms"},
        {9999960, "10.000ms"},
        {1728980000, "1.72898s"},
        {3600000000000, "3600.00s"},
        {UINT64_MAX, "18446744074s"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct gt_short_text duration = gt_duration_of(cases[i].ns);
        assert_string_equal(duration.text, cases[i].text);
    }
}

static void names_are_demangled_whole_or_to_their_base(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"_Z3addPKfPfi", "add(float const*, float*, int)", "add"},
        {"_ZN2at6native4fillILi4EfEEvPT0_", "void at::native::fill<4, float>(float*)", "fill"},
        {"_ZN12_GLOBAL__N_14stepEv", "(anonymous namespace)::step()", "step"},
        {"_ZN1aIXltLi1ELi2EEE1kB3tagIXgtLi1ELi2EEEEvv", "void a<(1)<(2)>::k[abi:tag]<((1)>(2))>()",
         "k"},
        {"_Z4halfPDF16_", "half(_Float16*)", "half"},
        {"__nv_static_6__a_cu___Z3addPf", "add(float*)", "add"},
        {"__nv_static_99__Z3addPf", "__nv_static_99__Z3addPf", "__nv_static_99__Z3addPf"},
        {"f", "f", "f"}, /* not demangled as the type "float" */
        {"_Znonsense", "_Znonsense", "_Znonsense"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        expect_taken(gt_demangle_full(cases[i][0]), cases[i][1]);
        expect_taken(gt_demangle_base(cases[i][0]), cases[i][2]);
    }
}

static char *nested_pointers(size_t depth) {
    struct gt_builder name = {0};
    gt_builder_put(&name, "_Z1f");
    gt_builder_repeat(&name, 'P', depth);
    gt_builder_put(&name, "i");
    return gt_builder_take(&name);
}

static void long_names_are_demangled(void **state) {
    (void)state;
    struct gt_builder name = {0};
    struct gt_builder expected = {0};
    gt_builder_put(&name, "_Z3000");
    gt_builder_repeat(&name, 'k', 3000);
    gt_builder_put(&name, "i");
    gt_builder_repeat(&expected, 'k', 3000);
    expect_taken(gt_demangle_base(gt_builder_text(&name)), gt_builder_text(&expected));
    gt_builder_put(&expected, "(int)");
    expect_taken(gt_demangle_full(gt_builder_text(&name)), gt_builder_text(&expected));
    gt_builder_free(&name);
    gt_builder_free(&expected);
}

static void deeply_nested_names_stay_mangled(void **state) {
    (void)state;
    static const size_t depths[] = {8000, 64000};
    for (size_t i = 0; i < COUNT(depths); i++) {
        char *name = nested_pointers(depths[i]);
        expect_taken(gt_demangle_full(name), name);
        free(name);
    }
}

static void names_that_double_at_each_step_stay_mangled(void **state) {
    (void)state;
    struct gt_builder name = {0};
    gt_builder_put(&name, "_Z1f1aIiiE");
    for (const char *step = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *step; step++) {
        gt_builder_printf(&name, "S_IS%c_S%c_E", *step, *step);
    }
    expect_taken(gt_demangle_full(gt_builder_text(&name)), gt_builder_text(&name));
    gt_builder_free(&name);
}

/* gt_text_add_safe scans plain text several bytes at a time, so every offset is tried. */
static void every_byte_is_judged_wherever_it_stands(void **state) {
    (void)state;
    for (int byte = 1; byte <= 0xff; byte++) {
        for (size_t at = 0; at < 20; at++) {
            char text[] = "~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ";
            struct gt_builder out = {0};
            text[at] = (char)byte;
            gt_text_add_safe(&out, text);
            assert_int_equal(strcmp(gt_builder_text(&out), text) == 0, byte >= ' ' && byte <= '~');
            gt_builder_free(&out);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_byte_is_judged_wherever_it_stands),
        cmocka_unit_test(controls_and_bad_bytes_are_escaped),
        cmocka_unit_test(csv_fields_are_quoted_and_never_formulas),
        cmocka_unit_test(shell_words_are_quoted_only_when_needed),
        cmocka_unit_test(clipping_never_splits_a_character),
        cmocka_unit_test(durations_read_as_in_nvprof),
        cmocka_unit_test(names_are_demangled_whole_or_to_their_base),
        cmocka_unit_test(long_names_are_demangled),
        cmocka_unit_test(deeply_nested_names_stay_mangled),
        cmocka_unit_test(names_that_double_at_each_step_stay_mangled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
