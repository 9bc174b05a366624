#include "preload/base/config.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "formats/settings/settings.h"
#include "preload/base/log.h"
#include "preload/base/os.h"

enum variable {
    OUTPUT,
    FORCE,
    QUIET,
    MAX_SIZE,
    TIMING,
    GRAPH_TRACE,
    BACKTRACE,
    PYTHON_BACKTRACE,
    TRACE,
    INCLUDED_DOMAINS,
    EXCLUDED_DOMAINS,
    DELAY,
    DURATION,
    CAPTURE_RANGE,
    CAPTURE_RANGE_END,
    NVTX_CAPTURE,
    TRACE_FORK,
    PAUSED,
    RESUME_FILE,
    METRICS,
    SECTIONS,
    KERNEL,
    NAME_BASE,
    SKIP,
    COUNT,
    DEVICES,
    PARENT,
    CUPTI,
    RUN,
    DIRECTORY,
    START,
    VARIABLES
};

static const char *const names[VARIABLES] = {
    GT_ENV_OUTPUT,
    GT_ENV_FORCE,
    GT_ENV_QUIET,
    GT_ENV_MAX_SIZE,
    GT_ENV_TIMING,
    GT_ENV_GRAPH_TRACE,
    GT_ENV_BACKTRACE,
    GT_ENV_PYTHON_BACKTRACE,
    GT_ENV_TRACE,
    GT_ENV_INCLUDED_DOMAINS,
    GT_ENV_EXCLUDED_DOMAINS,
    GT_ENV_DELAY,
    GT_ENV_DURATION,
    GT_ENV_CAPTURE_RANGE,
    GT_ENV_CAPTURE_RANGE_END,
    GT_ENV_NVTX_CAPTURE,
    GT_ENV_TRACE_FORK,
    GT_ENV_PAUSED,
    GT_ENV_RESUME_FILE,
    GT_ENV_METRICS,
    GT_ENV_SECTIONS,
    GT_ENV_KERNEL,
    GT_ENV_NAME_BASE,
    GT_ENV_SKIP,
    GT_ENV_COUNT,
    GT_ENV_DEVICES,
    GT_ENV_PARENT,
    GT_ENV_CUPTI,
    GT_ENV_RUN,
    GT_ENV_DIRECTORY,
    GT_ENV_START,
};

/* Copies of the variables, because a program may clear or overwrite its environment before it uses
 * the GPU. */
static char values_at_load[VARIABLES][PATH_MAX];

/* For each variable that is parsed at load: NULL if its value was valid, else a description of the
 * valid values. gt_config_read prints the warnings. */
static const char *expected[VARIABLES];

struct gt_config gt_config;

void gt_config_set_origin(void) {
    gt_config.origin_ns = gt_now_ns();
    gt_config.origin_unix_ns = gt_clock_ns(CLOCK_REALTIME);
}

static void note_if_invalid(enum variable variable, bool parsed, const char *words) {
    expected[variable] = *values_at_load[variable] && !parsed ? words : NULL;
}

static bool tracks_python(const char *backtrace_text, const char *python_text) {
    enum gt_backtrace backtrace = GT_BACKTRACE_AUTO;
    bool on = true;
    gt_parse_backtrace(backtrace_text, &backtrace);
    gt_parse_python_backtrace(python_text, &on);
    return on && backtrace != GT_BACKTRACE_NONE;
}

/* Parses the settings that cannot wait for the first GPU call, because annotations may come
 * earlier. */
static void read_early_settings(void) {
    char(*values)[PATH_MAX] = values_at_load;
    struct gt_window_settings *window = &gt_config.window;
    window->ranges = 1;
    note_if_invalid(DELAY, gt_parse_seconds(values[DELAY], &window->delay_ns), GT_SECONDS_WORDS);
    note_if_invalid(DURATION, gt_parse_seconds(values[DURATION], &window->duration_ns),
                    GT_SECONDS_WORDS);
    note_if_invalid(CAPTURE_RANGE, gt_parse_trigger(values[CAPTURE_RANGE], &window->trigger),
                    GT_TRIGGER_WORDS);
    note_if_invalid(CAPTURE_RANGE_END,
                    gt_parse_range_end(values[CAPTURE_RANGE_END], &window->ranges),
                    GT_RANGE_END_WORDS);
    if (window->trigger == GT_TRIGGER_RANGE && !gt_parse_range_name(values[NVTX_CAPTURE], window)) {
        window->trigger = GT_TRIGGER_NONE;
        expected[CAPTURE_RANGE] = "of use without " GT_ENV_NVTX_CAPTURE "=" GT_RANGE_NAME_WORDS;
    }
    note_if_invalid(TRACE_FORK, gt_parse_switch(values[TRACE_FORK], &gt_config.traces_forks),
                    "on or off");
    note_if_invalid(PAUSED, gt_parse_switch(values[PAUSED], &gt_config.starts_paused), "on or off");
    gt_config.resume_file = values[RESUME_FILE];
    gt_config.tracks_python = gt_config.follows_torch =
        tracks_python(values[BACKTRACE], values[PYTHON_BACKTRACE]);
    gt_config.annotates = !*values[TRACE] || gt_lists_annotation_api(values[TRACE]);
    gt_config.filters_domains = *values[INCLUDED_DOMAINS] || *values[EXCLUDED_DOMAINS];
    gt_config.included_domains = values[INCLUDED_DOMAINS];
    gt_config.excluded_domains = values[EXCLUDED_DOMAINS];
    uint64_t start_ns = strtoull(values[START], NULL, 10);
    gt_config.run_age_ns =
        start_ns && start_ns < gt_config.loaded_unix_ns ? gt_config.loaded_unix_ns - start_ns : 0;
}

/* argv[0] may be any text, such as a title from `exec -a`, and the program may overwrite it later.
 * So the name is that of the file which was executed. If that is a script, argv[0] is the path of
 * its interpreter, whose name is taken instead. */
static void name_program(void) {
    const char *executed =
        (const char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
    const char *name = executed ? basename(executed) : "";
    if (program_invocation_name && strchr(program_invocation_name, '/') &&
        strcmp(program_invocation_short_name, name) != 0 &&
        access(program_invocation_name, X_OK) == 0) {
        name = program_invocation_short_name;
    }
    name += strspn(name, ".-");
    snprintf(gt_config.program, sizeof gt_config.program, "%s", *name ? name : "program");
    for (char *at = gt_config.program; *at; at++) {
        *at = (char)((unsigned char)*at < ' ' || *at == '\177' ? '_' : *at);
    }
}

void gt_config_prepare(void) {
    name_program();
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
    read_early_settings();
}

/* Returns the variable's current value or, if it is unset, its value at load. Never NULL. */
static const char *value_of(enum variable variable) {
    const char *value = secure_getenv(names[variable]);
    return value ? value : values_at_load[variable];
}

const char *gt_config_run_key(void) {
    return value_of(RUN);
}

static bool read_switch(enum variable variable) {
    bool value = false;
    if (*value_of(variable) && !gt_parse_switch(value_of(variable), &value)) {
        gt_log("%s=%s is neither on (1, true) nor off (0, false); taking it as off",
               names[variable], value_of(variable));
    }
    return value;
}

static uint64_t read_max_size(void) {
    const char *text = value_of(MAX_SIZE);
    uint64_t bytes = 0;
    if (*text && !gt_parse_size(text, &bytes)) {
        gt_log("%s=%s is not a size such as 64M; the trace has no limit", names[MAX_SIZE], text);
    } else if (bytes && bytes < GT_MIN_MAX_SIZE_BYTES) {
        gt_log("%s=%s is too small; using %d KiB", names[MAX_SIZE], text,
               GT_MIN_MAX_SIZE_BYTES >> 10);
        bytes = GT_MIN_MAX_SIZE_BYTES;
    }
    return bytes;
}

static void read_timing(void) {
    gt_config.started_mode = GT_MODE_EVENTS;
    gt_config.times_nodes = false;
    if (*value_of(TIMING) && !gt_parse_timing(value_of(TIMING), &gt_config.started_mode)) {
        gt_log("%s=%s is not " GT_TIMING_WORDS "; using events", names[TIMING], value_of(TIMING));
    }
    if (*value_of(GRAPH_TRACE) &&
        !gt_parse_graph_trace(value_of(GRAPH_TRACE), &gt_config.times_nodes)) {
        gt_log("%s=%s is neither graph nor node; using graph", names[GRAPH_TRACE],
               value_of(GRAPH_TRACE));
    }
    gt_config.times_nodes &= gt_config.started_mode != GT_MODE_OFF;
    gt_config.mode = gt_config.started_mode;
}

static void read_backtrace(void) {
    enum gt_backtrace backtrace = GT_BACKTRACE_AUTO;
    if (*value_of(BACKTRACE) && !gt_parse_backtrace(value_of(BACKTRACE), &backtrace)) {
        gt_log("%s=%s is not " GT_BACKTRACE_WORDS "; using auto", names[BACKTRACE],
               value_of(BACKTRACE));
    }
    gt_config.backtrace = backtrace;
    gt_config.wants_python = true;
    const char *python = value_of(PYTHON_BACKTRACE);
    if (*python && !gt_parse_python_backtrace(python, &gt_config.wants_python)) {
        gt_log("%s=%s is not " GT_PYTHON_BACKTRACE_WORDS "; using cuda", names[PYTHON_BACKTRACE],
               python);
    }
    gt_config.tracks_python = gt_config.follows_torch = tracks_python(value_of(BACKTRACE), python);
}

static const char *copy_of(enum variable variable) {
    const char *copy = strdup(value_of(variable));
    return copy ? copy : values_at_load[variable];
}

static void read_counters(void) {
    gt_config.reads_counters =
        (*value_of(METRICS) || *value_of(SECTIONS)) &&
        (!*value_of(PARENT) || strtol(value_of(PARENT), NULL, 10) == getppid());
    if (gt_config.reads_counters && !gt_config.counters.metrics) {
        gt_config.counters = (struct gt_counter_settings){
            .metrics = copy_of(METRICS),
            .sections = copy_of(SECTIONS),
            .kernel = copy_of(KERNEL),
            .name_base = copy_of(NAME_BASE),
            .skip = copy_of(SKIP),
            .count = copy_of(COUNT),
            .devices = copy_of(DEVICES),
            .cupti = copy_of(CUPTI),
        };
    }
}

static void warn_of_unknown_variables(void) {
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
            gt_log("%.*s is not one of gtrace's variables", (int)length, *entry);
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
    read_backtrace();
    read_counters();
    gt_config.rank_plus_1 = (uint64_t)(gt_rank() + 1);
    gt_config.job = gt_job_id();
    gt_config.quiet |= gt_config.rank_plus_1 > 1 || *value_of(RUN);
    for (int i = 0; i < VARIABLES; i++) {
        if (expected[i]) {
            gt_log("%s=%s is not %s; ignoring it", names[i], values_at_load[i], expected[i]);
        }
    }
    warn_of_unknown_variables();
}
