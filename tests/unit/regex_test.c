/* The syntax of the regular expressions that users give. */
#include <ctype.h>
#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "formats/util/regex.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

struct example {
    const char *expression, *matching, *not_matching;
};

static bool matches(const char *expression, const char *text) {
    char why[GT_REGEX_ERROR_BYTES];
    regex_t regex;
    if (!gt_regex_compile(&regex, expression, why)) {
        fail_msg("%s: %s", expression, why);
    }
    bool found = gt_regex_matches(&regex, text);
    regfree(&regex);
    return found;
}

static void expect(const char *expression, const char *text, bool should_match) {
    if (matches(expression, text) != should_match) {
        fail_msg("%s should %smatch '%s'", expression, should_match ? "" : "not ", text);
    }
}

static void expect_examples(const struct example *examples, size_t count) {
    for (size_t i = 0; i < count; i++) {
        expect(examples[i].expression, examples[i].matching, true);
        expect(examples[i].expression, examples[i].not_matching, false);
    }
}

static void expect_class(char letter, int byte, bool is_member) {
    const char text[] = {(char)byte, '\0'};
    char expression[16];
    snprintf(expression, sizeof expression, "\\%c", letter);
    expect(expression, text, is_member);
    snprintf(expression, sizeof expression, "[\\%c]", letter);
    expect(expression, text, is_member);
    snprintf(expression, sizeof expression, "[^\\%c]", letter);
    expect(expression, text, !is_member);
    snprintf(expression, sizeof expression, "(?i)\\%c", letter);
    expect(expression, text, is_member);
}

static void each_class_has_the_right_bytes(void **state) {
    (void)state;
    for (int byte = 1; byte < 256; byte++) {
        bool is_word = isalnum(byte) || byte == '_';
        expect_class('d', byte, isdigit(byte));
        expect_class('D', byte, !isdigit(byte));
        expect_class('w', byte, is_word);
        expect_class('W', byte, !is_word);
        expect_class('s', byte, isspace(byte));
        expect_class('S', byte, !isspace(byte));
    }
}

static void escapes_are_perl_s(void **state) {
    (void)state;
    static const struct example examples[] = {
        {"sm\\d+", "sm90_gemm", "smd"},
        {"\\\\d", "\\d", "\\1"},
        {"\\\\\\d", "\\1", "\\d"},
        {"\\bgemm\\b", "ns::gemm<int>", "sgemm"},
        {"\\Bgemm", "sgemm", "gemm"},
        {"\\Agemm\\Z", "gemm", "gemm2"},
        {"gemm\\z", "sgemm", "gemmz"},
        {"a\\tb", "a\tb", "atb"},
        {"\\x41\\x2e", "A.", "AB"},
        {"a\\-b\\ \\:\\_", "a-b :_", "a-b"},
        {"gemm\\<int\\>", "gemm<int>", "gemm<int, 4>"},
        {"(gemm)\\<int", "gemm<int>", "gemm int"},
        {"[a-z]+\\<int\\>\\(", "gemm<int>(", "gemm<int, 4>("},
        {"\\<(a|b)_\\1\\>", "x a_a", "x a_b"},
        {"\\w+\\<int\\>", "gemm<int>", "gemm int"},
        {"::{lambda\\(\\)#1}", "f::{lambda()#1}", "f::lambda()#1"},
    };
    expect_examples(examples, COUNT(examples));
}

static void brackets_take_escapes(void **state) {
    (void)state;
    static const struct example examples[] = {
        {"^[\\d_]+$", "1_2", "d"},
        {"^[\\w.-]+$", "a.b-c", "a,b"},
        {"^[\\w-.]+$", "a.b-c", "a,b"},
        {"^[+-\\d]+$", "+-1", ","},
        {"^[^\\W_]+$", "a1", "a_1"},
        {"^[\\s\\S]$", "x", "xy"},
        {"^[]\\d]+$", "]1", "d"},
        {"^[^]\\d]$", "d", "]"},
        {"^[[:alpha:]\\d]+$", "a1", "a-"},
        {"^[[:alpha:]]\\d$", "a1", "ad"},
        {"^[\\[\\]]+$", "[]", "\\"},
        {"^[a\\-z]+$", "a-z", "b"},
        {"^[\\^a]$", "^", "b"},
        {"^[\\\\d]+$", "\\d", "1"},
        {"^[\\x41-\\x43]$", "B", "D"},
        {"^[(?=*?]+$", "(?=*", "a"},
    };
    expect_examples(examples, COUNT(examples));
}

static void groups_and_lazy_quantifiers_are_perl_s(void **state) {
    (void)state;
    static const struct example examples[] = {
        {"^(?:ab|c)+$", "abc", "ac"},
        {"^(?:a)(b)\\1$", "abb", "aba"},
        {"^(?P<x>a)(?<y>b)\\2$", "abb", "aba"},
        {"^a.+?b$", "axb", "ab"},
        {"^a.*?b$", "ab", "a"},
        {"^ab??c$", "ac", "abbc"},
        {"^ab{2}?c$", "abbc", "ac"},
        {"^a\\+?b$", "ab", "aab"},
        {"(?i)^ge[l-n]m\\d\\b", "GEMM1", "GEMMD"},
    };
    expect_examples(examples, COUNT(examples));
}

static void posix_expressions_keep_their_meaning(void **state) {
    (void)state;
    static const struct example examples[] = {
        {"^(a|b)c{2,3}$", "bccc", "ac"},
        {"^a{,2}$", "aa", "aaa"},
        {"^(ab){2}+$", "abababab", "ababab"},
        {"^[]a]+$", "]a", "b"},
        {"^[]-a]$", "_", "-"},
        {"^[--/]$", ".", ","},
        {"^[+--]$", ",", "."},
        {"^[a^[-]+$", "^[-", "b"},
        {"^[[:digit:][:upper:]]+$", "1A", "a"},
        {"^[[.a.]-c[=x=]]+$", "bx", "-"},
        {"^[\\]$", "\\", "]"},
        {"\\<gemm\\>", "ns::gemm(int)", "sgemm"},
        {"x*\\<gemm", "gemm", "xgemm"},
        {"f\\(int\\*\\)", "f(int*)", "fint"},
        {"int)", "f(int)", "int"},
        {"(.)\\1", "gemm", "gem"},
    };
    expect_examples(examples, COUNT(examples));
}

static void what_is_unsupported_is_refused_with_its_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"\\p{L}", "\\p is not supported"},
        {"[\\h]", "\\h is not supported"},
        {"\\0", "\\0 is not supported"},
        {"[\\b]", "\\b matches a position"},
        {"\\x4", "two hexadecimal digits"},
        {"\\x00", "from 01"},
        {"a(?=b)", "lookahead"},
        {"a(?!b)", "lookahead"},
        {"(?<=a)b", "lookbehind"},
        {"(?<!a)b", "lookbehind"},
        {"(?>a)", "atomic"},
        {"a(?i)b", "leading (?i)"},
        {"(?", "begin with (?"},
        {"(?:a)\\1", "no earlier group"},
        {"(?:)(?:)(?:)(?:)(?:)(?:)(?:)(?:)(?:)(a)\\1", "after the ninth"},
        {"a\\", "ends with a backslash"},
        {"[a\\", "ends with a backslash"},
        {"[]", "no closing ]"},
        {"[a-", "no closing ]"},
        {"[z-a]", "range"},
        {"[[:nonesuch:]]", "class"},
        {"(a", "Unmatched ("},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char why[GT_REGEX_ERROR_BYTES] = "";
        regex_t regex;
        if (gt_regex_compile(&regex, cases[i][0], why) || !strstr(why, cases[i][1])) {
            fail_msg("%s should fail with '%s', not '%s'", cases[i][0], cases[i][1], why);
        }
    }
}

static void the_locale_neither_matters_nor_changes(void **state) {
    (void)state;
    locale_t utf8 = newlocale(LC_ALL_MASK, "C.UTF-8", (locale_t)0);
    if (!utf8) {
        skip();
        return;
    }
    locale_t previous = uselocale(utf8);
    expect("^\\D+\\d$", "核1", true);
    expect("^...$", "核", true);
    assert_ptr_equal(uselocale(previous), utf8);
    freelocale(utf8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_class_has_the_right_bytes),
        cmocka_unit_test(escapes_are_perl_s),
        cmocka_unit_test(brackets_take_escapes),
        cmocka_unit_test(groups_and_lazy_quantifiers_are_perl_s),
        cmocka_unit_test(posix_expressions_keep_their_meaning),
        cmocka_unit_test(what_is_unsupported_is_refused_with_its_cause),
        cmocka_unit_test(the_locale_neither_matters_nor_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
