"""Runs programs/steps.c traced, and checks its launches against its trace."""

import collections
import contextlib
import itertools
import re
import resource
import struct
import subprocess
from pathlib import Path
from typing import Optional, Sequence

import harness
import tracing
from harness import GTRACE, Variables, Word, wait_until

STEPS = harness.BUILD / "tests/programs/steps"
BAD_DISK = harness.BUILD / "tests/bad_disk.so"
REPORTS = ("cuda_api_sum", "cuda_api_trace", "cuda_gpu_kern_sum", "cuda_gpu_mem_size_sum",
           "cuda_gpu_mem_time_sum", "cuda_gpu_trace")
LAUNCH = re.compile(r"^launch call=\d+ kernel=\d+ grid_x=(\d+) grid_y=(\d+)", re.MULTILINE)
LANES = struct.Struct("8Q")

# Turn off core dumps, because several tests crash their program on purpose.
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def launches(trace: Path) -> dict[int, list[int]]:
    """Returns the numbers of each lane's launches, in the trace's order. A lane is one of steps.c's
    launching threads, and lanes count from 0."""
    lanes = collections.defaultdict(list)
    for number, lane in LAUNCH.findall(harness.run([GTRACE, "dump", trace]).stdout):
        lanes[int(lane) - 1].append(int(number))
    return lanes


class Run:
    """One run of the program, with a directory of its own."""

    def __init__(self, directory: Path, cleanups: contextlib.ExitStack) -> None:
        self.directory = directory
        self.cleanups = cleanups
        self.disk = directory / "disk"
        self.local = directory / "local"
        self.trace = self.disk / "a.gtrace"
        self.counts = directory / "counts"
        self.stdout_file = directory / "stdout"
        self.stderr_file = directory / "stderr"
        self.disk.mkdir(parents=True)
        self.local.mkdir()
        self.counts.write_bytes(bytes(LANES.size))
        self.variables: dict[str, Word] = {
            **harness.SIMULATOR, "LD_PRELOAD": harness.PRELOAD, "GTRACE_OUTPUT": self.trace,
            "GTRACE_QUIET": 1, "TMPDIR": self.local}

    def spoil_disk(self, *conditions: str, where: Optional[Path] = None) -> None:
        """Makes the trace's directory, or `where`, misbehave in the ways that bad_disk.c lists. The
        first call must come before the program starts."""
        self.variables["LD_PRELOAD"] = f"{harness.PRELOAD}:{BAD_DISK}"
        for condition in conditions:
            ((where or self.disk) / condition).touch()

    def use_virtual_clock(self) -> None:
        """Runs the program on the virtual clock. Call this after spoil_disk, which overwrites
        LD_PRELOAD."""
        self.variables["LD_PRELOAD"] = f"{tracing.VIRTUAL_CLOCK}:{self.variables['LD_PRELOAD']}"

    def command(self, steps: str, record: Optional[Sequence[Word]]) -> list[Word]:
        """Returns the command line. It sets the variables through `env`, so that a wrapper command
        in front of it is not traced."""
        program: list[Word] = [STEPS, f"counts={self.counts}", *steps.split()]
        variables = dict(self.variables)
        if record is not None:
            del variables["LD_PRELOAD"], variables["GTRACE_OUTPUT"]
            program = [GTRACE, "record", "-o", self.trace, *record, *program]
        return ["env", *(f"{name}={value}" for name, value in variables.items()), *program]

    def complete(self, steps: str, *, record: Optional[Sequence[Word]] = None, status: int = 0,
                 within: Sequence[Word] = ()) -> "subprocess.CompletedProcess[str]":
        """Runs the steps to the end, under `gtrace record` with the options in `record`, or under
        plain LD_PRELOAD if `record` is None."""
        return harness.run([*within, *self.command(steps, record)], cwd=self.directory,
                           status=status, timeout_s=5 * harness.TIMEOUT_S)

    def start(self, steps: str, *, record: Optional[Sequence[Word]] = None) -> None:
        with open(self.stdout_file, "w") as out, open(self.stderr_file, "w") as err:
            self.process = subprocess.Popen(
                [str(word) for word in self.command(steps, record)], env=harness.environment(),
                cwd=self.directory, stdin=subprocess.PIPE, stdout=out, stderr=err, text=True,
                start_new_session=True)
        self.cleanups.enter_context(self.process)
        self.cleanups.callback(self.kill)

    def kill(self) -> None:
        if self.process.returncode is None:
            harness.kill_group(self.process)
        if harness.SANITIZER_REPORT.search(self.stderr()):
            raise AssertionError(self.stderr())

    def stderr(self) -> str:
        return self.stderr_file.read_text()

    def hear(self, word: str) -> None:
        """Waits until the program has printed `word`, in a say=WORD step."""
        def said() -> bool:
            ended = self.process.poll() is not None
            if word in self.stdout_file.read_text().split():
                return True
            assert not ended, f"exit status {self.process.returncode}: {self.stderr()}"
            return False
        wait_until(said, f"the program to say {word}")

    def proceed(self) -> None:
        """Sends a line of input, which ends the program's `wait` step."""
        print(file=self.process.stdin, flush=True)

    def end(self) -> int:
        return self.process.wait(harness.TIMEOUT_S)

    def returned(self) -> tuple[int, ...]:
        return LANES.unpack(self.counts.read_bytes())

    def stats(self, *words: str) -> "subprocess.CompletedProcess[str]":
        return harness.run([GTRACE, "stats", self.trace, *words])

    def await_stats(self, pattern: str) -> None:
        wait_until(lambda: re.search(pattern, self.stats("--stuck-after", "0").stdout), pattern)

    def state(self) -> harness.Record:
        line = harness.run([GTRACE, "dump", self.trace]).stdout.splitlines()[-1]
        return {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", line)}


class TestCase(harness.TestCase):
    def setUp(self) -> None:
        super().setUp()
        self.numbers = itertools.count()
        self.cleanups = contextlib.ExitStack()
        self.addCleanup(self.cleanups.close)

    def new_run(self, env: Variables = None) -> Run:
        run = Run(self.directory / str(next(self.numbers)), self.cleanups)
        run.variables.update(env or {})
        return run

    def assert_holds_returned(self, run: Run, *, newest_only: bool = False) -> None:
        """Checks that the trace has each launch that returned, once and in order. A kill may come
        after a launch is recorded and before it is counted, so a thread may have one launch
        more."""
        returned = run.returned()
        self.assert_lanes(launches(run.trace), returned, run.returned(), newest_only)

    def assert_lanes(self, found: dict[int, list[int]], least: Sequence[int], most: Sequence[int],
                     newest_only: bool = False) -> None:
        for lane, (low, high) in enumerate(zip(least, most)):
            numbers = found.get(lane, [])
            if newest_only and not numbers:
                continue
            first = numbers[0] if newest_only else 1
            wrong = next(((expected, number) for expected, number in enumerate(numbers, first)
                          if number != expected), None)
            self.assertIsNone(wrong, f"lane {lane}: one launch was expected, and another found")
            self.assertIn(first + len(numbers) - 1, range(low, high + 2), f"lane {lane}'s last")
        self.assertTrue(any(found.values()) or not any(least), "the trace has no launch")

    def assert_every_report_notes(self, run: Run, note: str) -> None:
        names = REPORTS[:1] if harness.SANITIZER else REPORTS
        for words in ("", "--csv", *(f"-r {name} -f csv" for name in names)):
            self.assertIn(note, run.stats(*words.split()).stderr, words)
