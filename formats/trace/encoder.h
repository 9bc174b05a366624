/* Gathers records into columns and compresses them as one frame.
 *
 * A column holds one field of one type. Names, sizes and grids repeat from step to step and all
 * but vanish, as long as no timestamp's noise lies between them. */
#ifndef GT_FORMATS_TRACE_ENCODER_H
#define GT_FORMATS_TRACE_ENCODER_H

#include "formats/trace/chunk.h"
#include "formats/trace/record.h"

enum {
    GT_FIRST_TEXT_COLUMN = 64
};

struct gt_encoder;

/* NULL when out of memory. */
struct gt_encoder *gt_encoder_new(void);
void gt_encoder_free(struct gt_encoder *encoder);

void gt_encoder_add(struct gt_encoder *encoder, const struct gt_record *record);

/* Before compression. The caller keeps this well under GT_MAX_FRAME_BYTES. */
size_t gt_encoder_bytes(const struct gt_encoder *encoder);

/* Gives the label and frame of the records added, valid until the next call, and starts afresh.
 * Returns false if memory ran out at any point since the last one. */
bool gt_encoder_finish(struct gt_encoder *encoder, uint64_t number, uint64_t segment,
                       struct gt_text *chunk);

#endif
