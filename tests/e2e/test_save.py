"""gtrace save: a part gives the same tables as a filter, and holds little else."""

import os
import re
import shutil
import signal
import subprocess

import harness
from harness import GTRACE, ROOT
from serving import SERVER, ServerCase, wall_time

REPORTS = ("cuda_api_trace,cuda_gpu_trace,cuda_gpu_kern_sum,cuda_gpu_kern_sum:nvtx-name,"
           "cuda_kern_exec_sum,nvtx_sum,nvtx_pushpop_trace,nvtx_gpu_proj_sum,nvtx_kern_sum,"
           "lines,operators,syncs,transfers,memory,launch_stats")
RANKS = harness.BUILD / "tests/nccl/ranks"
CORPUS = sorted((ROOT / "tests/traces/corpus").glob("*.gtrace"))
NVTX_TRACE = ROOT / "tests/traces/v1-emit-nvtx.gtrace"


class Periods(ServerCase):
    def middle_of(self, trace, first=50, last=70):
        """The period between two percentiles of the calls, for --filter-time."""
        starts = [row["Start (ns)"] for row in harness.report(trace, "cuda_api_trace")]
        return f"{int(starts[len(starts) * first // 100]) + 1}/{starts[len(starts) * last // 100]}"

    def tables(self, *words):
        """Leaves out the rows of memory whose site is a range, which a part does not carry."""
        rows = self.gtrace("stats", "-r", REPORTS, "-f", "csv", *words).stdout.splitlines()
        return [row for row in rows if not re.match(r"Device 0,.*,(range |.Python, outside)", row)]

    def assert_same_tables(self, trace, *options):
        self.gtrace("save", "-fo", "part", *options, trace)
        expected = self.tables(*options, trace)
        self.assertGreater(len(expected), 40)
        self.assertEqual(self.tables("part"), expected)

    def record_steps(self, count, **variables):
        self.virtual_time = True
        return self.trace(SERVER, stdin=f"alloc _ 1000000\nrun secret 1\nsteps _ {count}\n",
                          env=variables).path

    def test_traces_of_real_gpus(self):
        for name in ("corpus/images-pageable-sampled", "corpus/decoding-fixed",
                     "corpus/scratch-faulty", "v1-emit-nvtx", "copies/h200"):
            with self.subTest(name):
                trace = shutil.copy(ROOT / f"tests/traces/{name}.gtrace", self.directory)
                self.assert_same_tables(trace, "--filter-time", self.middle_of(trace))

    def test_graphs_chains_and_queues_in_each_mode(self):
        for mode in ("events", "sampled", "stamps"):
            with self.subTest(mode):
                trace = self.record_steps(600, GTRACE_TIMING=mode)
                self.assert_same_tables(trace, "--filter-time", self.middle_of(trace, 61, 66))
                self.assert_same_tables(trace, "--last", "20ms")

    def test_a_range_and_a_part_of_a_part_and_the_whole(self):
        trace = NVTX_TRACE
        self.assert_same_tables(trace)
        ranges = harness.report(trace, "nvtx_pushpop_trace")
        longest = max(ranges, key=lambda row: int(row["NumChild"]))["Name"].lstrip(":")
        self.assert_same_tables(trace, "--filter-nvtx", longest)
        self.gtrace("save", "-o", "wide", "--filter-time", self.middle_of(trace, 20, 90), trace)
        narrow = self.middle_of(trace)
        self.gtrace("save", "-o", "narrow", "--filter-time", narrow, "wide")
        self.assertEqual(self.tables("narrow"), self.tables("--filter-time", narrow, trace))

    def test_a_part_is_small_and_holds_only_its_period(self):
        trace = self.record_steps(4000)
        period = self.middle_of(trace, 50, 52)
        self.gtrace("save", "-o", "part", "--filter-time", period, trace)
        part = self.place / "part.gtrace"
        self.assertLess(part.stat().st_size, trace.stat().st_size / 50 * 2 + 2000)
        records = harness.dump(part)
        self.assertNotIn("secret", [record.get("name") for record in records])
        shown = {int(row[column]) for report, column in (("cuda_api_trace", "CorrID"),
                                                         ("cuda_gpu_trace", "CorrId"))
                 for row in harness.report(part, report)}
        self.assertEqual({record["id"] for record in records if record["type"] == "call"}, shown)
        self.assert_closed_and_whole("part.gtrace")
        self.assertIn("this is a saved part of the run", self.gtrace("stats", part).stderr)
        self.assertEqual(self.gtrace("analyze", part).stdout.count("never freed"), 0)


class RunningJobs(ServerCase):
    def record(self, *options):
        return self.serve(GTRACE, "record", "-q", *options, SERVER)

    def test_the_newest_calls_of_a_healthy_job_by_its_pid(self):
        server = self.record("-o", "live")
        server.ask("run earlier 2")
        since = wall_time()
        server.ask("run newest 3")
        self.gtrace("save", "--since", since, server.process.pid)
        self.gtrace("save", "live")
        server.ask("run later 1")
        self.assertEqual(server.end(), (0, "", ""))
        self.assertEqual([self.kernels(name) for name in ("saved1", "saved2", "live")],
                         [{"newest": 3}, {"earlier": 2, "newest": 3},
                          {"earlier": 2, "newest": 3, "later": 1}])
        for name in ("saved1.gtrace", "saved2.gtrace"):
            self.assertIn("saved part", self.gtrace("stats", name).stderr)
            self.assertEqual(harness.dump(self.place / name)[-1]["running"], 0)
            self.assertNotIn("Post-mortem", self.gtrace("stats", name).stdout)

    def test_a_stuck_job_keeps_its_post_mortem_from_before_the_period(self):
        for mode in ("events", "sampled"):
            server = self.record("-o", mode, "--timing", mode)
            for request in ("run healthy 500", "run last_good 1", "queue forever 1",
                            "queue behind 2"):
                server.ask(request)
            since = wall_time()
            harness.wait_until(lambda: "finished: last_good" in self.gtrace(
                "stats", "--stuck-after", "0.1", mode).stdout, "the hang to show")
            self.gtrace("save", "--since", since, "--stuck-after", "0.1", "-o", "hang", "-f", mode)
            harness.kill_group(server.process)
            self.assertRegex(self.gtrace("stats", "hang").stdout,
                             r"(?s)was still running when this trace was saved.*It seems stuck.*"
                             r"last finished: last_good.*not finished: forever.*2 more queued")
            self.assertNotIn("healthy", self.gtrace("dump", "hang").stdout)

    def test_a_stopped_job_and_a_killed_one(self):
        server = self.record("-o", "live")
        server.ask("run served 2")
        os.kill(server.pid, signal.SIGSTOP)
        harness.wait_until(lambda: "stopped" in self.gtrace("stats", "live").stdout, "the stop")
        self.gtrace("save", "--last", "1h", "-o", "stopped", "live")
        os.kill(server.pid, signal.SIGKILL)
        server.end()
        self.gtrace("save", "--last", "1h", "-o", "killed", "live")
        self.gtrace("save", "--filter-time", "0/1us", "-o", "early", "live")
        self.assertIn("stopped for", self.gtrace("stats", "stopped").stdout)
        self.assertEqual(self.kernels("stopped"), {"served": 2})
        self.assertIn("killed by signal 9", self.gtrace("stats", "killed").stdout)
        self.assertNotIn("Post-mortem", self.gtrace("stats", "early").stdout)

    def test_frames_that_are_reused_meanwhile_leave_no_hole(self):
        server = self.record("-o", "live", "--max-size", "256K", "--timing", "off")
        server.ask("alloc _ 7000000")
        server.ask("flood endless 0")
        harness.wait_until(lambda: "dropped" in self.gtrace("stats", "live").stderr, "a full trace")
        self.gtrace("save", "-o", "whole", "live")
        self.gtrace("save", "-o", "last", "--last", "1h", "live")
        harness.kill_group(server.process)
        for name in ("whole.gtrace", "last.gtrace"):
            table = self.gtrace("stats", "-r", "cuda_gpu_trace", "-f", "csv", name)
            grids = sorted(int(row["GrdX"]) for row in harness.parse_csv(table.stdout))
            self.assertEqual(grids, list(range(grids[0], grids[0] + len(grids))))
            self.assertIn("an older part was dropped", table.stderr)
            self.assertNotIn("damaged", table.stderr)
            self.assertEqual(self.peak(name), "7.000")


class OtherRecords(ServerCase):
    def collectives(self, *words):
        """The columns that do not depend on peers outside the period."""
        table = self.gtrace("stats", "-r", "collectives", "-f", "csv", *words).stdout
        return sorted([row[key] for key in ("Communicator", "Kind", "Size (B)", "Calls", "Site",
                                            "GPU Time (ns)")] for row in harness.parse_csv(table))

    def test_collectives_keep_their_table(self):
        for scenario in ("straggler", "ring", "graph", "nonblocking"):
            with self.subTest(scenario):
                self.gtrace("record", "-fo", "job", "--cuda-graph-trace=node", RANKS, 2, scenario,
                            24)
                starts = sorted(int(row["Start (ns)"]) for row in
                                harness.report(self.place / "job", "cuda_gpu_trace")
                                if row["Start (ns)"])
                period = f"{starts[len(starts) // 3] + 1}/{starts[len(starts) * 2 // 3] + 1}"
                self.gtrace("save", "-fo", "part", "--filter-time", period, "job")
                rows = self.collectives("part")
                self.assertTrue(rows)
                self.assertEqual(rows, self.collectives("--filter-time", period, "job"))

    def test_a_hang_names_the_rank_that_has_been_idle_since_before_the_period(self):
        job = self.serve(GTRACE, "record", "-o", "job", RANKS, 2, "hang", 3)
        job.process.stdout.readline()
        job.process.stdout.readline()

        def hang(*words):
            text = self.gtrace("stats", "--stuck-after", "0.1", *words).stdout
            found = re.search(r"(?s)The job (?:hangs|hung) in (.*?)\n\n", text)
            return found and re.sub(r"[\d.]+[num]?s (ago|before the end)", "", found[1])

        harness.wait_until(lambda: hang("job"), "the hang")
        self.gtrace("save", "--stuck-after", "0.1", "--last", "10ms", "-o", "part", "job")
        self.assertIn("AllReduce", hang("job"))
        self.assertEqual(hang("part"), hang("job"))

    def test_changes_of_mode_and_the_wall_clock(self):
        server = self.serve(GTRACE, "record", "-o", "live", "--timing", "sampled", SERVER)
        server.ask("run early 300")
        self.gtrace("control", "--timing", "events", "--for", "1h", "live")
        since = wall_time()
        server.ask("run timed 300")
        self.gtrace("control", "--timing", "sampled", "live")
        until = wall_time()
        server.ask("run sampled 300")
        server.end()
        self.gtrace("save", "--since", since, "-o", "part", "live")
        for words in (["--since", since], ["--since", since, "--until", until]):
            self.assertEqual(*(self.gtrace("stats", "-r", "cuda_gpu_trace,cuda_gpu_kern_sum",
                                           "-f", "csv", *words, name).stdout
                               for name in ("part", "live")))
        modes = [[record for record in harness.dump(self.place / name) if record["type"] == "mode"]
                 for name in ("part.gtrace", "live.gtrace")]
        self.assertEqual(len(modes[0]), 2)
        self.assertEqual(*modes)


class Files(ServerCase):
    def record_ranks(self, count):
        """Each rank has a launcher of its own."""
        for rank in range(count):
            harness.run([GTRACE, "record", "-o", "job/rank%q{RANK}", SERVER], cwd=self.place,
                        stdin=f"run rank{rank} 1\n",
                        env={**self.variables, "RANK": rank, "WORLD_SIZE": count})

    def test_a_runs_traces_stay_one_run(self):
        self.record_ranks(3)
        ranks = {"rank0": 1, "rank1": 1, "rank2": 1}
        self.assertIn("wrote 3 traces", self.gtrace("save", "-o", "all", "job").stderr)
        self.gtrace("save", "--last", "1h", "-o", "new/folder/", "job")
        self.assertEqual([self.kernels(name) for name in ("all", "new/folder", ".")], [ranks] * 3)
        self.assertIn("new/folder/rank2.gtrace", self.files())
        self.gtrace("save", "-fo", "all", "job/rank1.gtrace")
        self.assertEqual(self.kernels("all"), {"rank1": 1})

    def test_nothing_is_replaced_without_asking(self):
        self.record_ranks(2)
        running = self.serve(GTRACE, "record", "-o", "running", SERVER)
        running.ask("run busy 1")
        (self.place / "taken.2.gtrace").write_text("precious")
        (self.place / "link.gtrace").symlink_to("taken.2.gtrace")
        before = self.files()
        for words, status, message in (
            (("-o", "taken"), 1, "--force-overwrite"), (("-fo", "link"), 1, "no regular file"),
            (("-fo", "job/"), 1, "one of the traces to save"),
            (("-fo", "running"), 1, "a running process"), (("-k", "gemm"), 2, "every kernel"),
            (("--filter-time", "5h/6h"), 1, "outside the run"), (("-o", "%z"), 2, "--output"),
            (("--filter-nvtx", "absent"), 1, "no range 'absent'"),
        ):
            with self.subTest(words):
                self.assertIn(message, self.gtrace("save", *words, "job", status=status).stderr)
                self.assertEqual(self.files(), before)

    def test_a_failed_write_leaves_nothing(self):
        result = harness.run(["sh", "-c", 'ulimit -f 16; exec "$0" save "$@"', GTRACE,
                              ROOT / "examples/matrixMul.gtrace", ROOT / "examples/train.gtrace"],
                             cwd=self.place, status=1)
        self.assertIn("File too large", result.stderr)
        self.assertEqual(self.files(), [])

    def catch_saving(self):
        """Returns a long `save` to `out`, stopped after it has begun to write."""
        process = subprocess.Popen([GTRACE, "save", "-o", "out", "--filter-time", "1/", *CORPUS],
                                   cwd=self.place, stderr=subprocess.DEVNULL)
        self.addCleanup(process.kill)

        def is_writing():
            links = subprocess.run(["ls", "-l", f"/proc/{process.pid}/fd"], capture_output=True)
            return os.fsencode(self.place) in links.stdout or process.poll() is not None

        harness.wait_until(is_writing, "the first part")
        process.send_signal(signal.SIGSTOP)
        return process

    def test_an_interrupt_leaves_all_or_nothing(self):
        process = self.catch_saving()
        process.send_signal(signal.SIGINT)
        process.send_signal(signal.SIGCONT)
        process.wait()
        self.assertIn(len(self.files()), (0, len(CORPUS)))

    def test_a_file_that_appears_meanwhile_stays(self):
        process = self.catch_saving()
        with (self.place / "out.5.gtrace").open("ab") as file:
            file.write(b"precious")
        process.send_signal(signal.SIGCONT)
        status = process.wait()
        self.assertTrue((self.place / "out.5.gtrace").read_bytes().endswith(b"precious"))
        self.assertEqual(len(self.files()), 1 if status else len(CORPUS))
