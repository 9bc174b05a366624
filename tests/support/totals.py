"""Adds up the results of the suites, and ends with one count of all their tests.

Usage: totals.py DIRECTORY. The directory holds pytest's SUITE.xml for each suite that ran, and an
empty SUITE.failed for each whose make target failed. Exits with 1 if anything failed, and also if
no test passed, since such a run has shown nothing.
"""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def read_outcomes(results: Path) -> dict[str, str]:
    """Each test's outcome, by name. A test whose tear-down also fails is in the file twice."""
    outcomes = {}
    for case in ElementTree.parse(results).iter("testcase"):
        name = f"{case.get('classname')}.{case.get('name')}"
        tags = {child.tag for child in case}
        if tags & {"failure", "error"}:
            outcomes[name] = "failed"
        else:
            outcomes.setdefault(name, "skipped" if "skipped" in tags else "passed")
    return outcomes


def main() -> int:
    directory = Path(sys.argv[1])
    counts: Counter[str] = Counter()
    print()
    for suite in sorted({path.stem for path in directory.glob("*")}):
        results = directory / f"{suite}.xml"
        outcomes = read_outcomes(results) if results.exists() else {}
        if (directory / f"{suite}.failed").exists() and "failed" not in outcomes.values():
            outcomes["the suite could not be built, or did not run to its end"] = "failed"
        for name, outcome in outcomes.items():
            if outcome == "failed":
                print(f"failed: {suite}: {name}")
        counts.update(outcomes.values())
    if not counts["passed"] and not counts["failed"]:
        print("No test ran.")
    print(f"{counts['passed']} passed, {counts['failed']} failed" +
          (f", {counts['skipped']} skipped" if counts["skipped"] else ""))
    return 0 if counts["passed"] and not counts["failed"] else 1


if __name__ == "__main__":
    sys.exit(main())
