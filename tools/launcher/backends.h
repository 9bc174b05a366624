/* The vendors' back ends: which this build has, and which this machine could use. */
#ifndef GT_TOOLS_LAUNCHER_BACKENDS_H
#define GT_TOOLS_LAUNCHER_BACKENDS_H

#include <stdbool.h>

struct gt_backend {
    const char *name, *title;
    const char *const *libraries; /* any of them means that it is installed; ends with NULL */
};

/* All that a build can have, ending with a NULL name. */
extern const struct gt_backend gt_backends[];

bool gt_backend_built(const struct gt_backend *backend);

/* Says that this build lacks it, and what to do. */
void gt_backend_note_missing(const struct gt_backend *backend);

/* Whether any vendor's driver or runtime is on this machine, whatever the build has. */
bool gt_backend_any_installed(void);

#endif
