"""Connects pytest to the modules in tests/support that collect, select and check the tests."""

import signal
import sys
from pathlib import Path
from typing import Any, Iterator, Optional

import pytest

sys.path[:0] = [str(Path(__file__).parent / name) for name in ("support", "e2e", "bench", "corpus")]

import cmocka_cases  # noqa: E402
import harness  # noqa: E402
import sanitizer_logs  # noqa: E402
import selection  # noqa: E402
import skips  # noqa: E402


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--only", metavar="WORD[,WORD...]", default="",
                     help="run only the tests that have one of these words in their path or name")


def pytest_configure() -> None:
    """Under `nohup`, or in the background of a script, some signals are ignored, and the programs
    that the tests start would inherit that. They do not inherit a handler."""
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collect_file(file_path: Path, parent: Any) -> Optional[cmocka_cases.Program]:
    if file_path.name.endswith("_test.c"):
        return cmocka_cases.Program.from_parent(parent, path=file_path)
    return None


def pytest_collection_modifyitems(config: Any, items: list[Any]) -> None:
    words = [word for word in config.getoption("only").split(",") if word]
    unwanted = {item for item in items if not selection.is_wanted(item, words)}
    config.hook.pytest_deselected(items=list(unwanted))
    items[:] = [item for item in items if item not in unwanted]


def pytest_collection_finish(session: Any) -> None:
    """Tells each gpu_harness.StartedTogether which of its tests will run."""
    for item in session.items:
        if hasattr(getattr(item, "cls", None), "selected"):
            item.cls.selected.append(item.name.removeprefix("test_"))


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport() -> Any:
    skips.fail_unless_allowed((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report() -> Any:
    skips.fail_unless_allowed((yield).get_result())


@pytest.fixture(scope="session")
def sanitizer_log_directory() -> Iterator[Path]:
    with sanitizer_logs.collecting() as directory:
        yield directory


@pytest.fixture(autouse=bool(harness.SANITIZER))
def no_sanitizer_report(sanitizer_log_directory: Path) -> Iterator[None]:
    """Fails a test if a sanitizer reported an error in any process that the test started."""
    yield
    reports = sanitizer_logs.take_reports(sanitizer_log_directory)
    if reports:
        pytest.fail(reports[:20000], pytrace=False)
