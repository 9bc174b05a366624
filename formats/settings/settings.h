/* How `gtrace record` talks to the library: variable names, and the spellings of their values. */
#ifndef GT_FORMATS_SETTINGS_SETTINGS_H
#define GT_FORMATS_SETTINGS_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "formats/trace/schema.h"

#define GT_ENV_OUTPUT "GTRACE_OUTPUT"
#define GT_ENV_FORCE "GTRACE_FORCE_OVERWRITE"
#define GT_ENV_QUIET "GTRACE_QUIET"
#define GT_ENV_MAX_SIZE "GTRACE_MAX_SIZE"
#define GT_ENV_TIMING "GTRACE_TIMING"
#define GT_ENV_GRAPH_TRACE "GTRACE_CUDA_GRAPH_TRACE"
#define GT_ENV_BACKTRACE "GTRACE_BACKTRACE"
#define GT_ENV_TRACE "GTRACE_TRACE"
#define GT_ENV_DELAY "GTRACE_DELAY"
#define GT_ENV_DURATION "GTRACE_DURATION"
#define GT_ENV_CAPTURE_RANGE "GTRACE_CAPTURE_RANGE"
#define GT_ENV_CAPTURE_RANGE_END "GTRACE_CAPTURE_RANGE_END"
#define GT_ENV_NVTX_CAPTURE "GTRACE_NVTX_CAPTURE"
#define GT_ENV_TRACE_FORK "GTRACE_TRACE_FORK_BEFORE_EXEC"

/* Either of the first two turns hardware counters on. With PARENT, only the children of the process
 * with that id read them. */
#define GT_ENV_METRICS "GTRACE_METRICS"
#define GT_ENV_SECTIONS "GTRACE_METRICS_SECTIONS"
#define GT_ENV_KERNEL "GTRACE_METRICS_KERNEL"
#define GT_ENV_NAME_BASE "GTRACE_METRICS_NAME_BASE"
#define GT_ENV_SKIP "GTRACE_METRICS_SKIP"
#define GT_ENV_COUNT "GTRACE_METRICS_COUNT"
#define GT_ENV_PARENT "GTRACE_METRICS_PARENT"
#define GT_ENV_CUPTI "GTRACE_CUPTI"

/* NVTX loads what this names. Given the library's soname, the loader finds the preloaded copy,
 * wherever that is. */
#define GT_ENV_NVTX "NVTX_INJECTION64_PATH"
#define GT_SONAME "libgtrace.so"

/* Set by `gtrace record` alone. RUN is the path of a file to which each process appends what
 * became of it: a gt_run_event, its pid, a space, a text and a NUL, in one write. DIRECTORY is
 * where relative output paths start, and START is when the run did, in nanoseconds since 1970. */
#define GT_ENV_RUN "GTRACE_RUN"
#define GT_ENV_DIRECTORY "GTRACE_RUN_DIRECTORY"
#define GT_ENV_START "GTRACE_RUN_START"

enum gt_run_event {
    GT_RUN_TRACE = 'T',       /* it began a trace; the text is the absolute path */
    GT_RUN_NO_TRACE = 'F',    /* it used the GPU but could not write; the text is the cause */
    GT_RUN_INIT_FAILED = 'I', /* the driver would not start; the text is the error's name */
    GT_RUN_NO_WINDOW = 'W',   /* its recording never began; the text is the reason */
    GT_RUN_UNMEASURED = 'M',  /* it could not read all the counters, and has said why */
};

#define GT_TRACE_SUFFIX ".gtrace"

enum {
    GT_MIN_MAX_SIZE_BYTES = 256 << 10
};

/* 1, true, yes, on and their opposites, in any case. */
bool gt_parse_switch(const char *text, bool *value);

/* 4096, 64M, 64MiB, 1.5g (powers of 1024) or 64MB (of 1000). */
bool gt_parse_size(const char *text, uint64_t *bytes);

/* One of GT_TIMING_WORDS, in any case; a switch's spellings mean events and off. */
#define GT_TIMING_WORDS "events, all, precise, sampled or off"
bool gt_parse_timing(const char *text, enum gt_timing_mode *mode);

/* "graph" or "node", in any case, with or without one of nsys's launch origins after a colon. */
bool gt_parse_graph_trace(const char *text, bool *by_node);

/* nsys's methods of unwinding mean auto. */
#define GT_BACKTRACE_WORDS "auto, all or none"
bool gt_parse_backtrace(const char *text, enum gt_backtrace *backtrace);

/* Whether nvtx or roctx is among the names, with commas between them, that -t was given. */
bool gt_lists_annotation_api(const char *list);

/* Whether this value of GT_ENV_NVTX, which may be NULL, is another tool's. */
bool gt_nvtx_is_taken(const char *value);

/* This process's rank in its job, by the launcher's variables, or -1. */
long gt_rank(void);

struct gt_name_values {
    const char *host;
    long pid;
    unsigned number;  /* for %n */
    bool used_number; /* out: the pattern has %n */
};

/* Expands %p, %h, %q{VAR}, %n and %%. Returns false with the cause in `error`. */
bool gt_expand_name(const char *pattern, struct gt_name_values *values, char *out, size_t out_size,
                    char *error, size_t error_size);

#endif
