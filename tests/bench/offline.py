"""Times `gtrace stats` beside `nsys stats` on the same data, and says which targets hold.

Exits with status 1 if a target is missed or the two tools disagree. Without nsys, the comparison
is skipped.
"""

import argparse
import csv
import json
import os
import platform
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional

import nsys_peer
from verdicts import Table

TIMES_FASTER = 20
GROWTH = 10  # the large trace has this many times the launches of the small one
MOST_TIME_GROWTH = 12
MOST_MIB = 256

SUMMARIES = ["-f", "csv", "-r",
             "cuda_api_sum,cuda_gpu_kern_sum,cuda_gpu_mem_time_sum,cuda_gpu_mem_size_sum"]
ANALYSES = [["analyze"], ["stats", "-r", "transfers,memory"],
            ["stats", "-r", "lines,operators,syncs"], ["stats", "-r", "steps"],
            ["diff", "--by", "run"], ["diff"]]
# For each listing, the counts from make_trace that add up to its number of rows.
LISTINGS = {"cuda_gpu_trace": ("launches", "memory_operations"), "cuda_api_trace": ("calls",),
            "rocprof_kernel_trace": ("launches",)}

Tables = list[list[dict[str, str]]]


@dataclass
class Trace:
    path: Path
    counts: dict[str, int]


@dataclass
class Job:
    """A command, and what its runs cost."""

    label: str
    command: list[str]
    seconds: list[float] = field(default_factory=list)
    cpu_seconds: list[float] = field(default_factory=list)
    peak_mib: float = 0
    lines: int = 0

    def run(self) -> None:
        # A child's peak memory starts at its parent's size, so the parent must be a small program.
        with tempfile.NamedTemporaryFile("r") as usage, tempfile.TemporaryFile("w+") as notes:
            began = time.perf_counter()
            with subprocess.Popen(["time", "-f", "%U %S %M", "-o", usage.name, *self.command],
                                  stdout=subprocess.PIPE, stderr=notes) as process:
                self.lines = int(subprocess.check_output(["wc", "-l"], stdin=process.stdout))
            self.seconds.append(time.perf_counter() - began)
            if process.returncode:
                notes.seek(0)
                raise SystemExit(f"failed: {shlex.join(self.command)}\n{notes.read()}")
            user, system, peak_kib = map(float, usage.read().split())
        self.cpu_seconds.append(user + system)
        self.peak_mib = max(self.peak_mib, peak_kib / 1024)

    def median(self) -> float:
        return statistics.median(self.seconds)


def ratio(slow: Job, fast: Job) -> float:
    """The median of each round's ratio, since a shared host's speed changes between rounds."""
    return statistics.median(a / b for a, b in zip(slow.seconds, fast.seconds))


def make_trace(build: Path, path: Path, launches: int, *mode: str) -> Trace:
    return Trace(path, json.loads(subprocess.check_output(
        [str(build / "tests/bench/make_trace"), str(path), str(launches), *mode])))


def tables_of(job: Job) -> Tables:
    result = subprocess.run(job.command, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(f"failed: {shlex.join(job.command)}\n{result.stderr}")
    return [list(csv.DictReader(table.splitlines()))
            for table in result.stdout.strip().split("\n\n")]


def check_counts(tables: Tables, trace: Trace) -> None:
    columns = {"calls": "Num Calls", "launches": "Instances", "memory_operations": "Count"}
    for (kind, column), table in zip(columns.items(), tables):
        found = sum(int(row[column]) for row in table)
        if found != trace.counts[kind]:
            raise SystemExit(f"{trace.path} has {trace.counts[kind]} {kind}; gtrace shows {found}")


def check_agreement(ours: Tables, theirs: Tables) -> None:
    """Every cell must be the same. Rows with equal totals may come in either order."""
    def rows(tables: Tables) -> set[tuple[tuple[str, str], ...]]:
        return {tuple(row.items()) for table in tables for row in table}

    if rows(ours) != rows(theirs):
        raise SystemExit("gtrace and nsys disagree:\n" + "\n".join(
            f"{tool}: {dict(row)}" for tool, own, other in (("gtrace", ours, theirs),
                                                            ("nsys", theirs, ours))
            for row in sorted(rows(own) - rows(other))))
    print(f"gtrace and nsys print the same figures in all {len(rows(ours))} rows.")


def print_costs(jobs: list[Job]) -> None:
    print(f"\n{'':46}{'median s':>9}  {'least to most':17}{'CPU s':>7}{'peak MiB':>10}")
    for job in jobs:
        spread = f"{min(job.seconds):.3f} to {max(job.seconds):.3f}"
        print(f"{job.label:46}{job.median():9.3f}  {spread:17}"
              f"{statistics.median(job.cpu_seconds):7.2f}{job.peak_mib:10.1f}")
    print()


def describe_machine(nsys: Optional[str]) -> str:
    names = [line.partition(":")[2].strip() for line in Path("/proc/cpuinfo").read_text()
             .splitlines() if line.startswith("model name")] or [platform.machine()]
    peer = subprocess.check_output([nsys, "--version"], text=True).strip() if nsys else "no nsys"
    return f"{names[0]}, {len(os.sched_getaffinity(0))} CPUs, load {os.getloadavg()[0]:.1f}; {peer}"


def measure(build: Path, directory: Path, nsys: Optional[str], launches: int, rounds: int) -> int:
    """Returns the exit status."""
    gtrace = build / "gtrace"
    small = make_trace(build, directory / "small.gtrace", launches)
    large = make_trace(build, directory / "large.gtrace", GROWTH * launches)
    sampled = make_trace(build, directory / "sampled.gtrace", GROWTH * launches, "sampled")

    def command(what: str, words: list[str], trace: Trace) -> Job:
        return Job(f"gtrace, {what}, {trace.counts['launches']:,}",
                   [str(gtrace), *words, *[str(trace.path)] * (1 + (words[0] == "diff"))])

    def on_both_sizes(kinds: dict[str, list[str]]) -> dict[str, tuple[Job, Job]]:
        return {what: (command(what, words, small), command(what, words, large))
                for what, words in kinds.items()}

    pairs = on_both_sizes({"four summaries": ["stats", *SUMMARIES], "nvprof's summary": ["stats"]})
    analyses = on_both_sizes({" ".join(words): words for words in ANALYSES})
    listings = {name: command(name, ["stats", "-f", "csv", "-r", name], large) for name in LISTINGS}
    of_samples = command("four summaries, sampled", ["stats", *SUMMARIES], sampled)
    ours, ours_large = pairs["four summaries"]
    # These untimed runs also bring every file into the page cache.
    check_counts(tables_of(ours), small)
    check_counts(tables_of(ours_large), large)
    check_counts(tables_of(of_samples), sampled)
    peer = None
    if nsys:
        database = directory / "small.sqlite"
        subprocess.run([gtrace, "export", "-q", "-t", "sqlite", "-o", database, small.path],
                       check=True)
        peer = Job(f"nsys, four summaries, {launches:,}",
                   [nsys, "stats", "-q", *SUMMARIES, str(database)])
        check_agreement(tables_of(ours), tables_of(peer))

    growing = {**pairs, **analyses}
    timed = [*([peer] if peer else []), *(job for pair in growing.values() for job in pair)]
    for _ in range(rounds):
        for job in timed:
            job.run()
    # These jobs run once, because their target is for memory, which does not vary between runs.
    once = [of_samples, *listings.values()]
    for job in once:
        job.run()
    print_costs([*timed, *once])

    table = Table()
    speed, target = "times as fast as nsys stats", f"at least {TIMES_FASTER}"
    if peer:
        lead = ratio(peer, ours)
        table.row(speed, f"{lead:.1f}", target, lead >= TIMES_FASTER)
    else:
        table.row(speed, "set NSYS, or install micromamba, mamba or conda", target, None)
    for what, (short, long) in growing.items():
        table.at_most(f"{what}, time for {GROWTH} times the launches",
                      ratio(long, short), MOST_TIME_GROWTH, "{:.1f} times")
    for job in [*(long for _, long in pairs.values()), *once,
                *(job for pair in analyses.values() for job in pair)]:
        table.at_most(job.label, job.peak_mib, MOST_MIB, "{:.0f} MiB")
    for name, job in listings.items():
        rows = sum(large.counts[kind] for kind in LISTINGS[name])
        table.row(name, f"{job.lines - 1:,} rows", f"{rows:,}", job.lines == 1 + rows)
    return table.finish()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--launches", type=int, default=10**6,
                        help="in the small trace; the targets are set for the default")
    options = parser.parse_args()
    if options.rounds < 1 or options.launches < 1:
        parser.error("--rounds and --launches must be at least 1")
    if not shutil.which("time"):
        raise SystemExit("The benchmark needs GNU time, which is Debian's package 'time'.")
    os.environ["LC_ALL"] = "C"
    build = options.build.resolve()
    (build / "bench").mkdir(exist_ok=True)
    nsys = nsys_peer.find(build / "bench/nsys")
    print(f"{describe_machine(nsys)}; {options.rounds} rounds", flush=True)
    with tempfile.TemporaryDirectory(dir=build / "bench") as directory:
        return measure(build, Path(directory), nsys, options.launches, options.rounds)


if __name__ == "__main__":
    sys.exit(main())
