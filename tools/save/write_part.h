/* The second reading of a trace that is being saved, which writes the records that the part needs.
 *
 * A record type that this module does not name is treated by what the schema says of it:
 * - A standing record is kept.
 * - A definition is kept if a kept record refers to it.
 * - An event whose first field is `call` is kept with its call.
 * - An event that has a field `host_ns` is kept if it is in the period, or is the last before it.
 * - Any other event is kept. */
#ifndef GT_TOOLS_SAVE_WRITE_PART_H
#define GT_TOOLS_SAVE_WRITE_PART_H

#include <stdio.h>

#include "tools/save/part_selection.h"

/* What the part says of itself. */
struct gt_part_identity {
    struct gt_chunk_header first; /* the file's first chunk header */
    uint64_t name_number;
    uint64_t health, stalled_ns; /* as in the PART record */
};

/* Reads the trace from its start, and writes a closed one to `file`. Returns the number of calls in
 * it. A failed write shows as an error of `file`. */
uint64_t gt_part_write(FILE *file, struct gt_reader *reader,
                       const struct gt_part_selection *selection,
                       const struct gt_part_identity *identity);

/* Whether the period takes in the trace's last moment. */
bool gt_part_reaches_end(const struct gt_part_selection *selection);

#endif
