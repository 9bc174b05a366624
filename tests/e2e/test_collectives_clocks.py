"""Hosts' clocks are lined up by the collectives that they share, in made-up traces."""

import json
import random

import harness
from crafted_collectives import Call, Rank
from crafting import us
from harness import GTRACE

STEP_US = 100_000


class Clocks(harness.TestCase):
    def hosts(self, *clocks):
        return [Rank(rank, len(clocks), ahead_us, drift, host=f"node{rank}")
                for rank, (ahead_us, drift) in enumerate(clocks)]

    def meet(self, ranks, steps=40, call=Call(), at_us=0, jitter_us=0):
        noise = random.Random(1)
        for step in range(1, steps + 1):
            for rank in ranks:
                at = STEP_US * step + at_us
                rank.run(at + 300 * (rank is ranks[-1]), at + 400 + noise.uniform(0, jitter_us)
                         + (5000 if jitter_us and step == 7 and rank.rank else 0), call)

    def gtrace(self, *words):
        return harness.run([GTRACE, *words, "."], cwd=self.directory)

    def ends_us(self, ranks):
        """Returns the ends of each rank's kernels in the JSON export."""
        for rank in ranks:
            rank.save(self.directory)
        result = self.gtrace("export", "-t", "json", "-o", "-")
        self.note = result.stderr
        kernels = [event for event in json.loads(result.stdout)["traceEvents"]
                   if event.get("cat") == "kernel"]
        return [[event["ts"] + event["dur"] for event in kernels if event["args"]["device"] == gpu]
                for gpu in range(len(ranks))]

    def apart_us(self, ours, theirs):
        self.assertEqual(len(ours), len(theirs))
        return sorted(abs(a - b) for a, b in zip(ours, theirs))

    def test_offset_and_drift_are_removed(self):
        ranks = self.hosts((0, 0), (7000, 80e-6), (-250_000, -50e-6))
        self.meet(ranks)
        first, *others = self.ends_us(ranks)
        for other in others:
            self.assertLess(self.apart_us(first, other)[-1], 0.01)
        self.assertAlmostEqual(first[0], STEP_US + 400, delta=2)
        self.assertRegex(self.note, r"3 clocks are lined up by their collectives, whose ends "
                                    r"then agree to \d+ns; .* about (100\.0|99\.9)\d+us")

    def test_a_filter_keeps_the_same_moment_in_each_host(self):
        ranks = self.hosts((0, 0), (30_000, 100e-6))
        self.meet(ranks)
        self.ends_us(ranks)
        for words in ["--filter-time", "3900350us/3900450us"], ["--last", "10ms"]:
            rows = harness.parse_csv(
                self.gtrace("stats", "-r", "cuda_gpu_trace", "--csv", *words).stdout)
            self.assertEqual(len(rows), 2, words)
            self.assertAlmostEqual(int(rows[1]["Start (ns)"]) - int(rows[0]["Start (ns)"]), us(300),
                                   delta=10)

    def test_noise_and_a_late_end_are_averaged_and_reported(self):
        ranks = self.hosts((0, 0), (2000, 100e-6))
        self.meet(ranks, jitter_us=20)
        apart = self.apart_us(*self.ends_us(ranks))
        self.assertLess(apart[-2], 25)
        self.assertRegex(self.note, r"agree to 1\d\.\d+us")

    def test_hosts_that_meet_only_through_another(self):
        ranks = self.hosts((0, 0), (9000, 0), (-4000, 60e-6))
        for comm, pair in (0xb, (ranks[0], ranks[2])), (0xc, ranks[1:]):
            for number, rank in enumerate(pair):
                rank.join(comm, number, 2)
        for step in range(1, 21):
            for comm, pair in (0xb, (ranks[0], ranks[2])), (0xc, ranks[1:]):
                for rank in pair:
                    at = STEP_US * step + 1000 * (comm - 0xb)
                    rank.run(at, at + 100, Call(comm=comm))
        first, second, _ = self.ends_us(ranks)
        self.assertLess(self.apart_us(first, [end - 1000 for end in second])[-1], 0.01)

    def test_kinds_whose_ends_differ_are_not_used(self):
        ranks = self.hosts((0, 0), (7000, 0))
        self.meet(ranks, call=Call("Broadcast", peer=0))
        self.assertAlmostEqual(self.apart_us(*self.ends_us(ranks))[0], 7000, delta=0.01)
        self.assertIn("lined up by their wall clocks", self.note)

    def test_a_host_without_shared_collectives_keeps_its_wall_clock(self):
        ranks = self.hosts((0, 0), (7000, 0), (500, 0))
        self.meet(ranks[:2])
        ranks[2].compute(STEP_US, STEP_US + 400)
        first, _, alone = self.ends_us(ranks)
        self.assertAlmostEqual(alone[0] - first[0], 500, delta=0.01)
        self.assertRegex(self.note, "(?s)by their collectives.*2 sets of them share none")

    def test_other_ranks_are_read_if_the_first_ones_share_nothing(self):
        ranks = [Rank(rank, 4, 7000 * (rank // 2), host=f"node{rank // 2}", clock=1 + rank // 2)
                 for rank in range(4)]
        for number, rank in enumerate(ranks[1::2]):
            rank.join(0xb, number, 2)
        self.meet(ranks[1::2], call=Call(comm=0xb))
        for rank in ranks[::2]:
            rank.compute(1000, 2000)
        ends = self.ends_us(ranks)
        self.assertEqual([len(each) for each in ends], [1, 40, 1, 40])
        self.assertLess(self.apart_us(ends[0], ends[2])[-1], 0.01)

    def test_one_clock_is_left_as_it_is(self):
        ranks = [Rank(rank, 2, clock=5) for rank in range(2)]
        for step in range(1, 21):
            for rank in ranks:
                rank.run(1000 * step, 1000 * step + 100 + 30 * rank.rank)
        self.assertAlmostEqual(self.apart_us(*self.ends_us(ranks))[0], 30, delta=0.01)
        self.assertNotIn("clock", self.note)
