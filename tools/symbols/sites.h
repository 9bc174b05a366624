/* Chooses the site of a call: the line in the call's stack that belongs to the user's own code, and
 * that the user would change. Without such a line, the site names the call's range or library. */
#ifndef GT_TOOLS_SYMBOLS_SITES_H
#define GT_TOOLS_SYMBOLS_SITES_H

#include "tools/base/builder.h"
#include "tools/symbols/python_stacks.h"
#include "tools/symbols/walk.h"

/* One site. All places whose site has the same text share one gt_site, even across traces. A
 * gt_site lives as long as the gt_sites that returned it. */
struct gt_site {
    size_t index;
    const char *text; /* "train.py:42 (step)", "solver+0x1a2b (step)" or "range step/log" */
    const char *file, *function; /* each NULL if unknown; a Python file has its whole path here */
    unsigned line;
    const struct gt_site *after; /* NULL, except in a result of gt_sites_find_after */
    const char *advice;          /* what the user can do to get a more exact site, or NULL */
    bool is_in_code;             /* the site is a frame of the call's stack */
    bool is_python;              /* that frame is a Python frame */
    bool lacks_stack;
    bool is_direct; /* only wrappers and the runtime lie between the site and the call */
    bool is_pool;   /* a function near the call has "pool", "cach" or "arena" in its name */
};

/* The sites found so far. A zeroed gt_sites is empty. */
struct gt_sites {
    struct gt_walker walker;
    struct gt_names texts, words;
    struct gt_site **items; /* indexed like `texts` */
    size_t capacity;

    /* The state of the trace that is being read. */
    const struct gt_member *member;
    struct gt_idmap by_place, by_python_stack;
    struct gt_idmap extension_sites; /* by kernel and Python line */
    struct gt_python_stacks python;
    bool is_python;
};

/* Call this before reading each trace. The trace's visitor must set `wants_places`. */
void gt_sites_begin_trace(struct gt_sites *sites, const struct gt_member *member);

/* Returns the site of a call that was made at `place`. `kernel` is what the call launched, or
 * NULL. In a backward pass, it is the forward line that made the autograd node, or else the line
 * that called backward(), unless a hook or a custom function of the user's made the call. */
const struct gt_site *gt_sites_find(struct gt_sites *sites, const struct gt_place *place,
                                    const struct gt_kernel *kernel)
    __attribute__((returns_nonnull));

/* Returns the site of any Python stack of the trace, such as an origin's `backward`. */
const struct gt_site *gt_sites_find_python(struct gt_sites *sites,
                                           const struct gt_python_frame *stack)
    __attribute__((returns_nonnull));

/* Returns the site of the host's time in a range with this path, or in none if `ranges` is NULL. */
const struct gt_site *gt_sites_find_range(struct gt_sites *sites, const char *ranges)
    __attribute__((returns_nonnull));

/* Returns the site of what a framework's own thread did after the program's call at `site`. It has
 * that call's file and line. */
const struct gt_site *gt_sites_find_after(struct gt_sites *sites, const struct gt_site *site)
    __attribute__((returns_nonnull));

void gt_sites_free(struct gt_sites *sites);

/* Appends a function's demangled name, with its scopes but no parameters or template arguments. */
void gt_add_function_name(struct gt_builder *out, const char *function);

/* Returns advice on how to get a source line for `step`, or NULL if the step already has a line.
 * The caller frees the string. */
char *gt_step_advice(const struct gt_step *step);

#endif
