"""Runs the example commands in the manual and the help. test_ranks.py runs those with mpirun."""

import re
import shutil
import unittest

import controlling
import harness
import interface
import tracing
from harness import BUILD, ROOT

FAKE_CUPTI = BUILD / "tests/cupti/fake.so"
PROGRAMS = ("matrixMul", "vectorAdd", "bankConflicts", "app", "server", "solver", "python",
            "torchrun", "build/examples/faults", "vectorAdd.o", "vectorAdd-hip", "libtorch_cuda.so")
TRACES = {
    "examples/train": ("report1", "train", "traces/rank0", "examples/train", "matrixMul.1"),
    "tests/traces/faults/round-trip-slow": ("slow", "before", "main/run"),
    "tests/traces/faults/round-trip-fixed": ("fixed", "new", "after", "branch/run"),
    "tests/traces/kernels/bankConflicts": ("banks",),
}
RUNS_A_PROGRAM = re.compile(r"gtrace (record|profile|metrics(?!.* -i ))|LD_PRELOAD")


def examples():
    pages = "".join(page.read_text(encoding="utf-8")
                    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    text = "\n".join([*re.findall(r"(?s)```sh\n(.*?)```", pages),
                      *re.findall(r"(?m)^\$ (.*)", pages),
                      *(interface.help_of(*command).partition("Examples:")[2]
                        for command in [[], *([name] for name in interface.commands())])])
    return sorted(set(re.findall(r"(?m)^ *((?:gtrace |LD_PRELOAD=).*)", text)))


class Manual(harness.TestCase):
    def furnish(self, place, with_traces):
        """Creates the programs and traces that the examples name. Each program is a script that
        launches three kernels, and each trace is a copy of a stored one."""
        for name in PROGRAMS:
            (place / name).parent.mkdir(parents=True, exist_ok=True)
            (place / name).write_text(
                f"#!/bin/sh\nexec '{tracing.PROGRAMS}/named_kernels' exit 3 _Z9matrixMulv\n")
            (place / name).chmod(0o755)
        for source, names in TRACES.items() if with_traces else ():
            for name in names:
                (place / name).parent.mkdir(exist_ok=True)
                shutil.copy(ROOT / f"{source}.gtrace", place / f"{name}.gtrace")

    def type_each(self, lines, status=0, message=""):
        self.assertTrue(lines)
        for number, line in enumerate(lines):
            with self.subTest(line):
                place = self.directory / str(number)
                records = RUNS_A_PROGRAM.match(line)
                self.furnish(place, with_traces=not records)
                env = {"PATH": f"{BUILD}:{place}:/usr/bin:/bin", "GTRACE_CUPTI": FAKE_CUPTI,
                       "LD_LIBRARY_PATH": f"{BUILD}:{BUILD}/sim", "RANK": 0,
                       "TMPDIR": place}
                result = harness.run(["bash", "-o", "pipefail", "-c", line], cwd=place, env=env,
                                     status=status)
                self.assertIn(message, result.stderr)
                if records:
                    self.assertTrue(harness.traces_in(place))

    def test_recording_and_reading(self):
        self.type_each([line for line in examples()
                        if not re.match("gtrace (metrics|inspect|control)", line)])

    def test_control_of_a_running_job(self):
        (self.directory / "traces").mkdir()
        controlling.Job(self, self.directory / "traces/rank0.gtrace", "steps=1 wait",
                        {"GTRACE_TIMING": "sampled"})
        lines = [line for line in examples() if line.startswith("gtrace control")]
        self.assertTrue(lines)
        for line in lines:
            with self.subTest(line):
                result = harness.run(["bash", "-c", f"{line} --timeout={harness.TIMEOUT_S}"],
                                     cwd=self.directory, env={"PATH": f"{BUILD}:/usr/bin:/bin"})
                self.assertIn("traces/rank0.gtrace", result.stdout)

    @unittest.skipUnless(FAKE_CUPTI.exists(), "no CUPTI")
    def test_counters(self):
        self.type_each([line for line in examples() if line.startswith("gtrace metrics")])

    def test_inspect_accepts_the_options_and_reaches_the_stand_ins(self):
        self.type_each([line for line in examples() if line.startswith("gtrace inspect")],
                       status=1, message="it is a script")
