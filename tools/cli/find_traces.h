/* Finds the files that one operand of a command stands for. It goes by their names, and reads no
 * more than a file's header. docs/reports.md lists the kinds of operand. */
#ifndef GT_TOOLS_CLI_FIND_TRACES_H
#define GT_TOOLS_CLI_FIND_TRACES_H

#include "tools/base/error.h"
#include "tools/base/names.h"

enum gt_operand_kind {
    GT_OPERAND_FILE,      /* exactly one file or pipe */
    GT_OPERAND_EXPORT,    /* the traces that an SQLite export was made from */
    GT_OPERAND_NAME,      /* a name that was given to -o, which several runs may have used */
    GT_OPERAND_DIRECTORY, /* it may hold several runs too */
    GT_OPERAND_PID,       /* a running process and its descendants, if no file has that name */
};

struct gt_found {
    enum gt_operand_kind kind;
    /* These may include what cannot be read: a broken link, or a directory that cannot be listed.
     */
    struct gt_names paths;
    /* For GT_OPERAND_NAME, the name without an extension, as a shape (file_names.h). A path in
     * `paths` may have a number added, and then only its trace can say whether it belongs. */
    char *shape;
};

/* Fails if nothing is found. Call gt_found_free either way. */
bool gt_find_traces(struct gt_found *found, const char *operand, struct gt_error *error);
void gt_found_free(struct gt_found *found);

/* Adds the traces that are in the same directory as `path`, including that one. */
void gt_find_traces_beside(struct gt_names *paths, const char *path);

#endif
