"""Compares the occupancy report with the driver's own answers, which gpu/answers.c writes."""

import collections
from pathlib import Path

import harness

CALIBRATION_KERNEL = "gtrace_calibration_spin"
# These map the report's columns to those of the file of answers.
SHAPE = {"GridXYZ": "grid", "BlockXYZ": "block", "Dynamic SMem (B)": "dynamic_shared",
         "Name": "name"}
FIGURES = {"Blocks Per SM": "blocks", "Registers": "registers", "Static SMem (B)": "static_shared"}


def by_shape(rows: list[harness.Row]) -> dict[str, set[tuple[str, ...]]]:
    """The figures for each name and launch shape. There is a set of them, because kernels can
    share a name, and a kernel's preferences can change."""
    shapes = collections.defaultdict(set)
    for row in rows:
        shape = ", ".join(" ".join(row[column].split()) for column in SHAPE)
        shapes[shape].add(tuple(row[column] for column in FIGURES))
    return shapes


def check_occupancy(trace: Path, answers: Path) -> list[harness.Row]:
    """Fails unless both have the same shapes with the same figures. Returns the report's rows."""
    rows = harness.report(trace, "occupancy:mangled")
    ours = by_shape(rows)
    theirs = by_shape([{column: row[field] for column, field in {**SHAPE, **FIGURES}.items()}
                       for row in harness.parse_csv(answers.read_text())
                       if row["name"] != CALIBRATION_KERNEL])
    shapes = sorted({*ours, *theirs})
    differences = [f"  gtrace {ours.get(shape)}, driver {theirs.get(shape)}: {shape}"
                   for shape in shapes if ours.get(shape) != theirs.get(shape)]
    if differences or not shapes:
        raise AssertionError("\n".join([
            f"{len(differences)} of {len(shapes)} shapes differ in ({', '.join(FIGURES)})",
            *differences[:40]]))
    return rows
