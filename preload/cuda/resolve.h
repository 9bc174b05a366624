/* Puts the hooks in the program's way, however it finds the driver: by linking, by dlsym or by
 * cuGetProcAddress. */
#ifndef GT_PRELOAD_CUDA_RESOLVE_H
#define GT_PRELOAD_CUDA_RESOLVE_H

#include <stdatomic.h>

#include "formats/schema.h"
#include "preload/core/backend.h"
#include "preload/cuda/driver.h"

/* One exported symbol of the driver: one name, variant and stream mode. */
struct gt_cu_entry {
    const char *symbol;  /* cuMemcpyHtoD_v2_ptds */
    const char *name;    /* cuMemcpyHtoD */
    const char *runtime; /* see GT_CU_HOOK */
    int since;           /* the version at which cuGetProcAddress starts to give this one */
    bool per_thread;
    enum gt_call_kind kind;
    /* A linked call must go on to the next preload that has the name, and a looked-up one straight
     * to what was found, so there is a hook for each. */
    void *linked_hook, *direct_hook;
    _Atomic(void *) next, in_driver, queried;
    _Atomic uint64_t id; /* of its function's definition */
};

enum gt_cu_route {
    GT_CU_LINKED,
    GT_CU_DIRECT,
};

/* The hooks' files put a pointer to each entry into this section. */
#define GT_CU_LISTED __attribute__((used, section("gt_cu_entries")))

extern const struct gt_backend gt_cu_backend;

/* What a hook forwards to, or NULL. With gt_depth raised. */
void *gt_cu_target(struct gt_cu_entry *entry, enum gt_cu_route route);

/* Whether gt_cu is filled in. If the driver is too old for that, says so once. */
bool gt_cu_usable(void);

/* Records the entry points that were handed out unhooked before the trace began. */
void gt_cu_record_unseen(void);

/* For an entry point whose work cannot be recorded. */
void gt_cu_note_unseen(const char *name, int version);

#endif
