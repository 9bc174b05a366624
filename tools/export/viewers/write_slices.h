/* Turns a job into slices and passes them to a file format's gt_slice_writer. For each process,
 * gather.c sorts the events, describe.c names them, and lanes.c keeps them from crossing. */
#ifndef GT_TOOLS_EXPORT_VIEWERS_WRITE_SLICES_H
#define GT_TOOLS_EXPORT_VIEWERS_WRITE_SLICES_H

#include "tools/export/export.h"
#include "tools/export/viewers/slice.h"

/* The gt_exporter.without_span of every exporter that uses gt_slices_write. */
#define GT_SLICES_WITHOUT_SPAN \
    "such work is on no stream, but is a point in its call, or part of its graph launch"

bool gt_slices_write(struct gt_export *export, const struct gt_slice_writer *writer,
                     struct gt_error *error);

#endif
