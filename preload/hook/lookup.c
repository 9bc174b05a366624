/* What RTLD_DEFAULT and RTLD_NEXT find depends on who asks, and gtrace cannot ask on the caller's
 * behalf. So it works out the result where it can, and leaves the other cases to glibc. */
#include "preload/hook/lookup.h"

#include "preload/base/loader.h"
#include "preload/hook/nccl.h"
#include "preload/hook/resolve.h"

static void *substitute(struct gt_api *api, const char *name, void *function) {
    return api ? gt_resolve_substitute(api, name, function) : gt_nccl_substitute(name, function);
}

static void *find_in(const struct gt_lookup *lookup, void *handle) {
    typedef void *dlvsym_function(void *handle, const char *name, const char *version);
    /* `volatile` prevents a tail call, as in gt_loader_look_up. */
    void *volatile found =
        lookup->version ? ((dlvsym_function *)lookup->real)(handle, lookup->name, lookup->version)
                        : ((gt_dlsym_function *)lookup->real)(handle, lookup->name);
    return found;
}

/* Returns `function` unless the lookup wants another version of it. */
static void *if_right_version(const struct gt_lookup *lookup, void *function) {
    if (!function || !lookup->version) {
        return function;
    }
    void *library = gt_loader_open_at(function);
    bool is_right = library && find_in(lookup, library) == function;
    gt_loader_close(library);
    return is_right ? function : NULL;
}

/* An object that was loaded at start-up searches the later ones, of which `next` is the first after
 * gtrace to have the function. A plugin searches its dependencies. */
static void *answer_next(struct gt_api *api, const struct gt_entry *entry,
                         const struct gt_lookup *lookup) {
    const void *caller = lookup->caller;
    void *found = NULL;
    if (!gt_loader_loaded_at_start(caller)) {
        found = gt_loader_find_after(caller, lookup->name);
    } else {
        void *next = gt_loader_find(RTLD_NEXT, lookup->name);
        if (gt_loader_loaded_before(caller, next)) {
            if (entry && gt_loader_loaded_before(caller, api) && !lookup->version) {
                return NULL; /* glibc finds the linked hook */
            }
            if (entry && next != entry->in_library && !lookup->version) {
                return entry->linked_hook; /* which forwards to `next`, another interposer */
            }
            found = next;
        } else if (gt_loader_loaded_before(next, caller)) {
            found = gt_loader_find_from(caller, lookup->name);
            found = gt_loader_loaded_before(caller, found) ? found : NULL;
        }
    }
    return substitute(api, lookup->name, if_right_version(lookup, found));
}

/* The caller searches the global scope and then its own dependencies. With RTLD_DEEPBIND it
 * searches those first, and in a dlmopen namespace the global scope is not gtrace's. */
static void *answer_default(struct gt_api *api, const struct gt_entry *entry,
                            const struct gt_lookup *lookup) {
    void *local = if_right_version(lookup, gt_loader_find_from(lookup->caller, lookup->name));
    if (gt_loader_is_isolated(lookup->caller)) {
        return substitute(api, lookup->name, local);
    }
    void *global = find_in(lookup, RTLD_DEFAULT);
    if (entry && global == entry->linked_hook) {
        return gt_resolve_hook_reaches(entry, local) ? global : NULL;
    }
    return global && local && global != local
               ? NULL
               : substitute(api, lookup->name, global ? global : local);
}

/* If only gtrace exports the symbol, the lookup must fail, as it would without gtrace. The failed
 * gt_loader_look_up leaves the message that the program expects from dlerror. */
static bool finds_only_the_hook(const struct gt_entry *entry, const struct gt_lookup *lookup) {
    bool is_pseudo_handle = lookup->handle == RTLD_DEFAULT || lookup->handle == RTLD_NEXT;
    return find_in(lookup, is_pseudo_handle ? RTLD_DEFAULT : lookup->handle) ==
               entry->linked_hook &&
           !(is_pseudo_handle && (gt_loader_is_isolated(lookup->caller) ||
                                  gt_loader_find_from(lookup->caller, lookup->name))) &&
           !gt_loader_look_up(RTLD_NEXT, lookup->name);
}

bool gt_lookup_answer(struct gt_api *api, const struct gt_lookup *lookup, void **answer) {
    const struct gt_entry *entry = api ? gt_resolve_entry(api, lookup->name) : NULL;
    if (entry) {
        gt_resolve_bind(api);
    }
    if (lookup->handle == RTLD_NEXT) {
        *answer = answer_next(api, entry, lookup);
    } else if (lookup->handle == RTLD_DEFAULT) {
        *answer = answer_default(api, entry, lookup);
    } else {
        *answer = substitute(api, lookup->name, find_in(lookup, lookup->handle));
    }
    if (*answer) {
        dlerror(); /* the lookup succeeds, whichever of gtrace's own have failed */
        return true;
    }
    return entry && finds_only_the_hook(entry, lookup);
}
