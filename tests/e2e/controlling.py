"""Runs jobs on the simulated driver that wait for the test, so that it can control them."""

import subprocess
from pathlib import Path
from typing import Any, Sequence

import harness
import tracing

CONTROLLED = tracing.PROGRAMS / "controlled"
ANNOTATE = f"annotate={harness.BUILD}/tests/annotations/libroctx64.so.4"


class Job:
    """A traced process of programs/controlled.c. It runs up to its first `wait` or `crowd`."""

    def __init__(self, case: harness.TestCase, trace: Path, script: str,
                 env: harness.Variables = None, program: Sequence[harness.Word] = (CONTROLLED,),
                 **options: Any) -> None:
        self.path = trace
        self.process = subprocess.Popen(
            [*map(str, program), *script.split()], cwd=trace.parent, encoding="utf-8",
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True,
            env=harness.environment({**harness.SIMULATOR, "LD_PRELOAD": harness.PRELOAD,
                                     "GTRACE_OUTPUT": trace, "GTRACE_QUIET": 1, **(env or {})}),
            **options)
        case.addCleanup(self.process.__exit__, None, None, None)
        case.addCleanup(harness.kill_group, self.process)
        self.case = case
        self.await_wait()

    def await_wait(self) -> None:
        assert self.process.stdout
        self.case.assertEqual(self.process.stdout.readline(), "waiting\n")

    def go_on(self) -> None:
        """Lets it run up to its next wait."""
        assert self.process.stdin
        print(file=self.process.stdin, flush=True)
        self.await_wait()

    def finish(self) -> tracing.Trace:
        """Lets it run to its end, which must be a success. What it printed is in `output`."""
        self.output = self.process.communicate("", timeout=harness.TIMEOUT_S)[0]
        self.case.assertEqual(self.process.returncode, 0)
        return tracing.Trace(self.path)
