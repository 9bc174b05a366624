#include "tools/export/prometheus/exposition.h"

#include <inttypes.h>
#include <string.h>

#include "formats/trace/record.h"
#include "tools/base/text.h"

enum {
    MOST_LABEL_CHARACTERS = 200,
    HASH_CHARACTERS = sizeof "... #01234567" - 1,
    NS_PER_S = 1000 * 1000 * 1000,
};

static const struct {
    const char *name, *type, *help;
} families[] = {
#define ROW(id, name, type, help) {"gtrace_" name, type, help},
    GT_FAMILIES(ROW)
#undef ROW
};

const char *gt_family_name(enum gt_family family) {
    return families[family].name;
}

void gt_label_add(struct gt_builder *labels, const char *name, const char *value) {
    struct gt_builder safe = {0};
    gt_text_add_safe(&safe, value);
    if (gt_text_characters(gt_builder_text(&safe), safe.size) > MOST_LABEL_CHARACTERS) {
        uint64_t hash = gt_hash_bytes(GT_HASH_START, safe.data, safe.size);
        safe.size = gt_text_prefix_bytes(safe.data, MOST_LABEL_CHARACTERS - HASH_CHARACTERS);
        gt_builder_printf(&safe, "... #%08" PRIx32, (uint32_t)(hash ^ hash >> 32));
    }
    gt_builder_printf(labels, ",%s=\"", name);
    for (size_t i = 0; i < safe.size; i++) {
        if (safe.data[i] == '\\' || safe.data[i] == '"') {
            gt_builder_put(labels, "\\");
        }
        gt_builder_add(labels, &safe.data[i], 1);
    }
    gt_builder_put(labels, "\"");
    gt_builder_free(&safe);
}

void gt_exposition_add_part(struct gt_exposition *exposition, enum gt_family family,
                            const char *part, const char *labels, uint64_t value) {
    struct gt_builder *out = &exposition->families[family];
    const char *name = families[family].name;
    gt_builder_printf(out, "%s%s{%s%s} ", name, part, exposition->shared_labels.data + 1, labels);
    if (strstr(name, "_seconds") && (!*part || strcmp(part, "_sum") == 0)) {
        gt_builder_printf(out, "%" PRIu64 ".%09" PRIu64 "\n", value / NS_PER_S, value % NS_PER_S);
    } else {
        gt_builder_printf(out, "%" PRIu64 "\n", value);
    }
}

void gt_exposition_add(struct gt_exposition *exposition, enum gt_family family, const char *labels,
                       uint64_t value) {
    gt_exposition_add_part(exposition, family, "", labels, value);
}

void gt_exposition_write(const struct gt_exposition *exposition, FILE *file) {
    for (size_t i = 0; i < GT_FAMILY_COUNT; i++) {
        if (exposition->families[i].size) {
            fprintf(file, "# HELP %s %s\n# TYPE %s %s\n%s", families[i].name, families[i].help,
                    families[i].name, families[i].type, exposition->families[i].data);
        }
    }
}

void gt_exposition_free(struct gt_exposition *exposition) {
    for (size_t i = 0; i < GT_FAMILY_COUNT; i++) {
        gt_builder_free(&exposition->families[i]);
    }
    gt_builder_free(&exposition->shared_labels);
}
