/* Examines a program's file for anything that affects preloading a library into it. */
#ifndef GT_TOOLS_LAUNCHER_PROGRAM_H
#define GT_TOOLS_LAUNCHER_PROGRAM_H

#include <limits.h>
#include <stdbool.h>

struct gt_program {
    bool is_static;
    bool privileged;         /* setuid, setgid or has capabilities, so LD_PRELOAD is ignored */
    char asan[NAME_MAX + 1]; /* the AddressSanitizer runtime that it links, or empty */
};

/*
 * Finds `name` on PATH as execvp does, and examines the file. It cannot fail: a field that cannot
 * be determined stays false or empty.
 */
struct gt_program gt_program_inspect(const char *name);

/* Tells whether a library's name or path is that of an AddressSanitizer runtime. */
bool gt_program_is_asan(const char *library);

#endif
