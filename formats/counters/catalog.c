#include "formats/counters/catalog.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum {
    METRIC_TYPES = 3
};

int gt_catalog_open(struct gt_catalog *catalog, const struct gt_cupti *cupti, const char *chip) {
    *catalog = (struct gt_catalog){.cupti = cupti};
    for (size_t i = 0; chip[i] && i + 1 < sizeof catalog->chip; i++) {
        catalog->chip[i] = (char)toupper((unsigned char)chip[i]);
    }
    struct gt_cupti_host_open open = {.chip = catalog->chip};
    int result = gt_cupti_host_open(cupti, &open);
    catalog->host = result ? NULL : open.host;
    return result;
}

void gt_catalog_close(struct gt_catalog *catalog) {
    if (catalog->host) {
        gt_cupti_host_close(catalog->cupti, &(struct gt_cupti_host_close){.host = catalog->host});
        catalog->host = NULL;
    }
}

/* Returns the metric's type, or METRIC_TYPES if CUPTI does not know the metric. */
static int describe(const struct gt_catalog *catalog, const char *name,
                    struct gt_metric_facts *facts) {
    static const char *const types[METRIC_TYPES] = {"Counter", "Ratio", "Throughput"};
    struct gt_cupti_describe p = {.host = catalog->host, .name = name};
    if (gt_cupti_describe(catalog->cupti, &p) || p.type < 0 || p.type >= METRIC_TYPES) {
        return METRIC_TYPES;
    }
    *facts = (struct gt_metric_facts){types[p.type], p.unit ? p.unit : "",
                                      p.description ? p.description : ""};
    return p.type;
}

bool gt_catalog_describe(const struct gt_catalog *catalog, const char *name,
                         struct gt_metric_facts *facts) {
    return describe(catalog, name, facts) < METRIC_TYPES;
}

static struct gt_cupti_bases bases_of(const struct gt_catalog *catalog, int type) {
    struct gt_cupti_bases p = {.host = catalog->host, .type = type};
    p.count = gt_cupti_bases(catalog->cupti, &p) ? 0 : p.count;
    return p;
}

void gt_catalog_visit_bases(const struct gt_catalog *catalog, gt_name_visitor *visit, void *user) {
    for (int type = 0; type < METRIC_TYPES; type++) {
        struct gt_cupti_bases bases = bases_of(catalog, type);
        for (size_t i = 0; i < bases.count; i++) {
            visit(user, bases.names[i]);
        }
    }
}

static void visit_suffixes(const struct gt_catalog *catalog, const char *base, int type,
                           gt_name_visitor *visit, void *user) {
    char name[GT_METRIC_NAME_BYTES];
    struct gt_cupti_suffixes p = {.host = catalog->host, .type = type, .base = base};
    size_t count = gt_cupti_suffixes(catalog->cupti, &p) ? 0 : p.count;
    for (size_t i = 0; i < count; i++) {
        snprintf(name, sizeof name, "%s%s", base, p.names[i]);
        visit(user, name);
    }
}

void gt_catalog_visit_all(const struct gt_catalog *catalog, gt_name_visitor *visit, void *user) {
    for (int type = 0; type < METRIC_TYPES; type++) {
        struct gt_cupti_bases bases = bases_of(catalog, type);
        for (size_t i = 0; i < bases.count; i++) {
            visit_suffixes(catalog, bases.names[i], type, visit, user);
        }
    }
}

bool gt_catalog_visit_wholes(const struct gt_catalog *catalog, const char *base,
                             gt_name_visitor *visit, void *user) {
    for (int type = 0; type < METRIC_TYPES; type++) {
        struct gt_cupti_bases bases = bases_of(catalog, type);
        for (size_t i = 0; i < bases.count; i++) {
            if (strcmp(bases.names[i], base) == 0) {
                visit_suffixes(catalog, base, type, visit, user);
                return true;
            }
        }
    }
    return false;
}
