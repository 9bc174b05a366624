/* Turns a row into a slice, with the name, category and arguments that PyTorch's profiler would
 * give it. */
#ifndef GT_TOOLS_EXPORT_VIEWERS_DESCRIBE_H
#define GT_TOOLS_EXPORT_VIEWERS_DESCRIBE_H

#include "tools/export/dictionary.h"
#include "tools/export/viewers/gather.h"

/* The names and buffers that slices point into. Set `spill`, and zero the rest. */
struct gt_describer {
    struct gt_spill *spill;
    struct gt_collective_args *collectives; /* those of the trace that is being described */
    struct gt_dictionary dictionary;
    size_t range_name_bytes; /* the memory that ranges' names take in the dictionary */
    struct gt_builder raw, name, text;
    char color[12];
};

/* Fills in every field of `slice` except the arrows. The slice points into `row` and `describer`,
 * so it is valid only while `row` is, and until the next call. */
void gt_describe(struct gt_describer *describer, const struct gt_trace *trace,
                 const struct gt_row *row, struct gt_slice *slice);

void gt_describer_free(struct gt_describer *describer);

#endif
