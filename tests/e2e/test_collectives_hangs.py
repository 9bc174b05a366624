"""The post-mortem of collectives and the finding of a mismatch, on made-up traces."""

import json
import re

import harness
from crafted_collectives import (BLOCKING, FLOAT16, INT32, NON_BLOCKING, NOT_SAMPLED, ORIGIN_NS,
                                 UINT8, Call, Rank, job)
from harness import GTRACE

HANGS = ("The job hung in AllReduce 3 of communicator 0000000a: 1000 x float32 (4000 bytes), sum. "
         "It was called TIME before the end.")
OTHER = Call("AllGather", line=11, comm=0xb)


class HangCase(harness.TestCase):
    def steps(self, ranks, count=3, timing=0):
        for step in range(count):
            for rank in ranks:
                rank.compute(1000 * step + 900, 1000 * step + 950)
                rank.run(1000 * step + 1000, 1000 * step + 1100, timing=timing)
        return ranks

    def post_mortem(self, ranks, lives_s=60):
        for rank in ranks:
            rank.save(self.directory, lives_s)
        self.text = harness.run([GTRACE, "stats", *harness.traces_in(self.directory)]).stdout
        section = self.text.partition("======== Post-mortem of the collectives:\n")[2]
        return [re.sub(r"called [\d.]+[mu]?s", "called TIME", line.strip())
                for line in section.partition("\n\n")[0].splitlines()]


class AbsentRanks(HangCase):
    def test_the_rank_that_never_came_and_its_line(self):
        ranks = self.steps(job(4))
        for rank in ranks[:2]:
            rank.run(5000, None)
            rank.run(5010, None, Call(line=12))
        ranks[2].synchronize(5000, 30)
        ranks[3].compute(5000, 5100, line=31)
        self.assertEqual(self.post_mortem(ranks), [
            HANGS, "2  ranks 0-1: in it, called at train.py:10 (step)",
            "1  rank 2: never reached it; it was in cudaStreamSynchronize at train.py:30 (step)",
            "1  rank 3: never reached it; its last GPU call was cudaLaunchKernel at "
            "train.py:31 (step)"])
        self.assertIn("The odd ones out: ranks 2-3\n", self.text)

    def test_most_ranks_may_be_the_absent_ones(self):
        ranks = self.steps(job(4))
        ranks[0].run(5000, None)
        self.assertIn("3  ranks 1-3: never reached it", self.post_mortem(ranks)[2])
        self.assertIn("The odd ones out: ranks 1-3\n", self.text)

    def test_a_rank_that_exited_and_one_without_a_trace(self):
        ranks = self.steps(job(4))
        for rank in ranks[:2]:
            rank.run(5000, None)
        ranks[3].save(self.directory)
        self.assertEqual(self.post_mortem(ranks[:2])[2:], [
            "1  rank 3: never reached it; it exited with status 0, and its last GPU call was "
            "ncclAllReduce at train.py:10 (step)", "1  rank 2: no trace here"])

    def test_one_trace_alone(self):
        ranks = self.steps(job(8))
        ranks[2].run(5000, None)
        self.assertEqual(self.post_mortem(ranks[2:3]), [
            HANGS, "1  rank 2: in it, called at train.py:10 (step)",
            "7  the communicator's ranks 0-1,3-7: no trace here"])

    def test_a_watchdogs_calls_are_not_where_a_rank_is(self):
        waiting, absent = ranks = self.steps(job(2))
        waiting.run(5000, None)
        absent.call(absent.ns(6000), "cudaEventQuery", 9, absent.define("thread", tid=7))
        self.assertIn("its last GPU call was ncclAllReduce at", self.post_mortem(ranks)[2])

    def test_a_rank_whose_gpu_is_stuck_in_an_earlier_kernel(self):
        ranks = self.steps(job(3))
        ranks[1].compute(4900, None, line=7, stream=ranks[1].side_stream())
        for rank in ranks:
            rank.run(5000, None)
        self.assertEqual(self.post_mortem(ranks)[2], "1  rank 1: called it at train.py:10 (step), "
                         "but it has not finished the earlier gemm from train.py:7 (step)")

    def test_a_hang_in_the_call_on_the_host(self):
        ranks = job(2)
        ranks[0].stay_in(5000, Call())
        lines = self.post_mortem(ranks)
        self.assertEqual(lines[:2], [
            HANGS.replace("Reduce 3", "Reduce 0"),
            "1  rank 0: on the host, not yet launched, called at train.py:10 (step)"])
        self.assertIn("rank 1: never reached it", lines[2])
        self.assertIn("rank 0: in ncclAllReduce, ", self.text)

    def test_a_hang_that_a_watchdog_ended_by_aborting(self):
        waiting, absent = ranks = self.steps(job(2))
        waiting.run(5000, 30e6)
        waiting.add("collective_call", id=99, thread=waiting.define("thread", tid=7),
                    function=waiting.nccl_function("CommAbort"),
                    start_ns=ORIGIN_NS + waiting.ns(30e6 - 50), duration_ns=100_000)
        self.assertEqual(self.post_mortem(ranks, lives_s=1)[:2], [
            HANGS, "1  rank 0: in it until it was aborted, called at train.py:10 (step)"])

    def test_a_receive_that_nothing_sends(self):
        ranks = job(2)
        ranks[0].run(1000, 1100, Call("Send", peer=1))
        ranks[1].run(1000, 1100, Call("Recv", peer=0))
        ranks[1].run(2000, None, Call("Recv", peer=0))
        lines = self.post_mortem(ranks)
        self.assertIn("hung in Recv 1 from rank 0 to rank 1 of communicator 0000000a", lines[0])
        self.assertIn("rank 0: never reached it; its last GPU call was ncclSend", lines[2])

    def test_only_the_collective_at_the_root_of_the_waits_is_shown(self):
        ranks = self.steps(job(3))
        for number, rank in enumerate(ranks[1:]):
            rank.join(0xb, number, 2)
        ranks[0].run(4000, None)
        ranks[1].run(5000, None, OTHER)
        ranks[1].run(5010, None)
        ranks[2].join(0xc, 0, 1)
        lines = self.post_mortem(ranks)
        self.assertIn("The odd one out: rank 2\n", self.text)
        self.assertEqual(len([line for line in lines if "communicator 0000000" in line
                              and "It was called" in line]), 1)
        self.assertIn("hung in AllGather 0 of communicator 0000000b", lines[0])
        self.assertEqual(lines[-1], "Ranks also wait in 1 more collective.")

    def test_a_job_that_was_killed_at_work_did_not_hang(self):
        ranks = self.steps(job(2))
        ranks[0].run(5000, None)
        self.assertRegex(self.post_mortem(ranks, lives_s=0.001)[0], "^The job stopped in AllRed")

    def test_a_killed_ranks_unread_mark_is_not_the_hang(self):
        waiting, killed = self.steps(job(2), 2)
        waiting.run(3000, 3100)
        killed.run(3000, None)
        waiting.run(4000, None)
        killed.save(self.directory, lives_s=0.001)
        lines = self.post_mortem([waiting])
        self.assertEqual(lines[0], HANGS)
        self.assertIn("rank 1: never reached it", lines[2])

    def test_all_in_it_points_at_the_links(self):
        ranks = self.steps(job(2))
        for rank in ranks:
            rank.run(5000, None)
        self.assertRegex(self.post_mortem(ranks)[2], "^No rank is seen to hold it up")

    def test_nothing_is_said_if_all_have_finished(self):
        self.assertEqual(self.post_mortem(self.steps(job(2))), [])
        self.assertIn("Post-mortem of 2 ranks", self.text)

    @harness.not_under("asan", "tsan", because="they take minutes over the buffers of so many")
    def test_it_is_short_for_many_ranks(self):
        ranks = self.steps(job(300), 1)
        for rank in ranks:
            if rank.rank % 11:
                rank.run(5000, None)
            else:
                rank.synchronize(5000, 100 + rank.rank)
        lines = self.post_mortem(ranks)
        self.assertEqual((len(lines), sum(int(line.split()[0]) for line in lines[1:])), (10, 300))
        self.assertLess(max(map(len, lines)), 160)
        self.assertLess(len(self.text.splitlines()), 80)


class Polling(HangCase):
    def splitting(self):
        ranks = self.steps(job(2))
        ranks[0].add("collective_call", id=next(ranks[0].nccl_ids), thread=ranks[0].main,
                     function=ranks[0].nccl_function("CommSplit"), origin=ranks[0].at_line(3),
                     start_ns=ORIGIN_NS + ranks[0].ns(5000), duration_ns=1000)
        ranks[0].poll(5010, 20e6)
        return ranks

    def test_a_split_that_a_rank_left_out(self):
        self.assertEqual(self.post_mortem(self.splitting(), lives_s=0.2), [
            "The job hung in ncclCommSplit, which waits for all ranks of a new communicator. It "
            "was called TIME before the end.",
            "1  rank 0: in ncclCommSplit, called at train.py:3 (step)",
            "1  rank 1: not in it; its last GPU call was ncclAllReduce at train.py:10 (step)"])

    def test_a_thread_that_stopped_polling_is_not_waiting(self):
        self.assertEqual(self.post_mortem(self.splitting(), lives_s=3), [])


class Restarts(HangCase):
    """Both attempts have the same identity, as with NCCL_COMM_ID."""

    def attempts(self):
        first, second = self.steps(job(2)), self.steps(job(2, ahead_us=100e6, pid=200), 5)
        for rank in second:
            rank.suffix = ".2"
        first[0].run(5000, None)
        for rank in first:
            rank.save(self.directory, 60)
        second[1].run(9000, None)
        return second

    def test_the_last_hang_is_the_one_that_is_named(self):
        lines = self.post_mortem(self.attempts())
        self.assertEqual([lines[0], *lines[3:]], [
            HANGS.replace("Reduce 3", "Reduce 5"),
            "The job was restarted. This is its attempt 2 of 2."])
        self.assertRegex(lines[2], r"^1  rank 0 \(app 200\).*: never reached it")

    def test_an_attempt_without_trouble_is_not_blamed(self):
        lines = self.post_mortem(self.attempts(), lives_s=0)
        self.assertEqual([lines[0], *lines[3:]],
                         [HANGS, "The job was restarted. This is its attempt 1 of 2."])
        self.assertRegex(lines[2], r"^1  rank 1 \(app 101\).*: never reached it")


class Cycles(HangCase):
    def cross(self, timing):
        ranks = self.steps(job(2, mode=4 if timing else 0), timing=timing)
        for rank, calls in zip(ranks, ([Call(), OTHER], [OTHER, Call()])):
            rank.join(0xb, rank.rank, 2)
            for index, call in enumerate(calls):
                rank.run(5000 + 10 * index, None, call, timing=timing)
        return self.post_mortem(ranks)

    def test_two_communicators_in_opposite_orders(self):
        for timing in 0, NOT_SAMPLED:
            with self.subTest(timing=timing):
                lines = self.cross(timing)
                self.assertEqual(lines[:3], [
                    HANGS, "1  rank 0: in it, called at train.py:10 (step)",
                    "1  rank 1: called it at train.py:10 (step), but it waits in AllGather 0 of "
                    "communicator 0000000b, called at train.py:11 (step)"])
                self.assertRegex(lines[3], "^Other ranks are in AllGather 0 of")
                self.assertRegex(lines[6], "^That is a deadlock: 2 collectives wait for each other")
                self.assertNotIn("odd one", self.text)

    def test_a_ring_in_which_all_send_first(self):
        ranks = job(6)
        for rank in ranks:
            rank.run(1000, None, Call("Send", peer=(rank.rank + 1) % 6))
        self.assertRegex("\n".join(self.post_mortem(ranks)), "That is a deadlock: 6 collectives")


class Streams(HangCase):
    def pipeline(self, timing=0):
        """Rank 0 has posted a receive of gradients, and rank 1 waits for its activations."""
        first, second = ranks = self.steps(job(2, mode=4 if timing else 0), timing=timing)
        for rank in ranks:
            rank.join(0xb, rank.rank, 2)
        first.run(4000, None, Call("Recv", peer=1, comm=0xb), stream=first.side_stream(),
                  timing=timing)
        second.run(5000, None, Call("Recv", peer=0), timing=timing)
        second.synchronize(5100, 30)
        return ranks

    def blames(self, ranks, culprit, **options):
        text = "\n".join(self.post_mortem(ranks, **options))
        self.assertNotIn("deadlock", text)
        self.assertIn(f"The odd one out: rank {culprit}\n", self.text)
        return text

    def test_an_early_receive_does_not_excuse_a_rank_that_hangs_on_the_host(self):
        for timing in 0, NOT_SAMPLED:
            with self.subTest(timing=timing):
                self.assertIn("rank 0: never reached it; its last GPU call was ncclRecv",
                              self.blames(self.pipeline(timing), 0))

    def test_nor_one_whose_kernel_hangs(self):
        first, _ = ranks = self.pipeline()
        first.compute(4500, None, line=7)
        first.synchronize(4600, 30)
        self.assertIn("it has not finished the earlier gemm from train.py:7", self.blames(ranks, 0))

    def test_a_rank_that_waits_for_its_early_receive_is_in_a_deadlock(self):
        first, _ = ranks = self.pipeline()
        first.order(4400, first.side_stream(), first.stream)
        first.compute(4500, None)
        self.assertRegex(self.post_mortem(ranks)[-1], "^That is a deadlock: 2 ")

    def test_a_collective_does_not_wait_for_an_early_receive(self):
        ranks = self.steps(job(3))
        for rank in ranks[:2]:
            rank.join(0xb, rank.rank, 2)
        ranks[0].run(4000, None, Call("Recv", peer=1, comm=0xb), stream=ranks[0].side_stream())
        for rank in ranks[:2]:
            rank.run(5000, None)
            rank.synchronize(5100, 30)
        self.assertIn("2  ranks 0-1: in it", self.blames(ranks, 2))
        self.assertEqual(self.post_mortem(ranks[:2])[:2],
                         [HANGS, "2  ranks 0-1: in it, called at train.py:10 (step)"])

    def tensor_and_data_parallel(self, hung, timing=0, runs_ahead=True, ends_us=None):
        """As in PyTorch, each communicator has a stream, and events order them."""
        ranks = self.steps(job(4, mode=4 if timing else 0), timing=timing)
        for rank in ranks:
            tensor, data = 0xb + rank.rank // 2, 0xd + rank.rank % 2
            rank.join(tensor, rank.rank % 2, 2)
            rank.join(data, rank.rank // 2, 2)
            if rank.rank == hung:
                continue
            is_peer = rank.rank == hung ^ 1
            rank.run(5000, ends_us if is_peer else 5050, Call(comm=tensor),
                     stream=rank.side_stream(), timing=timing)
            rank.order(5100, rank.side_stream(), rank.stream)
            if runs_ahead:
                rank.compute(5200, None if is_peer else 5250)
            if runs_ahead or not is_peer:
                rank.order(5300, rank.stream, rank.side_stream(14))
                rank.run(5400, ends_us, Call(comm=data, line=11), stream=rank.side_stream(14),
                         timing=timing)
            rank.synchronize(5500, 30, ends_us and ends_us + 10)
            if ends_us:
                rank.nccl_call("CommAbort", ends_us - 50, ends_us + 50,
                               thread=rank.define("thread", tid=7))
        return ranks

    def test_tensor_and_data_parallel_with_one_hung_rank(self):
        for hung, options in enumerate(({}, {"timing": NOT_SAMPLED}, {"runs_ahead": False},
                                        {"runs_ahead": False, "ends_us": 30e6})):
            with self.subTest(options):
                text = self.blames(self.tensor_and_data_parallel(hung, **options), hung,
                                   lives_s=0 if "ends_us" in options else 60)
                self.assertIn(f"rank {hung ^ 1}: in it", text)

    def test_a_saved_part_has_the_order_of_the_streams(self):
        for rank in self.tensor_and_data_parallel(0, runs_ahead=False):
            if rank.rank == 1:
                rank.compute(5600, None)
            rank.save(self.directory, 60)
        harness.run([GTRACE, "save", "--last", "1s", "-o", "part/",
                     *harness.traces_in(self.directory)], cwd=self.directory)
        self.assertIn("The odd one out: rank 0\n",
                      harness.run([GTRACE, "stats", self.directory / "part"]).stdout)

    def cross(self, ordered, comms=(0xa, 0xb), kind=NON_BLOCKING):
        ranks = job(2)
        for rank in ranks:
            rank.join(0xb, rank.rank, 2)
            streams = rank.side_stream(13, kind), rank.side_stream(14, kind)
            peer = 1 - rank.rank
            rank.run(5000, None, Call("Recv", peer=peer, comm=comms[rank.rank]), stream=streams[0])
            ordered(rank, *streams)
            rank.run(5200, None, Call("Send", peer=peer, comm=comms[peer]), stream=streams[1])
        return "That is a deadlock: 2 " in self.post_mortem(ranks)[-1]

    def test_streams_deadlock_only_if_something_orders_them(self):
        self.assertFalse(self.cross(lambda *_: None))
        self.assertTrue(self.cross(lambda rank, first, then: rank.order(5100, first, then)))
        self.assertTrue(self.cross(lambda *_: None, comms=(0xa, 0xa)))
        self.assertTrue(self.cross(lambda rank, *_: rank.compute(5100, None), kind=BLOCKING))


class Failures(HangCase):
    """The hang is over, and the processes have exited."""
    ENDED = "until it failed or was aborted, called at train.py"

    def test_a_call_that_hung_and_then_failed(self):
        waiting, _ = ranks = self.steps(job(2))
        waiting.fail_in(4000, 4010, Call("Send", peer=1), code=4)
        waiting.fail_in(5000, 30e6, Call())
        waiting.nccl_call("CommAbort", 31e6, 32e6)
        lines = self.post_mortem(ranks, lives_s=0)
        self.assertEqual((lines[:2], len(lines)),
                         ([HANGS, f"1  rank 0: on the host {self.ENDED}:10 (step)"], 3))
        self.assertIn("It was called 29.99", self.text)
        self.assertIn("The odd one out: rank 1\n", self.text)
        self.assertRegex(self.text, r"in ncclAllReduce for 29.99.*, until it returned ncclRemoteE")

    def test_a_refusal_and_a_failure_that_the_job_got_over_are_no_hangs(self):
        refused, recovered = ranks = job(2)
        recovered.fail_in(1000, 30e6, Call())
        for rank in ranks:
            rank.run(31e6, 31e6 + 100)
        refused.fail_in(32e6, 32e6 + 10, Call())
        self.post_mortem(ranks, lives_s=0)
        self.assertNotIn("Post-mortem", self.text)

    def test_the_making_of_a_communicator(self):
        def fails(rank):
            rank.nccl_call("CommSplit", 5000, 30e6, result=rank.error())

        def fails_in_group(rank):
            rank.nccl_call("CommSplit", 5000, 5001)
            rank.nccl_call("GroupEnd", 5010, 30e6, result=rank.error())

        def is_polled(rank):
            rank.nccl_call("CommSplit", 5000, 5001)
            rank.poll(5010, 30e6)

        for hang in fails, fails_in_group, is_polled:
            with self.subTest(hang.__name__):
                ranks = self.steps(job(2))
                hang(ranks[0])
                ranks[0].nccl_call("CommAbort", 30e6 + 1000, 35e6)
                lines = self.post_mortem(ranks, lives_s=0)
                self.assertIn(f"1  rank 0: in ncclCommSplit {self.ENDED}:3 (step)", lines)
                self.assertRegex(self.text, "The job hung in ncclCommSplit, .* called 29.99")
                self.assertIn("The odd one out: rank 1\n", self.text)


class Untimed(HangCase):
    def test_the_hang_is_the_first_that_a_rank_never_called(self):
        ranks = self.steps(job(2, mode=4), timing=NOT_SAMPLED)
        for index in range(20):
            ranks[0].run(5000 + 10 * index, None, timing=NOT_SAMPLED * (index != 15))
        self.assertEqual(self.post_mortem(ranks)[0], HANGS)
        self.assertIn("The odd one out: rank 1\n", self.text)

    def test_calls_that_a_trace_has_lost_were_reached(self):
        whole, shortened = ranks = job(2, mode=4)
        self.steps([whole], 2, NOT_SAMPLED)
        for _ in range(2):
            shortened.skip(Call())
        for rank in ranks:
            rank.run(4000, None, timing=NOT_SAMPLED)
        whole.run(5000, None, timing=NOT_SAMPLED)
        self.assertEqual(self.post_mortem(ranks)[0], HANGS)

    def test_a_rank_that_stopped_recording_is_not_blamed(self):
        waiting, paused = ranks = self.steps(job(2))
        waiting.run(5000, None)
        paused.add("window", opened=0, host_ns=ORIGIN_NS + paused.ns(4000))
        self.assertEqual(self.post_mortem(ranks)[2:],
                         ["1  rank 1: unknown, since its trace ends before the process did"])

    def test_without_a_cause_it_may_be_any_since_the_last_wait(self):
        rank, = self.steps([Rank(0, 2, mode=4)], timing=NOT_SAMPLED)
        rank.synchronize(4000, 20, 4010)
        for index in range(3):
            rank.run(5000 + 10 * index, None, timing=NOT_SAMPLED)
        lines = self.post_mortem([rank])
        self.assertRegex(lines[0], "^The first not seen to finish is AllReduce 3 ")
        self.assertIn("may be in a later one", lines[-1])

    def test_a_graph_hangs_in_the_node_that_a_rank_never_reached(self):
        ranks = self.steps(job(2), 2)
        ranks[0].replay(5000, None, Call(line=9), Call(), Call(line=11))
        ranks[1].run(5000, None, timing=NOT_SAMPLED)
        self.assertEqual(self.post_mortem(ranks)[:2],
                         [HANGS, "1  rank 0: in it, called at train.py:10 (step)"])


class Mismatches(HangCase):
    def test_each_argument_that_must_agree(self):
        usual = Call("Reduce", peer=0)
        for odd, text in ((Call("Broadcast", peer=0), "Broadcast of 1000 x float32 (4000 bytes)"),
                          (usual._replace(elements=999), "999 x float32 (3996 bytes), sum"),
                          (usual._replace(data_type=FLOAT16), "1000 x float16 (2000 bytes)"),
                          (usual._replace(reduction=2), ", max, root 0"),
                          (usual._replace(peer=1), ", sum, root 1")):
            with self.subTest(text):
                ranks = self.steps(job(3))
                for rank in ranks:
                    rank.run(5000, None, odd._replace(line=44) if rank.rank == 0 else usual)
                lines = self.post_mortem(ranks)
                self.assertRegex(lines[0], "^The job hung in Reduce 3 of .*: 1000 x float32 "
                                           r"\(4000 bytes\), sum, root 0\.")
                self.assertEqual(lines[-3:-1], [
                    "The ranks disagree on collective 3 of communicator 0000000a:",
                    "2  ranks 1-2: Reduce of 1000 x float32 (4000 bytes), sum, root 0, at "
                    "train.py:10 (step)"])
                self.assertRegex(lines[-1], rf"^1  rank 0: .*{re.escape(text)}.* train.py:44 ")
                self.assertIn("The odd one out: rank 0\n", self.text)

    def skipping(self):
        """Rank 2 leaves out a small all-reduce, so all its later calls meet the wrong ones."""
        ranks = job(3)
        calls = [Call(), Call(elements=1, line=11)] * 3
        for rank in ranks:
            for index, call in enumerate(calls[:1] + calls[2:] if rank.rank == 2 else calls[:5]):
                rank.run(1000 * index + 1000, 1000 * index + 1100, call)
        return ranks

    def test_the_first_mismatch_lies_before_the_hang(self):
        ranks = self.skipping()
        for rank in ranks[:2]:
            rank.run(9000, None, Call(elements=1, line=11))
        lines = self.post_mortem(ranks)
        self.assertIn("hung in AllReduce 5 ", lines[0])
        self.assertEqual(lines[3:], [
            "The ranks disagree on collective 1 of communicator 0000000a, and on 3 later ones:",
            "2  ranks 0-1: AllReduce of 1 x float32 (4 bytes), sum, at train.py:11 (step)",
            "1  rank 2: AllReduce of 1000 x float32 (4000 bytes), sum, at train.py:10 (step)"])

    def test_without_a_majority_the_absent_rank_is_the_odd_one(self):
        ranks = job(2)
        for rank in ranks:
            rank.run(1000, 1100, Call(elements=1 + rank.rank))
        ranks[0].run(2000, None)
        self.assertEqual(len(self.post_mortem(ranks)), 6)
        self.assertIn("The odd one out: rank 1\n", self.text)

    def findings(self, ranks, *words):
        for rank in ranks:
            rank.save(self.directory)
        result = harness.run([GTRACE, "analyze", "-f", "json", *words, "."], cwd=self.directory)
        return [finding for finding in json.loads(result.stdout)["findings"]
                if finding["id"] == "collective-mismatch"]

    def test_a_job_that_ended_has_a_finding_at_the_odd_ranks_line(self):
        finding, = self.findings(self.skipping())
        self.assertEqual((finding["site"], finding["count"]), ("train.py:10 (step)", 4))
        self.assertIn("rank 2 called AllReduce of 1000 x float32", finding["evidence"])

    def test_what_may_differ_is_no_mismatch(self):
        ranks = job(2)
        for rank in ranks:
            rank.run(1000, 1100, Call("AllToAllv", 10 + rank.rank))
            rank.run(2000, 2100, Call(reduction=100 + rank.rank, line=20 + rank.rank))
            rank.run(3000, 3100, Call(("Send", "Recv")[rank.rank], peer=1 - rank.rank))
        self.assertEqual(self.findings(ranks), [])

    def broadcasts(self, *counts_and_types):
        ranks = job(len(counts_and_types))
        for rank, (count, data_type) in zip(ranks, counts_and_types):
            rank.run(1000, 1100, Call("Broadcast", count, peer=0, data_type=data_type))
        return len(self.findings(ranks))

    def test_a_view_as_bytes_agrees_with_any_type_that_is_only_copied(self):
        self.assertEqual(self.broadcasts((40, UINT8), (10, INT32), (10, INT32)), 0)
        self.assertEqual(self.broadcasts((39, UINT8), (10, INT32), (10, INT32)), 1)
        self.assertEqual(self.broadcasts((40, UINT8), (10, INT32), (20, FLOAT16)), 1)

    def test_a_receive_of_another_size(self):
        ranks = job(2)
        ranks[0].run(1000, 1100, Call("Recv", 5, peer=1))
        ranks[1].run(1000, 1100, Call("Send", 6, peer=0))
        self.assertIn("disagree on Send 0 from rank 1 to rank 0 of",
                      self.findings(ranks)[0]["evidence"])
