"""Runs a command on a terminal of its own."""

import contextlib
import os
import pty
import subprocess
from typing import Sequence

import harness


def output_of(command: Sequence[harness.Word], columns: int = 80) -> str:
    """Returns all that the command wrote to stdout and stderr."""
    ours, theirs = pty.openpty()
    process = subprocess.Popen([str(word) for word in command], stdout=theirs, stderr=theirs,
                               env=harness.environment({"COLUMNS": columns}))
    os.close(theirs)
    pieces = []
    with open(ours, "rb", buffering=0) as screen, contextlib.suppress(OSError):
        while piece := screen.read(1 << 16):
            pieces.append(piece)
    process.wait()
    return b"".join(pieces).decode().replace("\r\n", "\n")
