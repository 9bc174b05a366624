/* The list of loaded objects. glibc locks it for a visit and does not unlock it in the child of a
 * fork, whose next dlopen would then hang. So visits and forks wait for each other, for a while. */
#ifndef GT_PRELOAD_BASE_DL_GUARD_H
#define GT_PRELOAD_BASE_DL_GUARD_H

#include <link.h>

/* Once, at load. */
void gt_dl_guard_prepare(void);

/* Around anything that calls dl_iterate_phdr. They do not nest. */
void gt_dl_guard_enter(void);
void gt_dl_guard_leave(void);

/* dl_iterate_phdr between those two. */
int gt_dl_guard_visit(int (*visit)(struct dl_phdr_info *object, size_t size, void *user),
                      void *user);

#endif
