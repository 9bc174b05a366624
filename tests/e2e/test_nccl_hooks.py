"""Checks what the library records of NCCL and RCCL, and what the model makes of it."""

import json
import subprocess
import sys
from collections import Counter
from types import SimpleNamespace

import harness
import tracing

NCCL = harness.BUILD / "tests/nccl"
CLIENT_SOURCE = harness.ROOT / "tests/e2e/nccl/ctypes_client.py"
CLIENT = (sys.executable, CLIENT_SOURCE, NCCL)
RANKS_SOURCE = harness.ROOT / "tests/fakes/nccl/ranks.c"
MIB = 1 << 20
WITH_SPAN = ("measured", "grouped", "estimated")


def line_of(source, text):
    number, = (number for number, line in enumerate(source.read_text().splitlines(), 1)
               if line.endswith(text))
    return number


def fields(collectives, *names):
    return [tuple(getattr(item, name) for name in names) if len(names) > 1
            else getattr(item, names[0]) for item in collectives]


class NcclCase(tracing.TracedCase):
    def read(self):
        """Returns each process's collectives, in the order of their calls. It also sets
        `open_calls`, and `ops`, which counts the first process's operations that run collectives.
        """
        paths = harness.traces_in(self.directory)
        lines = harness.run([NCCL / "list_collectives", *paths]).stdout.splitlines()
        items = [json.loads(line) for line in lines]
        self.open_calls = [(item["process"], item["open"]) for item in items if "open" in item]
        self.ops = Counter(item["op"] for item in items if "op" in item and item["process"] == 0
                           for _ in range(item["runs"]))
        return [sorted((SimpleNamespace(**item) for item in items
                        if "kind" in item and item["process"] == process), key=lambda c: c.id)
                for process in range(len(paths))]

    def clear(self):
        for path in harness.traces_in(self.directory):
            path.unlink()

    def ranks(self, *arguments, env=None, program="ranks"):
        self.clear()
        self.result = self.run_traced(NCCL / program, *arguments, env=env)
        ranks = self.read()
        self.assertEqual(self.open_calls, [])
        return ranks

    def start(self, *command, **options):
        process = subprocess.Popen(
            [str(word) for word in command], cwd=self.directory, text=True, stdout=subprocess.PIPE,
            start_new_session=True, **options,
            env=harness.environment({**harness.SIMULATOR, "LD_PRELOAD": harness.PRELOAD}))
        self.addCleanup(process.communicate)
        self.addCleanup(harness.kill_group, process)
        return process

    def source_line(self, collective):
        output = harness.run(["addr2line", "-i", "-e", collective.module,
                              hex(collective.offset - 1)]).stdout
        return int(output.split()[0].rpartition(":")[2])


class Collectives(NcclCase):
    def test_each_kind(self):
        for rank, collectives in enumerate(self.ranks(2, "kinds")):
            self.assertEqual(
                fields(collectives, "function", "kind", "count", "type", "bytes", "reduction",
                       "peer"),
                [("ncclAllReduce", "AllReduce", 100, "float32", 400, "sum", -1),
                 ("ncclAllGather", "AllGather", 101, "bfloat16", 202, "", -1),
                 ("ncclReduceScatter", "ReduceScatter", 102, "float64", 816, "avg", -1),
                 ("ncclBroadcast", "Broadcast", 103, "int8", 103, "", 1),
                 ("ncclBcast", "Broadcast", 104, "int32", 416, "", 0),
                 ("ncclReduce", "Reduce", 105, "int64", 840, "max", 1),
                 ("ncclAlltoAll", "AllToAll", 106, "float16", 212, "", -1),
                 ("ncclGather", "Gather", 107, "uint8", 107, "", 1),
                 ("ncclScatter", "Scatter", 108, "uint64", 864, "", 0),
                 ("ncclAllReduceConfig", "AllReduce", 109, "other", 0, "custom", -1),
                 ("ncclAllReduce", "AllReduce", 0, "float32", 0, "sum", -1)])
            self.assertEqual(fields(collectives, "sequence"), list(range(11)))
            self.assertEqual(fields(collectives, "state"), ["queued"] * 10 + ["no work"])
            self.assertEqual(set(fields(collectives, "ranks", "rank", "vendor", "version")),
                             {(2, rank, "NCCL", 22809)})
            for collective in collectives[:10]:
                self.assertIn(f"_{collective.kind}_".lower(), collective.kernel.lower())

    def test_a_collective_has_its_kernel_s_span_and_its_call_s_line(self):
        ranks = self.ranks(2, "straggler", 3)
        for trace in self.traces():
            collectives = ranks[trace.process["rank_plus_1"] - 1]
            self.assertEqual(fields(collectives, "queued_by", "start_ns", "end_ns"),
                             [(span.call, span.start_ns, span.end_ns) for span in trace.spans()
                              if "nccl" in span.name])
            self.assertEqual(self.source_line(collectives[0]), line_of(RANKS_SOURCE, "// step"))
            self.assertNotIn("libgtrace", str(trace.of_type("module")), "a hook is in a stack")
        self.assertEqual(self.ops, {"kernel": 3})

    def test_groups(self):
        collectives = self.ranks(3, "groups")[0]
        nested, other, many, shared = (collectives[:3], collectives[3], collectives[4:14],
                                       collectives[14:])
        self.assertEqual(fields(nested, "kind", "sequence", "peer", "batch_size", "batch_bytes"),
                         [("AllReduce", 0, -1, 3, 20), ("Send", 0, 1, 3, 20),
                          ("Recv", 0, 2, 3, 20)])
        self.assertEqual(len(set(fields(nested, "queued_by", "start_ns", "end_ns"))), 1)
        self.assertIn("AllReduce", nested[0].kernel, "not the program's own kernel in the group")
        self.assertIn("AllGather", other.kernel)
        self.assertEqual((other.sequence, other.batch_size), (0, 1))
        self.assertEqual(fields(many, "sequence", "batch_size"), [(n, 10) for n in range(1, 11)])
        trace, = (trace for trace in self.traces() if trace.process["rank_plus_1"] == 1)
        spans = trace.spans()
        self.assertEqual(set(fields(many, "start_ns", "end_ns")),
                         {(spans[-4].start_ns, spans[-3].end_ns)})
        self.assertEqual(fields(shared, "sequence", "start_ns", "end_ns"),
                         [(n, spans[-2].start_ns, spans[-1].end_ns) for n in (11, 1)])
        self.assertEqual(self.ops, {"kernel": 6})

    def test_errors_pass_through_and_take_no_number(self):
        collectives = self.ranks(2, "errors")[0]
        self.assertEqual(fields(collectives, "count", "sequence", "state", "result"),
                         [(3, 0, "failed", "ncclInvalidArgument"),
                          (4, 0, "failed", "ncclInvalidArgument"), (6, 0, "queued", "")])

    def test_a_call_that_is_aborted_from_another_thread(self):
        self.assertEqual([fields(rank, "state", "result") for rank in self.ranks(2, "aborted")],
                         [[("failed", "ncclInternalError")], []])

    def test_a_single_rank_has_a_copy_or_no_work(self):
        collectives, = self.ranks(1, "alone")
        self.assertEqual(fields(collectives, "state", "kernel"), [("queued", ""), ("no work", "")])
        self.assertIn(collectives[0].quality, WITH_SPAN)
        self.assertEqual(self.ops, {"copy": 1})

    def test_copy_engines(self):
        gather = self.ranks(3, "kinds", env={"FAKE_NCCL_COPY_ENGINES": 1})[0][1]
        trace, = (trace for trace in self.traces() if trace.process["rank_plus_1"] == 1)
        copies = [span for span in trace.spans() if "nccl" not in span.name]
        self.assertEqual((gather.kernel, gather.start_ns, gather.end_ns),
                         ("", copies[0].start_ns, copies[2].end_ns))
        self.assertEqual(self.ops, {"kernel": 9, "copy": 3})

    def test_one_process_with_two_gpus(self):
        collectives, = self.ranks(1, "devices", 2, env={"GTSIM_DEVICES": 2})
        self.assertEqual(fields(collectives, "rank", "device", "sequence"),
                         [(1, 1, 0), (0, 0, 0), (1, 1, 1), (0, 0, 1)])
        self.assertEqual(len(set(fields(collectives, "queued_by"))), 4)
        identity, = set(fields(collectives, "identity"))
        self.assertNotEqual(identity, 0)

    def test_non_blocking_communicators_launch_from_another_thread(self):
        first, second = self.ranks(2, "nonblocking", 5)
        self.assertEqual(fields(first, "sequence", "state"),
                         [(n, "queued") for n in range(5) for _ in range(2)])
        self.assertEqual(self.ops, {"kernel": 10})
        self.assertEqual(len(set(fields(first, "queued_by"))), 10)
        self.assertEqual(fields(first, "identity"), fields(second, "identity"))
        self.assertEqual(len(set(fields(first, "identity")) - {0}), 2)

    def test_a_graph_s_collectives_count_at_each_launch(self):
        for env in ({}, {"GTRACE_TIMING": "off", "GTRACE_BACKTRACE": "none"},
                    {"GTRACE_TIMING": "sampled"}):
            with self.subTest(env):
                collectives = self.ranks(2, "graph", 4, env=env)[0]
                reduces = [item for item in collectives if item.kind == "AllReduce"]
                self.assertEqual(fields(reduces, "count"), [1, *[MIB // 4, *range(10, 19)] * 4, 3])
                self.assertEqual(fields(reduces, "sequence"), list(range(42)))
                self.assertEqual(fields(reduces, "is_replay"), [0, *[1] * 40, 0])
                self.assertEqual([item.sequence for item in collectives if item.kind == "Send"],
                                 list(range(4)))
                self.assertEqual(set(fields(collectives, "state")), {"queued"})
                self.assertEqual(self.ops, {"kernel": 2 + 4 * 4})

    def test_a_replay_has_the_spans_of_its_nodes_and_the_line_of_its_capture(self):
        replays = self.ranks(2, "graph", 2, env={"GTRACE_CUDA_GRAPH_TRACE": "node"})[0][1:-1]
        trace, = (trace for trace in self.traces() if trace.process["rank_plus_1"] == 1)
        nodes = sorted((span for span in trace.spans() if "nccl" in span.name),
                       key=lambda span: span.start_ns)[1:-1]
        expected = []
        for alone, first, second, exchange in (nodes[:4], nodes[4:]):
            expected += [(alone.start_ns, alone.end_ns), *[(first.start_ns, second.end_ns)] * 9,
                         *[(exchange.start_ns, exchange.end_ns)] * 2]
        self.assertEqual(fields(replays, "start_ns", "end_ns"), expected)
        self.assertEqual(self.source_line(replays[0]), line_of(RANKS_SOURCE, "// graph"))

    def test_sampling_times_the_same_collectives_in_all_ranks(self):
        ranks = self.ranks(2, "burst", 800, env={"GTRACE_TIMING": "sampled"})
        first, second = ({item.sequence for item in rank if item.quality in WITH_SPAN}
                         for rank in ranks)
        self.assertEqual(fields(ranks[0], "sequence"), list(range(800)))
        self.assertLessEqual(set(range(64)), first & second)
        self.assertGreater(len(first & second), 64 + 70)


class Identities(NcclCase):
    def test_ranks_agree_and_communicators_differ(self):
        for version in (22809, 21212):
            with self.subTest(version):
                members = {}
                for process, rank in enumerate(self.ranks(4, "families",
                                                          env={"FAKE_NCCL_VERSION": version})):
                    for item in rank:
                        self.assertEqual(item.sequence, 0, "a reused handle begins again")
                        members.setdefault((item.count, item.identity, item.ranks),
                                           []).append((process, item.rank))
                everyone = [(n, n) for n in range(4)]
                self.assertEqual(
                    sorted((count, ranks, found) for (count, _, ranks), found in members.items()),
                    [(10, 2, [(0, 1), (2, 0)]), (11, 2, [(1, 1), (3, 0)]),
                     (20, 3, [(1, 0), (2, 1), (3, 2)]), (30, 2, everyone[:2]),
                     *((count, 4, everyone) for count in (40, 50, 60, 70))])
                self.assertEqual(len({identity for _, identity, _ in members} - {0}), 8)

    def test_a_grown_communicator(self):
        firsts = [rank[0] for rank in self.ranks(3, "grow", 1)]
        self.assertEqual(fields(firsts, "ranks", "rank"), [(3, 0), (3, 1), (3, 2)])
        self.assertEqual(len(set(fields(firsts, "identity")) - {0}), 1)
        self.assertNotIn(0, fields(firsts, "identity"))
        for trace in self.traces():
            self.assertNotIn("/fd/", str(trace.records), "the fake's id holds such a path")


class Sequences(NcclCase):
    def test_they_go_on_outside_a_capture_range(self):
        collectives = self.ranks(2, "window", 3, env={"GTRACE_CAPTURE_RANGE": "cudaProfilerApi"})[0]
        self.assertEqual(fields(collectives, "kind", "sequence"),
                         [*(("AllReduce", n) for n in range(34, 44)), ("Send", 3), ("Recv", 3),
                          ("AllReduce", 44)])
        self.assertEqual(self.source_line(collectives[0]), line_of(RANKS_SOURCE, "// graph"))

    def test_they_go_on_during_a_pause(self):
        process = self.start(*CLIENT, "steps", stdin=subprocess.PIPE)
        process.stdout.readline()
        for option in ("--pause", "--resume", None):
            print("\n", file=process.stdin, flush=True)
            process.stdout.readline()
            process.stdout.readline()
            if option:
                harness.run([harness.GTRACE, "control", option, self.directory])
        self.assertEqual(fields(self.read()[0], "count", "sequence"),
                         [(1, 0), (2, 1), (5, 4), (6, 5)])

    def test_max_size_keeps_the_newest(self):
        collectives, = self.ranks(1, "burst", 30000, env={"GTRACE_MAX_SIZE": "256k"})
        first = collectives[0].sequence
        self.assertGreater(first, 0)
        self.assertEqual(fields(collectives, "sequence", "count", "state", "function"),
                         [(n, 1 + n % 1000, "queued", "ncclAllReduce")
                          for n in range(first, 30000)])
        self.assertNotIn(0, fields(collectives, "identity"))

    @harness.not_under("tsan", because="it does not support a fork with threads")
    def test_a_forked_child_s_call_is_not_the_parent_s(self):
        self.assertEqual([fields(rank, "kind", "sequence") for rank in self.ranks(2, "forks")],
                         [[("AllReduce", 0), ("AllReduce", 1)]] * 2)


class Hangs(NcclCase):
    def check(self, scenario, open_calls, last_collectives):
        """Checks the traces while the ranks hang, and again once they have been killed."""
        process = self.start(NCCL / "ranks", 2, scenario, 2)
        process.stdout.readline()
        process.stdout.readline()

        def state():
            last = [fields(rank[-1:], "kind", "sequence", "state") for rank in self.read()]
            return self.open_calls, last
        harness.wait_until(lambda: state() == (open_calls, last_collectives), "the hang")
        harness.kill_group(process)
        self.assertEqual(state(), (open_calls, last_collectives))

    def test_in_init(self):
        self.check("hang_in_init", [(0, "ncclCommInitRank")], [[], []])

    def test_in_a_group(self):
        self.check("hang_in_group", [(0, "ncclGroupEnd")], [[("AllReduce", 0, "not launched")], []])

    def test_in_a_kernel(self):
        self.check("hang", [(0, "cuCtxSynchronize")],
                   [[("AllReduce", 2, "queued")], [("AllReduce", 1, "queued")]])
        self.assertEqual(self.read()[0][-1].quality, "unfinished")

    def test_in_a_graph(self):
        self.check("hang_in_graph", [(0, "cuStreamSynchronize")],
                   [[("Recv", 2, "queued")], [("Recv", 1, "queued")]])
        self.assertEqual(set(fields(self.read()[0][-12:], "quality")), {"unfinished"})


class WaysIn(NcclCase):
    def test_a_program_without_nccl_finds_none(self):
        plain = self.run_plain(NCCL / "probe").stdout
        self.assertEqual([line[0] for line in plain.splitlines()], ["0"] * 4)
        traced = self.run_traced(NCCL / "probe").stdout
        self.assertEqual((traced, self.traces()), (plain, []))

    def test_a_library_that_python_loads_locally(self):
        for env in ({}, {"LD_BIND_NOW": 1}):
            self.trace(*CLIENT, "plugin", env=env)
            line = line_of(CLIENT_SOURCE, "# plugin")
            self.assertEqual(fields(self.read()[0], "kind", "count", "line"),
                             [("AllReduce", 11, line), ("AllGather", 12, line)])

    def test_two_copies_through_ctypes(self):
        self.trace(*CLIENT, "two_copies")
        collectives, = self.read()
        self.assertEqual(fields(collectives, "kind", "sequence", "state", "batch_size"),
                         [("Send", 0, "queued", 2), ("Recv", 0, "queued", 2),
                          ("AllReduce", 0, "queued", 1), ("AllReduce", 1, "queued", 1)])
        self.assertEqual(self.ops, {"kernel": 1, "copy": 2})

    def test_rccl(self):
        self.trace(*CLIENT, "rccl")
        self.assertEqual(fields(self.read()[0], "vendor", "kind", "count", "state", "kernel"),
                         [("RCCL", "AllToAllv", 7, "queued", "ncclDevKernel_Generic"),
                          ("RCCL", "AllToAll", 8, "no work", "")])

    def test_another_interposer_gets_its_calls(self):
        expected = fields(self.ranks(2, "groups")[0], "kind", "sequence", "state", "batch_size")
        interposer = NCCL / "interposer.so"
        plain = self.run_plain(NCCL / "ranks", 2, "groups",
                               env={"LD_PRELOAD": tracing.preload(interposer)})
        self.assertEqual(plain.stdout.count("ncclAllReduce"), 2 * 13)
        for order in ((interposer, harness.LIBRARY), (harness.LIBRARY, interposer)):
            ranks = self.ranks(2, "groups", env={"LD_PRELOAD": tracing.preload(*order)})
            self.assertEqual(fields(ranks[0], "kind", "sequence", "state", "batch_size"), expected)
            self.assertEqual(self.result.stdout, plain.stdout)

    def test_a_call_that_is_left_without_returning(self):
        self.trace_unnoticed(NCCL / "leaving")
        self.assertEqual(self.result.stdout, "caught\njumped\n")
        self.assertEqual(fields(self.read()[0], "count", "sequence", "state"), [(3, 0, "queued")])
        self.assertEqual(self.open_calls, [])

    def test_the_tables_are_those_of_a_static_nccl(self):
        def tables(program):
            ranks = self.ranks(2, "groups", program=program)
            trace, = (trace for trace in self.traces() if trace.process["rank_plus_1"] == 1)
            return len(ranks[0]), (trace.api(), trace.kernels(),
                                   [(span.call, span.name) for span in trace.spans()])
        (linked_count, linked), (static_count, static) = tables("ranks"), tables("ranks-static")
        self.assertEqual((linked_count, static_count), (16, 0))
        self.assertEqual(linked, static)
