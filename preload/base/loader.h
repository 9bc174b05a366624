/* gtrace's own use of the dynamic loader, which must bypass the dlsym that the library exports.
 * Unless its comment says otherwise, a function here may clear the program's pending dlerror. */
#ifndef GT_PRELOAD_BASE_LOADER_H
#define GT_PRELOAD_BASE_LOADER_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>

typedef void *gt_dlsym_function(void *handle, const char *name);

/* Returns glibc's dlsym. It is safe before the library's constructors have run, since it takes none
 * of gtrace's locks and allocates nothing itself. */
gt_dlsym_function *gt_loader_real_dlsym(void);

/* Calls glibc's dlsym, with this library as the caller. A failure leaves its message for
 * dlerror. */
void *gt_loader_look_up(void *handle, const char *name);

/* Like gt_loader_look_up, but a failure leaves no message for dlerror. */
void *gt_loader_find(void *handle, const char *name);

/* Returns a handle to a loaded library whose file name starts with `file_prefix`, or NULL. It never
 * loads a library. The handle keeps the library from being unloaded. */
void *gt_loader_pin(const char *file_prefix);

/* Returns the number of loaded libraries whose file names start with `file_prefix`. Also sets
 * `*start` and `*end` to the bounds of the ELF segment that contains `address` or, if none does, of
 * the page that contains it. Leaves dlerror alone. */
unsigned gt_loader_survey(const char *file_prefix, const void *address, uintptr_t *start,
                          uintptr_t *end);

/* Looks `name` up in the library that contains `address`, and in that library's dependencies.
 * Returns NULL if it is not found there, or if the address is in the main program. */
void *gt_loader_find_from(const void *address, const char *name);

/* Returns whether the object that contains the address `earlier` was loaded before the object that
 * contains `later`. Returns false if they are the same, or if either is unknown. */
bool gt_loader_loaded_before(const void *earlier, const void *later);

#endif
