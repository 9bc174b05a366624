/* What to do about each error that a call of CUDA or HIP can return. */
#ifndef GT_TOOLS_ANALYZE_RULES_ERROR_REMEDY_H
#define GT_TOOLS_ANALYZE_RULES_ERROR_REMEDY_H

#include "tools/model/trace.h"

/* Returns the remedy for this function's error, or NULL if there is only general advice. */
const char *gt_error_remedy(const struct gt_function *function, const struct gt_result *result);

#endif
