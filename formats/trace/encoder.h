/* Gathers records into columns, and compresses the columns as one data frame.
 *
 * A column holds one field of one record type. Kernel names, sizes and grids repeat from one step
 * of a program to the next, so they compress to almost nothing once they are kept apart from the
 * timestamps, which do not repeat. */
#ifndef GT_FORMATS_TRACE_ENCODER_H
#define GT_FORMATS_TRACE_ENCODER_H

#include "formats/trace/chunk.h"
#include "formats/trace/record.h"

enum {
    /* A data frame begins with a directory that lists its columns by type and field number. Text
     * fields are numbered from this value up. */
    GT_FIRST_TEXT_COLUMN = 64
};

struct gt_encoder;

/* Returns NULL when out of memory. */
struct gt_encoder *gt_encoder_new(void);
void gt_encoder_free(struct gt_encoder *encoder);

void gt_encoder_add(struct gt_encoder *encoder, const struct gt_record *record);

/* Returns the uncompressed size of the records added so far. The caller must call gt_encoder_finish
 * well before that size reaches GT_MAX_FRAME_BYTES. */
size_t gt_encoder_bytes(const struct gt_encoder *encoder);

/* Compresses the records added so far, and empties the encoder. Sets `chunk` to the chunk header
 * and its zstd frame, which stay valid until the next call. Returns false if memory ran out at any
 * point since the previous call. */
bool gt_encoder_finish(struct gt_encoder *encoder, uint64_t number, uint64_t segment,
                       struct gt_text *chunk);

#endif
