#include "tools/report/nvprof/nvprof.h"

#include <string.h>
#include <strings.h>

#include "tools/base/numbers.h"
#include "tools/base/terminal.h"
#include "tools/base/text.h"

enum {
    NUMBER_WIDTH = 8
};

/* Each list of units is in ascending order, and ends with a NULL name. */
static const struct gt_unit time_units[] = {
    {"ns", 1, 0}, {"us", 1e3, 0}, {"ms", 1e6, 0}, {"s", 1e9, 0}, {0}};
static const struct gt_unit size_units[] = {{"B", 1, 0},       {"KB", 0x1p10, 0}, {"MB", 0x1p20, 0},
                                            {"GB", 0x1p30, 0}, {"TB", 0x1p40, 0}, {0}};

bool gt_nvprof_unit_parse(const char *text, struct gt_style *style, struct gt_error *error) {
    for (const struct gt_unit *unit = time_units; unit->name; unit++) {
        if (strcasecmp(text, unit->name) == 0) {
            style->time_unit = unit;
            return true;
        }
    }
    style->units_by_column = strcasecmp(text, "col") == 0;
    return style->units_by_column || strcasecmp(text, "auto") == 0 ||
           gt_fail(error, GT_ERROR_USAGE, "-u takes s, ms, us, ns, col or auto, not '%s'", text);
}

bool gt_nvprof_has_units(const struct gt_table *table) {
    return gt_nvprof_is_csv(table) || table->style.time_unit || table->style.units_by_column;
}

static const struct gt_unit *largest_fitting_unit(const struct gt_unit *unit, double most) {
    while (unit[1].name && most >= unit[1].size) {
        unit++;
    }
    return unit;
}

const struct gt_unit *gt_nvprof_time_unit(const struct gt_table *table, double most_ns) {
    if (table->style.time_unit || !gt_nvprof_has_units(table)) {
        return table->style.time_unit;
    }
    return largest_fitting_unit(time_units, most_ns);
}

const struct gt_unit *gt_nvprof_size_unit(const struct gt_table *table, double most_bytes) {
    return gt_nvprof_has_units(table) ? largest_fitting_unit(size_units, most_bytes) : NULL;
}

/*
 * Formats `value` with as many decimals as fit in `width`. If even the whole part does not fit, the
 * text is longer than `width`. Very small and very large values get an exponent.
 */
static struct gt_short_text format_in_width(double value, int width) {
    struct gt_short_text out;
    bool has_digits = value == 0 || (value >= 1e-4 && value < 1e20);
    for (int decimals = width - 2; has_digits; decimals--) {
        if (snprintf(out.text, sizeof out.text, "%.*f", decimals, value) <= width || !decimals) {
            return out;
        }
    }
    snprintf(out.text, sizeof out.text, "%.2e", value);
    return out;
}

struct gt_short_text gt_nvprof_time(double ns, const struct gt_unit *unit) {
    if (unit) {
        return format_in_width(ns / unit->size, NUMBER_WIDTH);
    }
    return gt_duration_of(ns < 0x1p64 ? (uint64_t)ns : UINT64_MAX);
}

struct gt_short_text gt_nvprof_size(double bytes, const struct gt_unit *unit, const char *suffix) {
    if (unit) {
        return format_in_width(bytes / unit->size, NUMBER_WIDTH);
    }
    struct gt_short_text out;
    unit = largest_fitting_unit(size_units, bytes);
    if (unit == size_units) {
        snprintf(out.text, sizeof out.text, "%.0fB%s", bytes, suffix);
    } else {
        snprintf(out.text, sizeof out.text, "%.12s%s%s",
                 format_in_width(bytes / unit->size, NUMBER_WIDTH - 2).text, unit->name, suffix);
    }
    return out;
}

static size_t terminal_width(const struct gt_nvprof_names *names) {
    return gt_nvprof_is_csv(names->table) ? 0 : names->table->style.line_width;
}

static const char *made_safe(struct gt_nvprof_names *names, const char *name) {
    gt_builder_clear(&names->safe);
    gt_text_add_safe(&names->safe, name);
    return gt_builder_text(&names->safe);
}

void gt_nvprof_names_expect(struct gt_nvprof_names *names, const char *name) {
    if (terminal_width(names)) {
        gt_names_add(&names->expected, made_safe(names, name));
    }
}

void gt_nvprof_names_place(struct gt_nvprof_names *names, size_t before, size_t after) {
    const struct gt_names *expected = &names->expected;
    size_t longest = 0;
    for (size_t i = 0; i < expected->count; i++) {
        const char *text = expected->items[i]->text;
        longest = gt_max(longest, gt_text_characters(text, strlen(text)));
    }
    struct gt_name_room room = gt_terminal_name_room(terminal_width(names), before, after, longest);
    names->gap = (int)room.gap;
    names->shortener.width = room.width;
    for (size_t i = 0; i < expected->count; i++) {
        gt_shortener_expect(&names->shortener, expected->items[i]->text);
    }
}

const char *gt_nvprof_name(struct gt_nvprof_names *names, const char *name) {
    const char *safe = made_safe(names, name);
    if (!gt_nvprof_is_csv(names->table)) {
        return gt_shortener_fit(&names->shortener, safe);
    }
    gt_builder_clear(&names->field);
    gt_text_add_csv(&names->field, safe, true);
    return gt_builder_text(&names->field);
}

void gt_nvprof_names_free(struct gt_nvprof_names *names) {
    gt_names_free(&names->expected);
    gt_shortener_free(&names->shortener);
    gt_builder_free(&names->safe);
    gt_builder_free(&names->field);
}

void gt_nvprof_begin(const struct gt_table *table) {
    fputs(table->follows_another ? "\n" : "", table->file);
    if (table->part) {
        gt_text_line(table->file, "======== Profiling result of %s:", table->part->description);
    } else if (!gt_nvprof_is_csv(table)) {
        fputs("======== Profiling result:\n", table->file);
    }
}
