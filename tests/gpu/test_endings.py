"""After a kill, a hang or a GPU fault, the trace is there and says what happened."""

import re
import signal
import sys
import time

import gpu_harness
import harness
from gpu_harness import needs_gpu, note, of_kind
from hazard_harness import HAZARDS, HazardCase, Job, summary

# gtrace waits one second for a kernel at exit. The rest allows for the driver's own tear-down.
EXIT_ALLOWANCE_S = 3


def launches_returned(job):
    return int.from_bytes((job.directory / "returned").read_bytes(), sys.byteorder)


@needs_gpu
class Endings(HazardCase):
    def assert_says(self, text, *patterns):
        self.assertEqual([each for each in patterns if not re.search(each, text)], [], text)

    def test_kill_loses_no_returned_launch(self):
        job = Job(self.directory / "preloaded", [HAZARDS, "kill"],
                  env={"LD_PRELOAD": harness.LIBRARY})
        with job.running():
            job.await_line("launching")
            harness.wait_until(lambda: launches_returned(job) >= 1000, "a thousand launches")
            job.await_summary("last finished: spinning")
            job.process.kill()
            job.await_exit(-signal.SIGKILL)
        returned = launches_returned(job)
        text = summary(job.trace)
        calls = harness.report(job.trace, "cuda_api_trace")
        kernels = of_kind("kernel", job.traced)

        # The kill may fall between a launch's record and the program's count of it.
        self.assertIn(sum(row["Name"] == "cudaLaunchKernel" for row in calls),
                      (returned, returned + 1), text)
        self.assertIn(len(kernels), (returned, returned + 1), text)
        self.assert_says(text, "has no recorded exit", "last finished: spinning")

        # The loop makes a call every few milliseconds, so its last one marks the end.
        end_ns = max(int(row["Start (ns)"]) + int(row["Duration (ns)"]) for row in calls)
        timed = [each for each in kernels if each.duration_ns]
        gap_ms = (end_ns - max(each.start_ns + each.duration_ns for each in timed)) / 1e6
        note(f"{returned} launches returned, {len(timed)} timed, to {gap_ms:.1f} ms before the end")
        if gpu_harness.CHECK_TIMES:
            self.assertLess(abs(gap_ms), 100, text)
        newest = max(each.correlation for each in timed)
        self.assertEqual([each for each in kernels
                          if each.correlation < newest and not each.duration_ns][:5], [], text)

    def test_hang_can_be_read_while_it_lasts(self):
        job = Job(self.directory / "traced", [HAZARDS, "hang"], traced=True)
        with job.running():
            job.await_line("waiting")
            job.await_summary(r"has been in cudaDeviceSynchronize for [\d.]+s\n")
            text = summary(job.trace)
            job.await_exit()
        self.assert_says(text, r"Process \d+ .*is still running",
                         r"Thread \d+ \(.*\) has been in cudaDeviceSynchronize for \d",
                         "first not finished: waiting, queued by cudaLaunchKernel",
                         "No call returned an error")
        self.assertEqual(job.results(), ["waiting", "released: 1"])
        self.assert_all_timed(job, {"counting": 1, "waiting": 1})
        self.assertGreater(of_kind("kernel", job.traced)[-1].duration_ns, 0.9e9, summary(job.trace))

    def test_exit_does_not_wait_for_a_running_kernel(self):
        exit_s = {}
        for name in ("plain", "traced"):
            job = Job(self.directory / name, [HAZARDS, "exit"], traced=name == "traced")
            with job.running():
                job.await_line("exiting")
                started_s = time.monotonic()
                job.await_exit(7)
                exit_s[name] = time.monotonic() - started_s
        note(f"exit takes {exit_s['traced']:.2f} s under gtrace, {exit_s['plain']:.2f} s without")
        text = summary(job.trace)
        if gpu_harness.CHECK_TIMES:
            self.assertLess(exit_s["traced"], exit_s["plain"] + EXIT_ALLOWANCE_S, text)
        self.assert_whole(job.trace, 7)
        self.assertEqual({each.name: each.duration_ns > 0
                          for each in of_kind("kernel", job.traced)},
                         {"counting": True, "waiting": False}, text)
        self.assert_says(text, ": 1 unfinished operation:")

    def check_fault(self, mode, kernel, error, code):
        # Driver 580 has hung an untraced process that faulted at the same moment as another.
        job = self.run_both_ways(mode, status=3, together=False)
        self.assert_says(job.stdout, r"launch\(kernel, nullptr\): 0, peek 0,",
                         rf"cudaDeviceSynchronize\(\): {code}, peek {code},")
        self.assert_whole(job.trace, 3)
        self.assert_says(summary(job.trace), "exited with status 3",
                         rf"GPU fault: {error} \({code}\)",
                         rf"First error: cudaDeviceSynchronize returned {error} \({code}\)",
                         "last finished: counting,",
                         f"first not finished: {kernel}, queued by cudaLaunchKernel")
        return job

    def test_fault_at_an_illegal_address(self):
        self.check_fault("illegal-address", "storing", "CUDA_ERROR_ILLEGAL_ADDRESS", 700)

    def test_fault_in_a_device_assert(self):
        job = self.check_fault("assert", "asserting", "CUDA_ERROR_ASSERT", 710)
        # The driver prints this from whichever call first sees the fault, which may be gtrace's.
        plain, traced = ([line for line in each.stderr.splitlines() if "Assertion" in line]
                         for each in (self.plain, job))
        self.assertEqual(len(plain), 1, self.plain.describe())
        self.assertEqual(traced, plain, job.describe())
