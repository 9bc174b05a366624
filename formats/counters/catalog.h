/* The catalog of the metrics that CUPTI knows for one chip. Reading it needs no GPU.
 *
 * A base name is a metric without a suffix, such as sm__cycles_active. A whole name has a suffix,
 * as in sm__cycles_active.sum. Only whole names can be measured. */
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

/* What CUPTI says about a metric. The strings belong to CUPTI, and are valid only until the next
 * call on the catalog. */
struct gt_metric_facts {
    const char *type, *unit, *description;
};

/* Opens the catalog of `chip`, a name such as "gh100" in upper or lower case. Returns 0 or CUPTI's
 * error code. */
int gt_catalog_open(struct gt_catalog *catalog, const struct gt_cupti *cupti, const char *chip);
void gt_catalog_close(struct gt_catalog *catalog);

/* Fills in `facts` for a base name or a whole name. Returns false if CUPTI does not know the
 * metric. */
bool gt_catalog_describe(const struct gt_catalog *catalog, const char *name,
                         struct gt_metric_facts *facts);

typedef void gt_name_visitor(void *user, const char *name);

void gt_catalog_visit_bases(const struct gt_catalog *catalog, gt_name_visitor *visit, void *user);

/* Calls `visit` with every whole name in the catalog. */
void gt_catalog_visit_all(const struct gt_catalog *catalog, gt_name_visitor *visit, void *user);
/* Calls `visit` with each whole name that `base` has. Returns false if `base` is not a base
 * name. */
bool gt_catalog_visit_wholes(const struct gt_catalog *catalog, const char *base,
                             gt_name_visitor *visit, void *user);

#endif
