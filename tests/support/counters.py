"""Reads the output of `gtrace metrics` and of ncu, and compares the two."""

from typing import Iterator, NamedTuple

import harness

Values = dict[str, float]

LOAD_CONFLICTS = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum"
STORE_CONFLICTS = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum"
INSTRUCTIONS = "smsp__inst_executed.sum"
DURATION = "gpu__time_duration.sum"
THROUGHPUT_POINTS = 5
DERIVED = "derived__roofline_"


class Point(NamedTuple):
    """A point of a roofline. DRAM's own intensity is 1."""
    rate: float
    peak: float
    intensity: float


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


def roofline(values: Values) -> dict[str, Point]:
    """The point that gtrace gives for each kind of arithmetic that a launch used, and for DRAM."""
    kinds = [name[len(DERIVED):-len(".per_second")] for name in values
             if name.startswith(DERIVED) and name.endswith(".per_second")]
    return {kind: Point(*(values.get(f"{DERIVED}{kind}.{suffix}", 1)
                          for suffix in ("per_second", "peak", "per_byte"))) for kind in kinds}


def ncu_point(values: Values, kind: str) -> Point:
    """The point in ncu's chart, from the counters on its raw page."""
    traffic, hertz = values["dram__bytes.sum.per_second"], "sm__cycles_elapsed.avg.per_second"
    if kind == "dram":
        return Point(traffic, values["dram__bytes.sum.peak_sustained"] *
                     values["dram__cycles_elapsed.avg.per_second"], 1)
    if kind.startswith("tensor_"):
        rate, peak = (values[f"sm__ops_path_{kind}.sum.{suffix}"]
                      for suffix in ("per_cycle_elapsed", "peak_sustained"))
    else:
        letter, lanes = {"fp16": ("h", 2), "fp32": ("f", 1), "fp64": ("d", 1)}[kind]
        name = f"sass_thread_inst_executed_op_{letter}"
        rate = lanes * sum(
            weight * values.get(f"smsp__{name}{op}_pred_on.sum.per_cycle_elapsed", 0)
            for op, weight in dict(add=1, mul=1, fma=2, add2=2, mul2=2, fma2=4).items())
        peak = lanes * 2 * values[f"sm__{name}fma_pred_on.sum.peak_sustained"]
    return Point(rate * values[hertz], peak * values[hertz], rate * values[hertz] / traffic)
