/* The programs and libraries that code addresses lie in. */
#ifndef GT_PRELOAD_STACK_MODULES_H
#define GT_PRELOAD_STACK_MODULES_H

#include <link.h>
#include <stddef.h>

/* Valid while the module is loaded. `parts` is NULL for an address that is in none. */
struct gt_module {
    uintptr_t bias;
    const char *name;
    const Elf64_Phdr *parts;
    size_t part_count;
};

/* These two take the loader's lock. The first counts the libraries that were ever unloaded. */
uint64_t gt_modules_unloads(void);
void gt_modules_find(const uintptr_t *addresses, struct gt_module *modules, size_t count);

/* The id of its definition, which this may make. For one thread at a time. */
uint64_t gt_module_id(const struct gt_module *module);

/* In the child of a fork. Async-signal-safe. */
void gt_modules_reset_after_fork(void);

#endif
