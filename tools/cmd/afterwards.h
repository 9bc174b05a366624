/* What --stats and --export do with the traces of a run, or of a session's collection. */
#ifndef GT_TOOLS_CMD_AFTERWARDS_H
#define GT_TOOLS_CMD_AFTERWARDS_H

#include "tools/base/names.h"
#include "tools/cli/unsupported.h"

struct gt_afterwards {
    bool stats;
    struct gt_string_list exports;
    bool is_as_nsys, replaces, is_quiet;
};

/* Fails if an export's type is unknown. With `is_as_nsys`, --stats also gets nsys's database. */
bool gt_afterwards_check(struct gt_afterwards *afterwards, struct gt_unsupported *unsupported,
                         struct gt_error *error);

bool gt_afterwards_wants_results(const struct gt_afterwards *afterwards);

/* Each of these succeeds if it has nothing to do. */
bool gt_afterwards_print(const struct gt_afterwards *afterwards, const struct gt_names *traces,
                         struct gt_error *error);
bool gt_afterwards_export(const struct gt_afterwards *afterwards, const struct gt_names *traces,
                          struct gt_error *error);

/* A script that calls nsys goes on to use NAME.nsys-rep. Returns `name` if it needs no extension,
 * and otherwise puts the whole name in `room`. */
const char *gt_name_as_nsys(const char *name, struct gt_builder *room);

#endif
