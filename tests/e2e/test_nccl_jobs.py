"""The report and the post-mortem of collectives, for jobs on the fake NCCL."""

import re
import subprocess
from pathlib import Path

import harness
from collective_checks import Calls, TracedJob
from harness import GTRACE

NCCL = harness.BUILD / "tests/nccl"
SOURCE = harness.ROOT / "tests/fakes/nccl/ranks.c"
MIB = 1 << 20


class Jobs(harness.TestCase):
    def command(self, timing, *arguments, program="ranks"):
        self.job = TracedJob(self, self.directory / f"{timing}-{arguments[1]}", SOURCE)
        return [str(word) for word in (GTRACE, "record", f"--timing={timing}", "-o",
                                       f"{self.job.directory}/", NCCL / program, *arguments)]

    def record(self, *arguments, **options):
        harness.run(self.command(*arguments, **options), env=harness.SIMULATOR)

    def start(self, timing, scenario):
        process = subprocess.Popen(self.command(timing, 3, scenario, 5), stdout=subprocess.PIPE,
                                   stderr=subprocess.DEVNULL, text=True, start_new_session=True,
                                   env=harness.environment(harness.SIMULATOR))
        self.addCleanup(process.communicate)
        self.addCleanup(harness.kill_group, process)
        self.assertEqual(sorted(process.stdout.readline() for _ in range(3)),
                         [f"{rank} hangs\n" for rank in range(3)])

    def hang(self, timing, scenario):
        self.start(timing, scenario)
        return self.job.wait_for_hang("5")

    def test_counts_and_bytes_are_exact_in_each_mode(self):
        for timing in "events", "sampled":
            with self.subTest(timing):
                self.record(timing, 2, "train", 100)
                self.job.check_calls({"// step": Calls("AllReduce", "float32", MIB, 200)})

    def test_the_rank_that_comes_last_waits_least(self):
        self.record("events", 2, "host_straggler", 100)
        self.job.check_last_to_come("// step", 1)

    def test_a_static_nccl_has_its_kernels(self):
        self.record("events", 2, "train", program="ranks-static")
        rows = self.job.rows()
        self.assertEqual({(row["Communicator"], row["Kind"], row["Transfer (ns)"]) for row in rows},
                         {("", "AllReduce", "")})
        self.assertEqual(sum(int(row["Calls"]) for row in rows), 40)

    def test_a_hang_is_named_in_each_mode(self):
        for timing in "events", "sampled", "off":
            with self.subTest(timing):
                text = self.hang(timing, "hang")
                self.job.check_hang(text, "AllReduce 5: 1024 x float32", "ranks 0-1", "// hang", 2,
                                    "// the last rank's last call")

    def test_a_rank_that_never_joins_the_communicator(self):
        for scenario, function, line in (("hang_in_init", "ncclCommInitRank", "// hang in init"),
                                         ("hang_in_polled_init", "ncclCommInitRankConfig",
                                          "// polled")):
            with self.subTest(scenario):
                self.start("events", scenario)
                harness.wait_until(lambda: re.search(r"ranks 0-1: in \w+, called",
                                                     self.job.post_mortem()), "the hang")
                self.assertRegex(
                    self.job.post_mortem(),
                    rf"The odd one out: rank 2\n\n.*\nThe job hangs in {function}, .*\n"
                    rf" +2  ranks 0-1: in {function}, called at \S*{self.job.site(line)}.*\n"
                    r" +1  rank 2: not in it; its last GPU call was cuMemAlloc")
                self.assertIn(f"ranks 0-1: in {function}, called at", self.post_mortem_of_a_part())

    def test_a_collective_that_a_non_blocking_communicator_never_launches(self):
        self.start("events", "hang_in_polled_call")
        self.assertRegex(self.job.wait_for_hang("0"),
                         r"ranks 0-1: on the host, not yet launched.*\n +1  rank 2: never reached")

    def test_a_hang_on_the_host_is_named_after_an_abort(self):
        for scenario, number in ("aborted", 1), ("polled_timeout", 400):
            with self.subTest(scenario):
                self.record("events", 2, scenario, number)
                self.assertRegex(
                    self.job.gtrace("stats", "--stuck-after", "1ms"),
                    r"The job hung in AllReduce 0 .*\n +1  rank 0: on the host until it failed or "
                    r"was aborted.*\n +1  rank 1: never reached it; it exited")

    def test_old_and_new_ranks_share_the_descendants_of_a_grown_communicator(self):
        self.record("events", 3, "grow", 1)
        self.assertEqual(sorted((int(row["Size (B)"]), row["Ranks"], row["Calls"])
                                for row in self.job.rows()),
                         [(size, "0-2", "3") for size in (4, 8, MIB)])

    def test_a_graph_in_one_rank_matches_plain_calls_in_another(self):
        self.record("events", 2, "side_stream", 5)
        self.job.check_calls({})
        self.assertEqual(sorted((int(row["Size (B)"]), int(row["Calls"]))
                                for row in self.job.rows()), [(4, 2), (8, 2), (4096, 10)])
        self.assertNotIn("disagree", self.job.gtrace("analyze"))

    def test_communicators_that_share_a_graph_s_nodes_divide_their_time(self):
        harness.run(self.command("events", 2, "shared_graph", 3),
                    env={**harness.SIMULATOR, "GTRACE_CUDA_GRAPH_TRACE": "node"})
        spans = harness.parse_csv(self.job.gtrace("stats", "-r", "cuda_gpu_trace", "--csv"))
        busy = sum(int(row["Duration (ns)"]) for row in spans)
        total = sum(int(row["GPU Time (ns)"]) for row in self.job.rows())
        self.assertAlmostEqual(total / busy, 1, delta=0.2)

    def post_mortem_of_a_part(self):
        self.job.gtrace("save", "--stuck-after", "0.1s", "--last", "100ms", "-o",
                        f"{self.job.directory}-part/")
        self.job.directory = Path(f"{self.job.directory}-part")
        return self.job.gtrace("stats", "--stuck-after", "0.1s")

    def test_a_saved_part_names_the_hang_too(self):
        self.hang("events", "hang")
        self.assertRegex(self.post_mortem_of_a_part(),
                         r"The job hung in AllReduce 5 (.*\n){2} +1  rank 2: never reached")

    def test_a_mismatch_is_named(self):
        text = self.hang("events", "mismatch")
        self.job.check_mismatch(text, 5, {
            "ranks 0-1": ("AllReduce of 1024 x float32", "// usual"),
            "rank 2": ("AllGather of 1024 x float32", "// other kind")})
        self.assertIn("The odd one out: rank 2\n", text)
