"""Runs programs/server.c in the background, and sends it requests."""

import subprocess
import time
from pathlib import Path
from typing import Any

import harness
from tracing import PROGRAMS, TracedCase

SERVER = PROGRAMS / "server"


class Server:
    def __init__(self, process: Any, errors: Path) -> None:
        self.process, self.errors, self.pid = process, errors, 0

    def ask(self, request: str) -> None:
        """Returns when the request has been served."""
        self.process.stdin.write(request + "\n")
        self.process.stdin.flush()
        answer = self.process.stdout.readline()
        assert answer, f"the server has ended: {self.errors.read_text()}"
        self.pid = int(answer)

    def end(self) -> tuple[int, str, str]:
        """Lets it exit, and returns its exit status and what it printed on each stream."""
        output = self.process.communicate(timeout=harness.TIMEOUT_S)[0]
        return self.process.returncode, output, self.errors.read_text()


def wall_time() -> str:
    """The present, as --since and --until take it, apart from any request before or after."""
    time.sleep(0.02)
    now = f"@{time.time():.6f}"
    time.sleep(0.02)
    return now


class ServerCase(TracedCase):
    """Commands run in `self.place`, and have a temporary directory of their own."""

    def setUp(self) -> None:
        super().setUp()
        self.place, self.temporary = self.directory / "place", self.directory / "tmp"
        self.place.mkdir()
        self.temporary.mkdir()
        self.variables: dict[str, harness.Word] = {**harness.SIMULATOR, "TMPDIR": self.temporary}

    def serve(self, *command: harness.Word) -> Server:
        errors = self.directory / f"errors.{len(list(self.directory.iterdir()))}"
        with errors.open("w") as file:
            process = subprocess.Popen(
                [str(word) for word in command], cwd=self.place, text=True, stdin=subprocess.PIPE,
                stdout=subprocess.PIPE, stderr=file, start_new_session=True,
                env=harness.environment(self.variables))
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(harness.kill_group, process)
        return Server(process, errors)

    def gtrace(self, *words: harness.Word, **options: Any) -> "subprocess.CompletedProcess[str]":
        return harness.run([harness.GTRACE, *words], cwd=self.place, env=self.variables, **options)

    def kernels(self, name: str) -> dict[str, int]:
        table = self.gtrace("stats", "-r", "cuda_gpu_kern_sum", "-f", "csv", name).stdout
        return {row["Name"]: int(row["Instances"]) for row in harness.parse_csv(table)}

    def peak(self, name: str) -> str:
        return harness.report(self.place / name, "memory")[0]["At Peak (MB)"]

    def files(self) -> list[str]:
        """All but the buffer files of running processes."""
        return sorted(str(path.relative_to(self.place)) for path in self.place.rglob("*")
                      if path.is_file() and path.suffix != ".buffers")

    def assert_closed_and_whole(self, name: str) -> None:
        state = harness.dump(self.place / name)[-1]
        self.assertEqual([state[field] for field in ("running", "cut", "buffers_missing",
                                                     "damaged_chunks")], [0] * 4)
        result = self.gtrace("stats", "--notes", name)
        self.assertNotRegex(result.stdout + result.stderr,
                            "Post-mortem|cut short|killed|still running|unfinished|missing")
