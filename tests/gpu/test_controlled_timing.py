"""A period of full timing in a sampled run gives the tables of a fully timed run."""

import time

import control_window
import harness
from gpu_harness import CHECK_TIMES, needs_gpu, note
from hazard_harness import Job

CONTROLLED = harness.BUILD / "tests/gpu/controlled"


@needs_gpu
class Control(harness.TestCase):
    def test_a_window_gives_the_tables_of_a_fully_timed_run(self):
        timed = Job(self.directory / "timed", [CONTROLLED], traced=True).finish()
        sampled = Job(self.directory / "sampled", [CONTROLLED], traced=True,
                      env={"GTRACE_TIMING": "sampled"})
        with sampled.running():
            for number, options in enumerate([["--timing=events", "--for=1h"], ["--reset"]], 1):
                sampled.await_line(f"waiting {number}")
                # The note's period is rounded inward to milliseconds, so keep the work clear of it.
                time.sleep(0.002)
                began_s = time.monotonic()
                harness.run([harness.GTRACE, "control", *options, sampled.directory])
                note(f"gtrace control {options[0]} took {time.monotonic() - began_s:.3f} s")
                time.sleep(0.002)
                print(file=sampled.process.stdin, flush=True)
            sampled.await_exit()
        worst = control_window.check(self, sampled.trace, timed.trace, share=0.05, margin_ns=2000,
                                     checks_times=CHECK_TIMES)
        note(f"the times differ by at most {worst:.1%}")
