"""Runs programs that may hang, die or fail, and checks what their traces say of it."""

import collections
import concurrent.futures
import contextlib
import re
import subprocess
import time
from pathlib import Path
from typing import Iterator, Mapping, Sequence

import harness
from gpu_harness import Run, from_trace, of_kind

HAZARDS = harness.BUILD / "tests/gpu/hazards"
# Longer than any kernel of hazards.cu can last, so that one which was never released says so.
TIMEOUT_S = 40.0


class Job(Run):
    """A run that may end in any way, and can be watched meanwhile."""

    def __init__(self, directory: Path, command: Sequence[harness.Word], *, traced: bool = False,
                 env: harness.Variables = None) -> None:
        super().__init__(directory, command, traced=traced)
        self.env.update(env or {})

    @contextlib.contextmanager
    def running(self) -> Iterator["Job"]:
        with open(self.directory / "stdout", "w") as stdout, \
                open(self.directory / "stderr", "w") as stderr:
            self.process = subprocess.Popen(
                self.command, env=harness.environment(self.env), cwd=self.directory,
                stdin=subprocess.PIPE, stdout=stdout, stderr=stderr, encoding="utf-8",
                start_new_session=True)
        with self.process:
            try:
                yield self
            finally:
                self.stop()

    def stop(self) -> None:
        if self.process.poll() is None:
            # torchrun's ranks have sessions of their own, and only it can end them.
            self.process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(3)
            harness.kill_group(self.process)

    def read_output(self) -> None:
        self.stdout = (self.directory / "stdout").read_text(errors="replace")
        self.stderr = (self.directory / "stderr").read_text(errors="replace")

    def describe(self) -> str:
        self.read_output()
        return harness.describe(subprocess.CompletedProcess(
            self.command, self.process.returncode, self.stdout, self.stderr))

    def await_line(self, line: str) -> None:
        deadline_s = time.monotonic() + TIMEOUT_S
        while True:
            ended = self.process.poll() is not None
            self.read_output()
            if line in self.stdout.splitlines():
                return
            if ended or time.monotonic() > deadline_s:
                raise AssertionError(f"never printed '{line}': {self.describe()}")
            time.sleep(0.01)

    def await_summary(self, pattern: str) -> None:
        """Waits until `gtrace stats` says this of the running program."""
        harness.wait_until(lambda: re.search(pattern, summary(self.trace)), pattern)

    def await_exit(self, status: int = 0, timeout_s: float = TIMEOUT_S) -> None:
        """Closes the program's input, and waits for it to end with `status`."""
        try:
            self.process.communicate(timeout=timeout_s)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"still running after {timeout_s:g} s: {self.describe()}\n"
                                 + summaries(self.directory)) from None
        self.read_output()
        if self.process.returncode != status:
            raise AssertionError(f"expected exit status {status}: {self.describe()}\n"
                                 + summaries(self.directory))

    def finish(self, status: int = 0, timeout_s: float = TIMEOUT_S) -> "Job":
        with self.running():
            self.await_exit(status, timeout_s)
        return self


def summary(trace: Path) -> str:
    """What `gtrace stats` prints: the tables, any post-mortem, and the notes."""
    result = harness.run([harness.GTRACE, "stats", trace])
    return result.stdout + result.stderr


def summaries(directory: Path) -> str:
    """For a failure message: the end of each trace's summary, which has its post-mortem."""
    results = {trace: harness.run([harness.GTRACE, "stats", trace], status=None)
               for trace in harness.traces_in(directory)}
    return "".join(f"--- {trace.name}\n{(result.stdout + result.stderr)[-3000:]}"
                   for trace, result in results.items())


def file_state(trace: Path) -> dict[str, int]:
    """The numbers in the dump's records of the process and of the file."""
    lines = harness.run([harness.GTRACE, "dump", trace]).stdout.splitlines()
    # Texts come after the numbers, and a command line could hold anything.
    numbers = " ".join(line.partition('"')[0] for line in lines
                       if line.startswith(("process ", "file ")))
    return {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", numbers)}


def kernel_rows(trace: Path) -> list[harness.Row]:
    return [row for row in harness.report(trace, "cuda_gpu_trace:mangled", "csv:mem=B")
            if from_trace(row).kind == "kernel"]


class HazardCase(harness.TestCase):
    def run_both_ways(self, mode: str, *, status: int = 0, suffix: str = "",
                      together: bool = True) -> Job:
        """Returns the traced run of hazards.cu, having compared it with an untraced one."""
        command = [f"{HAZARDS}{suffix}", mode]
        self.plain = Job(self.directory / f"plain{suffix}", command)
        traced = Job(self.directory / f"traced{suffix}", command, traced=True)
        with concurrent.futures.ThreadPoolExecutor(2 if together else 1) as pool:
            list(pool.map(lambda job: job.finish(status), [self.plain, traced]))
        self.assertEqual(traced.results(), self.plain.results(), traced.describe())
        return traced

    def assert_whole(self, trace: Path, status: int = 0) -> None:
        state = file_state(trace)
        expected = {"ending": 1, "code": status, "lost": 0, "running": 0, "cut": 0,
                    "buffers_missing": 0, "damaged_chunks": 0}
        self.assertEqual({name: state[name] for name in expected}, expected, summary(trace))

    def assert_all_timed(self, job: Job, kernels: Mapping[str, int]) -> None:
        """The trace is whole, has just these kernels, and has a time for every operation."""
        self.assert_whole(job.trace)
        text = summary(job.trace)
        seen = collections.Counter(each.name for each in of_kind("kernel", job.traced))
        self.assertEqual(dict(seen), kernels, text)
        self.assertEqual([each for each in job.traced if each.duration_ns <= 0][:5], [], text)
        self.assertNotIn("Post-mortem", text)
