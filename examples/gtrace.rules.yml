# Prometheus's alert rules for the metrics of `gtrace export -t prometheus`. Name this file under
# rule_files in prometheus.yml. ../docs/prometheus.md explains each alert.
groups:
  - name: gtrace
    rules:
      # The running processes whose figures were fresh when they were scraped. Every alert on a job
      # is joined with this, so that the file of an exporter that was killed fires none of them.
      - record: gtrace:process:live
        expr: >
          gtrace_process_info
          and on (instance, process)
          gtrace_expiry_timestamp_seconds > timestamp(gtrace_expiry_timestamp_seconds)

      - alert: GtraceExportStale
        expr: >
          count by (instance, gpu_job) (
            gtrace_expiry_timestamp_seconds <= timestamp(gtrace_expiry_timestamp_seconds))
        labels:
          severity: warning
        annotations:
          summary: "gtrace's figures for {{ $labels.gpu_job }} on {{ $labels.instance }} are stale"
          description: "Start gtrace export again, or remove its file."

      - alert: GtraceJobHung
        expr: >
          (
            max without (gpu) (gtrace_gpu_oldest_operation_age_seconds > 60)
            or gtrace_open_call_age_seconds > 60
          )
          * (gtrace_process_stuck == 1)
          * on (instance, process) group_left (host, pid) gtrace:process:live
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.gpu_job }} has been stuck for {{ $value | humanizeDuration }}"
          description: >-
            The process is {{ $labels.pid }} on {{ $labels.host }}. gtrace stats on the job's traces
            names the operation, its line and the rank to look at.

      # A process that was stopped, as by SIGSTOP or a debugger, records no ages.
      - alert: GtraceJobSilent
        expr: >
          (gtrace_process_silent == 1)
          * on (instance, process) group_left (host, pid) gtrace:process:live
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.gpu_job }} has stopped writing its trace"
          description: "The process is {{ $labels.pid }} on {{ $labels.host }}. It still exists."

      # The share of its time in which a rank's GPU ran nothing but collectives. Most of that is
      # waiting for the others, so the rank that comes last has the smallest share.
      - record: gtrace:collective_share:ratio_rate5m
        expr: >
          rate(gtrace_gpu_busy_seconds_total{class="collective", rank!=""}[5m])
          / ignoring (class) (rate(gtrace_gpu_observed_seconds_total[5m]) > 0)
          * on (instance, process) group_left (host, pid) gtrace:process:live
          and on (instance, process, gpu) rate(gtrace_gpu_operations_total{class="collective"}[5m]) > 0

      - record: gtrace:collective_share:usual
        expr: quantile by (gpu_job, run) (0.75, gtrace:collective_share:ratio_rate5m)

      - alert: GtraceStraggler
        expr: >
          gtrace:collective_share:usual - on (gpu_job, run) group_right ()
          (
            gtrace:collective_share:ratio_rate5m
            < on (gpu_job, run) group_left () gtrace:collective_share:usual / 2
          ) > 0.15
          unless on (gpu_job, run) (gtrace_process_stuck == 1 or gtrace_process_silent == 1)
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "The other ranks of {{ $labels.gpu_job }} wait for rank {{ $labels.rank }}"
          description: >-
            That costs them {{ $value | humanizePercentage }} of their time. The process is
            {{ $labels.pid }} on {{ $labels.host }}. gtrace analyze --last 1m on the job's traces
            says why it is late.

      # A step that is slower on the GPU always counts. A longer pause between steps counts only in
      # a loop that keeps an even pace, and only up to a point: a server that waits for requests is
      # not slow.
      - alert: GtraceStepSlower
        expr: >
          (
            gtrace_step_active_median_seconds
              / (quantile_over_time(0.25, gtrace_step_active_median_seconds[1h]) > 0) > 1.3
            or (
              gtrace_step_median_seconds
                / quantile_over_time(0.25, gtrace_step_median_seconds[1h]) > 1.3 < 10
              and gtrace_step_p90_seconds < 1.5 * gtrace_step_median_seconds
            )
          )
          * on (instance, process) group_left (host, pid) gtrace:process:live
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "The steps of {{ $labels.gpu_job }} take {{ $value | printf \"%.1f\" }} times as long as before"
          description: >-
            The process is {{ $labels.pid }} on {{ $labels.host }}. gtrace analyze --last 1m on the
            job's traces says where the time goes.

      # A counter holds an incident however short it was, so no scrape needs to fall within it.
      - record: gtrace:step_excess_seconds:growth3m
        expr: gtrace_step_excess_seconds_total - min_over_time(gtrace_step_excess_seconds_total[3m])

      # Slow steps that come regularly, such as those with a checkpoint, fire this only once.
      - alert: GtraceStepSpike
        expr: >
          (
            gtrace:step_excess_seconds:growth3m > 1
            unless gtrace:step_excess_seconds:growth3m
              < 2 * max_over_time(gtrace:step_excess_seconds:growth3m[1h] offset 3m)
          )
          * on (instance, process) group_left (host, pid) gtrace:process:live
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.gpu_job }} lost {{ $value | humanizeDuration }} in unusually slow steps"
          description: >-
            The process is {{ $labels.pid }} on {{ $labels.host }}. gtrace save --last 5m on the
            job's traces keeps the incident, and gtrace analyze explains it.
