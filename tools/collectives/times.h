/* Divides the time of a job's collectives into the wait for peers and the transfer, and sums it by
 * communicator, kind, type, size and site. docs/collectives.md has the method. */
#ifndef GT_TOOLS_COLLECTIVES_TIMES_H
#define GT_TOOLS_COLLECTIVES_TIMES_H

#include "tools/base/struct_map.h"
#include "tools/collectives/log.h"
#include "tools/model/coverage.h"

struct gt_collective_key {
    const struct gt_comm *comm; /* NULL for kernels whose calls were not recorded */
    uint64_t kind, data_type;   /* such a kernel that sends or receives is GT_COLLECTIVE_SEND */
    uint64_t bytes;             /* of one call; if `is_merged`, the power of two below that */
    uint64_t is_merged;         /* the row has several sizes, since there were too many */
    const struct gt_site *site;
    const struct gt_member *member; /* NULL if the ranks are summed */
};

/* Sums over the calls that pass the filter. */
struct gt_collective_row {
    struct gt_collective_key key;
    uint64_t calls, bytes;
    struct gt_coverage coverage;
    double gpu_ns, spanned_ns, hidden_ns;
    double wait_ns, transfer_ns;
    /* The calls whose transfer was not measured: those for which it is estimated from others, and
     * those for which it is unknown. Of the latter, `wait_ns` has only what is certain. */
    uint64_t estimated, unknown;
    /* For the calls whose transfer is known: the bytes that the two bandwidths count, and the time
     * that those took. That exceeds `transfer_ns` where a kernel sends and receives at once. */
    double algorithm_bytes, bus_bytes, moving_ns;
};

/* Set `log.sites` and `log.filter`, and `per_rank`. Zero the rest. */
struct gt_collective_times {
    struct gt_collective_log log;
    bool per_rank;
    struct gt_struct_map rows; /* of gt_collective_row; some have no calls */
};

bool gt_collective_times_read(struct gt_collective_times *times, struct gt_job *job,
                              struct gt_error *error);
void gt_collective_times_free(struct gt_collective_times *times);

#endif
