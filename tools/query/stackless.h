/* Finds the lines of work that has no stack, in one trace. Only some launches of a native program
 * have stacks; they are the samples. Each other launch goes to the lines of the samples that are
 * most like it and nearest to it. If those are two lines, they share it. */
#ifndef GT_TOOLS_QUERY_STACKLESS_H
#define GT_TOOLS_QUERY_STACKLESS_H

#include "tools/query/cost.h"
#include "tools/symbols/sites.h"

struct gt_stackless *gt_stackless_new(void);

/* Adds an operation, whose own site is `site`. Every operation must be added, since any may be a
 * sample, but only those that are `counted` are given to lines. */
void gt_stackless_add(struct gt_stackless *self, const struct gt_op *op, const struct gt_site *site,
                      bool counted);

/* Work without a stack that is alike, and lies between the same two samples, is one
 * loan. The page follows loans, to know the lines of single operations. `settle` is called for each
 * part of a loan once its line is known. `tag` is that of the sample that gave the line, or that of
 * the work itself if there is no such sample. */
void gt_stackless_watch(struct gt_stackless *self,
                        void (*settle)(void *user, uint64_t loan, uint64_t tag,
                                       const struct gt_work_sum *part),
                        void *user);

/* Like gt_stackless_add, but gives the operation a tag. Returns the number of its loan, counting
 * from 1, or 0 if it has a stack or is not `counted`. */
uint64_t gt_stackless_add_tagged(struct gt_stackless *self, const struct gt_op *op,
                                 const struct gt_site *site, bool counted, uint64_t tag);

/* For a caller that cannot wait for the next sample. For an operation without a stack, it takes the
 * place of gt_stackless_add, and returns the line of the latest sample that is most like it, or
 * NULL if there is none. */
const struct gt_site *gt_stackless_guess(struct gt_stackless *self, const struct gt_op *op);

/* Work that gt_stackless_finish gives to a site. */
struct gt_site_work {
    const struct gt_site *site;
    bool is_backward;
    bool is_borrowed; /* some of it has the site only from other launches */
    struct gt_work_sum sum;
};

/* Passes all the counted work to `give`, which may be NULL, and frees `self`. */
void gt_stackless_finish(struct gt_stackless *self,
                         void (*give)(void *user, const struct gt_site_work *work), void *user);

#endif
