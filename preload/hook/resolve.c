#include "preload/hook/resolve.h"

#include <stdlib.h>
#include <string.h>

#include "preload/base/loader.h"
#include "preload/base/log.h"
#include "preload/base/os.h"

/* This function takes no lock. A thread inside dlopen may call it while holding the dynamic
 * loader's lock, so a lock here could deadlock. Threads that race here store the same values. */
GT_COLD bool gt_resolve_bind(struct gt_api *api) {
    void *library = api->bound ? NULL : gt_loader_pin(api->library);
    if (library) {
        GT_FOR_EACH_ENTRY(api, at) {
            (*at)->next = gt_loader_find(RTLD_NEXT, (*at)->symbol);
            (*at)->in_library = gt_loader_find(library, (*at)->symbol);
        }
        api->missing = api->bind ? api->bind(library) : NULL;
        api->bound = true;
    }
    return api->bound;
}

bool gt_resolve_usable(struct gt_api *api) {
    if (api->bound && api->missing && !atomic_exchange(&api->logged_missing, true)) {
        gt_log("%s is too old: it lacks %s. Its calls are not traced", api->library, api->missing);
    }
    return api->bound && !api->missing;
}

/* A cached result of links_another_copy, for the code of one executable or shared library. */
struct gt_caller {
    struct gt_caller *older;
    uintptr_t start, end;
    bool has_own_copy;
};

/* Returns whether the code at `address` is linked with a different copy of the vendor's library
 * from the one that gtrace traces. A library outside the global symbol scope may be loaded twice,
 * as when a plugin bundles its own copy. gtrace's exports take precedence over both copies, so each
 * call must be forwarded to the copy that its caller is linked with. */
GT_COLD static bool links_another_copy(struct gt_entry *entry, const void *address) {
    struct gt_api *api = entry->api;
    struct gt_caller *caller = api->newest_caller;
    while (caller && (uintptr_t)address - caller->start >= caller->end - caller->start) {
        caller = caller->older;
    }
    if (caller || !(caller = calloc(1, sizeof *caller))) {
        return caller && caller->has_own_copy;
    }
    if (gt_loader_survey(api->library, address, &caller->start, &caller->end) > 1) {
        void *found = gt_loader_find_from(address, entry->symbol);
        caller->has_own_copy = found && found != entry->in_library;
    }
    caller->older = api->newest_caller;
    while (!atomic_compare_exchange_weak(&api->newest_caller, &caller->older, caller)) {
    }
    if (caller->has_own_copy) {
        gt_api_note_unseen("a second copy of the GPU library", 0);
    }
    return caller->has_own_copy;
}

void *gt_resolve_target(struct gt_entry *entry, struct gt_route route, bool *foreign) {
    *foreign = false;
    if (!entry->api->bound && !gt_resolve_bind(entry->api)) {
        return gt_loader_find(RTLD_NEXT, entry->symbol);
    }
    void *in_library = entry->in_library;
    if (route.linked_from) {
        void *next = entry->next;
        if (next) {
            return next;
        }
        *foreign = links_another_copy(entry, route.linked_from);
        return *foreign ? gt_loader_find_from(route.linked_from, entry->symbol) : in_library;
    }
    /* `queried` may be another interposer's hook, which got this same direct hook from dlsym and
     * will call it. So a nested call must go to the vendor's library, or the two hooks would call
     * each other for ever. */
    void *queried = entry->queried;
    return queried && (gt_reentry_depth == 1 || !in_library) ? queried : in_library;
}

/* Returns the symbol's entry, or NULL if the symbol is not hooked. In that case, `*later_variant`
 * tells whether it is an unknown variant of a hooked function, such as cuLaunchKernel_v9. */
static struct gt_entry *entry_for_symbol(const struct gt_api *api, const char *symbol,
                                         bool *later_variant) {
    *later_variant = false;
    GT_FOR_EACH_ENTRY(api, at) {
        size_t length = strlen((*at)->name);
        if (strcmp((*at)->symbol, symbol) == 0) {
            return *at;
        }
        *later_variant |=
            strncmp(symbol, (*at)->name, length) == 0 && strncmp(symbol + length, "_v", 2) == 0;
    }
    return NULL;
}

/* Returns true if a dlsym(RTLD_NEXT) from `caller` would certainly find the vendor library's
 * function. gtrace cannot run that search on the caller's behalf. But the result is certain if the
 * library is a dependency of the caller, was loaded after the caller, and no other interposer
 * follows gtrace. */
static bool library_is_next(const struct gt_entry *entry, const void *caller) {
    void *function = entry->in_library;
    return function && (!entry->next || entry->next == function) &&
           gt_loader_loaded_before(caller, function) &&
           gt_loader_find_from(caller, entry->symbol) == function;
}

bool gt_resolve_look_up(struct gt_api *api, void *handle, const char *name, const void *caller,
                        void **answer) {
    bool later_variant;
    bool is_pseudo_handle = handle == RTLD_DEFAULT || handle == RTLD_NEXT;
    struct gt_entry *entry = entry_for_symbol(api, name, &later_variant);
    if (!entry) {
        if (later_variant && !is_pseudo_handle && gt_loader_find(handle, name)) {
            gt_api_note_unseen(name, 0);
        }
        return false;
    }
    gt_resolve_bind(api);
    if (handle == RTLD_NEXT && library_is_next(entry, caller)) {
        *answer = entry->direct_hook;
        return true;
    }
    void *found = gt_loader_find(is_pseudo_handle ? RTLD_DEFAULT : handle, name);
    if (found && found == entry->in_library && !is_pseudo_handle) {
        *answer = entry->direct_hook;
        return true;
    }
    /* If only gtrace exports the symbol, make the lookup fail, as it would without gtrace. The
     * failed gt_loader_look_up leaves the message that the program expects from dlerror. */
    if (found == entry->linked_hook && !(is_pseudo_handle && gt_loader_find_from(caller, name)) &&
        !gt_loader_look_up(RTLD_NEXT, name)) {
        *answer = NULL;
        return true;
    }
    return false;
}

void *gt_resolve_by_address(const struct gt_api *api, const char *name, void *found) {
    GT_FOR_EACH_ENTRY(api, at) {
        if (found == (*at)->linked_hook || found == (*at)->direct_hook) {
            return found;
        }
        if (found == (*at)->in_library && (!name || strcmp((*at)->name, name) == 0)) {
            return (*at)->direct_hook;
        }
    }
    return NULL;
}

void *gt_resolve_needed(void *handle, const char *name, const char **missing) {
    void *found = gt_loader_find(handle, name);
    if (!found) {
        *missing = name;
    }
    return found;
}
