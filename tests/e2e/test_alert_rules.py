"""The shipped alert rules, under promtool, on made-up series that are scraped once a minute, as by
a Prometheus with default settings."""

import re

import harness
import prometheus

MINUTES = 40
FAR = 10**10


def steady(value):
    return f"{value}+0x{MINUTES}"


def growing(per_minute):
    return f"0+{per_minute}x{MINUTES}"


def changing(before, after, at=20):
    return f"{before}+0x{at - 1} {after}+0x{MINUTES - at}"


def process(rank="", run="a", name="", share=0.1, **values):
    """The series of a healthy process, with `values` in place of some."""
    labels = (f'job="node",instance="n{rank}",gpu_job="train",run="{run}",'
              f'process="{run}{rank}{name}"' + (f',rank="{rank}"' if rank != "" else ""))
    own = {"process_info": ',host="h",pid="7"', "gpu_observed_seconds_total": ',gpu="0"',
           "gpu_oldest_operation_age_seconds": ',gpu="0"',
           "gpu_busy_seconds_total": ',gpu="0",class="collective"',
           "gpu_operations_total": ',gpu="0",class="collective"'}
    healthy = dict(
        process_info=steady(1), expiry_timestamp_seconds=steady(FAR), process_stuck=steady(0),
        process_silent=steady(0), open_call_age_seconds=steady(0.1),
        gpu_oldest_operation_age_seconds=steady(0.1), gpu_observed_seconds_total=growing(60),
        gpu_busy_seconds_total=growing(60 * share),
        gpu_operations_total=growing(600 if share else 0),
        step_median_seconds=steady(0.1), step_p90_seconds=steady(0.11),
        step_active_median_seconds=steady(0.08), step_excess_seconds_total=steady(0))
    assert values.keys() <= healthy.keys()
    return {f"gtrace_{family}{{{labels}{own.get(family, '')}}}": text
            for family, text in {**healthy, **values}.items()}


HANG = dict(process_stuck=changing(0, 1), gpu_oldest_operation_age_seconds="0+0x19 30+60x20")
SLOWER = dict(step_active_median_seconds=changing(0.08, 0.12))
SPIKE = dict(step_excess_seconds_total=changing(0, 1.8))


class Rules(prometheus.TestCase):
    def check(self, processes, *expected):
        series = {name: values for each in processes for name, values in each.items()}
        prometheus.check_alerts(
            self.program("promtool"), self.directory, series, 60_000, MINUTES * 60_000,
            [(alert, "") if isinstance(alert, str) else alert for alert in expected])

    def test_the_rules_and_the_manual_agree_with_the_list_of_families(self):
        table = (harness.ROOT / "tools/export/prometheus/exposition.h").read_text()
        families = set(re.findall(r'X\(\w+, "(\w+)"', table))
        used = set(re.findall(r"\bgtrace_(\w+)", prometheus.RULES.read_text()))
        self.assertEqual(used - families, set())
        page = (harness.ROOT / "docs/prometheus.md").read_text()
        self.assertEqual({name for name in families if f"`gtrace_{name}`" not in page}, set())

    def test_healthy_jobs(self):
        self.check([process(), process(name="twin"), process(0, "b", share=0.3),
                    process(1, "b", share=0.25), process(0, "c", share=0.02),
                    process(1, "c", share=0.1),
                    # A rank without collectives is no part of the others' loop.
                    process(2, "b", share=0)])

    def test_a_server_whose_requests_thin_out_or_stop(self):
        self.check([
            process(name="random", step_median_seconds=changing(0.1, 0.4),
                    step_p90_seconds=changing(0.11, 1.3)),
            process(name="health_checks", step_median_seconds=changing(0.1, 5),
                    step_p90_seconds=changing(0.11, 5)),
            process(name="idle", **{f"step_{name}_seconds": "0.1+0x19 stale"
                                    for name in ("median", "p90", "active_median")})])

    def test_a_hang(self):
        self.check([process(0, **HANG), process(1)], ("GtraceJobHung", "0"))
        self.check([process(process_stuck=changing(0, 1), open_call_age_seconds="0+0x19 30+60x20")],
                   "GtraceJobHung")

    def test_a_long_wait_for_a_queue_that_advances_is_no_hang(self):
        self.check([process(open_call_age_seconds=growing(60))])

    def test_a_stopped_process(self):
        self.check([process(process_silent=changing(0, 1))], "GtraceJobSilent")

    def test_a_straggler(self):
        self.check([process(0, share=0.4), process(1, share=0.05)], ("GtraceStraggler", "1"))
        self.check([process(rank, share=0.05 if rank == 5 else 0.3) for rank in range(8)],
                   ("GtraceStraggler", "5"))

    def test_the_rank_that_a_hung_job_waits_for_is_no_straggler(self):
        self.check([process(0, **HANG, gpu_busy_seconds_total="0+6x19 174+60x20"), process(1)],
                   ("GtraceJobHung", "0"))

    def test_a_slower_step(self):
        self.check([process(**SLOWER)], "GtraceStepSlower")
        self.check([process(step_median_seconds=changing(0.1, 0.2),
                            step_p90_seconds=changing(0.11, 0.21))], "GtraceStepSlower")

    def test_an_incident_between_two_scrapes(self):
        self.check([process(**SPIKE)], "GtraceStepSpike")

    def test_slow_steps_are_no_news_once_they_are_usual(self):
        # The alert's first firing, when there was no history, is more than a day ago by the end.
        series = process(step_excess_seconds_total="0+2x1500", process_info="1+0x1500",
                         expiry_timestamp_seconds=f"{FAR}+0x1500")
        prometheus.check_alerts(self.program("promtool"), self.directory, series, 60_000,
                                1500 * 60_000, [])

    def test_the_file_of_a_killed_exporter_fires_no_alert_on_the_job(self):
        stale = dict(expiry_timestamp_seconds=steady(0))
        self.check([process(**stale, **HANG), process(name="b", **stale, **SLOWER, **SPIKE),
                    process(name="c", **stale, process_silent=steady(1)),
                    process(0, "b", share=0.4, **stale), process(1, "b", share=0.05, **stale)],
                   "GtraceExportStale")
