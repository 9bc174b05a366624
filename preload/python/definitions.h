/* Interns the definitions of Python code and frames, operators and origins: equal contents get one
 * id. They are never retired, so an id stays valid for the whole trace, and their number is
 * limited. Call these functions only while the phase is GT_PHASE_RECORDING. Any thread may, with
 * any lock held that is above the tables' locks. They preserve errno. */
#ifndef GT_PRELOAD_PYTHON_DEFINITIONS_H
#define GT_PRELOAD_PYTHON_DEFINITIONS_H

#include "formats/trace/record.h"

enum {
    GT_OPERATOR_NAME_BYTES = 256 /* with the terminator; the rest of a name is ignored */
};

/* These return 0 if the limit is reached. They ignore the record's `id`. */
uint64_t gt_python_code_id(const struct gt_rec_code *code);
uint64_t gt_python_frame_id(const struct gt_rec_python_frame *frame);
uint64_t gt_operator_id(const char *name); /* also for a kind of autograd node */

/* Also returns 0 if every field is 0. It normally takes no lock for an origin that it has seen. */
uint64_t gt_origin_id(const struct gt_rec_origin *origin);

/* Records, once for each problem, why some calls have no Python stack. `version` is as in the
 * PYTHON_PROBLEM record. */
void gt_python_note_problem(enum gt_python_problem problem, uint64_t version);

/* Call it in the child of a fork, to drop the ids of the parent's trace. Async-signal-safe. */
void gt_python_definitions_reset_after_fork(void);

#endif
