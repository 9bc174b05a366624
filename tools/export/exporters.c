/* The list of exporters, and ways to look one up. */
#include <string.h>
#include <strings.h>

#include "tools/base/builder.h"
#include "tools/base/list.h"
#include "tools/export/export.h"

#define EXPORTERS(X)      \
    X(gt_export_sqlite)   \
    X(gt_export_perfetto) \
    X(gt_export_json)     \
    X(gt_export_html)     \
    X(gt_export_folded)   \
    X(gt_export_prometheus)

GT_DEFINE_LIST(struct gt_exporter, gt_exporters, EXPORTERS);

const struct gt_exporter *gt_exporter_find(const char *name, struct gt_error *error) {
    for (size_t i = 0; gt_exporters[i]; i++) {
        if (strcasecmp(name, gt_exporters[i]->name) == 0) {
            return gt_exporters[i];
        }
    }
    struct gt_builder names = {0};
    for (size_t i = 0; gt_exporters[i]; i++) {
        gt_builder_put(&names, !i ? "" : gt_exporters[i + 1] ? ", " : " or ");
        gt_builder_put(&names, gt_exporters[i]->name);
    }
    gt_fail(error, GT_ERROR_USAGE, "unknown type of export '%s'; choose %s", name,
            gt_builder_text(&names));
    gt_builder_free(&names);
    return NULL;
}

char *gt_exporter_path(const struct gt_exporter *exporter, const char *stem) {
    struct gt_builder path = {0};
    gt_builder_printf(&path, "%s%s", stem, exporter->extension);
    return gt_builder_take(&path);
}
