"""Traces that earlier versions wrote still give their tables. See tests/traces/README.md."""

import gzip
import tempfile
from pathlib import Path

import harness
import steps

STORE = harness.ROOT / "tests/traces"
TRACES = sorted([*STORE.glob("*.gtrace"), *STORE.glob("*.gtrace.gz")])


def tables_file(stored):
    return STORE / (stored.name.partition(".gtrace")[0] + ".txt")


def tables(stored):
    content = stored.read_bytes()
    name = stored.name.removesuffix(".gz")
    parts = []
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, name).write_bytes(
            gzip.decompress(content) if stored.suffix == ".gz" else content)
        for words in ([], *(["-r", report, "-f", "csv"] for report in steps.REPORTS)):
            result = harness.run([harness.GTRACE, "stats", name, *words], cwd=Path(directory))
            parts.append(" ".join(["$ gtrace stats", name, *words]) + "\n" + result.stdout +
                         ("" if words else result.stderr))
    return "\n".join(parts)


class StoredTraces(harness.TestCase):
    def test_each_gives_its_tables(self):
        self.assertTrue(TRACES)
        for stored in TRACES:
            with self.subTest(stored.name):
                self.assertEqual(tables(stored), tables_file(stored).read_text(encoding="utf-8"))


if __name__ == "__main__":
    for trace in TRACES:
        tables_file(trace).write_text(tables(trace), encoding="utf-8")
