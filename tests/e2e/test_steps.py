"""Checks `-r steps` on real jobs, against their own timers, and on made-up programs."""

import json
import random
import signal
import statistics

import harness
import steps as simulated
from crafted_loops import UNTIMED_OFF, Program
from crafting import MARK
from harness import GTRACE

CORPUS = harness.ROOT / "tests/traces/corpus"
WARM_UP_STEPS = 5
SHARES = ("Kernels (%)", "Copies (%)", "Comm (%)", "Idle (%)")


def stats(*arguments):
    return harness.run([GTRACE, "stats", "-r", "steps", "-f", "csv", *arguments])


def steps(*arguments):
    return harness.parse_csv(stats(*arguments).stdout)


def column(rows, title):
    return [int(row[title]) for row in rows]


def steady(rows):
    return [row for row in rows if row["Phase"] == "steady"]


def layers(program, count=6):
    program.kernels("embed")
    program.kernels("attend project " * count)
    program.kernels("loss")


class RealJobs(harness.TestCase):
    def test_steps_match_each_jobs_own_count_and_timer(self):
        for truth in harness.parse_csv((CORPUS / "truth.csv").read_text()):
            path = CORPUS / truth["trace"]
            rows = steps(path if path.is_dir() else f"{path}.gtrace")
            for process in {row["Process"] for row in rows} or {"none"}:
                with self.subTest(truth["trace"], process=process):
                    own = [row for row in rows if row["Process"] == process]
                    self.assertEqual(len(own), int(truth["steps"]) + WARM_UP_STEPS)
                    timed = own[WARM_UP_STEPS:]
                    self.assertEqual(steady(timed), timed)
                    self.assertEqual(own[0]["Phase"], "warm-up")
                    mean_ms = statistics.mean(column(timed, "Time (ns)")) / 1e6
                    self.assertAlmostEqual(mean_ms / float(truth["traced_ms"]), 1, delta=0.02)

    def test_a_slow_step_names_the_line_of_its_extra_work(self):
        rows = steps(CORPUS / "checkpoints-faulty.gtrace")
        self.assertEqual([row["Step"] for row in rows if "jobs_torch.py:169" in row["Difference"]],
                         ["10", "20", "30", "40"])

    def test_found_steps_are_those_of_the_programs_range(self):
        trace = harness.ROOT / "examples/train.gtrace"
        rows = steps(trace)
        self.assertEqual(column(rows, "Launches")[1:], [756] * 5)
        self.assertEqual(rows, steps("--step-range", "step", trace))

    def test_every_format_has_the_rows(self):
        trace = CORPUS / "rows-fixed.gtrace"
        for name in "column", "table", "tsv", "hdoc", "htable":
            with self.subTest(name):
                text = harness.run([GTRACE, "stats", "-r", "steps", "-f", name, trace]).stdout
                self.assertEqual(text.count("steady") + text.count("warm-up"), 45)
        rows = json.loads(harness.run([GTRACE, "stats", "-r", "steps", "-f", "json", trace]).stdout)
        self.assertEqual(column(rows, "Time (ns)"), column(steps(trace), "Time (ns)"))

    def test_sampled_steps_are_marked_as_estimates(self):
        for name, is_estimate in ("scratch-faulty", False), ("scratch-faulty-sampled", True):
            text = harness.run([GTRACE, "stats", "-r", "steps", CORPUS / f"{name}.gtrace"]).stdout
            self.assertEqual("~" in text, is_estimate, name)

    def test_each_rank_has_its_own_steps(self):
        rows = steps("--per-rank", CORPUS / "straggler-faulty")
        self.assertEqual(column(rows, "Rank"), [0] * 25 + [1] * 25)


class Crafted(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.program = Program()
        self.trace = self.directory / "program.gtrace"

    def steps(self, *options, exits=True):
        return steps(*options, self.program.save(self.trace, exits))

    def assert_launches(self, expected, *options):
        self.assertEqual(column(self.steps(*options), "Launches"), expected)

    def assert_typical(self, rows, time_us, shares=None):
        row = sorted(steady(rows), key=lambda each: int(each["Time (ns)"]))[len(steady(rows)) // 2]
        self.assertAlmostEqual(int(row["Time (ns)"]) / 1000, time_us, delta=time_us / 50)
        for title, share in zip(SHARES, shares or ()):
            self.assertAlmostEqual(float(row[title]), share, delta=1.5, msg=title)


class Shapes(Crafted):
    def test_layers_are_a_part_of_the_step(self):
        for count, trips in (4, 32), (20, 2), (5, 24):
            with self.subTest(steps=count, layers=trips):
                self.program = Program()
                for _ in range(count):
                    layers(self.program, trips)
                self.assert_launches([2 * trips + 2] * count)

    def test_a_step_in_which_every_kernel_repeats(self):
        for _ in range(15):
            self.program.kernels("a a a b b b")
        self.assert_launches([6] * 15)

    def test_accumulation_and_evaluation_surround_the_optimizers_step(self):
        for step in range(1, 61):
            for _ in range(4):
                self.program.kernels("embed attend attend loss back back", line=10)
            self.program.kernels("update update", line=11, is_optimizer=True)
            if step % 5 == 0:
                self.program.kernels("embed attend attend argmax", line=14)
        rows = self.steps()
        self.assertEqual(column(rows, "Launches"), [26, 26, 26, 26, 30] * 12)
        self.assertRegex(rows[9]["Difference"],
                         r"more in kernels; 4 more operations from \S*train.py:14 \(main\)$")
        self.assertEqual(rows[8]["Difference"], "")

    def test_an_optimizer_marks_steps_of_any_length(self):
        lengths = random.Random(0).choices(range(4, 60), k=20)
        for length in lengths:
            self.program.kernels("cell " * length + "loss", line=10)
            self.program.kernel("update", line=11, is_optimizer=True)
        self.assert_launches([length + 2 for length in lengths])

    def test_logging_every_few_steps_is_no_step(self):
        for step in range(1, 101):
            layers(self.program)
            if step % 4 == 0:
                self.program.copy(to_device=False)
        self.assert_launches([14] * 100)

    def test_epochs_are_no_steps(self):
        for _ in range(5):
            with self.program.range("epoch"):
                self.program.kernel("shuffle")
                for _ in range(12):
                    self.program.copy(to_device=True)
                    layers(self.program)
        self.assertEqual(len(self.steps()), 60)

    def test_kernels_that_vary_with_the_shape(self):
        for shape in random.Random(1).choices(range(12), k=80):
            self.program.kernels("embed " + f"gemm{shape} norm " * 4 + "argmax")
        self.assert_launches([10] * 80)

    def test_requests_of_varied_length_have_a_step_for_each_token(self):
        lengths = random.Random(2).choices(range(3, 40), k=15)
        for length in lengths:
            self.program.kernel("prefill")
            for _ in range(length):
                layers(self.program, 3)
        self.assertEqual(len(self.steps()), sum(lengths))

    def test_shapes_and_graphs_that_take_turns(self):
        for step in range(60):
            self.program.copy(to_device=True)
            self.program.kernels("embed " + f"gemm{step % 3} norm " * 4)
            self.program.graph(5 + step % 2)
        self.assert_launches([10] * 60)

    def test_a_graph_that_is_built_anew_in_every_step(self):
        for handle in range(1, 31):
            self.program.graph(handle)
        self.assertEqual([row["Phase"] for row in self.steps()], ["warm-up"] + ["steady"] * 29)

    def test_a_loop_that_compiles_in_every_step(self):
        for step in range(30):
            self.program.kernels(f"embed fused{step} loss")
        self.assert_launches([3] * 30)

    def test_validation_between_epochs_is_no_training_step(self):
        for _ in range(4):
            for is_training in [False] * 8 + [True] * 30:
                self.program.kernels("embed attend attend loss", line=10)
                if is_training:
                    self.program.kernels("back back", line=11)
                    self.program.kernel("update", line=12, is_optimizer=True)
        self.assert_launches(([7] * 29 + [39]) * 3 + [7] * 30)

    def test_autotuning_is_start_up(self):
        for candidate in range(30):
            self.program.pause(50_000)
            for _ in range(10):
                self.program.kernels(f"clear_cache candidate{candidate}")
        for _ in range(50):
            self.program.graph(7, 500)
        rows = self.steps()
        self.assertEqual(column(rows, "Launches"), [1] * 50)
        self.assert_typical(rows, 500)

    def test_a_final_evaluation_is_in_no_step(self):
        for _ in range(10):
            layers(self.program)
            self.program.kernels("back back update")
        layers(self.program)
        self.program.copy(to_device=False)
        self.assert_launches([17] * 10)

    def test_training_whose_first_step_differs_begins_with_its_forward_pass(self):
        for exits in True, False:
            with self.subTest(exits=exits):
                self.program = Program()
                for step in range(10):
                    self.program.kernels("embed conv conv loss", line=10)
                    self.program.kernels("try " * 40 * (not step) + "back back", line=11)
                    self.program.kernels("scale add" if step else "clone add", line=12,
                                         is_optimizer=True)
                self.program.kernels("embed conv conv loss", line=10)
                self.assertEqual(column(self.steps(exits=exits), "Launches"),
                                 [48] + [8] * 9 + [4] * (not exits))

    def test_threads_that_loop_at_their_own_pace(self):
        chance = random.Random(3)
        threads = [self.program.define("thread", tid=200 + i, name="worker") for i in range(4)]
        calls = {thread: 0 for thread in threads}
        while max(calls.values()) < 300:
            thread = chance.choice(threads)
            self.program.kernel("abcde"[calls[thread] % 5], thread=thread)
            calls[thread] += 1
        self.assertAlmostEqual(len(self.steps()), 60, delta=1)

    def test_a_program_without_a_loop_says_so(self):
        for names, reason in (("a b c a d e", "no launches repeat regularly"),
                              ("", "nothing was launched")):
            with self.subTest(names):
                program = Program()
                for _ in range(20):
                    program.copy(to_device=True)
                program.kernels(names)
                result = stats(program.save(self.trace))
                self.assertEqual(harness.parse_csv(result.stdout), [])
                self.assertIn(f"app 100 has no steps: {reason}", result.stderr)

    def test_a_small_loop_before_the_real_work_is_no_main_loop(self):
        self.program.kernels("init " * 10)
        self.program.kernel("solve", 50_000)
        self.assertIn("has no steps: most of", stats(self.program.save(self.trace)).stderr)


class Times(Crafted):
    def test_shares_of_kernels_copies_communication_and_idle(self):
        for vendor in 1, 2:
            with self.subTest(vendor=vendor):
                self.program = Program(vendor=vendor)
                for _ in range(10):
                    self.program.pause(4000)
                    self.program.copy(to_device=True, length_us=1000)
                    self.program.kernel("work", 3000)
                    self.program.kernel("ncclDevKernel_AllReduce", 2000)
                    self.program.wait()
                self.assert_typical(self.steps(), 10_000, (30, 10, 20, 40))

    def test_a_host_that_runs_far_ahead(self):
        for _ in range(50):
            self.program.kernels("a b", 1000)
        self.program.wait()
        rows = self.steps()
        self.assert_typical(rows, 2000, (100, 0, 0, 0))
        self.assertLess(max(column(rows, "Time (ns)")), 2_040_000)

    def test_a_background_copy_holds_up_no_step(self):
        side = self.program.new_stream()
        for step in range(30):
            self.program.kernels("a b", 1000)
            if step == 10:
                self.program.copy(to_device=False, length_us=15_000, stream=side)
            self.program.pause(1994)
        self.assertLess(max(column(self.steps(), "Time (ns)")), 2_040_000)

    def test_shares_are_the_mean_of_the_gpus(self):
        other = self.program.new_stream(new_gpu=True)
        for _ in range(10):
            self.program.kernel("work", 4000)
            self.program.kernel("work", 2000, stream=other)
            self.program.wait()
        rows = self.steps()
        self.assertEqual(len(rows), 10)
        self.assert_typical(rows, 4000, (75, 0, 0, 25))

    def test_compilation_and_a_later_capture_are_warm_up(self):
        for step in range(20):
            self.program.kernels("a b")
            if step in (0, 2):
                self.program.pause(90_000)
                self.program.kernel(f"once{step}")
            self.program.kernel("c")
            self.program.wait()
        self.assertEqual([row["Phase"] for row in self.steps()], ["warm-up"] * 3 + ["steady"] * 17)

    def test_untimed_steps_come_from_the_calls_and_have_no_shares(self):
        for waits_every in 1, 10:
            with self.subTest(waits_every=waits_every):
                self.program = Program()
                self.program.timing = UNTIMED_OFF
                for step in range(1, 41):
                    self.program.kernels("a b", 1000)
                    if step % waits_every == 0:
                        self.program.wait()
                rows = self.steps()
                self.assertEqual(len(rows), 40)
                self.assert_typical(rows, 2000)
                self.assertEqual({row[title] for row in rows for title in SHARES}, {""})

    def test_untimed_steps_whose_launches_fill_the_queue(self):
        self.program.timing = UNTIMED_OFF
        for step in range(100):
            self.program.kernels("a b", 1000)
            self.program.pause(1994 if step >= 30 else 0)
        self.program.wait()
        for time_ns in column(self.steps(), "Time (ns)"):
            self.assertAlmostEqual(time_ns, 2_000_000, delta=40_000)

    def test_more_steps_than_fit_in_memory(self):
        for _ in range(60_000):
            self.program.graph(7, 10)
        rows = self.steps()
        self.assertEqual(column(rows, "Step"), list(range(1, 60_001)))
        self.assertEqual({row["Idle (%)"] for row in rows[1:]}, {rows[1]["Idle (%)"]})
        self.assert_typical(rows, 10)


class Recorded(simulated.TestCase):
    def test_a_killed_trace_whose_start_was_dropped(self):
        run = self.new_run({"GTSIM_KERNEL_NS": 1, "GTRACE_MAX_SIZE": "256k"})
        run.complete("launch=120000 sync kill", status=-signal.SIGKILL)
        rows = steps(run.trace)
        self.assertEqual(len(rows), sum(harness.kernel_counts(run.trace).values()))
        self.assertLess(len(rows), 120_000)
        self.assertNotIn("partial", {row["Phase"] for row in rows[1:-1]})


class Parts(Crafted):
    def test_a_killed_program_ends_in_a_partial_step(self):
        for _ in range(10):
            layers(self.program)
        self.program.kernels("embed attend project")
        rows = self.steps(exits=False)
        self.assertEqual(column(rows, "Launches"), [14] * 10 + [3])
        self.assertEqual([row["Phase"] for row in rows[-2:]], ["steady", "partial"])

    def test_steps_queued_behind_a_hang_are_partial(self):
        for step in range(12):
            for name in "ab":
                self.program.kernel(name, 100 if step < 9 else None)
        self.assertEqual([row["Phase"] for row in self.steps(exits=False)[1:]],
                         ["steady"] * 8 + ["partial"] * 3)

    def test_a_window_that_opens_within_a_step(self):
        self.program.window(opened=True)
        self.program.kernels("project attend project loss")
        for _ in range(8):
            layers(self.program)
        rows = self.steps()
        self.assertEqual(column(rows, "Launches"), [4] + [14] * 8)
        self.assertEqual([row["Phase"] for row in rows], ["partial"] + ["steady"] * 8)

    def test_time_between_windows_is_in_no_step(self):
        for _ in range(3):
            self.program.window(opened=True)
            for _ in range(4):
                self.program.pause(100)
                layers(self.program)
                self.program.wait()
            self.program.window(opened=False)
            self.program.pause(1e6)
        rows = self.steps()
        self.assertEqual(column(rows, "Launches"), [14] * 12)
        self.assertLess(max(column(rows, "Time (ns)")), 2_000_000)

    def test_a_filter_chooses_rows_and_keeps_their_numbers(self):
        for _ in range(10):
            with self.program.range("batch"):
                layers(self.program)
                self.program.wait()
        self.assertEqual(column(self.steps("--filter-nvtx", "batch/3"), "Step"), [4])
        self.assertEqual(column(self.steps("--filter-time", "3ms/5ms"), "Step"), [2, 3])


class NamedRange(Crafted):
    def setUp(self):
        super().setUp()
        for epoch in range(2):
            with self.program.range(f"epoch {epoch}"):
                for _ in range(20):
                    layers(self.program)
        self.program.kernel("afterwards")

    def test_the_range_overrules_the_launches(self):
        self.assert_launches([14] * 40)
        for name in "epoch", ":epoch":
            self.assert_launches([280] * 2, "--step-range", name)
        self.assert_launches([280], "--step-range", "epoch 1")

    def test_a_range_that_is_not_there(self):
        self.program.save(self.trace)
        for command in ["stats", "-r", "steps"], ["analyze"]:
            result = harness.run([GTRACE, *command, "--step-range", "epic", self.trace], status=1)
            self.assertIn("the range 'epic' begins no steps", result.stderr)

    def test_a_report_without_steps_refuses_the_option(self):
        command = [GTRACE, "stats", "--step-range", "epoch", self.program.save(self.trace)]
        self.assertIn("is for -r steps", harness.run(command, status=2).stderr)

    def test_the_last_step_is_whole_if_a_marker_or_a_short_range_begins_it(self):
        self.program = Program()
        for _ in range(5):
            self.program.annotate(self.program.now, MARK, "tick")
            with self.program.range("forward"):
                layers(self.program)
            self.program.kernels("back " * 16)
            self.program.wait()
        self.program.kernel("afterwards")
        for name in "tick", "forward":
            rows = self.steps("--step-range", name)
            self.assertEqual(column(rows, "Launches"), [30] * 5)
            self.assertAlmostEqual(*column(rows, "Time (ns)")[-2:], delta=10_000)
