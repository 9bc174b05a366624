"""`gtrace stats` and `gtrace dump` on recorded runs. tests/unit/report_test.c checks the
layouts."""

import json
import os
import re
import shutil
import subprocess

import harness
from harness import GTRACE, SIMULATOR

DRIVER_ADD = harness.BUILD / "examples/driverAdd"
NAMED_KERNELS = harness.BUILD / "tests/programs/named_kernels"
VECTOR_BYTES = 4 << 18
RAW_CONTROLS = "[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]"


class StatsCase(harness.TestCase):
    def record(self, *words, name="a", status=0):
        harness.run([GTRACE, "record", "-o", name, *words], cwd=self.directory, env=SIMULATOR,
                    status=status)
        return self.directory / f"{name}.gtrace"

    def gtrace(self, *words, status=0):
        return harness.run([GTRACE, *words], cwd=self.directory, status=status)


class Reports(StatsCase):
    def test_the_summary_goes_to_stdout_and_notes_to_stderr(self):
        result = self.gtrace("stats", self.record(DRIVER_ADD))
        self.assertRegex(result.stdout, r"(?s) GPU activities:.* vector_add\n.*API calls:")
        self.assertRegex(result.stdout, r" 2 .* \[CUDA memcpy HtoD\]\n")
        self.assertNotIn("Post-mortem", result.stdout)
        self.assertNotIn("gtrace:", result.stdout)
        self.assertIn("the device is simulated", result.stderr)

    def test_nvprof_csv(self):
        units, *rows = harness.parse_csv(
            self.gtrace("stats", self.record(DRIVER_ADD), "--csv").stdout)
        self.assertEqual(units["Time(%)"], "%")
        calls = {(row["Type"], row["Name"]): row["Calls"] for row in rows}
        self.assertEqual(calls["GPU activities", "vector_add"], "10")
        self.assertEqual(calls["API calls", "cuMemAlloc"], "3")

    def test_sizes_in_exact_bytes(self):
        rows = harness.report(self.record(DRIVER_ADD), "cuda_gpu_mem_size_sum", "csv:mem=B")
        self.assertEqual({row["Operation"]: int(row["Total (B)"]) for row in rows},
                         {"[CUDA memcpy Host-to-Device]": 2 * VECTOR_BYTES,
                          "[CUDA memcpy Device-to-Host]": VECTOR_BYTES,
                          "[CUDA memset]": VECTOR_BYTES})

    def test_gpu_rows_are_in_order_and_follow_their_calls(self):
        trace = self.record(DRIVER_ADD)
        calls = {row["CorrID"]: row for row in harness.report(trace, "cuda_api_trace")}
        rows = harness.report(trace, "cuda_gpu_trace")
        starts = [int(row["Start (ns)"]) for row in rows]
        self.assertEqual(len(rows), 14)
        self.assertEqual(starts, sorted(starts))
        for row, start in zip(rows, starts):
            call = calls[row["CorrId"]]
            self.assertLessEqual(int(call["Start (ns)"]), start)
            self.assertEqual(call["Name"] == "cuLaunchKernel", row["Name"] == "vector_add")

    def test_reports_and_formats_pair_up_and_have_defaults(self):
        self.record(DRIVER_ADD)

        def titles(*words):
            return re.findall(r"\((\w+)\):\n", self.gtrace("stats", "a", *words).stdout)

        self.assertEqual(titles("-r", "cuda_api_trace"), ["cuda_api_trace"])
        self.assertEqual(titles("--format=column"), ["cuda_api_sum", "cuda_gpu_kern_sum",
                                                     "cuda_gpu_mem_time_sum",
                                                     "cuda_gpu_mem_size_sum"])
        self.assertEqual(titles("-r", "cuda_api_sum,cuda_gpu_trace", "-r", "cuda_gpu_kern_sum",
                                "-f", "csv,column"), ["cuda_gpu_trace", "cuda_gpu_kern_sum"])

    def test_hip_spells_the_same_reports(self):
        self.record(DRIVER_ADD)
        for name in ("api_sum", "api_trace", "gpu_kern_sum:base", "gpu_mem_time_sum",
                     "gpu_mem_size_sum", "gpu_trace"):
            cuda = self.gtrace("stats", "a", "-r", f"cuda_{name}").stdout
            self.assertEqual(self.gtrace("stats", "a", "-r", f"hip_{name}").stdout,
                             cuda.replace("** CUDA", "** HIP").replace("(cuda_", "(hip_"))

    def test_rocprof_reports_are_csv_by_default_and_agree(self):
        self.record(DRIVER_ADD)
        [total] = harness.parse_csv(self.gtrace("stats", "a", "-r", "rocprof_kernel_stats").stdout)
        rows = harness.parse_csv(self.gtrace("stats", "a", "-r", "rocprof_kernel_trace").stdout)
        self.assertEqual([int(row["Dispatch_Id"]) for row in rows], list(range(1, 11)))
        self.assertEqual(sum(int(row["End_Timestamp"]) - int(row["Start_Timestamp"])
                             for row in rows), int(total["TotalDurationNs"]))
        self.assertIn("(rocprof_api_stats):",
                      self.gtrace("stats", "a", "-r", "rocprof_api_stats", "-f", "column").stdout)

    def test_untimed_work_is_counted_and_noted(self):
        trace = self.record("--timing", "off", NAMED_KERNELS, "exit", 5, "k")
        result = self.gtrace("stats", "-r", "cuda_gpu_kern_sum", "-f", "csv", trace)
        self.assertEqual(result.stdout.splitlines()[1:], [",,5,,,,,,k"])
        self.assertIn("5 untimed operations: timing was off", result.stderr)

    def test_an_empty_report_is_its_header_and_a_note(self):
        trace = self.record(NAMED_KERNELS, "exit", 1, "k")
        result = self.gtrace("stats", "-r", "cuda_gpu_mem_size_sum", "-f", "csv", trace)
        self.assertEqual(len(result.stdout.splitlines()), 1)
        self.assertIn("cuda_gpu_mem_size_sum has no rows", result.stderr)

    def test_any_name_stays_text(self):
        names = ['a,"b"', "=1+1", "line\nbreak", "\x1b[2J\x9b\u202e", os.fsdecode(b"bad\xff")]
        trace = self.record(NAMED_KERNELS, "abort", 1, *names, name="odd\x1b", status=None)
        self.assertEqual(set(harness.kernel_counts(trace)),
                         {'a,"b"', "'=1+1", r"line\nbreak", r"\x1b[2J\u009b\u202e", r"bad\xff"})
        for words in (["stats"], ["stats", "--csv"], ["stats", "-r", "cuda_gpu_trace"], ["dump"],
                      ["stats", "-r", "\x1b"], ["stats", "missing\x1b"]):
            with self.subTest(words):
                result = self.gtrace(*words, trace, status=None)
                self.assertIn("\\", result.stdout + result.stderr)
                self.assertNotRegex(result.stdout + result.stderr, RAW_CONTROLS)

    def test_a_failed_write_is_an_error(self):
        trace = self.record(DRIVER_ADD)
        for command in ("stats", "dump"):
            result = harness.run(["sh", "-c", '"$@" > /dev/full', "sh", GTRACE, command, trace],
                                 status=1)
            self.assertIn("cannot write to standard output", result.stderr)


class Inputs(StatsCase):
    def test_traces_are_summed_by_name_and_each_counted_once(self):
        self.record(NAMED_KERNELS, "exit", 2, "shared", "first")
        self.record(NAMED_KERNELS, "exit", 3, "second", "shared", name="b")
        for operands in (["a", "b.gtrace"], ["."], [".", "a.gtrace"]):
            rows = harness.parse_csv(
                self.gtrace("stats", "-r", "cuda_gpu_kern_sum", "--csv", *operands).stdout)
            self.assertEqual({row["Name"]: row["Instances"] for row in rows},
                             {"shared": "5", "first": "2", "second": "3"})

    def test_a_name_means_the_trace_and_not_the_program_beside_it(self):
        shutil.copy(DRIVER_ADD, self.directory / "app")
        self.record("./app", name="app")
        self.assertIn("vector_add", self.gtrace("stats", "app").stdout)

    def test_bad_files_are_named_and_print_no_report(self):
        self.record(DRIVER_ADD)
        (self.directory / "none").mkdir()
        (self.directory / "blank").touch()
        for name, cause in (("none", "holds no traces"), ("blank", "empty"),
                            ("missing", "No such file")):
            result = self.gtrace("stats", "a", name, status=1)
            self.assertRegex(result.stderr, f"^gtrace: {name}: .*{cause}")
            self.assertEqual(result.stdout, "")

    def test_a_cut_file_gives_a_report_and_a_note(self):
        trace = self.record(DRIVER_ADD)
        os.truncate(trace, trace.stat().st_size - 5)
        result = self.gtrace("stats", trace)
        self.assertIn("Profiling result", result.stdout)
        self.assertIn("cut short", result.stderr)


class Postmortem(StatsCase):
    def test_a_hang_can_be_read_while_it_lasts(self):
        process = subprocess.Popen(
            [GTRACE, "record", "-o", "a", NAMED_KERNELS, "exit", "1", "first", "forever", "last"],
            cwd=self.directory, env=harness.environment(SIMULATOR), text=True,
            stdout=subprocess.DEVNULL, start_new_session=True)
        self.addCleanup(harness.kill_group, process)
        expected = re.compile(r"(?s)is still running.* has been in cuStreamSynchronize for .*"
                              r"last finished: first,.*first not finished: forever,.*1 more queued")
        harness.wait_until(lambda: expected.search(
            self.gtrace("stats", "--stuck-after", "0", "a", status=None).stdout), expected.pattern)
        self.assertIn("still running", self.gtrace("stats", "a").stderr)

    def test_a_fault_is_explained_beside_csv_and_never_in_it(self):
        self.record(NAMED_KERNELS, "exit", 1, "fault", status=3)
        self.assertRegex(self.gtrace("stats", "a").stdout,
                         r"(?s)exited with status 3.*GPU fault: CUDA_ERROR_ILLEGAL_ADDRESS.*"
                         r"First error: cuStreamSynchronize.*"
                         # A kernel that faults before its event is recorded is left untimed.
                         r"(first not|unknown whether) finished[^\n]*: fault,")
        for words in (["--csv"], ["-r", "cuda_api_sum"]):
            result = self.gtrace("stats", "a", *words)
            self.assertNotIn("GPU fault", result.stdout)
            self.assertIn("GPU fault", result.stderr)


class Dump(StatsCase):
    def test_every_record_is_a_line_and_the_file_comes_last(self):
        trace = self.record(NAMED_KERNELS, "exit", 3, 'a "b"\n')
        lines = self.gtrace("dump", trace).stdout.splitlines()
        for line in lines:
            self.assertRegex(line, r'^\w+( \w+=(\d+|"([^"\\]|\\.)*"))+$')
        self.assertEqual([json.loads(re.search(r" name=(.*) target=", line)[1])
                          for line in lines if line.startswith("kernel ")], ['a "b"\n'])
        self.assertEqual(sum(line.startswith("launch ") for line in lines), 3)
        self.assertRegex(lines[-1], "^file version=1 .* ending=1 code=0 running=0 cut=0 ")


class Usage(StatsCase):
    def test_version_and_help(self):
        self.assertRegex(self.gtrace("--version").stdout,
                         r"^gtrace \d+\.\d+\.\d+\nback ends: cuda( hip)?\n$")
        for words in ([], ["record"], ["profile"], ["stats"], ["dump"]):
            self.assertRegex(self.gtrace(*words, "--help").stdout,
                             r"(?s)^usage: gtrace.*\nExamples:\n(  gtrace [^\n]*\n)+$")

    def test_what_is_unknown_is_named(self):
        for words, named in (([], "no command"), (["stat"], "'stat'"), (["--bogus"], "'--bogus'"),
                             (["stats"], "needs a trace"), (["dump"], "needs a trace"),
                             (["stats", "a", "--bogus"], "'--bogus'"),
                             (["stats", "a", "-r"], "-r needs a value"),
                             (["stats", "a", "-r", "cuda_sum"], "'cuda_sum'"),
                             (["stats", "a", "-r", "cuda_api_sum:base"], "'base'"),
                             (["stats", "a", "-r", "hip_api_sum:base"], "for hip_api_sum"),
                             (["stats", "a", "-r", "hip_kernel_stats"], "'hip_kernel_stats'"),
                             (["stats", "a", "-f", "xml"], "'xml'"),
                             (["stats", "a", "-f", "csv:mem=PB"], "'PB'")):
            with self.subTest(words):
                result = self.gtrace(*words, status=2)
                self.assertIn(named, result.stderr)
                self.assertEqual(result.stdout, "")
