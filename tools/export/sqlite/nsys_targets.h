/* Writes the rows of nsys's schema that say where events took place: processes, threads, GPUs,
 * contexts and streams. */
#ifndef GT_TOOLS_EXPORT_SQLITE_NSYS_TARGETS_H
#define GT_TOOLS_EXPORT_SQLITE_NSYS_TARGETS_H

#include "tools/export/dictionary.h"
#include "tools/export/sqlite/database.h"

/* The state that is kept from one trace to the next. Set `database` and `dictionary`, and zero the
 * rest. */
struct gt_nsys_targets {
    struct gt_database *database;
    struct gt_dictionary *dictionary;
    struct gt_idmap gpus; /* the set of GPU numbers that already have a row */
    uint64_t end_ns;
};

void gt_nsys_add_targets(struct gt_nsys_targets *targets, const struct gt_trace *trace);

/* Adds the rows that describe the whole job, and frees what `targets` holds. */
void gt_nsys_end_targets(struct gt_nsys_targets *targets, const struct gt_job *job);

#endif
