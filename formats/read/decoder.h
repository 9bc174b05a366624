/* Decompresses one data frame at a time, and decodes its columns back into records. */
#ifndef GT_FORMATS_READ_DECODER_H
#define GT_FORMATS_READ_DECODER_H

#include "formats/trace/record.h"

struct gt_decoder;

/* Returns NULL when out of memory. */
struct gt_decoder *gt_decoder_new(void);
void gt_decoder_free(struct gt_decoder *decoder);

/* Loads the zstd frame that follows a chunk header. Returns false if the frame is damaged or too
 * large, or if all the frames loaded so far would decompress to more than 2 MiB plus 1,000 times
 * their compressed size. */
bool gt_decoder_load(struct gt_decoder *decoder, const void *frame, size_t bytes);

/* Decodes the next record, skipping unknown types. Returns false at the end of the data frame. The
 * record's texts stay valid until the next gt_decoder_load. */
bool gt_decoder_next(struct gt_decoder *decoder, struct gt_record *record);

/* Returns whether the loaded data frame has any record of a type. */
bool gt_decoder_has(const struct gt_decoder *decoder, enum gt_record_type type);

/* Returns whether decoding stopped early because the data frame is damaged: a column had too few
 * values. */
bool gt_decoder_broke(const struct gt_decoder *decoder);

#endif
