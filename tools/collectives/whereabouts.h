/* Says where a process was when its trace ended, for a rank that a collective waits for. */
#ifndef GT_TOOLS_COLLECTIVES_WHEREABOUTS_H
#define GT_TOOLS_COLLECTIVES_WHEREABOUTS_H

#include "tools/collectives/log.h"

struct gt_whereabouts {
    char *text; /* such as "it is in cudaMemcpy at train.py:30 (load)" */
    /* The first GPU work that is unfinished and is no collective, with its site; NULL if none. */
    char *stalled_work;
    uint64_t stalled_queued_ns, stalled_device;
    /* If a thread is waiting for a communicator to be made: the function, or else NULL. */
    char *making;
    const struct gt_site *making_site;
    uint64_t making_since_ns;
    uint64_t last_ns;
    bool is_running;
    bool uses_nccl;
    bool has_trouble; /* as gt_postmortem_wanted */
    bool lacks_calls; /* the trace lacks a part of the run before its end */
    bool lacks_end;   /* the process went on unrecorded */
};

/* Reads a trace into the log, which must have `sites`, and fills in `where`. */
bool gt_whereabouts_read(struct gt_whereabouts *where, struct gt_collective_log *log,
                         struct gt_member *member, struct gt_error *error);
void gt_whereabouts_free(struct gt_whereabouts *where);

#endif
