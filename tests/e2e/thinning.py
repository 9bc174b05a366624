"""Turns a timed trace into the one that sampling would have left of the same run."""

import random
import subprocess
from collections import Counter
from pathlib import Path

import harness
from crafting import CRAFTER, Craft, Value

SAMPLED_MODE, UNSAMPLED = 4, 5
END, START, START_ONLY = range(3)
OPERATIONS = {"launch", "copy", "fill", "prefetch", "graph"}
KIND_FIELDS = ("type", "kernel", "grid_x", "grid_y", "bytes", "from_kind", "to_kind", "plan")


def choose_samples(records: list[harness.Record]) -> set[object]:
    """Returns the calls to keep timed: the nth of a kind with a probability of 3/n."""
    dice = random.Random(1)
    seen: Counter[object] = Counter()
    calls: set[object] = set()
    for record in records:
        if record["type"] in OPERATIONS:
            kind = tuple(record.get(field) for field in KIND_FIELDS)
            seen[kind] += 1
            if dice.random() < 3 / seen[kind]:
                calls.add(record["call"])
    return calls


def thin(trace: Path, thinned: Path) -> Path:
    *records, file = harness.dump(trace)
    samples = choose_samples(records)
    craft = Craft()
    craft.lines.clear()
    streams, started = {}, set()
    previous_marks: dict[object, tuple[str, Value]] = {}
    for record in records:
        kind, call = str(record.pop("type")), record.get("call")
        if kind == "process":
            record["timing_mode"] = SAMPLED_MODE
        elif kind == "work":
            streams[call] = record["stream"]
            record["timing"] = record["timing"] if call in samples else UNSAMPLED
        elif kind in ("mark", "stamp"):
            # A sample's start mark lies where the end mark of the work before it did.
            previous = previous_marks.get(streams[call])
            if record["role"] == END and call in samples and call not in started and previous:
                craft.add(previous[0], call=record["call"], role=START, gpu_ns=previous[1])
            if record["role"] == START:
                started.add(call)
            elif record["role"] in (END, START_ONLY):
                previous_marks[streams[call]] = kind, record["gpu_ns"]
            if call not in samples:
                continue
        if kind != "drained":
            craft.add(kind, **record)
    with open(thinned, "wb") as output:
        subprocess.run([CRAFTER], stdout=output, check=True,
                       input="\n".join([*craft.lines, f"exit {file['alive_ns']}"]).encode())
    return thinned
