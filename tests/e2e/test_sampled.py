"""Findings and projections from sampled traces, compared with those of timed traces."""

import json

import harness
import thinning
from crafting import POP, PUSH, Craft, us
from harness import GTRACE

CORPUS = harness.ROOT / "tests/traces/corpus"
SAMPLED_MODE, UNSAMPLED = 4, 5


def analyze(path):
    return json.loads(harness.run([GTRACE, "analyze", "-f", "json", path]).stdout)


def busy_ns(analysis):
    return sum(gpu["kernels_ns"] + gpu["copies_ns"] for gpu in analysis["gpus"])


class RealTwins(harness.TestCase):
    def test_a_sampled_run_has_the_findings_of_a_timed_one(self):
        paths = sorted(CORPUS.glob("*-sampled.gtrace"))
        self.assertGreaterEqual(len(paths), 6)
        for path in paths:
            with self.subTest(path.name):
                sampled = analyze(path)
                timed = analyze(path.with_name(path.name.replace("-sampled", "")))
                self.assertEqual([each["id"] for each in sampled["findings"]],
                                 [each["id"] for each in timed["findings"]])
                for ours, theirs in zip(sampled["findings"], timed["findings"]):
                    self.assertEqual((ours["estimated"], theirs["estimated"]), (True, False))
                    self.assertTrue(0.5 < ours["gain_ns"] / theirs["gain_ns"] < 2, (ours, theirs))
                self.assertEqual(sampled["not_judged"], [])
                self.assertAlmostEqual(busy_ns(sampled) / busy_ns(timed), 1, delta=0.05)

    def test_leaving_out_readings_changes_no_finding(self):
        """These jobs have several streams, graphs, events and small copies."""
        for name in ("frames-fixed", "frames-pinned", "jax_waits-faulty", "rows-faulty",
                     "cupy_residual-fixed", "cupy_residual-faulty"):
            with self.subTest(name):
                path = CORPUS / f"{name}.gtrace"
                timed, sampled = analyze(path), analyze(thinning.thin(path, self.directory / name))
                self.assertTrue(sampled["gpus"][0]["estimated"])
                self.assertEqual([each["id"] for each in sampled["findings"]],
                                 [each["id"] for each in timed["findings"]])
                for ours, theirs in zip(sampled["findings"], timed["findings"]):
                    self.assertAlmostEqual(ours["gain_ns"] / theirs["gain_ns"], 1, delta=0.3)
                self.assertAlmostEqual(busy_ns(sampled) / busy_ns(timed), 1, delta=0.1)


def write_requests(directory, is_sampled):
    """Twenty ranges each launch three kernels of 100 us, and the host then works for 5 ms."""
    craft = Craft(mode=SAMPLED_MODE if is_sampled else 0)
    kernel = craft.define("kernel", name="work")
    for request in range(20):
        at_us = 1000 + 5000 * request
        craft.annotate(us(at_us), PUSH, "request")
        for index in range(3):
            is_timed = not is_sampled or request < 2
            craft.launch(us(at_us + 10 * index), kernel,
                         us(at_us + 3 + 100 * (index + 1)) if is_timed else None,
                         timing=0 if is_timed else UNSAMPLED)
        craft.annotate(us(at_us + 30), POP)
    craft.anchor(us(110_000))
    return craft.write(directory / f"{is_sampled}.gtrace", us(110_000))


class Requests(harness.TestCase):
    def test_every_range_has_its_whole_projection(self):
        for name, key in (("nvtx_gpu_proj_trace", "Projected Duration (ns)"),
                          ("nvtx_gpu_proj_sum", "Total Proj Time (ns)")):
            sampled, timed = (harness.report(write_requests(self.directory, each), name)
                              for each in (True, False))
            self.assertEqual(len(sampled), len(timed))
            for ours, theirs in zip(sampled, timed):
                # A timed projection also has 3 us for each mark.
                self.assertAlmostEqual(int(ours[key]) / int(theirs[key]), 1, delta=0.04)

    def test_estimates_are_marked(self):
        for is_sampled in True, False:
            path = write_requests(self.directory, is_sampled)
            rows = harness.run([GTRACE, "stats", "-r", "nvtx_gpu_proj_trace", path]).stdout
            self.assertEqual(rows.count("~"), 2 * 18 if is_sampled else 0)
            total = harness.run([GTRACE, "stats", "-r", "nvtx_gpu_proj_sum", path]).stdout
            self.assertEqual("~" in total, is_sampled)
            text = harness.run([GTRACE, "analyze", path]).stdout
            self.assertRegex(text, r"1\. gpu-idle")
            self.assertEqual("(from estimated times)" in text, is_sampled)
            self.assertEqual(analyze(path)["gpus"][0]["estimated"], is_sampled)

    def test_an_export_has_the_projections(self):
        output = self.directory / "out.json"
        harness.run([GTRACE, "export", "-o", output, write_requests(self.directory, True)])
        projections = [event for event in json.loads(output.read_text())["traceEvents"]
                       if event.get("cat") == "gpu_user_annotation"]
        self.assertCountEqual([each["args"].get("timing") for each in projections],
                              [None] * 2 + ["inferred"] * 18)
