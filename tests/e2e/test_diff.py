"""`gtrace diff`: on reruns from a real GPU, and on crafted changes."""

import itertools
import re

import harness
from crafting import COPY, DEVICE, Craft, us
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
                                  "kernel,k")

    def test_one_disturbed_launch_is_noise(self):
        self.assertEqual(verdicts(self.compare([("k", 100, 1)] * 20,
                                               [("k", 100, 1)] * 19 + [("k", 5000, 1)])), {})

    def test_untimed_launches_are_no_change(self):
        whole = [("a", 100, 1)] * 10 + [("b", 500, 1)] * 2
        part = [("a", 0, 1)] * 4 + [("a", 100, 1)] * 6 + [("b", 0, 1)] * 2
        self.assertEqual(verdicts(self.compare(whole, part)), {})
        self.assertEqual(verdicts(self.compare(part, whole)), {})
        self.compare(part, [("a", 200, 1)] * 10, 3)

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
