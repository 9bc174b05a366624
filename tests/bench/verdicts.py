"""The table in which a benchmark prints whether each of its targets holds."""

import collections
from typing import Optional


class Table:
    """Prints each row at once. A row that compares with a missing tool is skipped, not passed."""

    def __init__(self) -> None:
        self.counts: collections.Counter[str] = collections.Counter()

    def row(self, measure: str, figure: str, target: str, holds: Optional[bool]) -> None:
        verdict = "skipped" if holds is None else "holds" if holds else "MISSED"
        self.counts[verdict] += 1
        print(f"  {verdict:8}{measure}: {figure} (target: {target})", flush=True)

    def at_most(self, measure: str, value: float, limit: float, form: str) -> None:
        self.row(measure, form.format(value), "at most " + form.format(limit), value <= limit)

    def finish(self) -> int:
        """Prints the totals, and returns the exit status."""
        print(", ".join(f"{self.counts[verdict]} {verdict.lower()}"
                        for verdict in ("holds", "MISSED", "skipped")))
        return 1 if self.counts["MISSED"] else 0
