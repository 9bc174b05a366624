/* The hooked libraries in this build, by how their names start. */
#ifndef GT_PRELOAD_HOOK_BACKEND_H
#define GT_PRELOAD_HOOK_BACKEND_H

struct gt_backend {
    const char *prefix;
    struct gt_api *api;
};

/* Ends with NULL. */
extern const struct gt_backend *const gt_backends[];

#endif
