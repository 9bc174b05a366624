"""Runs programs/service.c, `gtrace export -t prometheus` and promtool, and reads the metrics."""

import contextlib
import json
import lzma
import os
import re
import select
import shutil
import signal
import subprocess
import unittest
from pathlib import Path
from typing import Any, Callable, Iterable, Optional, Sequence

import harness
from harness import GTRACE, Variables, Word

PROGRAMS = harness.ROOT / "build/prometheus"
# A fifth of the size, for copying to a machine with a GPU.
PACKED_PROMTOOL = harness.BUILD / "tests/gpu/promtool.xz"
RULES = harness.ROOT / "examples/gtrace.rules.yml"
SERVICE = harness.BUILD / "tests/programs/service"

# The alerts that have fired at any time in the last day.
FIRED = 'last_over_time(ALERTS{alertstate="firing"}[1d])'
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')
COUNTER = re.compile(r"\w+_(total|bucket|sum|count)\{")


def find_program(name: str, scratch: Path) -> Optional[Path]:
    if (PROGRAMS / name).exists():
        return PROGRAMS / name
    if name == "promtool" and PACKED_PROMTOOL.exists():
        (scratch / name).write_bytes(lzma.decompress(PACKED_PROMTOOL.read_bytes()))
        (scratch / name).chmod(0o755)
        return scratch / name
    found = shutil.which(name)
    return Path(found) if found else None


class Metrics(dict[str, float]):
    """The samples of one file, by their series as the file spells them."""

    def __init__(self, text: str) -> None:
        self.text = text
        assert not text or text.endswith("\n"), "the file is cut short"
        for line in text.split("\n"):
            if line and not line.startswith("#"):
                series, _, value = line.rpartition(" ")
                assert series not in self, f"{series} is there twice"
                self[series] = float(value)

    @classmethod
    def read(cls, path: Path) -> "Metrics":
        try:
            return cls(path.read_text(encoding="utf-8"))
        except FileNotFoundError:
            return cls("")

    def select(self, name: str, **wanted: str) -> list[tuple[dict[str, str], float]]:
        """The labels and values of the samples of gtrace_NAME that have these labels."""
        found = [({label: re.sub(r"\\(.)", r"\1", text) for label, text in LABEL.findall(series)},
                  value) for series, value in self.items() if series.startswith(f"gtrace_{name}{{")]
        return [(labels, value) for labels, value in found if wanted.items() <= labels.items()]

    def total(self, name: str, **wanted: str) -> float:
        return sum(value for _, value in self.select(name, **wanted))

    def by(self, label: str, name: str, **wanted: str) -> dict[str, float]:
        sums: dict[str, float] = {}
        for labels, value in self.select(name, **wanted):
            sums[labels[label]] = sums.get(labels[label], 0) + value
        return sums


def assert_never_back(files: Iterable[Metrics]) -> None:
    """Checks each counter against its last value, even if it has been absent since."""
    last: dict[str, float] = {}
    for metrics in files:
        for series, value in metrics.items():
            if COUNTER.match(series):
                assert value >= last.get(series, 0), f"{series}: {last[series]}, and then {value}"
                last[series] = value
    assert last, "there is no counter"


def start(command: Sequence[Word], cleanups: contextlib.ExitStack, env: Variables = None,
          **options: Any) -> "subprocess.Popen[Any]":
    """Starts a command that `cleanups` ends."""
    process = subprocess.Popen([str(word) for word in command], env=harness.environment(env),
                               start_new_session=True, **options)
    cleanups.enter_context(process)
    cleanups.callback(lambda: harness.kill_group(process) if process.returncode is None else None)
    return process


class Service:
    """A running program that obeys the lines of input that service.c lists."""

    def __init__(self, command: Sequence[Word], cleanups: contextlib.ExitStack,
                 env: Variables = None) -> None:
        self.process = start(command, cleanups, env, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                             bufsize=0)

    def send(self, line: str) -> None:
        assert self.process.stdin
        self.process.stdin.write(os.fsencode(line) + b"\n")

    def answer(self) -> int:
        """Waits until the program has obeyed a line, and returns its number of steps."""
        assert self.process.stdout
        assert select.select([self.process.stdout], [], [], harness.TIMEOUT_S)[0], "no answer"
        answer = self.process.stdout.readline()
        assert answer.startswith(b"done "), answer
        return int(answer.split()[1])

    def tell(self, *lines: str) -> int:
        for line in lines:
            self.send(line)
            steps = self.answer()
        return steps

    def end(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        assert self.process.wait(harness.TIMEOUT_S) == 0


class Follower:
    """A running `gtrace export --follow`. `seen` has each version of its file that was read."""

    def __init__(self, output: Path, words: Sequence[Word], cleanups: contextlib.ExitStack,
                 **options: Any) -> None:
        self.output = output
        self.seen: list[Metrics] = []
        self.log = output.parent.with_name(f"{output.name}.log")
        with open(self.log, "w") as log:
            self.process = start([GTRACE, "export", "--follow", "--interval=0.2", "-o", output,
                                  *words], cleanups, stderr=log, **options)

    def read(self) -> Metrics:
        metrics = Metrics.read(self.output)
        if not self.seen or metrics != self.seen[-1]:
            self.seen.append(metrics)
        return metrics

    def wait_for(self, condition: Callable[[Metrics], object], what: str) -> Metrics:
        def holds() -> object:
            assert self.process.poll() is None, self.log.read_text()
            return condition(self.read())
        harness.wait_until(holds, what, nap_s=0.05)
        return self.seen[-1]

    def stop(self, number: int = signal.SIGTERM) -> int:
        self.process.send_signal(number)
        status = self.process.wait(harness.TIMEOUT_S)
        assert not harness.SANITIZER_REPORT.search(self.log.read_text()), self.log.read_text()
        return status


def check_alerts(promtool: Path, directory: Path, series: dict[str, str], interval_ms: int,
                 end_ms: int, expected: Iterable[tuple[str, str]]) -> None:
    """Checks which of the shipped alerts fire at any time up to `end_ms`, as pairs of a name and a
    rank. `series` has values in promtool's notation, such as "0+2x10"."""
    test = {
        "rule_files": [str(RULES)],
        "evaluation_interval": f"{interval_ms}ms",
        "tests": [{
            "interval": f"{interval_ms}ms",
            "input_series": [{"series": name, "values": values} for name, values in series.items()],
            "promql_expr_test": [{
                "expr": f"group by (alertname, rank) ({FIRED})",
                "eval_time": f"{end_ms}ms",
                "exp_samples": [
                    {"labels": f'{{alertname="{name}"' + (f',rank="{rank}"}}' if rank else "}"),
                     "value": 1} for name, rank in expected]}]}]}
    path = directory / "rules_test.yml"
    path.write_text(json.dumps(test))
    harness.run([promtool, "test", "rules", path])


def as_scraped(files: Sequence[Metrics]) -> dict[str, str]:
    """Turns the files into series for check_alerts, with one sample from each file."""
    def values(series: str) -> Iterable[str]:
        for before, metrics in zip([Metrics(""), *files], files):
            yield (f"{metrics[series]:.9f}" if series in metrics else
                   "stale" if series in before else "_")

    def relabelled(series: str) -> str:
        return series.replace('rank="",', "").replace("{", '{instance="node",', 1)
    return {relabelled(series): " ".join(values(series))
            for series in {series for metrics in files for series in metrics}}


class TestCase(harness.TestCase):
    def setUp(self) -> None:
        super().setUp()
        self.cleanups = contextlib.ExitStack()
        self.addCleanup(self.cleanups.close)
        self.traces = self.directory / "traces"
        self.textfiles = self.directory / "textfiles"
        self.output = self.textfiles / "job.prom"
        self.traces.mkdir()
        self.textfiles.mkdir()

    def program(self, name: str) -> Path:
        found = find_program(name, self.directory)
        if not found:
            raise unittest.SkipTest(f"no {name}")
        return found

    def serve(self, name: str = "service", **variables: Word) -> Service:
        """Starts service.c on the simulator, with its trace under `self.traces`."""
        return Service([SERVICE], self.cleanups, {
            **harness.SIMULATOR, "LD_PRELOAD": harness.PRELOAD, "GTRACE_QUIET": 1,
            "GTRACE_OUTPUT": self.traces / f"{name}.gtrace", **variables})

    def follow(self, *words: Word, **options: Any) -> Follower:
        return Follower(self.output, words or [self.traces], self.cleanups, **options)

    def assert_valid(self, metrics: Metrics) -> None:
        self.assertTrue(metrics)
        result = harness.run([self.program("promtool"), "check", "metrics"], stdin=metrics.text)
        self.assertEqual(result.stdout + result.stderr, "")
