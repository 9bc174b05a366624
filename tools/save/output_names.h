/* Names the traces that `gtrace save` writes, so that they are found as one run. */
#ifndef GT_TOOLS_SAVE_OUTPUT_NAMES_H
#define GT_TOOLS_SAVE_OUTPUT_NAMES_H

#include "tools/model/job.h"

struct gt_save_output {
    const char *name; /* as for `gtrace record -o` */
    bool replaces;
    /* If set, each trace gets the path at its index in the list of traces, whatever is there, and
     * `name` is not used. */
    const struct gt_names *paths;
};

struct gt_output_name {
    char *path;
    uint64_t number; /* for the PROCESS record's `name_number` */
};

struct gt_output_names {
    struct gt_output_name *items; /* by the member's index */
    size_t count;
    struct gt_names outdated; /* the traces of the replaced run that no new one replaces */
};

/* Fails if a name is taken and may not be replaced. Makes the missing directories. `traces` is the
 * list that the job was opened with. Call gt_output_names_free either way. */
bool gt_output_names_choose(struct gt_output_names *names, const struct gt_save_output *output,
                            const struct gt_job *job, const struct gt_names *traces,
                            struct gt_error *error);
void gt_output_names_free(struct gt_output_names *names);

/* Fails if gt_output_names_choose would for the first trace of a job, which need not exist yet. */
bool gt_output_name_check(const struct gt_save_output *output, struct gt_error *error);

#endif
