"""`-r collectives` on made-up traces, whose waits and transfers are known exactly."""

import json

import crafted_collectives
import harness
from crafted_collectives import FLOAT16, NOT_SAMPLED, Call, job
from crafting import Craft, us
from harness import GTRACE


class ReportCase(harness.TestCase):
    def stats(self, *words, traces=(".",)):
        return harness.run([GTRACE, "stats", "-r", "collectives", *words, *traces],
                           cwd=self.directory)

    def save(self, ranks):
        for rank in ranks:
            rank.save(self.directory)

    def cells(self, *columns, words=(), traces=(".",)):
        """Times are in microseconds, and a cell that is empty is None."""
        def value(row, column):
            (title, text), = ((title, text) for title, text in row.items()
                              if title.partition(" (")[0] == column)
            if not text or column in ("Kind", "Type", "Site", "Ranks", "Communicator"):
                return text or None
            return float(text) / (1000 if "(ns)" in title else 1)
        rows = harness.parse_csv(self.stats("--csv", *words, traces=traces).stdout)
        return [tuple(value(row, column) for column in columns) for row in rows]

    def loop(self, ranks, steps=10, late=None, call=Call(), transfer_us=100, first=0):
        """The ranks meet every millisecond. The rank `late(step)` comes 300 us after the others."""
        for step in range(first, first + steps):
            at = 1000 * (step + 1)
            for rank in ranks:
                is_late = rank.rank == (late(step) if late else len(ranks) - 1)
                rank.run(at + 300 * is_late, at + 300 + transfer_us, call)


class Division(ReportCase):
    def test_a_row_has_exact_figures(self):
        ranks = job(4)
        self.loop(ranks, call=Call(elements=250_000))
        self.save(ranks)
        self.assertEqual(json.loads(self.stats("-f", "json").stdout), [{
            "Communicator": "0000000a", "Ranks": "0-3", "Kind": "AllReduce", "Type": "float32",
            "Size (B)": 10**6, "Calls": 40, "Bytes (MB)": 40.0, "GPU Time (ns)": us(13_000),
            "Wait (ns)": us(9000), "Transfer (ns)": us(4000), "Alg BW (MB/s)": 10_000.0,
            "Bus BW (MB/s)": 15_000.0, "Hidden (%)": 0.0, "Site": "train.py:10 (step)"}])
        self.assertNotRegex(self.stats().stdout, "[~>]")

    def test_each_rank_has_its_own_wait_though_the_last_one_changes(self):
        ranks = job(3)
        self.loop(ranks, late=lambda step: 0 if step < 7 else 1)
        self.save(ranks)
        self.assertEqual(self.cells("Rank", "Calls", "Wait", "Transfer", words=["--per-rank"]),
                         [(0, 10, 900, 1000), (1, 10, 2100, 1000), (2, 10, 3000, 1000)])

    def test_bandwidths_are_those_of_nccl_tests(self):
        expected = {"AllReduce": (40, 60), "AllGather": (160, 120), "ReduceScatter": (160, 120),
                    "AllToAll": (160, 120), "Gather": (160, 120), "Scatter": (160, 120),
                    "Broadcast": (40, 40), "Reduce": (40, 40), "AllToAllv": (40, 30)}
        ranks = job(4)
        for step, kind in enumerate(expected):
            self.loop(ranks, 1, call=Call(kind), first=step)
        self.save(ranks)
        rows = self.cells("Kind", "Alg BW", "Bus BW")
        self.assertEqual({kind: tuple(rest) for kind, *rest in rows}, expected)

    def test_communicators_of_the_same_kernel_are_kept_apart(self):
        ranks = job(12)
        for rank in ranks:
            rank.join(0xb0 + rank.rank % 2, rank.rank // 2, 6)
            rank.run(1000, 1100 + 100 * (rank.rank % 2), Call(comm=0xb0 + rank.rank % 2))
        self.save(ranks)
        self.assertEqual(self.cells("Communicator", "Ranks", "Wait", "Transfer"),
                         [("000000b1", "1,3,...,11", 0, 1200), ("000000b0", "0,2,...,10", 0, 600)])

    def test_only_other_kernels_hide_a_collective(self):
        ranks = job(2)
        for rank in ranks:
            rank.join(0xb, rank.rank, 2)
            rank.compute(900, 1100, stream=rank.side_stream())
            rank.run(1000, 1400)
            rank.run(1150, 1250, Call("Broadcast", comm=0xb, peer=0), stream=rank.side_stream())
            rank.compute(1350, 1500, stream=rank.side_stream())
        self.save(ranks)
        self.assertEqual(self.cells("Kind", "Hidden"), [("AllReduce", 37.5), ("Broadcast", 0)])

    def test_a_group_shares_its_kernel_by_bytes(self):
        ranks = job(2)
        for rank in ranks:
            rank.run(1000 + 200 * rank.rank, 1600, Call(elements=3000),
                     Call(elements=2000, data_type=FLOAT16, line=11))
        self.save(ranks)
        self.assertEqual(self.cells("Type", "GPU Time", "Wait", "Transfer", "Alg BW"),
                         [("float32", 750, 150, 600, 40), ("float16", 250, 50, 200, 40)])

    def test_ranks_that_exchange_while_they_wait_for_a_third_are_waiting(self):
        ranks = job(4)
        for rank in ranks:
            rank.run(1300 if rank.rank == 3 else 1000, 1400,
                     *(Call(kind, peer=peer) for peer in range(4) for kind in ("Send", "Recv")))
        self.save(ranks)
        self.assertEqual(self.cells("Kind", "Calls", "Wait", "Transfer", "Alg BW", "Bus BW"),
                         [(kind, 16, 450, 200, 160, 120) for kind in ("Send", "Recv")])

    def test_a_peer_with_a_small_message_does_not_shorten_a_large_one(self):
        first, middle, last = job(3)
        first.run(1000, 1010, Call("Send", 1, peer=1))
        middle.run(1000, 1500, Call("Recv", 1, peer=0), Call("Send", 100_000, peer=2))
        last.run(1100, 1500, Call("Recv", 100_000, peer=1))
        self.save([first, middle, last])
        wait, transfer = self.cells("Wait", "Transfer")[0]
        self.assertEqual((round(wait), round(transfer)), (100, 400))

    def test_a_rank_that_a_grow_added_may_be_read_before_the_root(self):
        added, root = ranks = job(2)
        added.join(0xb, 1, 2, identity=0xc, seed=0xc, scale=1)
        root.join(0xb, 0, 2, alias=0xc)
        self.loop(ranks, call=Call(comm=0xb))
        self.save(ranks)
        self.assertEqual(self.cells("Communicator", "Ranks", "Calls", "Wait", "Transfer"),
                         [("0000000b", "0-1", 20, 3000, 2000)])

    def test_too_many_sizes_share_rows(self):
        ranks = job(2)
        for step in range(200):
            self.loop(ranks, 1, call=Call(elements=200 + step), first=step)
        self.save(ranks)
        self.assertEqual(self.cells("Size", "Calls", "Wait", "Transfer"),
                         [(1310, 288, 43_200, 28_800), (910, 112, 16_800, 11_200)])
        self.assertIn("many sizes share rows", self.stats("--notes").stderr)

    def test_a_filter_keeps_calls_whose_peers_it_drops(self):
        ranks = job(2)
        self.loop(ranks)
        self.save(ranks)
        self.assertEqual(self.cells("Calls", "Wait", "Transfer", words=["--filter-time=2ms/3.2ms"]),
                         [(3, 600, 300)])
        self.assertEqual(self.cells("Calls", words=["-k", "AllReduce"]), [(20,)])
        self.assertEqual(self.cells("Calls", words=["-k", "gemm"]), [])


class PartlyKnown(ReportCase):
    def test_one_rank_alone_has_no_transfer(self):
        ranks = job(2)
        self.loop(ranks)
        self.save(ranks[:1])
        self.assertEqual(self.cells("Ranks", "Calls", "GPU Time", "Wait", "Transfer", "Bus BW"),
                         [("0 (1 of 2)", 10, 4000, None, None, None)])
        self.assertIn("only with the traces of all", self.stats().stderr)

    def test_without_the_last_rank_only_a_part_of_the_wait_is_known(self):
        ranks = job(3)
        for rank in ranks:
            rank.run(1000 + 100 * rank.rank, 1300)
        self.save(ranks[:2])
        self.assertEqual(self.cells("Wait", "Transfer", "Alg BW"), [(100, None, None)])
        self.assertRegex(self.stats().stdout, " >100000 ")

    def test_a_communicator_of_one_rank_only_transfers(self):
        rank, = job(1)
        rank.run(1000, 1100)
        self.save([rank])
        self.assertEqual(self.cells("Wait", "Transfer", "Bus BW"), [(0, 100, 0)])

    def test_traces_that_begin_at_different_calls_are_matched_by_sequence(self):
        ranks = job(2)
        self.loop(ranks[:1], 4, late=lambda step: 1)
        for _ in range(4):
            ranks[1].skip(Call())
        self.loop(ranks, 6, first=4)
        self.save(ranks)
        self.assertEqual(self.cells("Calls", "Wait", "Transfer", words=["--per-rank"]),
                         [(10, 3000, 1000), (6, 0, 600)])
        self.assertRegex(self.stats().stdout, " ~3000000 +~1600000 ")

    def test_sampled_ranks_that_time_different_calls(self):
        ranks = job(2, mode=4)
        for step in range(40):
            for rank in ranks:
                for at, call, transfer_us in (0, Call(), 50), (500, Call(elements=9000), 150):
                    at += 1000 * (step + 1)
                    rank.run(at + 200 * rank.rank, at + 200 + transfer_us, call,
                             timing=0 if step < 3 or step % 10 == rank.rank else NOT_SAMPLED)
                rank.synchronize(at + 360, 20, at + 370)
        self.save(ranks)
        self.assertEqual(self.cells("Size", "Calls", "Wait", "Transfer"),
                         [(36_000, 80, 8000, 12_000), (4000, 80, 8000, 4000)])
        self.assertRegex(self.stats().stdout, " ~8000000 +~12000000 ")

    def test_calls_that_no_two_ranks_timed_have_no_transfer(self):
        ranks = job(2, mode=4)
        for step in range(4):
            for rank in ranks:
                rank.run(1000 * step + 1000, 1000 * step + 1400,
                         timing=NOT_SAMPLED * (step % 2 != rank.rank))
        self.save(ranks)
        self.assertEqual(self.cells("Calls", "GPU Time", "Transfer"), [(8, 3200, None)])
        self.assertIn("none like them was timed in all", self.stats().stderr)

    def test_every_replay_of_a_graph_counts(self):
        ranks = job(2)
        for step in range(10):
            for rank in ranks:
                rank.replay(1000 * step + 1000 + 200 * rank.rank, 1000 * step + 1400, Call(),
                            Call("AllGather", line=11), sampled=step in (0, 1, 3))
        self.save(ranks)
        # gtrace takes 3 us of each node's time for the cost of its mark.
        self.assertEqual(self.cells("Kind", "Calls", "Wait", "Transfer", "Site"),
                         [("AllReduce", 20, 1000, 1940, "train.py:10 (step)"),
                          ("AllGather", 20, 1000, 1940, "train.py:11 (step)")])

    def test_without_recorded_calls_kernels_names_remain(self):
        craft = Craft(rank=0)
        for step, name in enumerate([crafted_collectives.KERNEL, "ncclDevKernel_SendRecv",
                                     "ncclDevKernel_ReduceScatter_Sum_bf16_RING_LL",
                                     "ncclDevKernel_Generic"]):
            craft.launch(us(1000 * step + 997), craft.define("kernel", name=name),
                         us(1000 * step + 1400 - 100 * step))
        craft.anchor(us(5000))
        craft.write(self.directory / "old.gtrace", us(5000))
        self.assertEqual(self.cells("Communicator", "Kind", "Type", "Calls", "Bytes", "GPU Time",
                                    "Wait", "Transfer"),
                         [(None, kind, data_type, 1, None, time, None, None)
                          for kind, data_type, time in (
                              ("AllReduce", "float32", 400), ("SendRecv", None, 300),
                              ("ReduceScatter", "bfloat16", 200), ("other", None, 100))])
        self.assertIn("linked statically", self.stats().stderr)
