"""Runs a program under the preloaded library, and compares its trace with the simulator's log."""

import functools
import re
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple, Optional, Sequence, Union

import harness
from harness import Record

PROGRAMS = harness.BUILD / "tests/programs"
LOADER = harness.BUILD / "tests/loader"
CALIBRATION_KERNEL = "gtrace_calibration"
OWN_KERNEL = re.compile(rf"^\d+ (stamp |kernel {CALIBRATION_KERNEL})")
ENDED_BY_EXIT, ENDED_BY_EXEC = 1, 2

VIRTUAL_CLOCK = harness.BUILD / "tests/virtual_clock.so"
# On the virtual clock, a span differs from the simulator's true times by two known amounts. It is
# ADDED_NS longer, because gtrace adds the time by which CUPTI's durations exceed a kernel's own. It
# ends PLACED_EARLY_NS early, because gtrace assumes that half of an anchor's width and half of an
# event's overhead fall after the work's end (lag_ns in estimate.c), and in the simulator less of
# them does.
ADDED_NS, PLACED_EARLY_NS = 550, 2200
# The tolerance for times. A reading of the virtual clock takes 20 ns, and gtrace makes a few
# between a launch and its event.
MARGIN_NS = 150


class Item(NamedTuple):
    """A piece of work that the simulator ran."""
    pid: int
    kind: str
    name: str
    size: int
    start_ns: int
    end_ns: int


class Span(NamedTuple):
    """An operation's times as `gtrace stats` reports them, converted to the simulator's clock."""
    call: int
    name: str
    start_ns: int
    end_ns: int


class Trace:
    def __init__(self, path: Path) -> None:
        self.path = path

    @functools.cached_property
    def records(self) -> list[Record]:
        return harness.dump(self.path)

    def of_type(self, name: str) -> list[Record]:
        return [record for record in self.records if record["type"] == name]

    @functools.cached_property
    def definitions(self) -> dict[int, Record]:
        return {record["id"]: record for record in self.records
                if "id" in record and record["type"] not in (
                    "call", "open_call", "retire", "collective", "collective_call")}

    @functools.cached_property
    def calls(self) -> dict[int, Record]:
        """The call records by id, each with its function's name and its result's code added."""
        return {call["id"]: {**call, "name": self.definitions[call["function"]]["name"],
                             "code": call["result"] and self.definitions[call["result"]]["code"]}
                for call in self.of_type("call")}

    @functools.cached_property
    def rows(self) -> list[harness.Row]:
        return sorted(harness.report(self.path, "cuda_gpu_trace"),
                      key=lambda row: int(row["CorrId"]))

    @property
    def process(self) -> Record:
        return self.of_type("process")[0]

    @property
    def state(self) -> Record:
        return self.records[-1]

    def spans(self) -> list[Span]:
        """The timed work, in the order of its calls."""
        origin_ns = self.process["origin_ns"]
        return [Span(int(row["CorrId"]), row["Name"], start := origin_ns + int(row["Start (ns)"]),
                     start + int(row["Duration (ns)"])) for row in self.rows if row["Start (ns)"]]

    def kernels(self) -> dict[str, int]:
        return harness.kernel_counts(self.path)

    def api(self) -> dict[str, int]:
        return harness.api_counts(self.path)

    def notes(self) -> str:
        return harness.run([harness.GTRACE, "stats", "--notes", self.path]).stderr


def length(work: Union[Span, Item]) -> int:
    return work.end_ns - work.start_ns


class TracedCase(harness.TestCase):
    # Whether programs run on the virtual clock (tests/fakes/clock), where all times are the same
    # in every run. A test that checks a time, or needs one thing to happen before another, sets it.
    virtual_time = False

    def run_plain(self, *command: harness.Word, env: harness.Variables = None,
                  **options: Any) -> "subprocess.CompletedProcess[str]":
        env = {**harness.SIMULATOR, **(env or {})}
        if self.virtual_time:
            env = {"GTSIM_DRIFT_PPM": 0, **env,
                   "LD_PRELOAD": f"{VIRTUAL_CLOCK}:{env.get('LD_PRELOAD', '')}"}
        return harness.run(command, cwd=self.directory, env=env, **options)

    def run_traced(self, *command: harness.Word, env: harness.Variables = None,
                   **options: Any) -> "subprocess.CompletedProcess[str]":
        """Runs a command with the library preloaded. Fails if the simulator logged a call whose
        behaviour is undefined on a real driver."""
        self.log_path.write_text("")
        result = self.run_plain(*command, **options, env={
            "LD_PRELOAD": harness.PRELOAD, "GTSIM_LOG": self.log_path, **(env or {})})
        self.assertEqual([line for line in self.log_lines() if line.startswith("misuse")], [])
        return result

    def trace(self, *command: harness.Word, env: harness.Variables = None,
              **options: Any) -> Trace:
        """Runs a program that leaves one trace. What it printed is in `self.result`."""
        for earlier in harness.traces_in(self.directory):
            earlier.unlink()
        self.result = self.run_traced(*command, env=env, **options)
        traces = self.traces()
        self.assertEqual(len(traces), 1, harness.describe(self.result))
        return traces[0]

    def trace_unnoticed(self, *command: harness.Word, env: harness.Variables = None,
                        status: int = 0) -> Trace:
        """Like trace(), but also checks that the program prints and exits just as it does
        untraced."""
        plain = self.run_plain(*command, env=env, status=status)
        trace = self.trace(*command, env={"GTRACE_QUIET": 1, **(env or {})}, status=status)
        self.assertEqual((self.result.stdout, self.result.stderr), (plain.stdout, plain.stderr))
        return trace

    def traces(self) -> list[Trace]:
        return [Trace(path) for path in harness.traces_in(self.directory)]

    @property
    def log_path(self) -> Path:
        return self.directory / "simulator.log"

    def log_lines(self) -> list[str]:
        return self.log_path.read_text().splitlines()

    def items(self, pid: Optional[int] = None) -> list[Item]:
        """What the simulator ran for the program itself in the last traced run."""
        fields = (line.split() for line in self.log_lines() if not OWN_KERNEL.search(line))
        return [Item(int(f[0]), f[1], f[2], int(f[3]), int(f[4]), int(f[5])) for f in fields
                if pid in (None, int(f[0]))]

    def assert_whole(self, trace: Trace, kernels: dict[str, int], ending: int = ENDED_BY_EXIT,
                     others: Sequence[str] = ()) -> None:
        """Checks that the trace is complete and has exactly these kernel counts, and that the
        simulator ran the same kernels, apart from any named in `others`."""
        self.assertEqual(trace.kernels(), kernels)
        ran = Counter(item.name for item in self.items(trace.process["pid"])
                      if item.kind == "kernel" and item.name not in others)
        self.assertEqual(dict(ran), kernels)
        self.assertEqual([trace.state[key] for key in ("ending", "lost", "cut", "damaged_chunks")],
                         [ending, 0, 0, 0])
        self.assertEqual([call for call in trace.of_type("open_call")
                          if call["id"] not in trace.calls], [])

    def assert_all_timed(self, trace: Trace) -> None:
        self.assertNotRegex(trace.notes(), "untimed|unfinished")

    def assert_lasts(self, span: Span, duration_ns: float, margin_ns: int = MARGIN_NS) -> None:
        """Checks that the span is as long as gtrace should report for work that took
        `duration_ns`."""
        self.assertTrue(self.virtual_time, "only the virtual clock gives times that can be checked")
        self.assertAlmostEqual(length(span), duration_ns + ADDED_NS, delta=margin_ns, msg=span)

    def assert_match(self, spans: Sequence[Span], items: Sequence[Item], margin_ns: int = MARGIN_NS,
                     early_ns: int = PLACED_EARLY_NS) -> None:
        """Checks each span's duration and end against those of the item in the same position."""
        self.assertTrue(items)
        self.assertEqual(len(spans), len(items))
        for span, item in zip(spans, items):
            self.assert_lasts(span, length(item), margin_ns)
            self.assertAlmostEqual(span.end_ns, item.end_ns - early_ns, delta=margin_ns, msg=span)


def preload(*libraries: harness.Word) -> str:
    """Returns an LD_PRELOAD value with the libraries, after any sanitizer runtime of this build."""
    return ":".join(str(path) for path in (harness.SANITIZER_RUNTIME, *libraries) if path)
