/* The environment variables through which `gtrace record` configures the library, and the parsers
 * that both use for their values. Each gt_parse function returns false for an invalid value. */
#ifndef GT_FORMATS_SETTINGS_SETTINGS_H
#define GT_FORMATS_SETTINGS_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "formats/settings/file_names.h"
#include "formats/settings/ranks.h"
#include "formats/trace/schema.h"

#define GT_ENV_OUTPUT "GTRACE_OUTPUT"
#define GT_ENV_FORCE "GTRACE_FORCE_OVERWRITE"
#define GT_ENV_QUIET "GTRACE_QUIET"
#define GT_ENV_MAX_SIZE "GTRACE_MAX_SIZE"
#define GT_ENV_TIMING "GTRACE_TIMING"
#define GT_ENV_GRAPH_TRACE "GTRACE_CUDA_GRAPH_TRACE"
#define GT_ENV_BACKTRACE "GTRACE_BACKTRACE"
#define GT_ENV_PYTHON_BACKTRACE "GTRACE_PYTHON_BACKTRACE"
#define GT_ENV_TRACE "GTRACE_TRACE"
#define GT_ENV_INCLUDED_DOMAINS "GTRACE_NVTX_DOMAIN_INCLUDE"
#define GT_ENV_EXCLUDED_DOMAINS "GTRACE_NVTX_DOMAIN_EXCLUDE"
#define GT_ENV_DELAY "GTRACE_DELAY"
#define GT_ENV_DURATION "GTRACE_DURATION"
#define GT_ENV_CAPTURE_RANGE "GTRACE_CAPTURE_RANGE"
#define GT_ENV_CAPTURE_RANGE_END "GTRACE_CAPTURE_RANGE_END"
#define GT_ENV_NVTX_CAPTURE "GTRACE_NVTX_CAPTURE"
#define GT_ENV_TRACE_FORK "GTRACE_TRACE_FORK_BEFORE_EXEC"

/* With GT_ENV_PAUSED, nothing is recorded until `gtrace control` says so, unless the file that
 * GT_ENV_RESUME_FILE names exists when the trace begins. */
#define GT_ENV_PAUSED "GTRACE_PAUSED"
#define GT_ENV_RESUME_FILE "GTRACE_RESUME_FILE"

/* Setting GT_ENV_METRICS or GT_ENV_SECTIONS turns hardware counters on. If GT_ENV_PARENT holds a
 * pid, only the children of that process read counters. */
#define GT_ENV_METRICS "GTRACE_METRICS"
#define GT_ENV_SECTIONS "GTRACE_METRICS_SECTIONS"
#define GT_ENV_KERNEL "GTRACE_METRICS_KERNEL"
#define GT_ENV_NAME_BASE "GTRACE_METRICS_NAME_BASE"
#define GT_ENV_SKIP "GTRACE_METRICS_SKIP"
#define GT_ENV_COUNT "GTRACE_METRICS_COUNT"
#define GT_ENV_DEVICES "GTRACE_METRICS_DEVICES"
#define GT_ENV_PARENT "GTRACE_METRICS_PARENT"
#define GT_ENV_CUPTI "GTRACE_CUPTI"

/* NVTX loads the library that this variable names. When the value is GT_SONAME, the dynamic loader
 * returns the preloaded copy, wherever that is installed. */
#define GT_ENV_NVTX "NVTX_INJECTION64_PATH"
#define GT_SONAME "libgtrace.so"

/* Only `gtrace record` sets the variables below. GT_ENV_RUN is the run's key (run_log.h), which no
 * other run has. GT_ENV_DIRECTORY is the base of relative output paths. GT_ENV_START is when the
 * run started, in nanoseconds since 1970. */
#define GT_ENV_RUN "GTRACE_RUN"
#define GT_ENV_DIRECTORY "GTRACE_RUN_DIRECTORY"
#define GT_ENV_START "GTRACE_RUN_START"

enum {
    GT_MIN_MAX_SIZE_BYTES = 256 << 10
};

/* Accepts 1, true, yes, y, on and their opposites, in upper or lower case. */
bool gt_parse_switch(const char *text, bool *value);

/* Accepts sizes such as 4096, 64M, 64MiB and 1.5g (powers of 1024), or 64MB (powers of 1000). */
bool gt_parse_size(const char *text, uint64_t *bytes);

/* The values that gt_parse_timing accepts, in upper or lower case. The function also accepts the
 * words of gt_parse_switch, where true means events and false means off. */
#define GT_TIMING_WORDS "events, stamps, all, precise, sampled or off"
bool gt_parse_timing(const char *text, enum gt_timing_mode *mode);

/* Accepts "graph" or "node" in upper or lower case. As in nsys, ":host-only" or ":host-and-device"
 * may follow, and then ":nvtx-live" or ":nvtx-precapture"; those suffixes are ignored. */
bool gt_parse_graph_trace(const char *text, bool *by_node);

/* The values that gt_parse_backtrace accepts. The function also accepts nsys's unwinding methods
 * (dwarf, fp and lbr), which all mean auto. */
#define GT_BACKTRACE_WORDS "auto, all or none"
bool gt_parse_backtrace(const char *text, enum gt_backtrace *backtrace);

/* The values that gt_parse_python_backtrace accepts, which are nsys's. The function also accepts
 * all and auto, which mean cuda, and the words of gt_parse_switch. */
#define GT_PYTHON_BACKTRACE_WORDS "cuda or none"
bool gt_parse_python_backtrace(const char *text, bool *on);

/* Returns the word for a value of a setting, or "unknown". */
const char *gt_setting_word(enum gt_setting setting, uint64_t value);

/* Returns whether `list`, the comma-separated value of -t, includes nvtx or roctx. */
bool gt_lists_annotation_api(const char *list);

/* Returns whether a comma-separated list of NVTX domains has the one with this name, which is empty
 * for the default domain. As in nsys, the list calls that one "default", and a backslash makes the
 * character after it part of a name. */
bool gt_lists_domain(const char *list, const char *name, size_t length);

/* Returns whether `value`, the value of GT_ENV_NVTX, names another tool's library. `value` may be
 * NULL. */
bool gt_nvtx_is_taken(const char *value);

#endif
