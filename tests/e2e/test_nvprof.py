"""The options of `gtrace stats` that come from nvprof, on a crafted trace with exact times."""

import re

import crafting
import harness
import terminal
from crafting import Craft
from harness import GTRACE

TRAIN = harness.ROOT / "examples/train.gtrace"


class NvprofCase(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.trace = crafting.hung(self.directory / "a.gtrace")

    def stats(self, *words, status=0):
        return harness.run([GTRACE, "stats", *words], cwd=self.directory, status=status)

    def lines(self, *words):
        return self.stats(*words, "a").stdout.partition("\n======== Post")[0].splitlines()


class Traces(NvprofCase):
    def test_the_gpu_trace(self):
        lines = self.lines("--print-gpu-trace")
        self.assertEqual(lines[1], "   Start  Duration            Grid Size      Block Size     "
                         "Regs*    SSMem*    DSMem*      Size  Throughput  SrcMemType  DstMemType"
                         "           Device   Context    Stream  Name")
        self.assertEqual(lines[2], "111.50us  17.001us                    -               -     "
                         "    -         -         -  64.000KB  3.5901GB/s    Pageable      Device"
                         "  Crafted GPU (0)         1         7  [CUDA memcpy HtoD]")
        self.assertEqual(lines[3], "131.50us  67.006us             (66 2 3)       (128 2 1)     "
                         "   64      512B  1.0000KB         -           -           -           -"
                         "  Crafted GPU (0)         1         7  void scale<float>(float*) [4]")
        self.assertRegex("\n".join(lines), r"\n       -         -  .* stuck \[\d+\]\n")

    def test_its_csv_has_the_rows_of_nsyss(self):
        units, *rows = harness.parse_csv(
            self.stats("--print-gpu-trace", "--csv", "-u", "ns", "a").stdout)
        self.assertEqual(",".join(units.values()), "ns,ns,,,,,,,,B,KB,KB,GB/s,,,,,,,")
        self.assertEqual(
            [(row["Start"].partition(".")[0], row["Duration"].partition(".")[0], row["Grid X"],
              row["SrcMemType"], row["Stream"], row["Correlation_ID"]) for row in rows],
            [(row["Start (ns)"], row["Duration (ns)"], row["GrdX"], row["SrcMemKd"], row["Strm"],
              row["CorrId"]) for row in harness.report(self.trace, "cuda_gpu_trace")])

    def test_the_api_trace_names_what_a_call_launched(self):
        lines = self.lines("--print-api-trace")
        self.assertEqual(lines[1:3], ["   Start  Duration  Name", "10.000us  3.0000us  cudaMalloc"])
        self.assertEqual(lines[5], "120.00us  3.0000us  cudaLaunchKernel "
                                   "(void scale<float>(float*) [4])")
        self.assertEqual(len(lines) - 2, len(harness.report(self.trace, "cuda_api_trace")))
        self.assertEqual(self.lines("--print-api-trace", "--csv")[:3],
                         ['"Start","Duration","Name","Correlation_ID"', "ms,us,,",
                          '0.010000,3.000000,"cudaMalloc",1'])

    def test_both_are_one_table(self):
        _, *rows = harness.parse_csv(
            self.stats("--print-gpu-trace", "--print-api-trace", "--csv", "a").stdout)
        self.assertEqual([(row["Name"], row["Stream"]) for row in rows[2:4]],
                         [("cudaMemcpyAsync", ""), ("[CUDA memcpy HtoD]", "7")])
        self.assertIn(crafting.ODD_NAME_SHOWN, [row["Name"] for row in rows])


class Summaries(NvprofCase):
    def test_a_unit(self):
        lines = self.lines("-u", "ms", "-k", "scale")
        self.assertEqual(lines[2].split(), ["%", "ms", "ms", "ms", "ms"])
        self.assertEqual(lines[3].split()[2:8],
                         ["100.00", "0.114015", "2", "0.057008", "0.047009", "0.067006"])
        self.assertIn(" 3.00e-06 ", self.lines("-u", "s", "--print-api-summary")[-1])
        self.assertRegex(self.stats("-u", "ns", "--print-api-trace", TRAIN).stdout, r"\n\d{11} ")
        self.assertEqual(self.lines("-u", "col")[2].split(), ["%", "us", "us", "us", "us"])
        self.assertEqual(self.lines("-u", "s", "--csv")[1], ",%,s,,s,s,s,")

    def test_each_switch_picks_its_tables(self):
        for words, expected in (("--print-gpu-summary", ["GPU activities"]),
                                ("--print-api-summary", ["API calls"]),
                                ("--print-gpu-trace", ["Duration"]),
                                ("-s --print-api-trace",
                                 ["GPU activities", "API calls", "Duration"])):
            self.assertEqual(re.findall("GPU activities|API calls|Duration",
                                        "\n".join(self.lines(*words.split()))), expected)
        self.assertIn("_Z5scaleIfEvPT_", self.stats("--demangling", "off", "-i", "a").stdout)

    def test_gpus_are_told_apart_by_uuid(self):
        crafting.timed(self.directory / "b.gtrace", Craft(pid=2, uuid="GPU-b"))
        crafting.timed(self.directory / "c.gtrace", Craft(pid=3))
        text = self.stats("--print-summary-per-gpu", "-k", "scale", ".").stdout
        self.assertEqual(re.findall(r'Device "(.*)"\n.*\n GPU activities: +\S+ +\S+ +(\d+)', text),
                         [("Crafted GPU (0)", "4"), ("Crafted GPU (1)", "2")])
        self.assertEqual(text.count("API calls:"), 1)


class Outputs(NvprofCase):
    def test_a_log_file(self):
        expected = self.stats("a").stdout
        (self.directory / "log").write_text("earlier")
        self.assertEqual(self.stats("--log-file", "log", "a").stdout, "")
        self.assertEqual((self.directory / "log").read_text(), expected)
        self.assertEqual(self.stats("--log-file", "%1", "a").stdout, expected)
        self.assertIn("Profiling result", self.stats("--log-file", "%2", "a").stderr)
        self.stats("--log-file", "log.%p", "a")
        self.assertEqual(len(list(self.directory.glob("log.[0-9]*"))), 1)

    def test_refusals(self):
        for words, status, cause in (("-u min", 2, "'min'"), ("--demangling x", 2, "'x'"),
                                     ("--print-gpu-trace -f csv", 2, "--print-gpu-trace"),
                                     ("--log-file %z", 2, "%z"),
                                     ("--log-file b.gtrace", 1, "named as a trace"),
                                     ("--log-file no/log", 1, "No such file")):
            self.assertIn(cause, self.stats(*words.split(), "a", status=status).stderr)

    def test_a_terminal_gets_short_names_that_differ_and_a_file_whole_ones(self):
        kernels = len(harness.kernel_counts(TRAIN))
        for words, start in ((["--print-gpu-summary", "-k", "."], 2),
                             (["-r", "cuda_gpu_kern_sum"], 5)):
            with self.subTest(words):
                command = [GTRACE, "stats", *words, TRAIN]
                lines = terminal.output_of(command, 160).splitlines()[start:start + kernels]
                self.assertLessEqual(max(map(len, lines)), 160)
                self.assertEqual(len({line.rpartition("  ")[2] for line in lines}), kernels)
                self.assertNotIn("\u2026", harness.run(command).stdout)
