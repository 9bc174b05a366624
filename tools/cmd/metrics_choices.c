#include "tools/cmd/metrics_choices.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "formats/counters/sections.h"
#include "formats/settings/settings.h"

/*
 * Sets `*index` to the position of `value` in `words`, which ends with NULL. A NULL `value` picks
 * the first word. Any other value that is not in the list is a usage error.
 */
static bool pick(const char *option, const char *value, const char *const *words, unsigned *index,
                 struct gt_error *error) {
    for (*index = 0; value && words[*index] && strcasecmp(value, words[*index]) != 0;) {
        ++*index;
    }
    if (words[*index]) {
        return true;
    }
    struct gt_builder list = {0};
    for (size_t i = 0; words[i]; i++) {
        gt_builder_printf(&list, "%s%s", !i ? "" : words[i + 1] ? ", " : " or ", words[i]);
    }
    gt_fail(error, GT_ERROR_USAGE, "--%s takes %s, not '%s'", option, gt_builder_text(&list),
            value);
    gt_builder_free(&list);
    return false;
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool take_name_base(const char *option, const char *value, enum gt_name_base *base,
                           struct gt_error *error) {
    return !value || gt_parse_name_base(value, base) ||
           gt_fail(error, GT_ERROR_USAGE, "--%s takes " GT_NAME_BASE_WORDS ", not '%s'", option,
                   value);
}

static bool take_count(const char *option, const char *value, uint64_t least, uint64_t *count,
                       struct gt_error *error) {
    return !value || (gt_parse_count(value, count) && *count >= least) ||
           gt_fail(error, GT_ERROR_USAGE, "--%s takes a number from %d up, not '%s'", option,
                   (int)least, value);
}

/*
 * Rewrites ncu's --kernel-id CONTEXT:STREAM:NAME:INVOCATION as -k, -s and -c, where they can say
 * the same. ncu counts invocations for each kernel, so an invocation needs one plain name.
 */
static bool respell_kernel_id(struct gt_metrics_choices *choices, struct gt_error *error) {
    const char *id = choices->kernel_id;
    const char *name = strncmp(id, "::", 2) == 0 ? id + 2 : "";
    const char *last = strrchr(name, ':');
    bool is_regex = gt_regex_after_prefix(name);
    uint64_t number = 0;
    if (!last || (is_regex && last == strchr(name, ':')) || choices->kernel ||
        (last[1] && (last == name || is_regex || choices->skip || choices->count ||
                     !gt_parse_count(last + 1, &number) || !number))) {
        return gt_fail(error, GT_ERROR_USAGE,
                       "--kernel-id takes ::NAME:N, ::NAME: or ::regex:EXPRESSION:, in place of -k "
                       "and, with N, of -s and -c; it cannot choose '%s'",
                       id);
    }
    gt_builder_add(&choices->id_name, name, (size_t)(last - name));
    choices->kernel = last > name ? gt_builder_text(&choices->id_name) : NULL;
    if (number) {
        gt_builder_printf(&choices->id_skip, "%" PRIu64, number - 1);
        choices->skip = gt_builder_text(&choices->id_skip);
        choices->count = "1";
    }
    return true;
}

static bool choose_launches(struct gt_metrics_choices *choices, struct gt_error *error) {
    char why[GT_REGEX_ERROR_BYTES];
    struct gt_launch_filter *filter = &choices->filter;
    bool from_start = true;
    unsigned targets;
    if (choices->kernel_id && !respell_kernel_id(choices, error)) {
        return false;
    }
    if (choices->devices && !gt_launch_filter_set_devices(filter, choices->devices)) {
        return gt_fail(error, GT_ERROR_USAGE, "--devices takes " GT_DEVICES_WORDS ", not '%s'",
                       choices->devices);
    }
    if (choices->kernel && !gt_launch_filter_set_name(filter, choices->kernel, why)) {
        return gt_fail(error, GT_ERROR_USAGE, "--kernel-name: '%s' is no regular expression: %s",
                       gt_regex_after_prefix(choices->kernel), why);
    }
    if (choices->from_start && !gt_parse_switch(choices->from_start, &from_start)) {
        return gt_fail(error, GT_ERROR_USAGE, "--profile-from-start takes on or off, not '%s'",
                       choices->from_start);
    }
    if (!from_start) {
        choices->record_options.capture_range = "cudaProfilerApi";
        choices->record_options.capture_range_end = "repeat";
    }
    if (!pick("target-processes", choices->targets, WORDS("all", "application-only"), &targets,
              error)) {
        return false;
    }
    choices->is_for_children = targets == 0;
    if (choices->import && (!from_start || !choices->is_for_children)) {
        return gt_fail(error, GT_ERROR_USAGE, "--%s is for a run, and cannot go with --import",
                       from_start ? "target-processes" : "profile-from-start");
    }
    return take_name_base("kernel-name-base", choices->name_base, &filter->base, error) &&
           take_count("launch-skip", choices->skip, 0, &filter->skip, error) &&
           take_count("launch-count", choices->count, 1, &filter->count, error);
}

static bool add_section(unsigned *sections, const char *word, struct gt_unsupported *unsupported,
                        struct gt_error *error) {
    char why[GT_REGEX_ERROR_BYTES];
    const char *expression = gt_regex_after_prefix(word);
    unsigned named = gt_section_named(word, strlen(word));
    regex_t regex;
    if (expression && !gt_regex_compile(&regex, expression, why)) {
        return gt_fail(error, GT_ERROR_USAGE, "--section: '%s' is no regular expression: %s",
                       expression, why);
    }
    if (expression) {
        for (unsigned i = 0; i < GT_SECTION_COUNT; i++) {
            named |= (unsigned)gt_regex_matches(&regex, gt_sections[i].id) << i;
            for (const char *const *alias = gt_sections[i].aliases; alias && *alias; alias++) {
                named |= (unsigned)gt_regex_matches(&regex, *alias) << i;
            }
        }
        regfree(&regex);
    }
    *sections |= named;
    if (!named && (expression || gt_unsupported_is_section(word))) {
        gt_unsupported_add(unsupported, "section", word);
        return true;
    }
    return named || gt_fail(error, GT_ERROR_USAGE,
                            "unknown section '%s'; see gtrace metrics --list-sections", word);
}

static bool add_set(unsigned *sections, const char *word, struct gt_unsupported *unsupported,
                    struct gt_error *error) {
    unsigned named = gt_set_named(word, strlen(word));
    *sections |= named;
    if (gt_unsupported_is_set(word)) {
        gt_unsupported_add(unsupported, "set", word);
        return true;
    }
    return named || strcasecmp(word, "none") == 0 ||
           gt_fail(error, GT_ERROR_USAGE, "unknown set '%s'; see gtrace metrics --list-sets", word);
}

/*
 * Adds one item of --metrics. An item with a prefix other than regex:, such as ncu's group: and
 * breakdown:, is ignored with a note.
 */
static bool add_metric(struct gt_view *view, char *word, struct gt_unsupported *unsupported,
                       struct gt_error *error) {
    word += strspn(word, " \t\n");
    for (size_t end = strlen(word); end && strchr(" \t\n", word[end - 1]);) {
        word[--end] = '\0';
    }
    if (strchr(word, ':') && !gt_regex_after_prefix(word)) {
        gt_unsupported_add(unsupported, "metrics", word);
        return true;
    }
    return !*word || gt_view_add_metric(view, word, error);
}

static bool choose_metrics(struct gt_metrics_choices *choices, struct gt_unsupported *unsupported,
                           struct gt_error *error) {
    struct gt_view *view = &choices->view;
    bool ok = true;
    for (size_t i = 0; ok && i < choices->section_words.count; i++) {
        ok = add_section(&view->sections, choices->section_words.items[i], unsupported, error);
    }
    for (size_t i = 0; ok && i < choices->set_words.count; i++) {
        ok = add_set(&view->sections, choices->set_words.items[i], unsupported, error);
    }
    for (size_t i = 0; ok && i < choices->metrics.count; i++) {
        ok = add_metric(view, choices->metrics.items[i], unsupported, error);
    }
    choices->sections = view->sections || view->metric_count ? view->sections : gt_sets[0].sections;
    return ok;
}

static bool choose_page(struct gt_metrics_choices *choices, struct gt_unsupported *unsupported,
                        struct gt_error *error) {
    struct gt_page *page = &choices->page;
    unsigned name;
    unsigned units;
    if (!pick("page", choices->page_name, WORDS("details", "raw", "source", "session"), &name,
              error) ||
        !pick("print-units", choices->units, WORDS("auto", "base"), &units, error)) {
        return false;
    }
    if (name > 1) {
        gt_unsupported_add(unsupported, "page", choices->page_name);
    }
    page->is_raw = name == 1;
    page->is_scaled = choices->units ? units == 0 : !page->is_csv;
    page->name_base = GT_NAME_DEMANGLED;
    return take_name_base("print-kernel-base", choices->printed_name_base, &page->name_base, error);
}

static bool choose_query(struct gt_metrics_choices *choices, struct gt_error *error) {
    unsigned mode;
    if (!pick("query-metrics-mode", choices->query_mode, WORDS("base", "suffix", "all"), &mode,
              error)) {
        return false;
    }
    choices->queries |= choices->query_mode != NULL;
    choices->query = (struct gt_query){mode, choices->chips.items, choices->metrics.items,
                                       choices->chips.count, choices->metrics.count};
    return mode != GT_QUERY_SUFFIXES || choices->metrics.count ||
           gt_fail(
               error, GT_ERROR_USAGE,
               "--query-metrics-mode=suffix needs base names, as with --metrics sm__throughput");
}

/* Rewrites ncu's %i in the output name as gtrace's %n. Both mean the first free number. */
static void respell_output(struct gt_metrics_choices *choices) {
    for (const char *at = choices->record_options.output; at && *at; at++) {
        gt_builder_add(&choices->output, at, 1);
        if (*at == '%' && at[1]) {
            at++;
            gt_builder_add(&choices->output, *at == 'i' ? "n" : at, 1);
        }
    }
    choices->record_options.output = choices->output.data;
}

/*
 * Parses the options up to the program's command line. With -i there is no program, so the
 * remaining arguments are parsed as more traces and options.
 */
static bool parse(struct gt_metrics_choices *choices, const struct gt_option *options,
                  char **arguments, struct gt_error *error) {
    choices->program = gt_options_parse_leading("metrics", options, arguments, error);
    if (!choices->program || !choices->import) {
        return choices->program != NULL;
    }
    gt_string_list_add(&choices->imports, choices->import, strlen(choices->import));
    return gt_options_parse("metrics", options, choices->program, &choices->imports, error) &&
           (!choices->record_options.output ||
            gt_fail(error, GT_ERROR_USAGE, "--export is for a run, and cannot go with --import"));
}

bool gt_metrics_choose(struct gt_metrics_choices *choices, char **arguments,
                       struct gt_error *error) {
    choices->record_options = gt_record_options_inherit();
    choices->record_options.wait = GT_WAIT_GPU_USERS;
    const char *wait = NULL;
    const struct gt_option own[] = {
        {"help", 'h', .on = &choices->help},
        {"metrics", 0, .list = &choices->metrics},
        {"section", 0, .list = &choices->section_words},
        {"set", 0, .list = &choices->set_words},
        {"kernel-name", 'k', .value = &choices->kernel, .is_filter = true},
        {"kernel-id", 0, .value = &choices->kernel_id, .is_filter = true},
        {"devices", 0, .value = &choices->devices, .is_filter = true},
        {"kernel-name-base", 0, .value = &choices->name_base},
        {"launch-skip", 's', .value = &choices->skip},
        {"launch-count", 'c', .value = &choices->count},
        {"target-processes", 0, .value = &choices->targets},
        {"wait", 0, .value = &wait},
        {"profile-from-start", 0, .value = &choices->from_start},
        {"page", 0, .value = &choices->page_name},
        {"csv", 0, .on = &choices->page.is_csv},
        {"print-units", 0, .value = &choices->units},
        {"print-kernel-base", 0, .value = &choices->printed_name_base},
        {"log-file", 0, .value = &choices->log_file},
        {"export", 'o', .value = &choices->record_options.output},
        {"force-overwrite", 'f', .on = &choices->record_options.force},
        {"quiet", 'q', .on = &choices->record_options.quiet},
        {"import", 'i', .value = &choices->import},
        {"list-sets", 0, .on = &choices->lists_sets},
        {"list-sections", 0, .on = &choices->lists_sections},
        {"list-metrics", 0, .on = &choices->lists_metrics},
        {"list-chips", 0, .on = &choices->lists_chips},
        {"query-metrics", 0, .on = &choices->queries},
        {"query-metrics-mode", 0, .value = &choices->query_mode},
        {"chips", 0, .list = &choices->chips},
        {"chip", 0, .list = &choices->chips},
    };
    struct gt_unsupported unsupported = {.peer = &gt_ncu};
    const struct gt_option *options =
        gt_unsupported_options(&unsupported, own, sizeof own / sizeof *own);
    bool ok = parse(choices, options, arguments, error);
    respell_output(choices);
    ok = ok && gt_unsupported_refuse_filters(&unsupported, error) &&
         choose_launches(choices, error) && choose_metrics(choices, &unsupported, error) &&
         choose_page(choices, &unsupported, error) && choose_query(choices, error) &&
         gt_wait_parse(wait, &choices->record_options.wait, error) &&
         gt_logfile_choose(&choices->log, choices->log_file, error) &&
         gt_record_options_check(&choices->record_options, &unsupported, error);
    if (ok) {
        gt_unsupported_note(&unsupported);
    }
    gt_unsupported_free(&unsupported);
    return ok;
}

void gt_metrics_choices_free(struct gt_metrics_choices *choices) {
    gt_page_free(&choices->page);
    gt_view_free(&choices->view);
    gt_launch_filter_free(&choices->filter);
    gt_builder_free(&choices->output);
    gt_builder_free(&choices->id_name);
    gt_builder_free(&choices->id_skip);
    gt_record_options_free(&choices->record_options);
    gt_string_list_free(&choices->imports);
    gt_string_list_free(&choices->chips);
    gt_string_list_free(&choices->set_words);
    gt_string_list_free(&choices->section_words);
    gt_string_list_free(&choices->metrics);
}
