"""Estimates for work that was not timed, and the signs that mark them in tables."""

import json

import harness
from crafting import COPY, DEVICE, PINNED, POP, PUSH, Craft, us
from harness import GTRACE

POOL, REFUSED, CLOSING, ONE_QUEUE, REPLAYED = 2, 3, 4, 6, 8
TOTALS = ("cuda_gpu_kern_sum", "cuda_gpu_kern_gb_sum", "cuda_gpu_sum", "cuda_api_gpu_sum",
          "nvtx_kern_sum", "launch_stats", "occupancy", "rocprof_kernel_stats")


def stats(trace, *words):
    return harness.run([GTRACE, "stats", *words, trace])


class Estimates(harness.TestCase):
    def craft(self, timed, untimed, cause, unfinished=0):
        """Writes a trace of launches of 20 us, all in one range. The timed ones are resolved before
        the first untimed one is read."""
        craft = Craft()
        kernel = craft.define("kernel", name="k")
        craft.annotate(0, PUSH, "step")
        for step in range(1, timed + untimed + unfinished + 1):
            at_ns = us(100 * step)
            craft.launch(at_ns, kernel, at_ns + us(23) if step <= timed else None,
                         timing=cause if timed < step <= timed + untimed else 0)
            craft.anchor(at_ns + us(50))
        craft.annotate(at_ns + us(60), POP)
        return craft.write(self.directory / "run.gtrace", at_ns + us(70))

    def test_every_cause_gets_an_estimate(self):
        for cause in (POOL, REFUSED, CLOSING, ONE_QUEUE, REPLAYED):
            with self.subTest(cause=cause):
                result = stats(self.craft(300, 100, cause), "-r", "cuda_gpu_kern_sum", "-f", "csv")
                row, = harness.parse_csv(result.stdout)
                self.assertEqual((row["Instances"], row["Total Time (ns)"]), ("400", "8000000"))
                self.assertRegex(result.stderr, "100 untimed operations: .*totals have estimates")

    def test_each_kernel_shape_and_copy_gets_its_own(self):
        craft = Craft()
        kernel = craft.define("kernel", name="k")
        for step in range(40):
            at_us, timing = 1000 * step, POOL if step >= 10 else 0
            for offset_us, grid in ((0, 10), (200, 100)):
                craft.launch(us(at_us + offset_us), kernel,
                             None if timing else us(at_us + offset_us + 3 + grid), grid_x=grid,
                             timing=timing)
            craft.work(craft.call(us(at_us + 400), "cudaMemcpyAsync", COPY), "copy",
                       None if timing else us(at_us + 450), timing=timing, bytes=4096,
                       from_kind=PINNED, to_kind=DEVICE)
            craft.anchor(us(at_us + 900))
        trace = craft.write(self.directory / "run.gtrace", us(40_000))
        self.assertEqual([row["Total Time (ns)"] for row in harness.report(trace, "cuda_gpu_sum")],
                         ["4400000", "1880000"])
        self.assertIn(" ~1880000 ", stats(trace, "-r", "transfers").stdout)

    def rule(self, trace, *words):
        return harness.run([GTRACE, "analyze", *words, trace]).stdout

    def test_work_with_an_estimate_is_no_idle_time(self):
        craft = Craft()
        kernel = craft.define("kernel", name="k")
        for step in (*range(1, 41), 60):
            at_ns, timing = us(100 * step), POOL if 10 < step < 40 else 0
            craft.launch(at_ns, kernel, None if timing else at_ns + us(83), timing=timing)
            craft.anchor(at_ns + us(90))
        trace = craft.write(self.directory / "run.gtrace", us(7000))
        gap, = harness.parse_csv(self.rule(trace, "-f", "csv", "-r", "gpu_gaps:gap=50us"))
        self.assertEqual((gap["Start (ns)"], gap["Duration (ns)"]), ("4081500", "1920000"))
        quiet, = harness.parse_csv(self.rule(trace, "-f", "csv", "-r", "gpu_time_util:chunks=3"))
        self.assertGreater(int(quiet["Start (ns)"]), us(4000))
        self.assertIn(" ~1920000 ", self.rule(trace, "-r", "gpu_gaps:gap=50us"))

    def test_work_of_unknown_length_is_no_gap(self):
        craft = Craft()
        timed, other = (craft.define("kernel", name=name) for name in ("timed", "other"))
        for at_us, kernel in (100, timed), (1000, other), (5000, timed):
            craft.launch(us(at_us), kernel, us(at_us + 23) if kernel == timed else None,
                         timing=0 if kernel == timed else REFUSED)
            craft.anchor(us(at_us + 50))
        trace = craft.write(self.directory / "run.gtrace", us(6000))
        gap, = harness.parse_csv(self.rule(trace, "-f", "csv", "-r", "gpu_gaps:gap=50us"))
        self.assertEqual((gap["Start (ns)"], gap["Duration (ns)"]), ("121500", "881500"))
        self.assertIn(" >0.8 ", self.rule(trace, "-r", "gpu_time_util:chunks=1"))

    def test_a_long_copy_has_its_true_rate(self):
        craft = Craft()
        craft.work(craft.call(0, "cudaMemcpyAsync", COPY), "copy", us(800_003), bytes=8 * 10**9,
                   from_kind=PINNED, to_kind=DEVICE)
        craft.anchor(us(900_000))
        row, = harness.report(craft.write(self.directory / "run.gtrace", us(10**6)),
                              "cuda_gpu_trace")
        self.assertEqual(float(row["Throughput (MB/s)"]), 10_000)

    def test_tables_for_people_have_signs(self):
        for counts, figure, note in (((4, 0, 0), " 80000 ", None),
                                     ((3, 1, POOL), " ~80000 ", "~ marks"),
                                     ((3, 1, POOL, 1), " >80000 ", "> marks")):
            trace = self.craft(*counts)
            for report in TOTALS:
                with self.subTest(report, counts=counts):
                    result = stats(trace, "-r", report, "-f", "column")
                    self.assertIn(figure, result.stdout)
                    self.assertRegex(result.stderr, note or r"(?s)\A(?!.* marks )")
            self.assertIn(figure.replace("80000", "80.000us"), stats(trace).stdout)

    def test_a_projection_with_untimed_work_is_an_estimate_or_too_low(self):
        for counts, figures in (((3, 1, POOL), r" ~32\d{4} .* 4 "),
                                ((3, 1, POOL, 1), r" >32\d{4} .* >4 ")):
            trace = self.craft(*counts)
            for report in ("nvtx_gpu_proj_sum", "nvtx_gpu_proj_trace"):
                self.assertRegex(stats(trace, "-r", report).stdout, figures)

    def test_tables_for_programs_have_none(self):
        trace = self.craft(3, 1, POOL, 1)
        for report in (*TOTALS, "nvtx_gpu_proj_sum", "cuda_kern_exec_sum"):
            for name in ("csv", "tsv", "json"):
                self.assertNotRegex(stats(trace, "-r", report, "-f", name).stdout, r"[~>]\d")
        self.assertNotRegex(stats(trace, "--csv").stdout, "[~>]")
        row, = json.loads(stats(trace, "-r", "cuda_gpu_kern_sum", "-f", "json").stdout)
        self.assertEqual(row["Total Time (ns)"], 80000)
