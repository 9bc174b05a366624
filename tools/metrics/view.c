#include "tools/metrics/view.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/counters/sections.h"
#include "tools/base/alloc.h"

bool gt_view_add_metric(struct gt_view *view, const char *word, struct gt_error *error) {
    char why[GT_REGEX_ERROR_BYTES];
    const char *expression = gt_regex_after_prefix(word);
    struct gt_wanted_metric wanted = {.word = word, .is_regex = expression != NULL};
    if (expression && !gt_regex_compile(&wanted.regex, expression, why)) {
        return gt_fail(error, GT_ERROR_USAGE, "--metrics: '%s' is no regular expression: %s",
                       expression, why);
    }
    view->metrics =
        gt_reserve(view->metrics, &view->metric_capacity, view->metric_count + 1, sizeof wanted);
    view->metrics[view->metric_count++] = wanted;
    return true;
}

void gt_view_free(struct gt_view *view) {
    for (size_t i = 0; i < view->metric_count; i++) {
        if (view->metrics[i].is_regex) {
            regfree(&view->metrics[i].regex);
        }
    }
    free(view->metrics);
}

static bool is_narrowed(const struct gt_view *view) {
    return view->sections || view->metric_count;
}

static bool is_named(struct gt_view *view, const struct gt_metric *metric) {
    bool found = !is_narrowed(view) && metric->wish == GT_METRIC_BY_NAME;
    for (size_t i = 0; i < view->metric_count; i++) {
        struct gt_wanted_metric *wanted = &view->metrics[i];
        size_t length = strlen(wanted->word);
        bool matches = wanted->is_regex
                           ? gt_regex_matches(&wanted->regex, metric->name)
                           : strncmp(metric->name, wanted->word, length) == 0 &&
                                 (!metric->name[length] || metric->name[length] == '.');
        wanted->was_found |= matches;
        found |= matches;
    }
    return found;
}

static void add(struct gt_shown_list *list, struct gt_shown shown) {
    list->items = gt_reserve(list->items, &list->capacity, list->count + 1, sizeof shown);
    list->items[list->count++] = shown;
}

/* Adds the measurement's values for one section. A launch figure that is NaN is left out, because
 * it is unknown or does not apply to this launch. */
static void add_section(struct gt_shown_list *list, const struct gt_measurement *measurement,
                        const struct gt_section *section) {
    size_t at = 0;
    for (struct gt_section_row row; (row = gt_section_next(section, &at)).name;) {
        const struct gt_value *value = gt_measurement_find(measurement, row.name);
        if (value && (value->metric->figure == GT_FIGURE_COUNT || !isnan(value->number))) {
            add(list, (struct gt_shown){section->title, row.label, .value = value});
        }
    }
}

struct counter_adder {
    struct gt_shown_list *list;
    const struct gt_measurement *measurement;
};

static void add_counter(void *user, const char *name) {
    const struct counter_adder *adder = user;
    const struct gt_value *value = gt_measurement_find(adder->measurement, name);
    if (value) {
        add(adder->list, (struct gt_shown){.value = value});
    }
}

/* The details page has only what is computed from the counters. The raw page has them too. */
static void add_roofline(struct gt_shown_list *list, const struct gt_measurement *measurement,
                         bool is_raw) {
    const char *title = gt_sections[GT_SECTION_ROOFLINE].title;
    const struct gt_roofline_rows *rows = list->roofline;
    for (size_t i = 0; i < rows->count; i++) {
        add(list, (struct gt_shown){title, rows->items[i].label, .value = &rows->items[i].value});
    }
    if (is_raw) {
        gt_section_visit(GT_SECTION_ROOFLINE, NULL, add_counter,
                         &(struct counter_adder){list, measurement});
    } else if (rows->count) {
        add(list,
            (struct gt_shown){title, "Nearest Roof", .text = rows->nearest ? rows->nearest : "none",
                              .verdict = gt_builder_text(&rows->verdict)});
    }
}

static void add_if_named(struct gt_view *view, struct gt_shown_list *list,
                         const struct gt_value *value) {
    if (is_named(view, value->metric)) {
        add(list, (struct gt_shown){"Command line profiler metrics", value->metric->name,
                                    .value = value});
    }
}

static int by_name(const void *left, const void *right) {
    const struct gt_value *a = ((const struct gt_shown *)left)->value;
    const struct gt_value *b = ((const struct gt_shown *)right)->value;
    return strcmp(a->metric->name, b->metric->name);
}

static void make_raw(struct gt_shown_list *list) {
    size_t kept = 0;
    qsort(list->items, list->count, sizeof *list->items, by_name);
    for (size_t i = 0; i < list->count; i++) {
        const struct gt_value *value = list->items[i].value;
        if (!kept || value != list->items[kept - 1].value) {
            list->items[kept++] = (struct gt_shown){.label = value->metric->name, .value = value};
        }
    }
    list->count = kept;
}

void gt_view_list(struct gt_view *view, const struct gt_measurement *measurement, bool is_raw,
                  struct gt_shown_list *list) {
    unsigned sections = measurement->sections & (is_narrowed(view) ? view->sections : ~0U);
    list->count = 0;
    for (size_t i = 0; i < measurement->count; i++) {
        add_if_named(view, list, &measurement->values[i]);
    }
    if (!list->roofline) {
        list->roofline = gt_allocated(calloc(1, sizeof *list->roofline));
    }
    gt_roofline_rows_fill(list->roofline, measurement);
    for (size_t i = 0; i < list->roofline->count; i++) {
        add_if_named(view, list, &list->roofline->items[i].value);
    }
    for (unsigned i = 0; i < GT_SECTION_COUNT; i++) {
        if (!(sections >> i & 1)) {
            continue;
        }
        if (i == GT_SECTION_ROOFLINE) {
            add_roofline(list, measurement, is_raw);
        } else {
            add_section(list, measurement, &gt_sections[i]);
        }
    }
    if (is_raw && list->count) {
        make_raw(list);
    }
}

void gt_shown_list_free(struct gt_shown_list *list) {
    if (list->roofline) {
        gt_builder_free(&list->roofline->verdict);
    }
    free(list->roofline);
    free(list->items);
}
