"""`gtrace stats` on more rows than it keeps in memory, and on more traces than it may open."""

import json
import os
import shutil
import subprocess

import harness
from harness import GTRACE

MAKE_TRACE = harness.BUILD / "tests/bench/make_trace"
# With this many launches, the rows of cuda_gpu_trace (96 bytes each) overflow the 64 MiB that is
# kept in memory.
SPILLING_LAUNCHES = 750_000
SLOW = harness.not_under("tsan", because="smaller traces show TSan the same threads")


class Large(harness.TestCase):
    def make(self, name, launches):
        path = self.directory / f"{name}.gtrace"
        return path, json.loads(harness.run([MAKE_TRACE, path, launches]).stdout)

    @SLOW
    def test_long_traces_are_merged_in_order_through_a_file(self):
        counts = [self.make(name, SPILLING_LAUNCHES // 2)[1] for name in "ab"]
        with subprocess.Popen([GTRACE, "stats", "-r", "cuda_gpu_trace:base", "--csv", "a", "b"],
                              cwd=self.directory, stdout=subprocess.PIPE, text=True,
                              stderr=subprocess.DEVNULL,
                              env=harness.environment({"TMPDIR": self.directory})) as process:
            rows = [tuple(map(int, line.split(",", 3)[:3])) for line in process.stdout
                    if line[0].isdigit()]
        self.assertEqual(process.returncode, 0)
        self.assertEqual(len(rows), sum(each["launches"] + each["memory_operations"]
                                        for each in counts))
        # The two traces are the same, so the sorted output must have each row twice in succession.
        self.assertTrue(rows[0::2] == rows[1::2] == sorted(set(rows)))
        self.assertEqual(len(list(self.directory.iterdir())), 2)

    @SLOW
    def test_an_unusable_tmpdir_stops_only_the_reports_that_need_it(self):
        trace, counts = self.make("a", SPILLING_LAUNCHES)
        variables = {"TMPDIR": self.directory / "missing"}
        result = harness.run([GTRACE, "stats", "-r", "cuda_gpu_trace", trace], env=variables,
                             status=1)
        self.assertRegex(result.stderr, r"^gtrace: .*/missing failed: No such file.*set TMPDIR")
        self.assertEqual(result.stdout, "")
        rows = harness.parse_csv(harness.run(
            [GTRACE, "stats", "-r", "cuda_gpu_mem_size_sum", "-f", "csv:mem=B", trace],
            env=variables).stdout)
        self.assertEqual(sum(int(row["Total (B)"]) for row in rows), counts["bytes"])

    def test_reading_ahead_changes_nothing_even_in_a_damaged_trace(self):
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("there is no second CPU to read ahead on")
        trace, _ = self.make("a", 60_000)
        data = bytearray(trace.read_bytes())
        data[len(data) // 2] ^= 0xff
        trace.write_bytes(data[:-100])
        command = [GTRACE, "stats", "-f", "csv", trace]
        ahead = harness.run(command)
        alone = harness.run(["taskset", "-c", min(os.sched_getaffinity(0)), *command])
        self.assertEqual((ahead.stdout, ahead.stderr), (alone.stdout, alone.stderr))
        self.assertRegex(ahead.stderr, "(?s)cut short.*1 damaged chunk")

    def test_a_thousand_traces_need_few_descriptors(self):
        trace, counts = self.make("0", 3)
        for number in range(1, 1000):
            shutil.copy(trace, self.directory / f"{number}.gtrace")

        def listing(name):
            return harness.parse_csv(harness.run(
                ["sh", "-c", 'ulimit -n 32 && exec "$@"', "sh", GTRACE, "stats", "--csv", "-r",
                 name, self.directory]).stdout)

        self.assertEqual([int(row["CorrID"]) for row in listing("cuda_api_trace")],
                         sorted(1000 * list(range(1, counts["calls"] + 1))))
        self.assertEqual([row["Dispatch_Id"] for row in listing("rocprof_kernel_trace")],
                         1000 * ["1", "2", "3"])
