"""What `gtrace analyze` must say of the examples with faults, and of tests/gpu/training_jobs.py."""

import json
import re
from pathlib import Path
from typing import Any

import harness


def marked_lines(example: str) -> dict[str, int]:
    source = (harness.ROOT / "examples" / example).read_text(encoding="utf-8").splitlines()
    return {found[1]: number for number, line in enumerate(source, 1)
            if (found := re.search(r"; // (leak|\w+(-\w+)+)$", line))}


LINES = marked_lines("faults.cu")
KERNEL_LINES = marked_lines("kernelFaults.cu")
COSTING_TIME = [fault for fault in LINES if fault not in ("leak", "api-error")]
IN_TRAINING = {
    "healthy": [],
    "pageable": [("pageable-copy", "range fetch")],
    "stalled": [("sync-in-loop", "range log")],
    "emptied": [("alloc-in-loop", "range learn")],
    "tiny": [("launch-bound", "Python, outside any range")],
}
# These findings are also true, but only on some GPUs are they large enough to be reported.
BORDERLINE = {"pageable": ("no-overlap", "range fetch"),
              "emptied": ("alloc-in-loop", "Python, outside any range")}


def findings(*traces: Path) -> list[dict[str, Any]]:
    output = harness.run([harness.GTRACE, "analyze", "-f", "json", *traces]).stdout
    return list(json.loads(output)["findings"])


def check_training(job: str, trace: Path) -> None:
    found = [(each["id"], each["site"]) for each in findings(trace)]
    if [each for each in found if each != BORDERLINE.get(job)] != IN_TRAINING[job]:
        raise AssertionError(f"{job}: found {found}, expected {IN_TRAINING[job]}")
