"""How tables read on real traces: ranges by operator, names on a terminal, and short notes."""

import collections
import json
import re

import harness
import terminal
from harness import GTRACE, ROOT

EMIT_NVTX = ROOT / "tests/traces/v1-emit-nvtx.gtrace"
CORPUS = ROOT / "tests/traces/corpus"
TRAIN = ROOT / "examples/train.gtrace"


def sums(report, name, *figures):
    """Adds up some columns of a report by a name without emit_nvtx's numbers and sizes."""
    found = collections.Counter()
    for row in harness.report(EMIT_NVTX, report):
        for figure in figures:
            found[re.sub(r", (seq|op_id) = [^/]*", "", row[name]), figure] += int(row[figure])
    return found


class RangesByOperator(harness.TestCase):
    def test_a_row_is_the_sum_of_an_operators_ranges(self):
        for report, name, *figures in (
                ("nvtx_sum", "Range", "Instances", "Total Time (ns)"),
                ("nvtx_pushpop_sum", "Range", "Instances", "Total Time (ns)"),
                ("nvtx_gpu_proj_sum", "Range", "Range Instances", "Total Proj Time (ns)"),
                ("cuda_gpu_kern_sum:nvtx-name", "Name", "Instances", "Total Time (ns)")):
            with self.subTest(report):
                self.assertEqual(sums(f"{report}:operator", name, *figures),
                                 sums(report, name, *figures))
                names = [row[name] for row in harness.report(EMIT_NVTX, f"{report}:operator")]
                self.assertEqual(len(names), len(set(names)))
                self.assertTrue(any("aten::mm" in each for each in names))
                self.assertNotRegex("".join(names), "op_id|seq =|sizes =")

    def test_a_kernel_counts_once_for_an_operator(self):
        rows = harness.report(EMIT_NVTX, "nvtx_kern_sum:operator:base")
        self.assertEqual(sum(int(row["Kern Inst"]) for row in rows
                             if row["NVTX Range"] == ":aten::mm"),
                         sums("nvtx_kern_sum", "NVTX Range", "Kern Inst")[":aten::mm", "Kern Inst"])

    def test_it_is_suggested_only_where_it_would_help(self):
        for trace, report, is_suggested in (
                (EMIT_NVTX, "nvtx_sum", True), (EMIT_NVTX, "cuda_gpu_kern_sum:nvtx-name", True),
                (EMIT_NVTX, "nvtx_sum:operator", False), (EMIT_NVTX, "nvtx_pushpop_trace", False),
                (EMIT_NVTX, "cuda_gpu_kern_sum", False), (TRAIN, "nvtx_sum", False)):
            with self.subTest(report):
                notes = harness.run([GTRACE, "stats", "-r", report, trace]).stderr
                self.assertEqual(":operator" in notes, is_suggested)

    def test_other_ranges_keep_their_names(self):
        self.assertEqual(harness.report(TRAIN, "nvtx_sum:operator"),
                         harness.report(TRAIN, "nvtx_sum"))


class NamesOnATerminal(harness.TestCase):
    def test_a_name_lies_in_one_row_and_has_room_to_differ(self):
        for job in ("grad_norms-faulty", "images-fixed", "compiled-healthy"):
            trace = CORPUS / f"{job}.gtrace"
            kernels = len(harness.report(trace, "cuda_gpu_kern_sum"))
            for words, start in ((["--print-gpu-summary", "-k", "."], 2),
                                 (["-r", "cuda_gpu_kern_sum"], 5)):
                for columns in (80, 100, 120):
                    with self.subTest((job, words, columns)):
                        text = terminal.output_of([GTRACE, "stats", *words, trace], columns)
                        lines = text.splitlines()[start:start + kernels]
                        names = [line.rpartition("  ")[2] for line in lines]
                        self.assertEqual(len(set(names)), kernels)
                        self.assertGreaterEqual(max(map(len, names)), 40)
                        for line, name in zip(lines, names):
                            self.assertEqual((len(line) - len(name)) // columns,
                                             (len(line) - 1) // columns, line)

    def test_short_names_stay_beside_their_figures(self):
        for words in (["--print-gpu-summary"], ["-r", "cuda_gpu_mem_time_sum"]):
            command = [GTRACE, "stats", *words, CORPUS / "frames-fixed.gtrace"]
            self.assertIn(harness.run(command).stdout, terminal.output_of(command, 130))


class ShortNotes(harness.TestCase):
    def test_notes_that_ask_for_nothing_share_a_line(self):
        trace = CORPUS / "grad_norms-faulty-sampled.gtrace"
        brief = harness.run([GTRACE, "stats", trace])
        whole = harness.run([GTRACE, "stats", "--notes", trace])
        self.assertEqual(brief.stderr, "gtrace: ~ marks an estimate; 2 estimated durations; 13104 "
                         "unsampled operations; 4 outlying samples (see gtrace stats --notes)\n")
        self.assertEqual(whole.stdout, brief.stdout)
        self.assertEqual(len(whole.stderr.splitlines()), 4)
        self.assertIn("13104 unsampled operations: totals and averages are estim", whole.stderr)

    def test_so_they_do_in_other_commands_and_for_several_traces(self):
        trace = CORPUS / "grad_norms-faulty-sampled.gtrace"
        other = CORPUS / "loader-faulty-sampled.gtrace"
        for words, count in ((["analyze", trace], 13104), (["diff", trace, other], 13104 + 6778),
                             (["export", "-t", "folded", "-o", "-", trace], 13104)):
            with self.subTest(words[0]):
                notes = harness.run([GTRACE, *words]).stderr
                self.assertRegex(notes, rf"; {count} unsampled operations; .*--notes\)\n")
                self.assertNotRegex(notes, "marks an estimate:|estimated durations:")

    def test_a_note_with_a_remedy_stays_whole(self):
        notes = harness.run([GTRACE, "stats", CORPUS / "cupy_rows-faulty.gtrace"]).stderr
        self.assertRegex(notes, "short kernels: they average .* --timing=precise narrows")


class HolisticTraceAnalysis(harness.TestCase):
    def test_all_work_has_a_call_that_its_launch_statistics_count(self):
        """HTA's `cuda_kernel_launch_stats` takes the host's events that have one of these names,
        and joins them to the events on streams by their correlation."""
        counted = {"cudaLaunchKernel", "cudaLaunchKernelExC", "cudaMemcpyAsync", "cudaMemsetAsync"}
        for trace in (TRAIN, CORPUS / "compiled-healthy.gtrace", CORPUS / "cupy_rows-fixed.gtrace"):
            with self.subTest(trace.name):
                text = harness.run([GTRACE, "export", "-t", "json", "-o", "-", trace]).stdout
                events = [event for event in json.loads(text)["traceEvents"] if "dur" in event]
                calls = {event["args"]["correlation"]: event for event in events
                         if event["name"] in counted}
                launched = [event for event in events if event["args"].get("stream", 0) > 0
                            and event["args"]["correlation"] in calls]
                self.assertEqual(len(launched), sum(
                    bool(row["Duration (ns)"]) for row in harness.report(trace, "cuda_gpu_trace")))
                functions = collections.Counter(call["args"].get("function", call["name"])
                                                for call in calls.values())
                called = harness.api_counts(trace)
                self.assertIn("cuLaunchKernel", functions)
                self.assertEqual(functions, {name: called[name] for name in functions})
