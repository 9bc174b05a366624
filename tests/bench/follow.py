"""Measures what it costs to follow a running job, as `gtrace top` does, on the simulated driver.

One process is recorded while it launches at a fixed rate. Its trace is then written again, frame by
frame, as that of every rank, so the ranks need no CPUs. The monitor refreshes after each second of
the trace. Its CPU time is compared with the time for which the process ran.
"""

import argparse
import contextlib
import re
import sys
import tempfile
from pathlib import Path

import following

TARGET_SHARE = 0.05
# Memory is flat if its peak in the last third of the run is within this factor of the middle's.
FLAT = 1.1
# About the median of the real jobs in tests/traces/corpus, in launches a second during their steps.
USUAL_RATE = 5000


def resident_bytes(pid: int) -> int:
    found = re.search(r"VmRSS:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1]) << 10


def measure(options: argparse.Namespace, timing: str, cleanups: contextlib.ExitStack) -> bool:
    """Prints one row, and returns whether it meets the targets."""
    folder = Path(cleanups.enter_context(tempfile.TemporaryDirectory(prefix="gtrace-follow-")))
    steps = -(-options.launches // (options.ranks * following.STEP_KERNELS))
    recorded = folder / "recorded.gtrace"
    job = following.Job(cleanups, recorded, GTRACE_TIMING=timing)
    job.do(f"steps {steps} {following.STEP_KERNELS * 10**6 // options.rate}")
    job.close()
    (folder / "ranks").mkdir()
    monitor = following.Monitor(cleanups, folder / "ranks", history_s=60)
    sizes: list[int] = []
    times_ns: list[int] = []
    for now_ns in following.replay(
            recorded, *(folder / f"ranks/job{rank}.gtrace" for rank in range(options.ranks))):
        times_ns += [now_ns] if now_ns else []
        if times_ns and now_ns > times_ns[0] + len(sizes) * 10**9:
            monitor.ask("brief")
            sizes.append(resident_bytes(monitor.process.pid))
    ran_s = (times_ns[-1] - times_ns[0]) / 1e9
    answer = monitor.ask("brief")
    processes = answer["processes"]
    launches = sum(process["gpus"][0]["total"]["kernel"][0] for process in processes)
    assert launches == steps * following.STEP_KERNELS * options.ranks, launches
    assert [process["steps"][0] for process in processes] == [steps] * options.ranks
    cpu_s = answer["cpu_ns"] / 1e9
    third = len(sizes) // 3
    middle, last = max(sizes[third:2 * third + 1]), max(sizes[2 * third:])
    print(f"| {timing} | {launches:,} | {launches / options.ranks / ran_s:,.0f} | {ran_s:.1f} s "
          f"| {cpu_s:.2f} s | {100 * cpu_s / ran_s:.1f}% | {1e9 * cpu_s / launches:.0f} ns "
          f"| {middle / 1e6:.0f} MB | {last / 1e6:.0f} MB |", flush=True)
    return bool(cpu_s < TARGET_SHARE * ran_s and last < FLAT * middle)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=64)
    parser.add_argument("--launches", type=int, default=10**7, help="of all ranks together")
    parser.add_argument("--rate", type=int, default=USUAL_RATE,
                        help="launches a second in each rank")
    parser.add_argument("--timing", default="sampled,events", help="the modes to measure")
    options = parser.parse_args()
    print("| Timing | Launches | A second, in each rank | The job ran | Monitor's CPU | Share "
          "| For each launch | Memory, middle third | Last third |\n" + "|---" * 9 + "|")
    met = True
    for timing in options.timing.split(","):
        with contextlib.ExitStack() as cleanups:
            met &= measure(options, timing, cleanups)
    print("The targets are", "met." if met else "missed.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
