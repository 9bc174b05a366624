#include "tools/launcher/traced.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "tools/launcher/child.h"
#include "tools/launcher/preload.h"

bool gt_run_traced(const struct gt_record_options *options, char **arguments,
                   const struct gt_program *program, struct gt_runlog *log,
                   struct gt_exit *program_exit, struct gt_error *error) {
    char directory[PATH_MAX];
    if (!getcwd(directory, sizeof directory)) {
        return gt_fail(error, GT_ERROR_FILE, "cannot find the current directory: %s",
                       strerror(errno));
    }
    struct gt_child child;
    struct gt_scratch scratch;
    gt_child_hold_signals(&child);
    bool ok = gt_scratch_create(&scratch, error);
    if (ok) {
        ok = gt_record_options_export(options, scratch.log, directory, error) &&
             gt_preload_set(program, &scratch, error) &&
             gt_child_run(&child, arguments, program_exit, error);
        if (ok) {
            gt_runlog_read(log, scratch.log, child.pid, directory);
        }
        gt_scratch_remove(&scratch);
    }
    if (program_exit->signal) {
        gt_runlog_store_signal(log, program_exit->signal);
    }
    gt_child_release_signals(&child);
    return ok;
}
