/* Finds the function of an installed Python library inside which a GPU call was made. The user's
 * line then only called that function, so advice on how to write the GPU call would not fit. */
#ifndef GT_TOOLS_ANALYZE_LIBRARY_CALL_H
#define GT_TOOLS_ANALYZE_LIBRARY_CALL_H

#include "tools/symbols/sites.h"

/* Returns the frame of the library function that the site called, or NULL if the site's own line
 * asked for the work. `origin` may be NULL. */
const struct gt_python_frame *gt_library_call_of(struct gt_sites *sites,
                                                 const struct gt_origin *origin);

/* Returns a text such as "step() of torch/amp/grad_scaler.py", which lives as long as `sites`. It
 * is NULL if there is no such call. */
const char *gt_library_call_name(struct gt_sites *sites, const struct gt_origin *origin);

/* Whether one call of a library function made both GPU calls, as far as their stacks tell. */
bool gt_library_call_spans(struct gt_sites *sites, const struct gt_origin *first,
                           const struct gt_origin *second);

#endif
