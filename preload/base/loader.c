#include "preload/base/loader.h"

#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "preload/base/dl_guard.h"

gt_dlsym_function *gt_loader_real_dlsym(void) {
    /* dlsym's symbol versions: the newest, then the oldest on x86-64 and on aarch64. */
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
    static _Atomic(gt_dlsym_function *) real;
    for (size_t i = 0; !real && i < sizeof versions / sizeof *versions; i++) {
        gt_dlsym_function *found = dlvsym(RTLD_NEXT, "dlsym", versions[i]);
        if (found) {
            real = found;
        }
    }
    return real;
}

void *gt_loader_look_up(void *handle, const char *name) {
    /* `volatile` prevents a tail call. dlsym resolves RTLD_NEXT relative to its return address,
     * which must be in this library. */
    void *volatile found = gt_loader_real_dlsym()(handle, name);
    return found;
}

void *gt_loader_find(void *handle, const char *name) {
    void *found = gt_loader_look_up(handle, name);
    if (!found) {
        dlerror();
    }
    return found;
}

/* Returns a handle to a library that is already loaded, or NULL. */
static void *reopen(const char *path) {
    void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle) {
        dlerror();
    }
    return handle;
}

struct search {
    const char *prefix;
    char path[PATH_MAX];
};

static bool is_named(const struct dl_phdr_info *object, const char *prefix) {
    const char *slash = strrchr(object->dlpi_name, '/');
    return strncmp(slash ? slash + 1 : object->dlpi_name, prefix, strlen(prefix)) == 0;
}

static int match(struct dl_phdr_info *object, size_t size, void *user) {
    struct search *search = user;
    (void)size;
    if (!is_named(object, search->prefix)) {
        return 0;
    }
    snprintf(search->path, sizeof search->path, "%s", object->dlpi_name);
    return 1;
}

void *gt_loader_pin(const char *file_prefix) {
    struct search search;
    search.prefix = file_prefix;
    return gt_dl_guard_visit(match, &search) ? reopen(search.path) : NULL;
}

struct survey {
    const char *prefix;
    uintptr_t address, start, end;
    unsigned count;
};

static int survey_object(struct dl_phdr_info *object, size_t size, void *user) {
    struct survey *survey = user;
    (void)size;
    survey->count += is_named(object, survey->prefix);
    for (const Elf64_Phdr *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && survey->address - start < segment->p_memsz) {
            survey->start = start;
            survey->end = start + segment->p_memsz;
        }
    }
    return 0;
}

unsigned gt_loader_survey(const char *file_prefix, const void *address, uintptr_t *start,
                          uintptr_t *end) {
    const uintptr_t page_bytes = 4096;
    uintptr_t page = (uintptr_t)address / page_bytes * page_bytes;
    struct survey survey = {.prefix = file_prefix,
                            .address = (uintptr_t)address,
                            .start = page,
                            .end = page + page_bytes};
    gt_dl_guard_visit(survey_object, &survey);
    *start = survey.start;
    *end = survey.end;
    return survey.count;
}

static const struct link_map *object_at(const void *address) {
    Dl_info info;
    struct link_map *object = NULL;
    return dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP) ? object : NULL;
}

void *gt_loader_find_from(const void *address, const char *name) {
    const struct link_map *object = object_at(address);
    /* A look-up in the main program searches the global scope, where it would find gtrace's own
     * hooks. */
    if (!object || !*object->l_name) {
        return NULL;
    }
    void *handle = reopen(object->l_name);
    void *found = handle ? gt_loader_find(handle, name) : NULL;
    if (handle) {
        dlclose(handle);
    }
    return found;
}

struct order {
    const struct link_map *earlier, *later;
};

/* A dl_iterate_phdr callback, which sees objects in load order. It stops the iteration by returning
 * 1 at the `earlier` object, or -1 at the `later` object. */
static int stop_at_either(struct dl_phdr_info *object, size_t size, void *user) {
    const struct order *order = user;
    (void)size;
    if (object->dlpi_name == order->later->l_name) {
        return -1;
    }
    return object->dlpi_name == order->earlier->l_name;
}

bool gt_loader_loaded_before(const void *earlier, const void *later) {
    struct order order = {object_at(earlier), object_at(later)};
    return order.earlier && order.later && gt_dl_guard_visit(stop_at_either, &order) > 0;
}
