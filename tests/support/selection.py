"""Decides which tests run. A test that is left out here is deselected, which is not a skip.

To leave a single test or class out of a sanitizer's suite, decorate it with `harness.not_under`.
"""

from fnmatch import fnmatch
from typing import Any, Sequence

import harness

# A sanitizer adds nothing to these files: they test the installation, the manual, the page's
# JavaScript, the build and the alert rules.
PLAIN_BUILD_ONLY = ["e2e/test_install.py", "e2e/test_manual.py", "e2e/test_page*.py", "lint/*",
                    "e2e/test_alert_rules.py"]

# TSan looks for races between threads. The library has threads whenever it traces. The tool's only
# extra thread reads a trace ahead, and test_large.py and coding_test.c cover it. So TSan leaves out
# these files, which test the launcher, or the tool on stored or made-up input.
WITHOUT_THREADS = [
    "e2e/test_control_reports.py",
    "e2e/test_analyze.py", "e2e/test_diff*.py", "e2e/test_export.py", "e2e/test_formats.py",
    "e2e/test_html.py", "e2e/test_inspect_*.py", "e2e/test_interface.py", "e2e/test_nvprof.py",
    "e2e/test_outcomes.py", "e2e/test_peer_commands.py", "e2e/test_signals.py",
    "e2e/test_python_findings.py", "e2e/test_python_sites.py", "e2e/test_ranks.py",
    "e2e/test_stored_*.py", "e2e/test_backward_ranges.py", "e2e/test_corpus.py",
    "e2e/test_damaged_origins.py", "e2e/test_diff_steps.py", "e2e/test_estimates.py",
    "e2e/test_follow.py",
    "e2e/test_filters.py", "e2e/test_graph_estimates.py", "e2e/test_sampled.py",
    "e2e/test_step*.py", "e2e/test_stragglers.py", "e2e/test_unjudged.py",
    "e2e/test_pids.py", "e2e/test_roofline.py", "e2e/test_top.py",
    "e2e/test_periods.py", "e2e/test_incidents.py", "e2e/test_collectives_*.py",
]
# Most unit tests have a single thread, so for them the list is of those that TSan runs.
UNIT_TESTS_WITH_THREADS = ["unit/coding_test.c", "unit/sim_*", "unit/preload/*"]


def matches(path: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch(path, pattern) for pattern in patterns)


def has_threads(path: str) -> bool:
    if path.startswith("unit/"):
        return matches(path, UNIT_TESTS_WITH_THREADS)
    return not matches(path, WITHOUT_THREADS)


def suits_sanitizer(item: Any) -> bool:
    path = item.nodeid.partition("::")[0]
    if matches(path, PLAIN_BUILD_ONLY) or (harness.SANITIZER == "tsan" and not has_threads(path)):
        return False
    return not any(harness.SANITIZER in getattr(owner, "not_under", ())
                   for owner in (item.cls, item.function))


def is_wanted(item: Any, words: Sequence[str]) -> bool:
    """`words` are those of ONLY. Each is looked for in pytest's name for the test, such as
    e2e/test_hip.py::Hooks::test_launches, and in the dotted e2e/test_hip.Hooks.test_launches."""
    dotted = item.nodeid.replace(".py::", ".").replace(".c::", ".").replace("::", ".")
    if words and not any(word in item.nodeid or word in dotted for word in words):
        return False
    return not harness.SANITIZER or suits_sanitizer(item)
