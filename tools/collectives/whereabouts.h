/* Says where a process was when its trace ended, for a rank that a collective waits for. */
#ifndef GT_TOOLS_COLLECTIVES_WHEREABOUTS_H
#define GT_TOOLS_COLLECTIVES_WHEREABOUTS_H

#include "tools/collectives/log.h"

/* What may hold a stream up, other than a collective: its first unfinished work, or a wait for an
 * event. Streams are given by their indexes. */
struct gt_holdup {
    uint64_t stream, queued_ns;
    char *work;                 /* its name and site, or NULL for a wait */
    uint64_t source, source_ns; /* where and when the event was recorded */
};

struct gt_stream_facts {
    enum gt_stream_kind kind;
    uint64_t context, device;
};

struct gt_whereabouts {
    char *text;                /* such as "it is in cudaMemcpy at train.py:30 (load)" */
    struct gt_holdup *holdups; /* by time */
    size_t holdup_count, holdup_capacity;
    struct gt_idmap streams; /* the gt_stream_facts of each that had work, by index */
    bool waits_for_gpu;      /* one of the program's threads does, or did until an abort */
    /* If a thread waits for a communicator to be made, or hung there and failed: the function. Else
     * NULL. */
    char *making;
    const struct gt_site *making_site;
    uint64_t making_since_ns, making_until_ns;
    bool has_making_failed;
    uint64_t last_ns;
    bool is_running;
    bool uses_nccl;
    bool has_trouble; /* as gt_postmortem_wanted */
    bool lacks_calls; /* the trace lacks a part of the run before its end */
    bool lacks_end;   /* the process went on unrecorded */
};

/* Reads a trace into the log, which must have `sites`, and fills in a zeroed `where`. */
bool gt_whereabouts_read(struct gt_whereabouts *where, struct gt_collective_log *log,
                         struct gt_member *member, struct gt_error *error);
void gt_whereabouts_free(struct gt_whereabouts *where);

#endif
