"""Occupancy against the driver's own answers, and the findings about kernels, on a real GPU."""

import importlib.util
import re
import sys
import unittest
from pathlib import Path

import answers
import faults
import gpu_harness
import harness
from gpu_harness import Run, needs_gpu, note

KERNEL_FAULTS = harness.BUILD / "examples/kernelFaults"
PREFERENCES = harness.BUILD / "tests/gpu/preferences"
WORKLOADS = Path(__file__).with_name("workloads.py").resolve()


@needs_gpu
class Occupancy(harness.TestCase):
    def check(self, *command):
        run = Run(self.directory / "run", command, traced=True, reference=True)
        run.env["REFERENCE_OCCUPANCY"] = 1
        run.complete(timeout_s=150)
        rows = answers.check_occupancy(run.trace, run.only_file("occupancy-*.csv"))
        by_barriers = sum("barriers" in row["Limited By"] for row in rows)
        note(f"{len({row['Name'] for row in rows})} kernels in {len(rows)} rows agree; "
             f"barriers limit {by_barriers}")
        return rows

    @unittest.skipUnless(importlib.util.find_spec("torchvision"), "needs torchvision")
    def test_every_kernel_of_resnet(self):
        rows = self.check(sys.executable, WORKLOADS, "resnet")
        self.assertGreater(len({row["Name"] for row in rows}), 20)

    def test_preferences_and_barriers(self):
        self.assertEqual(len(self.check(PREFERENCES)), 34)

    def test_each_kernel_fault_is_found_on_its_line(self):
        self.assertEqual(len(faults.KERNEL_LINES), 3)
        for fault, line in faults.KERNEL_LINES.items():
            with self.subTest(fault):
                runs = [Run(self.directory / f"{fault}-{form}", [KERNEL_FAULTS, fault, form],
                            traced=True).complete() for form in ("slow", "fixed")]
                slow, fixed = (faults.findings(run.trace) for run in runs)
                before_ms, after_ms = (float(re.search(r"time: (\S+)", run.stdout)[1])
                                       for run in runs)
                estimate_ms = sum(each["gain_ns"] for each in slow if each["id"] == fault) / 1e6
                note(f"{fault}, traced: {before_ms:.1f} ms, fixed {after_ms:.1f}; "
                     f"gain {before_ms - after_ms:.1f}, estimated {estimate_ms:.1f}")
                self.assertEqual([(each["id"], each["file"], each["line"]) for each in slow],
                                 [(fault, "examples/kernelFaults.cu", line)])
                self.assertEqual(fixed, [])
                if gpu_harness.CHECK_TIMES:
                    self.assertLess(after_ms, before_ms)
