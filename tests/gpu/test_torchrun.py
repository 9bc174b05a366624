"""A torchrun job with real NCCL kernels: its straggler, and its hang while that lasts."""

import importlib.util
import re
import socket
import subprocess
import sys
import time
import unittest
from pathlib import Path

import harness
from gpu_harness import needs_gpu, note
from harness import GTRACE

JOB = Path(__file__).with_name("ranked_job.py").resolve()
HANG = (r"rank 0: ncclDevKernel_AllReduce\w* not finished, after 11 collec.*\n"
        r".*rank 1: no unfinished GPU work, after 11 collectives\n"
        r"The odd one out: rank 1\n")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@needs_gpu
@unittest.skipUnless(importlib.util.find_spec("torch"), "needs torch")
class Torchrun(harness.TestCase):
    def stop(self, process):
        """torchrun gives each rank a session of its own, and ends them when it is terminated."""
        process.terminate()
        try:
            process.wait(40)
        finally:
            harness.kill_group(process)

    def stats(self, *words):
        return harness.run([GTRACE, "stats", *words, "traces"], cwd=self.directory, status=None)

    def test_the_late_rank_is_the_straggler_and_then_the_odd_one_out(self):
        log = self.directory / "log"
        with open(log, "w") as file:
            process = subprocess.Popen(
                [GTRACE, "record", "-o", "traces/rank%q{RANK}", sys.executable, "-m",
                 "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1",
                 "--master-port", str(free_port()), JOB], cwd=self.directory,
                env=harness.environment(), stdout=file, stderr=file, start_new_session=True)
        self.addCleanup(self.stop, process)
        deadline = time.monotonic() + harness.TIMEOUT_S
        while log.read_text().count(" has 2048") < 2:
            self.assertTrue(time.monotonic() < deadline and process.poll() is None, log.read_text())
            time.sleep(0.2)
        harness.wait_until(lambda: re.search(HANG, self.stats().stdout), "the hang to show")
        self.assertEqual([trace.name for trace in harness.traces_in(self.directory)],
                         ["rank0.gtrace", "rank1.gtrace"])
        with self.subTest("the straggler"):
            text = self.stats("--per-rank", "--filter-nvtx", "steps").stdout
            note(text[text.find("======== Ranks"):].partition("\n\n")[0])
            self.assertIn("The straggler is rank 1:", text)
        with self.subTest("one GPU, by its UUID"):
            rows = harness.parse_csv(self.stats("--per-rank", "-r", "cuda_gpu_sum", "--csv").stdout)
            self.assertEqual({(row["Rank"], row["GPU"]) for row in rows}, {("0", "0"), ("1", "0")})
