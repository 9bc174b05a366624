/* What nvprof's options ask for. */

#include "formats/settings/settings.h"
#include "tools/cli/logfile.h"
#include "tools/cmd/stats.h"
#include "tools/report/nvprof/nvprof.h"

enum {
    MOST_REQUESTS = 2
};

const char *gt_stats_nvprof_option(const struct gt_stats_choices *choices) {
    const struct gt_nvprof_choices *own = &choices->nvprof;
    return own->gpu_trace     ? "--print-gpu-trace"
           : own->api_trace   ? "--print-api-trace"
           : own->per_gpu     ? "--print-summary-per-gpu"
           : own->summary     ? "--print-summary"
           : own->gpu_summary ? "--print-gpu-summary"
           : own->api_summary ? "--print-api-summary"
           : own->unit        ? "-u"
           : own->log_file    ? "--log-file"
           : own->demangling  ? "--demangling"
                              : NULL;
}

/* NULL if only a trace was asked for. */
static const struct gt_report *summary_of(const struct gt_nvprof_choices *own) {
    if (own->per_gpu) {
        return &gt_nvprof_summary_per_gpu;
    }
    if (!own->summary && own->gpu_summary != own->api_summary) {
        return own->gpu_summary ? &gt_nvprof_gpu_summary : &gt_nvprof_api_summary;
    }
    bool asked = own->summary || own->gpu_summary;
    return asked || !(own->gpu_trace || own->api_trace) ? &gt_nvprof_summary : NULL;
}

static const struct gt_report *trace_of(const struct gt_nvprof_choices *own) {
    if (own->gpu_trace) {
        return own->api_trace ? &gt_nvprof_whole_trace : &gt_nvprof_gpu_trace;
    }
    return own->api_trace ? &gt_nvprof_api_trace : NULL;
}

/* Returns how many there are, or 0 on failure. */
static size_t fill_requests(const struct gt_stats_choices *choices, struct gt_request *requests,
                            struct gt_error *error) {
    const struct gt_nvprof_choices *own = &choices->nvprof;
    struct gt_request common = {.style.format = choices->csv ? &gt_format_csv : &gt_format_column};
    bool demangles = true;
    if (own->demangling && !gt_parse_switch(own->demangling, &demangles)) {
        return gt_fail(error, GT_ERROR_USAGE, "--demangling takes on or off, not '%s'",
                       own->demangling);
    }
    if (own->unit && !gt_nvprof_unit_parse(own->unit, &common.style, error)) {
        return 0;
    }
    common.naming.kernels = demangles ? GT_NAMING_DEMANGLED : GT_NAMING_MANGLED;
    const struct gt_report *const reports[MOST_REQUESTS] = {summary_of(own), trace_of(own)};
    size_t count = 0;
    for (size_t i = 0; i < MOST_REQUESTS; i++) {
        if ((common.report = reports[i])) {
            requests[count++] = common;
        }
    }
    return count;
}

bool gt_stats_as_nvprof(struct gt_stats_choices *choices, struct gt_error *error) {
    struct gt_request requests[MOST_REQUESTS];
    struct gt_logfile log;
    size_t count = fill_requests(choices, requests, error);
    if (!count || !gt_stats_find_traces(choices, error) ||
        !gt_logfile_choose(&log, choices->nvprof.log_file, error) ||
        !gt_logfile_open(&log, &choices->inputs.paths, error)) {
        return false;
    }
    choices->run.console = log.file;
    bool ok = gt_run_reports(&choices->inputs.paths, requests, count, choices->run, error);
    choices->run.console = NULL;
    return gt_logfile_close(&log, ok, error);
}
