"""Compares stored traces from a real GPU with the figures of the driver and of ncu. See
tests/traces/README.md."""

import json

import answers
import counters
import harness
from harness import GTRACE

STORE = harness.ROOT / "tests/traces/kernels"
# The figures in which gtrace deliberately differs from ncu. docs/kernels.md says why.
OWN_FIGURES = ("launch__occupancy_limit_shared_mem", "launch__occupancy_limit_registers",
               "launch__registers_per_thread")


def beside_ncu(name):
    ours = counters.raw_page(harness.run([GTRACE, "metrics", "--csv", "--page", "raw", "-i",
                                          STORE / f"{name}.gtrace"]).stdout)
    theirs = counters.raw_page((STORE / f"{name}-ncu.csv").read_text())
    assert ours and [kernel for kernel, _ in ours] == [kernel for kernel, _ in theirs]
    return {kernel: (mine, other) for (kernel, mine), (_, other) in zip(ours, theirs)}


def analysis(name):
    return json.loads(harness.run([GTRACE, "analyze", "-f", "json", STORE / name]).stdout)


class Stored(harness.TestCase):
    def test_occupancy_is_the_drivers(self):
        for name, count in (("resnet", 162), ("preferences", 34)):
            rows = answers.check_occupancy(STORE / f"{name}.gtrace", STORE / f"{name}-driver.csv")
            self.assertEqual(len(rows), count)

    def test_counters_are_ncus(self):
        for name in ("bankConflicts", "bounds", "matrixMul"):
            for kernel, (mine, other) in beside_ncu(name).items():
                with self.subTest(kernel):
                    self.assertEqual(mine[counters.INSTRUCTIONS], other[counters.INSTRUCTIONS])
                    self.assertLessEqual(max(counters.throughput_gaps(mine, other).values()),
                                         counters.THROUGHPUT_POINTS)
                    figures = [figure for figure in mine if figure not in OWN_FIGURES
                               and figure.startswith(("launch__", "sm__maximum_warps"))]
                    self.assertGreater(len(figures), 10)
                    for figure in figures:
                        self.assertAlmostEqual(mine[figure], other[figure], delta=0.01, msg=figure)

    def test_bank_conflicts_are_ncus(self):
        self.assertEqual([[values[counters.LOAD_CONFLICTS] for values in both]
                          for both in beside_ncu("bankConflicts").values()],
                         [[count, count] for count in (0, 20_000, 620_000, 0, 0)])

    def test_bounds_and_the_gain_from_padding(self):
        found = analysis("bounds")
        kernels = {kernel["kernel"].partition("(")[0]: kernel for kernel in found["kernels"]}
        self.assertEqual({name: kernel["bound"] for name, kernel in kernels.items()},
                         {"streaming": "memory", "transposing": "memory", "arithmetic": "compute",
                          "transposingPadded": "latency"})
        self.assertRegex(kernels["transposingPadded"]["advice"], "enough threads.*global memory")
        finding, = found["findings"]
        self.assertRegex(finding["evidence"], "^transposing has")
        gain_ns = kernels["transposing"]["time_ns"] - kernels["transposingPadded"]["time_ns"]
        self.assertTrue(0.5 < finding["gain_ns"] / gain_ns < 2)

    def test_a_matrix_products_few_conflicts_are_not_blamed(self):
        self.assertEqual(analysis("matrixMul")["findings"], [])
