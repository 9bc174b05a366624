"""On every real trace, no row of any report contradicts itself."""

import csv
import functools
import json
import re

import harness
from harness import GTRACE, ROOT

STORE = ROOT / "tests/traces"
TRACES = sorted([*(ROOT / "examples").glob("*.gtrace"), *STORE.rglob("*.gtrace"),
                 *STORE.glob("*.gtrace.gz")])
GRAPHS = STORE / "corpus/decoding-fixed.gtrace"
SAMPLED = STORE / "corpus/decoding-faulty-sampled.gtrace"
FLOOR_NS = 550
NS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
FIGURE = re.compile(r"[~>]?(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)(ns|us|ms|s|%)?")
TITLES = {"AverageNs": "Avg", "MinNs": "Min", "MaxNs": "Max", "TotalDurationNs": "Total Time",
          "Total Proj Time": "Proj Total Time", "Time": "Total Time"}
# In each tuple, no figure may be above the next.
ORDERS = [(f"{part}Min", f"{part}{middle}", f"{part}Max", f"{part}Total Time")
          for part in ("", "T", "A", "Q", "K", "Proj ") for middle in ("Avg", "Med")] + [
    ("Max", "Total"), ("QCount", "Count"), ("NVTX Inst", "Kern Inst"), ("Max Wait", "Wait"),
    ("Forward", "GPU Time"), ("Backward", "GPU Time"), ("Never Freed", "Allocations"),
    ("Never Freed Size", "Allocated")]


def stats(*words):
    return harness.run([GTRACE, "stats", *words]).stdout


def summaries():
    """Returns every report but those that list single events."""
    names = re.findall(r"^(\w+)\S* -- ", stats("--help-reports", "ALL"), re.M)
    return ",".join(name for name in names if not name.endswith("_trace"))


def json_tables(text):
    decoder, tables = json.JSONDecoder(), []
    while text := text.lstrip():
        table, end = decoder.raw_decode(text)
        tables.append([{title: str(cell) for title, cell in row.items()} for row in table])
        text = text[end:]
    return tables


def boxed_tables(text):
    tables = []
    for part in text.split("\n ** ")[1:]:
        border, *lines = [line for line in part.splitlines() if line.startswith(("+", "|"))]
        edges = [found.start() for found in re.finditer(r"\+", border)]
        titles, *rows = [[line[a + 1:b].strip() for a, b in zip(edges, edges[1:])]
                         for line in lines if line.startswith("|")]
        tables.append([dict(zip(titles, row)) for row in rows])
    return tables


def nvprof_tables(text):
    titles = ("Time(%)", "Time", "Calls", "Avg", "Min", "Max", "Name")
    sections = re.split(r"GPU activities:|API calls:", text.partition("Post-mortem")[0])[1:]
    return [[dict(zip(titles, line.split(maxsplit=6))) for line in section.splitlines()
             if len(line.split()) > 6] for section in sections]


def nvprof_csv_tables(text):
    units, *rows = csv.DictReader(text.splitlines())
    return [[{title: cell + units[title] for title, cell in row.items()}
             for row in rows if row["Type"] == kind] for kind in ("GPU activities", "API calls")]


@functools.cache
def key_of(title):
    """Returns a column's title as ORDERS has it. A share's keeps its unit, and ends in "%"."""
    if "%" in title or title == "Percentage":
        return title + "%"
    return TITLES.get(title.partition(" (")[0], title.partition(" (")[0])


def figures_of(row):
    return {key_of(title): float(found[1]) * NS.get(found[2], 1)
            for title, cell in row.items() if (found := FIGURE.fullmatch(cell))}


def contradictions(table):
    keys = {key_of(title) for row in table[:1] for title in row}
    orders = [order for order in ORDERS if len(keys.intersection(order)) > 1]
    shares = [key for key in keys if key.endswith("%")]
    parts = [key.removesuffix("StdDev") for key in keys if key.endswith("StdDev")]
    shares_of_all = []
    for row in table:
        figures = figures_of(row)
        for order in orders:
            present = [figures[key] for key in order if key in figures]
            if present != sorted(present):
                yield order, row
        yield from ((key, row) for key in shares if not 0 <= figures.get(key, 0) <= 100)
        for part in parts:
            least, most, deviation = (figures.get(part + key, 0)
                                      for key in ("Min", "Max", "StdDev"))
            if deviation > most - least + 0.001:  # Sizes are rounded to that.
                yield part + "StdDev", row
        shares_of_all += [figures.get(key, 0) for key in ("Time (%)%", "Time(%)%", "Percentage%")]
    # Rounding adds at most 0.05 to a share, and nothing to one that is shown as 0.
    if sum(shares_of_all) > 100 + 0.05 * sum(map(bool, shares_of_all)):
        yield "the sum of the shares", sum(shares_of_all)


def floors_shown_as_measured(table):
    for row in table:
        is_work = row.get("Category") != "CUDA_API" and not {"Num Calls", "Range"} & set(row)
        for title in ("Min", "Min (ns)", "Med (ns)", "KMin (ns)", "KMed (ns)"):
            if is_work and row.get(title) in (str(FLOOR_NS), f"{FLOOR_NS}.0", f"{FLOOR_NS}ns"):
                yield title, row


class Rows(harness.TestCase):
    def check(self, reports, *words):
        people = boxed_tables(stats("-r", reports, "-f", "table:autolines=0:colmax=20", *words))
        nvprof = nvprof_tables(stats(*words))
        tables = [*people, *nvprof, *json_tables(stats("-r", reports, "-f", "json", *words)),
                  *nvprof_csv_tables(stats("--csv", "-u", "ns", *words))]
        self.assertEqual(len(people), reports.count(",") + 1)
        self.assertTrue(any(map(figures_of, nvprof[0])))
        self.assertEqual([each for table in tables for each in contradictions(table)], [])
        self.assertEqual([each for table in [*people, *nvprof[:-1]]
                          for each in floors_shown_as_measured(table)], [])

    def test_no_row_contradicts_itself(self):
        reports = summaries()
        self.assertGreater(len(TRACES), 50)
        for trace in TRACES:
            with self.subTest(trace.name):
                self.check(reports, trace)

    def test_nor_in_a_part_of_a_run_with_few_measured_times(self):
        reports = summaries()
        for trace in (GRAPHS, SAMPLED):
            calls = [int(row["Start (ns)"]) for row in harness.report(trace, "cuda_api_trace")
                     if "Launch" in row["Name"]]
            cuts = calls[::len(calls) // 6]
            for start, end in zip(cuts, cuts[1:]):
                with self.subTest((trace.name, start)):
                    self.check(reports, "--filter-time", f"{start}ns/{end}ns", trace)

    def test_the_floor_is_an_estimate_in_a_summary_and_in_a_listing(self):
        fill = next(row for row in nvprof_tables(stats(SAMPLED))[0] if "memset" in row["Name"])
        self.assertEqual((fill["Min"], fill["Max"]), (f"~{FLOOR_NS}ns", "5.0930us"))
        durations = re.findall(r"^ *\S+ +(\S+)", stats("--print-gpu-trace", SAMPLED), re.M)
        self.assertIn(f"~{FLOOR_NS}ns", durations)
        self.assertNotIn(f"{FLOOR_NS}ns", durations)
