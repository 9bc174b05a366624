/*
 * The vendors' back ends (CUDA and HIP): which of them this build has, and whether this machine has
 * a driver for any. This serves to explain why nothing was traced.
 */
#ifndef GT_TOOLS_LAUNCHER_BACKENDS_H
#define GT_TOOLS_LAUNCHER_BACKENDS_H

#include <stdbool.h>

struct gt_backend {
    const char *name, *title;
    const char *const
        *libraries; /* the vendor's library names, of which one must load; ends with NULL */
};

/* Every back end that exists, built or not. The list ends with a NULL name. */
extern const struct gt_backend gt_backends[];

bool gt_backend_built(const struct gt_backend *backend);

/* Prints a note that this build lacks the back end, and how to get it. */
void gt_backend_note_missing(const struct gt_backend *backend);

/*
 * Tells whether any vendor's driver or runtime is on this machine, whichever back ends were built.
 */
bool gt_backend_any_installed(void);

#endif
