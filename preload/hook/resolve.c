#include "preload/hook/resolve.h"

#include <stdlib.h>
#include <string.h>

#include "preload/base/loader.h"
#include "preload/base/log.h"
#include "preload/base/os.h"

/* No lock, since a thread inside dlopen holds the loader's and may come here too. Threads that
 * race store the same values. */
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

/* The code of one object that calls the library through our exports. */
struct gt_caller {
    struct gt_caller *older;
    uintptr_t start, end;
    bool has_own_copy;
};

/* A library outside the global scope may be there twice, as when a plugin bundles its own. Our
 * exports come before either, so each caller has to be sent on to the one that it links. */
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
        *foreign = !next && links_another_copy(entry, route.linked_from);
        return next       ? next
               : *foreign ? gt_loader_find_from(route.linked_from, entry->symbol)
                          : in_library;
    }
    /* What was queried may be another interposer's hook, which calls back what dlsym gave it. */
    void *queried = entry->queried;
    return queried && (gt_reentry_depth == 1 || !in_library) ? queried : in_library;
}

/* Sets `later_variant` if the name is instead one like cuLaunchKernel_v9. */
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

/* Only glibc can search RTLD_NEXT for another object. But if that object brought the library in,
 * and no other interposer follows us, the search can only end there. */
static bool library_is_next(const struct gt_entry *entry, const void *caller) {
    void *function = entry->in_library;
    return function && (!entry->next || entry->next == function) &&
           gt_loader_loaded_before(caller, function) &&
           gt_loader_find_from(caller, entry->symbol) == function;
}

bool gt_resolve_look_up(struct gt_api *api, void *handle, const char *name, const void *caller,
                        void **answer) {
    bool later_variant;
    bool searches_scope = handle == RTLD_DEFAULT || handle == RTLD_NEXT;
    struct gt_entry *entry = entry_for_symbol(api, name, &later_variant);
    if (!entry) {
        if (later_variant && !searches_scope && gt_loader_find(handle, name)) {
            gt_api_note_unseen(name, 0);
        }
        return false;
    }
    gt_resolve_bind(api);
    if (handle == RTLD_NEXT && library_is_next(entry, caller)) {
        *answer = entry->direct_hook;
        return true;
    }
    void *found = gt_loader_find(searches_scope ? RTLD_DEFAULT : handle, name);
    if (found && found == entry->in_library && !searches_scope) {
        *answer = entry->direct_hook;
        return true;
    }
    /* Our export must not make a name appear that the caller could not otherwise see. */
    if (found == entry->linked_hook && !(searches_scope && gt_loader_find_from(caller, name)) &&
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
