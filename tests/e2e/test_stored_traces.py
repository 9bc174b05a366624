"""Traces that earlier versions wrote still give their tables. See tests/traces/README.md."""

import gzip
import hashlib
import tempfile
from pathlib import Path

import harness
import steps

STORE = harness.ROOT / "tests/traces"
TRACES = sorted([*STORE.glob("*.gtrace"), *STORE.glob("*.gtrace.gz")])
RANGE_REPORTS = ("nvtx_sum", "nvtx_gpu_proj_sum", "nvtx_kern_sum", "nvtx_pushpop_trace")
MOST_BYTES = 6000


def abridged(text):
    """Returns a short table unchanged, and a long one as its first lines and a digest of the
    whole."""
    if len(text) <= MOST_BYTES:
        return text
    start = text[:text.rindex("\n", 0, MOST_BYTES // 2)]
    digest = hashlib.sha256(text.encode()).hexdigest()
    return f"{start}\n... {len(text.splitlines())} lines in all, with SHA-256 {digest}\n"


def tables_file(stored):
    return STORE / (stored.name.partition(".gtrace")[0] + ".txt")


def tables(stored):
    content = stored.read_bytes()
    name = stored.name.removesuffix(".gz")
    parts = []
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, name).write_bytes(
            gzip.decompress(content) if stored.suffix == ".gz" else content)
        reports = (*steps.REPORTS, *RANGE_REPORTS)
        for words in ([], *(["-r", report, "-f", "csv"] for report in reports)):
            result = harness.run([harness.GTRACE, "stats", name, *words], cwd=Path(directory))
            parts.append(" ".join(["$ gtrace stats", name, *words]) + "\n" +
                         abridged(result.stdout) + ("" if words else result.stderr))
        if "counters" in name:
            words = ["metrics", "-i", name]
            result = harness.run([harness.GTRACE, *words], cwd=Path(directory))
            parts.append(" ".join(["$ gtrace", *words]) + "\n" + abridged(result.stdout))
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
