/* The table of names in an export. Each distinct name gets one number for the whole job, and is
 * stored as safe text, which text.h defines. */
#ifndef GT_TOOLS_EXPORT_DICTIONARY_H
#define GT_TOOLS_EXPORT_DICTIONARY_H

#include "tools/base/builder.h"
#include "tools/base/names.h"
#include "tools/model/trace.h"

struct gt_kernel_names {
    const struct gt_name *full, *base, *mangled;
};

/* A zeroed dictionary is empty. */
struct gt_dictionary {
    struct gt_names names;
    struct gt_builder scratch;
    /* Caches, indexed by a function's or kernel's index in the trace being read. */
    const struct gt_name **functions;
    struct gt_kernel_names *kernels;
    size_t function_capacity, kernel_capacity;
};

/* Converts `text` to safe text, and returns its entry, which the dictionary owns. */
const struct gt_name *gt_dictionary_add(struct gt_dictionary *dictionary, const char *text);

const struct gt_name *gt_dictionary_function(struct gt_dictionary *dictionary,
                                             const struct gt_function *function);
struct gt_kernel_names gt_dictionary_kernel(struct gt_dictionary *dictionary,
                                            const struct gt_kernel *kernel);

/* Empties the caches, because the next trace has its own indexes for kernels and functions. The
 * names are kept. */
void gt_dictionary_end_trace(struct gt_dictionary *dictionary);
void gt_dictionary_free(struct gt_dictionary *dictionary);

#endif
