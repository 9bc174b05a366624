/* Runs another program on data in memory, and reads what it prints. No file has a name, so nothing
 * is left behind however the tool ends. */
#ifndef GT_TOOLS_BASE_RUN_PROGRAM_H
#define GT_TOOLS_BASE_RUN_PROGRAM_H

#include <stddef.h>

#include "tools/base/error.h"

/* The paths at which the program finds its inputs. */
#define GT_FIRST_INPUT "/proc/self/fd/0"
#define GT_SECOND_INPUT "/proc/self/fd/3"

struct gt_program_run {
    const char *const *words; /* ends with NULL; the first is looked up in PATH */
    int inputs[2];            /* from gt_memory_file */
    size_t input_count;
    int worst_status; /* the highest exit status that is no failure */
    /* Gets each line of the output without its newline, and may change it. */
    void (*take_line)(void *user, char *line);
    void *user;
};

/* Returns the descriptor of a file in memory that holds these bytes, or -1. */
int gt_memory_file(const void *bytes, size_t size, struct gt_error *error);

/* A failure's message names the program, and quotes its complaint. */
bool gt_run_program(const struct gt_program_run *run, struct gt_error *error);

#endif
