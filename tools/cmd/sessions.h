/* What `launch` and `profile` need in order to run their program in a session. */
#ifndef GT_TOOLS_CMD_SESSIONS_H
#define GT_TOOLS_CMD_SESSIONS_H

#include "tools/cmd/afterwards.h"
#include "tools/session/registry.h"

/* Sets `name` from the value of --session or --session-new, with its placeholders filled in. If
 * both are NULL, it is `fallback`. */
bool gt_session_choose_name(struct gt_session_state *state, const char *name, const char *new_name,
                            const char *fallback, struct gt_error *error);

/* Fills in the report, and fails if its name is taken. `output` may be NULL. */
bool gt_session_choose_report(struct gt_session_report *report, const char *output,
                              const struct gt_afterwards *afterwards, struct gt_error *error);

/* Stops the locked session's collection, and prints and exports what was asked for. */
bool gt_session_stop_and_report(struct gt_session *session, uint64_t keep_ns,
                                struct gt_error *error);

/* Takes the value of --kill. `*number` is 0 for none. */
bool gt_parse_kill(const char *word, int *number, struct gt_error *error);

#endif
