/* The hooked libraries in this build. The exported dlsym uses this list to find which library a
 * requested symbol may belong to. */
#ifndef GT_PRELOAD_HOOK_BACKEND_H
#define GT_PRELOAD_HOOK_BACKEND_H

struct gt_backend {
    const char *prefix; /* of the library's symbols, such as "cu" */
    struct gt_api *api;
};

/* Defined in preload/backends.c. The last element is NULL. */
extern const struct gt_backend *const gt_backends[];

#endif
