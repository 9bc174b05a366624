/* Finds the module (the executable or shared library) that contains a code address, and records a
 * definition for each module. */
#ifndef GT_PRELOAD_STACK_MODULES_H
#define GT_PRELOAD_STACK_MODULES_H

#include <link.h>
#include <stddef.h>

/* A loaded executable or shared library. The pointers are valid while it stays loaded. `headers`
 * are its ELF program headers, and are NULL for an address that is in no module. */
struct gt_module {
    uintptr_t bias;
    const char *name;
    const Elf64_Phdr *headers;
    size_t header_count;
};

/* Returns how many libraries have been unloaded so far. It takes the dynamic loader's lock, so call
 * it after gt_dl_guard_enter. */
uint64_t gt_modules_unloads(void);

/* Sets modules[i] to the module that contains the return address addresses[i]. It takes the dynamic
 * loader's lock, so call it after gt_dl_guard_enter. */
void gt_modules_find(const uintptr_t *addresses, struct gt_module *modules, size_t count);

/* Returns the id of the module's definition, and records the definition first if needed. It is not
 * thread-safe; stacks.c calls it under its own lock. */
uint64_t gt_module_id(const struct gt_module *module);

/* Call it in the child of a fork, to drop the ids of the parent's trace. Async-signal-safe. */
void gt_modules_reset_after_fork(void);

#endif
