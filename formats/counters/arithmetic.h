/* The kinds of arithmetic that have a roof in the roofline, and the counters of each. */
#ifndef GT_FORMATS_COUNTERS_ARITHMETIC_H
#define GT_FORMATS_COUNTERS_ARITHMETIC_H

#include <stdbool.h>

enum {
    GT_ARITHMETIC_COUNT = 77,
    /* The table begins with half, single and double precision. The rest are the tensor cores'. */
    GT_FIRST_TENSOR_ARITHMETIC = 3,
    GT_ARITHMETIC_TERMS = 6,
    GT_FINER_METRICS = 2,
};

/* A metric in events per cycle of the whole GPU, and the operations that one event stands for. */
struct gt_term {
    const char *metric;
    int operations;
    bool is_optional; /* most chips lack the instruction */
};

struct gt_arithmetic {
    const char *id, *label;
    struct gt_term peak;
    struct gt_term terms[GT_ARITHMETIC_TERMS]; /* their sum is what a kernel achieves */
    /* A chip that has one of these metrics counts the same operations in parts, each with a peak of
     * its own. This kind is then left out, so that nothing counts twice. */
    const char *finer[GT_FINER_METRICS];
    bool is_integer;
    bool is_dense_half; /* a tensor peak of the kind that data sheets quote first */
};

extern const struct gt_arithmetic gt_arithmetics[];

#endif
