"""`stats`, `inspect` and `metrics` read a regular expression alike, and as Python does."""

import re
import unittest

import binaries
import harness
import tracing
from harness import GTRACE

FAKE_CUPTI = harness.BUILD / "tests/cupti/fake.so"
KERNELS = ["sm80_gemm", "sm90_gemm_tn", "smd", "sm_gemm", "sgemm", "gemm", "x1_2"]
PROGRAM = [tracing.PROGRAMS / "named_kernels", "exit", 1, *KERNELS]
# Each matches some of KERNELS, but not all.
EXPRESSIONS = [r"sm\d+", r"^\D+$", r"^x[\d_]+$", r"^sm[^\d]", r"^[\w.-]{5}$", r"\bgemm\b",
               r"^(?:sm\d\d_|s)gemm$", r"^sm.+?_gemm", r"(?i)^SM\S$", r"\\d|^[]x]"]
REFUSED = [(r"sm\p{N}", r"\p is not supported"), (r"sm(?!80)", "lookahead")]


class Expressions(tracing.TracedCase):
    def check(self, command, kernels_in):
        """`command` gives gtrace's arguments for an expression; `kernels_in` reads its output."""
        def run(expression, status):
            return self.run_plain(GTRACE, *command(expression), status=status,
                                  env={"GTRACE_CUPTI": FAKE_CUPTI})

        for expression in EXPRESSIONS:
            with self.subTest(expression):
                rows = harness.parse_csv(run(expression, 0).stdout)
                self.assertCountEqual(kernels_in(rows),
                                      [name for name in KERNELS if re.search(expression, name)])
        for expression, cause in REFUSED:
            with self.subTest(expression):
                self.assertIn(cause, run(expression, 2).stderr)

    def test_stats(self):
        path = self.trace(*PROGRAM).path
        self.check(lambda expression: ["stats", "-q", "-r", "cuda_gpu_kern_sum", "-f", "csv",
                                       "-k", expression, path],
                   lambda rows: [row["Name"] for row in rows])

    def test_inspect(self):
        path = self.directory / "kernels.fatbin"
        path.write_bytes(binaries.fatbin(*(binaries.entry(binaries.cubin(name.encode()))
                                           for name in KERNELS)))
        self.check(lambda expression: ["inspect", "-f", "csv", "-k", expression, path],
                   lambda rows: [row["Name"] for row in rows])

    @unittest.skipUnless(FAKE_CUPTI.exists(), "no CUPTI")
    def test_metrics(self):
        # The first row holds the units.
        self.check(lambda expression: ["metrics", "--csv", "--page", "raw", "--metrics",
                                       "sm__cycles_active.sum", "-k", f"regex:{expression}",
                                       *PROGRAM],
                   lambda rows: [row["Kernel Name"] for row in rows[1:]])
