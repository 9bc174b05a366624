"""Runs cmocka programs and unittest modules, and ends with one count of all their cases."""

import argparse
import collections
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import traceback
import unittest
from pathlib import Path
from typing import Any, Optional

import harness

UNIT_TIMEOUT_S = 300
CMOCKA_LINE = re.compile(r"\[ *(RUN|OK|FAILED|SKIPPED|ERROR) *\] (\S+)$", re.MULTILINE)
CMOCKA_OUTCOMES = {"OK": "passed", "SKIPPED": "skipped", "FAILED": "failed", "ERROR": "failed"}
SANITIZER_OPTIONS = {
    # A program that a test makes crash has to die of its own signal.
    # The leak check can crash on its own guess at the size of a library's thread-local data.
    "ASAN_OPTIONS": "handle_segv=0:intercept_tls_get_addr=0",
    "LSAN_OPTIONS": f"suppressions='{harness.ROOT}/tests/support/leaks.supp':print_suppressions=0",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "TSAN_OPTIONS": "handle_segv=0:atexit_sleep_ms=0:die_after_fork=0",
}


class SanitizerLogs:
    """Collects the reports of every process, even one whose status and output no test looks at."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        # Some tests run a program as another user.
        directory.chmod(0o1777)
        for name, options in SANITIZER_OPTIONS.items():
            os.environ[name] = ":".join(filter(None, (
                options, os.environ.get(name), f"log_path={directory}/report")))

    def take(self) -> str:
        texts = []
        for path in sorted(self.directory.iterdir()):
            texts.append(path.read_text(errors="backslashreplace"))
            path.unlink()
        return "".join(text for text in texts if harness.SANITIZER_REPORT.search(text))


class Tally:
    """Prints each case's outcome as it arrives, and the total at the end."""

    def __init__(self, logs: Optional[SanitizerLogs]) -> None:
        self.names: dict[str, list[str]] = collections.defaultdict(list)
        self.logs = logs

    def add(self, outcome: str, name: str, note: str = "", detail: str = "") -> None:
        reports = self.logs.take() if self.logs else ""
        if reports:
            outcome, detail = "failed", f"{detail}\n{reports[:20000]}"
        if harness.SANITIZER:
            name = f"{harness.SANITIZER}:{name}"
        self.names[outcome].append(name)
        label = {"passed": "ok", "failed": "FAIL", "skipped": "skip"}[outcome]
        print(f"{label:4} {name}" + (f" ({note})" if note else ""), flush=True)
        if detail:
            print(detail.rstrip(), flush=True)

    def finish(self) -> int:
        """Returns the exit status. A run in which no test passed has shown nothing, and fails."""
        passed, failed, skipped = (len(self.names[key]) for key in ("passed", "failed", "skipped"))
        print()
        for name in self.names["failed"]:
            print(f"failed: {name}")
        if not passed and not failed:
            print("No test ran.")
        print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
        return 0 if passed and not failed else 1


def run_cmocka(program: Path, tally: Tally) -> None:
    try:
        result = harness.run([program.resolve()], env={"CMOCKA_MESSAGE_OUTPUT": "STDOUT"},
                             status=None, timeout_s=UNIT_TIMEOUT_S)
    except (AssertionError, OSError) as error:
        tally.add("failed", program.name, detail=str(error))
        return

    # A case counts as failed from its RUN line until its verdict, which covers a crash or an exit
    # in the middle of it. cmocka's closing summary repeats verdicts, but no RUN comes before those.
    cases: list[tuple[str, str]] = []
    running = None
    for word, name in CMOCKA_LINE.findall(result.stdout):
        if word == "RUN":
            running = name
            cases.append((name, "failed"))
        elif name == running:
            running = None
            cases[-1] = (name, CMOCKA_OUTCOMES[word])

    for name, outcome in cases:
        tally.add(outcome, f"{program.name}.{name}")
    if any(outcome == "failed" for _, outcome in cases):
        print(harness.describe(result), flush=True)
    elif result.returncode != 0 or not cases:
        tally.add("failed", program.name, "outside any case", harness.describe(result))


class Result(unittest.TestResult):
    """Gives the tally one outcome a test method, however many subtests it has."""

    def __init__(self, tally: Tally) -> None:
        super().__init__()
        self.tally = tally
        self.started_s: Optional[float] = None

    def startTest(self, test: unittest.TestCase) -> None:
        self.flush_fixtures()
        super().startTest(test)
        self.started_s = time.monotonic()

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        self.failures.append((test, "passed, but is marked as an expected failure"))

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        self.skipped.append((test, "expected failure"))

    def stopTest(self, test: unittest.TestCase) -> None:
        super().stopTest(test)
        problems = self.errors + self.failures
        # Python 3.12.1 skips a decorated test without starting it.
        elapsed_s = 0 if self.started_s is None else time.monotonic() - self.started_s
        note = f"{elapsed_s:.1f} s" if elapsed_s >= 1 else ""
        if problems:
            detail = "\n".join(text if case is test else f"{case}\n{text}"
                               for case, text in problems)
            self.tally.add("failed", test.id(), note, detail)
        elif self.skipped:
            self.tally.add("skipped", test.id(), self.skipped[-1][1])
        else:
            self.tally.add("passed", test.id(), note)
        self.forget()

    def flush_fixtures(self) -> None:
        """Counts what happened between tests, in the set-up or tear-down of a class or module."""
        for fixture, text in self.errors + self.failures:
            self.tally.add("failed", fixture.id(), detail=text)
        for fixture, reason in self.skipped:
            self.tally.add("skipped", fixture.id(), reason)
        self.forget()

    def forget(self) -> None:
        self.errors.clear()
        self.failures.clear()
        self.skipped.clear()
        self.started_s = None


def run_unittest(path: Path, words: list[str], tally: Tally) -> None:
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{word}*" for word in words] or None
    sys.path.insert(0, str(path.resolve().parent))
    try:
        suite = loader.loadTestsFromModule(__import__(path.stem))
    except unittest.SkipTest as reason:
        tally.add("skipped", path.stem, str(reason))
    except Exception:
        tally.add("failed", path.stem, "on import", traceback.format_exc())
    else:
        result = Result(tally)
        suite.run(result)
        result.flush_fixtures()


def run_again(subdirectory: str, arguments: argparse.Namespace, tally: Tally) -> None:
    """In a new process, because the test modules took their paths from this build on import."""
    build = harness.BUILD / subdirectory
    tests = [path if path.suffix == ".py" else build / path.resolve().relative_to(harness.BUILD)
             for path in arguments.tests]
    with tempfile.NamedTemporaryFile("r") as outcomes:
        subprocess.run([sys.executable, __file__, "--only", arguments.only,
                        "--outcomes", outcomes.name, *tests],
                       env={**os.environ, "GTRACE_TEST_BUILD": str(build)})
        text = outcomes.read()
    if not text:
        tally.add("failed", subdirectory, "its run of the tests broke off")
    for outcome, names in json.loads(text or "{}").items():
        tally.names[outcome] += names


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", metavar="WORD[,WORD...]", default="",
                        help="run the cmocka programs and Python tests with a WORD in their name")
    parser.add_argument("--again-in", metavar="SUBDIRECTORY", action="append", default=[],
                        help="then run the same tests in this build, which lies inside the first")
    parser.add_argument("--outcomes", type=Path, help="store the outcomes here; print no count")
    parser.add_argument("tests", nargs="*", type=Path, help="a cmocka program or a .py file")
    arguments = parser.parse_args()
    words = [word for word in arguments.only.split(",") if word]

    with tempfile.TemporaryDirectory(prefix="gtrace-sanitizer-") as directory:
        tally = Tally(SanitizerLogs(Path(directory)) if harness.SANITIZER else None)
        for path in arguments.tests:
            if path.suffix == ".py":
                run_unittest(path, words, tally)
            elif not words or any(word in path.name for word in words):
                run_cmocka(path, tally)
        for subdirectory in arguments.again_in:
            run_again(subdirectory, arguments, tally)
    if arguments.outcomes:
        arguments.outcomes.write_text(json.dumps(tally.names))
        return 0
    return tally.finish()


if __name__ == "__main__":
    sys.exit(main())
