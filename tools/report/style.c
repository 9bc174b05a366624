#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "tools/base/alloc.h"
#include "tools/report/table.h"

static const struct gt_format *const formats[] = {&gt_format_column, &gt_format_table,
                                                  &gt_format_csv, &gt_format_tsv, &gt_format_json};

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
    return gt_fail(error, GT_ERROR_USAGE,
                   "unknown format '%s'; use column, table, csv, tsv or json", name);
}

bool gt_time_unit_parse(const char *text, const struct gt_unit **unit, struct gt_error *error) {
    static const struct {
        const char *words[2];
        struct gt_unit unit;
    } units[] = {
        {{"nsec", "nanoseconds"}, {"ns", 1, 1}},
        {{"usec", "microseconds"}, {"us", 1e3, 3}},
        {{"msec", "milliseconds"}, {"ms", 1e6, 4}},
        {{"secs", "seconds"}, {"sec", 1e9, 4}},
    };
    size_t matches = 0;
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        if (strncasecmp(text, units[i].words[0], strlen(text)) == 0 ||
            strncasecmp(text, units[i].words[1], strlen(text)) == 0) {
            *unit = &units[i].unit;
            matches++;
        }
    }
    return matches == 1 || gt_fail(error, GT_ERROR_USAGE, "%s time unit '%s'; use ns, us, ms or s",
                                   matches ? "ambiguous" : "unknown", text);
}

static bool parse_memory_unit(const char *unit, struct gt_style *style, struct gt_error *error) {
    for (size_t i = 0; i < sizeof memory_units / sizeof *memory_units; i++) {
        if (strcasecmp(unit, memory_units[i].name) == 0) {
            style->memory_unit = &memory_units[i];
            return true;
        }
    }
    return gt_fail(error, GT_ERROR_USAGE,
                   "unknown memory unit '%s'; use B, KB, KiB, MB, MiB, GB or GiB", unit);
}

static bool parse_argument(const char *argument, struct gt_style *style, struct gt_error *error) {
    if (strncmp(argument, "mem=", strlen("mem=")) == 0) {
        return parse_memory_unit(argument + strlen("mem="), style, error);
    }
    if (strncmp(argument, "time=", strlen("time=")) == 0) {
        return gt_time_unit_parse(argument + strlen("time="), &style->time_unit, error);
    }
    if (strcmp(argument, "nohdr") == 0 && style->format != &gt_format_json) {
        style->without_header = true;
        return true;
    }
    return gt_fail(error, GT_ERROR_USAGE, "unknown format argument '%s'; use mem=UNIT, time=UNIT%s",
                   argument, style->format == &gt_format_json ? "" : " or nohdr");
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
