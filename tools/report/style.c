#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "tools/base/alloc.h"
#include "tools/report/table.h"

static const struct gt_format *const formats[] = {&gt_format_column, &gt_format_csv};

/* The first is the default. */
static const struct gt_unit memory_units[] = {
    {"MB", 1e6, 3},     {"B", 1, 1},    {"KB", 1e3, 2},     {"KiB", 0x1p10, 2},
    {"MiB", 0x1p20, 3}, {"GB", 1e9, 3}, {"GiB", 0x1p30, 3},
};

static bool parse_format(const char *name, struct gt_style *style, struct gt_error *error) {
    for (size_t i = 0; i < sizeof formats / sizeof(struct gt_format *); i++) {
        if (strcasecmp(name, formats[i]->name) == 0) {
            style->format = formats[i];
            return true;
        }
    }
    return gt_fail(error, GT_ERROR_USAGE, "unknown format '%s'; use column or csv", name);
}

static bool parse_argument(const char *argument, struct gt_style *style, struct gt_error *error) {
    static const char key[] = "mem=";
    if (strncmp(argument, key, strlen(key)) != 0) {
        return gt_fail(error, GT_ERROR_USAGE, "unknown format argument '%s'; use mem=UNIT",
                       argument);
    }
    const char *unit = argument + strlen(key);
    for (size_t i = 0; i < sizeof memory_units / sizeof *memory_units; i++) {
        if (strcasecmp(unit, memory_units[i].name) == 0) {
            style->memory_unit = &memory_units[i];
            return true;
        }
    }
    return gt_fail(error, GT_ERROR_USAGE,
                   "unknown memory unit '%s'; use B, KB, KiB, MB, MiB, GB or GiB", unit);
}

bool gt_style_parse(const char *text, struct gt_style *style, struct gt_error *error) {
    char *copy = gt_copy_text(text, strlen(text));
    char *rest = copy;
    *style = (struct gt_style){.memory_unit = &memory_units[0]};
    bool ok = parse_format(strsep(&rest, ":"), style, error);
    while (ok && rest) {
        ok = parse_argument(strsep(&rest, ":"), style, error);
    }
    free(copy);
    return ok;
}
