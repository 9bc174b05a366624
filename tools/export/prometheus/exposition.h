/* The families of metrics, and Prometheus's text format. docs/prometheus.md lists the families for
 * users. */
#ifndef GT_TOOLS_EXPORT_PROMETHEUS_EXPOSITION_H
#define GT_TOOLS_EXPORT_PROMETHEUS_EXPOSITION_H

#include <stdint.h>
#include <stdio.h>

#include "tools/base/builder.h"

/* X(id, name without "gtrace_", type, help). A family whose name has "_seconds" takes its values in
 * nanoseconds. node_exporter drops a family whose help differs between two files, so a change to a
 * help text harms a host that runs two versions of gtrace. */
/* clang-format off */
#define GT_FAMILIES(X) \
    X(PROCESS_INFO, "process_info", "gauge", "The host, pid and program of a process.") \
    X(RUNNING, "process_running", "gauge", "1 if the process was running when this was written.") \
    X(PAUSED, "process_paused", "gauge", "1 if recording is paused.") \
    X(SILENT, "process_silent", "gauge", "1 if the process exists but has stopped writing its trace.") \
    X(STUCK, "process_stuck", "gauge", "1 if the process is stuck, as a post-mortem judges it.") \
    X(FAULTED, "process_faulted", "gauge", "1 if a GPU of the process has had a fault.") \
    X(EXPIRY, "expiry_timestamp_seconds", "gauge", "The Unix time after which these figures are stale.") \
    X(ERRORS, "errors_total", "counter", "GPU API calls that failed.") \
    X(WAITS, "wait_seconds_total", "counter", "Time that the host's threads spent waiting for a GPU.") \
    X(OPEN_CALL, "open_call_age_seconds", "gauge", "The age of the oldest GPU API call that has not returned.") \
    X(PINNED, "pinned_memory_bytes", "gauge", "Pinned host memory that is allocated.") \
    X(MANAGED, "managed_memory_bytes", "gauge", "Managed memory that is allocated.") \
    X(STEPS, "step_duration_seconds", "histogram", "The durations of the steps of the main loop.") \
    X(STEP_MEDIAN, "step_median_seconds", "gauge", "The median duration of the latest steps.") \
    X(STEP_P90, "step_p90_seconds", "gauge", "The 90th percentile of the durations of the latest steps.") \
    X(STEP_ACTIVE, "step_active_median_seconds", "gauge", "The median of the latest steps, without the time in which the GPU waited for the host.") \
    X(STEP_EXCESS, "step_excess_seconds_total", "counter", "The time that unusually slow steps took beyond the usual.") \
    X(GPU_INFO, "gpu_info", "gauge", "The model and UUID of a GPU.") \
    X(OBSERVED, "gpu_observed_seconds_total", "counter", "Time for which the GPU was traced.") \
    X(BUSY, "gpu_busy_seconds_total", "counter", "Time for which the GPU ran work of the process. Each moment counts once.") \
    X(IDLE, "gpu_idle_seconds_total", "counter", "Time for which the GPU ran no work of the process, by cause.") \
    X(OPERATIONS, "gpu_operations_total", "counter", "Operations that the GPU ran.") \
    X(WORK, "gpu_operation_seconds_total", "counter", "The sum of the durations of operations, which may overlap.") \
    X(ESTIMATED, "gpu_estimated_seconds_total", "counter", "The part of the durations of operations that was not measured.") \
    X(KERNEL_TIME, "kernel_seconds_total", "counter", "GPU time of each of the top kernels, copies and memsets.") \
    X(KERNEL_RUNS, "kernel_runs_total", "counter", "Runs of each of the top kernels, copies and memsets.") \
    X(LINE_TIME, "line_seconds_total", "counter", "GPU time that each of the top source lines queued.") \
    X(LINE_RUNS, "line_operations_total", "counter", "Operations that each of the top source lines queued.") \
    X(COPY_BYTES, "copy_bytes_total", "counter", "Bytes that were copied.") \
    X(COLLECTIVE_CALLS, "collective_calls_total", "counter", "Calls of NCCL or RCCL that move data.") \
    X(COLLECTIVE_BYTES, "collective_bytes_total", "counter", "Bytes in the calls of NCCL or RCCL.") \
    X(MEMORY, "gpu_memory_allocated_bytes", "gauge", "Device memory that the process has allocated.") \
    X(CAPACITY, "gpu_memory_capacity_bytes", "gauge", "The size of the GPU's memory.") \
    X(TENSORS, "gpu_tensor_peak_bytes", "gauge", "The most that PyTorch's tensors have held.") \
    X(OLDEST, "gpu_oldest_operation_age_seconds", "gauge", "The time since the oldest unfinished operation could start.") \
    X(STUCK_INFO, "gpu_stuck_operation_info", "gauge", "The operation at which a GPU is stuck, and its source line.")
/* clang-format on */

enum gt_family {
#define GT_FAMILY_ID(id, ...) GT_FAMILY_##id,
    GT_FAMILIES(GT_FAMILY_ID)
#undef GT_FAMILY_ID
    GT_FAMILY_COUNT
};

const char *gt_family_name(enum gt_family family);

/* Appends `,NAME="VALUE"`. The value may hold any bytes. It becomes safe text, and a long one is
 * cut and ends with a hash of the whole. */
void gt_label_add(struct gt_builder *labels, const char *name, const char *value);

/* The samples of one file, which the format wants grouped by family. A zeroed one is empty. */
struct gt_exposition {
    struct gt_builder families[GT_FAMILY_COUNT];
    struct gt_builder shared_labels; /* those of the present process, from gt_label_add */
};

/* Adds a sample that has the shared labels, and `labels`, which are from gt_label_add or "". */
void gt_exposition_add(struct gt_exposition *exposition, enum gt_family family, const char *labels,
                       uint64_t value);

/* The same for a part of a histogram: "_bucket", "_sum" or "_count". */
void gt_exposition_add_part(struct gt_exposition *exposition, enum gt_family family,
                            const char *part, const char *labels, uint64_t value);

void gt_exposition_write(const struct gt_exposition *exposition, FILE *file);
void gt_exposition_free(struct gt_exposition *exposition);

#endif
