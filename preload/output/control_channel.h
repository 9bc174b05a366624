/* The process's end of the control file (formats/trace/control_file.h). The writer looks for the
 * file. Another thread serves it, because a change of settings may have to wait for the writer. */
#ifndef GT_PRELOAD_OUTPUT_CONTROL_CHANNEL_H
#define GT_PRELOAD_OUTPUT_CONTROL_CHANNEL_H

#include "formats/trace/control_file.h"
#include "preload/base/safe_file.h"

/* Starts taking requests. When one has come, the writer calls `wake`, which must have another
 * thread call gt_control_channel_serve. It returns false if it cannot. */
void gt_control_channel_open(bool (*wake)(void));

/* The writer calls it at each tick, with the trace's file and id. It opens no file. */
void gt_control_channel_look(const struct gt_safe_file *trace, uint64_t id);

/* If a request is waiting, passes it to `obey`, and sends the reply that this fills in. */
void gt_control_channel_serve(void (*obey)(const struct gt_control_request *request,
                                           struct gt_control_reply *reply));

/* The writer calls it as the trace closes, to remove a file that a killed command has left. */
void gt_control_channel_close(const struct gt_safe_file *trace, uint64_t id);

/* Call it in the child of a fork. Async-signal-safe. */
void gt_control_channel_reset_after_fork(void);

#endif
