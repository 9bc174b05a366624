"""The roofline section and its chart, with the real CUPTI's metrics and made-up readings."""

import json
import re
from collections import Counter

import counters
import harness
import pages
from harness import GTRACE
from test_metrics import NAMED, RAW, MetricsCase, needs_cupti

SECTION = ("--section", "SpeedOfLight_RooflineChart")
HERTZ = 2e9
# The rows of tensor arithmetic that each chip has, without those that only add up others.
TENSOR_KINDS = {"TU102": 5, "TU116": 0, "GA100": 14, "GA102": 14, "GA10B": 14, "AD102": 16,
                "GH100": 23, "GB100": 27, "GB110": 29, "GB202": 21}


def rate(op):
    return f"smsp__sass_thread_inst_executed_op_{op}_pred_on.sum.per_cycle_elapsed"


def peak(op):
    return f"sm__sass_thread_inst_executed_op_{op}_pred_on.sum.peak_sustained"


def tensor(path, per_cycle, most):
    return {f"sm__ops_path_tensor_{path}.sum.per_cycle_elapsed": per_cycle,
            f"sm__ops_path_tensor_{path}.sum.peak_sustained": most}


# 4 TB/s, and 128, 64 and 32 TFLOP/s in half, single and double precision.
GPU = {"sm__cycles_elapsed.avg.per_second": HERTZ, "dram__cycles_elapsed.avg.per_second": 4e9,
       "dram__bytes.sum.peak_sustained": 1000, "dram__bytes.sum.per_second": 1e12,
       peak("hfma"): 16000, peak("ffma"): 16000, peak("dfma"): 8000, counters.DURATION: 1e6,
       **tensor("op_hgmma_src_fp16_sparsity_off", 0, 500_000)}


class RooflineCase(MetricsCase):
    def measure(self, values, *words, name="t", kernels=("a",), **env):
        """Measures with the given readings. Any other is 0."""
        readings = {**GPU, **values, "*": 0}
        return self.metrics("-f", "-o", name, *(words or SECTION), NAMED, "exit", 1, *kernels,
                            GTSIM_CUPTI_VALUES=",".join(f"{k}={v}" for k, v in readings.items()),
                            **env)

    def raw(self):
        return counters.raw_page(self.metrics(*RAW, "-i", "t").stdout)[0][1]

    def points(self, values, *words, **env):
        self.measure(values, *words, **env)
        return counters.roofline(self.raw())

    def analysis(self, *traces):
        return json.loads(self.run_plain(GTRACE, "analyze", "-f", "json", *traces).stdout)


@needs_cupti
class Section(RooflineCase):
    def test_fused_and_packed_instructions_count_all_their_operations(self):
        values = {rate(letter + op): count for letter in "hfd"
                  for op, count in (("add", 1), ("mul", 10), ("fma", 100))}
        self.assertEqual(self.points(values), {
            "dram": (1e12, 4e12, 1), "fp16": (844e9, 128e12, 0.844), "fp32": (422e9, 64e12, 0.422),
            "fp64": (422e9, 32e12, 0.422)})
        packed = {rate("fadd2"): 1, rate("fmul2"): 10, rate("ffma2"): 100, rate("fadd"): 1000}
        self.assertEqual(self.points(packed, GTSIM_CHIP="GB100")["fp32"], (2844e9, 64e12, 2.844))

    def test_each_chip_counts_every_tensor_operation_once_against_its_own_peak(self):
        for chip, count in TENSOR_KINDS.items():
            with self.subTest(chip):
                paths = re.findall(r"(?m)^sm__ops_path_tensor_(\w+)(?<!_realtime) ", self.metrics(
                    "--query-metrics", "--chips", chip).stdout)
                # A sum's name has some of the words of its parts' names.
                words = {path: Counter(path.split("_")) for path in paths}
                parts = [path for path in paths if not any(
                    other != path and not words[path] - words[other] and
                    re.search(r"src_.*?(?=_dst|_sparsity|$)", path)[0] ==
                    re.search(r"src_.*?(?=_dst|_sparsity|$)", other)[0] for other in paths)]
                values = {}
                for i, path in enumerate(paths, 1):
                    values.update(tensor(path, i, 1000 * i))
                points = self.points(values, GTSIM_CHIP=chip)
                self.assertEqual(len(parts), count)
                self.assertEqual(
                    {kind: point[:2] for kind, point in points.items() if kind != "dram"},
                    {f"tensor_{path}": (i * HERTZ, 1000 * i * HERTZ)
                     for i, path in enumerate(paths, 1) if path in parts})
                raw = self.raw()
                for kind in points if "dram" in points else ():
                    self.assertEqual(points[kind][:2], counters.ncu_point(raw, kind)[:2])
                self.assertEqual([raw[f"{counters.DERIVED}fp{bits}.peak"] for bits in (16, 32, 64)],
                                 [128e12, 64e12, 32e12])
                self.assertEqual("dram" in points, chip != "GA10B")

    def test_a_sum_that_is_asked_for_by_name_is_not_counted_again(self):
        values = {**tensor("src_int8", 5, 10), **tensor("op_igmma_src_int8_sparsity_on", 5, 20)}
        self.assertEqual(list(self.points(values, *SECTION, "--metrics", "regex:tensor_src_int8")),
                         ["dram", "tensor_op_igmma_src_int8_sparsity_on"])

    def test_the_verdict_names_the_nearest_roof(self):
        traffic = "dram__bytes.sum.per_second"
        for values, verdict in (
                ({traffic: 3.6e12, rate("ffma"): 8000},
                 "The DRAM roof limits the kernel, which reaches 90% of it."),
                ({rate("ffma"): 8000, rate("dfma"): 6000},
                 "The FP64 roof limits the kernel, which reaches 75% of it."),
                (tensor("op_hgmma_src_bf16_dst_fp32_sparsity_on", 8e5, 1e6),
                 "The Tensor BF16 wgmma sparse roof limits the kernel, which reaches 80% of it."),
                ({rate("ffma"): 160},
                 "No roof limits the kernel yet: the nearest is DRAM, at 25%."),
                ({traffic: 0, rate("fadd"): 1}, "the nearest is FP32, at under 1%."),
                ({traffic: "nan", rate("ffma"): 16000}, "100% of it. DRAM was not measured."),
                ({traffic: 0}, "nothing that has a roof was counted.")):
            with self.subTest(verdict):
                self.measure(values)
                self.assertIn(f"{verdict}\n", self.metrics("-i", "t").stdout)
                self.assertIn(verdict, self.analysis("t")["rooflines"][0]["verdict"])

    def test_text_csv_and_analyze(self):
        self.measure({rate("ffma"): 12000}, "--set", "detailed")
        text = self.metrics("-i", "t", *SECTION).stdout
        for row in ("DRAM Peak +Tbyte/s +4", "FP32 Achieved +TFLOP/s +48",
                    "FP32 Arithmetic Intensity +FLOP/byte +48", "FP32 Share of Peak +% +75",
                    "FP16 Peak +TFLOP/s +128",
                    "Tensor FP16 wgmma Peak +TFLOP/s +1000", "Nearest Roof +FP32"):
            self.assertRegex(text, f"\n    {row}\n")
        self.assertNotIn("FP64 Achieved", text)
        rows = {row["Metric Name"]: (row["Metric Unit"], row["Metric Value"])
                for row in harness.parse_csv(self.metrics("-i", "t", "--csv", *SECTION).stdout)}
        self.assertEqual((rows["FP32 Achieved"], rows["Nearest Roof"]),
                         (("FLOP/s", "48000000000000"), ("", "FP32")))
        self.assertEqual(counters.ncu_point(self.raw(), "fp32"), (48e12, 64e12, 48))
        self.assertRegex(self.metrics("-i", "t", "--metrics", "derived__roofline_fp32").stdout,
                         r"derived__roofline_fp32.per_byte +FLOP/byte +48\n")
        self.assertIn("Roof:  The FP32 roof limits", self.run_plain(GTRACE, "analyze", "t").stdout)

    def test_launches_count_by_their_durations(self):
        self.metrics("-o", "t", *SECTION, NAMED, "exit", 2, "a")
        launches = [values for _, values in counters.raw_page(self.metrics(
            *RAW, "-i", "t", "--metrics", f"{counters.DURATION},derived__roofline_fp32").stdout)]
        kernel, = self.analysis("t")["rooflines"]
        operations = sum(one[counters.DURATION] * counters.roofline(one)["fp32"].rate
                         for one in launches)
        self.assertEqual((kernel["launches"], kernel["arithmetic"][1]["kind"]), (2, "FP32"))
        self.assertAlmostEqual(kernel["arithmetic"][1]["per_second"] * kernel["time_ns"] /
                               operations, 1)

    def test_ncus_names(self):
        for words in (("--set", "roofline"), ("--section", "regex:HierarchicalHalf"),
                      ("--section", "SpeedOfLight_HierarchicalTensorRooflineChart")):
            result = self.metrics("--list-sections", *words)
            self.assertRegex(result.stdout, "\nSpeedOfLight_RooflineChart .* yes\n")
            self.assertEqual(result.stderr, "")

    def test_a_trace_without_the_counters_has_no_roofline(self):
        self.measure({}, "--set", "basic")
        self.assertNotIn("Roof", self.metrics("-i", "t").stdout)
        self.assertNotIn("rooflines", self.analysis("t"))


@needs_cupti
class Chart(pages.PageCase, RooflineCase):
    def dot(self):
        """Finds the FP32 dot, which is the lowest thing of its colour."""
        x, y = self.each(".roofline canvas", """{
            const { data, width } = e.getContext("2d").getImageData(0, 0, e.width, e.height);
            let at = data.length - 4;
            while (at && !(data[at] < 90 && data[at + 2] > 230 && data[at + 3] > 200)) at -= 4;
            return [at / 4 % width, Math.floor(at / 4 / width) - 4] }""")[0]
        box = self.box(".roofline canvas")
        return box["x"] + x, box["y"] + y

    def test_a_point_can_be_read_and_chosen(self):
        self.measure({rate("ffma"): 160}, kernels=("_Z4axpyPf",))
        self.measure({}, name="copy", kernels=("copy",))
        self.show(self.directory / "t.gtrace", self.directory / "copy.gtrace")
        self.click("[role=tab]", "Roofline")
        self.assertEqual(self.each(".legend button"), [
            "Tensor FP16 wgmma1.000 PFLOP/s · 0 kernels", "FP16128.0 TFLOP/s · 0 kernels",
            "FP3264.00 TFLOP/s · 1 kernel", "FP6432.00 TFLOP/s · 0 kernels"])
        self.assertIn("lack of arithmetic: 1 kernel", self.text(".legend p"))
        self.tab.hover(self.dot())
        facts = self.facts("#tooltip")
        self.assertEqual((self.text("#tooltip h2"), facts["FP32"], facts["Intensity"]),
                         ("axpy", "640.0 GFLOP/s, 1.0% of its peak", "0.64 FLOP/byte"))
        self.tab.click(self.dot())
        self.assertEqual(self.each("#search", "e.value"), ['"axpy(float*)"'])
        self.assertIn("the nearest is DRAM, at 25%", self.text(".legend p"))
        self.tab.click(self.dot())
        self.assertEqual(self.each("#search", "e.value"), [""])

    def test_no_tab_without_the_counters(self):
        self.measure({}, "--set", "basic")
        self.show(self.directory / "t.gtrace")
        self.assertNotIn("Roofline", self.each("[role=tab]"))
