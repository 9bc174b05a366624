"""`gtrace diff` by the step, and its gate: on real jobs, and on crafted loops."""

import csv
import re

import harness
from crafting import POP, PUSH, Craft, us
from harness import GTRACE

TRACES = harness.ROOT / "tests/traces"
GATE = ("--fail-step-above", "5%")
STEP = (("load", 100), ("multiply", 600), ("update", 300))


def diff(before, after, *words, status=0):
    return harness.run([GTRACE, "diff", "-f", "csv", *words, before, after], status=status)


def rows(result):
    return {row["Name"]: row for row in harness.parse_csv(result.stdout)}


def verdicts(result):
    return {name: row["Verdict"] for name, row in rows(result).items()
            if row["Verdict"] and row["Category"] != "call"}


def regressions(result):
    return re.findall(r"regression: (.*) went", result.stderr)


def corpus(name):
    path = TRACES / "corpus" / name
    return path if path.is_dir() else path.with_suffix(".gtrace")


class Real(harness.TestCase):
    def test_reruns_pass(self):
        runs = sorted(TRACES.glob("faults/steady-run*.gtrace"))
        self.assertEqual(len(runs), 11)
        for before, after in [*zip(runs, runs[1:]), *zip(runs[1:], runs)]:
            result = diff(before, after, *GATE, "--fail-above", "5%")
            self.assertEqual(verdicts(result), {})
            self.assertIn("step time", rows(result))

    def test_a_slower_kernel_shows_by_the_step(self):
        result = diff(TRACES / "faults/steady-run0.gtrace", TRACES / "faults/steady-slower.gtrace",
                      "--fail-above", "5%", "--by", "step", status=3)
        self.assertEqual(regressions(result), ["middle(float*, int)"])

    def test_a_fix_passes_and_undoing_it_does_not(self):
        with open(TRACES / "corpus/truth.csv") as file:
            forms = [row for row in csv.DictReader(file) if "sampled" not in row["trace"]]
        pairs = [(faulty, fixed) for faulty, fixed in zip(forms, forms[1:])
                 if faulty["job"] == fixed["job"] and faulty["findings"] != "api-error"]
        self.assertGreater(len(pairs), 15)
        for faulty, fixed in pairs:
            with self.subTest(faulty["trace"]):
                paths = corpus(faulty["trace"]), corpus(fixed["trace"])
                diff(*paths, *GATE)
                if float(faulty["traced_ms"]) > 1.1 * float(fixed["traced_ms"]):
                    self.assertNotEqual(diff(*paths[::-1], *GATE, status=None).returncode, 0)


class Crafted(harness.TestCase):
    def loop(self, name, steps=30, step=STEP, pause=lambda index: 0, rank=-1, exits=True, mode=0,
             extra=lambda index: ()):
        """Writes a loop whose step launches kernels, each a name and a time in us. After a step,
        the GPU idles for `pause` us. The first step compiles for 50 ms."""
        craft, kernels, at_us = Craft(pid=101 + rank, rank=rank, mode=mode), {}, 0
        for index in range(-1, steps):
            if index >= 0:
                craft.annotate(us(at_us), PUSH, "iteration")
            work = [*step, *extra(index)] if index >= 0 else [("initialise", 40)]
            for kernel, duration_us in work:
                kernels[kernel] = kernels.get(kernel) or craft.define("kernel", name=kernel)
                duration_us += 0 if index or not duration_us else 50_000 // len(work)
                end_ns = us(at_us + 3 + duration_us) if duration_us else None
                craft.launch(us(at_us), kernels[kernel], end_ns, timing=0 if end_ns else 1)
                at_us += (duration_us or 100) + 5
            if index >= 0:
                at_us += pause(index)
                craft.annotate(us(at_us), POP)
        craft.anchor(us(at_us))
        path = self.directory / f"{name}.gtrace"
        path.parent.mkdir(exist_ok=True)
        return craft.write(path, us(at_us), exits)

    def test_runs_of_different_length_compare_and_warm_up_does_not_count(self):
        short, long = self.loop("short", 20), self.loop("long", 200)
        for pair in (short, long), (long, short):
            self.assertEqual(verdicts(diff(*pair, *GATE, "--fail-above", "1%")), {})
        found = rows(diff(short, long))
        self.assertEqual([found["multiply"][title] for title in (
            "Count Before", "Count After", "Step Time Before (ns)", "Step Time After (ns)",
            "Step Count Before", "Step Count After")], ["20", "200", *["600000.0"] * 2, "1", "1"])
        self.assertEqual(found["initialise"]["Step Count After"], "")
        self.assertAlmostEqual(float(found["step time"]["Step Time After (ns)"]), us(1015),
                               delta=99)
        self.assertAlmostEqual(float(found["idle time"]["Step Time After (ns)"]), us(15), delta=99)

    def test_fail_above_alone_guards_the_totals(self):
        short, long = self.loop("short", 20), self.loop("long", 200)
        result = diff(short, long, "--fail-above", "5%", status=3)
        self.assertEqual(verdicts(result)["multiply"], "slower")
        self.assertIn("--by step compares runs of different length", result.stderr)
        self.assertNotIn("step time", rows(diff(short, long, "--by", "RUN")))
        diff(short, self.loop("idle", 20, pause=lambda index: 500), "--fail-above", "5%")

    def test_a_shorter_run_does_not_hide_a_slower_kernel(self):
        slower = self.loop("slower", 20, (("load", 130), *STEP[1:]))
        result = diff(self.loop("long", 200), slower, "--by=step", "--fail-above=5", status=3)
        self.assertIn("regression: load went from 100.00us to 130.00us a step", result.stderr)

    def test_idle_time_fails_the_gate(self):
        busy, idle = self.loop("busy"), self.loop("idle", 50, pause=lambda index: 100)
        result = diff(busy, idle, *GATE, status=3)
        self.assertEqual(regressions(result), ["step time", "idle time"])
        self.assertEqual(verdicts(result), {"step time": "slower", "idle time": "slower"})
        diff(busy, idle, "--fail-step-above", "15%")
        diff(idle, busy, *GATE)

    def test_a_faster_kernel_hides_no_pause_unless_the_step_gains(self):
        busy, step = self.loop("busy"), (STEP[0], ("multiply", 300), STEP[2])
        same = self.loop("same", step=step, pause=lambda index: 300)
        self.assertEqual(regressions(diff(busy, same, *GATE, status=3)), ["idle time"])
        diff(busy, self.loop("faster", step=step, pause=lambda index: 100), *GATE)

    def test_one_stall_is_noise_and_a_regular_one_is_not(self):
        even = self.loop("even", 60)
        once = self.loop("once", 60, pause=lambda index: 90_000 * (index == 31))
        self.assertIn("second run was held up once", diff(even, once, *GATE).stderr)
        diff(once, self.loop("idle", 60, pause=lambda index: 100), *GATE, status=3)
        diff(even, self.loop("often", 60, pause=lambda index: 2000 * (index % 6 == 4)), *GATE,
             status=3)
        twice = self.loop("twice", 60, pause=lambda index: 9000 * (index in (17, 43)))
        self.assertIn("vary too much", diff(even, twice, *GATE, status=1).stderr)

    def test_work_in_every_tenth_step_is_no_change(self):
        def save(index):
            return [("save", 400)] * (index % 10 == 9)
        result = diff(self.loop("a", 29, extra=save), self.loop("b", 61, extra=save),
                      "--step-range", "iteration", "--fail-above", "5%")
        self.assertEqual(verdicts(result), {})

    def test_steps_of_different_size_do_not_compare(self):
        two, four = (self.loop(str(batches), 80 // batches, (*STEP[:2] * batches, STEP[2]))
                     for batches in (2, 4))
        self.assertRegex(diff(two, four, *GATE, status=1).stderr,
                         "cannot judge: a step may not mean the same.*4 launches.* became 8")
        result = diff(two, four)
        self.assertIn("totals of whole runs", result.stderr)
        self.assertNotIn("step time", rows(result))
        diff(two, four, *GATE, "--step-range", "iteration", status=3)
        diff(two, self.loop("as-many", 40, (*STEP[:2] * 4, STEP[2])), *GATE, status=3)

    def test_other_kernels_compare_only_in_as_many_steps(self):
        fused = (("first", 400), ("second", 300))
        self.assertEqual(verdicts(diff(self.loop("a"), self.loop("b", step=fused), *GATE))
                         ["step time"], "faster")
        self.assertIn("with other kernels",
                      diff(self.loop("a"), self.loop("b", 60, fused), *GATE, status=1).stderr)

    def test_idle_time_is_empty_where_work_has_no_times(self):
        timed = self.loop("timed", pause=lambda index: 900)
        untimed = self.loop("untimed", step=[(name, 0) for name, _ in STEP])
        idle = rows(diff(timed, untimed))["idle time"]
        self.assertAlmostEqual(float(idle["Step Time Before (ns)"]), us(915), delta=us(10))
        for title in "Verdict", "Change (%)", "Total After (ns)", "Step Time After (ns)":
            self.assertEqual(idle[title], "", title)

    def test_what_cannot_be_judged_does_not_pass(self):
        good, once = self.loop("good"), self.loop("once", 1)
        for cause, bad in (
                ("run has no steps", once),
                ("killed or crashed", self.loop("killed", exits=False)),
                ("different values of --timing", self.loop("sampled", mode=4)),
                ("work that has no time", self.loop("untimed", step=(*STEP, ("dark", 0))))):
            for pair in (good, bad), (bad, good):
                with self.subTest(cause):
                    self.assertRegex(diff(*pair, *GATE, status=1).stderr, f"judge: .*{cause}")
        self.assertIn("totals of whole runs, since the second", diff(good, once).stderr)
        diff(good, once, "--by", "step", status=1)
        diff(good, once, "--by", "step", "--fail-above", "5", status=1)
        self.assertIn("no range", diff(good, good, "--step-range", "absent", status=1).stderr)
        self.assertIn("'x'", diff(good, good, "--by", "x", status=2).stderr)
        self.assertIn("'-1'", diff(good, good, "--fail-step-above=-1", status=2).stderr)

    def test_the_slowest_rank_decides(self):
        for side, steps in ("a", 20), ("b", 50), ("c", 50):
            for rank in range(3):
                pause_us = 200 * (side == "c" and rank == 1)
                self.loop(f"{side}/{rank}", steps, rank=rank, pause=lambda index: pause_us)
        a, b, c = (self.directory / side for side in "abc")
        result = diff(a, b, *GATE)
        self.assertEqual((verdicts(result), rows(result)["load"]["Step Count After"]), ({}, "1"))
        self.assertEqual(regressions(diff(a, c, *GATE, status=3)), ["step time", "idle time"])
        self.loop("b/2", 1, rank=2)
        self.assertRegex(diff(a, b, *GATE, status=1).stderr, "no steps: .* in rank 2")
        (b / "2.gtrace").unlink()
        self.assertIn("lacks rank 2", diff(a, b, *GATE, status=1).stderr)

    def test_people_see_the_steps_first(self):
        text = harness.run([GTRACE, "diff", self.loop("a"),
                            self.loop("b", 60, pause=lambda index: 100)]).stdout
        self.assertRegex(text, r"Changes in a step \(2\d steady steps before, 5\d after\):\n\n"
                               r".*\n.*\n slower .* step time\s+slower .* idle time")
