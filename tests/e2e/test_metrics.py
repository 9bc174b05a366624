"""gtrace metrics on the simulator, with the real CUPTI's metrics and a stand-in for its GPU."""

import json
import re
import unittest

import counters
import harness
import tracing
from harness import GTRACE

FAKE = harness.BUILD / "tests/cupti/fake.so"
NAMED, REPLAYS = tracing.PROGRAMS / "named_kernels", tracing.PROGRAMS / "replays"
MINE, OTHER = "_Z8myKernelPfi", "_ZN2ns9myKernel2IiEEvPT_"
LSU = "sm__inst_executed_pipe_lsu.avg.pct_of_peak_sustained_active"
CYCLES = "sm__cycles_active.sum"
RAW = ("--csv", "--page", "raw")
REPLAYED = 8
LAUNCH_HEADINGS = ["ID", "Process ID", "Process Name", "Host Name", "Kernel Name", "Context",
                   "Stream", "Block Size", "Grid Size", "Device", "CC"]
needs_cupti = unittest.skipUnless(FAKE.exists(), "no CUPTI")


def reading(name, session=1):
    return 100 * session + len(name)


def on_all_chips(names):
    """Leaves out the roofline's metrics that vary by chip, which test_roofline.py checks."""
    return {name for name in names if not re.search("^derived__|_ops_path_|2_pred_on", name)}


class MetricsCase(tracing.TracedCase):
    def metrics(self, *words, status=0, **env):
        self.log_path.write_text("")
        result = self.run_plain(GTRACE, "metrics", *words, status=status, env={
            "GTRACE_CUPTI": FAKE, "GTSIM_LOG": self.log_path,
            "GTSIM_CUPTI_LOG": self.directory / "sessions", **env})
        self.assertEqual([line for line in self.log_lines() if line.startswith("misuse")], [])
        return result

    def measured(self, *words, **options):
        """The kernels that a run measures."""
        self.result = self.metrics(*RAW, "--print-kernel-base", "function", "--metrics", CYCLES,
                                   *words, **options)
        return [row["Kernel Name"] for row in harness.parse_csv(self.result.stdout)[1:]]

    def sessions(self):
        lines = (self.directory / "sessions").read_text().splitlines()
        return sorted((int(start), int(end)) for _, start, end in map(str.split, lines))


@needs_cupti
class Pages(MetricsCase):
    def test_one_kernel_as_raw_csv(self):
        result = self.metrics("--csv", "-k", "^myKernel$", "--metrics", LSU, "--page", "raw",
                              "--set", "full", NAMED, "exit", 2, OTHER, MINE)
        units, *rows = harness.parse_csv(result.stdout)
        self.assertEqual(list(units)[:11], LAUNCH_HEADINGS)
        self.assertEqual(list(units)[11:], sorted(list(units)[11:]))
        self.assertEqual(on_all_chips(list(units)[11:]), (
            on_all_chips(self.metrics("--list-metrics", "--set", "full").stdout.split())
            - {"launch__cluster_size", "launch__occupancy_limit_barriers",
               "dram__bytes_op_read.sum", "dram__bytes_op_write.sum"}))
        self.assertEqual([units[name] for name in (LSU, counters.DURATION, counters.INSTRUCTIONS,
                                                   "dram__bytes.sum.per_second")],
                         ["%", "ns", "inst", "byte/s"])
        self.assertEqual([[row[name] for name in ("ID", "Kernel Name", "Block Size", "CC", LSU,
                                                  "launch__thread_count")] for row in rows],
                         [[str(i), "myKernel(float*, int)", "(64, 1, 1)", "9.0",
                           str(reading(LSU, i + 1)), "128"] for i in range(2)])
        self.assertIn("launched", result.stderr)

    def test_a_regular_expression_is_exported_and_imported(self):
        printed = self.metrics("--target-processes", "all", "--export", "out", "--metrics",
                               "regex:sm__inst_executed_pipe_", "--page", "raw", NAMED, "exit", 1,
                               MINE).stdout
        self.assertRegex(printed, r"^launched\n\[\d+\] named_kernels@.*\n"
                                  r"  myKernel\(float\*, int\) \(2, 1, 1\)x\(64, 1, 1\), "
                                  r"Context 1, Stream 1, Device 0, CC 9.0")
        self.assertRegex(printed, rf"\n  {LSU} +% +{reading(LSU)}\n")
        (_, values), = counters.raw_page(self.metrics(*RAW, "-i", "out.gtrace").stdout)
        values = {name: value for name, value in values.items() if name not in LAUNCH_HEADINGS}
        self.assertGreater(len(values), 500)
        self.assertEqual(values, {name: reading(name) for name in values
                                  if name.startswith("sm__inst_executed_pipe_")})

    def test_the_default_is_three_sections_in_units_for_people(self):
        text = self.metrics(NAMED, "exit", 1, MINE, GTSIM_CUPTI_VALUES=(
            f"{counters.DURATION}=1420832,gpc__cycles_elapsed.avg.per_second=1.05e9,"
            "sm__cycles_active.avg=1487113.754,gpc__cycles_elapsed.max=nan")).stdout
        self.assertEqual([line.split(": ")[1] for line in text.splitlines() if "Section:" in line],
                         ["GPU Speed Of Light Throughput", "Launch Statistics", "Occupancy"])
        for row in ("Duration +ms +1.42", "SM Frequency +Ghz +1.05", "Elapsed Cycles +cycle +n/a",
                    "SM Active Cycles +cycle +1487113.75", "Theoretical Occupancy +% +100",
                    "Driver Shared Memory Per Block +Kbyte/block +1.02"):
            self.assertRegex(text, f"\n    {row}\n")

    def test_details_as_csv_and_a_base_name(self):
        rows = harness.parse_csv(self.metrics(
            "--csv", "--metrics", "dram__bytes,launch__grid_size", "--section", "InstructionStats",
            NAMED, "exit", 1, MINE, GTSIM_CUPTI_VALUES="dram__bytes.min=-2.5").stdout)
        self.assertEqual([list(row.values())[11:] for row in rows[:6]], [
            *(["Command line profiler metrics", *cells] for cells in (
                ["dram__bytes.avg", "byte", "115"], ["dram__bytes.max", "byte", "115"],
                ["dram__bytes.min", "byte", "-2.500000"], ["dram__bytes.sum", "byte", "115"],
                ["launch__grid_size", "", "2"])),
            ["Instruction Statistics", "Avg. Executed Instructions Per Scheduler", "inst", "123"]])

    def test_an_import_can_be_narrowed(self):
        self.assertEqual(self.metrics("-o", "r%i", "--set", "detailed", NAMED, "exit", 2, MINE,
                                      OTHER).stdout, "launched\n")
        rows = harness.parse_csv(self.metrics("-i", "r1", *RAW, "-k", "myKernel2", "-s", 1,
                                              "--metrics", "dram__bytes_read").stdout)
        self.assertEqual([(row["ID"], list(row)[11:]) for row in rows[1:]],
                         [("3", ["dram__bytes_read.sum"])])
        text = self.metrics("-i", "r1", "--section", "regex:^Occ").stdout
        self.assertEqual(text.count("Section"), 4)
        for words, message in ((("--metrics", "nonesuch"), "none of the 4 measured"),
                               (("--metrics", f"{CYCLES},nonesuch"), "did not read 'nonesuch'")):
            self.assertIn(message, self.metrics("-i", "r1", *words, status=1).stderr)

    def test_a_log_file_leaves_stdout_to_the_program(self):
        result = self.metrics(*RAW, "--log-file", "log.csv", NAMED, "exit", 1, MINE)
        self.assertEqual(result.stdout, "launched\n")
        self.assertEqual(len(counters.raw_page((self.directory / "log.csv").read_text())), 1)

    def test_a_log_file_is_tried_before_the_run(self):
        result = self.metrics("--log-file", "none/log.csv", NAMED, "exit", 1, MINE, status=1)
        self.assertEqual((result.stdout, self.traces()), ("", []))

    def test_the_time_is_never_read_alone(self):
        self.metrics("-o", "t", "--metrics", f"{counters.DURATION} ", NAMED, "exit", 1, MINE)
        self.assertEqual([metric["name"] for metric in self.traces()[0].of_type("metric")],
                         [counters.DURATION, "smsp__warps_launched.sum"])

    def test_names_stay_text(self):
        name = '=a"b,\x1b[31m'
        self.assertEqual(self.measured(NAMED, "exit", 1, name), ['\'=a"b,\\x1b[31m'])
        self.assertNotIn("\x1b", self.metrics(NAMED, "exit", 1, name).stdout)


@needs_cupti
class Choosing(MetricsCase):
    def test_by_name(self):
        for words, expected in (
                (("-k", "myKernel"), ["myKernel"]),
                (("-k", r"regex:Kernel\d"), ["myKernel2"]),
                (("-k", "regex:myK"), ["myKernel", "myKernel2"]),
                (("-k", "myKernel(float*, int)", "--kernel-name-base", "demangled"), ["myKernel"]),
                (("-k", "regex:ns::.*<int>", "--kernel-name-base=demangled"), ["myKernel2"]),
                (("-k", OTHER, "--kernel-name-base", "mangled"), ["myKernel2"])):
            with self.subTest(words):
                self.assertEqual(self.measured(*words, NAMED, "exit", 1, MINE, OTHER), expected)

    def test_skip_and_count_take_only_matches(self):
        self.assertEqual(self.measured("-k", "regex:[bcd]", "-s", 1, "-c", 2, NAMED, "exit", 2,
                                       *"abcd"), ["b", "c"])

    def test_by_kernel_id(self):
        for value, expected in (("::b:", "bb"), ("::regex:[ac]:", "aacc"), ("::b:2", "b"),
                                ("::b:3", ""), (":::", "aabbcc")):
            with self.subTest(value):
                self.assertEqual(self.measured("--kernel-id", value, NAMED, "exit", 2, *"abc"),
                                 list(expected))

    def test_by_device(self):
        self.assertEqual(self.measured("--devices", 1, NAMED, "exit", 1, "a"), [])
        self.assertEqual(self.measured("--devices", "1,0", "-o", "t", NAMED, "exit", 1, "a"), ["a"])
        self.assertEqual(self.measured("--devices", 0, "-i", "t"), ["a"])
        self.assertEqual(self.measured("--devices", 1, "-i", "t", status=1), [])

    def test_a_filter_that_would_not_be_obeyed_is_refused(self):
        for line in ("--nvtx-include step/", "--nvtx-exclude step/", "--range-filter :1:",
                     "--filter-mode per-gpu", "--launch-skip-before-match 2", "--devices gpu0",
                     "--target-processes-filter app", "--kernel-id :::2", "--kernel-id 1:7:a:",
                     "--kernel-id ::regex:a:2", "--kernel-id ::a:0", "--kernel-id ::a:1 -c 2",
                     "--kernel-id ::a: -k b", "--kernel-id a"):
            with self.subTest(line):
                result = self.metrics(*line.split(), NAMED, "exit", 1, "a", status=2)
                self.assertIn(line.split()[0], result.stderr)
                self.assertEqual(result.stdout, "")

    def test_no_match_names_the_kernels(self):
        self.assertEqual(self.measured("-k", "nonesuch", NAMED, "exit", 1, MINE, OTHER), [])
        self.assertIn("among the kernels are myKernel, myKernel2", self.result.stderr)

    def test_children_take_turns(self):
        script = f"{NAMED} exit 3 a & {NAMED} exit 3 b; wait"
        self.assertEqual(sorted(self.measured("sh", "-c", script)), list("aaabbb"))
        sessions = self.sessions()
        for earlier, later in zip(sessions, sessions[1:]):
            self.assertLess(earlier[1], later[0])
        alone = ("--target-processes", "application-only")
        self.assertEqual(self.measured(*alone, "sh", "-c", script), [])
        self.assertEqual(self.measured(*alone, NAMED, "exit", 1, "a"), ["a"])

    def test_only_while_the_profiler_is_started(self):
        self.assertEqual(self.measured("--profile-from-start", "off", REPLAYS, "profiler_range"),
                         ["inside"] * 2)

    def test_collectives_captures_and_graphs_are_passed_over(self):
        self.assertEqual(self.measured(NAMED, "exit", 1, "ncclDevKernel_Sum", "a"), ["a"])
        self.assertIn("NCCL's kernels are not measured", self.result.stderr)
        self.assertEqual(self.measured(REPLAYS, "graph"), ["afterwards"])
        self.assertRegex(self.result.stderr, "(?s)graph is being captured.*kernels in graphs")

    def test_plain_preloading(self):
        trace = self.trace(NAMED, "exit", 3, "a", env={
            "GTRACE_CUPTI": FAKE, "GTRACE_METRICS_SECTIONS": "basic", "GTRACE_METRICS_COUNT": 2})
        self.assertEqual(len(counters.raw_page(self.metrics(*RAW, "-i", trace.path).stdout)), 2)


@needs_cupti
class Replaying(MetricsCase):
    def test_replays_are_in_no_time(self):
        self.measured("-o", "t", "-s", 1, "-c", 2, NAMED, "exit", 5, "a")
        trace, = self.traces()
        self.assertEqual([work["timing"] for work in trace.of_type("work")],
                         [0, REPLAYED, REPLAYED, 0, 0])
        self.assert_whole(trace, {"a": 5})
        self.assertEqual((len(trace.spans()), trace.api()["cuLaunchKernel"]), (3, 3))
        self.assertIn("2 untimed operations: replayed", trace.notes())
        for start_ns, end_ns in self.sessions():
            self.assertEqual([span for span in trace.spans()
                              if span.start_ns < start_ns and end_ns < span.end_ns], [])
        self.assertEqual([bool(row["API Dur (ns)"])
                          for row in harness.report(trace.path, "cuda_kern_exec_trace")],
                         [True, False, False, True, True])
        total, = harness.report(trace.path, "cuda_kern_exec_sum")
        calls, = [row for row in harness.report(trace.path, "cuda_api_sum")
                  if row["Name"] == "cuLaunchKernel"]
        self.assertEqual((total["Count"], total["AMax (ns)"]), ("5", calls["Max (ns)"]))
        for kind in ("sqlite", "perfetto", "json", "html"):
            self.run_plain(GTRACE, "export", "-t", kind, trace.path)

    def test_a_replay_has_the_gpu_alone(self):
        self.assertEqual(self.measured("-k", "chosen", REPLAYS, "threads"), ["chosen"] * 6)
        for start_ns, end_ns in self.sessions():
            self.assertEqual([item.name for item in self.items()
                              if item.start_ns < end_ns and start_ns < item.end_ns], ["chosen"])

    def test_work_that_waits_for_a_held_thread_does_not_hang(self):
        self.assertEqual(self.measured(REPLAYS, "held_stream", status=1), [])
        self.assertIn("did not end while other threads were held, and may need them",
                      self.result.stderr)
        self.assert_whole(self.traces()[0], {"chosen": 3})

    def test_a_refused_launch_keeps_its_error(self):
        self.assertEqual(self.measured(REPLAYS, "refused_launch"), ["chosen"])

    def test_after_a_reset(self):
        self.assertEqual(self.measured(REPLAYS, "reset"), ["before", "after"])

    def test_values_survive_a_crash(self):
        self.assertEqual(self.measured(NAMED, "abort", 2, "a", status=-6), ["a", "a"])

    def test_a_kernel_that_faults(self):
        self.assertEqual(self.measured(NAMED, "exit", 1, "a", "fault", status=3), ["a"])
        self.assertIn("the kernel failed", self.result.stderr)


class Failures(MetricsCase):
    def assert_only_traced(self, message, *words, **env):
        for trace in self.traces():
            trace.path.unlink()
        result = self.metrics(*words, NAMED, "exit", 3, "a", status=1, **env)
        self.assertEqual(result.stdout, "launched\n")
        self.assertEqual(result.stderr.count(message), 1, result.stderr)
        self.assert_whole(self.traces()[0], {"a": 3})
        return self.traces()[0]

    def test_no_cupti(self):
        self.assert_all_timed(self.assert_only_traced("CUPTI was not found at /none; install",
                                                      GTRACE_CUPTI="/none"))
        self.assert_only_traced("libm.so.6 has no range profiler", GTRACE_CUPTI="libm.so.6")

    @needs_cupti
    def test_each_of_cuptis_refusals(self):
        for failure, message in (("ProfilerInitialize=35", "NVreg_RestrictProfilingToAdminUsers"),
                                 ("RangeProfilerEnable=26", "another profiler has the counters"),
                                 ("RangeProfilerSetConfig=43", "MIG"),
                                 ("RangeProfilerStart=999", "999, in cuptiRangeProfilerStart"),
                                 ("RangeProfilerStop=8", "too little memory"),
                                 ("ProfilerHostEvaluateToGpuValues=1", "CUPTI's error 1")):
            with self.subTest(failure):
                self.assert_only_traced(message, GTSIM_CUPTI_FAIL=failure)
        self.assert_only_traced("did not see ran beside", GTSIM_CUPTI_RANGES=2)
        self.assert_only_traced("does not know the GPU", GTSIM_CHIP="GZ900")

    @needs_cupti
    def test_an_unknown_metric(self):
        for name in ("nonesuch", "sm__throughput.avg", f"{CYCLES}.x", "regex:nonesuch"):
            self.assert_all_timed(self.assert_only_traced(f"GH100 has no metric '{name}'",
                                                          "--metrics", name))
        self.assertEqual(self.measured("--metrics", "nonesuch", NAMED, "exit", 1, "a", status=1),
                         ["a"])

    @harness.not_under("asan", "tsan", because="the test preloads a sanitizer itself")
    def test_a_program_with_a_sanitizer(self):
        runtime = harness.run(["cc", "-print-file-name=libasan.so"]).stdout.strip()
        result = self.metrics("env", "ASAN_OPTIONS=detect_leaks=0",
                              f"LD_PRELOAD={runtime}:{harness.LIBRARY}", NAMED, "exit", 3, "a",
                              status=1)
        self.assertIn("does not load under AddressSanitizer", result.stderr)
        self.assert_whole(self.traces()[0], {"a": 3})

    def test_plain_tracing_does_not_load_cupti(self):
        self.run_traced(NAMED, "exit", 1, "a", env={"GTRACE_CUPTI": FAKE, "LD_DEBUG": "files",
                                                    "LD_DEBUG_OUTPUT": self.directory / "loads"})
        loads = "".join(path.read_text() for path in self.directory.glob("loads.*"))
        self.assertIn("libcuda.so", loads)
        self.assertNotIn("cupti", loads)

    def test_a_wrong_variable_is_named(self):
        self.assert_whole(self.trace(NAMED, "exit", 1, "a", env={
            "GTRACE_METRICS": CYCLES, "GTRACE_METRICS_SKIP": "x"}), {"a": 1})
        self.assertIn("GTRACE_METRICS_SKIP=x is wrong", self.result.stderr)

    def test_bad_options(self):
        for words, message in (
                ((), "needs a program"), (("--set", "x", "true"), "unknown set 'x'"),
                (("--section", "x", "true"), "unknown section 'x'"),
                (("-c", "0", "true"), "--launch-count takes"),
                (("-s", "-1", "true"), "--launch-skip takes"),
                (("-k", "regex:(", "true"), "no regular expression"),
                (("--metrics", "regex:(", "true"), "no regular expression"),
                (("--page", "x", "true"), "details, raw, source or session, not 'x'"),
                (("--kernel-name-base", "x", "true"), "function, demangled or mangled"),
                (("-i", "a", "-o", "b"), "cannot go with --import"),
                (("--query-metrics-mode", "suffix"), "needs base names")):
            with self.subTest(words):
                self.assertIn(message, self.metrics(*words, status=2).stderr)

    def test_what_it_lacks_gets_one_note(self):
        notes = self.metrics("--import-source", "yes", "--section", "SourceCounters", "--set",
                             "nvlink", "--clock-control", "none", "--metrics", "group:a",
                             "--list-sets").stderr
        self.assertRegex(notes, r"\Agtrace: ignoring --section=SourceCounters, --set=nvlink, "
                                r"--metrics=group:a, --import-source=yes; [^\n]*\n\Z")

    def test_importing_a_plain_trace(self):
        self.assertIn("no launch there has hardware counters",
                      self.metrics("-i", harness.ROOT / "examples/matrixMul", status=1).stderr)


class Lists(MetricsCase):
    def test_sets_and_sections(self):
        self.assertRegex(self.metrics("--list-sets").stdout,
                         "\nbasic +yes +SpeedOfLight, LaunchStats, Occupancy\n")
        text = self.metrics("--list-sections", "--section", "SchedulerStats").stdout
        self.assertRegex(text, "\nSchedulerStats +Scheduler Statistics +yes\n")
        self.assertEqual(text.count(" no\n"), 8)

    @needs_cupti
    def test_queries(self):
        self.assertRegex(self.metrics("--query-metrics").stdout,
                         r"(?s)\AChip GH100\n.*\nsm__warps_active +Counter +warp +cumulative #")
        self.assertRegex(self.metrics("--query-metrics", "--chips", "ga100", "--query-metrics-mode",
                                      "suffix", "--metrics", "dram__bytes").stdout,
                         r"\ndram__bytes.sum.per_second +Counter +byte/s")
        self.assertIn("GH100", self.metrics("--list-chips").stdout)
        self.assertIn("--list-chips", self.metrics("--query-metrics", "--chips", "x",
                                                   status=2).stderr)
        self.assertIn("--chips gh100", self.metrics("--query-metrics", status=1,
                                                    GTSIM_DEVICES=0).stderr)

    @needs_cupti
    def test_every_section_can_be_configured_from_turing_on(self):
        wanted = {name for name in self.metrics("--list-metrics", "--set", "full").stdout.split()
                  if not name.startswith("launch__")}
        for chip in ("TU102", "GA100", "AD102", "GB100", "GB202"):
            (_, values), = counters.raw_page(self.metrics(*RAW, "--set", "full", NAMED, "exit", 1,
                                                          "a", GTSIM_CHIP=chip).stdout)
            with self.subTest(chip):
                lacks = sorted(name for name in on_all_chips(wanted) - set(values)
                               if "_stalled_" not in name)
                form = "" if chip == "GB202" else "op_"
                self.assertEqual(lacks, [f"dram__bytes_{form}read.sum",
                                         f"dram__bytes_{form}write.sum"])


@needs_cupti
class Analysis(MetricsCase):
    def analyze(self, *words, name=MINE, **values):
        names = {"compute": "sm__throughput", "memory": "gpu__compute_memory_throughput",
                 "dram": "gpu__dram_throughput", "l2": "lts__throughput"}
        given = {counters.DURATION: 500_000, CYCLES: 1000, counters.STORE_CONFLICTS: 0,
                 counters.LOAD_CONFLICTS: values.pop("conflicts", 0),
                 "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum": values.pop("wavefronts", 900),
                 **{f"{base}.avg.pct_of_peak_sustained_elapsed": values.get(key, 1)
                    for key, base in names.items()}}
        self.metrics("-f", "-o", "t", *(words or ("--set", "detailed")), NAMED, "exit", 2, name,
                     GTSIM_CUPTI_VALUES=",".join(f"{key}={value}" for key, value in given.items()))
        self.result = self.run_plain(GTRACE, "analyze", "t")
        return json.loads(self.run_plain(GTRACE, "analyze", "-f", "json", "t").stdout)

    def test_bounds(self):
        for values, bound, words in (
                (dict(memory=90, dram=90, compute=20), "memory", "memory (DRAM)"),
                (dict(memory=90, l2=88, compute=20), "memory", "memory (the L2 cache)"),
                (dict(memory=90, compute=70), "memory", "memory (L1 or shared)"),
                (dict(memory=30, compute=95), "compute", "compute;"),
                (dict(memory=80, compute=75), "both", "both"),
                (dict(memory=50, compute=10), "latency", "latency")):
            with self.subTest(words):
                analysis = self.analyze(**values)
                self.assertEqual([(kernel["kernel"], kernel["bound"], kernel["time_ns"])
                                  for kernel in analysis["kernels"]],
                                 [("myKernel(float*, int)", bound, 1_000_000)])
                self.assertEqual(analysis["findings"], [])
                self.assertIn(f"Bound: by {words}", self.result.stdout)
                self.assertEqual("more blocks" in self.result.stdout, bound == "latency")

    def test_conflicts_cost_their_cycles_but_no_more_than_dram_leaves(self):
        for dram, gain_ns in ((10, 800_000), (75, 250_000)):
            finding, = self.analyze(conflicts=800, dram=dram)["findings"]
            self.assertEqual((finding["id"], finding["gain_ns"], finding["function"]),
                             ("bank-conflicts", gain_ns, "main"))

    def test_harmless_conflicts_and_a_librarys_are_not_blamed(self):
        self.assertEqual(self.analyze(conflicts=50, wavefronts=100)["findings"], [])
        self.assertEqual(self.analyze(conflicts=150)["findings"], [])
        self.assertEqual(self.analyze(conflicts=800, name="_ZN7cutlass6KernelEv")["findings"], [])

    def test_missing_counters_are_named(self):
        self.assertEqual(len(self.analyze("--set", "basic")["kernels"]), 1)
        self.assertIn("counters that show bank conflicts", self.result.stdout)
        self.assertEqual(self.analyze("--metrics", CYCLES)["kernels"], [])
        self.assertIn("counters that show a kernel's bound", self.result.stderr)
