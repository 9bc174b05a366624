/* What the rules found, over all the processes of a job. */
#ifndef GT_TOOLS_ANALYZE_FINDING_H
#define GT_TOOLS_ANALYZE_FINDING_H

#include "tools/query/time_order.h"

enum gt_cost {
    GT_COSTS_NO_TIME,
    GT_COSTS_PROCESS_TIME,
    GT_COSTS_GPU_TIME, /* GPUs that work side by side lose it side by side */
};

/* A kind of finding. Its rule's file defines it, and it has a row in finding.c. */
struct gt_finding_kind {
    const char *id;             /* part of the interface */
    const struct gt_rule *rule; /* several may share one */
    enum gt_cost cost;
    bool is_exact; /* from counters, which are often read on a small case: no gain is too short */
    const char *remedy;    /* with CUDA's names, which are turned into HIP's */
    const char *in_python; /* or NULL */
};

enum {
    GT_MAX_FINDING_KINDS = 64
};

/* It ends with NULL. */
extern const struct gt_finding_kind *const gt_finding_kinds[];

/* The caller frees it. */
char *gt_finding_kind_remedy(const struct gt_finding_kind *kind, enum gt_vendor vendor,
                             bool is_python);

/* One instance to look at, in its trace's time. */
struct gt_example {
    uint64_t call_id, start_ns, end_ns;
};

struct gt_finding {
    const struct gt_finding_kind *kind;
    const struct gt_site *site;
    uint64_t count, bytes;
    uint64_t gain_ns; /* 0 for a fault that costs no time */
    struct gt_example example;

    /* Filled in as it is added. Of several processes, it is the one with most to gain. */
    double share; /* of the time in which the process used the GPU */
    char *evidence, *remedy;
    const struct gt_member *member;
    size_t processes;
};

/* All zeros is an empty list. */
struct gt_findings {
    struct gt_finding *items;
    size_t count, capacity;
    struct gt_idmap positions; /* an index plus 1, by fault and site */
    uint64_t unwanted;         /* a bit for each of gt_finding_kinds */
};

/* It takes the finding's texts. `variant` keeps apart those of one fault and site. */
void gt_findings_add(struct gt_findings *findings, struct gt_finding finding, uint64_t variant);

/* The largest first. Nothing may be added afterwards. */
void gt_findings_sort(struct gt_findings *findings);

void gt_findings_free(struct gt_findings *findings);

#endif
