/* Lets cmocka_cases.py list the cases of a cmocka program and run one of them. Every unit test is
 * linked with this file, and the linker's --wrap sends cmocka_run_group_tests() here.
 *
 *   GTRACE_TEST_LIST=1     prints "case NAME" for each case, and runs none
 *   GTRACE_TEST_CASE=NAME  runs only that case
 *
 * With neither variable, the program runs all its cases. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

typedef int run_group_fn(const char *group, const struct CMUnitTest *cases, size_t count,
                         CMFixtureFunction set_up, CMFixtureFunction tear_down);
run_group_fn cmocka_run_group __asm__("__real__cmocka_run_group_tests");
run_group_fn list_or_run_group __asm__("__wrap__cmocka_run_group_tests");

int list_or_run_group(const char *group, const struct CMUnitTest *cases, size_t count,
                      CMFixtureFunction set_up, CMFixtureFunction tear_down) {
    if (getenv("GTRACE_TEST_LIST")) {
        for (size_t i = 0; i < count; i++) {
            printf("case %s\n", cases[i].name);
        }
        return 0;
    }
    cmocka_set_test_filter(getenv("GTRACE_TEST_CASE"));
    return cmocka_run_group(group, cases, count, set_up, tear_down);
}
