/* The containers that hold code objects: NVIDIA's fat binaries and Clang's offload bundles. Each
 * kind has three functions.
 *
 * gt_is_KIND tests only the magic, which a program may also contain as ordinary data. gt_seems_KIND
 * checks that the bytes after the magic are plausible. gt_KIND_search reads the one container at
 * the start of the extent, and returns its length, or 0 if damage hides the length. */
#ifndef GT_TOOLS_INSPECT_CONTAINERS_H
#define GT_TOOLS_INSPECT_CONTAINERS_H

#include "tools/inspect/search.h"

#define GT_BUNDLE_MAGIC "__CLANG_OFFLOAD_BUNDLE__"

enum {
    GT_MAGIC_BYTES = 32 /* enough bytes to recognize either kind of container */
};

bool gt_is_fatbin(struct gt_bytes head);
bool gt_seems_fatbin(struct gt_extent extent);
uint64_t gt_fatbin_search(struct gt_search *search, struct gt_extent extent);

bool gt_is_bundle(struct gt_bytes head);
bool gt_seems_bundle(struct gt_extent extent);
uint64_t gt_bundle_search(struct gt_search *search, struct gt_extent extent);

bool gt_is_container(struct gt_bytes head);

/* Searches every container in the extent, and resumes at the next one after damage. Anything but
 * zeros between containers is reported as an error, unless `among_other_data` is set. */
void gt_containers_search(struct gt_search *search, struct gt_extent extent, bool among_other_data);

#endif
