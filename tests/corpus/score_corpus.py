"""Scores `gtrace analyze` on a folder that record_corpus.py wrote.

It prints each trace's findings with a verdict, and then the totals. The exit status is 1 if a
finding is false, a fault is missed, or a gain is off by more than a factor of two.
"""

import argparse
import csv
import dataclasses
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any, Optional

Row = dict[str, str]
Finding = dict[str, Any]
GAIN_FACTOR = 2
# A faulty line that makes no GPU call is not in the trace. A finding about what the host did
# between two calls must then name a call at most this many lines away.
NEAR_LINES = 3


@dataclasses.dataclass
class Score:
    row: Row
    analysis: dict[str, Any]
    found: list[Finding]  # of this form's fault
    later: list[Finding]  # of a fault that a later form fixes
    false: list[Finding]
    is_beside: bool  # the fault's line is not in the trace
    measured_ms: Optional[float]  # what the fix gains in a step

    @property
    def is_missed(self) -> bool:
        return bool(self.row["findings"]) and not self.found

    @property
    def gain_ratio(self) -> Optional[float]:
        """The first true finding's gain in a step, over the measured one."""
        if not self.found or not self.found[0]["gain_ns"] or not self.measured_ms:
            return None
        return float(self.found[0]["step_gain_ns"] or 0) / 1e6 / self.measured_ms

    @property
    def is_gain_off(self) -> bool:
        ratio = self.gain_ratio
        return ratio is not None and not 1 / GAIN_FACTOR <= ratio <= GAIN_FACTOR


def output_of(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True,
                          text=True).stdout


def lines_of(row: Row) -> set[tuple[str, int]]:
    places = (each.split(":") for each in row["lines"].split())
    return {(file, int(line)) for file, line in places}


def place_of(site: Finding) -> tuple[str, int]:
    return Path(site["file"] or "").name, site["line"] or 0


def python_lines_in(gtrace: Path, trace: Path) -> set[tuple[str, int]]:
    lines = set()
    for path in sorted(trace.glob("*.gtrace")) if trace.is_dir() else [trace]:
        records = output_of(gtrace, "dump", path)
        files = dict(re.findall(r'^code id=(\d+) file="(.*?)"', records, re.MULTILINE))
        frames = re.findall(r"^python_frame .* code=(\d+) line=(\d+)", records, re.MULTILINE)
        lines |= {(Path(files[code]).name, int(line)) for code, line in frames}
    return lines


def names_fault(finding: Finding, row: Row, is_beside: bool) -> bool:
    if finding["id"] not in row["findings"].split():
        return False
    ends = [place_of(finding[key]) for key in ("after", "before") if finding[key]]
    if is_beside:
        return any(file == faulty_file and abs(line - faulty_line) <= NEAR_LINES
                   for file, line in ends for faulty_file, faulty_line in lines_of(row))
    # A finding that is spread over many lines must have most of its gain on the faulty ones.
    sites = finding["main_sites"]
    if len(sites) > 1:
        gain_ns = sum(each["gain_ns"] or 0 for each in sites if place_of(each) in lines_of(row))
        if 2 * gain_ns > finding["gain_ns"]:
            return True
    return bool(lines_of(row) & {place_of(finding), *ends})


def read_truth(folder: Path) -> list[Row]:
    with open(folder / "truth.csv", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def score(gtrace: Path, folder: Path, row: Row) -> Score:
    forms = {each["form"]: each for each in read_truth(folder) if each["job"] == row["job"]}
    later_rows = list(forms.values())[list(forms).index(row["form"]) + 1:]
    trace = folder / row["trace"]
    trace = trace if trace.is_dir() else folder / f"{row['trace']}.gtrace"
    analysis = json.loads(output_of(gtrace, "analyze", "-f", "json", trace))
    is_beside = ".py:" in row["lines"] and not lines_of(row) & python_lines_in(gtrace, trace)
    result = Score(row, analysis, [], [], [], is_beside, None)
    if later_rows:
        result.measured_ms = float(row["untraced_ms"]) - float(later_rows[0]["untraced_ms"])
    for finding in analysis["findings"]:
        if names_fault(finding, row, is_beside):
            result.found.append(finding)
        elif any(names_fault(finding, later, False) or
                 names_fault(finding, {**later, "lines": row["lines"]}, is_beside)
                 for later in later_rows):
            result.later.append(finding)
        else:
            result.false.append(finding)
    return result


def describe(result: Score) -> str:
    row, ratio = result.row, result.gain_ratio
    steps = result.analysis["processes"][0]["steps"]
    step = f"{steps['mean_ns'] / 1e6:.4f} ms" if steps else "none"
    lines = [f"{row['trace']}: step {step}, by its own timer {row['traced_ms']} ms"]
    verdicts = {"true": result.found, "later": result.later, "FALSE": result.false}
    for verdict, findings in verdicts.items():
        lines += [f"    {verdict:6} {each['id']}, {(each['step_gain_ns'] or 0) / 1e6:.3f} ms a "
                  f"step ({each['share']:.1%}): {each['where']}" for each in findings]
    if result.is_missed:
        lines.append(f"    MISSED {row['findings']} at {row['lines']}")
    if ratio is not None:
        lines.append(f"    {'OFF' if result.is_gain_off else 'gain':6} {ratio:.2f} times the "
                     f"measured {result.measured_ms:.3f} ms")
    return "\n".join(lines)


def totals(results: list[Score]) -> str:
    faulty = [each for each in results if each.row["findings"]]
    ratios = [each.gain_ratio for each in results if each.gain_ratio is not None]
    findings = sum(len(each.found + each.later + each.false) for each in results)
    return (f"{len(results)} | {sum(bool(each.found) for each in faulty)} of {len(faulty)} | "
            f"{sum(len(each.false) for each in results)} of {findings} | "
            f"{min(ratios, default=0):.2f} to {max(ratios, default=0):.2f}")


def table(results: list[Score]) -> list[str]:
    """Returns the rows of the table in docs/analysis.md."""
    sampled = [each for each in results if each.row["trace"].endswith("-sampled")]
    return ["| Timing | Traces | Faults found | False findings | Estimated over measured gain |",
            "|---|---|---|---|---|",
            f"| Default | {totals([each for each in results if each not in sampled])} |",
            f"| `--timing=sampled` | {totals(sampled)} |"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gtrace", type=Path, default=Path("build/gtrace"))
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    results = [score(options.gtrace, options.folder, row) for row in read_truth(options.folder)]
    print(*map(describe, results), sep="\n")
    print("", *table(results), sep="\n")
    print("Found beside a line that makes no GPU call:",
          *(each.row["trace"] for each in results if each.found and each.is_beside))
    return int(any(each.false or each.is_missed or each.is_gain_off for each in results))


if __name__ == "__main__":
    sys.exit(main())
