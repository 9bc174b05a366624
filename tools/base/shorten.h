/* Shortens long names, such as those of C++ kernels, to a given width, in such a way that different
 * names still look different. The names must be safe text (see text.h). */
#ifndef GT_TOOLS_BASE_SHORTEN_H
#define GT_TOOLS_BASE_SHORTEN_H

#include "tools/base/names.h"

/* The caller sets `width`, in characters, and zeroes the rest. A width of 0 keeps every name
 * whole. */
struct gt_shortener {
    size_t width;
    struct gt_names names, cores, shown;
    struct gt_long_name *entries; /* indexed like `names` */
    size_t *core_uses, *shown_uses;
    size_t capacity, core_capacity, shown_capacity;
};

/* Announces a name that will be shortened later. Shortening keeps the parts of a name that differ
 * from the other names known at that time, so announce all names before shortening any. */
void gt_shortener_expect(struct gt_shortener *shortener, const char *name);

/* Returns the shortened name. The same name always gives the same result, and different names never
 * do. The result is `name` itself, or lives as long as the shortener. It exceeds the width only if
 * the width is too small for a suffix such as " #2". */
const char *gt_shortener_fit(struct gt_shortener *shortener, const char *name);

void gt_shortener_free(struct gt_shortener *shortener);

#endif
