/* Our own dealings with the dynamic loader. Each of these clears a pending dlerror. */
#ifndef GT_PRELOAD_BASE_LOADER_H
#define GT_PRELOAD_BASE_LOADER_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>

typedef void *gt_dlsym_function(void *handle, const char *name);

/* glibc's. Needs no constructor, allocation or lock of ours. */
gt_dlsym_function *gt_loader_real_dlsym(void);

/* The real dlsym as called from this library. A failure leaves its message for dlerror. */
void *gt_loader_look_up(void *handle, const char *name);

/* The same, but leaves no message. */
void *gt_loader_find(void *handle, const char *name);

/* A handle on the library, already in the process, whose file name starts like this, or NULL. It
 * never loads one, and the handle keeps the library from being unloaded. */
void *gt_loader_pin(const char *file_prefix);

/* Counts the libraries whose file names start like this, and finds the segment around `address`,
 * or else just its page. Leaves dlerror alone. */
unsigned gt_loader_survey(const char *file_prefix, const void *address, uintptr_t *start,
                          uintptr_t *end);

/* Looks in the object that holds this address, and in its dependencies. */
void *gt_loader_find_from(const void *address, const char *name);

/* Compares the objects that hold these addresses. */
bool gt_loader_loaded_before(const void *earlier, const void *later);

#endif
