"""The reports `lines`, `operators` and `syncs`: on a C program whose times are known, on made-up
Python traces, and on stored traces of a real GPU."""

import json
import re

import faults
import harness
import tracing
from crafted_python import PythonCraft
from crafting import COPY, DEVICE, FREE, GRAPH, ORIGIN_NS, PAGEABLE, PINNED, SYNC, us
from harness import GTRACE

SOURCE = (harness.ROOT / "tests/e2e/programs/lines.c").read_text().splitlines()
STORE = harness.ROOT / "tests/traces/faults"
ROUNDS, MANY_ROUNDS = 20, 2000
STARTS_IN_CALL = 2


def table(report, *words):
    """The rows of a report, with times in microseconds and without the units in the headings."""
    result = harness.run([GTRACE, "stats", "-r", report, "-f", "json:time=us:nohdrunit", *words])
    return json.loads(result.stdout)


def total(rows, column):
    return sum(row[column] or 0 for row in rows)


def by_comment(rows):
    """Keys the rows by the comments on their lines of lines.c."""
    named = {}
    for row in rows:
        line = re.search(r"lines\.c:(\d+) ", row["Site"])
        comment = line and re.search(r"/\* (.*) \*/$", SOURCE[int(line[1]) - 1])
        if comment:
            assert comment[1] not in named, rows
            named[comment[1]] = row
    return named


class Native(tracing.TracedCase):
    virtual_time = True

    def record(self, scenario, **env):
        self.path = self.trace(tracing.PROGRAMS / "lines", scenario, env=env).path

    def rows(self, report, *words):
        return by_comment(table(report, *words, self.path))

    def text(self, report):
        return harness.run([GTRACE, "stats", "-r", report, self.path])

    def assert_near(self, got, expected, share=0.02):
        self.assertAlmostEqual(got, expected, delta=share * expected)

    def assert_totals_agree(self, *words):
        lines, summary = (table(name, *words, self.path) for name in ("lines", "cuda_gpu_sum"))
        self.assertAlmostEqual(total(lines, "GPU Time"), total(summary, "Total Time"), places=2)
        self.assertEqual(total(lines, "Launches"),
                         total(table("cuda_gpu_kern_sum", *words, self.path), "Instances"))

    def test_each_line_has_its_time_launches_and_waits(self):
        self.record("waits", GTRACE_BACKTRACE="all")
        rows = self.rows("lines")
        for launch, wait, each_us in (("first", "fetch", 1000), ("second", "sync", 2000),
                                      ("third", "copy", 3000), ("fourth", "free", 4000)):
            self.assertEqual((rows[launch]["Launches"], rows[wait]["Launches"]), (ROUNDS, 0))
            self.assert_near(rows[launch]["GPU Time"], ROUNDS * each_us)
            self.assertEqual(rows[launch]["Host Blocked"], 0)
            self.assert_near(rows[wait]["Host Blocked"], ROUNDS * each_us, 0.1)
        self.assertEqual(list(rows)[:4], ["fourth", "third", "second", "first"])
        self.assertEqual(list(rows["first"])[-1], "Site")
        self.assertNotIn("backtrace", self.text("lines").stderr)
        self.assert_totals_agree()

    def test_each_kind_of_wait_has_its_count_and_the_idle_time_after_it(self):
        self.record("waits")
        rows = self.rows("syncs")
        self.assertEqual([(name, row["Call"], row["Count"]) for name, row in rows.items()],
                         [("free", "cuMemFree", ROUNDS), ("copy", "cuMemcpyDtoH", ROUNDS),
                          ("sync", "cuStreamSynchronize", ROUNDS),
                          ("fetch", "cuMemcpyDtoHAsync", ROUNDS)])
        lines = self.rows("lines")
        for name, idle_us in ("fetch", 300), ("sync", 500), ("copy", 700), ("free", 900):
            self.assertAlmostEqual(rows[name]["GPU Idle After"] / ROUNDS, idle_us, delta=15)
            self.assertEqual(rows[name]["Wait"], lines[name]["Host Blocked"])
            self.assert_near(rows[name]["Max Wait"], rows[name]["Wait"] / ROUNDS)
        self.assertEqual(self.rows("transfers")["copy"]["Host Blocked"], rows["copy"]["Wait"])
        self.assertEqual(list(rows["copy"])[-1], "Site")
        self.assertNotIn("~", self.text("syncs").stdout)

    def test_idle_time_goes_to_the_longest_wait_since_the_last_real_work(self):
        for mode in "events", "off":
            self.record("uploads", GTRACE_TIMING=mode)
            rows = self.rows("syncs")
            for name, idle_us in ("result", 300), ("value", 0), ("small", 500), ("large", 700):
                with self.subTest(f"{name} with {mode}"):
                    self.assertEqual(rows[name]["Count"], ROUNDS)
                    self.assertAlmostEqual(rows[name]["GPU Idle After"] / ROUNDS, idle_us, delta=25)

    def test_two_fetches_on_one_line_are_two_waits(self):
        self.record("pinned_fetches")
        [row] = table("syncs", self.path)
        self.assertEqual((row["Call"], row["Count"]), ("cuStreamSynchronize", 2 * ROUNDS))

    def test_a_wait_that_leaves_work_queued_has_no_idle_time(self):
        self.record("pipeline")
        row = self.rows("syncs")["event"]
        self.assertEqual((row["Count"], row["GPU Idle After"]), (ROUNDS, 0))

    def test_a_wait_has_the_idle_time_of_its_own_gpu(self):
        self.record("two_gpus", GTSIM_DEVICES=2)
        rows = self.rows("syncs")
        self.assert_near(rows["gpu 0"]["GPU Idle After"], ROUNDS * 1300)
        self.assert_near(rows["gpu 1"]["GPU Idle After"], ROUNDS * 300, 0.05)

    def test_a_blocking_launch_is_a_wait(self):
        self.record("in_turns", CUDA_LAUNCH_BLOCKING=1)
        rows, lines = self.rows("syncs"), self.rows("lines")
        for name in "long turn", "short turn":
            self.assertEqual((rows[name]["Count"], lines[name]["Launches"]), (MANY_ROUNDS,) * 2)
            self.assertEqual(rows[name]["Wait"], lines[name]["Host Blocked"])
        self.assert_near(rows["long turn"]["Wait"], MANY_ROUNDS * 90, 0.2)

    def test_a_kernel_on_two_lines_is_divided_and_marked(self):
        for scenario, times_us in (("in_turns", {"long turn": 90, "short turn": 10}),
                                   ("in_turns_with_waits", {"after the wait": 100,
                                                            "before the wait": 200})):
            with self.subTest(scenario):
                self.record(scenario)
                rows = self.rows("lines")
                for name, each_us in times_us.items():
                    self.assert_near(rows[name]["Launches"], MANY_ROUNDS, 0.1)
                    self.assert_near(rows[name]["GPU Time"], MANY_ROUNDS * each_us, 0.15)
                result = self.text("lines")
                self.assertEqual(len(re.findall(r" ~\d{4} ", result.stdout)), 2, result.stdout)
                self.assertRegex(result.stderr, "several lines.*--backtrace=all")
                self.assert_totals_agree()

    def test_a_warm_up_keeps_only_its_own_launch(self):
        self.record("after_warm_up")
        self.assertEqual({name: row["Launches"] for name, row in self.rows("lines").items()},
                         {"warm-up": 1, "warm": MANY_ROUNDS, "alone": MANY_ROUNDS})

    def test_filters_keep_the_lines_of_stacks_that_they_drop(self):
        self.record("after_warm_up")
        starts = [row["Start (ns)"] for row in harness.report(self.path, "cuda_gpu_trace")]
        period = ["--filter-time", f"{starts[-6]}ns/"]
        self.assertEqual(set(self.rows("lines", *period)), {"warm", "alone"})
        self.assertNotIn("unknown", [row["Site"] for row in table("lines", *period, self.path)])
        self.assert_totals_agree(*period)
        [row] = table("lines", "-k", "second", self.path)
        self.assertEqual(by_comment([row])["alone"]["Launches"], MANY_ROUNDS)

    def test_a_sampled_trace_has_estimates(self):
        self.record("in_turns_with_waits", GTRACE_TIMING="sampled")
        self.assert_totals_agree()
        self.assertEqual(total(table("syncs", self.path), "Count"), MANY_ROUNDS)
        self.assertRegex(self.text("syncs").stdout, r" ~\d+ +cuCtxSynchronize")

    def test_idle_time_is_estimated_where_work_was_not_timed(self):
        self.record("waits", GTRACE_TIMING="off")
        rows = self.rows("syncs")
        for name, idle_us in ("fetch", 300), ("sync", 500), ("copy", 700), ("free", 900):
            self.assertAlmostEqual(rows[name]["GPU Idle After"] / ROUNDS, idle_us, delta=15)

    def test_without_times_launches_are_still_counted(self):
        self.record("after_warm_up", GTRACE_TIMING="off")
        row = self.rows("lines")["alone"]
        self.assertEqual((row["Launches"], row["GPU Time"]), (MANY_ROUNDS, None))

    def test_a_graph_counts_once_in_every_mode(self):
        for mode in "graph", "node":
            with self.subTest(mode):
                self.record("graph", GTRACE_CUDA_GRAPH_TRACE=mode)
                rows = table("lines", self.path)
                self.assertEqual(total(rows, "Launches"), 2 * MANY_ROUNDS)
                self.assert_near(total(rows, "GPU Time"), 300 * MANY_ROUNDS, 0.05)
                self.assertNotIn("unknown", [row["Site"] for row in rows])
                [wait] = table("syncs", self.path)
                self.assert_near(wait["GPU Idle After"], 400 * MANY_ROUNDS, 0.05)


def line(number):
    return [("/app/train.py", number, "step")]


class Python(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.craft = PythonCraft()
        self.now_us = 0

    def launch(self, duration_us, thread=0, kernel="kernel", **origin):
        self.now_us += 1000
        self.craft.launch_from(self.craft.origin(**origin), us(self.now_us),
                               us(self.now_us + 3 + duration_us), kernel, thread)

    def copy(self, origin, kinds, duration_us):
        self.now_us += 1000
        call = self.craft.call(us(self.now_us), "cudaMemcpyAsync", COPY, origin=origin,
                               duration_ns=us(duration_us))
        self.craft.add("work", call=call, stream=self.craft.stream, operations=1,
                       flags=STARTS_IN_CALL)
        self.craft.add("copy", call=call, bytes=4, from_kind=kinds[0], to_kind=kinds[1])
        self.craft.add("mark", call=call, gpu_ns=us(self.now_us + duration_us - 1))

    def sync(self, origin, duration_us):
        self.now_us += 100
        self.craft.add("sync", stream=self.craft.stream, call=self.craft.call(
            us(self.now_us), "cudaStreamSynchronize", SYNC, origin=origin,
            duration_ns=us(duration_us)))

    def write(self):
        self.craft.anchor(us(self.now_us + 1000))
        return self.craft.write(self.directory / "a.gtrace", us(self.now_us + 1000))

    def train(self):
        backward = dict(thread=self.craft.define("thread", tid=101, name="autograd"),
                        backward=line(30))
        for _ in range(2):
            self.launch(100, python=line(10), operator="aten::mm", kernel="gemm")
            self.launch(10, python=line(20), operator="aten::relu")
            self.launch(1, python=line(30), operator="aten::fill_")
            self.launch(20, forward=line(20), node="MyReluBackward", **backward)
            self.launch(200, forward=line(10), operator="aten::mm", node="MmBackward0",
                        kernel="gemm", **backward)
            self.launch(400, forward=line(10), operator="aten::mm", node="AddmmBackward0",
                        kernel="gemm", **backward)
            self.launch(5, operator="aten::add_", node="AccumulateGrad", **backward)
            self.launch(3, python=line(40))
        return self.write()

    def cells(self, rows, *columns):
        return [tuple(round(row[name]) if isinstance(row[name], float) else row[name]
                      for name in columns) for row in rows]

    def test_backward_time_counts_at_its_forward_line_and_beside_the_call_of_backward(self):
        rows = table("lines", self.train())
        self.assertEqual(
            self.cells(rows, "Site", "GPU Time", "Forward", "Backward", "Backward Pass",
                       "Launches"),
            [("train.py:10 (step)", 1400, 200, 1200, 0, 6),
             ("train.py:20 (step)", 60, 20, 40, 0, 4),
             ("train.py:30 (step)", 12, 2, 10, 1250, 4),
             ("train.py:40 (step)", 6, 6, 0, 0, 2)])

    def test_an_operator_has_both_directions_and_its_nodes(self):
        rows = table("operators", self.train())
        self.assertEqual(
            self.cells(rows, "Operator", "GPU Time", "Forward", "Backward", "Launches", "Nodes"),
            [("aten::mm", 1400, 200, 1200, 6, "AddmmBackward0, MmBackward0"),
             ("MyReluBackward", 40, 0, 40, 2, "MyReluBackward"),
             ("aten::relu", 20, 20, 0, 2, None), ("aten::add_", 10, 0, 10, 2, "AccumulateGrad"),
             ("[no operator]", 6, 6, 0, 2, None), ("aten::fill_", 2, 2, 0, 2, None)])

    def test_a_kernel_filter_keeps_the_rows_of_those_kernels(self):
        trace = self.train()
        self.assertEqual(self.cells(table("operators", "-k", "gemm", trace), "Operator"),
                         [("aten::mm",)])
        self.assertEqual(self.cells(table("lines", "-k", "gemm", trace), "Site", "Backward Pass"),
                         [("train.py:10 (step)", 0), ("train.py:30 (step)", 1200)])

    def test_processes_add_up(self):
        trace = self.train()
        harness.write_twin(trace, self.directory / "twin.gtrace")
        for report in "lines", "operators":
            self.assertEqual([row["Launches"] for row in table(report, self.directory)],
                             [2 * row["Launches"] for row in table(report, trace)])

    def test_a_graph_whose_nodes_have_no_times_is_one_launch(self):
        plan = self.craft.define("plan", nodes=2)
        for _ in range(2):
            self.craft.define("node", plan=plan, kernel=self.craft.define("kernel", name="inside"))
        call = self.craft.call(us(100), "cudaGraphLaunch", GRAPH,
                               origin=self.craft.origin(line(10)))
        self.craft.work(call, "graph", us(153), handle=78, plan=plan)
        self.assertEqual(self.cells(table("lines", self.write()), "Site", "GPU Time", "Launches"),
                         [("train.py:10 (step)", 50, 1)])

    def test_a_copy_and_its_synchronisation_are_one_wait(self):
        item = self.craft.origin(line(10), "aten::_local_scalar_dense")
        mask = self.craft.origin(line(20), "aten::nonzero")
        for _ in range(3):
            for origin in item, item, mask:
                self.copy(origin, (DEVICE, PAGEABLE), 50)
                self.sync(origin, 2)
            self.sync(mask, 1)
        trace = self.write()
        self.assertEqual(
            self.cells(table("syncs", trace), "Site", "Operator", "Call", "Count", "Wait",
                       "Max Wait"),
            [("train.py:10 (step)", "aten::_local_scalar_dense", "cudaMemcpyAsync", 6, 312, 52),
             ("train.py:20 (step)", "aten::nonzero", "cudaMemcpyAsync", 3, 156, 52),
             ("train.py:20 (step)", "aten::nonzero", "cudaStreamSynchronize", 3, 3, 1)])
        self.assertEqual(self.cells(table("operators", trace), "Operator", "Host Blocked"),
                         [("aten::_local_scalar_dense", 312), ("aten::nonzero", 159)])

    def test_asynchronous_calls_are_no_waits(self):
        """HIP may start a copy of pinned memory during its call."""
        origin = self.craft.origin(line(10))
        self.copy(origin, (PINNED, DEVICE), 10)
        self.craft.call(us(self.now_us + 100), "cudaFreeAsync", FREE, origin=origin)
        self.assertEqual(table("syncs", self.write()), [])

    def test_a_free_of_null_is_no_wait(self):
        for number, address in (10, 0), (20, 4096), (30, 0):
            call = self.craft.call(us(10 * number), "cudaFree", FREE,
                                   origin=self.craft.origin(line(number)))
            if address:
                self.craft.add("free", call=call, kind=DEVICE, address=address)
        trace = self.craft.write(self.directory / "a.gtrace", us(1000))
        for report in "syncs", "lines":
            self.assertEqual(self.cells(table(report, trace), "Site"), [("train.py:20 (step)",)])
        self.assertEqual(self.cells(table("cuda_api_sum", trace), "Num Calls"), [(3,)])

    def test_start_up_is_no_waits_idle_time(self):
        for number, kernel in enumerate("abcabcabc"):
            self.launch(200, kernel=kernel, python=line(10))
            self.sync(self.craft.origin(line(20 if number < 2 else 30)), 110)
        idle = dict(self.cells(table("syncs", self.write()), "Site", "GPU Idle After"))
        self.assertEqual(idle["train.py:20 (step)"], 0)
        self.assertAlmostEqual(idle["train.py:30 (step)"], 6 * 900, delta=30)

    def test_the_idle_time_after_a_wait_ends_with_any_threads_work(self):
        other = self.craft.define("thread", tid=101, name="autograd")
        self.launch(200, python=line(10))
        self.sync(self.craft.origin(line(20)), 110)
        self.launch(10, thread=other, python=line(30))
        self.launch(10, python=line(40))
        [row] = table("syncs", self.write())
        self.assertAlmostEqual(row["GPU Idle After"], 900, delta=5)

    def test_time_outside_the_recording_window_is_not_idle_time(self):
        self.launch(200, python=line(10))
        self.sync(self.craft.origin(line(20)), 110)
        for opened in 0, 1:
            self.now_us += 1000
            self.craft.add("window", opened=opened, host_ns=ORIGIN_NS + us(self.now_us))
        self.launch(10, python=line(10))
        self.assertEqual(self.cells(table("syncs", self.write()), "GPU Idle After"), [(0,)])


class RealTraces(harness.TestCase):
    def test_the_idle_time_is_the_gain_that_analyze_finds(self):
        trace = STORE / "sync-in-loop-slow.gtrace"
        [finding] = faults.findings(trace)
        row = table("syncs", trace)[0]
        self.assertIn(f"faults.cu:{finding['line']} ", row["Site"])
        self.assertEqual(row["Count"], finding["count"])
        self.assertAlmostEqual(1000 * row["GPU Idle After"], finding["gain_ns"],
                               delta=0.05 * finding["gain_ns"])

    def test_another_reports_kernel_filter_changes_neither_overlap_nor_idle_time(self):
        for report, name in ("transfers", "no-overlap-fixed"), ("syncs", "sync-in-loop-slow"):
            command = [GTRACE, "stats", STORE / f"{name}.gtrace", "-r", report]
            both = harness.run([*command, "-r", "lines", "-k", "^absent$"])
            self.assertIn(harness.run(command).stdout, both.stdout)

    def test_totals_are_those_of_the_other_reports(self):
        for trace in [*STORE.glob("training-*.gtrace"), *STORE.parent.glob("v1-*.gtrace")]:
            with self.subTest(trace.name):
                expected_us = total(table("cuda_gpu_sum", trace), "Total Time")
                lines = table("lines", trace)
                for rows in lines, table("operators", trace):
                    self.assertAlmostEqual(total(rows, "GPU Time"), expected_us, places=2)
                self.assertAlmostEqual(total(lines, "Host Blocked"),
                                       total(table("syncs", trace), "Wait"), places=2)
