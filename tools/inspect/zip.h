/* Reads zip files, such as Python's wheels. */
#ifndef GT_TOOLS_INSPECT_ZIP_H
#define GT_TOOLS_INSPECT_ZIP_H

#include "tools/inspect/search.h"

struct gt_zip_visitor {
    /* Returns whether to unpack a member, given its name and its first bytes. */
    bool (*wants)(const char *name, struct gt_bytes head);
    /* Gets the member as a temporary file, while search->source is ZIP(MEMBER). */
    void (*search)(struct gt_search *search, struct gt_extent member);
};

bool gt_is_zip(struct gt_bytes head);

/* Unpacks the wanted members one at a time. A damaged member is reported, and the rest are still
 * read. */
void gt_zip_search(struct gt_search *search, struct gt_extent file,
                   const struct gt_zip_visitor *visitor);

#endif
