#include "formats/counters/selection.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/counters/pattern.h"

struct selector {
    struct gt_selection *selection;
    const struct gt_catalog *catalog;
    enum gt_metric_reason wish;
    const regex_t *regex;
    const char *wanted;
    size_t base_length;
    bool lacks_memory;
};

static void append(struct selector *selector, const char *name, const char *unit, bool is_counted) {
    struct gt_selection *selection = selector->selection;
    if (selection->count == selection->capacity) {
        size_t capacity = 2 * selection->capacity + 64;
        struct gt_selected *items = realloc(selection->items, capacity * sizeof *items);
        if (!items) {
            selector->lacks_memory = true;
            return;
        }
        selection->items = items;
        selection->capacity = capacity;
    }
    struct gt_selected item = {
        .name = strdup(name),
        .unit = strdup(unit),
        .wish = selector->wish,
        .is_counted = is_counted,
    };
    selector->lacks_memory |= !item.name || !item.unit;
    selection->items[selection->count++] = item;
}

/* Adds a metric if it is a launch figure or the catalog knows it. An unknown name must never reach
 * CUPTI's configuration: after CUPTI has refused one name, it refuses every other. */
static void add(void *user, const char *name) {
    struct selector *selector = user;
    enum gt_figure figure = gt_figure_of_metric(name);
    struct gt_metric_facts facts;
    if (figure < GT_FIGURE_COUNT) {
        append(selector, name, gt_figure_names[figure].unit, false);
    } else if (gt_catalog_describe(selector->catalog, name, &facts)) {
        append(selector, name, facts.unit, true);
    }
}

/* Adds the metric if it matches the user's regular expression. Metrics with "Triage" in their names
 * are duplicates that CUPTI has for counter sampling, so they are skipped unless the expression
 * itself contains that word. */
static void add_if_matching(void *user, const char *name) {
    const struct selector *selector = user;
    if ((!strstr(name, "Triage") || strstr(selector->wanted, "Triage")) &&
        gt_regex_matches(selector->regex, name)) {
        add(user, name);
    }
}

static void add_if_under_base(void *user, const char *name) {
    if (!strchr(name + ((struct selector *)user)->base_length + 1, '.')) {
        add(user, name);
    }
}

/* Adds the whole names of `base` that have a single suffix, such as .sum. If there are none, as for
 * a throughput metric, adds all the whole names of `base`. Returns false if `base` is not a base
 * name. */
static bool add_base(struct selector *selector, const char *base) {
    size_t before = selector->selection->count;
    selector->base_length = strlen(base);
    return gt_catalog_visit_wholes(selector->catalog, base, add_if_under_base, selector) &&
           (selector->selection->count > before ||
            gt_catalog_visit_wholes(selector->catalog, base, add, selector));
}

static void add_if_equal(void *user, const char *name) {
    if (strcmp(name, ((struct selector *)user)->wanted) == 0) {
        add(user, name);
    }
}

/* Adds `name` if it is among the whole names of its base. gt_catalog_describe is no test of that,
 * because CUPTI also describes names whose suffix is incomplete. */
static void add_whole(struct selector *selector, const char *name) {
    char base[GT_METRIC_NAME_BYTES];
    snprintf(base, sizeof base, "%s", name);
    selector->wanted = name;
    for (char *dot; (dot = strrchr(base, '.'));) {
        *dot = '\0';
        if (gt_catalog_visit_wholes(selector->catalog, base, add_if_equal, selector)) {
            return;
        }
    }
}

static void add_matches(struct selector *selector, const regex_t *regex) {
    selector->regex = regex;
    gt_catalog_visit_all(selector->catalog, add_if_matching, selector);
    for (size_t i = 0; i < GT_FIGURE_COUNT; i++) {
        if (gt_figure_names[i].metric) {
            add_if_matching(selector, gt_figure_names[i].metric);
        }
    }
}

static void add_word(struct selector *selector, const char *word,
                     const struct gt_metric_request *wishes) {
    char text[GT_CUPTI_TEXT_BYTES];
    char why[GT_REGEX_ERROR_BYTES];
    const char *chip = selector->catalog->chip;
    const char *expression = gt_regex_after_prefix(word);
    size_t before = selector->selection->count;
    regex_t regex;
    if (expression && !gt_regex_compile(&regex, expression, why)) {
        snprintf(text, sizeof text, "'%.500s' is no regular expression: %s", expression, why);
        wishes->complain(text);
        return;
    }
    if (expression) {
        selector->wanted = expression;
        add_matches(selector, &regex);
        regfree(&regex);
    } else if (gt_figure_of_metric(word) < GT_FIGURE_COUNT) {
        add(selector, word);
    } else if (!add_base(selector, word)) {
        add_whole(selector, word);
    }
    if (selector->selection->count == before) {
        snprintf(text, sizeof text,
                 "%s has no metric '%.500s' that gtrace can read; `gtrace metrics --query-metrics "
                 "--chips %s` lists "
                 "its counters, --query-metrics-mode=all their suffixes, and --list-metrics the "
                 "launch's figures",
                 chip, word, chip);
        wishes->complain(text);
    }
}

/* Adds the duration metric, which `gtrace analyze` needs. Also adds a counter if only times are
 * selected, because CUPTI 13.2 and later can lose a launch for which only the time is read. */
static void add_required_metrics(struct selector *selector) {
    const struct gt_selection *selection = selector->selection;
    bool has_counter = false;
    for (size_t i = 0; i < selection->count; i++) {
        const struct gt_selected *item = &selection->items[i];
        has_counter |= item->is_counted && !strstr(item->name, "gpu__time_");
    }
    selector->wish = GT_METRIC_FOR_ANALYSIS;
    add(selector, GT_METRIC_DURATION);
    if (!has_counter) {
        add(selector, "smsp__warps_launched.sum");
    }
}

static bool is_in_catalog(void *user, const char *name) {
    struct gt_metric_facts facts;
    return gt_catalog_describe(((struct selector *)user)->catalog, name, &facts);
}

static void add_wishes(struct selector *selector, const struct gt_metric_request *wishes) {
    selector->wish = GT_METRIC_IN_SECTION;
    for (unsigned i = 0; i < GT_SECTION_COUNT; i++) {
        if (wishes->sections >> i & 1) {
            gt_section_visit(i, is_in_catalog, add, selector);
        }
    }
    selector->wish = GT_METRIC_BY_NAME;
    char *list = strdup(wishes->metrics);
    selector->lacks_memory |= !list;
    for (char *rest = list, *word; (word = strsep(&rest, ","));) {
        if (*word) {
            add_word(selector, word, wishes);
        }
    }
    free(list);
    if (selector->selection->count) {
        add_required_metrics(selector);
    }
}

static int by_name_and_wish(const void *left, const void *right) {
    const struct gt_selected *a = left;
    const struct gt_selected *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : (int)b->wish - (int)a->wish;
}

static bool sort_and_deduplicate(struct gt_selection *selection) {
    size_t kept = 0;
    qsort(selection->items, selection->count, sizeof *selection->items, by_name_and_wish);
    selection->counted = (const char **)calloc(selection->count, sizeof(char *));
    for (size_t i = 0; selection->counted && i < selection->count; i++) {
        struct gt_selected item = selection->items[i];
        if (kept && strcmp(item.name, selection->items[kept - 1].name) == 0) {
            free(item.name);
            free(item.unit);
            continue;
        }
        selection->items[kept++] = item;
        if (item.is_counted) {
            selection->counted[selection->counted_count++] = item.name;
        }
    }
    selection->count = selection->counted ? kept : selection->count;
    return selection->counted != NULL;
}

static int configure(struct gt_selection *selection, const struct gt_catalog *catalog) {
    const struct gt_cupti *cupti = catalog->cupti;
    struct gt_cupti_config_size size = {.host = catalog->host};
    int result = gt_cupti_add(cupti, &(struct gt_cupti_add){.host = catalog->host,
                                                            .names = selection->counted,
                                                            .count = selection->counted_count});
    if (result || (result = gt_cupti_config_size(cupti, &size))) {
        return result;
    }
    if (!(selection->config = calloc(1, size.bytes))) {
        return GT_CUPTI_OUT_OF_MEMORY;
    }
    selection->config_bytes = size.bytes;
    struct gt_cupti_passes passes = {.bytes = size.bytes, .config = selection->config};
    result = gt_cupti_config(cupti, &(struct gt_cupti_config){.host = catalog->host,
                                                              .bytes = size.bytes,
                                                              .config = selection->config});
    selection->passes = result || gt_cupti_passes(cupti, &passes) ? 0 : passes.passes;
    return result;
}

int gt_selection_make(struct gt_selection *selection, const struct gt_catalog *catalog,
                      const struct gt_metric_request *wishes) {
    struct selector selector = {.selection = selection, .catalog = catalog};
    add_wishes(&selector, wishes);
    if (selector.lacks_memory || (selection->count && !sort_and_deduplicate(selection))) {
        return GT_CUPTI_OUT_OF_MEMORY;
    }
    return selection->count ? configure(selection, catalog) : 0;
}
