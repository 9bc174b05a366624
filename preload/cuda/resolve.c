#include "preload/cuda/resolve.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "preload/core/lifecycle.h"
#include "preload/core/loader.h"
#include "preload/core/queue.h"
#include "preload/core/say.h"
#include "preload/cuda/hook.h"

enum {
    FIRST_PER_THREAD_VERSION = 7000
};

extern struct gt_cu_entry *const __start_gt_cu_entries[] __attribute__((visibility("hidden")));
extern struct gt_cu_entry *const __stop_gt_cu_entries[] __attribute__((visibility("hidden")));
#define FOR_EACH_ENTRY(at)                                                                     \
    for (struct gt_cu_entry *const *(at) = __start_gt_cu_entries; (at) < __stop_gt_cu_entries; \
         (at)++)

struct unseen {
    struct unseen *older;
    _Atomic uint64_t id;
    int version;
    char name[];
};

static _Atomic bool bound;
static _Atomic(const char *) missing;
static _Atomic(struct unseen *) newest_unseen;

/* All look-ups happen at once, so that no later call disturbs the program's dlerror. Threads that
 * race here store the same values. */
static bool bind_driver(void) {
    void *driver = bound ? NULL : gt_loader_pin("libcuda.so");
    if (driver) {
        FOR_EACH_ENTRY(at) {
            (*at)->next = gt_loader_find(RTLD_NEXT, (*at)->symbol);
            (*at)->in_driver = gt_loader_find(driver, (*at)->symbol);
        }
        missing = gt_cu_driver_bind(driver);
        bound = true;
    }
    return bound;
}

void *gt_cu_target(struct gt_cu_entry *entry, enum gt_cu_route route) {
    if (!bound && !bind_driver()) {
        return gt_loader_find(RTLD_NEXT, entry->symbol);
    }
    /* What was queried may be another interposer's hook, which calls back what dlsym gave it. */
    bool nested = gt_depth > 1;
    void *first = route == GT_CU_LINKED ? entry->next : nested ? entry->in_driver : entry->queried;
    void *second = route == GT_CU_DIRECT && nested ? entry->queried : entry->in_driver;
    return first ? first : second;
}

bool gt_cu_usable(void) {
    static _Atomic bool said;
    if (bound && missing && !atomic_exchange(&said, true)) {
        gt_say("the CUDA driver lacks %s, which every driver since CUDA 11.8 has; the program runs "
               "on untraced",
               missing);
    }
    return bound && !missing;
}

void gt_cu_record_unseen(void) {
    for (struct unseen *unseen = newest_unseen; unseen; unseen = unseen->older) {
        if (!gt_is_defined(unseen->id)) {
            unseen->id = gt_define(&(struct gt_record){
                GT_REC_UNSEEN, .unseen = {0, (uint64_t)unseen->version, gt_text_of(unseen->name)}});
        }
    }
}

void gt_cu_note_unseen(const char *name, int version) {
    struct unseen *unseen = newest_unseen;
    while (unseen && strcmp(unseen->name, name) != 0) {
        unseen = unseen->older;
    }
    if (unseen || !(unseen = calloc(1, sizeof *unseen + strlen(name) + 1))) {
        return;
    }
    unseen->version = version;
    memcpy(unseen->name, name, strlen(name));
    unseen->older = newest_unseen;
    while (!atomic_compare_exchange_weak(&newest_unseen, &unseen->older, unseen)) {
    }
    if (gt_phase == GT_PHASE_RECORDING) {
        gt_cu_record_unseen();
    }
}

/* Sets `later_variant` if the name is instead one like cuLaunchKernel_v9. */
static struct gt_cu_entry *entry_for_symbol(const char *symbol, bool *later_variant) {
    *later_variant = false;
    FOR_EACH_ENTRY(at) {
        size_t length = strlen((*at)->name);
        if (strcmp((*at)->symbol, symbol) == 0) {
            return *at;
        }
        *later_variant |=
            strncmp(symbol, (*at)->name, length) == 0 && strncmp(symbol + length, "_v", 2) == 0;
    }
    return NULL;
}

/* Only glibc can search RTLD_NEXT for another object. But if that object brought the driver in, and
 * no other interposer follows us, the search can only end there. */
static bool driver_is_next(const struct gt_cu_entry *entry, const void *caller) {
    void *function = entry->in_driver;
    return function && (!entry->next || entry->next == function) &&
           gt_loader_loaded_before(caller, function) &&
           gt_loader_find_from(caller, entry->symbol) == function;
}

static bool look_up(void *handle, const char *name, const void *caller, void **answer) {
    bool later_variant;
    bool searches_scope = handle == RTLD_DEFAULT || handle == RTLD_NEXT;
    struct gt_cu_entry *entry = entry_for_symbol(name, &later_variant);
    if (!entry) {
        if (later_variant && !searches_scope && gt_loader_find(handle, name)) {
            gt_cu_note_unseen(name, 0);
        }
        return false;
    }
    bind_driver();
    if (handle == RTLD_NEXT && driver_is_next(entry, caller)) {
        *answer = entry->direct_hook;
        return true;
    }
    void *found = gt_loader_find(searches_scope ? RTLD_DEFAULT : handle, name);
    if (found && found == entry->in_driver && !searches_scope) {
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

static void on_load(void) {
    gt_depth++;
    bind_driver();
    gt_depth--;
}

const struct gt_backend gt_cu_backend = {"cu", on_load, look_up};

/* The variant that the driver's documented rule gives. */
static struct gt_cu_entry *entry_for_query(const char *name, int version, cuuint64_t flags) {
    struct gt_cu_entry *best[2] = {NULL, NULL};
    FOR_EACH_ENTRY(at) {
        struct gt_cu_entry *entry = *at;
        if (entry->since <= version &&
            (!entry->per_thread || version >= FIRST_PER_THREAD_VERSION) &&
            strcmp(entry->name, name) == 0 &&
            (!best[entry->per_thread] || entry->since > best[entry->per_thread]->since)) {
            best[entry->per_thread] = entry;
        }
    }
    return (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) && best[1] ? best[1] : best[0];
}

static struct gt_cu_entry cuGetProcAddress_entry;

/* Beyond our headers, a function is the one we know only if it has the same address. */
static bool is_known_variant(const char *name, int version, cuuint64_t flags, const void *found) {
    PFN_cuGetProcAddress_v11030 query = cuGetProcAddress_entry.in_driver;
    void *known = NULL;
    return version <= CUDA_VERSION ||
           (query && query(name, &known, CUDA_VERSION, flags) == CUDA_SUCCESS && known == found);
}

static void *hook_for(const char *name, int version, cuuint64_t flags, void *found) {
    struct gt_cu_entry *entry = entry_for_query(name, version, flags);
    if (!entry) {
        return found;
    }
    /* The driver's own choice of variant shows in the address, where it gives exported ones. */
    if (found == entry->in_driver) {
        return entry->direct_hook;
    }
    FOR_EACH_ENTRY(at) {
        if (found == (*at)->linked_hook || found == (*at)->direct_hook) {
            return found;
        }
        if (found == (*at)->in_driver && strcmp((*at)->name, name) == 0) {
            return (*at)->direct_hook;
        }
    }
    if (!is_known_variant(name, version, flags, found)) {
        gt_cu_note_unseen(name, version);
        return found;
    }
    entry->queried = found;
    return entry->direct_hook;
}

/* `status` exists only in the second variant. */
static CUresult get_address(struct gt_cu_entry *entry, enum gt_cu_route route, const char *name,
                            void **found, int version, cuuint64_t flags,
                            CUdriverProcAddressQueryResult *status) {
    int saved_errno = errno;
    CUresult result = GT_CU_NO_TARGET;
    gt_depth++;
    void *real = gt_cu_target(entry, route);
    errno = saved_errno;
    if (real && entry == &cuGetProcAddress_entry) {
        result = ((PFN_cuGetProcAddress_v11030)real)(name, found, version, flags);
    } else if (real) {
        result = ((PFN_cuGetProcAddress_v12000)real)(name, found, version, flags, status);
    }
    saved_errno = errno;
    if (result == CUDA_SUCCESS && gt_depth == 1 && bound && name && found && *found) {
        *found = hook_for(name, version, flags, *found);
    }
    gt_depth--;
    errno = saved_errno;
    return result;
}

#define RESOLVER_BODY(entry, route, params, status) \
    { return get_address(&(entry), route, name, found, version, flags, status); }

GT_CU_DEFINE(cuGetProcAddress, "cuGetProcAddress", 11030, false, OTHER, NULL, RESOLVER_BODY,
             (const char *name, void **found, int version, cuuint64_t flags), NULL)
GT_CU_DEFINE(cuGetProcAddress_v2, "cuGetProcAddress", 12000, false, OTHER, NULL, RESOLVER_BODY,
             (const char *name, void **found, int version, cuuint64_t flags,
              CUdriverProcAddressQueryResult *status),
             status)
