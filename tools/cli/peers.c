#include "tools/cli/peers.h"

/* The options of `nsys profile` from 2019 to 2026, on every platform. */
const struct gt_peer gt_nsys_profile = {
    .command = "record",
    .with_values =
        "sample,s=none cpuctxsw=none accelerator-trace=none after-collection-start "
        "after-report-ready "
        "cpu-cluster-events=none cpu-core-events=none cpu-core-metrics=none cpu-metrics "
        "cpu-socket-events=none cpu-socket-metrics=none cuda-flush-interval "
        "cuda-trace-scope=process-tree cudabacktrace-threshold dask=none debug-symbols "
        "duration-frames enable etw-provider event-sample=none event-sampling-frequency "
        "event-sampling-interval event-sampling-multiplex-interval ftrace gds-libs-path "
        "gpu-metrics-device=none gpu-metrics-devices=none gpu-metrics-frequency gpu-metrics-set "
        "gpu-video-device=none gpu-video-devices=none hotkey-capture ib-net-info-devices "
        "ib-net-info-files ib-net-info-output ib-switch-congestion-device "
        "ib-switch-congestion-devices ib-switch-congestion-nic-device ib-switch-congestion-percent "
        "ib-switch-congestion-threshold-high ib-switch-metrics-device ib-switch-metrics-devices "
        "ib-switch-metrics-nic-device mpi-impl nccl-trace=none "
        "os-events osrt-backtrace-depth osrt-backtrace-stack-size "
        "osrt-backtrace-threshold osrt-threshold process-scope=process-tree python-functions-trace "
        "python-nvtx-annotations python-sampling-frequency pytorch=none qnx-kernel-events "
        "qnx-kernel-events-mode samples-per-backtrace sampling-frequency sampling-period "
        "sampling-trigger soc-metrics-frequency soc-metrics-set start-frame-index "
        "xhv-trace xhv-trace-events xhv-vm-symbols",
    .switches =
        "auto-report-name=false clock-frequency-changes=false cuda-memory-usage=true "
        "cuda-trace-all-apis=false cuda-um-cpu-page-faults=false cuda-um-gpu-page-faults=false "
        "discard-environment=true dx-force-declare-adapter-removal-support=false "
        "dx12-wait-calls=false flush-on-cudaprofilerstop=true ftrace-keep-user-config=false "
        "gpuctxsw=false inherit-environment,n=true injection-use-detours=true isr=false "
        "opengl-gpu-workload=false osrt-file-access=false python-sampling=false "
        "resolve-symbols=false "
        "retain-etw-files=false show-output,w=true soc-metrics=false "
        "stop-on-exit,x=true vsync=false wddm-additional-events=false wddm-backtraces=false "
        "wddm-memory-trace=false",
    .with_optional_values =
        "cuda-event-trace=false cudabacktrace=none dx12-gpu-workload=none gds-metrics=false "
        "nic-metrics=none storage-metrics=false syscall=none "
        "vulkan-gpu-workload=none",
    .optional_values =
        "true false none auto all kernel memory sync other cuda individual batch lf hf driver "
        "process-tree pid-namespace",
};

/* The options of ncu. */
const struct gt_peer gt_ncu = {
    .command = "metrics",
    .with_values =
        "import-source=no import-sass=no source-folders clock-control=none cache-control=none "
        "pipeline-boost-state=dynamic replay-mode=kernel app-replay-buffer app-replay-match "
        "app-replay-mode graph-profiling filter-mode=global "
        "launch-skip-before-match=0 target-processes-filter nvtx-include nvtx-exclude range-filter "
        "call-stack-type=native apply-rules=no rule section-folder section-folder-recursive "
        "config-file=no config-file-path mode=launch-and-attach kill=no check-exit-code "
        "print-summary=none print-details=header print-source print-metric-name=label "
        "print-metric-instances=none pm-sampling-interval warp-sampling-interval sampling-interval",
    .switches =
        "nvtx=false call-stack=true forward-signals=true disable-extra-suffixes=true verbose=false "
        "open-in-ui=false print-fp=false print-rule-details=false",
    .filters = "filter-mode launch-skip-before-match target-processes-filter nvtx-include "
               "nvtx-exclude range-filter",
    .own_filters = "-k, -s, -c, --devices or --profile-from-start off",
};

/* The options of nvprof. */
const struct gt_peer gt_nvprof = {
    .command = "nvprof",
    .with_values =
        "aggregate-mode annotate-mpi=off concurrent-kernels=on context-name "
        "continuous-sampling-interval cpu-profiling=off cpu-profiling-explain-ccff "
        "cpu-profiling-frequency cpu-profiling-max-depth cpu-profiling-mode "
        "cpu-profiling-percentage-threshold cpu-profiling-scope cpu-profiling-show-ccff "
        "cpu-profiling-show-library cpu-profiling-thread-mode cpu-profiling-unwind-stack "
        "cpu-thread-tracing=off device-buffer-size device-cdp-buffer-size devices=all "
        "event-collection-mode events,e kernel-latency-timestamps=off kernels metrics,m "
        "openacc-profiling=off openacc-summary-mode openmp-profiling=off pc-sampling-period "
        "process-name profiling-semaphore-pool-size replay-mode skip-kernel-replay-save-restore "
        "source-level-analysis,a stream-name system-profiling=off timeout,t "
        "track-memory-allocations=on unified-memory-profiling=off",
    .switches =
        "analysis-metrics=false dependency-analysis=false print-dependency-analysis-trace=false "
        "print-nvlink-topology=false print-openacc-constructs=false print-openacc-summary=false "
        "print-openacc-trace=false print-openmp-summary=false print-pci-topology=false "
        "profile-all-processes=false profile-child-processes=true query-events=false "
        "query-metrics=false",
};

/* The options of rocprofv3. */
const struct gt_peer gt_rocprofv3 = {
    .command = "rocprofv3",
    .with_values =
        "agent-index,A att-activity att-buffer-size att-library-path att-perfcounter-ctrl "
        "att-perfcounters att-shader-engine-mask att-simd-select att-target-cu collection-period,P "
        "collection-period-unit extra-counters,E input,i kernel-exclude-regex kernel-include-regex "
        "kernel-iteration-range log-level minimum-output-data pc-sampling-interval "
        "pc-sampling-method "
        "pc-sampling-unit perfetto-backend=inprocess perfetto-buffer-fill-policy "
        "perfetto-buffer-size "
        "perfetto-shmem-size-hint pmc preload rocm-root summary-groups summary-units,u=nsec",
    .switches =
        "advanced-thread-trace=false att=false att-serialize-all=false "
        "disable-signal-handlers=true "
        "group-by-queue=false hip-compiler-trace=false hsa-amd-trace=false hsa-core-trace=false "
        "hsa-finalizer-trace=false hsa-image-trace=false hsa-trace=false kernel-rename=false "
        "kokkos-trace=false list-avail,L=false marker-trace=false memory-allocation-trace=false "
        "output-config=false pc-sampling-beta-enabled=false rccl-trace=false rocdecode-trace=false "
        "rocjpeg-trace=false scratch-memory-trace=false selected-regions=false",
    .filters = "collection-period selected-regions",
    .own_filters = "gtrace record with --delay, --duration or --capture-range",
};
