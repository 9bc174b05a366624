#include "preload/hook/bypass.h"

#include <stdlib.h>
#include <string.h>

#include "preload/base/dl_guard.h"
#include "preload/base/imports.h"
#include "preload/base/loader.h"
#include "preload/base/os.h"
#include "preload/hook/backend.h"
#include "preload/hook/nccl.h"
#include "preload/hook/resolve.h"
#include "preload/hook/unknown.h"
#include "preload/stack/unwinder.h"
#include "preload/torch/hooks.h"

enum {
    MOST_OBJECTS = 1024, /* at start-up, or that one plugin depends on */
    NAMESPACES = 16,     /* glibc's limit */
    /* glibc keeps the values of this many thread-specific keys in the thread's own structure. */
    INLINE_KEYS = 32,
    OWN_KEYS = 6, /* enough for gtrace and libunwind */
};

/* An object whose imports are being redirected. */
struct importer {
    struct dl_phdr_info object;
    bool at_start;
    bool is_isolated; /* in a dlmopen namespace */
    void *handle;     /* opened on demand */
};

static _Atomic(gt_stub_decider *) dlsym_decider, dlvsym_decider;

static bool is_lookup_function(const char *name) {
    return name[0] == 'd' && (strcmp(name, "dlsym") == 0 || strcmp(name, "dlvsym") == 0);
}

static bool is_wanted(const char *name) {
    for (const struct gt_backend *const *backend = gt_backends; *backend; backend++) {
        if (gt_backend_may_have(*backend, name)) {
            return true;
        }
    }
    return is_lookup_function(name) || gt_nccl_is_hooked(name);
}

/* Looks the name up in the importer's own dependencies. At start-up that is not needed, and opening
 * an object would run its constructors out of order. */
static void *find_locally(struct importer *importer, const char *name) {
    if (!importer->handle && !importer->at_start && *importer->object.dlpi_name) {
        importer->handle = gt_loader_open_at(gt_loader_table(&importer->object, DT_STRTAB));
    }
    return importer->handle ? gt_loader_find(importer->handle, name) : NULL;
}

static void *choose_lookup_function(struct importer *importer, const struct gt_import *import) {
    bool is_dlsym = strcmp(import->name, "dlsym") == 0;
    void *real = import->function;
    if (import->is_lazy) {
        real = importer->is_isolated ? find_locally(importer, import->name)
                                     : gt_loader_find(RTLD_DEFAULT, import->name);
    }
    if (is_dlsym && !importer->is_isolated) {
        bool reaches_hook = import->is_lazy ? !importer->at_start && real == (void *)dlsym
                                            : real == (void *)gt_loader_real_dlsym();
        return reaches_hook ? (void *)dlsym : NULL;
    }
    return real && !gt_loader_is_own(real)
               ? gt_stub_address(&(struct gt_stub){
                     .decide = is_dlsym ? dlsym_decider : dlvsym_decider, .target = real})
               : NULL;
}

static void *note_if_bypassed(const struct gt_import *import, void *bypassed) {
    for (const struct gt_backend *const *backend = gt_backends; *backend; backend++) {
        struct gt_api *api = (*backend)->api;
        if (import->function && gt_resolve_entry(api, import->name) &&
            gt_loader_is_in(import->function, api->library)) {
            *(bool *)bypassed = true;
        }
    }
    return NULL;
}

/* The objects with lazy slots whose binding could not be predicted, by address and name. */
struct doubt {
    struct doubt *older;
    uintptr_t address;
    char name[];
};

static _Atomic(struct doubt *) newest_doubt;

static int check_doubts(struct dl_phdr_info *object, size_t size, void *bypassed) {
    (void)size;
    for (const struct doubt *doubt = newest_doubt; doubt; doubt = doubt->older) {
        if (doubt->address == object->dlpi_addr && strcmp(doubt->name, object->dlpi_name) == 0) {
            gt_imports_redirect(object, is_wanted, note_if_bypassed, bypassed);
        }
    }
    return 0;
}

/* By the exit, the slots that have been called show where the loader bound them. */
static void settle_doubts(void) {
    bool bypassed = false;
    gt_reentry_depth++;
    gt_dl_guard_visit(check_doubts, &bypassed);
    if (bypassed) {
        gt_unknown_note_route("a plugin that was loaded with RTLD_DEEPBIND");
    }
    gt_reentry_depth--;
}

static void add_doubt(const struct dl_phdr_info *object) {
    struct doubt *older = newest_doubt;
    size_t name_bytes = strlen(object->dlpi_name) + 1;
    struct doubt *doubt =
        older && older->address == object->dlpi_addr ? NULL : malloc(sizeof *doubt + name_bytes);
    if (!doubt) {
        return;
    }
    *doubt = (struct doubt){older, object->dlpi_addr};
    memcpy(doubt->name, object->dlpi_name, name_bytes);
    while (!atomic_compare_exchange_weak(&newest_doubt, &doubt->older, doubt)) {
    }
    if (!doubt->older) {
        atexit(settle_doubts);
    }
}

/* glibc does not tell whether an object was loaded with RTLD_DEEPBIND. So a lazy slot is filled in
 * only if the call would reach the same function either way. */
static void *choose_for_lazy(struct importer *importer, struct gt_api *api, const char *name) {
    const struct gt_entry *entry = gt_resolve_entry(api, name);
    void *local = find_locally(importer, name);
    if (importer->is_isolated) {
        return gt_resolve_substitute(api, name, local);
    }
    void *global = gt_loader_find(RTLD_DEFAULT, name);
    if (!entry) {
        return global && local && global != local
                   ? NULL
                   : gt_resolve_substitute(api, name, global ? global : local);
    }
    if (global == entry->linked_hook && gt_resolve_hook_reaches(entry, local)) {
        return global;
    }
    if (local) {
        add_doubt(&importer->object);
    }
    return NULL;
}

static bool has_library_for(const char *name) {
    uintptr_t start;
    uintptr_t end;
    for (const struct gt_backend *const *backend = gt_backends; *backend; backend++) {
        if (gt_backend_may_have(*backend, name) &&
            gt_loader_survey((*backend)->api->library, NULL, &start, &end)) {
            return true;
        }
    }
    return false;
}

/* A weak reference that only a hook satisfies would be null without gtrace. A library that started
 * ahead of gtrace keeps the hook, because its constructors may have found the function present. */
static bool finds_only_the_hook(struct importer *importer, const struct gt_import *import) {
    return import->is_tested && gt_loader_is_own(import->function) &&
           (!importer->at_start || !*importer->object.dlpi_name) &&
           !has_library_for(import->name) && !gt_loader_find(RTLD_NEXT, import->name) &&
           !find_locally(importer, import->name);
}

/* Returns the function that the slot leads to, for a name that gtrace does not export. Returns NULL
 * if there is none, or if that depends on RTLD_DEEPBIND. */
static void *predict(struct importer *importer, const struct gt_import *import) {
    if (!import->is_lazy) {
        return import->function;
    }
    void *local = find_locally(importer, import->name);
    void *global = gt_loader_find(RTLD_DEFAULT, import->name);
    return !global ? local : !local || global == local ? global : NULL;
}

static void *choose(const struct gt_import *import, void *user) {
    const struct importer *importer = user;
    if (gt_nccl_may_have(import->name)) {
        return importer->is_isolated ? NULL
                                     : gt_nccl_substitute(import->name, predict(user, import));
    }
    if (is_lookup_function(import->name)) {
        return choose_lookup_function(user, import);
    }
    void *chosen = finds_only_the_hook(user, import) ? GT_IMPORT_ABSENT : NULL;
    for (const struct gt_backend *const *backend = gt_backends; *backend && !chosen; backend++) {
        if (gt_backend_may_have(*backend, import->name)) {
            chosen = import->is_lazy
                         ? choose_for_lazy(user, (*backend)->api, import->name)
                         : gt_resolve_substitute((*backend)->api, import->name, import->function);
        }
    }
    return chosen;
}

static void *choose_for_torch(const struct gt_import *import, void *importer) {
    void *real = predict(importer, import);
    return real ? gt_torch_substitute(import->name, real) : NULL;
}

static void redirect(struct importer *importer) {
    if (!gt_loader_segment_at(&importer->object, &newest_doubt)) {
        gt_unwinder_note_object(&importer->object);
        gt_imports_redirect(&importer->object, is_wanted, choose, importer);
        if (!importer->is_isolated && gt_torch_needs_hooks(&importer->object)) {
            gt_imports_redirect_with_own(&importer->object, gt_torch_is_hooked, choose_for_torch,
                                         importer);
        }
        gt_loader_close(importer->handle);
    }
}

void gt_bypass_loaded(const void *address) {
    struct importer importer = {0};
    if (gt_loader_describe(address, &importer.object)) {
        redirect(&importer);
    }
}

struct objects {
    size_t count;
    const void *items[MOST_OBJECTS];
};

static int add_object(struct dl_phdr_info *object, size_t size, void *user) {
    struct objects *objects = user;
    (void)size;
    objects->items[objects->count++] = gt_loader_table(object, DT_STRTAB);
    return objects->count == MOST_OBJECTS;
}

void gt_bypass_prepare(gt_stub_decider *on_dlsym, gt_stub_decider *on_dlvsym) {
    dlsym_decider = on_dlsym;
    dlvsym_decider = on_dlvsym;
    gt_loader_note_start();
}

void gt_bypass_start(void) {
    struct objects objects = {0};
    gt_dl_guard_visit(add_object, &objects);
    /* This waits for the loader's lock, and so for any of these that another thread is loading. */
    gt_loader_find(RTLD_DEFAULT, "dlsym");
    for (size_t i = 0; i < objects.count; i++) {
        struct importer importer = {.at_start = true};
        if (gt_loader_describe(objects.items[i], &importer.object)) {
            redirect(&importer);
        }
    }
}

/* Each namespace's libc numbers its thread-specific keys from 0, but they all keep the values in
 * one array. Taking the low numbers here leaves them to the namespace, whose driver's values
 * gtrace's keys would otherwise overwrite. */
static void leave_low_keys_unused(void) {
    pthread_key_t key;
    while (pthread_key_create(&key, NULL) == 0 && key + 1 < INLINE_KEYS - OWN_KEYS) {
    }
}

/* The constructors of a namespace's first plugin have run before gtrace hears of it. */
static void meet_namespace(void *handle) {
    static _Atomic bool met[NAMESPACES], met_any;
    if (!atomic_exchange(&met_any, true)) {
        leave_low_keys_unused();
    }
    if (atomic_exchange(&met[gt_loader_namespace(handle) % NAMESPACES], true)) {
        return;
    }
    for (const struct gt_backend *const *backend = gt_backends; *backend; backend++) {
        const struct gt_api *api = (*backend)->api;
        void *library = api->has_started ? gt_loader_pin_beside(handle, api->library) : NULL;
        if (library && api->has_started(library)) {
            gt_unknown_note_route("the constructors of a plugin that was loaded with dlmopen");
        }
        gt_loader_close(library);
    }
}

/* Adds a dependency's handle to the list, unless it is there. The plugin keeps it loaded. */
static bool add_dependency(void *handle, void *user) {
    struct objects *objects = user;
    size_t i = 0;
    while (i < objects->count && objects->items[i] != handle) {
        i++;
    }
    if (i == objects->count && i < MOST_OBJECTS) {
        objects->items[objects->count++] = handle;
    }
    return false;
}

static int count_loads(struct dl_phdr_info *object, size_t size, void *loads) {
    (void)size;
    *(uint64_t *)loads = object->dlpi_adds;
    return 1;
}

/* Programs look many names up in a row, so the plugin that this thread handled last is skipped. */
static bool is_handled(const void *handle) {
    static GT_THREAD_LOCAL const void *last_handle;
    static GT_THREAD_LOCAL uint64_t last_loads;
    uint64_t loads = 0;
    gt_dl_guard_visit(count_loads, &loads);
    bool is_same = handle == last_handle && loads == last_loads;
    last_handle = handle;
    last_loads = loads;
    return is_same;
}

/* libc has no _init, and forked children look names up in it. There, the lock that is_handled needs
 * may be held for ever. */
void gt_bypass_opened(void *handle) {
    bool is_isolated = gt_loader_namespace(handle) != LM_ID_BASE;
    bool is_missed =
        is_isolated || (gt_loader_lacks_init(handle) && !gt_loader_is_start_handle(handle));
    struct objects *objects = is_missed && !is_handled(handle) ? calloc(1, sizeof *objects) : NULL;
    if (!objects) {
        return;
    }
    if (is_isolated) {
        meet_namespace(handle);
    }
    add_dependency(handle, objects);
    for (size_t i = 0; i < objects->count; i++) {
        void *next = (void *)objects->items[i];
        struct importer importer = {.is_isolated = is_isolated};
        if (gt_loader_describe(gt_loader_address_of(next), &importer.object)) {
            redirect(&importer);
            if (is_isolated) {
                gt_loader_visit_needed(next, add_dependency, objects);
            }
        }
    }
    free(objects);
}
