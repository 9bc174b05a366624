/* Turns one compressed frame back into records. */
#ifndef GT_FORMATS_READ_DECODER_H
#define GT_FORMATS_READ_DECODER_H

#include "formats/trace/record.h"

struct gt_decoder;

/* NULL when out of memory. */
struct gt_decoder *gt_decoder_new(void);
void gt_decoder_free(struct gt_decoder *decoder);

/* Takes the zstd frame that follows a label. Returns false if it is damaged or too large, or if
 * the frames so far would hold more than 2 MiB plus 1,000 times their compressed size. */
bool gt_decoder_load(struct gt_decoder *decoder, const void *frame, size_t bytes);

/* Skips unknown types. Texts stay valid until the next load. */
bool gt_decoder_next(struct gt_decoder *decoder, struct gt_record *record);

/* Whether the frame stopped short because a column did. */
bool gt_decoder_broke(const struct gt_decoder *decoder);

#endif
