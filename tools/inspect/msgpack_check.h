/* Checks the lengths in MessagePack data before msgpack-c parses it. msgpack-c allocates room for
 * as many items as an array claims to have, so one damaged byte could make it ask for tens of
 * gigabytes. */
#ifndef GT_TOOLS_INSPECT_MSGPACK_CHECK_H
#define GT_TOOLS_INSPECT_MSGPACK_CHECK_H

#include "tools/base/bytes.h"

/* Returns whether `bytes` holds the whole of its first value, with every nested item. */
bool gt_msgpack_is_complete(struct gt_bytes bytes);

#endif
