#include "formats/counters/selection.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/counters/pattern.h"

struct choosing {
    struct gt_selection *selection;
    const struct gt_catalog *catalog;
    enum gt_metric_wish wish;
    const regex_t *regex;
    const char *wanted;
    size_t base_length;
    bool lacks_memory;
};

static void append(struct choosing *choosing, const char *name, const char *unit, bool is_counted) {
    struct gt_selection *selection = choosing->selection;
    if (selection->count == selection->capacity) {
        size_t capacity = 2 * selection->capacity + 64;
        struct gt_selected *items = realloc(selection->items, capacity * sizeof *items);
        if (!items) {
            choosing->lacks_memory = true;
            return;
        }
        selection->items = items;
        selection->capacity = capacity;
    }
    struct gt_selected item = {strdup(name), strdup(unit), choosing->wish, is_counted};
    choosing->lacks_memory |= !item.name || !item.unit;
    selection->items[selection->count++] = item;
}

/* Only names that were checked go to CUPTI: after one that it refuses, it refuses all. */
static void add(void *user, const char *name) {
    struct choosing *choosing = user;
    enum gt_figure figure = gt_figure_of_metric(name);
    struct gt_metric_facts facts;
    if (figure < GT_FIGURE_COUNT) {
        append(choosing, name, gt_figure_names[figure].unit, false);
    } else if (gt_catalog_describe(choosing->catalog, name, &facts)) {
        append(choosing, name, facts.unit, true);
    }
}

/* Names with "Triage" in a prefix repeat plain ones, for use in sampling. */
static void add_if_matching(void *user, const char *name) {
    const struct choosing *choosing = user;
    if ((!strstr(name, "Triage") || strstr(choosing->wanted, "Triage")) &&
        gt_regex_matches(choosing->regex, name)) {
        add(user, name);
    }
}

static void add_if_under_base(void *user, const char *name) {
    if (!strchr(name + ((struct choosing *)user)->base_length + 1, '.')) {
        add(user, name);
    }
}

/* A throughput has no whole name with a single suffix. */
static bool add_base(struct choosing *choosing, const char *base) {
    size_t before = choosing->selection->count;
    choosing->base_length = strlen(base);
    return gt_catalog_visit_wholes(choosing->catalog, base, add_if_under_base, choosing) &&
           (choosing->selection->count > before ||
            gt_catalog_visit_wholes(choosing->catalog, base, add, choosing));
}

static void add_if_equal(void *user, const char *name) {
    if (strcmp(name, ((struct choosing *)user)->wanted) == 0) {
        add(user, name);
    }
}

/* CUPTI also describes names that lack a suffix, so a whole one is looked for among its base's. */
static void add_whole(struct choosing *choosing, const char *name) {
    char base[GT_METRIC_NAME_BYTES];
    snprintf(base, sizeof base, "%s", name);
    choosing->wanted = name;
    for (char *dot; (dot = strrchr(base, '.'));) {
        *dot = '\0';
        if (gt_catalog_visit_wholes(choosing->catalog, base, add_if_equal, choosing)) {
            return;
        }
    }
}

static void add_matches(struct choosing *choosing, const regex_t *regex) {
    choosing->regex = regex;
    gt_catalog_visit_all(choosing->catalog, add_if_matching, choosing);
    for (size_t i = 0; i < GT_FIGURE_COUNT; i++) {
        if (gt_figure_names[i].metric) {
            add_if_matching(choosing, gt_figure_names[i].metric);
        }
    }
}

static void add_word(struct choosing *choosing, const char *word, const struct gt_wishes *wishes) {
    char text[GT_CUPTI_TEXT_BYTES];
    char why[GT_PATTERN_TEXT_BYTES];
    const char *chip = choosing->catalog->chip;
    const char *expression = gt_regex_in(word);
    size_t before = choosing->selection->count;
    regex_t regex;
    if (expression && !gt_regex_compile(&regex, expression, why)) {
        snprintf(text, sizeof text, "'%.500s' is no regular expression: %s", expression, why);
        wishes->complain(text);
        return;
    }
    if (expression) {
        choosing->wanted = expression;
        add_matches(choosing, &regex);
        regfree(&regex);
    } else if (gt_figure_of_metric(word) < GT_FIGURE_COUNT) {
        add(choosing, word);
    } else if (!add_base(choosing, word)) {
        add_whole(choosing, word);
    }
    if (choosing->selection->count == before) {
        snprintf(text, sizeof text,
                 "%s has no metric '%.500s' that gtrace can read; `gtrace metrics --query-metrics "
                 "--chips %s` lists "
                 "its counters, --query-metrics-mode=all their suffixes, and --list-metrics the "
                 "launch's figures",
                 chip, word, chip);
        wishes->complain(text);
    }
}

/* From 13.2 on, CUPTI is known to lose a launch of which only the time is read. */
static void add_for_every_launch(struct choosing *choosing) {
    const struct gt_selection *selection = choosing->selection;
    bool has_counter = false;
    for (size_t i = 0; i < selection->count; i++) {
        const struct gt_selected *item = &selection->items[i];
        has_counter |= item->is_counted && !strstr(item->name, "gpu__time_");
    }
    choosing->wish = GT_METRIC_FOR_ANALYSIS;
    add(choosing, GT_METRIC_DURATION);
    if (!has_counter) {
        add(choosing, "smsp__warps_launched.sum");
    }
}

static void add_wishes(struct choosing *choosing, const struct gt_wishes *wishes) {
    choosing->wish = GT_METRIC_IN_SECTION;
    for (unsigned i = 0; i < GT_SECTION_COUNT; i++) {
        size_t at = 0;
        for (const char *name;
             wishes->sections >> i & 1 && (name = gt_section_next(&gt_sections[i], &at).name);) {
            add(choosing, name);
        }
    }
    choosing->wish = GT_METRIC_BY_NAME;
    char *list = strdup(wishes->metrics);
    choosing->lacks_memory |= !list;
    for (char *rest = list, *word; (word = strsep(&rest, ","));) {
        if (*word) {
            add_word(choosing, word, wishes);
        }
    }
    free(list);
    if (choosing->selection->count) {
        add_for_every_launch(choosing);
    }
}

static int by_name_and_wish(const void *left, const void *right) {
    const struct gt_selected *a = left;
    const struct gt_selected *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : (int)b->wish - (int)a->wish;
}

static bool put_in_order(struct gt_selection *selection) {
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
                      const struct gt_wishes *wishes) {
    struct choosing choosing = {selection, catalog, .regex = NULL};
    add_wishes(&choosing, wishes);
    if (choosing.lacks_memory || (selection->count && !put_in_order(selection))) {
        return GT_CUPTI_OUT_OF_MEMORY;
    }
    return selection->count ? configure(selection, catalog) : 0;
}
