"""`gtrace analyze` on the stored traces of real jobs with known faults."""

import functools
import json

import harness
import score_corpus
from harness import GTRACE

STORE = harness.ROOT / "tests/traces/corpus"


@functools.cache
def scores():
    return {row["trace"]: score_corpus.score(GTRACE, STORE, row)
            for row in score_corpus.read_truth(STORE)}


def finding_of(trace):
    return scores()[trace].found[0]


class Corpus(harness.TestCase):
    def assert_none(self, is_wrong):
        self.assertEqual([score_corpus.describe(each) for each in scores().values()
                          if is_wrong(each)], [])

    def test_no_finding_is_false(self):
        self.assert_none(lambda score: score.false)

    def test_every_fault_is_found(self):
        self.assert_none(lambda score: score.is_missed)

    def test_gains_are_within_a_factor_of_two(self):
        self.assert_none(lambda score: score.is_gain_off)

    def test_the_gains_of_a_process_fit_in_the_time_without_kernels(self):
        for name, score in scores().items():
            with self.subTest(name):
                for process in score.analysis["processes"]:
                    steps = process["steps"]
                    gains = [each["step_gain_ns"] or 0 for each in score.analysis["findings"]
                             if each["process"] == process["process"]]
                    self.assertLessEqual(sum(gains), steps["mean_ns"] - steps["kernels_ns"])

    def test_the_docs_state_the_score(self):
        text = " ".join((harness.ROOT / "docs/analysis.md").read_text(encoding="utf-8").split())
        for row in score_corpus.table(list(scores().values())):
            self.assertIn(row, text)

    def test_a_remedy_speaks_only_of_the_jobs_own_framework(self):
        words = {"jobs_torch.py": r"torch|DataLoader|empty_cache|\.item\(|tensor",
                 "jobs_jax.py": "jax|JAX|XLA", "jobs_cupy.py": "cupy|CuPy", "jobs.cu": "cudaM"}
        for score in scores().values():
            own = score.row["lines"].partition(":")[0]
            for finding in score.found + score.later:
                for source in words.keys() - {own}:
                    self.assertNotRegex(finding["remedy"], words[source])
        for trace, advice in (("jax_eager-faulty", "jax.jit"), ("cupy_rows-faulty", "cupy.fuse"),
                              ("jax_host_batches-faulty", "jax.device_put"),
                              ("decoding-faulty", "torch.compile"),
                              ("loader-faulty", "DataLoader")):
            self.assertIn(advice, finding_of(trace)["remedy"])
        self.assertNotIn("DataLoader", finding_of("checkpoints-faulty")["remedy"])

    def test_a_wait_that_only_a_frameworks_thread_shows_follows_the_programs_line(self):
        self.assertEqual(finding_of("jax_waits-faulty")["where"], "after jobs_jax.py:33 (step)")

    def test_the_slowest_steps_are_those_that_save_a_checkpoint(self):
        steps = scores()["checkpoints-faulty"].analysis["processes"][0]["steps"]
        for slow in steps["slowest"][:4]:
            self.assertRegex(slow["difference"], r"more idle.* from jobs_torch.py:169")
        text = harness.run([GTRACE, "analyze", STORE / "checkpoints-faulty"]).stdout
        self.assertIn(f"step {steps['slowest'][0]['step']} takes", text)

    def test_the_parts_of_the_mean_step_add_up(self):
        trace = STORE / "images-pinned.gtrace"
        [process] = json.loads(harness.run([GTRACE, "analyze", "-f", "json", trace]).stdout)[
            "processes"]
        steps = process["steps"]
        self.assertEqual(sum(steps["idle"].values()), steps["idle_ns"])
        parts = "kernels_ns", "communication_ns", "copies_ns", "idle_ns", "unknown_ns"
        self.assertAlmostEqual(sum(steps[part] for part in parts), steps["mean_ns"], delta=5)
