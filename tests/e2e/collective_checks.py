"""Checks of a traced job's collectives, for the fake NCCL and the real one alike."""

import json
import re
import time
import unittest
from pathlib import Path
from typing import Mapping, NamedTuple

import harness
from harness import GTRACE


class Calls(NamedTuple):
    """What one line calls, summed over the ranks."""
    kind: str
    data_type: str
    size: int
    calls: int


class TracedJob:
    """The traces in `directory` of a job whose lines are in `source`. A line is named by its last
    words, such as its comment."""

    def __init__(self, test: unittest.TestCase, directory: Path, source: Path) -> None:
        self.test, self.directory, self.source = test, directory, source

    def site(self, ending: str) -> str:
        number, = (number for number, line in enumerate(self.source.read_text().splitlines(), 1)
                   if line.endswith(ending))
        return f"{self.source.name}:{number} "

    def gtrace(self, *words: str) -> str:
        return harness.run([GTRACE, *words, self.directory]).stdout

    def rows(self, ending: str = "", *words: str) -> list[harness.Row]:
        text = self.gtrace("stats", "-r", "collectives", "-f", "csv:mem=B", *words)
        site = self.site(ending) if ending else ""
        return [row for row in harness.parse_csv(text) if site in row["Site"]]

    def check_calls(self, expected: Mapping[str, Calls]) -> None:
        """Each line has exactly these calls, whose time is all either a wait or a transfer."""
        self.test.assertEqual([row for row in self.rows() if not row["Communicator"]], [])
        for ending, calls in expected.items():
            rows = self.rows(ending)
            self.test.assertEqual(
                [(row["Kind"], row["Type"], int(row["Size (B)"]), int(row["Calls"]),
                  float(row["Bytes (B)"])) for row in rows], [(*calls, calls.size * calls.calls)])
            total, wait, transfer = (int(rows[0][f"{name} (ns)"])
                                     for name in ("GPU Time", "Wait", "Transfer"))
            self.test.assertGreater(transfer, 0, ending)
            self.test.assertAlmostEqual(wait + transfer, total, delta=1, msg=ending)

    def check_last_to_come(self, ending: str, rank: int) -> None:
        waits = {int(row["Rank"]): int(row["Wait (ns)"]) for row in self.rows(ending, "--per-rank")}
        self.test.assertEqual(min(waits, key=waits.__getitem__), rank, waits)

    def post_mortem(self) -> str:
        """Returns the post-mortems of the job's ranks and collectives, or "" before it hangs."""
        text = self.gtrace("stats", "--stuck-after", "0.5s")
        found = re.search(r"(?s)=+ Post-mortem of \d+ ranks.*?The job hangs in .*?\n\n", text)
        return found[0] if found else ""

    def wait_for_hang(self, sequence: str = r"\d+", within_s: float = harness.TIMEOUT_S) -> str:
        deadline = time.monotonic() + within_s
        while not re.search(rf"hangs in \w+ {sequence} ", text := self.post_mortem()):
            if time.monotonic() > deadline:
                self.test.fail(f"no hang was named:\n{self.gtrace('stats', '--stuck-after', '0')}")
            time.sleep(0.2)
        return text

    def check_hang(self, text: str, collective: str, waiting: str, at: str, absent: int,
                   absent_at: str) -> None:
        """`collective` is such as "AllReduce 20: 1024 x float32", and `waiting` "ranks 0-2"."""
        name, arguments = collective.split(": ")
        self.test.assertRegex(
            text, rf"The job hangs in {name} of communicator \w{{8}}: {arguments} ")
        self.test.assertRegex(text, rf" {waiting}: in it, called at \S*{re.escape(self.site(at))}")
        self.test.assertRegex(
            text, rf" rank {absent}: never reached it; .* at \S*{re.escape(self.site(absent_at))}")
        self.test.assertIn(f"The odd one out: rank {absent}\n", text)

    def check_mismatch(self, text: str, sequence: int,
                       calls: Mapping[str, tuple[str, str]]) -> None:
        """`calls` gives what each group of ranks called and at which line. The post-mortem and
        `analyze` must both name them."""
        analysis = self.gtrace("analyze", "-r", "collective-mismatch", "-f", "json")
        finding, = json.loads(analysis)["findings"]
        for output in text, finding["evidence"]:
            self.test.assertIn(f"The ranks disagree on collective {sequence} of ", output)
            for ranks, (call, at) in calls.items():
                self.test.assertRegex(
                    output, rf"{ranks}(:| called) {call} [^;\n]* at \S*{re.escape(self.site(at))}")
