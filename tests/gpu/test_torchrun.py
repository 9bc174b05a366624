"""A torchrun job with the real NCCL: its collectives, its straggler, a mismatch, and its hang while
that lasts."""

import importlib.util
import socket
import subprocess
import sys
import time
import unittest
from pathlib import Path

import harness
from collective_checks import Calls, TracedJob
from gpu_harness import needs_gpu, note
from harness import GTRACE

JOB = Path(__file__).with_name("ranked_job.py").resolve()
CALLS = {"# steps": Calls("AllReduce", "float32", 4096, 20),
         "# gathers": Calls("AllGather", "bfloat16", 1000, 6),
         "# scatters": Calls("ReduceScatter", "float32", 1024, 6),
         "# broadcasts": Calls("Broadcast", "int64", 264, 6),
         "# in a split": Calls("AllReduce", "float32", 2048, 2),
         "# sends": Calls("Send", "float32", 2048, 4),
         "# receives": Calls("Recv", "float32", 2048, 4)}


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
        job = TracedJob(self, self.directory / "traces", JOB)
        hang = job.wait_for_hang(within_s=20)
        note(hang)
        # PyTorch may add collectives of its own, so the sequence comes from rank 1's count.
        world = job.rows("# steps")[0]["Communicator"]
        made = sum(int(row["Calls"]) for row in job.rows("", "--per-rank")
                   if (row["Rank"], row["Communicator"]) == ("1", world) and row["Kind"] != "Recv")
        self.assertEqual([trace.name for trace in harness.traces_in(self.directory)],
                         ["rank0.gtrace", "rank1.gtrace"])
        with self.subTest("the straggler"):
            text = self.stats("--per-rank", "--filter-nvtx", "steps").stdout
            note(text[text.find("======== Ranks"):].partition("\n\n")[0])
            self.assertIn("The straggler is rank 1:", text)
        with self.subTest("one GPU, by its UUID"):
            rows = harness.parse_csv(self.stats("--per-rank", "-r", "cuda_gpu_sum", "--csv").stdout)
            self.assertEqual({(row["Rank"], row["GPU"]) for row in rows}, {("0", "0"), ("1", "0")})
        with self.subTest("counts and bytes"):
            note(job.gtrace("stats", "-r", "collectives"))
            job.check_calls(CALLS)
            job.check_last_to_come("# steps", 1)
            # PyTorch's barrier is an all-reduce, whose type differs between its versions.
            self.assertEqual([(row["Kind"], row["Calls"]) for row in job.rows("# barrier")],
                             [("AllReduce", "2")])
        with self.subTest("the hang"):
            job.check_hang(hang, f"AllReduce {made}: 1024 x float32", "rank 0", "# hangs", 1,
                           "# last call")
        with self.subTest("the mismatch"):
            job.check_mismatch(hang, made - 1,
                               {"rank 0": ("AllReduce of 64 x float32", "# as floats"),
                                "rank 1": ("AllReduce of 64 x int32", "# as integers")})
