"""Measures how long `gtrace control` takes to change a running job, on the simulated driver.

The time runs from the command's start to its end, by which every process has the change in force.
"""

import contextlib
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness
from verdicts import Table

REQUESTS = 40
TARGET_MS = 200
# Each job's name, its number of processes, and the script of tests/e2e/programs/controlled.c.
JOBS = [("an idle process", 1, "steps=1 wait"), ("a busy process", 1, "crowd"),
        ("64 idle ranks", 64, "steps=1 wait")]


def measure(directory: Path, processes: int, script: str) -> list[float]:
    times_ms = []
    with contextlib.ExitStack() as stack:
        for rank in range(processes):
            process = stack.enter_context(subprocess.Popen(
                [harness.BUILD / "tests/programs/controlled", *script.split()],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                env=harness.environment({
                    **harness.SIMULATOR, "LD_PRELOAD": harness.PRELOAD, "GTRACE_QUIET": 1,
                    "GTRACE_TIMING": "sampled", "GTRACE_OUTPUT": directory / f"rank{rank}",
                    "RANK": rank, "WORLD_SIZE": processes})))
            stack.callback(process.communicate)
            assert process.stdout and process.stdout.readline()
        for request in range(REQUESTS):
            time.sleep(random.uniform(0, 0.04))  # so as to meet each point of the writer's tick
            began_s = time.monotonic()
            answer = subprocess.run(
                [harness.GTRACE, "control", "-f", "csv", "--timing",
                 "sampled" if request % 2 else "events", directory],
                check=True, stdout=subprocess.PIPE, text=True).stdout
            times_ms.append(1000 * (time.monotonic() - began_s))
            assert len(harness.parse_csv(answer)) == processes
    return times_ms


def main() -> int:
    table = Table()
    for name, processes, script in JOBS:
        with tempfile.TemporaryDirectory() as directory:
            times_ms = measure(Path(directory), processes, script)
        table.at_most(f"{name}, the slowest of {REQUESTS} changes (median "
                      f"{statistics.median(times_ms):.0f} ms)", max(times_ms), TARGET_MS,
                      "{:.0f} ms")
    return table.finish()


if __name__ == "__main__":
    sys.exit(main())
