/* Finds a traced module's ELF file on this machine, and looks up functions and source lines in
 * it. */
#ifndef GT_TOOLS_SYMBOLS_BINARY_H
#define GT_TOOLS_SYMBOLS_BINARY_H

#include "tools/model/trace.h"

enum gt_binary_state {
    GT_BINARY_FOUND,
    GT_BINARY_MISSING,
    GT_BINARY_REBUILT,
    GT_BINARY_NO_LIBDW,
};

/* A function and a line of source. The strings live until the binary is closed. */
struct gt_location {
    const char *function; /* the mangled name if there is one; NULL if unknown */
    const char *file;     /* NULL if the line is unknown */
    unsigned line;
};

/* The source locations of one address, from the most deeply inlined function outward. There is
 * always at least one, though it may be empty. */
struct gt_locations {
    size_t count;
    const char *directory; /* where the compiler ran, for files with relative paths; may be NULL */
    struct gt_location items[];
};

/* Opens a module's file. Looks for it at the module's recorded path, then beside the trace, then in
 * the current directory. In the last two it tries the module's base name with and without ".debug".
 * Only the exact build that was traced is accepted. Never returns NULL: gt_binary_state gives the
 * outcome. */
struct gt_binary *gt_binary_open(const struct gt_module *module, const char *trace_path);

/* Opens the ELF file at `path`, whichever build it is. */
struct gt_binary *gt_binary_open_file(const char *path);

void gt_binary_close(struct gt_binary *binary);

enum gt_binary_state gt_binary_state(const struct gt_binary *binary);

/* Returns the locations of the call instruction whose return address is `return_offset`. The binary
 * owns the result. */
const struct gt_locations *gt_binary_locate(struct gt_binary *binary, uint64_t return_offset);

#endif
