"""Drives a job (programs/followed.c) and a monitor (bench/follow.c), one order at a time."""

import contextlib
import fcntl
import json
import os
import struct
import subprocess
from pathlib import Path
from typing import Any, Iterator, Sequence

import harness

FOLLOWED = harness.BUILD / "tests/programs/followed"
FOLLOW = harness.BUILD / "tests/bench/follow"
STEP_KERNELS = 50


class Obeying:
    """A process that answers each line of its input with one line."""

    def __init__(self, cleanups: contextlib.ExitStack, command: Sequence[harness.Word],
                 env: harness.Variables = None) -> None:
        self.process = cleanups.enter_context(subprocess.Popen(
            [str(word) for word in command], env=harness.environment(env), encoding="utf-8",
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True))
        cleanups.callback(harness.kill_group, self.process)

    def send(self, order: str) -> None:
        print(order, file=self.process.stdin, flush=True)

    def answer(self) -> str:
        assert self.process.stdout
        line = str(self.process.stdout.readline())
        assert line, f"{self.process.args!r} ended with status {self.process.wait()}"
        return line

    def close(self) -> None:
        """Lets it end, which must be a success."""
        assert self.process.stdin
        self.process.stdin.close()
        assert self.process.wait(harness.TIMEOUT_S) == 0


class Job(Obeying):
    def __init__(self, cleanups: contextlib.ExitStack, trace: Path,
                 **variables: harness.Word) -> None:
        super().__init__(cleanups, [FOLLOWED], {
            **harness.SIMULATOR, "LD_PRELOAD": harness.PRELOAD, "GTRACE_OUTPUT": trace,
            "GTRACE_QUIET": 1, **variables})
        self.answer()

    def do(self, *orders: str) -> None:
        for order in orders:
            self.send(order)
            self.answer()


class Monitor(Obeying):
    def __init__(self, cleanups: contextlib.ExitStack, *operands: harness.Word,
                 history_s: int = 600, linger_s: int = 600, past: str = "all") -> None:
        super().__init__(cleanups, [FOLLOW, history_s, linger_s, past, *operands])

    def ask(self, order: str = "refresh") -> Any:
        self.send(order)
        return json.loads(self.answer())


def replay(source: Path, *copies: Path) -> Iterator[int]:
    """Writes a closed trace again as its process did, to each copy as if by a process of its own.
    After each data frame, it yields the time on the trace's clock."""
    content = source.read_bytes()
    # A data frame's records end with those that say how far the buffers were drained.
    times, latest_ns, previous = [], 0, ""
    for record in harness.dump(source):
        if record["type"] == "drained" and previous != "drained":
            times.append(latest_ns)
        if record["type"] == "call":
            latest_ns = max(latest_ns, record["start_ns"] + record["duration_ns"])
        previous = record["type"]
    with contextlib.ExitStack() as cleanups:
        files = [cleanups.enter_context(open(copy, "wb", buffering=0)) for copy in copies]
        for file in files:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.write(harness.sealed(content[:32] + os.urandom(8) + content[40:48]))
        at, frames = 48, 0
        while at < len(content):
            size, tag, _, _, _, frame_bytes = struct.unpack_from("<I4sIQQQ", content, at + 4)
            end = at + 8 + size + (frame_bytes if tag == b"gtfr" else 0)
            for file in files:
                file.write(content[at:end])
            at = end
            if tag == b"gtfr" and frames < len(times):
                frames += 1
                status = content[48:64] + struct.pack("<4Q", frames, 0, times[frames - 1], 0)
                for file in files:
                    os.pwrite(file.fileno(), harness.sealed(status), 48)
                yield times[frames - 1]
        for file in files:
            os.pwrite(file.fileno(), content[48:96], 48)
