#include "tools/launcher/record_options.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "formats/settings/settings.h"
#include "formats/settings/window_settings.h"
#include "tools/base/text.h"
#include "tools/launcher/backends.h"

static const char *const traced_apis[] = {"cuda",   "cuda-hw", "cuda-sw", "hip", "hip-hw",
                                          "hip-sw", "nvtx",    "roctx",   NULL};

static bool inherited_switch(const char *variable) {
    const char *text = getenv(variable);
    bool on = false;
    return text && gt_parse_switch(text, &on) && on;
}

struct gt_record_options gt_record_options_inherit(void) {
    return (struct gt_record_options){.force = inherited_switch(GT_ENV_FORCE),
                                      .quiet = inherited_switch(GT_ENV_QUIET),
                                      .traces_forks = inherited_switch(GT_ENV_TRACE_FORK)};
}

static bool is_among(const char *name, const char *const *names) {
    while (*names && strcasecmp(name, *names) != 0) {
        names++;
    }
    return *names != NULL;
}

static void note_missing_backends(const struct gt_string_list *apis) {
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

static bool check_apis(const struct gt_string_list *apis, struct gt_unsupported *unsupported,
                       struct gt_error *error) {
    struct gt_builder ignored = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < apis->count; i++) {
        const char *name = apis->items[i];
        if (gt_unsupported_is_api(name)) {
            gt_builder_printf(&ignored, "%s%s", ignored.size ? "," : "", name);
        } else if (!is_among(name, traced_apis)) {
            ok =
                gt_fail(error, GT_ERROR_USAGE,
                        "--trace: unknown API '%s'; gtrace traces cuda, hip, nvtx and roctx", name);
        }
    }
    if (ok && ignored.size) {
        gt_unsupported_add(unsupported, "trace", gt_builder_text(&ignored));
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

static bool refuse(const char *option, const char *words, const char *value,
                   struct gt_error *error) {
    return gt_fail(error, GT_ERROR_USAGE, "--%s takes %s, not '%s'", option, words, value);
}

static bool check_modes(const struct gt_record_options *recording, struct gt_error *error) {
    enum gt_timing_mode mode;
    enum gt_backtrace backtrace;
    bool by_node;
    if (recording->backtrace && !gt_parse_backtrace(recording->backtrace, &backtrace)) {
        return refuse("backtrace", GT_BACKTRACE_WORDS, recording->backtrace, error);
    }
    if (recording->timing && !gt_parse_timing(recording->timing, &mode)) {
        return refuse("timing", GT_TIMING_WORDS, recording->timing, error);
    }
    return !recording->graph_trace || gt_parse_graph_trace(recording->graph_trace, &by_node) ||
           refuse("cuda-graph-trace", "graph or node", recording->graph_trace, error);
}

static bool check_capture_values(const struct gt_record_options *recording,
                                 struct gt_error *error) {
    struct gt_window_settings capture = {0};
    if (recording->delay && !gt_parse_seconds(recording->delay, &capture.delay_ns)) {
        return refuse("delay", GT_SECONDS_WORDS, recording->delay, error);
    }
    if (recording->duration && !gt_parse_seconds(recording->duration, &capture.duration_ns)) {
        return refuse("duration", GT_SECONDS_WORDS, recording->duration, error);
    }
    if (recording->capture_range && !gt_parse_trigger(recording->capture_range, &capture.trigger)) {
        return refuse("capture-range", GT_TRIGGER_WORDS, recording->capture_range, error);
    }
    if (recording->capture_range_end &&
        !gt_parse_range_end(recording->capture_range_end, &capture.ranges)) {
        return refuse("capture-range-end", GT_RANGE_END_WORDS, recording->capture_range_end, error);
    }
    return !recording->nvtx_capture || gt_parse_range_name(recording->nvtx_capture, &capture) ||
           refuse("nvtx-capture", GT_RANGE_NAME_WORDS, recording->nvtx_capture, error);
}

/* Never NULL. */
static const char *given_or_inherited(const char *given, const char *variable) {
    const char *value = given ? given : getenv(variable);
    return value ? value : "";
}

static enum gt_trigger trigger_of(const char *given) {
    enum gt_trigger trigger = GT_TRIGGER_NONE;
    gt_parse_trigger(given_or_inherited(given, GT_ENV_CAPTURE_RANGE), &trigger);
    return trigger;
}

static bool check_capture(const struct gt_record_options *recording, struct gt_error *error) {
    if (!check_capture_values(recording, error)) {
        return false;
    }
    bool by_range = trigger_of(recording->capture_range) == GT_TRIGGER_RANGE;
    if (recording->nvtx_capture && !by_range) {
        gt_note("--nvtx-capture does nothing without --capture-range=nvtx");
    }
    return !recording->capture_range || !by_range ||
           *given_or_inherited(recording->nvtx_capture, GT_ENV_NVTX_CAPTURE) ||
           gt_fail(error, GT_ERROR_USAGE,
                   "--capture-range=%s needs the range's name: add -p " GT_RANGE_NAME_WORDS,
                   recording->capture_range);
}

static bool is_assignment(const char *word) {
    size_t length = strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
    return length && word[length] == '=';
}

static bool check_variables(const struct gt_string_list *words, struct gt_error *error) {
    return !words->count || is_assignment(words->items[0]) ||
           refuse("env-var", "NAME=VALUE,...", words->items[0], error);
}

bool gt_record_options_check(const struct gt_record_options *recording,
                             struct gt_unsupported *unsupported, struct gt_error *error) {
    return check_modes(recording, error) && check_capture(recording, error) &&
           check_variables(&recording->variables, error) &&
           (!recording->output || check_output(recording->output, error)) &&
           (!recording->max_size || check_max_size(recording->max_size, error)) &&
           check_apis(&recording->apis, unsupported, error);
}

/* NULL if the variable says so already. A wrong value then stays, for the library to name. */
static const char *changed_switch(const char *variable, bool on) {
    if (on == inherited_switch(variable)) {
        return NULL;
    }
    return on ? "1" : "0";
}

/* A NULL value leaves the variable alone. */
static bool set(const char *name, const char *value, struct gt_error *error) {
    return !value || setenv(name, value, 1) == 0 ||
           gt_fail(error, GT_ERROR_FILE, "cannot set %s: %s", name, strerror(errno));
}

static bool set_apis(const struct gt_string_list *apis, struct gt_error *error) {
    struct gt_builder list = {0};
    for (size_t i = 0; i < apis->count; i++) {
        gt_builder_printf(&list, "%s%s", i ? "," : "", apis->items[i]);
    }
    bool ok = set(GT_ENV_TRACE, list.data, error);
    gt_builder_free(&list);
    return ok;
}

/* A word that is no assignment was split off a value, as in CUDA_VISIBLE_DEVICES=0,1. */
static bool set_variables(const struct gt_string_list *words, struct gt_error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < words->count;) {
        struct gt_builder text = {0};
        gt_builder_put(&text, words->items[i++]);
        for (; i < words->count && !is_assignment(words->items[i]); i++) {
            gt_builder_printf(&text, ",%s", words->items[i]);
        }
        char *value = gt_builder_take(&text);
        char *name = strsep(&value, "=");
        ok = set(name, value, error);
        free(name);
    }
    return ok;
}

/* The library does this too, but only after the constructors of those that the program links. */
static bool claim_nvtx(struct gt_error *error) {
    const char *apis = given_or_inherited(NULL, GT_ENV_TRACE);
    bool wanted = !*apis || gt_lists_annotation_api(apis) || trigger_of(NULL) == GT_TRIGGER_RANGE;
    return !wanted || gt_nvtx_is_taken(getenv(GT_ENV_NVTX)) || set(GT_ENV_NVTX, GT_SONAME, error);
}

bool gt_record_options_export(const struct gt_record_options *recording, const char *log_path,
                              const char *directory, struct gt_error *error) {
    char start[32];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(start, sizeof start, "%lld%09ld", (long long)now.tv_sec, now.tv_nsec);
    const struct {
        const char *name, *value;
    } variables[] = {
        {GT_ENV_RUN, log_path},
        {GT_ENV_DIRECTORY, directory},
        {GT_ENV_START, start},
        {GT_ENV_OUTPUT, recording->output},
        {GT_ENV_MAX_SIZE, recording->max_size},
        {GT_ENV_TIMING, recording->timing},
        {GT_ENV_GRAPH_TRACE, recording->graph_trace},
        {GT_ENV_BACKTRACE, recording->backtrace},
        {GT_ENV_DELAY, recording->delay},
        {GT_ENV_DURATION, recording->duration},
        {GT_ENV_CAPTURE_RANGE, recording->capture_range},
        {GT_ENV_CAPTURE_RANGE_END, recording->capture_range_end},
        {GT_ENV_NVTX_CAPTURE, recording->nvtx_capture},
        {GT_ENV_FORCE, changed_switch(GT_ENV_FORCE, recording->force)},
        {GT_ENV_QUIET, changed_switch(GT_ENV_QUIET, recording->quiet)},
        {GT_ENV_TRACE_FORK, changed_switch(GT_ENV_TRACE_FORK, recording->traces_forks)},
    };
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        if (!set(variables[i].name, variables[i].value, error)) {
            return false;
        }
    }
    return set_apis(&recording->apis, error) && set_variables(&recording->variables, error) &&
           claim_nvtx(error);
}

void gt_record_options_free(struct gt_record_options *recording) {
    gt_string_list_free(&recording->apis);
    gt_string_list_free(&recording->variables);
}
