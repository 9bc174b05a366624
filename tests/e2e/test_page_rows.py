"""The rows of the page's summaries on real traces, in a real browser."""

import re

import harness
import pages

STORE = harness.ROOT / "tests/traces"


class Rows(pages.PageCase):
    def test_pytorchs_ranges_are_summed_by_operator_unless_names_are_whole(self):
        trace = STORE / "v1-emit-nvtx.gtrace"
        counts = {row["Range"][1:]: row["Instances"]
                  for row in harness.report(trace, "nvtx_sum:operator")}
        self.show(trace)
        self.table("Ranges")
        names = self.each("tbody td:first-child", "e.title")
        self.assertEqual(dict(zip(names, (row["Count"] for row in self.table("Ranges")))), counts)
        self.tab.evaluate("document.querySelector('td[title=\"aten::mm\"]').scrollIntoView("
                          "{block: 'center'})")
        self.click("tbody td:first-child", "aten::mm")
        self.assertRegex(self.text("#found"), rf"\b{counts['aten::mm']}\b")
        self.click("#whole-names")
        rows = self.table("Ranges")
        self.assertGreater(len(rows), len(counts))
        self.assertEqual({row["Count"] for row in rows if "op_id" in row["Name"]}, {"1"})

    def test_a_mean_lies_within_its_extremes(self):
        trace = STORE / "corpus/jax_waits-fixed.gtrace"
        self.show(trace)
        found = [[float(re.sub(r"[^\d.]", "", row[title])) for title in ("Min", "Mean", "Max")]
                 for row in self.table("Kernels")]
        self.assertEqual(found, [sorted(figures) for figures in found])
        self.assertEqual(len(found), len(harness.kernel_counts(trace)))

    def test_the_estimates_of_graph_nodes_are_those_of_stats(self):
        trace = STORE / "corpus/jax_waits-fixed.gtrace"
        self.show(trace)
        titles = "Total", "Min", "Max"
        self.assertEqual(
            sorted([int(re.sub(r"\D", "", row[title])) for title in titles]
                   for row in self.table("Kernels")),
            sorted([int(row[f"{title} (ns)"]) for title in ("Total Time", *titles[1:])]
                   for row in harness.report(trace, "cuda_gpu_kern_sum")))

    def test_a_total_of_floors_is_an_estimate(self):
        trace = STORE / "corpus/decoding-faulty.gtrace"
        *_, start = (int(row["Start (ns)"]) for row in harness.report(trace, "cuda_gpu_trace")
                     if row["Duration (ns)"] == "550" and row["GrdX"])
        self.show(trace, fragment=f"from={start - 200}&to={start + 800}&in-view=1")
        self.assertRegex(self.text("tbody td:nth-child(3)"), r"^~550\sns$")

    def test_the_floor_is_shown_as_an_estimate(self):
        self.show(STORE / "corpus/decoding-faulty.gtrace")
        self.click("[role=tab]", "Kernels")
        floors = [text for text in self.each("tbody td") if re.fullmatch(r"~?550\sns", text)]
        self.assertEqual({text[0] for text in floors}, {"~"})
