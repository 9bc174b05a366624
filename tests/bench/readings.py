"""Reads the GPU times that gtrace and CUPTI recorded for a fleet's runs, and compares them."""

import bisect
import collections
import csv
import re
import statistics
import subprocess
from typing import Iterable, Iterator, NamedTuple

import harness
from fleet import Member
from gpu_harness import CALIBRATION_KERNEL

# Half of the pause before a turn's measured steps; CUPTI's clock is never that far off.
MARGIN_NS = 5_000_000


class Span(NamedTuple):
    name: str
    start_ns: int
    duration_ns: int
    bytes: int
    call: int

    @property
    def is_kernel(self) -> bool:
        return not self.name.startswith("[CUDA ")


def report(member: Member, name: str) -> Iterator[dict[str, str]]:
    return csv.DictReader(subprocess.run(
        [harness.GTRACE, "stats", "-r", name, "-f", "csv:mem=B", member.directory / "trace.gtrace"],
        capture_output=True, text=True, check=True).stdout.splitlines())


def origin_ns(member: Member) -> int:
    with subprocess.Popen([harness.GTRACE, "dump", member.directory / "trace.gtrace"], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as dump:
        for line in dump.stdout or []:
            if found := re.match(r"process .* origin_ns=(\d+)", line):
                dump.kill()
                return int(found[1])
    raise RuntimeError(f"the trace in {member.directory} has no process")


def traced(member: Member) -> list[Span]:
    """The operations to which gtrace gave a span."""
    origin = origin_ns(member)
    return [Span(row["Name"], origin + int(row["Start (ns)"]), int(row["Duration (ns)"]),
                 int(row["Bytes (B)"] or 0), int(row["CorrId"]))
            for row in report(member, "cuda_gpu_trace:mangled") if row["Start (ns)"]]


def referenced(member: Member) -> list[Span]:
    with open(member.directory / f"reference-{member.pid}.csv") as file:
        rows = list(csv.DictReader(file))
    if [row["count"] for row in rows if row["kind"] == "end"] != ["0"]:
        raise RuntimeError(f"the reference in {member.directory} is incomplete")
    private = {row["stream"] for row in rows if row["name"] == CALIBRATION_KERNEL}
    spans = [Span(row["name"], int(row["start_ns"]), int(row["end_ns"]) - int(row["start_ns"]),
                  int(row["bytes"]), int(row["correlation"]))
             for row in rows if row["kind"] != "end" and row["stream"] not in private]
    return sorted(spans, key=lambda span: span.start_ns)


def in_turns(member: Member, spans: Iterable[Span]) -> list[Span]:
    starts = [turn.start_ns - MARGIN_NS for turn in member.turns]
    return [span for span in spans if (index := bisect.bisect(starts, span.start_ns))
            and span.start_ns <= member.turns[index - 1].end_ns + MARGIN_NS]


def kernel_totals(spans: Iterable[Span]) -> dict[str, float]:
    totals: dict[str, float] = collections.defaultdict(float)
    for span in spans:
        if span.is_kernel:
            totals[span.name] += span.duration_ns
    return totals


def summary_totals(member: Member) -> dict[str, float]:
    """Each kernel's total time over the whole run, from the summary, which includes estimates."""
    return {row["Name"]: float(row["Total Time (ns)"] or 0)
            for row in report(member, "cuda_gpu_kern_sum:mangled")}


def median_totals(runs: list[dict[str, float]]) -> dict[str, float]:
    return {name: statistics.median(run.get(name, 0) for run in runs)
            for name in set().union(*runs)}


def weighted_error(ours: dict[str, float], truth: dict[str, float]) -> float:
    """The sum over kernel names of the difference between the totals, over the true total."""
    return (sum(abs(ours.get(name, 0) - truth.get(name, 0)) for name in {*ours, *truth}) /
            sum(truth.values()))


def acausal(member: Member, spans: Iterable[Span]) -> int:
    """How many spans start before their call, or end after the next synchronisation."""
    origin = origin_ns(member)
    starts, sync_ids, sync_ends = {}, [], []
    for row in report(member, "cuda_api_trace"):
        starts[int(row["CorrID"])] = start = origin + int(row["Start (ns)"])
        if row["Name"].endswith("Synchronize"):
            sync_ids.append(int(row["CorrID"]))
            sync_ends.append(start + int(row["Duration (ns)"]))
    return sum(span.start_ns < starts[span.call] or
               span.start_ns + span.duration_ns > sync_ends[bisect.bisect(sync_ids, span.call)]
               for span in spans)
