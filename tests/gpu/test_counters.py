"""Hardware counters, beside ncu's for the same binary. Nothing else may use the GPU meanwhile."""

import importlib.util
import json
import os
import shutil
import sys
import unittest

import counters
import gpu_harness
import harness
from gpu_harness import library_directory, needs_gpu, note
from harness import BUILD, GTRACE

NCU = shutil.which("ncu") or shutil.which("ncu", path="/usr/local/cuda/bin")
BANKS, BOUNDS = BUILD / "examples/bankConflicts", BUILD / "tests/gpu/bounds"
LOADS = 20_000
TIMEOUT_S = 150
ROOFLINE = BUILD / "tests/gpu/roofline"
ROOFLINE_TOLERANCE = 0.05
# Each kernel's arithmetic, and its operations for each thread, which moves 32 bytes in 32 rounds.
# So an intensity equals the operations of one round.
INTENSITIES = {"copying": ("dram", 1), "halves": ("fp16", 32), "singles": ("fp32", 16),
               "doubles": ("fp64", 8), "mma": ("tensor_", 2 * 16 * 8 * 8 / 32),
               "wgmma": ("tensor_op_hgmma", 2 * 64 * 8 * 16 / 128)}
ROOFLINE_BYTES = 32 << 26
TORCH_JOB = """
import torch
a = torch.ones(1024, 1024, device="cuda")
for _ in range(3):
    a += 1
print((a @ a).sum().item() == 16 * 1024 ** 3)
"""


@needs_gpu
class Metrics(harness.TestCase):
    def metrics(self, *words):
        search = [os.environ.get("LD_LIBRARY_PATH"), library_directory("libcupti.so.13")]
        result = harness.run([GTRACE, "metrics", *words], cwd=self.directory, status=None,
                             env={"LD_LIBRARY_PATH": ":".join(map(str, filter(None, search)))},
                             timeout_s=TIMEOUT_S)
        (self.directory / "stderr").write_text(result.stderr)
        if "may not read the GPU's counters" in result.stderr:
            self.skipTest("this user may not read the GPU's counters")
        self.assertEqual(result.returncode, 0, harness.describe(result))
        return result

    def ncu(self, ours, *words):
        """ncu's raw page, with the counters that gtrace's has."""
        if not NCU:
            self.skipTest("no ncu")
        names = ",".join(name for name in ours[0][1]
                         if "__" in name and not name.startswith(counters.DERIVED))
        text = harness.run([NCU, "--clock-control", "none", "--print-units", "base", "--metrics",
                            names, *words], timeout_s=TIMEOUT_S).stdout
        (self.directory / "ncu.csv").write_text(text)
        theirs = counters.raw_page(text)
        self.assertEqual([name for name, _ in ours], [name for name, _ in theirs])
        return theirs

    def beside_ncu(self, program, *choice):
        """The kernels' names, and gtrace's and ncu's values, once they are seen to agree."""
        page = ("--csv", "--page", "raw", *choice)
        result = self.metrics(*page, "--set", "full", "-o", "counters", program)
        (self.directory / "gtrace.csv").write_text(result.stdout)
        self.assertIn("result: correct", result.stderr)
        ours = counters.raw_page(result.stdout)
        theirs = self.ncu(ours, *page, program)
        for (kernel, mine), (_, other) in zip(ours, theirs):
            gaps = counters.throughput_gaps(mine, other)
            worst = max(gaps, key=lambda name: gaps[name])
            note(f"{kernel}: {mine[counters.INSTRUCTIONS]:.0f} instructions (ncu "
                 f"{other[counters.INSTRUCTIONS]:.0f}), {mine[counters.LOAD_CONFLICTS]:.0f} "
                 f"conflicts ({other[counters.LOAD_CONFLICTS]:.0f}); {len(gaps)} throughputs "
                 f"within {gaps[worst]:.2f} points")
            with self.subTest(kernel):
                self.assertEqual(mine[counters.INSTRUCTIONS], other[counters.INSTRUCTIONS])
                if gpu_harness.CHECK_TIMES:
                    self.assertLessEqual(gaps[worst], counters.THROUGHPUT_POINTS, worst)
        return {kernel: (mine, other) for (kernel, mine), (_, other) in zip(ours, theirs)}

    def analysis(self):
        return json.loads(harness.run([GTRACE, "analyze", "-f", "json", "counters"],
                                      cwd=self.directory).stdout)

    def test_bank_conflicts(self):
        kernels = self.beside_ncu(BANKS)
        for kernel, turns in (("stride1", 1), ("stride2", 2), ("stride32", 32), ("padded", 1)):
            for values in kernels[kernel]:
                with self.subTest(kernel):
                    self.assertEqual(values[counters.LOAD_CONFLICTS], LOADS * (turns - 1))
                    self.assertEqual(values[counters.STORE_CONFLICTS], 0)
        self.assertEqual([(finding["id"], finding["evidence"].split()[0])
                          for finding in self.analysis()["findings"]],
                         [("bank-conflicts", "stride32")])

    def test_bounds(self):
        self.beside_ncu(BOUNDS)
        bounds = {kernel["kernel"].partition("(")[0]: kernel["bound"]
                  for kernel in self.analysis()["kernels"]}
        self.assertEqual([bounds[name] for name in ("streaming", "transposing", "arithmetic")],
                         ["memory", "memory", "compute"])

    def test_matrix_product(self):
        self.beside_ncu(BUILD / "examples/matrixMul", "-s", "2", "-c", "1")

    def test_roofline(self):
        page = ("--csv", "--page", "raw", "--section", "SpeedOfLight_RooflineChart")
        result = self.metrics(*page, "--metrics", counters.DURATION, ROOFLINE)
        (self.directory / "gtrace.csv").write_text(result.stdout)
        self.assertIn("result: correct", result.stderr)
        ours = counters.raw_page(result.stdout)
        self.assertEqual([kernel for kernel, _ in ours][:5], list(INTENSITIES)[:5])
        theirs = self.ncu(ours, *page, "--cache-control", "none", ROOFLINE)
        for (kernel, mine), (_, other) in zip(ours, theirs):
            with self.subTest(kernel):
                prefix, intensity = INTENSITIES[kernel]
                points = counters.roofline(mine)
                kind, = (kind for kind in points if kind.startswith(prefix))
                point, ncus = points[kind], counters.ncu_point(other, kind)
                total = point.rate * mine[counters.DURATION] / 1e9
                ratios = {"intensity to ncu's": point.intensity / ncus.intensity,
                          "intensity to the known": point.intensity / intensity,
                          "total to the known": total / (intensity * ROOFLINE_BYTES)}
                timed = {"rate to ncu's": point.rate / ncus.rate,
                         "peak to ncu's": point.peak / ncus.peak}
                note(f"{kernel}: {kind} at {point.rate:.4g}/s of {point.peak:.4g}/s; " + ", ".join(
                    f"{what} {ratio:.3f}" for what, ratio in {**ratios, **timed}.items()))
                for what, ratio in {**ratios, **(timed if gpu_harness.CHECK_TIMES else {})}.items():
                    self.assertAlmostEqual(ratio, 1, delta=ROOFLINE_TOLERANCE, msg=what)
                self.assertLess(point.rate, point.peak)

    def test_another_threads_work_survives_the_replays(self):
        result = self.metrics("--csv", "--page", "raw", "-k", "regex:^[^b]", BOUNDS, "threads")
        self.assertIn("result: correct", result.stderr)
        self.assertEqual(len(counters.raw_page(result.stdout)), 4)

    def test_a_regular_expression_exported_and_imported(self):
        self.metrics("--target-processes", "all", "--export", "out", "--metrics",
                     "regex:sm__inst_executed_pipe_", "--page", "raw", BANKS)
        page = counters.raw_page(self.metrics("--csv", "--page", "raw", "-i", "out.gtrace").stdout)
        self.assertEqual(len(page), 5)
        self.assertGreaterEqual(page[0][1]["sm__inst_executed_pipe_lsu.sum"], LOADS)

    def test_the_gpu_lists_its_metrics(self):
        self.assertRegex(self.metrics("--query-metrics").stdout, r"\nsm__cycles_active +Counter")

    @unittest.skipUnless(importlib.util.find_spec("torch"), "no PyTorch")
    def test_pytorch(self):
        result = self.metrics("--csv", "--page", "raw", sys.executable, "-c", TORCH_JOB)
        self.assertIn("True", result.stderr)
        page = counters.raw_page(result.stdout)
        self.assertGreaterEqual(len(page), 6)
        self.assertTrue(all(values[counters.DURATION] > 0 for _, values in page))
