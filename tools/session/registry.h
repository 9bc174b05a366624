/* The list of sessions. A session is a directory, inside one that only its user may enter. Its
 * launcher holds a lock there for as long as it lives, so no daemon is needed to tell which
 * sessions are alive. */
#ifndef GT_TOOLS_SESSION_REGISTRY_H
#define GT_TOOLS_SESSION_REGISTRY_H

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#include "tools/base/error.h"

#define GT_DEFAULT_SESSION "[default]"

/* What to make of a collection. */
struct gt_session_report {
    char output[PATH_MAX]; /* an absolute path, which may have placeholders */
    char exports[128];     /* with commas between them */
    bool replaces, prints_stats;
    bool is_as_nsys;
};

/* It is stored as it lies in memory. */
struct gt_session_state {
    char name[128];
    int64_t launcher; /* its pid, or 0 if no program has been launched */
    int64_t created_unix_s;
    int64_t delayed_until_ms; /* the end of --delay, by gt_session_now_ns */
    bool is_collecting;
    /* The session is one of `profile`, whose processes write their traces under the report's names.
     */
    bool writes_in_place;
    bool has_collected; /* a collection has been stopped or cancelled */
    bool outlives_program;
    bool is_shut_down;
    uint64_t since_ns; /* when the collection began, by gt_session_now_ns; 0 for the first */
    char capture_range[32], capture_range_end[32];
    struct gt_session_report report;
};

struct gt_session {
    uint64_t id;
    char *directory;
    struct gt_session_state state;
    bool has_launcher; /* it is still running */
    int lock, life;    /* descriptors, or -1 */
};

struct gt_session_list {
    struct gt_session *items; /* oldest first */
    size_t count, capacity;
};

/* Returns the time on the clock that traces use. */
uint64_t gt_session_now_ns(void);

/* Lists this user's live sessions on this host, and clears away the dead ones. */
bool gt_sessions_list(struct gt_session_list *list, struct gt_error *error);
void gt_session_list_free(struct gt_session_list *list);

/* Finds a session by its name or id, and locks it. With `finds_abandoned`, that may be one whose
 * launcher was killed while it collected. If there is none, it succeeds with `directory` NULL. */
bool gt_session_open(struct gt_session *session, const char *name, bool finds_abandoned,
                     struct gt_error *error);

/* Makes a session, and locks it. Fails if the name in `state` is taken. */
bool gt_session_create(struct gt_session *session, const struct gt_session_state *state,
                       struct gt_error *error);

/* Makes this process the launcher of the locked session, and stores its state. */
bool gt_session_adopt(struct gt_session *session, struct gt_error *error);

/* One command at a time changes a session. gt_session_lock waits for its turn and reloads the
 * state. */
void gt_session_lock(struct gt_session *session);
void gt_session_unlock(struct gt_session *session);

/* The state is replaced whole, so loading it needs no lock. */
bool gt_session_load(struct gt_session *session);
bool gt_session_store(const struct gt_session *session, struct gt_error *error);

/* Returns the path of a file in the session's directory. The caller frees it. */
char *gt_session_path(const struct gt_session *session, const char *name);

/* The traces that the session's processes have begun, each ended by a NUL. */
#define GT_SESSION_TRACE_LIST "trace-list"

/* Returns the hidden name under which a trace that was written in place goes on after its report
 * has taken its name. The caller frees it. */
char *gt_session_aside_path(const struct gt_session *session, const char *trace);

/* Removes the session with all its traces, except those that are reports. */
void gt_session_remove(struct gt_session *session);

/* Unlocks the session, and frees its memory. It may be zeroed. */
void gt_session_close(struct gt_session *session);

#endif
