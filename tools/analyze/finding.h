/* The kinds of finding, and the list of findings that the rules report over all the processes of a
 * job. */
#ifndef GT_TOOLS_ANALYZE_FINDING_H
#define GT_TOOLS_ANALYZE_FINDING_H

#include "tools/analyze/framework.h"
#include "tools/query/steps.h"
#include "tools/query/time_order.h"

/* Whose time a kind of finding wastes. */
enum gt_waste {
    GT_COSTS_NO_TIME,
    GT_COSTS_PROCESS_TIME,
    GT_COSTS_GPU_TIME, /* a sum over GPUs, scaled down if they worked in parallel */
};

/* The shares of a run's time (steps.h) that a fix can shorten. */
enum {
    GT_SAVES_KERNELS = 1 << GT_SHARE_KERNELS,
    GT_SAVES_COPIES = 1 << GT_SHARE_COPIES,
    GT_SAVES_IDLE = 1 << GT_SHARE_IDLE,
};

/* A kind of finding. It is defined in its rule's file, and has a row in finding.c. */
struct gt_finding_kind {
    const char *id;             /* printed in the output; scripts rely on it */
    const struct gt_rule *rule; /* several kinds may share one rule */
    enum gt_waste cost;
    unsigned saves; /* GT_SAVES_* bits, or 0 for any time */
    double
        least_step_share; /* the least gain to report, as a fraction of a step; 0 for the usual */
    /* True if sites with this kind of finding need not share a cause. Each site with a large gain
     * is then a finding of its own. */
    bool has_many_causes;
    /* True if the gain comes from hardware counters. Counters are often read on a small test case,
     * so such a finding is exempt from the minimum gain in nanoseconds (see causes.c). */
    bool is_exact;
    bool is_fatal;         /* it stops a program, so it is listed first */
    const char *remedy;    /* uses CUDA's function names; for HIP they are translated */
    const char *in_python; /* the remedy for a Python program, or NULL if it is the same */
    const char *in_pytorch, *in_jax, *in_cupy; /* each NULL if it is the same as for any Python */
};

enum {
    GT_MAX_FINDING_KINDS = 64
};

/* Every finding kind, followed by NULL. */
extern const struct gt_finding_kind *const gt_finding_kinds[];

/* Returns the kind's advice on how to fix the problem, with CUDA's function names changed to HIP's
 * if `vendor` is HIP. The caller frees it. */
char *gt_finding_kind_remedy(const struct gt_finding_kind *kind, enum gt_vendor vendor,
                             enum gt_framework framework);

/* One occurrence of a finding for the user to look at. Times are on its trace's clock. */
struct gt_example {
    uint64_t call_id, start_ns, end_ns;
    /* What Python was doing, or NULL. gt_report_finding clears it, as it ends with the trace. */
    const struct gt_origin *origin;
};

enum {
    GT_MAIN_SITES = 5
};

/* One of the sites over which a finding is spread. */
struct gt_finding_site {
    const struct gt_site *site;
    uint64_t ns; /* its part of the finding's `sites_ns` */
};

struct gt_finding {
    const struct gt_finding_kind *kind;
    const struct gt_site *site;
    uint64_t count, bytes;
    uint64_t gain_ns; /* the time that a fix would save; 0 for a kind that costs no time */
    struct gt_example example;
    const char *own_remedy; /* replaces the kind's remedy, unless it is NULL */
    /* For what the host did between two GPU calls: their sites, and the range that it was in. Each
     * may be NULL. */
    const struct gt_site *after, *before, *range;
    /* The sites with most to gain, in that order, and the totals of all the finding's sites. */
    struct gt_finding_site main_sites[GT_MAIN_SITES];
    uint64_t site_count, sites_ns;

    /* gt_report_finding and gt_findings_add fill in the fields below. If several processes report
     * the same finding, all the figures are those of the process with most to gain. */
    uint64_t steps; /* how many steps gain_ns is for; 0 if the process is not judged by its steps */
    double share;   /* gain_ns as a fraction of those steps' time, or else of the working time */
    uint64_t variant;
    char *evidence, *remedy;
    const char *library_call, *torch_operator; /* what made the example's call; each may be NULL */
    const struct gt_member *member;
    size_t processes;
    bool is_held_up; /* only processes that wait for a straggler have it, so a fix gains nothing */
};

/* Counts `ns` of a finding's gain at `site`. Returns false if that is already a main site. */
bool gt_finding_add_site(struct gt_finding *finding, const struct gt_site *site, uint64_t ns);

/* Orders findings as they are listed: fatal ones first, then by gain. */
int gt_finding_compare(const struct gt_finding *a, const struct gt_finding *b);

void gt_finding_free(struct gt_finding *finding);

/* A zeroed list is empty. */
struct gt_findings {
    struct gt_finding *items;
    size_t count, capacity;
    struct gt_idmap positions; /* maps a kind, site and variant to 1 + an index in `items` */
    uint64_t unwanted;         /* bit N is set to drop findings of gt_finding_kinds[N] */
};

/* Adds a finding, and takes ownership of its evidence and remedy. Findings with the same kind,
 * site, `own_remedy` and `variant` are merged into one, so a rule passes different variants to keep
 * them apart. */
void gt_findings_add(struct gt_findings *findings, struct gt_finding finding, uint64_t variant);

/* Sorts the findings, and drops those that are held up. No finding may be added afterwards. */
void gt_findings_sort(struct gt_findings *findings);

void gt_findings_free(struct gt_findings *findings);

#endif
