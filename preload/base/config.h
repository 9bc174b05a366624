/* The library's settings, which come from environment variables, and the facts about this process
 * that go into its PROCESS record. */
#ifndef GT_PRELOAD_BASE_CONFIG_H
#define GT_PRELOAD_BASE_CONFIG_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "formats/settings/window_settings.h"

/* The values of the variables that configure hardware counters. An unset one is an empty string. */
struct gt_counter_settings {
    const char *metrics, *sections, *kernel, *name_base, *skip, *count, *devices, *cupti;
};

struct gt_config {
    /* gt_config_prepare sets these fields when the library is loaded. */
    /* A relative `output` starts from this directory: the working directory at load, unless `gtrace
     * record` names another. */
    char directory[PATH_MAX];
    char program[129]; /* the program's name, fit to be part of a file's name */
    uint64_t loaded_unix_ns;
    uint64_t origin_ns, origin_unix_ns; /* when the library was loaded, or the process forked */
    /* How long the run had already lasted when the library was loaded. */
    uint64_t run_age_ns;
    struct gt_window_settings window; /* the recording window */
    bool annotates;                   /* record NVTX and ROCTx annotations */
    bool filters_domains;             /* one of the next two lists is not "" */
    const char *included_domains, *excluded_domains;
    bool traces_forks; /* --trace-fork-before-exec */
    bool starts_paused;
    const char *resume_file;
    /* Follow PyTorch's operators, backward passes and tensors. It is false with
     * --python-backtrace=none or --backtrace=none. gt_config_read sets it again. */
    _Atomic bool follows_torch;

    /* `gtrace control` may change these three at any time, even during a call. */
    _Atomic bool tracks_python; /* give calls their origins; at first it is `follows_torch` */
    _Atomic enum gt_timing_mode mode;
    _Atomic enum gt_backtrace backtrace;

    /* gt_config_read sets these fields when the trace begins. */
    char output[PATH_MAX];
    char host[HOST_NAME_MAX + 1];
    enum gt_timing_mode started_mode; /* the first `mode`, which contexts are prepared for */
    bool wants_python;                /* false only with --python-backtrace=none */
    bool times_nodes;                 /* time each node of a graph */
    bool force;                       /* replace the trace of an earlier run */
    /* Do not print the trace's name at exit. This is also set on ranks above 0, and under `gtrace
     * record`, which prints the names itself. */
    bool quiet;
    uint64_t max_bytes;   /* --max-size, or 0 for no limit */
    uint64_t rank_plus_1; /* 0 if the process has no rank */
    uint32_t job;         /* gt_job_id */
    bool reads_counters;
    struct gt_counter_settings counters; /* valid if `reads_counters` is set */
};

extern struct gt_config gt_config;

/* Call it when the library is loaded. It saves the environment variables and parses those that are
 * needed before the first GPU call. It prints nothing and allocates nothing. */
void gt_config_prepare(void);

/* Sets `origin_ns` and `origin_unix_ns` to the current time. Async-signal-safe. */
void gt_config_set_origin(void);

/* Returns the key by which `gtrace record` identifies this run, or "" if it did not start it. */
const char *gt_config_run_key(void);

/* Call it when the trace begins, to parse the remaining variables. It warns of each invalid value
 * and uses the default in its place. */
void gt_config_read(void);

#endif
