/* The names of the functions that were inlined in a cubin. nvdisasm prints only their lines, but
 * NVIDIA's line tables also have the names. */
#ifndef GT_TOOLS_DISASM_INLINED_NAMES_H
#define GT_TOOLS_DISASM_INLINED_NAMES_H

#include "tools/base/builder.h"
#include "tools/base/names.h"

/* A zeroed gt_inlined_names knows no names. */
struct gt_inlined_names {
    struct gt_names lines, bases;
    const char **names; /* one for each of `lines` */
    size_t capacity;
    struct gt_builder key;
};

/* Reads the cubin that is open as `fd`. It finds nothing if libdw is missing. */
void gt_inlined_names_read(struct gt_inlined_names *names, int fd);

/* Returns the base name of the inlined function that has this line, or "" if there are none or
 * several. */
const char *gt_inlined_name_at(struct gt_inlined_names *names, const char *file, unsigned line);

void gt_inlined_names_free(struct gt_inlined_names *names);

#endif
