"""What the reports make of a trace that `gtrace control` has changed, on the virtual clock."""

import re

import control_window
import harness
import hip
import tracing
from controlling import ANNOTATE, CONTROLLED

MARKER = f"alloc={control_window.MARKER_BYTES}"
LONG_NS = 600000 + tracing.ADDED_NS
STEP_NS = 971000


class Reports(tracing.TracedCase):
    virtual_time = True

    def record(self, name, script, timing="sampled", **env):
        path = self.directory / name / "run.gtrace"
        path.parent.mkdir()
        self.run_traced("sh", "-c", 'cd "$0" && exec "$@"', path.parent, CONTROLLED,
                        *script.split(),
                        env={"GTRACE_OUTPUT": path, "GTRACE_TIMING": timing,
                             "GTRACE_TEST_TOOL": harness.GTRACE, **env})
        return tracing.Trace(path)

    def row(self, trace, kernel, report="cuda_gpu_kern_sum", column="Name"):
        row, = (row for row in harness.report(trace.path, report) if row[column] == kernel)
        return row

    def true_total_ns(self, kernel):
        return sum(tracing.length(item) + tracing.ADDED_NS
                   for item in self.items() if item.name == kernel)

    def test_a_window_gives_the_tables_of_a_fully_timed_run(self):
        for name, work, env in [
            ("plain", "steps=50 chains=20 burst=200", {}),
            ("one queue", "steps=50 chains=20", {"CUDA_DEVICE_MAX_CONNECTIONS": 1}),
        ]:
            with self.subTest(name):
                middle = f"{MARKER} {work} free sleep=2"
                sampled = self.record(name, f"steps=50 control=--timing=events {middle} "
                                            f"control=--reset {work}", **env)
                timed = self.record(f"{name} timed", f"steps=50 sleep=80 {middle} sleep=80 {work}",
                                    "events", **env)
                control_window.check(self, sampled.path, timed.path, share=0,
                                     margin_ns=tracing.MARGIN_NS)

    def test_graphs_are_sampled_at_each_parts_rate(self):
        trace = self.record("run", "graphs=600 control=--timing=events graphs=600 "
                                   "control=--timing=off graphs=200 control=--reset graphs=600")
        sampled = [graph["node_timing"] == 4 for graph in trace.of_type("graph")]
        self.assertIn(True, sampled[600:648])
        self.assertIn(sum(sampled[600:1200]), range(12, 38))
        self.assertEqual(sum(sampled[1200:1400]), 0)
        self.assertIn(sum(sampled[1400:]), range(3, 11))
        self.assertAlmostEqual(int(self.row(trace, "spin_long")["Total Time (ns)"]),
                               self.true_total_ns("spin_long"), delta=0.005 * 2000 * LONG_NS)

    def test_a_windows_samples_of_a_graph_count_only_for_its_launches(self):
        trace = self.record("run", "graphs=3000 control=--timing=events slow=2 graphs=1500")
        row = self.row(trace, "spin_long")
        self.assertAlmostEqual(float(row["Med (ns)"]), LONG_NS, delta=5000)
        self.assertAlmostEqual(float(row["StdDev (ns)"]), 600000 * (2 / 9) ** 0.5, delta=10000)

    def test_a_window_in_a_job_that_started_without_timing(self):
        trace = self.record("run", "steps=200 control=--timing=events steps=200 sleep=1 "
                                   "control=--reset", "off")
        option = control_window.noted_filter(trace.path)
        row, = (row for row in control_window.rows(trace.path, "cuda_gpu_kern_sum", option)
                if row["Name"] == "spin_long")
        self.assertEqual(row["Instances"], "200")
        self.assertAlmostEqual(float(row["Avg (ns)"]), LONG_NS, delta=2000)
        for period, is_judged in ([option], True), ([], False):
            analysis = harness.run([harness.GTRACE, "analyze", *period, trace.path]).stdout
            self.assertEqual("Timing was off" not in analysis, is_judged)

    def test_a_change_lasts_its_time_and_the_note_says_when(self):
        trace = self.record("run", "steps=5 control=--timing=events,-b,all,--for=300ms sleep=400 "
                                   "control=--pause,--for=2s sleep=2100 steps=5")
        begins, ends, pauses, resumes = (mode["host_ns"] - trace.process["origin_ns"]
                                         for mode in trace.of_type("mode"))
        self.assertAlmostEqual(ends - begins, 300e6, delta=1000)
        self.assertAlmostEqual(resumes - pauses, 2e9, delta=1000)
        found = re.search(r"changed while it ran: --timing=events --backtrace=all from (\S+)s to "
                          r"(\S+)s; paused from (\S+)s to (\S+)s \(.*--filter-time=\1s/\2s\)",
                          trace.notes())
        for text, time_ns in zip(found.groups(), (begins, ends, pauses, resumes)):
            self.assertAlmostEqual(float(text), time_ns / 1e9, delta=0.001)

    def test_an_incident_in_a_window_does_not_distort_the_rest(self):
        trace = self.record("run", "steps=1000 control=--timing=events slow=2 steps=200 "
                                   "control=--reset slow=1 steps=1000")
        row = self.row(trace, "spin_long")
        self.assertAlmostEqual(int(row["Total Time (ns)"]), self.true_total_ns("spin_long"),
                               delta=0.001 * 2400 * LONG_NS)
        self.assertAlmostEqual(float(row["Med (ns)"]), LONG_NS, delta=tracing.MARGIN_NS)
        self.assertAlmostEqual(float(row["StdDev (ns)"]), 600000 * (1 / 11 * 10 / 11) ** 0.5,
                               delta=5000)
        self.assertAlmostEqual(int(row["Max (ns)"]), LONG_NS + 600000, delta=tracing.MARGIN_NS)
        launches = self.row(trace, "spin_long", "cuda_kern_exec_sum", "Kernel Name")
        self.assertLess(float(launches["TAvg (ns)"]), LONG_NS + 200000)
        slow = [step["Difference"] for step in harness.report(trace.path, "steps")][1100]
        self.assertRegex(slow, "more in kernels; recorded with --timing=events$")

    def test_a_lasting_change_in_a_long_window_carries_over(self):
        trace = self.record("run", "steps=1600 control=--timing=events slow=2 steps=2100 "
                                   "control=--reset steps=100")
        self.assertAlmostEqual(int(self.row(trace, "spin_long")["Total Time (ns)"]),
                               self.true_total_ns("spin_long"), delta=5 * LONG_NS)

    def test_sampling_for_a_while_in_a_fully_timed_run(self):
        trace = self.record("run", "steps=100 control=--timing=sampled slow=2 steps=1000 "
                                   "control=--timing=off steps=10 control=--reset slow=1 steps=100",
                            "events")
        row = self.row(trace, "spin_long")
        self.assertAlmostEqual(int(row["Total Time (ns)"]), self.true_total_ns("spin_long"),
                               delta=12 * LONG_NS)
        self.assertAlmostEqual(float(row["Med (ns)"]), LONG_NS + 600000, delta=tracing.MARGIN_NS)
        self.assertIn("40 untimed operations: timing was off; totals have estimates", trace.notes())

    def test_a_pause_is_neither_idle_time_nor_a_slow_step(self):
        # The pauses begin and end at different points of a step.
        pauses = " ".join(f"later=--pause,--for={500000 + 330 * i}us steps=700" for i in range(3))
        for timing, start in [("events", ""), ("sampled", ""), ("stamps", ANNOTATE)]:
            with self.subTest(timing):
                trace = self.record(timing, f"{start} steps=20 {pauses}", timing)
                self.assertEqual([window["opened"] for window in trace.of_type("window")],
                                 [0, 1] * 3)
                self.assertEqual(bool(trace.of_type("annotation")),
                                 bool(start) and hip.has_back_end("hip"))
                steps = harness.report(trace.path, "steps")
                self.assertLess(max(int(step["Time (ns)"]) for step in steps), 1.01 * STEP_NS)
                steady = [step for step in steps[1:] if step["Phase"] == "steady"]
                self.assertEqual({step["Launches"] for step in steady}, {"3"})
                self.assertLess(max(int(step["Time (ns)"]) for step in steady), 1.01 * STEP_NS)
                self.assertGreater(min(int(step["Time (ns)"]) for step in steady), 0.99 * STEP_NS)
                self.assertGreater(len(steady), len(steps) - 9)
                analysis = harness.run([harness.GTRACE, "analyze", trace.path]).stdout
                self.assertNotIn("slowest steps", analysis)
                for rule in ("gpu_gaps:gap=5", "gpu_time_util:threshold=60"):
                    self.assertEqual(harness.parse_csv(harness.run(
                        [harness.GTRACE, "analyze", "-r", rule, "-f", "csv", trace.path]).stdout),
                        [], rule)
                sync, = harness.report(trace.path, "syncs")
                idle, = (value for column, value in sync.items() if "Idle" in column)
                self.assertLess(int(idle), 0.3 * STEP_NS * len(steps))

    def test_top_and_prometheus_leave_a_pause_out_of_their_shares(self):
        trace = self.record("run", "steps=1000 control=--pause sleep=3000 control=--resume "
                                   "steps=1000", "events")
        frame = harness.run([harness.GTRACE, "top", "--once", trace.path]).stdout
        self.assertRegex(frame, r"Busy +7\d%")
        self.assertRegex(frame, r"Kern/s +(2\.9|3\.0)\dk")
        self.assertRegex(frame, r"(5[89]|6[01])\.\d% .* spin_long")
        metrics = harness.run([harness.GTRACE, "export", "-t", "prometheus", "-o", "-",
                               trace.path]).stdout
        for name, seconds in ("observed", 2.03), ("idle", 0.49):
            values = re.findall(rf"(?m)^gtrace_gpu_{name}_seconds_total.* (\S+)$", metrics)
            self.assertAlmostEqual(sum(map(float, values)), seconds, delta=0.1)

    def test_a_change_outlives_the_segment_that_recorded_it(self):
        trace = self.record("run", "steps=5 control=--timing=all,--for=forever "
                                   "control=--timing=events,--for=forever flood=40000",
                            GTRACE_MAX_SIZE="256K")
        self.assertGreater(trace.state["first_frame"], 0)
        self.assertEqual({mode["timing_mode"] for mode in trace.of_type("mode")}, {0})
        self.assertRegex(trace.notes(), r"changed while it ran: --timing=events from \S+ on")

    def test_diff_does_not_gate_on_steps_that_were_timed_differently(self):
        plain = self.record("plain", "steps=200")
        changed = self.record("changed", "steps=100 later=--timing=events steps=100")
        result = harness.run([harness.GTRACE, "diff", "--fail-step-above=5", plain.path,
                              changed.path], status=1)
        self.assertIn("different values of --timing", result.stderr)
