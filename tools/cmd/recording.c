#include "tools/cmd/recording.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/settings.h"
#include "tools/base/text.h"
#include "tools/cmd/backends.h"

/* What else nsys's -t takes, now or in earlier versions. */
static const char *const untraced_apis[] = {
    "nvtx",
    "osrt",
    "cublas",
    "cublas-verbose",
    "cudnn",
    "cudla",
    "cudla-verbose",
    "cusolver",
    "cusolver-verbose",
    "cusparse",
    "cusparse-verbose",
    "gds",
    "mpi",
    "nccl",
    "none",
    "nvmedia",
    "nvvideo",
    "openacc",
    "opengl",
    "opengl-annotations",
    "openmp",
    "oshmem",
    "python-gil",
    "s3",
    "s3-verbose",
    "syscall",
    "tegra-accelerators",
    "ucx",
    "vulkan",
    "vulkan-annotations",
    NULL,
};
static const char *const traced_apis[] = {"cuda",   "cuda-hw", "cuda-sw", "hip",
                                          "hip-hw", "hip-sw",  NULL};

static bool inherited_switch(const char *variable) {
    const char *text = getenv(variable);
    bool on = false;
    return text && gt_parse_switch(text, &on) && on;
}

struct gt_recording gt_recording_inherit(void) {
    return (struct gt_recording){.force = inherited_switch(GT_ENV_FORCE),
                                 .quiet = inherited_switch(GT_ENV_QUIET)};
}

static bool is_among(const char *name, const char *const *names) {
    while (*names && strcasecmp(name, *names) != 0) {
        names++;
    }
    return *names != NULL;
}

static void note_missing_backends(const struct gt_words *apis) {
    for (const struct gt_backend *backend = gt_backends; backend->name; backend++) {
        bool wanted = false;
        for (size_t i = 0; i < apis->count; i++) {
            wanted =
                wanted || strncasecmp(apis->items[i], backend->name, strlen(backend->name)) == 0;
        }
        if (wanted && !gt_backend_built(backend)) {
            gt_backend_note_missing(backend);
        }
    }
}

static bool check_apis(const struct gt_words *apis, struct gt_error *error) {
    struct gt_builder ignored = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < apis->count; i++) {
        const char *name = apis->items[i];
        if (is_among(name, untraced_apis)) {
            gt_builder_printf(&ignored, "%s%s", ignored.size ? ", " : "", name);
        } else if (!is_among(name, traced_apis)) {
            ok = gt_fail(error, GT_ERROR_USAGE,
                         "--trace: unknown API '%s'; gtrace traces cuda and hip", name);
        }
    }
    if (ok && ignored.size) {
        gt_note("--trace: ignoring %s; gtrace traces cuda and hip", gt_builder_text(&ignored));
    }
    if (ok) {
        note_missing_backends(apis);
    }
    gt_builder_free(&ignored);
    return ok;
}

/* A launcher may set a variable for its ranks alone, so each %q{VAR} is taken on trust. */
static void add_without_variables(struct gt_builder *out, const char *pattern) {
    while (*pattern) {
        const char *end = strncmp(pattern, "%q{", 3) == 0 ? strchr(pattern, '}') : NULL;
        if (end && end > pattern + 3) {
            pattern = end + 1;
        } else {
            size_t size = pattern[0] == '%' && pattern[1] ? 2 : 1;
            gt_builder_add(out, pattern, size);
            pattern += size;
        }
    }
}

static bool check_output(const char *pattern, struct gt_error *error) {
    struct gt_builder plain = {0};
    struct gt_name_values values = {.host = "", .pid = 1, .number = 1};
    char name[PATH_MAX];
    char cause[256];
    add_without_variables(&plain, pattern);
    bool ok =
        gt_expand_name(gt_builder_text(&plain), &values, name, sizeof name, cause, sizeof cause);
    gt_builder_free(&plain);
    return ok || gt_fail(error, GT_ERROR_USAGE, "--output '%.1000s': %s", pattern, cause);
}

static bool check_max_size(const char *text, struct gt_error *error) {
    uint64_t bytes = 0;
    if (!gt_parse_size(text, &bytes)) {
        return gt_fail(error, GT_ERROR_USAGE,
                       "--max-size takes a size such as 64M or 1GiB, not '%s'", text);
    }
    return bytes >= GT_MIN_MAX_SIZE_BYTES ||
           gt_fail(error, GT_ERROR_USAGE, "--max-size '%s' is too small; the least is %dK", text,
                   GT_MIN_MAX_SIZE_BYTES >> 10);
}

bool gt_recording_check(const struct gt_recording *recording, struct gt_error *error) {
    enum gt_timing_mode mode;
    bool by_node;
    if (recording->timing && !gt_parse_timing(recording->timing, &mode)) {
        return gt_fail(error, GT_ERROR_USAGE, "--timing takes " GT_TIMING_WORDS ", not '%s'",
                       recording->timing);
    }
    if (recording->graph_trace && !gt_parse_graph_trace(recording->graph_trace, &by_node)) {
        return gt_fail(error, GT_ERROR_USAGE, "--cuda-graph-trace takes graph or node, not '%s'",
                       recording->graph_trace);
    }
    return (!recording->output || check_output(recording->output, error)) &&
           (!recording->max_size || check_max_size(recording->max_size, error)) &&
           check_apis(&recording->apis, error);
}

/* NULL if the variable says so already. A wrong value then stays, for the library to name. */
static const char *changed_switch(const char *variable, bool on) {
    if (on == inherited_switch(variable)) {
        return NULL;
    }
    return on ? "1" : "0";
}

bool gt_recording_export(const struct gt_recording *recording, const char *log_path,
                         const char *directory, struct gt_error *error) {
    const struct {
        const char *name, *value;
    } variables[] = {
        {GT_ENV_RUN, log_path},
        {GT_ENV_DIRECTORY, directory},
        {GT_ENV_OUTPUT, recording->output},
        {GT_ENV_MAX_SIZE, recording->max_size},
        {GT_ENV_TIMING, recording->timing},
        {GT_ENV_GRAPH_TRACE, recording->graph_trace},
        {GT_ENV_FORCE, changed_switch(GT_ENV_FORCE, recording->force)},
        {GT_ENV_QUIET, changed_switch(GT_ENV_QUIET, recording->quiet)},
    };
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        if (variables[i].value && setenv(variables[i].name, variables[i].value, 1) != 0) {
            return gt_fail(error, GT_ERROR_FILE, "cannot set %s: %s", variables[i].name,
                           strerror(errno));
        }
    }
    return true;
}
