/* The metrics that CUPTI knows for one chip. It needs no GPU. */
#ifndef GT_FORMATS_COUNTERS_CATALOG_H
#define GT_FORMATS_COUNTERS_CATALOG_H

#include "formats/counters/cupti.h"

enum {
    GT_METRIC_NAME_BYTES = 512
};

struct gt_catalog {
    const struct gt_cupti *cupti;
    void *host;
    char chip[32];
};

/* Its texts last only until the catalog is next asked. */
struct gt_metric_facts {
    const char *type, *unit, *description;
};

/* Returns 0 or CUPTI's error. The chip is as "gh100", in either case. */
int gt_catalog_open(struct gt_catalog *catalog, const struct gt_cupti *cupti, const char *chip);
void gt_catalog_close(struct gt_catalog *catalog);

/* For a base name, as sm__cycles_active, or a whole one, as sm__cycles_active.sum. */
bool gt_catalog_describe(const struct gt_catalog *catalog, const char *name,
                         struct gt_metric_facts *facts);

typedef void gt_name_visitor(void *user, const char *name);

void gt_catalog_visit_bases(const struct gt_catalog *catalog, gt_name_visitor *visit, void *user);

/* Visits whole names, which alone can be measured: all, or those of one base. The second returns
 * false if that is no base. */
void gt_catalog_visit_all(const struct gt_catalog *catalog, gt_name_visitor *visit, void *user);
bool gt_catalog_visit_wholes(const struct gt_catalog *catalog, const char *base,
                             gt_name_visitor *visit, void *user);

#endif
