/* Writes a closed trace from records of another. A definition is held until a record refers to it,
 * so the new trace names nothing that it does not use. */
#ifndef GT_TOOLS_SAVE_TRACE_WRITER_H
#define GT_TOOLS_SAVE_TRACE_WRITER_H

#include <stdio.h>

#include "formats/trace/encoder.h"
#include "formats/util/idmap.h"

struct gt_trace_writer {
    FILE *file;
    struct gt_encoder *encoder;
    struct gt_idmap definitions; /* by id */
    uint64_t next_frame;
};

/* `first` is the file's first chunk header. A failed write shows as an error of `file`. */
void gt_trace_writer_begin(struct gt_trace_writer *writer, FILE *file,
                           struct gt_chunk_header first);

/* Takes a definition or a standing record, and returns whether its id is new. */
bool gt_trace_writer_define(struct gt_trace_writer *writer, const struct gt_record *record);

/* Returns the record that defined the id, or NULL. */
const struct gt_record *gt_trace_writer_find(const struct gt_trace_writer *writer, uint64_t id);

/* Writes a definition, unless that has been done or the id has none. */
void gt_trace_writer_use(struct gt_trace_writer *writer, uint64_t id);

/* Writes a record, after the definitions that it refers to. */
void gt_trace_writer_put(struct gt_trace_writer *writer, const struct gt_record *record);

/* Leaves out the numbers of so many data frames, so that a reader finds a gap here. */
void gt_trace_writer_skip(struct gt_trace_writer *writer, uint64_t frames);

/* Writes the last data frame and the status, whose count of frames it sets. Frees the writer. */
void gt_trace_writer_end(struct gt_trace_writer *writer, struct gt_status status);

/* Returns a copy of the record that owns its texts. The caller frees it. */
struct gt_record *gt_record_copy(const struct gt_record *record);

#endif
