/* Answers the program's dlsym and dlvsym calls for a vendor's functions. Call it with
 * gt_reentry_depth raised. */
#ifndef GT_PRELOAD_HOOK_LOOKUP_H
#define GT_PRELOAD_HOOK_LOOKUP_H

#include "preload/hook/api.h"

struct gt_lookup {
    void *handle;
    const char *name;
    const char *version; /* NULL for dlsym */
    const void *caller;
    /* glibc's dlsym or dlvsym. Each dlmopen namespace has its own, with a dlerror of its own. */
    void *real;
};

/* Returns true if the call must return `*answer`, and false if it must go on to glibc. `api` is
 * NULL for a function of NCCL or RCCL. */
bool gt_lookup_answer(struct gt_api *api, const struct gt_lookup *lookup, void **answer);

#endif
