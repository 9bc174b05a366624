"""`gtrace analyze` by the step: its opening, the base of its gains, and what a gap is blamed on."""

import json

import harness
from crafted_python import PACKAGES, PythonCraft
from crafting import ALLOC, COPY, DEVICE, FREE, PINNED, POP, PUSH, SYNC, Craft, us
from harness import GTRACE

MB = 10**6


class Loop(harness.TestCase):
    """A made-up Python program with one stream. The host's clock is `now_us`."""

    def setUp(self):
        super().setUp()
        self.begin()

    def begin(self, package="torch/_tensor.py"):
        self.craft, self.package = PythonCraft(), package
        self.now_us = self.busy_until_us = 100

    def origin(self, line):
        return self.craft.origin([("/app/train.py", line, "step"),
                                  (f"{PACKAGES}/{self.package}", 9, "method")])

    def call(self, name, kind, line, duration_us=3, thread=0):
        call = self.craft.call(us(self.now_us), name, kind, thread, duration_ns=us(duration_us),
                               origin=line and self.origin(line))
        self.now_us += duration_us + 1
        return call

    def queue(self, duration_us):
        self.busy_until_us = max(self.now_us, self.busy_until_us) + 3 + duration_us
        return us(self.busy_until_us)

    def launch(self, line, duration_us, kernel=None):
        self.craft.launch_from(self.origin(line), us(self.now_us), self.queue(duration_us),
                               kernel or f"k{line}")
        self.now_us += 5

    def wait(self, line, thread=0):
        self.craft.add("sync", stream=self.craft.stream, call=self.call(
            "cudaStreamSynchronize", SYNC, line, max(self.busy_until_us - self.now_us, 0) + 2,
            thread))

    def upload(self, line, duration_us, stream=0, thread=0, address=64):
        end_ns = self.queue(duration_us)
        self.craft.work(self.call("cudaMemcpyAsync", COPY, line, thread=thread), "copy", end_ns,
                        stream, bytes=20 * MB, from_kind=PINNED, to_kind=DEVICE,
                        **{"from": address})

    def compute(self, duration_us):
        """The host works until the GPU has been idle for that long."""
        self.now_us = max(self.now_us, self.busy_until_us) + duration_us

    def analyze(self, *words):
        end_ns = us(max(self.now_us, self.busy_until_us) + 100)
        self.craft.anchor(end_ns)
        trace = self.craft.write(self.directory / "run.gtrace", end_ns)
        self.text = harness.run([GTRACE, "analyze", *words, trace]).stdout
        analysis = json.loads(harness.run([GTRACE, "analyze", "-f", "json", *words, trace]).stdout)
        [self.process] = analysis["processes"]
        return analysis["findings"]


class Opening(Loop):
    def test_the_step_its_shares_and_the_gain_have_one_base(self):
        for _ in range(30):
            self.compute(2000)
            self.launch(10, 3000)
            self.launch(11, 5000)
        [found] = self.analyze()
        steps = self.process["steps"]
        self.assertEqual(self.process["base"], "steps")
        self.assertAlmostEqual(steps["median_ns"], us(10_000), delta=us(20))
        self.assertAlmostEqual(found["step_gain_ns"], us(2000), delta=us(80))
        self.assertLessEqual(found["step_gain_ns"], steps["idle_ns"])
        self.assertEqual(found["gain_ns"] // steps["steady"], found["step_gain_ns"])
        self.assertAlmostEqual(found["share"], found["gain_ns"] / self.process["base_ns"], 3)
        self.assertRegex(self.text, r"^=.*\nThe typical step of app 100 takes 10\.0\d*ms")
        self.assertRegex(self.text, r"Percentages are of the mean step.*\n +80\.\d% .* kernels")
        self.assertRegex(self.text, r"a step to gain, (19|20)% of the mean step")
        self.assertNotIn("slowest steps", self.text)

    def test_a_slow_step_is_named_with_what_differed(self):
        for step in range(1, 31):
            self.launch(10, 3000)
            self.launch(11, 45_000 if step == 21 else 5000)
        self.assertEqual(self.analyze(), [])
        self.assertRegex(self.text, r"step 21 takes 48\.0\d*ms: 40\.0\d*ms more in kernels")

    def test_a_named_range_sets_the_step(self):
        for _ in range(8):
            self.craft.annotate(us(self.now_us), PUSH, "round")
            for _ in range(30):
                self.launch(10, 1000)
            self.craft.annotate(us(self.now_us), POP)
        self.analyze("--step-range", "round")
        self.assertAlmostEqual(self.process["steps"]["median_ns"], us(30_090), delta=us(100))

    def test_a_program_without_steps_is_judged_by_its_working_time(self):
        for line in range(10, 50):
            self.launch(line, 10_000)
        self.assertEqual(self.analyze(), [])
        self.assertEqual((self.process["base"], self.process["steps"]), ("working time", None))
        self.assertRegex(self.text, r"has no steps: .*\nPercentages are of the working time")

    def test_a_native_programs_other_phase_is_judged_too(self):
        craft = self.craft = Craft()
        for row in range(5000):
            craft.work(craft.call(us(100 + 10 * row), "cudaMemcpyAsync", COPY), "copy",
                       us(107 + 10 * row), bytes=64, from_kind=PINNED, to_kind=DEVICE,
                       to=4096 + 64 * row, **{"from": 64 + 64 * row})
        kernel = craft.define("kernel", name="k")
        for at_us in range(60_000, 110_000, 1000):
            craft.launch(us(at_us), kernel, us(at_us + 1000))
        self.now_us = 111_000
        [found] = self.analyze()
        self.assertEqual((found["id"], found["step_gain_ns"]), ("small-copies", None))
        self.assertIn("% of the working time", self.text)


class Blame(Loop):
    def test_what_compilation_allocates_is_not_the_loops(self):
        self.begin("jax/_src/api.py")
        for trial in range(200):
            self.craft.add("alloc", call=self.call("cuMemHostAlloc", ALLOC, 5, 1000), kind=PINNED,
                           address=4096, bytes=MB)
            self.launch(5, 10, f"candidate{trial // 4}")
            self.craft.add("free", call=self.call("cuMemFreeHost", FREE, 5, 1000), kind=PINNED,
                           address=4096)
        for _ in range(30):
            self.launch(10, 30_000)
            self.launch(11, 10_000)
        self.assertEqual(self.analyze(), [])

    def test_short_waits_in_a_row_count_with_the_long_one_before_them(self):
        for _ in range(20):
            self.launch(10, 30_000)
            for _ in range(60):
                self.launch(20, 2)
                self.wait(20)
                self.now_us += 50
        [found] = self.analyze()
        self.assertEqual((found["id"], found["line"]), ("sync-in-loop", 20))
        self.assertAlmostEqual(found["step_gain_ns"], us(3300), delta=us(300))
        self.assertIn("60 times a step", found["evidence"])

    def test_one_habit_lists_its_main_lines(self):
        for _ in range(20):
            for line in range(20, 28):
                self.launch(line, 2000)
                self.wait(line)
                self.now_us += 900 if line == 23 else 300
        [found] = self.analyze()
        self.assertEqual((found["line"], found["site_count"], len(found["main_sites"])), (23, 8, 5))
        self.assertAlmostEqual(found["main_sites"][0]["step_gain_ns"], us(900), delta=us(20))
        self.assertRegex(self.text, r"Lines: +9\d\d.*train.py:23 .*\n(.*\n){4} +and 3 more\n")

    def test_idle_time_lies_between_two_lines_and_in_the_hosts_range(self):
        for _ in range(20):
            self.craft.annotate(us(self.now_us), PUSH, "step")
            self.craft.annotate(us(self.now_us), PUSH, "data", range=1)
            self.compute(5000)
            self.craft.annotate(us(self.now_us), POP, range=1)
            self.craft.annotate(us(self.now_us), PUSH, "forward", range=1)
            self.launch(10, 1000)
            self.launch(11, 1000)
            self.craft.annotate(us(self.now_us), POP, range=1)
            self.craft.annotate(us(self.now_us), POP)
        [found] = self.analyze()
        self.assertEqual((found["site"], found["after"]["line"], found["before"]["line"]),
                         ("range step/data", 11, 10))
        self.assertIn("Where: between train.py:11 (step) and train.py:10 (step), in range "
                      "step/data\n", self.text)
        self.assertNotIn("DataLoader", found["remedy"])

    def test_separate_pauses_are_separate_findings(self):
        for _ in range(20):
            for line in 10, 20:
                self.compute(100 * line)
                self.launch(line, 2000)
        self.assertEqual([(each["id"], each["after"]["line"], each["line"])
                          for each in self.analyze()], [("gpu-idle", 10, 20), ("gpu-idle", 20, 10)])

    def test_a_frameworks_own_thread_is_not_blamed_for_its_waits(self):
        helper = self.craft.define("thread", tid=7, name="gloo")
        for _ in range(20):
            self.launch(10, 3000)
            self.wait(0, helper)
            self.compute(2000)
            self.upload(0, 10, thread=helper)
            self.launch(11, 3000)
        [found] = self.analyze()
        self.assertEqual((found["id"], found["after"]["line"], found["before"]["line"]),
                         ("gpu-idle", 10, 11))

    def test_a_copy_that_has_its_own_stream_is_not_told_to_get_one(self):
        for has_own, expected in (False, ["no-overlap"]), (True, []):
            self.begin()
            stream = has_own and self.craft.define("stream", context=self.craft.context, number=8,
                                                   kind=3)
            for step in range(20):
                self.compute(0)
                self.upload(10, 2000, int(stream), address=64 + step % 2 * 20 * MB)
                self.compute(0)
                self.launch(11, 4000)
            self.assertEqual([each["id"] for each in self.analyze()], expected)

    def test_gains_never_add_up_to_more_than_the_time_that_they_come_from(self):
        """Three copies at once take the time of one."""
        streams = [self.craft.define("stream", context=self.craft.context, number=8 + number,
                                     kind=3) for number in range(3)]
        for _ in range(20):
            for kinds, line in ((DEVICE, PINNED), 10), ((PINNED, DEVICE), 11):
                self.compute(0)
                end_ns = self.queue(2000)
                for number, stream in enumerate(streams):
                    self.craft.work(self.call("cudaMemcpyAsync", COPY, line), "copy", end_ns,
                                    stream, bytes=MB, from_kind=kinds[0], to_kind=kinds[1],
                                    to=MB * (number + 1), **{"from": MB * (number + 1)})
            self.compute(0)
            self.launch(12, 16_000)
        [found] = self.analyze()
        self.assertEqual(found["id"], "round-trip")
        self.assertAlmostEqual(found["step_gain_ns"], us(4000), delta=us(50))
