"""Every filter with every report, rule and command: it is obeyed, or else refused."""

import re

import harness
from crafting import (ALLOC, COPY, DEVICE, END, FILL, FREE, PAGEABLE, PINNED, POP, PUSH, START,
                      SYNC, Craft, us)
from harness import GTRACE

PHASE_US = 10_000
NVPROF_LAYOUTS = ("--print-summary", "--print-gpu-summary", "--print-api-summary",
                  "--print-summary-per-gpu", "--print-gpu-trace", "--print-api-trace",
                  "--print-gpu-trace --print-api-trace")
RULES = ("cuda_memcpy_async", "cuda_memcpy_sync", "cuda_memset_sync", "cuda_api_sync",
         "gpu_gaps:gap=1us", "gpu_time_util")
# Ways to choose the second of three phases.
MIDDLE = (["--filter-time", "10ms/19ms"], ["--filter-nvtx", "phase/1"],
          ["--filter-time", "/19ms", "--filter-nvtx", "phase/1"])


def add_phase(craft, number, kernels):
    """Adds something for every report. Each phase has other times and sizes."""
    def at(offset_us):
        return us(number * PHASE_US + offset_us)
    longer = 10 * number
    craft.annotate(at(10), PUSH, "phase")
    craft.annotate(at(20), START, "request", range=number + 1)
    craft.add("alloc", call=craft.call(at(30), "cudaMalloc", ALLOC), kind=DEVICE, address=4096,
              bytes=(1 + number) << 20, context=craft.context, device_plus_1=1)
    for offset_us, kernel in zip((100, 1000), kernels):
        craft.launch(at(offset_us), kernel, at(offset_us + 50 + longer))
    for offset_us, name, flags in (2000, "cudaMemcpyAsync", 0), (2500, "cudaMemcpy", 1):
        call = craft.call(at(offset_us), name, COPY)
        craft.add("work", call=call, stream=craft.stream, operations=1, flags=flags)
        craft.add("copy", call=call, bytes=100_000 + longer, from_kind=PAGEABLE, to_kind=DEVICE)
        craft.add("mark", call=call, gpu_ns=at(offset_us + 50 + longer))
    call = craft.call(at(3000), "cudaMemset", FILL)
    craft.add("work", call=call, stream=craft.stream, operations=1, flags=1)
    craft.add("fill", call=call, bytes=64, kind=PINNED)
    craft.add("mark", call=call, gpu_ns=at(3050 + longer))
    craft.launch(at(4000), kernels[1], at(4050))
    craft.add("sync", call=craft.call(at(5000), "cudaStreamSynchronize", SYNC), stream=craft.stream)
    craft.add("free", call=craft.call(at(6000), "cudaFree", FREE), kind=DEVICE, address=4096)
    craft.annotate(at(7000), END, range=number + 1)
    craft.annotate(at(8000), POP)
    craft.anchor(at(9000))


class Filters(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.whole = self.write("whole", (0, 1, 2))

    def write(self, name, phases):
        craft = Craft()
        kernels = [craft.define("kernel", name=name) for name in ("wanted", "ncclKernel_unwished")]
        for number in phases:
            craft.call_ids = iter(range(100 * number + 1, 100 * number + 100))
            add_phase(craft, number, kernels)
        return craft.write(self.directory / f"{name}.gtrace", us(3 * PHASE_US))

    def gtrace(self, *words, status=0):
        return harness.run([GTRACE, *words], cwd=self.directory, status=status)

    def rows(self, *words):
        """The rows of a table, without the ranges' ids, which count from the trace's start."""
        return [{key: value for key, value in row.items()
                 if not re.search("RangeId|ParentId|RangeStack", str(key))}
                for row in harness.parse_csv(self.gtrace(*words).stdout)]

    def tables(self):
        """The command line of each table of `gtrace stats`."""
        names = re.findall(r"^  (\w+)\S* -- ", self.gtrace("stats", "--help-reports").stdout, re.M)
        self.assertGreater(len(names), 20)
        return [*(["stats", "--csv", "-r", name] for name in names),
                *(["stats", "--csv", *layout.split()] for layout in NVPROF_LAYOUTS)]

    def test_a_time_or_range_gives_the_table_of_that_part_alone(self):
        middle = self.write("middle", [1])
        for command in (*self.tables(), *(["analyze", "-f", "csv", "-r", rule] for rule in RULES)):
            if command[-1] == "steps":
                continue  # Steps come from the whole trace; test_steps.py checks their filters.
            with self.subTest(" ".join(command)):
                expected = self.rows(*command, middle)
                self.assertNotEqual(self.rows(*command, self.whole), expected)
                for words in MIDDLE:
                    self.assertEqual(self.rows(*command, *words, self.whole), expected, words)
                if command[0] == "analyze":
                    for argument in ":start=10ms:end=19ms", ":nvtx=phase/1":
                        self.assertEqual(
                            self.rows(*command[:-1], command[-1] + argument, self.whole), expected)
                elif "-r" in command:
                    self.assertEqual(self.rows(*command, "--per-rank", *MIDDLE[1], self.whole),
                                     self.rows(*command, "--per-rank", middle))

    def test_a_kernels_name_is_obeyed_by_every_table_with_kernels(self):
        for command in self.tables():
            with self.subTest(" ".join(command)):
                everything = self.gtrace(*command, self.whole).stdout
                result = self.gtrace(*command, "-k", "wanted", self.whole, status=None)
                if result.returncode:
                    self.assertEqual((result.returncode, result.stdout), (2, ""))
                    self.assertIn("-k chooses kernels", result.stderr)
                    self.assertTrue("wanted" not in everything or "--print-api-trace" in command)
                else:
                    self.assertNotEqual(result.stdout, everything)
                    self.assertNotIn("unwished", result.stdout)
                    self.assertEqual("wanted" in result.stdout, "wanted" in everything)

    def test_filters_combine(self):
        rows = self.rows("stats", "--csv", "-r", "cuda_gpu_trace", "-k", "unwished",
                         "--filter-nvtx", "phase/1", "--filter-time", "13ms/", self.whole)
        self.assertEqual([row["Start (ns)"] for row in rows], ["14001500"])
        rows = self.rows("analyze", "-f", "csv", "-r", "cuda_api_sync:start=0:end=20ms",
                         "--filter-time", "10ms/", self.whole)
        self.assertEqual([row["Start (ns)"] for row in rows], ["15000000"])

    def test_memory_from_before_the_time_counts_only_in_the_peak(self):
        row = self.rows("stats", "-f", "csv:mem=B", "-r", "memory", "--filter-time", "15ms/17ms",
                        self.whole)[0]
        self.assertEqual([row[key] for key in ("At Peak (B)", "Allocations", "Frees",
                                               "Never Freed")], [str(2 << 20), "0", "1", "0"])

    def test_what_would_not_be_obeyed_is_refused(self):
        lines = [
            ("stats -k a -k b", "given twice"),
            ("stats --filter-time 1/2 --filter-time 3/4", "given twice"),
            ("stats --filter-nvtx a --filter-nvtx b", "given twice"),
            ("inspect -k a -k b", "given twice"),
            ("metrics -k a -k b -i", "given twice"),
            ("analyze -r gpu_gaps --filter-time 1/2 --filter-time 3/4", "given twice"),
            ("analyze -r gpu_gaps:start=1,cuda_api_sync:start=2", "contradicts"),
            ("analyze -r gpu_gaps:nvtx=phase/0 --filter-nvtx phase/1", "contradicts"),
            ("analyze -r gpu_gaps:start=2:end=1", "ends before it starts"),
            ("analyze -k wanted", "takes no -k"),
            ("diff --last 1s --last 2s", "given twice"),
            ("metrics --profile-from-start off -i", "is for a run"),
            ("metrics --target-processes application-only -i", "is for a run"),
            *((f"export -t {kind} {option}", "is for sqlite")
              for kind in ("perfetto", "json", "html", "folded")
              for option in ("--times 1/2", "--tables x")),
            *((f"dump {option}", "unknown option")
              for option in ("-k wanted", "--filter-time 1/2", "--filter-nvtx phase")),
        ]
        for line, message in lines:
            with self.subTest(line):
                self.assertIn(message, self.gtrace(*line.split(), self.whole, status=2).stderr)
