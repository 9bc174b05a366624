/* What every test of the library's modules includes: cmocka, a way to run a case in a process of
 * its own, and a helper that builds lists as strings. */
#ifndef GT_TESTS_UNIT_PRELOAD_RIG_H
#define GT_TESTS_UNIT_PRELOAD_RIG_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef void isolated_case(void);

static inline void run_in_child(void **state) {
    int status;
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        /* Make a failed assertion abort. Otherwise cmocka would go on to run the remaining cases in
         * this child. */
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        (*(isolated_case **)*state)();
        exit(0);
    }
    assert_true(child > 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

/* Like cmocka_unit_test, but the case runs in a child process. It therefore finds every static
 * variable, of the module and of the fakes, at its initial value, whichever cases ran before it. */
#define ISOLATED_TEST(function)                                                             \
    {                                                                                       \
        .name = #function, .test_func = run_in_child, .initial_state = &(isolated_case *) { \
            function                                                                        \
        }                                                                                   \
    }

/* A comma-separated list, which lets a case compare a sequence of records with one string. */
struct list {
    char text[1024];
};

__attribute__((format(printf, 2, 3))) static inline void list_add(struct list *list,
                                                                  const char *format, ...) {
    char item[sizeof list->text];
    size_t used = strlen(list->text);
    size_t room = sizeof list->text - used;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(item, sizeof item, format, arguments);
    va_end(arguments);
    assert_true((size_t)snprintf(list->text + used, room, "%s%s", used ? ", " : "", item) < room);
}

#endif
