/* Reads traces once, for any number of reports. */
#ifndef GT_TOOLS_REPORT_RUN_H
#define GT_TOOLS_REPORT_RUN_H

#include "tools/base/names.h"
#include "tools/report/report.h"

/* Prints the reports on stdout or to their files, then the notes and post-mortems. Prints nothing
 * if one of the paths is no readable trace, and stops if the temporary file of a large report
 * fails. The caller checks stdout for errors. */
bool gt_run_reports(const struct gt_names *paths, const struct gt_request *requests,
                    size_t request_count, struct gt_error *error);

#endif
