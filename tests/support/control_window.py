"""Checks that a period in which `gtrace control` turned full timing on gives the tables of a fully
timed run. The tests on the simulator and on a GPU share it.

Both runs do the same work. They allocate MARKER_BYTES just before the part to compare, and free
them just after it.
"""

import re
import unittest
from pathlib import Path

import harness

MARKER_BYTES = 12345
# Each report, with its columns of names, of counts and of times.
TABLES: dict[str, tuple[str, str, list[str]]] = {
    "cuda_gpu_kern_sum": ("Name", "Instances", ["Avg (ns)", "Med (ns)"]),
    "cuda_gpu_mem_time_sum": ("Operation", "Count", ["Avg (ns)", "Med (ns)"]),
    "cuda_api_sum": ("Name", "Num Calls", []),
}


def noted_filter(trace: Path) -> str:
    """The option that the trace's note gives for its last changed period."""
    notes = harness.run([harness.GTRACE, "stats", trace]).stderr
    option, = re.findall(r"--filter-time=[\d.s/]+", notes)
    return str(option)


def marked_filter(trace: Path) -> str:
    records = harness.dump(trace)
    origin_ns = next(record["origin_ns"] for record in records if record["type"] == "process")
    calls = {record["id"]: record for record in records if record["type"] == "call"}
    alloc, = (r for r in records if r["type"] == "alloc" and r["bytes"] == MARKER_BYTES)
    free, = (r for r in records if r["type"] == "free" and r["address"] == alloc["address"])
    first, last = calls[alloc["call"]], calls[free["call"]]
    return (f"--filter-time={first['start_ns'] - origin_ns}"
            f"/{last['start_ns'] + last['duration_ns'] - origin_ns}")


def rows(trace: Path, report: str, option: str) -> list[harness.Row]:
    return harness.parse_csv(
        harness.run([harness.GTRACE, "stats", "-r", report, "-f", "csv", option, trace]).stdout)


def check(test: unittest.TestCase, controlled: Path, timed: Path, *, share: float,
          margin_ns: float, checks_times: bool = True) -> float:
    """Times may differ by `share` of themselves plus `margin_ns`. Returns the largest difference,
    as a share."""
    filters = {controlled: noted_filter(controlled), timed: marked_filter(timed)}
    test.assertIn("unsampled", harness.run([harness.GTRACE, "stats", controlled]).stderr)
    listings = [[(row["Name"], bool(row["Duration (ns)"]))
                 for row in sorted(rows(trace, "cuda_gpu_trace", option),
                                   key=lambda row: int(row["CorrId"]))]
                for trace, option in filters.items()]
    test.assertTrue(listings[0])
    test.assertEqual([name for name, has_time in listings[0] if not has_time], [])
    test.assertEqual(*listings)
    worst = 0.0
    for report, (name, count, times) in TABLES.items():
        ours, theirs = ({row[name]: row for row in rows(trace, report, option)}
                        for trace, option in filters.items())
        test.assertTrue(theirs, report)
        test.assertEqual({key: row[count] for key, row in ours.items()},
                         {key: row[count] for key, row in theirs.items()}, report)
        for key, column in ((key, column) for key in theirs for column in times):
            actual, expected = float(ours[key][column]), float(theirs[key][column])
            worst = max(worst, abs(actual - expected) / expected)
            if checks_times:
                test.assertAlmostEqual(actual, expected, delta=share * expected + margin_ns,
                                       msg=f"{column} of {key}")
    return worst
