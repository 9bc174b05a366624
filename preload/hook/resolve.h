/* Puts the hooks in the program's way, whether it links a library or looks into it, and finds what
 * they forward to. Everything here runs with gt_reentry_depth raised. */
#ifndef GT_PRELOAD_HOOK_RESOLVE_H
#define GT_PRELOAD_HOOK_RESOLVE_H

#include "preload/hook/api.h"

/* Returns whether the library is in the process. The first time it is, looks up all that is needed
 * from it, so that no later call disturbs the program's dlerror. */
bool gt_resolve_bind(struct gt_api *api);

/* Whether it is bound and has all that we need. If it lacks something, says so once. */
bool gt_resolve_usable(struct gt_api *api);

/* What a hook forwards to, or NULL. `*foreign` is set if that is in a second copy of the library,
 * which is not traced. */
void *gt_resolve_target(struct gt_entry *entry, struct gt_route route, bool *foreign);

/* For dlsym. Returns whether `*answer` is its result; if not, the real one must be asked. */
bool gt_resolve_look_up(struct gt_api *api, void *handle, const char *name, const void *caller,
                        void **answer);

/* For an address from the library's own resolver: its hook if it is an exported function's or
 * already a hook's, else NULL. A `name` limits the search to that function's variants. */
void *gt_resolve_by_address(const struct gt_api *api, const char *name, void *found);

/* For an api's `bind`. Leaves `*missing` alone if the function is there. */
void *gt_resolve_needed(void *handle, const char *name, const char **missing);

#endif
