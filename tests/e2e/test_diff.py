"""`gtrace diff`: on reruns from a real GPU, and on crafted changes."""

import itertools
import re

import harness
from crafting import COPY, DEVICE, GRAPH, Craft, us
from harness import GTRACE

STORE = harness.ROOT / "tests/traces/faults"
NO_EVENT_LEFT = 2


def diff(before, after, *words, status=0):
    return harness.run([GTRACE, "diff", "--fail-above", "5%", "-f", "csv", *words, before, after],
                       status=status)


def verdicts(result):
    return {row["Name"]: row["Verdict"] for row in harness.parse_csv(result.stdout)
            if row["Verdict"] and row["Category"] != "call"}


class Real(harness.TestCase):
    def test_any_two_reruns_pass(self):
        runs = sorted(STORE.glob("steady-run*.gtrace"))
        self.assertEqual(len(runs), 11)
        for before, after in itertools.permutations(runs, 2):
            self.assertEqual(verdicts(diff(before, after)), {})

    def test_a_kernel_that_is_a_tenth_slower(self):
        before, after = STORE / "steady-run0.gtrace", STORE / "steady-slower.gtrace"
        result = diff(before, after, status=3)
        self.assertEqual(verdicts(result), {"middle(float*, int)": "slower"})
        self.assertEqual(re.findall(r"regression: (\w+)", result.stderr), ["middle"])
        self.assertEqual(verdicts(diff(after, before)), {"middle(float*, int)": "faster"})
        diff(before, after, "--fail-above", "15")
        harness.run([GTRACE, "diff", before, after])

    def test_pytorch_in_other_processes_has_no_slower_kernel(self):
        jobs = [STORE / f"training-{job}.gtrace" for job in ("healthy", "stalled", "pageable")]
        for before, after in itertools.permutations(jobs, 2):
            self.assertNotRegex(diff(before, after, status=None).stderr,
                                r"regression: (?!\[CUDA mem|all memory)")


class Crafted(harness.TestCase):
    def run_of(self, name, launches, timing=0):
        """Writes a trace. Each launch is a kernel's name, its time in us (0 if untimed), and its
        grid size."""
        craft, at_us, kernels = Craft(), 0, {}
        for kernel, duration_us, grid in launches:
            kernels[kernel] = kernels.get(kernel) or craft.define("kernel", name=kernel)
            cause = timing if duration_us else NO_EVENT_LEFT
            end_ns = None if cause else us(at_us + 3 + duration_us)
            craft.launch(us(at_us), kernels[kernel], end_ns, grid_x=grid, timing=cause)
            at_us += duration_us + 10
        craft.anchor(us(at_us))
        return craft.write(self.directory / f"{name}.gtrace", us(at_us))

    def compare(self, before, after, status=0):
        return diff(self.run_of("before", before), self.run_of("after", after), status=status)

    def test_a_row(self):
        rows = self.compare([("k", 100, 1)] * 10, [("k", 110, 1)] * 20, 3).stdout.splitlines()
        self.assertEqual(rows[3], "slower,120.0,2.8,1000000,2200000,10,20,100000.0,110000.0,10.0,"
                                  "kernel,k,,,,")

    def test_one_disturbed_launch_is_noise(self):
        self.assertEqual(verdicts(self.compare([("k", 100, 1)] * 20,
                                               [("k", 100, 1)] * 19 + [("k", 5000, 1)])), {})

    def test_untimed_launches_are_no_change(self):
        whole = [("a", 100, 1)] * 10 + [("b", 500, 1)] * 2
        part = [("a", 0, 1)] * 4 + [("a", 100, 1)] * 6 + [("b", 0, 1)] * 2
        self.assertEqual(verdicts(self.compare(whole[:10], part[:10])), {})
        for result in self.compare(whole, part, 1), self.compare(part, whole, 1):
            self.assertEqual(verdicts(result), {})
            self.assertIn("2 of 2 operations have no time: b", result.stderr)
        self.compare(part, [("a", 200, 1)] * 10, 3)

    def test_estimates_show_a_regression(self):
        before, after = ([("k", each_us, 1)] * 10 + [("k", 0, 1)] * 90 for each_us in (100, 120))
        self.assertIn("from ~10.000ms to ~12.000ms", self.compare(before, after, 3).stderr)
        self.compare(before, before)

    def test_few_samples_of_an_uneven_kernel_are_noise(self):
        before = [("k", 80, 1), ("k", 120, 1)] * 50
        self.compare(before + [("k", 0, 1)] * 900,
                     before + [("k", 120, 1)] * 4 + [("k", 0, 1)] * 896)

    def test_different_sizes_are_no_noise(self):
        self.compare([("k", 10, 1), ("k", 1000, 100)] * 5, [("k", 11, 1), ("k", 1100, 100)] * 5, 3)

    def test_a_renamed_kernel_is_judged_by_the_total(self):
        self.assertEqual(verdicts(self.compare([("a", 100, 1)] * 9, [("b", 100, 1)] * 9)),
                         {"a": "gone", "b": "new"})
        self.assertIn("regression: all kernels",
                      self.compare([("a", 100, 1)] * 9, [("b", 120, 1)] * 9, 3).stderr)

    def test_copies_where_there_were_none(self):
        before = self.run_of("before", [("k", 100, 1)])
        for copy_us, status in ((3, 0), (500, 3)):
            craft = Craft()
            craft.launch(0, craft.define("kernel", name="k"), us(103))
            craft.work(craft.call(us(200), "cudaMemcpyAsync", COPY), "copy", us(203 + copy_us),
                       bytes=8, from_kind=DEVICE, to_kind=DEVICE)
            craft.anchor(us(1000))
            diff(before, craft.write(self.directory / "after.gtrace", us(1000)), status=status)

    def test_what_cannot_be_judged_does_not_pass(self):
        timed, untimed = (self.run_of(str(timing), [("k", 100, 1)], timing) for timing in (0, 1))
        self.assertIn("cannot judge", diff(timed, untimed, status=1).stderr)
        self.assertIn("missing", diff(timed, "missing", status=1).stderr)
        self.assertIn("'5x'", diff(timed, timed, "--fail-above", "5x", status=2).stderr)
        self.assertIn("two traces", diff(timed, timed, timed, status=2).stderr)


class Incomplete(harness.TestCase):
    """The gate on runs of which something is missing."""

    def run_of(self, name, each_us=100, rank=-1, exits=True, spoil=lambda craft, kernel: None):
        craft = Craft(pid=101 + rank, rank=rank)
        kernel = craft.define("kernel", name="k")
        for step in range(20):
            craft.launch(us(1000 * step), kernel, us(1000 * step + 3 + each_us))
        spoil(craft, kernel)
        craft.anchor(us(50_000))
        path = self.directory / f"{name}.gtrace"
        path.parent.mkdir(exist_ok=True)
        return craft.write(path, us(50_000), exits)

    def check(self, cause, spoilt_baseline_status=1, **flaw):
        whole, spoilt = self.run_of("whole"), self.run_of("spoilt", **flaw)
        for pair in (whole, spoilt), (spoilt, whole), (spoilt, spoilt):
            self.assertRegex(diff(*pair, status=1).stderr, f"cannot judge: .*{cause}")
        harness.run([GTRACE, "diff", whole, spoilt])
        diff(whole, self.run_of("spoilt-slow", 200, **flaw), status=3)
        diff(spoilt, self.run_of("whole-slow", 300), status=spoilt_baseline_status)

    def test_a_killed_process(self):
        self.check("killed or crashed", exits=False)

    def test_untraced_calls(self):
        self.check("cuNew", spoil=lambda craft, kernel: craft.define("unseen", name="cuNew"))

    def test_a_file_that_is_cut_short(self):
        whole, cut = self.run_of("whole"), self.run_of("cut")
        cut.write_bytes(cut.read_bytes()[:-1])
        self.assertIn("cannot judge", diff(whole, cut, status=1).stderr)

    def test_unfinished_work(self):
        self.check("1 of 21 operations never finished: k", 3,
                   spoil=lambda craft, kernel: craft.launch(us(30_000), kernel, None))

    def test_unfinished_work_counts_towards_a_regression(self):
        def queue_more(craft, kernel):
            for step in range(20):
                craft.launch(us(30_000 + step * 10), kernel, None)
        diff(self.run_of("whole"), self.run_of("more", spoil=queue_more), status=3)

    def test_work_inside_a_graph(self):
        def launch_graph(craft, kernel):
            plan = craft.define("plan", nodes=1)
            craft.define("node", plan=plan, kernel=craft.define("kernel", name="inside"))
            craft.work(craft.call(us(30_000), "cudaGraphLaunch", GRAPH), "graph", us(30_010),
                       plan=plan)
        self.check("no time of its own: inside", 3, spoil=launch_graph)

    def test_missing_and_unreadable_ranks(self):
        for side in "ab":
            for rank in range(3):
                last = self.run_of(f"{side}/rank{rank}", rank=rank)
        before, after = self.directory / "a", self.directory / "b"
        diff(before, after)
        diff(before / "rank0.gtrace", last)
        last.write_bytes(b"")
        self.assertRegex(diff(before, after, status=1).stderr, "judge: .*rank2.gtrace cannot be")
        last.unlink()
        self.assertIn("the second run lacks rank 2", diff(before, after, status=1).stderr)
        self.assertIn("the first run lacks rank 2", diff(after, before, status=1).stderr)
