"""Collects the sanitizers' reports from every process, even one whose output no test looks at."""

import contextlib
import os
import tempfile
from pathlib import Path
from typing import Iterator
from unittest import mock

import harness

OPTIONS = {
    # handle_segv=0 lets a program that a test crashes on purpose die of its own signal.
    # With intercept_tls_get_addr, the leak check guesses the size of a library's thread-local
    # data, and can crash when it guesses wrongly.
    "ASAN_OPTIONS": "handle_segv=0:intercept_tls_get_addr=0",
    "LSAN_OPTIONS": f"suppressions='{harness.ROOT}/tests/support/leaks.supp':print_suppressions=0",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "TSAN_OPTIONS": "handle_segv=0:atexit_sleep_ms=0:die_after_fork=0",
}


@contextlib.contextmanager
def collecting() -> Iterator[Path]:
    """Yields a directory to which the processes started meanwhile write their reports."""
    with tempfile.TemporaryDirectory(prefix="gtrace-sanitizer-") as directory:
        # Some tests run a program as another user.
        os.chmod(directory, 0o1777)
        variables = {name: f"{options}:{os.environ.get(name, '')}:log_path={directory}/report"
                     for name, options in OPTIONS.items()}
        with mock.patch.dict(os.environ, variables):
            yield Path(directory)


def take_reports(directory: Path) -> str:
    """Empties the directory, and returns the logs in it that report an error."""
    texts = []
    for path in sorted(directory.iterdir()):
        texts.append(path.read_text(errors="backslashreplace"))
        path.unlink()
    return "".join(text for text in texts if harness.SANITIZER_REPORT.search(text))
