"""`gtrace export -t prometheus`: on finished traces, run again and again, and with --follow."""

import gzip
import os
import shutil
import signal
import stat

import crafting
import harness
import prometheus
from crafting import Craft, us
from harness import GTRACE, ROOT
from prometheus import Metrics, assert_never_back


def export(*words, **options):
    return harness.run([GTRACE, "export", "-t", "prometheus", *words], **options)


def runs(metrics, kernel):
    return metrics.total("kernel_runs_total", kernel=kernel)


class Finished(prometheus.TestCase):
    def totals(self, *words):
        metrics = Metrics(export("-o", "-", *words).stdout)
        self.assert_valid(metrics)
        return metrics

    def with_kernels(self, names, path="a.gtrace", **process):
        """Writes a trace in which the nth kernel runs once, for about 10 n microseconds."""
        craft, at_us = Craft(**process), 100
        for number, name in enumerate(names, 1):
            craft.launch(us(at_us), craft.define("kernel", name=name), us(at_us + 10 * number + 20))
            at_us += 10 * number + 100
        craft.anchor(us(at_us))
        return craft.write(self.traces / path, us(at_us))

    def test_the_totals_of_a_real_run_agree_with_stats(self):
        trace = ROOT / "examples/train.gtrace"
        metrics = self.totals(trace)
        kernels = harness.report(trace, "cuda_gpu_kern_sum")
        self.assertEqual(metrics.total("gpu_operations_total", **{"class": "kernel"}),
                         sum(int(row["Instances"]) for row in kernels))
        kernel_s = sum(int(row["Total Time (ns)"]) for row in kernels) / 1e9
        self.assertAlmostEqual(metrics.total("gpu_operation_seconds_total", **{"class": "kernel"}),
                               kernel_s, delta=kernel_s / 100)
        for family in "kernel_seconds_total", "line_seconds_total":
            self.assertAlmostEqual(metrics.total(family),
                                   metrics.total("gpu_operation_seconds_total"))
        self.assertEqual(len(metrics.select("kernel_seconds_total")), 21)
        self.assertIn("range step/forward", metrics.by("line", "line_seconds_total"))
        steps = harness.report(trace, "steps")
        self.assertEqual(metrics.total("step_duration_seconds_count"), len(steps))
        sizes = {row["Operation"]: float(row["Total (B)"])
                 for row in harness.report(trace, "cuda_gpu_mem_size_sum", "csv:mem=B")}
        self.assertEqual(metrics.total("copy_bytes_total", direction="host_to_device"),
                         sizes["[CUDA memcpy Host-to-Device]"])
        self.assertAlmostEqual(metrics.total("gpu_busy_seconds_total") +
                               metrics.total("gpu_idle_seconds_total"),
                               metrics.total("gpu_observed_seconds_total"))
        self.assertEqual(metrics.by("model", "gpu_info"), {"NVIDIA H100 80GB HBM3": 1})
        self.assertEqual(metrics.by("program", "process_info"), {"python": 1})
        self.assertEqual(metrics.by("gpu_job", "process_running"), {"train": 0})
        self.assertEqual(metrics.select("expiry_timestamp_seconds"), [])

    def test_the_calls_and_bytes_of_collectives(self):
        harness.run([GTRACE, "record", "-o", f"{self.traces}/", harness.BUILD / "tests/nccl/ranks",
                     2, "train", 20], env=harness.SIMULATOR)
        rows = harness.report(self.traces, "collectives", "csv:mem=B")
        metrics = self.totals(self.traces)
        for family, column in ("calls", "Calls"), ("bytes", "Bytes (B)"):
            each = sum(float(row[column]) for row in rows) / 2
            self.assertGreaterEqual(each, 20)
            self.assertEqual(metrics.by("rank", f"collective_{family}_total"),
                             {"0": each, "1": each})

    def test_a_file_is_the_same_however_it_is_asked_for(self):
        trace = self.with_kernels(["a", "b"])
        expected = self.totals(trace)
        self.assertEqual(export(trace).stdout, f"{self.traces}/a.prom\n")
        self.assertIn("--force-overwrite", export(trace, status=1).stderr)
        export("-f", trace)
        self.assertEqual(Metrics.read(self.traces / "a.prom"), expected)
        harness.run([GTRACE, "export", "-o", self.textfiles / "a.prom.gz", trace])
        self.assertEqual(gzip.decompress((self.textfiles / "a.prom.gz").read_bytes()).decode(),
                         expected.text)
        self.assertEqual(sorted(os.listdir(self.traces)), ["a.gtrace", "a.prom"])

    def test_a_compressed_or_piped_trace(self):
        trace = self.with_kernels(["a", "b"])
        packed = self.directory / "packed.gtrace.gz"
        packed.write_bytes(gzip.compress(trace.read_bytes()))
        export("-o", self.output, packed)
        self.assertEqual(runs(Metrics.read(self.output), "b"), 1)
        harness.run(["sh", "-c", 'cat "$1" | "$0" export -fo "$2" -', GTRACE, trace, self.output])
        self.assertEqual(runs(Metrics.read(self.output), "b"), 1)

    def test_any_bytes_in_a_name(self):
        long = "é" * 3000
        names = [crafting.ODD_NAME, b"\xff", "\\xff", long + "a", long + "b", "(other)",
                 '"} 1\n# x']
        metrics = self.totals("--job-name", os.fsdecode(crafting.ODD_NAME),
                              self.with_kernels(names))
        counts = metrics.by("kernel", "kernel_runs_total")
        self.assertEqual({name: count for name, count in counts.items() if len(name) != 200},
                         {crafting.ODD_NAME_SHOWN: 1, "\\xff": 2, "(other)": 1, '"} 1\\n# x': 1})
        self.assertEqual(sum(counts.values()), len(names))
        self.assertEqual(len(counts), 6)
        self.assertEqual(metrics.by("gpu_job", "process_info"), {crafting.ODD_NAME_SHOWN: 1})

    def test_thousands_of_kernels_give_few_series(self):
        trace = self.with_kernels([f"k{number}" for number in range(1, 2001)])
        self.assertEqual(self.totals("--top=2", trace).by("kernel", "kernel_runs_total"),
                         {"k2000": 1, "k1999": 1, "(other)": 1998})

    def test_processes_with_one_pid_and_no_rank_have_series_of_their_own(self):
        traces = [self.with_kernels(["k"], f"{host}.gtrace", host=host, pid=1) for host in "ab"]
        harness.write_twin(traces[1], traces[1])
        metrics = self.totals("--job-name=same", *traces)
        self.assertEqual(list(metrics.by("process", "kernel_runs_total").values()), [1, 1])
        self.assertEqual(metrics.by("host", "process_info"), {"a": 1, "b": 1})

    def test_bad_options(self):
        trace = self.with_kernels(["k"])
        for words, message in [
            ("-t json --follow", "--follow is for prometheus, and not for json"),
            ("--top=5", "--top is for prometheus, and not for sqlite"),
            ("-t prometheus --follow", "--follow needs a plain file"),
            ("-t prometheus --follow -o -", "--follow needs a plain file"),
            ("--follow -o a.prom.gz", "--follow needs a plain file"),
            ("--follow -o a.prom -", "cannot read the standard input"),
            ("-o a.prom --top=0", "--top takes a number"), ("-o a.prom --top=5x", "not '5x'"),
            ("-o a.prom --interval=0", "--interval takes a time"),
            ("-o a.prom --job-name=", "needs a value"),
            *((f"{output} {option}", "prometheus takes no filter")
              for output in ("-o a.prom", "-t prometheus -o -", "--follow -o a.prom")
              for option in ("--last=5s", "--since=1s", "--until=1s", "-k k", "--filter-time=0/1s",
                             "--filter-nvtx=step")),
        ]:
            with self.subTest(words):
                result = harness.run([GTRACE, "export", *words.split(), trace], status=2,
                                     cwd=self.textfiles)
                self.assertIn(message, result.stderr)
        for words, message in [
            (["-o", self.output, "nothing.gtrace"], "nothing.gtrace"),
            (["-o", self.output, "--step-range=none", trace], "none"),
            (["-o", self.textfiles / "no/a.prom", "--follow", self.traces], "cannot write"),
            (["-o", self.output, "--follow", 2**22 + 1], str(2**22 + 1)),
            (["-fo", trace, trace], "trace"),
        ]:
            with self.subTest(words):
                self.assertIn(message, export(*words, status=1).stderr)
        self.assertEqual(os.listdir(self.textfiles), [])


class FromCron(prometheus.TestCase):
    def setUp(self):
        super().setUp()
        self.seen = []

    def run_until(self, condition, what):
        def holds():
            self.assertEqual(export("-qo", self.output, self.traces).stderr, "")
            self.seen.append(Metrics.read(self.output))
            return condition(self.seen[-1])
        harness.wait_until(holds, what, nap_s=0.3)
        return self.seen[-1]

    def test_counters_go_on_when_the_trace_drops_what_they_counted(self):
        service = self.serve(GTRACE_MAX_SIZE="256K")
        trace = self.traces / "service.gtrace"
        service.tell("kernel 1 first", "fail")
        self.run_until(lambda metrics: runs(metrics, "spin_first"), "the first kernel")
        launches = 0
        while "spin_first" in harness.kernel_counts(trace):
            service.tell("burst 10000")
            launches += 10000
            self.run_until(lambda metrics: runs(metrics, "short") >= launches, "the burst")
        service.tell("kernel 1 last")
        metrics = self.run_until(lambda metrics: runs(metrics, "spin_last"), "the last kernel")
        self.assertEqual(metrics.by("kernel", "kernel_runs_total"),
                         {"spin_first": 1, "short": launches, "spin_last": 1, "(other)": 0})
        self.assertEqual(metrics.total("errors_total"), 1)
        assert_never_back(self.seen)

    def test_a_busy_loop_is_counted_once_by_commands_that_cut_into_its_steps(self):
        services = {mode: self.serve(mode, GTRACE_TIMING=mode) for mode in ("events", "sampled")}
        for service in services.values():
            service.tell("work 6")
        self.run_until(lambda metrics: metrics.total("step_duration_seconds_count") > 600, "steps")
        steps = {mode: service.tell("work 0", "fail") for mode, service in services.items()}
        metrics = self.run_until(lambda metrics: metrics.total("errors_total") == 2 and all(
            metrics.total("step_duration_seconds_count", gpu_job=mode) >= count - 1
            for mode, count in steps.items()), "the ends")
        for mode, count in steps.items():
            with self.subTest(mode):
                # An estimated end can move past a cut, when a later command has more samples.
                self.assertAlmostEqual(metrics.total("gpu_operations_total", gpu_job=mode),
                                       4 * count, delta=2 if mode == "sampled" else 0)
                self.assertIn(metrics.total("step_duration_seconds_count", gpu_job=mode),
                              (count - 1, count))
        assert_never_back(self.seen)

    def test_a_job_that_has_ended_is_reported_no_more(self):
        service = self.serve()
        service.tell("kernel 1 a")
        self.run_until(lambda metrics: metrics.total("process_running"), "the process")
        service.end()
        for _ in range(2):
            self.assertIn("the job has ended", export("-o", self.output, self.traces).stderr)
            self.assertEqual(self.output.read_text(), "")

    def test_a_job_whose_traces_are_gone_is_reported_no_more(self):
        self.serve().tell("kernel 1 a")
        self.run_until(lambda metrics: metrics.total("process_running"), "the process")
        shutil.rmtree(self.traces)
        self.assertIn(str(self.traces), export("-o", self.output, self.traces, status=1).stderr)
        self.assertEqual(self.output.read_text(), "")

    def test_a_damaged_state_is_not_believed(self):
        self.serve().tell("kernel 1 a")
        self.run_until(lambda metrics: runs(metrics, "spin_a"), "the kernel")
        state = self.textfiles / ".job.prom.state"
        state.write_text(state.read_text().replace("counter 1 ", "counter 7 "))
        self.assertIn("is damaged", export("-o", self.output, self.traces).stderr)
        self.assertEqual(runs(Metrics.read(self.output), "spin_a"), 1)


class Following(prometheus.TestCase):
    def test_a_job_from_before_its_start_until_after_its_end(self):
        self.traces.rmdir()
        follower = self.follow(umask=0o077)
        harness.wait_until(self.output.exists, "the file")
        self.assertIn("waiting for a trace of", follower.log.read_text())
        self.traces.mkdir()
        first = self.serve("rank0", RANK=0, WORLD_SIZE=2, HF_TOKEN="hf_private")
        first.tell("collective 1", "work 3")
        follower.wait_for(lambda metrics: metrics.select("step_median_seconds"), "steps")
        steps = first.tell("work 0", "fail")
        second = self.serve("rank1", RANK=1, WORLD_SIZE=2)
        second.tell("kernel 1 a")
        metrics = follower.wait_for(
            lambda metrics: runs(metrics, "spin_a") and metrics.total("errors_total") and
            metrics.total("step_duration_seconds_count") >= steps - 1, "both ranks")

        self.assert_valid(metrics)
        self.assertEqual(stat.S_IMODE(self.output.stat().st_mode), 0o644)
        self.assertEqual([path.name for path in self.textfiles.glob("*.prom")], ["job.prom"])
        self.assertNotIn("hf_private", metrics.text)
        self.assertEqual(metrics.by("rank", "errors_total"), {"0": 1, "1": 0})
        self.assertEqual(list(metrics.by("run", "process_running").values()), [2])
        self.assertEqual(metrics.by("class", "gpu_operations_total", rank="0", gpu="0"),
                         {"kernel": 3 * steps, "copy": steps, "memset": 0, "collective": steps})
        self.assertEqual(metrics.total("copy_bytes_total", direction="host_to_device"),
                         4096 * steps)
        self.assertEqual(metrics.by("rank", "gpu_memory_allocated_bytes"), {"0": 4096, "1": 4096})
        # The last step lasts until another begins.
        self.assertIn(metrics.total("step_duration_seconds_count"), (steps - 1, steps))
        self.assertEqual(metrics.total("step_duration_seconds_bucket", le="0.0025"), 0)

        first.end()
        follower.wait_for(lambda metrics: [*metrics.by("rank", "process_info")] == ["1"],
                          "the exit")
        second.process.kill()
        follower.wait_for(lambda metrics: not metrics, "the kill")
        self.serve("rank0", RANK=0, WORLD_SIZE=2).tell("kernel 1 rerun")
        rerun = follower.wait_for(lambda metrics: runs(metrics, "spin_rerun"), "the rerun")
        self.assertEqual(rerun.keys() & metrics.keys(), set())
        assert_never_back(follower.seen)

    def test_a_hang_has_an_age_and_a_line_and_an_idle_process_has_none(self):
        hung, idle = self.serve("hung"), self.serve("idle", GTRACE_TIMING="sampled")
        idle.tell("burst 2000")
        hung.send("hang")
        metrics = self.follow().wait_for(lambda metrics: metrics.total("process_stuck"), "the hang")
        self.assert_valid(metrics)
        self.assertEqual(metrics.by("gpu_job", "process_stuck"), {"hung": 1, "idle": 0})
        for family in "gpu_oldest_operation_age_seconds", "open_call_age_seconds":
            self.assertGreater(metrics.total(family, gpu_job="hung"), 4)
            self.assertEqual(metrics.total(family, gpu_job="idle"), 0)
        (labels, _), = metrics.select("gpu_stuck_operation_info")
        self.assertEqual(labels["operation"], "forever")
        self.assertRegex(labels["line"], r"scenario\.h:\d+ \(launch\)$")

    def test_a_wait_for_requests_is_no_slow_step_in_any_mode(self):
        modes = ("events", "sampled", "off")
        services = [self.serve(mode, GTRACE_TIMING=mode) for mode in modes]
        follower = self.follow()

        def wait_for_steps(counts):
            return follower.wait_for(lambda metrics: all(
                metrics.total("step_duration_seconds_count", gpu_job=mode) > count
                for mode, count in zip(modes, counts)), "steps")
        for service in services:
            service.tell("work 6")
        wait_for_steps([100] * len(modes))
        for service in services:
            service.send("stall 3000")
        metrics = wait_for_steps([service.answer() + 1 for service in services])
        for mode in modes:
            self.assertLess(metrics.total("step_duration_seconds_bucket", gpu_job=mode, le="2.5"),
                            metrics.total("step_duration_seconds_count", gpu_job=mode))
            self.assertLess(metrics.total("step_excess_seconds_total", gpu_job=mode), 2, mode)

    def test_a_kernel_leaves_the_top_list_and_comes_back(self):
        service = self.serve()
        follower = self.follow("--top=1", self.traces)
        count = 0

        def listed_after(milliseconds, name):
            nonlocal count
            count += 1
            service.tell(f"kernel {milliseconds} {name}")
            metrics = follower.wait_for(
                lambda metrics: metrics.total("gpu_operations_total") == count, name)
            return sorted(metrics.by("kernel", "kernel_runs_total").items())
        self.assertEqual(listed_after(1, "a"), [("(other)", 0), ("spin_a", 1)])
        self.assertEqual(listed_after(20, "b"), [("(other)", 0), ("spin_b", 1)])
        self.assertEqual(listed_after(20, "a"), [("(other)", 1), ("spin_b", 1)])
        self.assertEqual(listed_after(100, "a"), [("(other)", 1), ("spin_a", 2)])
        assert_never_back(follower.seen)

    def test_a_follower_that_is_ended_or_killed_goes_on_where_it_was(self):
        service = self.serve()
        seen = []
        for count, number in enumerate([signal.SIGKILL, signal.SIGTERM, signal.SIGINT], 1):
            service.tell("kernel 1 a")
            follower = self.follow()
            follower.wait_for(lambda metrics: runs(metrics, "spin_a") >= count, "the kernel")
            self.assertEqual(runs(follower.seen[-1], "spin_a"), count)
            self.assertIn("another gtrace export", export("-fo", self.output, self.traces,
                                                          status=1).stderr)
            self.assertEqual(follower.stop(number), -number if number == signal.SIGKILL else 0)
            self.assertEqual(self.output.exists(), number == signal.SIGKILL)
            seen += follower.seen
        assert_never_back(seen)
        self.assertEqual(os.listdir(self.textfiles), [".job.prom.state"])

    def test_following_a_file_or_a_pid_ends_with_the_process(self):
        for name in "file", "pid":
            with self.subTest(name):
                service = self.serve(name)
                service.tell("kernel 1 a")
                follower = self.follow(self.traces / "file.gtrace" if name == "file"
                                       else service.process.pid)
                follower.wait_for(lambda metrics: metrics.total("process_running"), "the process")
                service.end()
                self.assertEqual(follower.process.wait(harness.TIMEOUT_S), 0)
                self.assertEqual(os.listdir(self.textfiles), [])
