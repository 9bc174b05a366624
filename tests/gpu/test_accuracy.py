"""gtrace's kernel times against two other clocks. One program at a time has the GPU."""

import re
import statistics

import gpu_harness
import harness
from gpu_harness import GPU, Run, needs_gpu, note, of_kind

EXAMPLES = harness.BUILD / "examples"


def kernel_times_us(operations):
    return [each.duration_ns / 1000 for each in of_kind("kernel", operations)]


def spread(times_us):
    return (f"first {times_us[0]:.1f}, least {min(times_us):.1f}, "
            f"median {statistics.median(times_us):.1f}, most {max(times_us):.1f} us")


@needs_gpu
class Accuracy(harness.TestCase):
    def assert_close(self, what, times_us, truth_us, tolerance, detail):
        mean_us = statistics.mean(times_us)
        error = mean_us / truth_us - 1
        note(f"gtrace {mean_us:.2f} us, {what} {truth_us:.2f} us: {error:+.2%} on {GPU}")
        if gpu_harness.CHECK_TIMES:
            self.assertLessEqual(abs(error), tolerance, f"\ngtrace: {spread(times_us)}\n{detail}")

    def test_matrixMul_is_within_2_percent_of_cupti(self):
        command = [EXAMPLES / "matrixMul"]
        truth = Run(self.directory / "reference", command, reference=True).complete()
        run = Run(self.directory / "traced", command, traced=True).complete()
        truth_us, times_us = kernel_times_us(truth.reference), kernel_times_us(run.traced)
        self.assertEqual((len(truth_us), len(times_us)), (301, 301))
        self.assert_close("CUPTI", times_us, statistics.mean(truth_us), 0.02,
                          f"CUPTI: {spread(truth_us)}\n{run.stdout}{truth.stdout}")

    def check_event_timing(self, precision):
        run = Run(self.directory / "traced", [EXAMPLES / "eventTiming", precision],
                  traced=True).complete()
        printed = re.search(r"^time: ([0-9.]+) ms", run.stdout, re.MULTILINE)
        self.assertIsNotNone(printed, run.stdout)
        times_us = kernel_times_us(run.traced)
        self.assertEqual(len(times_us), 11)
        # The program leaves its warm-up out of the mean.
        self.assert_close("its own events", times_us[1:], float(printed[1]) * 1000, 0.03,
                          run.stdout)

    def test_eventTiming_float_is_within_3_percent_of_what_it_prints(self):
        self.check_event_timing("float")

    def test_eventTiming_double_is_within_3_percent_of_what_it_prints(self):
        self.check_event_timing("double")
