"""Copies of a workload under each tool, which start together and then take turns on the GPU.

A workload is given a directory with two pipes. It writes its pid to `answers`. It then reads
orders from `orders`, one on each line, and answers each with one line:

    start   Creates the GPU context.
    turn    Runs the steps. The answer has the start and end times of the measured steps, and the
            nanoseconds that one step took.
    brief   Runs a shorter turn.
"""

import os
import random
import select
import subprocess
import time
from pathlib import Path
from typing import Mapping, NamedTuple, Optional, Sequence

import harness
from gpu_harness import REFERENCE, library_directory

ANSWER_TIMEOUT_S = 180
CAPTURE = "capture"
# gtrace takes a last anchor after a process's work. Without a pause between turns, that anchor
# would interrupt the next process's work.
ANCHOR_PAUSE_S = 0.11
RECORD_FLAGS: dict[str, list[str]] = {
    "gtrace": [], "both": [], "off": ["--timing=off"], "sampled": ["--timing=sampled"],
    "precise": ["--timing=precise"], "all": ["--timing=all"], "node": ["--cuda-graph-trace=node"],
    "both_precise": ["--timing=precise"],
}


class Turn(NamedTuple):
    start_ns: int
    end_ns: int
    step_ns: float


def under(tool: str, command: Sequence[harness.Word], directory: Path,
          nsys: Optional[Path]) -> tuple[list[str], dict[str, str]]:
    """The command and variables for a tool: untraced, cupti, nsys, or a key of RECORD_FLAGS.

    The tools named "both..." run gtrace and CUPTI in the same process.
    """
    prefix: list[harness.Word] = []
    variables = {"OMP_NUM_THREADS": "1"}
    if tool == "nsys":
        prefix = [str(nsys), "profile", "-t", "cuda", "-s", "none", "--cpuctxsw=none", "-f", "true",
                  "-o", directory / "report"]
        variables["TMPDIR"] = str(directory)
    if tool in RECORD_FLAGS:
        prefix = [harness.GTRACE, "record", "-q", "-f", "-o", directory / "trace",
                  *RECORD_FLAGS[tool]]
    if tool == "cupti" or tool.startswith("both"):
        search = [os.environ.get("LD_LIBRARY_PATH"), library_directory("libcupti.so.13")]
        variables.update(CUDA_INJECTION64_PATH=str(REFERENCE), REFERENCE_DIRECTORY=str(directory),
                         LD_LIBRARY_PATH=":".join(str(entry) for entry in search if entry))
    return [str(word) for word in (*prefix, *command)], variables


def keep_capture(nsys: "subprocess.Popen[str]", directory: Path) -> None:
    """Hard-links nsys's raw .qdstrm file, which nsys deletes once it has made a report."""
    deadline_s = time.monotonic() + ANSWER_TIMEOUT_S
    while not (directory / CAPTURE).exists():
        if path := next(directory.glob("*.qdstrm"), None):
            os.link(path, directory / CAPTURE)
        elif nsys.poll() is not None or time.monotonic() > deadline_s:
            return
        time.sleep(0.005)


class Member:
    """One process of a fleet: a workload that runs under one tool."""

    def __init__(self, tool: str, command: Sequence[harness.Word], directory: Path,
                 nsys: Optional[Path], env: Mapping[str, str]) -> None:
        self.tool, self.directory, self.pid = tool, directory, 0
        self.turns: list[Turn] = []
        self.brief_steps_ns: list[float] = []
        directory.mkdir(parents=True)
        for name in ("orders", "answers"):
            os.mkfifo(directory / name)
        # With O_RDWR, opening a pipe does not wait for a process that may have failed to start.
        self.orders = os.open(directory / "orders", os.O_RDWR)
        self.answers = os.open(directory / "answers", os.O_RDWR)
        words, variables = under(tool, [*command, directory], directory, nsys)
        with open(directory / "log", "w") as log:
            self.process = subprocess.Popen(
                words, env=harness.environment({**variables, **env}), cwd=directory, text=True,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)

    def order(self, line: str) -> None:
        os.write(self.orders, f"{line}\n".encode())

    def answer(self) -> list[str]:
        deadline_s = time.monotonic() + ANSWER_TIMEOUT_S
        while not select.select([self.answers], [], [], 0.2)[0]:
            if self.process.poll() is not None or time.monotonic() > deadline_s:
                raise RuntimeError(f"{self.directory} did not answer:\n" +
                                   (self.directory / "log").read_text(errors="replace")[-2000:])
        return os.read(self.answers, 4096).decode().split()

    def note_turn(self) -> None:
        start, end, step = self.answer()
        self.turns.append(Turn(int(start), int(end), float(step)))

    def dismiss(self) -> None:
        (self.directory / "turns").write_text("".join(f"{turn}\n" for turn in self.turns))
        os.close(self.orders)
        os.close(self.answers)
        if self.tool == "nsys":
            keep_capture(self.process, self.directory)

    def await_exit(self) -> None:
        # Without libdw, the nsys in Nsight Compute collects, and then fails to make a report.
        if self.process.wait(ANSWER_TIMEOUT_S) and self.tool != "nsys":
            raise RuntimeError(f"{self.directory} exited with {self.process.returncode}")

    def kill(self) -> None:
        if self.process.poll() is None:
            harness.kill_group(self.process)


class Fleet:
    def __init__(self, members: list[Member]) -> None:
        self.members = members

    def of(self, tool: str) -> list[Member]:
        return [member for member in self.members if member.tool == tool]

    def steps_ns(self, tool: str) -> list[float]:
        return [step_ns for member in self.of(tool)
                for step_ns in member.brief_steps_ns or [turn.step_ns for turn in member.turns]]

    def await_loading(self) -> list[str]:
        """Drops the members that failed to load, and returns why."""
        failures = []
        for member in list(self.members):
            try:
                member.pid = int(member.answer()[0])
            except RuntimeError as error:
                failures.append(str(error))
                self.members.remove(member)
        return failures

    def start(self, warming_together: int, compares_whole_runs: bool) -> None:
        """Creates the contexts one at a time, so that gtrace calibrates on an idle GPU."""
        for member in self.members:
            member.order("start")
            member.answer()
        # The first sampled run and the first CUPTI run are compared whole, so they warm up alone.
        alone = self.of("sampled")[:1] + self.of("cupti")[:1] if compares_whole_runs else []
        others = [member for member in self.members if member not in alone]
        for batch in ([others[first:first + warming_together]
                       for first in range(0, len(others), warming_together)] +
                      [[member] for member in alone]):
            for member in batch:
                member.order("turn")
            for member in batch:
                member.answer()

    def run(self, rounds: int, pinned: bool) -> None:
        """With `pinned`, all main threads use one processor, since processors differ in speed."""
        for member in self.members if pinned else []:
            os.sched_setaffinity(member.pid, {max(os.sched_getaffinity(0))})
        for number in range(rounds):
            for member in self.members[::-1] if number % 2 else self.members:
                member.order("turn")
                member.note_turn()
                if member.tool in RECORD_FLAGS and member.tool != "off":
                    time.sleep(ANCHOR_PAUSE_S)

    def run_briefly(self, rounds: int) -> None:
        """Runs short turns in random order, as the host's speed changes from second to second."""
        order = random.Random(0)
        for _ in range(rounds):
            for member in order.sample(self.members, len(self.members)):
                member.order("brief")
                member.brief_steps_ns.append(float(member.answer()[2]))

    def finish(self) -> None:
        for member in self.members:
            member.dismiss()
        for member in self.members:
            member.await_exit()
