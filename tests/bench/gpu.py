"""Measures gtrace's cost and accuracy on a real GPU, beside CUPTI and nsys, and checks targets."""

import argparse
import collections
import contextlib
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Callable, NamedTuple, Optional, Sequence

import harness
import nsys_peer
import readings
from fleet import CAPTURE, Fleet, Member, keep_capture, under
from gpu_harness import GPU
from verdicts import Table

PROGRAM = harness.BUILD / "tests/bench/workloads"
TORCH_PROGRAM = [sys.executable, str(Path(__file__).with_name("torch_workloads.py").resolve())]


def note(text: str) -> None:
    print(f"          {text}", flush=True)


def spread(values: Sequence[float], scale: float, unit: str) -> str:
    low, _, high = statistics.quantiles(values, method="inclusive")
    return (f"{statistics.median(values) / scale:.3f} {unit} "
            f"(quartiles {low / scale:.3f} to {high / scale:.3f}, n = {len(values)})")


def step_ns(fleet: Fleet, tool: str) -> float:
    return statistics.median(fleet.steps_ns(tool))


def added_ns(fleet: Fleet, tool: str) -> float:
    return step_ns(fleet, tool) - step_ns(fleet, "untraced")


def judge_against_nsys(table: Table, measure: str, ours_ns: float, theirs_ns: Optional[float],
                       share: float) -> None:
    if theirs_ns is None:
        table.row(measure, "no nsys", f"at most {share:.3g} of what nsys adds", None)
    else:
        table.row(measure, f"{ours_ns / 1000:.2f} us against nsys's {theirs_ns / 1000:.2f}",
                  f"at most {share:.3g} of it", ours_ns <= share * theirs_ns)


def judge_cost(table: Table, fleet: Fleet, share: float) -> None:
    judge_against_nsys(table, "time added", added_ns(fleet, "gtrace"),
                       added_ns(fleet, "nsys") if fleet.of("nsys") else None, share)


def judge_slowdown(table: Table, fleet: Fleet, tool: str, limit: float) -> None:
    table.at_most(f"{tool} over untraced", step_ns(fleet, tool) / step_ns(fleet, "untraced"), limit,
                  "{:.3f}")


def kernel_errors(fleet: Fleet, tools: Sequence[str]) -> dict[str, list[float]]:
    truth = readings.median_totals(
        [readings.kernel_totals(readings.in_turns(member, readings.referenced(member)))
         for member in fleet.of("cupti")])
    return {tool: [readings.weighted_error(
        readings.kernel_totals(readings.in_turns(member, readings.traced(member))), truth)
        for member in fleet.of(tool)] for tool in tools}


def judge_kernels(table: Table, fleet: Fleet, limits: dict[str, Optional[float]]) -> None:
    for tool, errors in kernel_errors(fleet, list(limits)).items():
        each = ", ".join(f"{error:.2%}" for error in errors)
        limit = limits[tool]
        if limit is None:
            note(f"kernel time error, {tool}: {each}")
        else:
            table.at_most(f"kernel time error, {tool} ({each})", statistics.median(errors), limit,
                          "{:.2%}")


def judge_loop(table: Table, fleet: Fleet) -> None:
    judge_cost(table, fleet, 1)
    judge_slowdown(table, fleet, "off", 1.05)
    judge_slowdown(table, fleet, "sampled", 1.05)


def judge_bytes(table: Table, fleet: Fleet) -> None:
    ours = fleet.of("gtrace")[0]
    launches = sum(int(row["Instances"]) for row in readings.report(ours, "cuda_gpu_kern_sum"))
    each = (ours.directory / "trace.gtrace").stat().st_size / launches
    captures = [path for member in fleet.of("nsys") for path in member.directory.glob(CAPTURE)]
    # nsys's raw file for the trivial program gives its fixed size, which is subtracted.
    fixed = ours.directory.parent / CAPTURE
    if not captures or not fixed.exists():
        table.row("trace bytes a launch", f"{each:.1f}, without nsys's raw captures of this and "
                  "of trivial", "at most 1/6 of it", None)
        return
    theirs = (captures[0].stat().st_size - fixed.stat().st_size) / launches
    table.row("trace bytes a launch", f"{each:.1f} against nsys's {theirs:.1f}, over {launches} "
              "launches", "at most 1/6 of it", each <= theirs / 6)


def judge_decode(table: Table, fleet: Fleet) -> None:
    judge_cost(table, fleet, 0.5)
    judge_slowdown(table, fleet, "sampled", 1.05)
    judge_kernels(table, fleet, {"gtrace": 0.2, "precise": 0.1})
    judge_bytes(table, fleet)


def judge_training(table: Table, fleet: Fleet) -> None:
    judge_cost(table, fleet, 0.3)
    judge_slowdown(table, fleet, "gtrace", 1.05)
    judge_slowdown(table, fleet, "sampled", 1.05)
    judge_kernels(table, fleet, {"gtrace": 0.02})
    truth = readings.kernel_totals(readings.referenced(fleet.of("cupti")[0]))
    table.at_most("kernel time error, sampled",
                  readings.weighted_error(readings.summary_totals(fleet.of("sampled")[0]), truth),
                  0.05, "{:.2%}")


def judge_graph(table: Table, fleet: Fleet) -> None:
    judge_slowdown(table, fleet, "sampled", 1.05)
    judge_kernels(table, fleet, {"node": None})
    truth = collections.Counter(span.name for span in readings.referenced(fleet.of("cupti")[0])
                                if span.is_kernel)
    for tool in ("gtrace", "node"):
        ours = {row["Name"]: int(row["Instances"])
                for row in readings.report(fleet.of(tool)[0], "cuda_gpu_kern_sum:mangled")}
        table.row(f"kernels counted, {tool}", f"{sum(ours.values())} against CUPTI's "
                  f"{sum(truth.values())}", "equal for each name", ours == truth)


def judge_durations(table: Table, fleet: Fleet) -> None:
    judge_kernels(table, fleet, {"gtrace": 0.05})


def judge_blocking(table: Table, fleet: Fleet) -> None:
    """For a blocking launch, as for a blocking copy, gtrace takes the call's return as the end."""
    judge_kernels(table, fleet, {"gtrace": None})
    ours, truth = (
        statistics.mean(span.duration_ns for span in readings.in_turns(member, read(member)))
        for member, read in ((fleet.of("gtrace")[0], readings.traced),
                             (fleet.of("cupti")[0], readings.referenced)))
    table.at_most("mean error of a kernel", abs(ours - truth) / 1000, 5, "{:.1f} us")


def judge_streams(table: Table, fleet: Fleet) -> None:
    judge_durations(table, fleet)
    judge_slowdown(table, fleet, "sampled", 1.05)


def judge_overlap(table: Table, fleet: Fleet) -> None:
    judge_slowdown(table, fleet, "gtrace", 1.1)
    judge_slowdown(table, fleet, "sampled", 1.05)


COPY_KINDS = [f"{direction}, {call}" for direction in (
    "pinned to device", "device to pinned", "pageable to device", "device to pageable",
    "device to device") for call in ("blocking", "async")]


def copy_medians(members: list[Member], read: Callable[[Member], list[readings.Span]]
                 ) -> dict[tuple[str, int], float]:
    durations = collections.defaultdict(list)
    for member in members:
        for index, span in enumerate(readings.in_turns(member, read(member))):
            durations[COPY_KINDS[index % len(COPY_KINDS)], span.bytes].append(span.duration_ns)
    return {cell: statistics.median(each) for cell, each in durations.items()}


def judge_copies(table: Table, fleet: Fleet) -> None:
    ours = copy_medians(fleet.of("gtrace"), readings.traced)
    truth = copy_medians(fleet.of("cupti"), readings.referenced)
    for kind in COPY_KINDS:
        cells = sorted(cell for cell in truth if cell[0] == kind)
        figures = ", ".join(f"{cell[1] >> 10} KiB {ours[cell] / 1000:.1f}/{truth[cell] / 1000:.1f}"
                            for cell in cells) + " us"
        if "pageable" in kind:
            note(f"{kind}, with the host's staging, which CUPTI leaves out: {figures}")
        else:
            table.row(kind, figures, "gtrace/CUPTI within 5% or 5 us", bool(cells) and all(
                abs(ours[cell] - truth[cell]) <= max(0.05 * truth[cell], 5000) for cell in cells))


def judge_starts(table: Table, fleet: Fleet) -> None:
    for member, mode in zip(fleet.members, ("events", "precise")):
        ours, truth = readings.traced(member), readings.referenced(member)
        if [span.name for span in ours] != [span.name for span in truth]:
            raise RuntimeError(f"gtrace timed {len(ours)} kernels, and CUPTI {len(truth)}")
        errors = sorted(abs(a.start_ns - b.start_ns) / 1000 for a, b in zip(ours, truth)
                        if "empty" not in a.name)
        note(f"{mode}: {len(ours)} kernels in {(ours[-1].start_ns - ours[0].start_ns) / 1e9:.0f} s;"
             f" start error median {statistics.median(errors):.1f} us, 99th percentile "
             f"{errors[len(errors) * 99 // 100]:.1f}, {sum(each > 10 for each in errors)} over 10")
        table.at_most(f"largest start error, {mode}", errors[-1], 10, "{:.1f} us")
        table.at_most(f"spans outside their call and their wait, {mode}",
                      readings.acausal(member, ours), 0, "{}")


class Workload(NamedTuple):
    tools: dict[str, int]  # how many processes run under each tool, since their speeds differ
    judge: Callable[[Table, Fleet], None]
    rounds: int = 3
    brief_rounds: int = 0  # if not 0, the host's costs are measured in these rounds
    pinned: bool = True
    uses_torch: bool = False
    warming_together: int = 32
    env: dict[str, str] = {}


PEERS = dict.fromkeys(["untraced", "gtrace", "sampled", "cupti", "nsys"], 1)
OVERLAP_TOOLS = dict.fromkeys(["untraced", "gtrace", "sampled", "all"], 1)
DURATION_TOOLS = dict.fromkeys(["untraced", "gtrace", "cupti"], 1)
WORKLOADS = {
    "loop": Workload(dict(PEERS, untraced=4, gtrace=3, sampled=4, nsys=3, off=4, precise=1),
                     judge_loop, rounds=0, brief_rounds=40),
    "decode": Workload(dict(untraced=5, gtrace=5, sampled=5, cupti=2, nsys=2, precise=3),
                       judge_decode, rounds=3, brief_rounds=24, uses_torch=True),
    "resnet": Workload(dict(PEERS, untraced=3, gtrace=3, sampled=3), judge_training, rounds=4,
                       pinned=False, uses_torch=True, warming_together=6),
    "gpt": Workload(PEERS, judge_training, pinned=False, uses_torch=True, warming_together=5),
    "graph": Workload(dict(PEERS, node=1), judge_graph, uses_torch=True),
    "streams": Workload(PEERS, judge_streams, pinned=False),
    "threads": Workload(DURATION_TOOLS, judge_durations, pinned=False),
    "blocking": Workload(DURATION_TOOLS, judge_blocking, env={"CUDA_LAUNCH_BLOCKING": "1"}),
    "dependent": Workload(OVERLAP_TOOLS, judge_overlap, warming_together=1),
    "one_queue": Workload(OVERLAP_TOOLS, judge_overlap, env={"CUDA_DEVICE_MAX_CONNECTIONS": "1"}),
    "copies": Workload(dict(gtrace=2, cupti=2), judge_copies, rounds=2),
    "paced": Workload(dict(both=1, both_precise=1), judge_starts, rounds=28, warming_together=1),
}


def find_nsys() -> Optional[Path]:
    """Returns any nsys. This benchmark only collects, so it need not be able to print reports."""
    places = [os.environ.get("NSYS"), *nsys_peer.installed()]
    return next((Path(place) for place in places if place), None)


def bench_trivial(table: Table, directory: Path, nsys: Optional[Path], rounds: int = 5) -> None:
    """Times a trivial program with the driver's JIT cache off, as it is cold in a new container."""
    times_ns = collections.defaultdict(list)
    for number in range(rounds):
        for tool in ["untraced", "gtrace"] + (["cupti", "nsys"] if nsys and number < 3 else []):
            words, variables = under(tool, [PROGRAM, "trivial"], directory, nsys)
            start_ns = time.monotonic_ns()
            with subprocess.Popen(
                    words, env=harness.environment({**variables, "CUDA_CACHE_DISABLE": 1}),
                    text=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
                if tool == "nsys":
                    keep_capture(process, directory)
                elif process.wait():
                    raise subprocess.CalledProcessError(process.returncode, words)
            times_ns[tool].append(time.monotonic_ns() - start_ns)
    print("trivial")
    for tool, each in times_ns.items():
        note(f"{tool:13}{spread(each, 1e6, 'ms')}")
    added = {tool: statistics.median(each) - statistics.median(times_ns["untraced"])
             for tool, each in times_ns.items()}
    judge_against_nsys(table, "time added", added["gtrace"], added.get("nsys"), 1 / 25)


def launch(name: str, directory: Path, nsys: Optional[Path],
           cleanups: contextlib.ExitStack) -> Fleet:
    workload = WORKLOADS[name]
    command = [*TORCH_PROGRAM, name] if workload.uses_torch else [str(PROGRAM), name]
    fleet = Fleet([])
    for copy in range(max(workload.tools.values())):
        for tool, copies in workload.tools.items():
            if copy < copies and (nsys or tool != "nsys"):
                fleet.members.append(
                    Member(tool, command, directory / f"{name}-{tool}-{copy}", nsys, workload.env))
                cleanups.callback(fleet.members[-1].kill)
    return fleet


def bench(table: Table, name: str, fleet: Fleet) -> None:
    workload = WORKLOADS[name]
    began_s = time.monotonic()
    try:
        fleet.start(workload.warming_together, workload.judge is judge_training)
        fleet.run(workload.rounds, workload.pinned)
        fleet.run_briefly(workload.brief_rounds)
        fleet.finish()
        print(f"{name} ({time.monotonic() - began_s:.0f} s)")
        scale, unit = (1e3, "us") if name == "loop" else (1e6, "ms")
        for tool in filter(fleet.of, workload.tools):
            note(f"{tool:13}{spread(fleet.steps_ns(tool), scale, unit)}")
        workload.judge(table, fleet)
    except (RuntimeError, OSError, LookupError, ArithmeticError, ValueError,
            subprocess.SubprocessError) as error:
        table.row(name, f"{type(error).__name__}: {error}", "it runs", False)
        for member in fleet.members:
            member.kill()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=",".join(["trivial", *WORKLOADS]), metavar="NAME,...")
    names = parser.parse_args().only.split(",")
    if unknown := set(names) - {*WORKLOADS, "trivial"}:
        parser.error(f"no workload is called {', '.join(sorted(unknown))}")
    if not GPU:
        print("The benchmark needs an NVIDIA GPU; `make bench` runs the rows that do not.")
        return 1
    table, nsys = Table(), find_nsys()
    print(f"{GPU}; nsys: {nsys or 'not found; set NSYS'}", flush=True)
    with contextlib.ExitStack() as cleanups:
        directory = harness.make_directory("bench", cleanups)
        if "trivial" in names:
            bench_trivial(table, directory, nsys)
        # Loading takes longer than measuring, so all processes load at once, before any measures.
        fleets = {name: launch(name, directory, nsys, cleanups)
                  for name in names if name in WORKLOADS}
        for name, fleet in fleets.items():
            for failure in fleet.await_loading():
                table.row(name, failure, "it runs", False)
        for name, fleet in fleets.items():
            bench(table, name, fleet)
    return table.finish()


if __name__ == "__main__":
    sys.exit(main())
