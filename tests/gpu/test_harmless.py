"""Programs that tracers are known to break behave as they do untraced, and are traced in full."""

import collections
import concurrent.futures
import contextlib
import importlib.util
import re
import socket
import statistics
import sys
import time
import unittest
from pathlib import Path

import gpu_harness
import harness
from gpu_harness import BUILDS, GRAPH_LAUNCH, StartedTogether, needs_gpu, note, of_kind
from hazard_harness import HAZARDS, HazardCase, Job, file_state, kernel_rows, summaries, summary

TORCH_JOBS = Path(__file__).with_name("torch_jobs.py").resolve()
TORCH_TIMEOUT_S = 150
TORCH_VARIABLES = {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo",
                   "NCCL_NET": "Socket", "NCCL_NET_PLUGIN": "none", "NCCL_IB_DISABLE": "1",
                   "NCCL_RAS_ENABLE": "0"}
NEED_LOOPBACK = ("ranks", "nccl")


def launches_by(column, trace):
    return collections.Counter(row[column] for row in kernel_rows(trace))


@needs_gpu
class Harmless(HazardCase):
    def test_persistent_kernel_is_released_by_later_work(self):
        job = self.run_both_ways("persistent")
        self.assertEqual(job.results(), ["released: 100"])
        self.assert_all_timed(job, {"waiting": 1, "counting": 100})
        self.assertEqual(len(of_kind("copy", job.traced)), 102)

    def test_capture_in_every_mode_while_others_launch(self):
        job = self.run_both_ways("capture")
        self.assertEqual(job.results(), ["replayed: 300", "background launches missing: 0"])
        background = int(re.findall(r"background launches: (\d+)", job.stderr)[0])
        self.assert_all_timed(job, {"counting": background})
        self.assertEqual(sum(each.name == GRAPH_LAUNCH for each in job.traced), 60)
        calls = harness.api_counts(job.trace)
        self.assertEqual((calls.get("cudaLaunchKernel"), calls.get("cudaGraphLaunch")),
                         (background + 300, 60), calls)

    def test_reset_in_a_loop(self):
        job = self.run_both_ways("reset")
        self.assertEqual(job.results(), ["counted: 10"] * 5)
        self.assert_all_timed(job, {"counting": 50, "spinning": 5})
        self.assertEqual(list(launches_by("Ctx", job.trace).values()), [11] * 5)

    def test_several_contexts(self):
        job = self.run_both_ways("contexts")
        self.assertEqual(job.results(), ["counted: 10"] * 4)
        self.assert_all_timed(job, {"counting": 40})
        self.assertEqual(list(launches_by("Ctx", job.trace).values()), [10] * 4)

    def test_green_context(self):
        job = self.run_both_ways("green")
        self.assertEqual(job.results(), ["counted: 25"])
        self.assert_all_timed(job, {"counting": 25})
        launches = launches_by("GreenCtx", job.trace)
        self.assertEqual((launches.pop("", 0), list(launches.values())), (5, [20]))

    def test_bad_arguments_give_the_same_errors(self):
        for build, suffix in BUILDS.items():
            with self.subTest(build):
                job = self.run_both_ways("bad-arguments", suffix=suffix)
                self.assertEqual(job.results()[16:], ["error kept: 1", "counted: 2"])
                self.assertEqual([line for line in job.results() if ": 0, peek" in line], [])
                # A call that failed queued nothing: this is the counter's memset, and its copy.
                self.assert_all_timed(job, {"counting": 2})
                self.assertEqual([each.kind for each in job.traced if each.kind != "kernel"],
                                 ["memset", "copy"])
                self.assertIn(("cudaMalloc", "2"), {
                    (row["Name"], row["Result"])
                    for row in harness.report(job.trace, "cuda_api_trace")})

    def test_64_launching_threads(self):
        job = self.run_both_ways("threads")
        self.assertEqual(job.results(), ["counted: 6400"])
        self.assert_all_timed(job, {"counting": 6400})
        self.assertEqual(list(launches_by("Strm", job.trace).values()), [100] * 64)
        threads = collections.Counter(row["Tid"]
                                      for row in harness.report(job.trace, "cuda_api_trace")
                                      if row["Name"] == "cudaLaunchKernel")
        self.assertEqual(list(threads.values()), [100] * 64)

    def test_launch_blocking(self):
        # One after the other, since times are checked.
        plain, job = (Job(self.directory / name, [HAZARDS, "blocking"], traced=name == "traced",
                          env={"CUDA_LAUNCH_BLOCKING": 1}).finish() for name in ("plain", "traced"))
        self.assertEqual(plain.results(), ["finished on return: 20"])
        self.assertEqual(job.results(), plain.results())
        self.assert_all_timed(job, {"spinning": 20})
        median_us = statistics.median(each.duration_ns for each in job.traced) / 1000
        note(f"a blocking launch of 1000 us reads {median_us:.1f} us")
        if gpu_harness.CHECK_TIMES:
            self.assertAlmostEqual(median_us, 1000, delta=100, msg=summary(job.trace))


def free_ports(count):
    """Distinct ports on the loopback interface, or none if it is down."""
    with contextlib.ExitStack() as stack:
        try:
            servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0)))
                       for _ in range(count)]
            socket.create_connection(servers[0].getsockname(), timeout=5).close()
        except OSError:
            return []
        return [server.getsockname()[1] for server in servers]


def torch_command(name, port):
    launcher = ["-m", "torch.distributed.run", "--nnodes=1", "--nproc-per-node=2",
                "--rdzv-backend=static", "--master-addr=127.0.0.1", "--local-addr=127.0.0.1",
                f"--master-port={port}"]
    return [sys.executable, *(launcher if name == "ranks" else []), TORCH_JOBS, name]


@needs_gpu
@unittest.skipUnless(importlib.util.find_spec("torch"), "not installed: torch")
class Torch(StartedTogether, HazardCase):
    """Start-up takes far longer than the work, so all the jobs run at once."""

    jobs: dict[str, list["concurrent.futures.Future[Job]"]] = {}

    @classmethod
    def setUpClass(cls):
        cleanups = contextlib.ExitStack()
        cls.addClassCleanup(cleanups.close)
        ports = free_ports(2)
        names = [name for name in dict.fromkeys(cls.selected)
                 if hasattr(cls, f"test_{name}") and (ports or name not in NEED_LOOPBACK)]
        started_s = time.monotonic()
        with concurrent.futures.ThreadPoolExecutor(max(1, 2 * len(names))) as pool:
            for name in names:
                directory = harness.make_directory(f"test_{name}", cleanups)
                jobs = [Job(directory / way, torch_command(name, port), traced=way == "traced",
                            env=TORCH_VARIABLES)
                        for way, port in zip(("plain", "traced"), ports or (0, 0))]
                cls.jobs[name] = [pool.submit(job.finish, 0, TORCH_TIMEOUT_S) for job in jobs]
        note(f"ran {len(names)} PyTorch jobs twice each in {time.monotonic() - started_s:.0f} s")

    def setUp(self):
        if self.name not in self.jobs:
            self.skipTest("the loopback interface is down")

    def check(self, lines, markers):
        """`markers` has the rank (or None) and the count of marker kernels of each trace."""
        plain, job = (future.result() for future in self.jobs[self.name])
        # Libraries print too, and ranks in any order.
        expected, printed = (sorted(re.findall(r"result: (.*)", each.stdout))
                             for each in (plain, job))
        self.assertLessEqual(set(lines), set(expected), plain.describe())
        self.assertEqual(printed, expected, job.describe())

        seen, detail = [], f"{job.describe()}\n{summaries(job.directory)}"
        for trace in harness.traces_in(job.directory):
            self.assert_whole(trace)
            kernels, rank_plus_1 = kernel_rows(trace), file_state(trace)["rank_plus_1"]
            self.assertEqual([row["Name"] for row in kernels if not row["Duration (ns)"]][:5], [],
                             detail)
            seen.append((rank_plus_1 - 1 if rank_plus_1 else None,
                         sum("spin_kernel" in row["Name"] for row in kernels)))
        self.assertCountEqual(seen, markers, detail)
        return job

    def test_dataloader(self):
        job = self.check([f"total {2 * sum(range(64 * 1000))}"], [(None, 16)])
        batches = [each.source for each in of_kind("copy", job.traced) if each.bytes == 64_000]
        self.assertEqual(batches, ["Pinned"] * 16)

    def test_spawn(self):
        self.check(["child's status 0"], [(None, 3), (None, 5)])

    def test_ranks(self):
        self.check(["rank 0 has 3000", "rank 1 has 3000"], [(0, 10), (1, 11)])

    def test_nccl(self):
        job = self.check(["total 499500"], [(None, 3)])
        self.assertRegex(" ".join(harness.kernel_counts(job.trace)), "nccl|oneRankReduce")

    def test_profiler(self):
        self.check(["markers profiled 10"], [(None, 12)])
