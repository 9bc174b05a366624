"""Helpers for the tests of annotations and of recording windows."""

from collections import defaultdict
from typing import Any

import harness
import tracing
from harness import Record
from tracing import Trace

PROGRAMS = harness.BUILD / "tests/annotations"
SCRIPT, NVTX = PROGRAMS / "script", PROGRAMS / "nvtx"
KINDS = ["mark", "push", "pop", "start", "end"]


def domain_of(trace: Trace, record: Record) -> str:
    return trace.definitions[record["domain"]]["name"] if record["domain"] else ""


def describe(trace: Trace, record: Record) -> str:
    """Returns a record as a word like script.c's steps, such as "push:TEXT@DOMAIN". Returns "" for
    a type of record that these tests ignore."""
    kind = record["type"]
    if kind == "annotation":
        text, domain = record["text"], domain_of(trace, record)
        return KINDS[record["kind"]] + (text and f":{text}") + (domain and f"@{domain}")
    if kind == "launch":
        return f"launch:{trace.definitions[record['kernel']]['name']}"
    if kind == "window":
        return "open" if record["opened"] else "close"
    if kind == "alloc":
        return f"alloc:{record['bytes']}"
    if kind == "life" and record["object"] == 0 and record["ended"]:
        return "reset"
    return kind if kind == "free" else ""


def story(trace: Trace) -> str:
    return " ".join(word for record in trace.records if (word := describe(trace, record)))


class Case(tracing.TracedCase):
    def setUp(self) -> None:
        if not SCRIPT.exists():
            self.skipTest("needs NVTX's headers")
        super().setUp()

    def script(self, words: str, **options: Any) -> Trace:
        return self.trace(SCRIPT, *words.split(), **options)

    def record(self, options: str, words: str, env: harness.Variables = None) -> Trace:
        """Like script(), but through `gtrace record` with these options."""
        for earlier in harness.traces_in(self.directory):
            earlier.unlink()
        self.log_path.write_text("")
        self.result = self.run_plain(harness.GTRACE, "record", "-q", *options.split(), SCRIPT,
                                     *words.split(),
                                     env={"GTSIM_LOG": self.log_path, **(env or {})})
        (trace,) = self.traces()
        return trace

    def assert_nested(self, trace: Trace) -> None:
        """Checks that every range ends, at the depth and in the recording window where it began."""
        depths: dict[tuple[int, int], int] = defaultdict(int)
        started: set[int] = set()
        latest_ns: dict[int, int] = defaultdict(int)
        windowed = bool(trace.of_type("window"))
        is_open = not windowed
        for record in trace.records:
            if record["type"] == "window":
                self.assertNotEqual(is_open, bool(record["opened"]))
                is_open = not is_open
                depths.clear()
                started.clear()
            if record["type"] != "annotation":
                continue
            self.assertTrue(is_open, record)
            self.assertGreaterEqual(record["host_ns"], latest_ns[record["thread"]])
            latest_ns[record["thread"]] = record["host_ns"]
            kind, stack = KINDS[record["kind"]], (record["thread"], record["domain"])
            depths[stack] -= kind == "pop"
            if kind in ("push", "pop"):
                self.assertEqual(record["range"], depths[stack], record)
            depths[stack] += kind == "push"
            if kind in ("start", "end"):
                self.assertEqual(record["range"] in started, kind == "end", record)
                started ^= {record["range"]}
        self.assertEqual((sum(depths.values()), started), (0, set()))
