/* Finds what was different in a period from the minute before it, which is what explains an
 * incident. It looks at each kind of call, at the host's time between calls, and at each kernel and
 * kind of copy. Calls are all recorded under any timing mode, so this needs neither steps nor GPU
 * times. docs/looking-back.md has the method. */
#ifndef GT_TOOLS_ANALYZE_CHANGES_H
#define GT_TOOLS_ANALYZE_CHANGES_H

#include <stdio.h>

#include "tools/analyze/change.h"
#include "tools/base/json.h"
#include "tools/query/filter.h"

/* Reads the trace at which `filter` has begun, and adds its changes. Call gt_sites_begin_trace
 * afterwards, before `sites` is used for another reading. */
bool gt_changes_add(struct gt_changes *changes, struct gt_member *member,
                    const struct gt_filter *filter, struct gt_sites *sites, struct gt_error *error);

/* Puts the largest first. */
void gt_changes_sort(struct gt_changes *changes);
void gt_changes_free(struct gt_changes *changes);

/* These are in print_changes.c. The second adds the members "baseline_ns" and "changes". */
void gt_changes_print(const struct gt_changes *changes, FILE *file);
void gt_changes_add_json(const struct gt_changes *changes, struct gt_json *json);

#endif
