"""Reads the output of `gtrace metrics` and of ncu, and compares the two."""

from typing import Iterator

import harness

Values = dict[str, float]

LOAD_CONFLICTS = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum"
STORE_CONFLICTS = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum"
INSTRUCTIONS = "smsp__inst_executed.sum"
DURATION = "gpu__time_duration.sum"
THROUGHPUT_POINTS = 5


def raw_page(text: str) -> list[tuple[str, Values]]:
    """Each launch's kernel name and metrics. Any output before the CSV header is passed over."""
    def numbers(row: harness.Row) -> Iterator[tuple[str, float]]:
        for name, value in row.items():
            try:
                yield name, float(value.replace(",", ""))
            except ValueError:
                continue

    rows = harness.parse_csv(text[text.index('"ID","Process ID"'):])[1:]
    return [(row["Kernel Name"].partition("(")[0], dict(numbers(row))) for row in rows]


def throughput_gaps(ours: Values, theirs: Values) -> Values:
    """For each throughput metric, the difference between the two in percentage points."""
    return {name: abs(value - theirs[name]) for name, value in ours.items()
            if "throughput.avg.pct" in name}
