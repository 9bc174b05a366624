/* Keeps fork and dl_iterate_phdr from overlapping. glibc holds a lock during dl_iterate_phdr and
 * does not release it in the child of a fork, whose next dlopen would then hang. So gtrace's calls
 * of dl_iterate_phdr and the program's forks wait for each other, with a timeout. */
#ifndef GT_PRELOAD_BASE_DL_GUARD_H
#define GT_PRELOAD_BASE_DL_GUARD_H

#include <link.h>

/* Registers the fork handlers. Call it once, at load. */
void gt_dl_guard_prepare(void);

/* Call it before anything that calls dl_iterate_phdr. It waits for any fork in progress, and makes
 * later forks wait until gt_dl_guard_leave. Many threads may be inside the guard at once, but a
 * thread must not enter it twice. */
void gt_dl_guard_enter(void);
void gt_dl_guard_leave(void);

/* Calls dl_iterate_phdr between gt_dl_guard_enter and gt_dl_guard_leave, and returns its result. */
int gt_dl_guard_visit(int (*callback)(struct dl_phdr_info *object, size_t size, void *user),
                      void *user);

#endif
