/* Words for what `gtrace control` changed in a trace, and when. */
#ifndef GT_TOOLS_QUERY_MODE_NOTE_H
#define GT_TOOLS_QUERY_MODE_NOTE_H

#include "tools/base/builder.h"
#include "tools/model/modes.h"

/* Appends the periods in which a setting was not the process's first one, and the option that
 * chooses the last of them. Only the `most` latest are listed. Appends nothing if there are none.
 * Returns whether any of them did more than resume recording. */
bool gt_mode_note_add(struct gt_builder *out, const struct gt_trace *trace, size_t most);

#endif
