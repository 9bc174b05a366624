"""The rank that the others wait for, in `analyze` and in `stats --per-rank`."""

import json
import random
import shutil
from collections import Counter

import harness
from crafting import COPY, DEVICE, LAUNCH, PINNED, POP, PUSH, SYNC, Craft, us
from harness import GTRACE

CORPUS = harness.ROOT / "tests/traces/corpus"
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"
SEND_RECV = "ncclDevKernel_SendRecv"
RCCL = "rcclGenericKernel"
SAMPLED, NOT_SAMPLED = 4, 5  # a timing mode, and why a launch has no time
STEPS = 30
LATE_US = 20000


class Rank(Craft):
    """A process whose host and GPU each have a clock of their own, in microseconds. Ranks with the
    same `host` share a clock, and that of another host is off by `skew_us`."""

    def __init__(self, number, host=1, skew_us=0, has_rank=True, **options):
        super().__init__(**{"pid": 100 + number, "rank": number if has_rank else -1,
                            "uuid": f"GPU-{number}", "host": f"node{host}",
                            "later_ns": us(skew_us), **options})
        self.lines[0] += f" clock={host}"
        self.number, self.now, self.gpu = number, 1000, 0
        self.random = random.Random(number)
        self.kernels, self.launches = {}, Counter()
        self.is_sampled = options.get("mode") == SAMPLED
        self.helper = self.define("thread", tid=900 + number, name="helper")

    def work_for(self, duration_us):
        self.gpu = max(self.gpu, self.now + 3) + duration_us
        self.now += 10
        return us(self.gpu)

    def run(self, name, duration_us, timing=0, call_us=3):
        if name not in self.kernels:
            self.kernels[name] = self.define("kernel", name=name)
        self.launches[name] += 1
        if self.is_sampled and self.launches[name] % 3 != 1:
            timing = NOT_SAMPLED
        call = self.call(us(self.now), "cudaLaunchKernel", LAUNCH, duration_ns=us(call_us))
        self.now += call_us - 3
        end_ns = self.work_for(duration_us)
        self.work(call, "launch", None if timing else end_ns, timing=timing,
                  kernel=self.kernels[name], grid_x=4096, grid_y=1, grid_z=1, block_x=256,
                  block_y=1, block_z=1)

    def copy(self, to_host, thread=0, host_address=0x1000):
        ends = [(DEVICE, 0x9000), (PINNED, host_address)][::1 if to_host else -1]
        call = self.call(us(self.now), "cudaMemcpyAsync", COPY, thread)
        self.work(call, "copy", self.work_for(20), bytes=1 << 20, from_kind=ends[0][0],
                  to_kind=ends[1][0], **{"from": ends[0][1], "to": ends[1][1]})

    def wait_for_gpu(self):
        end = max(self.gpu, self.now) + 5
        call = self.call(us(self.now), "cudaDeviceSynchronize", SYNC,
                         duration_ns=us(end - self.now))
        self.add("sync", call=call, context=self.context)
        self.now = end + 2
        self.anchor(us(end))

    def pause(self, duration_us, name=None):
        if name:
            self.annotate(us(self.now), PUSH, name)
        self.now += 2 + duration_us * self.random.uniform(0.97, 1.03)
        if name:
            self.annotate(us(self.now), POP)
        self.now += 2


def collective(name, timing=0):
    def meet(ranks):
        end = max(max(rank.gpu, rank.now + 3) for rank in ranks) + 300
        for rank in ranks:
            rank.run(name, end - max(rank.gpu, rank.now + 3), timing)
    return meet


def barrier(ranks):
    """A call of MPI, which gtrace does not see."""
    for rank in ranks:
        rank.wait_for_gpu()
    end = max(rank.now for rank in ranks) + 100
    for rank in ranks:
        rank.now = end + rank.random.uniform(0, 20)


def through_host(by_helper):
    def meet(ranks):
        for rank in ranks:
            rank.copy(to_host=True)
        barrier(ranks)
        for rank in ranks:
            rank.copy(to_host=False, thread=rank.helper if by_helper else 0)
    return meet


def alone(ranks):
    pass


MEETINGS = {"nccl": collective(ALL_REDUCE), "rccl": collective(RCCL), "gloo": through_host(True),
            "staged mpi": through_host(False), "mpi": barrier}
ON_HOST = ("gloo", "staged mpi", "mpi")


def only(*numbers, value=LATE_US, otherwise=0):
    return lambda number, step: value if number in numbers else otherwise


class JobCase(harness.TestCase):
    def train(self, meet, ranks=2, data_us=only(), slowdown=only(otherwise=1)):
        """`data_us` and `slowdown` are functions of the rank and the step."""
        ranks = [Rank(number) for number in range(ranks)] if isinstance(ranks, int) else ranks
        for step in range(STEPS):
            for rank in ranks:
                rank.pause(data_us(rank.number, step), "data")
                for name in "forward", "loss", "backward":
                    rank.run(name, 4000 * slowdown(rank.number, step))
            meet(ranks)
            for rank in ranks:
                rank.run("update", 2000)
                rank.wait_for_gpu()
        self.save(ranks)

    def save(self, ranks):
        for old in harness.traces_in(self.directory):
            old.unlink()
        for rank in ranks:
            rank.write(self.directory / f"rank{rank.number}.gtrace", us(rank.now + 100))

    def analysis(self, path=None):
        return json.loads(
            harness.run([GTRACE, "analyze", "-f", "json", path or self.directory]).stdout)

    def verdict(self, *words, path=None):
        text = harness.run([GTRACE, "stats", "--per-rank", *words, path or self.directory]).stdout
        return text.partition("======== Ranks:")[2].splitlines()[-1]

    def straggler(self, process, gain_us, path=None):
        """Checks that the straggler is the only finding, and that both commands agree on it."""
        analysis = self.analysis(path)
        [found] = analysis["findings"]
        self.assertEqual(found["id"], "straggler")
        self.assertRegex(found["process"], f"^{process}")
        self.assertAlmostEqual(found["step_gain_ns"] / us(gain_us), 1, delta=0.15)
        self.assertEqual(self.verdict(path=path), found["evidence"])
        return found, [gpu["idle"]["waiting_ns"] for gpu in analysis["gpus"]]

    def assert_no_straggler(self, verdict, path=None):
        analysis = self.analysis(path)
        self.assertNotIn("straggler", [found["id"] for found in analysis["findings"]])
        self.assertIn(verdict, self.verdict(path=path))
        return analysis


class Found(JobCase):
    def test_a_slow_host(self):
        for name, meet in MEETINGS.items():
            with self.subTest(name):
                self.train(meet, data_us=only(1))
                found, waiting = self.straggler("rank 1", LATE_US)
                self.assertEqual(found["site"], "range data")
                self.assertRegex(found["evidence"],
                                 r"^The straggler is rank 1: .* spends (19|20)\.\d+ms longer in the"
                                 " range data")
                self.assertAlmostEqual(waiting[0] / us(STEPS * LATE_US), name in ON_HOST, delta=0.1)
                self.assertLess(waiting[1], us(STEPS * 200))

    def test_a_slow_gpu(self):
        for name, meet in MEETINGS.items():
            with self.subTest(name):
                self.train(meet, 3, slowdown=only(0, value=1.5, otherwise=1))
                found, _ = self.straggler("rank 0", 6000)
                self.assertRegex(found["evidence"], r"GPU work takes 6\.0\d+ms longer, spread over")

    def test_one_slow_kernel(self):
        def meet(ranks):
            for rank in ranks:
                rank.run("_Z7expertsPf", 9000 if rank.number else 1000)
            collective(ALL_REDUCE)(ranks)
        self.train(meet)
        self.assertRegex(self.straggler("rank 1", 8000)[0]["evidence"], "of that in experts.$")

    def test_a_host_that_loses_its_time_inside_calls(self):
        def meet(ranks):
            for rank in ranks:
                rank.run("scale", 100, call_us=3 + 32000 * rank.number)
            collective(ALL_REDUCE)(ranks)
        self.train(meet)
        self.assertRegex(self.verdict(), "is rank 1: .* (19|20).*ms longer, at no single place")

    def test_two_among_many(self):
        for name in "nccl", "mpi":
            with self.subTest(name):
                self.train(MEETINGS[name], 16,
                           data_us=lambda number, _: {5: LATE_US, 11: 17000}.get(number, 0))
                self.assertIn("2 ranks are late like this; next is rank 11",
                              self.straggler("rank 5", LATE_US)[0]["evidence"])

    def test_hosts_whose_clocks_disagree(self):
        for name, meet in MEETINGS.items():
            for skew_us in -LATE_US, LATE_US, 3_000_000:
                with self.subTest(name, skew_us=skew_us):
                    self.train(meet, [Rank(0), Rank(1, host=2, skew_us=skew_us)], data_us=only(1))
                    self.straggler("rank 1", LATE_US)

    def test_one_that_changes_from_step_to_step(self):
        order = random.Random(1).choices(range(4), k=STEPS)
        for name in "nccl", "gloo", "mpi":
            with self.subTest(name):
                self.train(MEETINGS[name], 4,
                           data_us=lambda number, step: LATE_US * (number == order[step]))
                found, _ = self.straggler("rank", LATE_US)
                self.assertRegex(found["evidence"],
                                 "changes from step to step: 4 ranks.*range data")

    def test_one_that_is_late_in_some_steps(self):
        self.train(MEETINGS["gloo"],
                   data_us=lambda number, step: 5 * LATE_US * (number == 0 and step % 5 == 3))
        self.assertRegex(self.straggler("rank 0", LATE_US)[0]["evidence"], "late in [56] of 2")

    def test_work_that_follows_the_meeting_in_one_pause(self):
        def meet(ranks):
            barrier(ranks)
            ranks[1].pause(LATE_US, "pack")
        self.train(meet)
        self.assertEqual(self.straggler("rank 1", LATE_US)[0]["site"], "range pack")

    def test_processes_without_ranks(self):
        for name in "nccl", "gloo":
            with self.subTest(name):
                self.train(MEETINGS[name], [Rank(number, has_rank=False) for number in range(2)],
                           data_us=only(1))
                self.straggler("app 101", LATE_US)

    def test_what_all_ranks_lose_is_a_finding_of_its_own(self):
        self.train(MEETINGS["gloo"], data_us=only(1, value=LATE_US + 8000, otherwise=8000))
        first, *others = self.analysis()["findings"]
        self.assertEqual((first["id"], round(first["step_gain_ns"] / 1e6)), ("straggler", 20))
        self.assertEqual(round(sum(each["step_gain_ns"] for each in others) / 1e6), 8)
        self.assertEqual({each["processes"] for each in others}, {2})

    def test_what_only_a_waiting_rank_loses_is_none(self):
        def meet(ranks):
            ranks[0].wait_for_gpu()
            ranks[0].pause(5000, "log")
            ranks[0].run("scale", 100)
            ranks[1].run("scale", 100)
            collective(ALL_REDUCE)(ranks)
        self.train(meet, data_us=only(1))
        self.assertEqual({each["process"] for each in self.analysis()["findings"]}, {"rank 1"})

    def test_sampled_timing(self):
        for name in "nccl", "gloo":
            with self.subTest(name):
                self.train(MEETINGS[name], [Rank(number, mode=SAMPLED) for number in range(2)],
                           data_us=only(1))
                self.straggler("rank 1", LATE_US)

    def test_a_filter_chooses_the_steps(self):
        self.train(MEETINGS["gloo"], data_us=lambda number, step: LATE_US * (number == step // 15))
        self.assertIn("is rank 0", self.verdict("--filter-time", "/450ms"))
        self.assertIn("is rank 1", self.verdict("--filter-time", "550ms/"))


class Missing(JobCase):
    def test_a_rank_that_waited(self):
        self.train(MEETINGS["gloo"], 4, data_us=only(3))
        (self.directory / "rank1.gtrace").unlink()
        self.assertIn("no trace of rank 1", self.straggler("rank 3", LATE_US)[0]["evidence"])

    def test_the_straggler(self):
        for name in "nccl", "gloo":
            with self.subTest(name):
                self.train(MEETINGS[name], 4,
                           data_us=lambda number, _: {1: LATE_US, 2: 5000}.get(number, 0))
                (self.directory / "rank1.gtrace").unlink()
                analysis = self.assert_no_straggler("perhaps for rank 1, which has no trace")
                [omission] = analysis["not_judged"]
                self.assertEqual((omission["findings"], omission["reason"]),
                                 (["straggler"], self.verdict()))

    def test_all_but_one_that_waited(self):
        self.train(MEETINGS["gloo"], data_us=only(1))
        analysis = self.analysis(self.directory / "rank0.gtrace")
        self.assertEqual(analysis["findings"], [])
        self.assertGreater(analysis["gpus"][0]["idle"]["waiting_ns"], 0.9 * us(STEPS * LATE_US))

    def test_the_times_of_the_collectives(self):
        self.train(collective(ALL_REDUCE, timing=6), data_us=only(1))
        self.assert_no_straggler("the collectives have no times")


class NotFound(JobCase):
    def test_ranks_that_keep_pace(self):
        for name in "nccl", "gloo":
            with self.subTest(name):
                self.train(MEETINGS[name], 4)
                self.assertEqual(self.assert_no_straggler("stands out")["findings"], [])

    def test_input_that_is_slow_on_every_rank_is_no_wait(self):
        for name, meet in MEETINGS.items():
            with self.subTest(name):
                self.train(meet, data_us=only(0, 1))
                findings = self.assert_no_straggler("No straggler")["findings"]
                self.assertIn(("gpu-idle", 2),
                              [(each["id"], each["processes"]) for each in findings])

    def test_a_late_start(self):
        self.train(MEETINGS["nccl"], data_us=lambda number, step: 10**6 * (number and not step))
        self.assert_no_straggler("stands out")

    def test_independent_processes(self):
        for data_us, verdict in ((only(1), "do not keep in step"),
                                 (only(0, 1), "not seen to wait for each other")):
            with self.subTest(verdict):
                self.train(alone, data_us=data_us)
                analysis = self.assert_no_straggler(verdict)
                self.assertIn("gpu-idle", [each["id"] for each in analysis["findings"]])
                self.assertEqual([gpu["idle"]["waiting_ns"] for gpu in analysis["gpus"]], [0, 0])

    def pipeline(self, hand_over):
        """Four stages, of which the last has more to do and sets the pace."""
        ranks = [Rank(number) for number in range(4)]
        for _ in range(STEPS):
            for rank, following in zip(ranks, [*ranks[1:], None]):
                rank.run("layer", 4000)
                rank.run("norm", 500)
                if following:
                    hand_over(rank, following)
                else:
                    rank.run("head", 5000)
                rank.wait_for_gpu()
        self.save(ranks)

    def test_the_stages_of_a_pipeline(self):
        def through_memory(sender, receiver):
            sender.copy(to_host=True, host_address=0x2000)
            barrier([sender, receiver])
            receiver.copy(to_host=False)
        for name, hand_over in (("nccl", lambda *pair: collective(SEND_RECV)(pair)),
                                ("host", through_memory)):
            with self.subTest(name):
                self.pipeline(hand_over)
                self.assert_no_straggler("No straggler")


class RealJob(JobCase):
    """Two ranks of PyTorch that gloo joins, on one GPU."""

    def step_us(self, trace):
        rows = harness.parse_csv((CORPUS / "truth.csv").read_text())
        [row] = [row for row in rows if trace in row.values()]
        return 1000 * float(row["untraced_ms"])

    def test_slow_input(self):
        gain_us = self.step_us("straggler-faulty") - self.step_us("straggler-fixed")
        found, waiting = self.straggler("rank 1", gain_us, CORPUS / "straggler-faulty")
        self.assertRegex(found["evidence"], "range data, between .*py:226 .*py:225 ")
        self.assertGreater(waiting[0], 10 * waiting[1])

    def test_fixed(self):
        self.assert_no_straggler("stands out", CORPUS / "straggler-fixed")

    def test_the_waiting_rank_alone(self):
        trace = shutil.copy(CORPUS / "straggler-faulty/rank0.gtrace", self.directory)
        self.assertEqual(self.analysis(trace)["findings"], [])
