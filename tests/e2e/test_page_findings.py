"""The page's Findings tab, in a real browser."""

import json
import re

import harness
import pages

STORE = harness.ROOT / "tests/traces"
UNIT_NS = {"ns": 1, "µs": 10**3, "ms": 10**6, "s": 10**9}


def durations(text):
    return [float(figure) * UNIT_NS[unit]
            for figure, unit in re.findall(r"([\d.]+) (ns|µs|ms|s)\b", text)]


class Findings(pages.PageCase):
    def analysis(self, trace):
        """Opens the tab, and returns what `gtrace analyze` says of the same trace."""
        self.show(trace, fragment="tab=Findings")
        return json.loads(harness.run([harness.GTRACE, "analyze", "-f", "json", trace]).stdout)

    def assert_about(self, text, ns):
        self.assertAlmostEqual(durations(text)[0], ns, delta=ns / 1000, msg=text)

    def shares(self):
        return {use: float(percent.strip("~%"))
                for use, percent in (text.split() for text in self.each(".key > span"))}

    def follow_link(self, selector, text):
        self.click(selector, text)
        self.tab.wait_for("document.querySelector('#inspector h2')?.checkVisibility()")

    def test_an_example_is_a_call_at_the_line_that_the_finding_names(self):
        for name, function in ("jax_eager", "Launch"), ("emptied_cache", "Free"):
            with self.subTest(name):
                finding = self.analysis(STORE / f"corpus/{name}-faulty.gtrace")["findings"][0]
                self.follow_link(".findings a", "Show")
                self.assertIn(function, self.text("#inspector h2"))
                self.assertEqual(self.facts()["Site"], finding["where"])

    def test_it_speaks_of_the_steps_and_of_no_time_outside_the_timeline(self):
        analysis = self.analysis(harness.ROOT / "examples/train.gtrace")
        steps, (shown,) = analysis["processes"][0]["steps"], durations(self.text("#facts"))
        self.assertGreater(analysis["gpus"][0]["wall_ns"], 3 * shown)
        self.assertLess(max(durations(self.text("#sheet"))), shown)
        self.assert_about(self.text(".uses b"), steps["median_ns"])
        self.assertEqual(self.shares(), {use: round(100 * steps[use + "_ns"] / steps["mean_ns"], 1)
                                         for use in ("kernels", "copies", "idle")})
        self.follow_link(".uses a", "typical step")
        self.assertIn(f"({steps['median_ns']:,} ns)", self.facts()["Duration"])

    def test_gains_are_a_step_and_the_slowest_steps_have_links(self):
        analysis = self.analysis(harness.ROOT / "examples/mistakes.gtrace")
        findings = analysis["findings"]
        self.assertEqual(self.each(".findings .top b"), [one["id"] for one in findings])
        for finding, gain, where in zip(findings, self.each(".top span"), self.each(".where")):
            self.assert_about(gain, finding["step_gain_ns"])
            self.assertIn("a step", gain)
            self.assertTrue(where.startswith(finding["where"]), where)
        self.assertNotRegex(self.text("#sheet"), r"\d[um]s\b")
        slowest = analysis["processes"][0]["steps"]["slowest"][0]
        self.follow_link(".uses a", f"Step {slowest['step']}")
        self.assertIn(f"({slowest['time_ns']:,} ns)", self.facts()["Duration"])
        self.assertEqual(self.text("#notice"), "")

    def test_the_lines_of_a_spread_cause_lead_to_their_events(self):
        for trace in "corpus/cupy_rows-faulty.gtrace", "faults/training-emptied.gtrace":
            analysis = self.analysis(STORE / trace)
            sites = [site["site"] for finding in analysis["findings"]
                     if finding["site_count"] > 1 for site in finding["main_sites"]]
            self.assertGreater(len(sites), 1)
            self.assertEqual(self.each(".sites button"), sites)
            for site in sites:
                self.each(".sites button", f"e.textContent === {json.dumps(site)} && e.click()")
                self.tab.settle()
                self.assertEqual(self.facts().get("Site"), site)

    def test_each_rank_has_its_steps_and_the_straggler_leads_to_its_rank(self):
        self.analysis(STORE / "corpus/straggler-faulty")
        self.assertEqual([text.split(":")[0] for text in self.each(".uses b")],
                         ["rank 0", "rank 1"])
        self.assertIn("waiting for other ranks", self.each(".uses li")[0])
        self.assertRegex(self.text(".findings li"), "^straggler .*in rank 1")
        self.follow_link(".findings a", "Show")
        self.assertRegex(self.facts()["Where"], "^rank 1 ")

    def test_gpus_of_both_vendors(self):
        self.craft(30)
        self.craft(30, "hip", rank=1)
        self.analysis(self.directory)
        self.assertEqual(self.each(".uses b"), [
            f"{rank}: the typical step takes 1.000 ms"
            for rank in ("rank 0 on even", "rank 1 on odd")])

    def test_without_steps_it_divides_the_working_time(self):
        (process,) = self.analysis(STORE / "kernels/preferences.gtrace")["processes"]
        (gpu,) = process["working_time"]
        self.assertEqual(gpu["wall_ns"], process["base_ns"])
        self.assert_about(self.text(".uses b"), process["base_ns"])
        self.assertIn(process["no_steps"], self.text(".uses"))
        self.assertEqual(self.shares()["idle"], round(100 * gpu["idle_ns"] / gpu["wall_ns"], 1))

    def test_what_was_not_judged_is_never_shown_as_no_findings(self):
        for trace, headings, advice in (
                ("faults/launch-bound-fixed.gtrace",
                 ["No findings in what could be judged", "Not judged", "Where the time went"], ""),
                ("kernels/matrixMul.gtrace", ["Not judged", "Measured kernels"], "not all judged")):
            analysis = self.analysis(STORE / trace)
            self.assertEqual((self.each("#sheet h2"), self.text("#advice")), (headings, advice))
            self.assertEqual(self.each(".omissions li > :last-child"),
                             [omission["reason"] for omission in analysis["not_judged"]])
