#include "tools/cmd/afterwards.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/settings/settings.h"
#include "tools/base/text.h"
#include "tools/cmd/stats.h"
#include "tools/export/export.h"
#include "tools/model/unpack.h"

bool gt_afterwards_check(struct gt_afterwards *afterwards, struct gt_unsupported *unsupported,
                         struct gt_error *error) {
    struct gt_string_list *types = &afterwards->exports;
    bool lacks_database = afterwards->is_as_nsys && afterwards->stats;
    for (size_t i = 0; i < types->count; i++) {
        const char *type = types->items[i];
        lacks_database = lacks_database && strcasecmp(type, "sqlite") != 0;
        if (gt_unsupported_is_export(type)) {
            gt_unsupported_add(unsupported, "export", type);
        } else if (strcasecmp(type, "none") != 0 && !gt_exporter_find(type, error)) {
            return false;
        }
    }
    if (lacks_database) {
        gt_string_list_add(types, "sqlite", strlen("sqlite"));
    }
    return true;
}

bool gt_afterwards_wants_results(const struct gt_afterwards *afterwards) {
    struct gt_error ignored;
    bool wants = afterwards->stats;
    for (size_t i = 0; i < afterwards->exports.count; i++) {
        wants = wants || gt_exporter_find(afterwards->exports.items[i], &ignored);
    }
    return wants;
}

static bool print_nsys_reports(const struct gt_names *traces, struct gt_error *error) {
    struct gt_filter filter = {0};
    struct gt_stats_choices choices = {.command = "stats", .run.filter = &filter};
    for (size_t i = 0; i < traces->count; i++) {
        const char *path = traces->items[i]->text;
        gt_string_list_add(&choices.operands, path, strlen(path));
    }
    bool ok = gt_stats_as_nsys(&choices, error);
    gt_stats_choices_free(&choices);
    return ok;
}

bool gt_afterwards_print(const struct gt_afterwards *afterwards, const struct gt_names *traces,
                         struct gt_error *error) {
    const struct gt_request summary = {&gt_nvprof_summary, .style.format = &gt_format_column};
    if (!afterwards->stats || !traces->count) {
        return true;
    }
    bool ok = afterwards->is_as_nsys
                  ? print_nsys_reports(traces, error)
                  : gt_run_reports(traces, &summary, 1, (struct gt_run_options){0}, error);
    fflush(stdout);
    return ok;
}

/* Returns the name of the trace that sorts first, without its extension. The order in which the
 * processes began is a matter of chance. */
static char *first_stem(const struct gt_names *traces) {
    char *first = NULL;
    for (size_t i = 0; i < traces->count; i++) {
        char *stem = gt_copy_text(traces->items[i]->text, gt_stem_length(traces->items[i]->text));
        bool is_first = !first || strverscmp(stem, first) < 0;
        free(is_first ? first : stem);
        first = is_first ? stem : first;
    }
    return first;
}

/* There is one file of each type for the whole run, named after the first trace. */
bool gt_afterwards_export(const struct gt_afterwards *afterwards, const struct gt_names *traces,
                          struct gt_error *error) {
    bool ok = true;
    for (size_t i = 0; ok && traces->count && i < afterwards->exports.count; i++) {
        const struct gt_exporter *exporter = gt_exporter_find(afterwards->exports.items[i], error);
        if (!exporter) {
            continue;
        }
        char *stem = first_stem(traces);
        char *path = gt_exporter_path(exporter, stem);
        free(stem);
        const struct gt_export_request request = {.exporter = exporter,
                                                  .path = path,
                                                  .replace = afterwards->replaces,
                                                  .hides_progress = afterwards->is_quiet,
                                                  .hides_notes = afterwards->stats || i > 0};
        ok = gt_export_traces(traces, &request, error);
        if (ok && !afterwards->is_quiet && gt_rank() <= 0) {
            gt_note("exported %s", path);
        }
        free(path);
    }
    return ok;
}

const char *gt_name_as_nsys(const char *name, struct gt_builder *room) {
    if (!name || *gt_trace_extension(name, strlen(name)) || !*basename(name) ||
        strspn(basename(name), ".") == strlen(basename(name))) {
        return name;
    }
    gt_builder_printf(room, "%s.nsys-rep", name);
    return room->data;
}
