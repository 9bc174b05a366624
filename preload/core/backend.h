/* What the core knows of each vendor. */
#ifndef GT_PRELOAD_CORE_BACKEND_H
#define GT_PRELOAD_CORE_BACKEND_H

#include <stdbool.h>

struct gt_backend {
    const char *prefix; /* of every name that it hooks */
    void (*on_load)(void);
    /* Sees a program's dlsym of a name with the prefix. Returns true with the answer, and dlerror
     * set to match; or false to let the real dlsym answer. */
    bool (*look_up)(void *handle, const char *name, const void *caller, void **answer);
};

/* Ends with NULL. */
extern const struct gt_backend *const gt_backends[];

#endif
