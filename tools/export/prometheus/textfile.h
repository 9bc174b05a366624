/* A file for node_exporter's textfile collector, which is replaced again and again.
 *
 * Two hidden files go with NAME. .NAME.state holds the counters for the next command (counters.h),
 * and .NAME.lock keeps a second command out. node_exporter reads neither. */
#ifndef GT_TOOLS_EXPORT_PROMETHEUS_TEXTFILE_H
#define GT_TOOLS_EXPORT_PROMETHEUS_TEXTFILE_H

#include "tools/base/error.h"
#include "tools/export/prometheus/counters.h"
#include "tools/export/prometheus/exposition.h"

struct gt_textfile {
    const char *path;
    char *state_path, *lock_path;
    int lock;
    bool has_state; /* this command or an earlier one has reported running processes here */
};

/* Takes the lock, and fills the empty `state` with what an earlier command left. A file that has
 * such a state is replaced even without `replace`. `path` must outlive `file`. Call
 * gt_textfile_close even after a failure. */
bool gt_textfile_open(struct gt_textfile *file, const char *path, bool replace,
                      struct gt_counter_state *state, struct gt_error *error);

/* Replaces the file in one step. `state` is NULL if no later command is to go on from it. */
bool gt_textfile_write(struct gt_textfile *file, const struct gt_exposition *exposition,
                       const struct gt_counter_state *state, struct gt_error *error);

/* Removes the file, so that nothing is reported. The state file stays if `keeps_state`. */
bool gt_textfile_withdraw(struct gt_textfile *file, bool keeps_state, struct gt_error *error);

void gt_textfile_close(struct gt_textfile *file);

#endif
