#include "preload/core/config.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload/core/os.h"
#include "preload/core/say.h"

enum variable {
    OUTPUT,
    FORCE,
    QUIET,
    MAX_SIZE,
    TIMING,
    GRAPH_TRACE,
    RUN,
    DIRECTORY,
    VARIABLES
};

static const char *const names[VARIABLES] = {
    GT_ENV_OUTPUT, GT_ENV_FORCE,       GT_ENV_QUIET, GT_ENV_MAX_SIZE,
    GT_ENV_TIMING, GT_ENV_GRAPH_TRACE, GT_ENV_RUN,   GT_ENV_DIRECTORY,
};

/* For programs that clear or overwrite their environment before they use the GPU. */
static char values_at_load[VARIABLES][PATH_MAX];

struct gt_config gt_config;

void gt_config_set_origin(void) {
    gt_config.origin_ns = gt_now_ns();
    gt_config.origin_unix_ns = gt_clock_ns(CLOCK_REALTIME);
}

void gt_config_prepare(void) {
    gt_config_set_origin();
    gt_config.loaded_unix_ns = gt_config.origin_unix_ns;
    if (!getcwd(gt_config.directory, sizeof gt_config.directory)) {
        snprintf(gt_config.directory, sizeof gt_config.directory, ".");
    }
    for (int i = 0; i < VARIABLES; i++) {
        const char *value = secure_getenv(names[i]);
        if (value) {
            snprintf(values_at_load[i], PATH_MAX, "%s", value);
        }
    }
}

static const char *value_of(enum variable variable) {
    const char *value = secure_getenv(names[variable]);
    return value ? value : values_at_load[variable];
}

const char *gt_config_launcher_file(void) {
    return value_of(RUN);
}

static bool read_switch(enum variable variable) {
    bool value = false;
    if (*value_of(variable) && !gt_parse_switch(value_of(variable), &value)) {
        gt_say("%s=%s is neither on (1, true) nor off (0, false); taking it as off",
               names[variable], value_of(variable));
    }
    return value;
}

static uint64_t read_max_size(void) {
    const char *text = value_of(MAX_SIZE);
    uint64_t bytes = 0;
    if (*text && !gt_parse_size(text, &bytes)) {
        gt_say("%s=%s is not a size such as 64M; the trace has no limit", names[MAX_SIZE], text);
    } else if (bytes && bytes < GT_MIN_MAX_SIZE_BYTES) {
        gt_say("%s=%s is too small; using %d KiB", names[MAX_SIZE], text,
               GT_MIN_MAX_SIZE_BYTES >> 10);
        bytes = GT_MIN_MAX_SIZE_BYTES;
    }
    return bytes;
}

static void read_timing(void) {
    gt_config.mode = GT_MODE_EVENTS;
    gt_config.times_nodes = false;
    if (*value_of(TIMING) && !gt_parse_timing(value_of(TIMING), &gt_config.mode)) {
        gt_say("%s=%s is not " GT_TIMING_WORDS "; using events", names[TIMING], value_of(TIMING));
    }
    if (*value_of(GRAPH_TRACE) &&
        !gt_parse_graph_trace(value_of(GRAPH_TRACE), &gt_config.times_nodes)) {
        gt_say("%s=%s is neither graph nor node; using graph", names[GRAPH_TRACE],
               value_of(GRAPH_TRACE));
    }
    gt_config.times_nodes &= gt_config.mode != GT_MODE_OFF;
}

static void name_unknown_variables(void) {
    static const char prefix[] = "GTRACE_";
    static const char tests_prefix[] = "GTRACE_TEST_";
    for (char **entry = environ; entry && *entry; entry++) {
        size_t length = strcspn(*entry, "=");
        bool known = strncmp(*entry, prefix, strlen(prefix)) != 0 ||
                     strncmp(*entry, tests_prefix, strlen(tests_prefix)) == 0;
        for (int i = 0; i < VARIABLES && !known; i++) {
            known = strlen(names[i]) == length && strncmp(*entry, names[i], length) == 0;
        }
        if (!known) {
            gt_say("%.*s is not one of gtrace's variables", (int)length, *entry);
        }
    }
}

void gt_config_read(void) {
    snprintf(gt_config.output, sizeof gt_config.output, "%s", value_of(OUTPUT));
    if (*value_of(DIRECTORY)) {
        snprintf(gt_config.directory, sizeof gt_config.directory, "%s", value_of(DIRECTORY));
    }
    if (gethostname(gt_config.host, sizeof gt_config.host - 1)) {
        snprintf(gt_config.host, sizeof gt_config.host, "unknown");
    }
    gt_config.force = read_switch(FORCE);
    gt_config.quiet = read_switch(QUIET);
    gt_config.max_bytes = read_max_size();
    read_timing();
    gt_config.rank_plus_1 = (uint64_t)(gt_rank() + 1);
    gt_config.quiet |= gt_config.rank_plus_1 > 1 || *value_of(RUN);
    name_unknown_variables();
}
