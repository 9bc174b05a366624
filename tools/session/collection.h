/* Starts and stops a session's collection, by resuming and pausing its processes. Stopping saves
 * what they recorded meanwhile as the report. Each function needs the session locked. */
#ifndef GT_TOOLS_SESSION_COLLECTION_H
#define GT_TOOLS_SESSION_COLLECTION_H

#include "tools/base/names.h"
#include "tools/session/registry.h"

/* The file whose presence makes a new process record (GT_ENV_RESUME_FILE). */
#define GT_SESSION_RESUME_FILE "collecting"

/* When it returns, every process that has a trace is recording, or a note has said why not. */
bool gt_collection_start(struct gt_session *session, struct gt_error *error);

/* Adds the paths of the report to `written`. It holds only the last `keep_ns`, unless that is 0. If
 * no process has used the GPU, there are none. After a failure, it can be called again. */
bool gt_collection_stop(struct gt_session *session, uint64_t keep_ns, struct gt_names *written,
                        struct gt_error *error);

bool gt_collection_cancel(struct gt_session *session, struct gt_error *error);

/* The launcher calls this when a process has begun a trace. It needs no lock. */
void gt_collection_add_trace(struct gt_session *session, const char *path);

#endif
