"""Stragglers that only recorded collectives show, in made-up traces."""

import harness
from crafted_collectives import KERNEL, Call, Rank
from harness import GTRACE


class Stragglers(harness.TestCase):
    def verdict(self, late, calls=(Call(),), kernel=KERNEL, steps=(range(24),) * 3):
        """Rank `late(step)` computes for 3 ms longer. Each trace has its own `steps`."""
        for number, kept in enumerate(steps):
            rank = Rank(number, len(steps), ahead_us=41_000 * number, host=f"node{number}")
            for step in range(kept.stop):
                at = 5000 * step + 1000
                if step not in kept:
                    rank.skip(calls[0])
                    continue
                ready = at + 1000 + 3000 * (number == late(step))
                rank.compute(at, ready)
                rank.run(ready + 10, at + 4200, *calls, kernel=kernel)
                rank.synchronize(ready + 20, 20, at + 4210)
            rank.save(self.directory)
        result = harness.run([GTRACE, "stats", "--per-rank", "."], cwd=self.directory)
        return result.stdout.splitlines()[-1]

    def test_a_generic_kernel_is_no_send(self):
        self.assertIn("The straggler changes from step to step: 3 ranks",
                      self.verdict(lambda step: step % 3, kernel="ncclDevKernel_Generic"))

    def test_sends_to_every_rank_are_an_all_to_all(self):
        calls = [Call(kind, peer=peer) for peer in range(3) for kind in ("Send", "Recv")]
        self.assertIn("The straggler changes",
                      self.verdict(lambda step: step % 3, calls, "ncclDevKernel_SendRecv"))

    def test_other_sends_may_be_a_pipeline(self):
        self.assertNotIn("The straggler changes", self.verdict(
            lambda step: step % 3, [Call("Send", peer=0)], "ncclDevKernel_Generic"))

    def test_sequences_pair_traces_that_differ_at_both_ends(self):
        # The ends of a reduce cannot line up the hosts' clocks, which are eight steps apart.
        self.assertRegex(self.verdict(lambda step: step % 2, [Call("Reduce", peer=0)],
                                      steps=(range(0, 40), range(5, 36))),
                         r"The straggler changes .* in 1[45] of \d+ steps. It then waits 190")
