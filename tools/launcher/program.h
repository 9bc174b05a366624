/* What about a program's file bears on preloading into it. */
#ifndef GT_TOOLS_LAUNCHER_PROGRAM_H
#define GT_TOOLS_LAUNCHER_PROGRAM_H

#include <limits.h>
#include <stdbool.h>

struct gt_program {
    bool is_static;
    bool privileged;         /* setuid, setgid or with capabilities: LD_PRELOAD is ignored */
    char asan[NAME_MAX + 1]; /* the AddressSanitizer runtime that it needs, or empty */
};

/* Searches PATH as execvp does. Whatever cannot be learnt stays false or empty. */
struct gt_program gt_program_inspect(const char *name);

/* Takes a library's name or path. */
bool gt_program_is_asan(const char *library);

#endif
