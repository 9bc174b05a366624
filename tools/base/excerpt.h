/* Shortens a text to the parts that distinguish it from similar texts, its rivals. An ellipsis
 * replaces each stretch that is left out. */
#ifndef GT_TOOLS_BASE_EXCERPT_H
#define GT_TOOLS_BASE_EXCERPT_H

#include "tools/base/builder.h"

/* Appends an excerpt of `text`, of at most `width` characters; `width` must be at least 1. The text
 * must be safe (see text.h). The name that starts at byte `head` has the first claim on the width.
 * Next come the words where the text first differs from each rival. */
void gt_excerpt_add(struct gt_builder *out, const char *text, size_t head,
                    const char *const *rivals, size_t rival_count, size_t width);

#endif
