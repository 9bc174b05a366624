"""Makes each case of a cmocka program a pytest test, which runs in a process of its own."""

import functools
import re
from pathlib import Path
from typing import Any, Iterator

import pytest

import harness

TIMEOUT_S = 300


def run_case(program: Path, name: str) -> None:
    """Fails unless the program exits with 0 and cmocka printed a verdict on the case. The second
    condition catches a case that calls exit(0)."""
    result = harness.run([program], timeout_s=TIMEOUT_S,
                         env={"GTRACE_TEST_CASE": name, "CMOCKA_MESSAGE_OUTPUT": "STDOUT"})
    if f"[  SKIPPED ] {name}\n" in result.stdout:
        pytest.skip("the case called skip()")
    if f"[       OK ] {name}\n" not in result.stdout:
        raise AssertionError(f"the case did not finish: {harness.describe(result)}")


class Program(pytest.File):
    """A NAME_test.c. Its program has the same path under the build directory, without the .c."""

    def collect(self) -> Iterator[Any]:
        source = self.path.relative_to(self.config.rootpath)
        program = harness.BUILD / "tests" / source.with_suffix("")
        listing = harness.run([program], env={"GTRACE_TEST_LIST": 1})
        names = dict.fromkeys(re.findall(r"(?m)^case (.+)", listing.stdout))
        if not names:
            raise AssertionError(f"the program has no cases: {harness.describe(listing)}")
        for name in names:
            yield Case.from_parent(self, name=name,
                                   callobj=functools.partial(run_case, program, name))


class Case(pytest.Function):
    """A pytest.Function, and not a plain item, so that fixtures apply to it."""

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
