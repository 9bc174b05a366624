#include "tools/cli/unsupported.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/settings/settings.h"
#include "formats/util/secrets.h"
#include "tools/base/alloc.h"
#include "tools/base/text.h"

struct gt_ignored_option {
    const char *name, *actual; /* `actual` may be NULL */
    const char *value;         /* as given, or NULL */
    bool is_switch, on;
};

/* The APIs that current or earlier versions of nsys can trace, and gtrace cannot. */
static const char apis[] =
    "osrt cublas cublas-verbose cudnn cudnn-verbose cudla cudla-verbose cusolver cusolver-verbose "
    "cusparse cusparse-verbose dx11 dx11-annotations dx12 dx12-annotations gds mpi nccl none "
    "nvmedia nvvideo openacc opengl opengl-annotations openmp openxr openxr-annotations oshmem "
    "python-gil s3 s3-verbose syscall tegra-accelerators ucx vulkan vulkan-annotations wddm";
static const char exports[] = "hdf text jsonlines arrow arrowdir parquetdir";
static const char sections[] =
    "C2CLink MemoryWorkloadAnalysis_Chart MemoryWorkloadAnalysis_Tables NumaAffinity Nvlink "
    "Nvlink_Tables Nvlink_Topology PmSampling PmSampling_WarpStates SourceCounters "
    "Tile WorkloadDistribution";
static const char sets[] = "nvlink pmsampling source";

static bool is_among(const char *name, const char *words) {
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (strlen(name) == length && strncasecmp(name, words, length) == 0) {
            return true;
        }
    }
    return false;
}

bool gt_unsupported_is_api(const char *name) {
    return is_among(name, apis);
}

bool gt_unsupported_is_export(const char *type) {
    return is_among(type, exports);
}

bool gt_unsupported_is_section(const char *name) {
    return is_among(name, sections);
}

bool gt_unsupported_is_set(const char *name) {
    return is_among(name, sets);
}

/* Cuts `list` into options, and adds each to both tables. `row` has what their rows share. */
static void add_options(struct gt_unsupported *unsupported, char *list, bool are_switches,
                        struct gt_option row, struct gt_option *rows) {
    for (char *actual; (actual = strsep(&list, " ")) && *actual;) {
        char *letter = strsep(&actual, "=");
        row.name = strsep(&letter, ",");
        row.letter = (char)(letter ? *letter : 0);
        struct gt_ignored_option *option = &unsupported->options[unsupported->count];
        *option = (struct gt_ignored_option){row.name, actual, .is_switch = are_switches,
                                             .on = actual && strcmp(actual, "true") == 0};
        row.on = are_switches ? &option->on : NULL;
        row.value = are_switches ? NULL : &option->value;
        rows[unsupported->count++] = row;
    }
}

const struct gt_option *gt_unsupported_options(struct gt_unsupported *unsupported,
                                               const struct gt_option *own, size_t own_count) {
    const struct gt_peer *peer = unsupported->peer;
    gt_builder_printf(&unsupported->lists, "%s\n%s\n%s", peer->with_values, peer->switches,
                      peer->with_optional_values ? peer->with_optional_values : "");
    char *lists = unsupported->lists.data;
    size_t most = 1;
    for (const char *at = lists; *at; at++) {
        most += *at == ' ' || *at == '\n';
    }
    unsupported->options = gt_alloc(most * sizeof *unsupported->options);
    unsupported->rows = gt_alloc((own_count + most + 1) * sizeof *own);
    struct gt_option *rows = mempcpy(unsupported->rows, own, own_count * sizeof *own);
    add_options(unsupported, strsep(&lists, "\n"), false, (struct gt_option){.may_be_bare = true},
                rows);
    add_options(unsupported, strsep(&lists, "\n"), true, (struct gt_option){0}, rows);
    add_options(unsupported, lists, false,
                (struct gt_option){.may_be_bare = true, .words = peer->optional_values}, rows);
    return unsupported->rows;
}

void gt_unsupported_add(struct gt_unsupported *unsupported, const char *option, const char *value) {
    gt_builder_printf(&unsupported->ignored, "%s--%s%s%s", unsupported->ignored.size ? ", " : "",
                      option, value ? "=" : "", value ? value : "");
}

static bool is_off(const char *value) {
    return is_among(value, "none false");
}

static bool mean_the_same(const char *a, const char *b) {
    bool first;
    bool second;
    return strcasecmp(a, b) == 0 || (is_off(a) && is_off(b)) ||
           (gt_parse_switch(a, &first) && gt_parse_switch(b, &second) && first == second);
}

/* Returns the option's value if that asks for something that gtrace does not do, or else NULL. */
static const char *unmet_value(const struct gt_ignored_option *option) {
    const char *value = !option->is_switch ? option->value : option->on ? "true" : "false";
    return value && (!option->actual || !mean_the_same(value, option->actual)) ? value : NULL;
}

bool gt_unsupported_refuse_filters(const struct gt_unsupported *unsupported,
                                   struct gt_error *error) {
    const struct gt_peer *peer = unsupported->peer;
    for (size_t i = 0; peer->filters && i < unsupported->count; i++) {
        const struct gt_ignored_option *option = &unsupported->options[i];
        if (unmet_value(option) && is_among(option->name, peer->filters)) {
            return gt_fail(error, GT_ERROR_USAGE, "gtrace cannot obey the filter --%s; use %s",
                           option->name, peer->own_filters);
        }
    }
    return true;
}

void gt_unsupported_note(struct gt_unsupported *unsupported) {
    for (size_t i = 0; i < unsupported->count; i++) {
        const struct gt_ignored_option *option = &unsupported->options[i];
        const char *value = unmet_value(option);
        if (value) {
            gt_unsupported_add(unsupported, option->name, *value ? value : NULL);
        }
    }
    if (unsupported->ignored.size) {
        char *text = unsupported->ignored.data;
        text[gt_mask_secrets(text, unsupported->ignored.size)] = '\0';
        gt_note("ignoring %s; gtrace %s --help lists what gtrace does",
                gt_builder_text(&unsupported->ignored), unsupported->peer->command);
    }
}

void gt_unsupported_free(struct gt_unsupported *unsupported) {
    gt_builder_free(&unsupported->ignored);
    gt_builder_free(&unsupported->lists);
    free(unsupported->options);
    free(unsupported->rows);
}
