/* Wraps formats/util/demangle.h so that running out of memory exits the tool. The caller frees each
 * result. */
#ifndef GT_TOOLS_BASE_DEMANGLE_H
#define GT_TOOLS_BASE_DEMANGLE_H

#include "formats/util/demangle.h"
#include "tools/base/alloc.h"

static inline char *gt_demangle_full(const char *name) {
    return gt_allocated(gt_try_demangle_full(name));
}

static inline char *gt_demangle_scoped(const char *name) {
    return gt_allocated(gt_try_demangle_scoped(name));
}

static inline char *gt_demangle_base(const char *name) {
    return gt_allocated(gt_try_demangle_base(name));
}

#endif
