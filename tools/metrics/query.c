#include "tools/metrics/query.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "formats/counters/catalog.h"
#include "formats/settings/settings.h"
#include "tools/base/names.h"
#include "tools/base/text.h"
#include "tools/metrics/dashed.h"
#include "tools/metrics/quantity.h"

struct driver {
    int version, gpus;
};

static struct driver start_driver(void) {
    struct driver driver = {0};
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    int (*init)(unsigned) = library ? dlsym(library, "cuInit") : NULL;
    int (*version)(int *) = library ? dlsym(library, "cuDriverGetVersion") : NULL;
    int (*count)(int *) = library ? dlsym(library, "cuDeviceGetCount") : NULL;
    if (!init || !version || !count || init(0) || version(&driver.version) || count(&driver.gpus)) {
        return (struct driver){0};
    }
    return driver;
}

static bool open_cupti(struct gt_cupti *cupti, struct driver driver, struct gt_error *error) {
    char why[GT_CUPTI_TEXT_BYTES];
    const struct gt_cupti_search search = {
        .path = getenv(GT_ENV_CUPTI),
        .driver_major = (unsigned)driver.version / 1000,
        .find = dlsym,
    };
    return gt_cupti_open(cupti, search, why) || gt_fail(error, GT_ERROR_FILE, "%s", why);
}

static bool check(int result, struct gt_error *error) {
    char why[GT_CUPTI_TEXT_BYTES];
    return !result || gt_fail(error, GT_ERROR_FILE, "%s", gt_cupti_explain(result, why));
}

static bool find_chips(const struct gt_cupti *cupti, struct driver driver, struct gt_names *chips,
                       struct gt_error *error) {
    bool ok = check(gt_cupti_initialize(cupti, &(struct gt_cupti_initialize){0}), error);
    for (int i = 0; ok && i < driver.gpus; i++) {
        struct gt_cupti_chip_name name = {.ordinal = (size_t)i};
        ok = check(gt_cupti_chip_name(cupti, &name), error);
        if (ok) {
            gt_names_add(chips, name.chip);
        }
    }
    return ok;
}

static void collect(void *names, const char *name) {
    gt_names_add(names, name);
}

static bool list_names(const struct gt_catalog *catalog, const struct gt_query *query,
                       struct gt_names *names, struct gt_error *error) {
    if (query->mode == GT_QUERY_BASES) {
        gt_catalog_visit_bases(catalog, collect, names);
    } else if (query->mode == GT_QUERY_ALL) {
        gt_catalog_visit_all(catalog, collect, names);
    }
    for (size_t i = 0; query->mode == GT_QUERY_SUFFIXES && i < query->base_count; i++) {
        if (!gt_catalog_visit_wholes(catalog, query->bases[i], collect, names)) {
            return gt_fail(error, GT_ERROR_USAGE,
                           "%s has no base metric '%s'; --query-metrics alone lists them",
                           catalog->chip, query->bases[i]);
        }
    }
    return true;
}

static void print_names(const struct gt_catalog *catalog, struct gt_names *names, FILE *file) {
    struct gt_dashed table = {
        .headings = {"Metric Name", "Metric Type", "Metric Unit", "Metric Description"},
    };
    gt_names_sort(names);
    for (size_t i = 0; i < names->count; i++) {
        struct gt_metric_facts facts = {"", "", ""};
        gt_catalog_describe(catalog, names->items[i]->text, &facts);
        gt_dashed_add(&table, names->items[i]->text);
        gt_dashed_add(&table, facts.type);
        gt_dashed_add(&table, gt_quantity_of(0, facts.unit, false).unit);
        gt_dashed_add(&table, facts.description);
    }
    gt_text_line(file, "Chip %s", catalog->chip);
    gt_dashed_flush(&table, file);
}

static bool print_chip(const struct gt_cupti *cupti, const char *chip, const struct gt_query *query,
                       FILE *file, struct gt_error *error) {
    struct gt_catalog catalog;
    struct gt_names names = {0};
    int result = gt_catalog_open(&catalog, cupti, chip);
    if (result && query->chip_count) {
        return gt_fail(error, GT_ERROR_USAGE, "CUPTI does not know the chip '%s'; see --list-chips",
                       chip);
    }
    bool ok = check(result, error) && list_names(&catalog, query, &names, error);
    if (ok) {
        print_names(&catalog, &names, file);
    }
    gt_names_free(&names);
    gt_catalog_close(&catalog);
    return ok;
}

bool gt_query_metrics(const struct gt_query *query, FILE *file, struct gt_error *error) {
    struct gt_cupti cupti;
    struct gt_names chips = {0};
    const struct driver driver = query->chip_count ? (struct driver){0} : start_driver();
    if (!query->chip_count && !driver.gpus) {
        return gt_fail(error, GT_ERROR_FILE,
                       "no NVIDIA GPU was found; name a chip, as with --chips gh100");
    }
    for (size_t i = 0; i < query->chip_count; i++) {
        gt_names_add(&chips, query->chips[i]);
    }
    bool ok = open_cupti(&cupti, driver, error) &&
              (query->chip_count || find_chips(&cupti, driver, &chips, error));
    for (size_t i = 0; ok && i < chips.count; i++) {
        ok = print_chip(&cupti, chips.items[i]->text, query, file, error);
    }
    gt_names_free(&chips);
    return ok;
}

bool gt_query_chips(FILE *file, struct gt_error *error) {
    struct gt_cupti cupti;
    struct gt_cupti_chips chips = {0};
    if (!open_cupti(&cupti, (struct driver){0}, error) ||
        !check(gt_cupti_chips(&cupti, &chips), error)) {
        return false;
    }
    for (size_t i = 0; i < chips.count; i++) {
        fprintf(file, "%s%s", chips.names[i], i + 1 < chips.count ? ", " : "\n");
    }
    return true;
}
